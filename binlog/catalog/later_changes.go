package catalog

import (
	"context"

	"heaviside/binlog"
	"heaviside/binlog/catalog/schema"
	"heaviside/internal/sqltext"
)

// laterChanges is what happens to one table between the current point and today. It can tell about a single column
// even when today's definition as a whole does not hold at the current point.
type laterChanges struct {
	alters []laterAlter
	// today has no definition if the table was dropped or replaced, or if the account cannot see it.
	today serverTable
}

// laterAlter is one ALTER TABLE or RENAME TABLE among the laterChanges.
type laterAlter struct {
	body sqltext.Tokens
	// edit is nil if the body cannot be parsed.
	edit *edit
}

// laterChangesTo follows a table, through any renames, from the given point to today.
func (c *Catalog) laterChangesTo(ctx context.Context, name schema.Name, at binlog.Point, wait lockWait) (laterChanges, error) {
	statements, err := c.laterDDL(ctx, at)
	if err != nil {
		return laterChanges{}, err
	}
	fetchedName := nameToday(name, statements)
	today, end, err := c.fetchTable(ctx, fetchedName, wait)
	if err != nil {
		return laterChanges{}, err
	}
	// More DDL may have run while the definition was being read.
	if err := c.readAhead(ctx, at, end); err != nil {
		return laterChanges{}, err
	}

	var changes laterChanges
	for _, statement := range c.ahead.statements {
		if !statement.touches(name) {
			continue
		}
		for _, step := range c.steps(statement.Statement) {
			if step.mayDropOrReplace(name) {
				return changes, nil
			}
			if step.verb != sqltext.AlterTable || step.name != name {
				continue
			}
			alter := laterAlter{body: step.body}
			if edit, err := c.parse(step); err == nil {
				alter.edit = edit
			}
			changes.alters = append(changes.alters, alter)
			name = step.newName
		}
	}
	if name == fetchedName {
		changes.today = today
	}
	return changes, nil
}

// mayDropOrReplace reports whether the step may drop a table, or put a new one in its place.
func (s step) mayDropOrReplace(table schema.Name) bool {
	switch s.verb {
	case sqltext.DropDatabase:
		return s.name.Database == table.Database
	case sqltext.DropTable, sqltext.UnknownChange:
		return s.name == table
	case sqltext.CreateTable:
		return s.name == table && !s.conditional
	default:
		return false
	}
}

// columnToday returns what a column has become, or nil if it is gone.
// untouched says that it is still there, and that no statement can have redefined it.
func (l laterChanges) columnToday(name string) (column *schema.Column, untouched bool) {
	if l.today.definition == nil {
		return nil, false
	}
	untouched = true
	for _, alter := range l.alters {
		edit := alter.edit
		if edit == nil {
			untouched = false
			continue
		}
		if edit.dropsColumn(name) {
			return nil, false
		}
		if edit.convertTo != "" {
			untouched = false
		}
		if i := edit.findRedefinition(name); i >= 0 {
			name = edit.columns[i].Name
			untouched = false
		} else {
			name, _ = nameAfter(edit.renameColumns, name)
		}
	}
	i := findColumn(l.today.definition.Columns, name)
	if i < 0 {
		return nil, false
	}
	return &l.today.definition.Columns[i], untouched
}
