package catalog

import (
	"context"
	"slices"
	"strings"

	"heaviside/binlog"
	"heaviside/binlog/catalog/schema"
)

// future is what becomes of a table between the stream's place and today. It
// tells about single columns where today's definition as a whole is no guide.
type future struct {
	alters []alteration
	// today has no table if the table was dropped or replaced, or cannot be seen.
	today answer
}

type alteration struct {
	body tokens
	// edit is nil if the statement cannot be read.
	edit *edit
}

func (c *Catalog) futureOf(ctx context.Context, name schema.Name, at binlog.Point, wait patience) (f future, err error) {
	later, err := c.lookAhead(ctx, at)
	if err != nil {
		return f, err
	}
	today := nameToday(name, later)
	found, end, err := c.consult(ctx, map[schema.Name]*schema.Table{today: nil}, wait)
	if err == nil {
		err = c.readAhead(ctx, at, end, func() bool { return false })
	}
	if err != nil {
		return f, err
	}
	for _, s := range c.ahead.statements {
		if !slices.ContainsFunc(s.effects, func(e effect) bool { return e.touches(name) }) {
			continue
		}
		for _, st := range c.steps(s.Statement) {
			switch {
			case st.verb == alterTable && st.name == name:
				edit, err := c.parse(st)
				if err != nil {
					edit = nil
				}
				f.alters, name = append(f.alters, alteration{st.body, edit}), st.newName
			case st.verb == dropDatabase && st.name.Database == name.Database:
				return f, nil
			case st.name == name && (st.verb == dropTable || st.verb == obscureTable || st.verb == createTable && !st.conditional):
				return f, nil
			}
		}
	}
	if name == today {
		f.today = found[today]
	}
	return f, nil
}

// columnToday returns what a column has become, or nil. untouched says that no statement can have redefined it.
func (f future) columnToday(name string) (column *schema.Column, untouched bool) {
	if f.today.table == nil {
		return nil, false
	}
	untouched = true
	for _, a := range f.alters {
		if a.edit == nil {
			untouched = false
			continue
		}
		if a.edit.isDropped(name) {
			return nil, false
		}
		i := slices.IndexFunc(a.edit.columns, func(c columnEdit) bool { return strings.EqualFold(c.old, name) })
		if i >= 0 {
			name = a.edit.columns[i].Name
		} else {
			name, _ = renamed(a.edit.renames, name)
		}
		untouched = untouched && i < 0 && a.edit.convertTo == ""
	}
	i := findColumn(f.today.table.Columns, name)
	if i < 0 {
		return nil, false
	}
	return &f.today.table.Columns[i], untouched
}
