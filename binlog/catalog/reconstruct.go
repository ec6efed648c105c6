package catalog

import (
	"context"
	"slices"

	"heaviside/binlog"
	"heaviside/binlog/catalog/schema"
	"heaviside/internal/sqltext"
)

// reconstruct estimates a table's definition at the given point, or returns nil if it cannot. It starts from today's
// definition and reverts the later statements, last first: it traces the table back through renames and copies, removes
// the columns that were added, and gives renamed columns their old names.
//
// The result is only an estimate, because an ALTER TABLE does not say what type or labels a column had before.
func (c *Catalog) reconstruct(ctx context.Context, name schema.Name, at binlog.Point) (*schema.Table, error) {
	later, err := c.laterDDL(ctx, at)
	if err != nil {
		return nil, err
	}
	name = nameToday(name, later)
	found, err := c.fetchDefinitions(ctx, name)
	if err != nil {
		return nil, err
	}
	table := found[name].definition
	if table == nil {
		return nil, nil
	}
	// More DDL may have run while the definition was being read.
	later, err = c.laterDDL(ctx, at)
	if err != nil {
		return nil, err
	}

	for _, statement := range slices.Backward(later) {
		if !statement.touches(name) {
			continue
		}
		for _, step := range slices.Backward(c.steps(statement.Statement)) {
			if step.newName != name {
				continue
			}
			name = step.sourceName()
			table = c.revert(step, table)
			if table == nil {
				return nil, nil
			}
		}
	}
	return table, nil
}

// nameToday follows a table through later renames. If the table was dropped, as the original is at the end of an
// online migration, it returns the first name, so that the table which took over that name stands in for it.
func nameToday(name schema.Name, later []laterStatement) schema.Name {
	current := name
	for _, statement := range later {
		for _, effect := range statement.effects {
			if effect.name != current {
				continue
			}
			switch effect.verb {
			case sqltext.DropTable:
				return name
			case sqltext.AlterTable:
				current = effect.newName
			}
		}
	}
	return current
}

// sourceName returns the table from which the step's table got its definition: the one that it copies, or itself.
func (s step) sourceName() schema.Name {
	if s.verb == sqltext.CreateTable && s.like.Table != "" && !s.conditional {
		return s.like
	}
	return s.name
}

// revert returns a definition as it was before a step, as far as the step shows that.
// It returns nil if the step dropped or moved a column, since the old order of the columns is then lost.
func (c *Catalog) revert(step step, after *schema.Table) *schema.Table {
	if step.verb != sqltext.AlterTable {
		return after
	}
	forward, err := c.parse(step)
	if err != nil {
		return after
	}
	if len(forward.dropColumns) > 0 {
		return nil
	}
	inverse := &edit{}
	for _, renamed := range forward.renameColumns {
		inverse.renameColumns = append(inverse.renameColumns, rename{from: renamed.to, to: renamed.from, conditional: renamed.conditional})
	}
	for _, column := range forward.columns {
		switch {
		case column.isNew():
			inverse.dropColumns = append(inverse.dropColumns, columnDrop{name: column.Name})
		case column.hasPosition():
			return nil // values would be sent under each other's names
		case column.oldName != column.Name:
			inverse.renameColumns = append(inverse.renameColumns, rename{from: column.Name, to: column.oldName})
		}
	}
	before, _, err := inverse.apply(after)
	if err != nil {
		return nil
	}
	reverted := effect{droppedIndexes: len(forward.dropIndexes), declaring: readDeclaring(step.verb, step.body, c.server.MariaDB)}
	return reverted.definitionBefore(before)
}
