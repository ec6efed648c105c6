package catalog

import (
	"context"
	"slices"
	"strings"

	"heaviside/binlog"
	"heaviside/binlog/catalog/schema"
	"heaviside/internal/sqltext"
)

// A backslash in a label means different things with and without NO_BACKSLASH_ESCAPES. The binlog does not always say
// which applied: a prepared statement is parsed under one sql_mode, and logged with the one in force when it is
// executed. No TABLE_MAP would expose a misread label. So such labels are checked against the server even when later
// DDL has changed other parts of the table.

// hasEscapedLabel reports whether the body of a statement has a label with a backslash.
func hasEscapedLabel(body sqltext.Tokens) bool {
	for i, token := range body {
		token.Qualified = false // MariaDB lets a type's name follow a schema's
		rest := body[i+1:]
		if !token.Is("ENUM", "SET") || !rest.StartsWith("(") {
			continue
		}
		if labels := rest.Take(); strings.Contains(labels.String(), `\`) {
			return true
		}
	}
	return false
}

func (c *Catalog) hasUncheckedEscapes(name schema.Name) bool { return c.tables[name].UncheckedEscapes }

// checkAllEscapes finishes a check for those of its tables that have such labels and were not postponed.
func (c *Catalog) checkAllEscapes(ctx context.Context, request checkRequest) error {
	for _, name := range request.tables {
		if !c.hasUncheckedEscapes(name) || c.tables[name].CheckPending {
			continue
		}
		// With no later change, the whole definition has just been compared, labels included.
		if c.ahead.changes(name) {
			if err := c.correctUntouchedLabels(ctx, name, request.at); err != nil {
				return err
			}
		}
		entry := *c.tables[name]
		entry.UncheckedEscapes = false
		c.putTable(name, &entry)
	}
	return nil
}

// correctUntouchedLabels takes from the server the labels of each column that later DDL has left alone.
func (c *Catalog) correctUntouchedLabels(ctx context.Context, name schema.Name, at binlog.Point) error {
	later, err := c.laterChangesTo(ctx, name, at, waitBriefly)
	if err != nil || later.today.uncertainLabels {
		return err
	}
	table := *c.tables[name].Definition
	table.Columns = slices.Clone(table.Columns)
	for i, column := range table.Columns {
		today, untouched := later.columnToday(column.Name)
		if untouched && today.Type == column.Type && !slices.ContainsFunc(column.Labels, isIllFormed) {
			table.Columns[i].Labels = today.Labels
		}
	}
	c.correct(name, serverTable{definition: &table})
	return nil
}
