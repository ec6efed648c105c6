package catalog

import (
	"context"
	"slices"
	"strings"

	"heaviside/binlog"
	"heaviside/binlog/catalog/schema"
)

// hasEscapedLabel reports whether a label in a statement has a backslash. Its meaning
// is not certain: a prepared statement is read under one sql_mode, and may be logged with another.
func hasEscapedLabel(body tokens) bool {
	for i, t := range body {
		rest := body[i+1:]
		if t.is("ENUM", "SET") && rest.at(0).is("(") && strings.Contains(rest.take().String(), `\`) {
			return true
		}
	}
	return false
}

// checkEscapes completes the check of a table with such a label. Even if later DDL
// has changed the table, the server still has the labels of the columns that it left alone.
func (c *Catalog) checkEscapes(ctx context.Context, name schema.Name, at binlog.Point) error {
	if c.ahead.changedBy(name) != "" {
		f, err := c.futureOf(ctx, name, at, briefly)
		if err != nil {
			return err
		}
		table := *c.tables[name].Table
		table.Columns = slices.Clone(table.Columns)
		for i, column := range table.Columns {
			today, untouched := f.columnToday(column.Name)
			if untouched && today.Type == column.Type && !f.today.unsureLabels && !slices.ContainsFunc(column.Labels, isIllFormed) {
				table.Columns[i].Labels = today.Labels
			}
		}
		c.correct(name, answer{table: &table})
	}
	e := *c.tables[name]
	e.Escaped = false
	c.put(name, &e)
	return nil
}
