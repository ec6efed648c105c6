package catalog

import (
	"context"
	"slices"

	"heaviside/binlog"
	"heaviside/binlog/catalog/schema"
)

// rewind guesses a table's definition at the stream's place: today's, traced back
// through later renames and copies, less the columns that were added, and with
// renamed columns under their old names. It returns nil if it has no guess.
func (c *Catalog) rewind(ctx context.Context, name schema.Name, at binlog.Point) (*schema.Table, error) {
	later, err := c.lookAhead(ctx, at)
	if err != nil {
		return nil, err
	}
	today := nameToday(name, later)
	found, err := c.describe(ctx, today)
	if err != nil || found[today].table == nil {
		return nil, err
	}
	if later, err = c.lookAhead(ctx, at); err != nil {
		return nil, err
	}
	t, name := found[today].table, today
	for _, s := range slices.Backward(later) {
		if !slices.ContainsFunc(s.effects, func(e effect) bool { return e.touches(name) }) {
			continue
		}
		for _, st := range slices.Backward(c.steps(s.Statement)) {
			if st.newName == name && t != nil {
				t, name = c.takeBack(t, st)
			}
		}
	}
	return t, nil
}

// nameToday follows a table through renames. Where it was dropped, as at the end
// of an online migration, the heir to its name stands for it.
func nameToday(name schema.Name, later []upcoming) schema.Name {
	current := name
	for _, s := range later {
		for _, e := range s.effects {
			if e.name == current && e.verb == dropTable {
				return name
			} else if e.name == current && e.verb == alterTable {
				current = e.newName
			}
		}
	}
	return current
}

// takeBack returns a table and its name before a step, as far as the step shows them.
func (c *Catalog) takeBack(t *schema.Table, st step) (*schema.Table, schema.Name) {
	if st.verb == createTable && st.like.Table != "" && !st.conditional {
		return t, st.like
	}
	if st.verb != alterTable {
		return t, st.name
	}
	e, err := c.parse(st)
	if err != nil {
		return t, st.name
	}
	back := &edit{}
	for _, r := range e.renames {
		back.renames = append(back.renames, rename{from: r.to, to: r.from, conditional: r.conditional})
	}
	for _, column := range e.columns {
		switch {
		case column.old == "":
			back.drops = append(back.drops, columnDrop{name: column.Name})
		case column.placed():
			return nil, st.name // values would land under each other's names
		case column.old != column.Name:
			back.renames = append(back.renames, rename{from: column.Name, to: column.old})
		}
	}
	if t, _, err = back.apply(t); err != nil || len(e.drops) > 0 {
		return nil, st.name
	}
	return beforeEffect(t, effect{indexDrops: len(e.dropIndexes)}), st.name
}
