package catalog

import (
	"context"
	"slices"

	"heaviside/binlog"
	"heaviside/binlog/catalog/schema"
	"heaviside/internal/sqltext"
)

// This file serves a caller that describes DDL, also that of the tables in [Config.Described].

// isOnlyDescribed reports whether a table is in [Config.Described], and is not captured.
func (c *Catalog) isOnlyDescribed(name schema.Name) bool {
	return c.described != nil && !c.isCaptured(name) && c.described(name.Database, name.Table)
}

// markUnchecked has a table that is only described checked at its first row, in case a wider filter captures it.
func (c *Catalog) markUnchecked(name schema.Name, entry *tableEntry) *tableEntry {
	if !entry.isKnown() || entry.CheckPending || !c.isOnlyDescribed(name) {
		return entry
	}
	unchecked := *entry
	unchecked.CheckPending = true
	return &unchecked
}

// withoutComment takes the comment from the new entry of a table that is created LIKE another, as Debezium does.
func withoutComment(entry *tableEntry) *tableEntry {
	if entry.isKnown() && entry.Definition.Declared != nil {
		entry.Definition = new(*entry.Definition)
		entry.Definition.Declared = new(*entry.Definition.Declared)
		entry.Definition.Declared.Comment = ""
	}
	return entry
}

// LearnDescribed reads from the server the tables of [Config.Described] that are unknown at the given point, which
// must be the current one. A table stays unknown if the server does not show it, or if later DDL has changed it.
func (c *Catalog) LearnDescribed(ctx context.Context, at binlog.Point) error {
	if c.described == nil {
		return nil
	}
	databases, err := c.listDatabases(ctx)
	if err != nil {
		return err
	}
	var unknown, learnt []schema.Name
	for database, db := range databases {
		for _, table := range db.OtherTables {
			name := c.foldCase(schema.Name{Database: database, Table: table})
			if c.tables[name] == nil && c.mayExist(name) && c.isOnlyDescribed(name) {
				unknown = append(unknown, name)
			}
		}
	}
	creates, err := c.ShowCreateTables(ctx, unknown)
	if err != nil {
		return err
	}
	for name, create := range creates {
		statement := binlog.Statement{
			SQL: create, Database: name.Database, Author: binlog.Rewritten,
			SQLMode: sqltext.ModeANSIQuotes, ClientCharset: "utf8mb4", ConnectionCharset: "utf8mb4",
		}
		for _, step := range c.steps(statement) {
			entry, err := c.entryFromColumns(ctx, step, statement)
			if err != nil {
				return err
			}
			if entry.isKnown() {
				c.putTable(name, entry)
				learnt = append(learnt, name)
			}
		}
	}
	if len(learnt) == 0 {
		return nil
	}
	if _, err := c.laterDDL(ctx, at); err != nil {
		return err
	}
	for _, name := range learnt {
		c.invalidateAddedTable(name)
	}
	return nil
}

// ShowCreateTables returns today's CREATE TABLE of each table that exists and may be read.
// It also leaves out a table that is not captured, if the server has any error for it or keeps it locked for a second.
func (c *Catalog) ShowCreateTables(ctx context.Context, names []schema.Name) (map[schema.Name]string, error) {
	creates := make(map[schema.Name]string, len(names))
	for _, wait := range []lockWait{waitUntilUnlocked, waitBriefly} {
		isNeeded := wait == waitUntilUnlocked
		group := slices.DeleteFunc(slices.Clone(names), func(name schema.Name) bool { return c.isCaptured(name) != isNeeded })
		if len(group) == 0 {
			continue
		}
		err := c.withDescriber(ctx, wait, func(d *describer) error {
			for _, name := range group {
				switch create, _, err := d.showCreateTable(ctx, name); {
				case err != nil && (isNeeded || binlog.Code(err) == 0):
					return err
				case err != nil:
					c.log.Warn("the definition of a table that is not captured cannot be read", "err", err)
				case create != "":
					creates[name] = create
				}
			}
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	return creates, nil
}

// Target is a table or a database that a statement is about.
type Target struct {
	// Action has no Body, and its names are spelled as the server stores them.
	sqltext.Action
	// Old is the table's definition before the statement, or nil.
	Old *schema.Table
	// WasTaken says that a table or a view certainly had the name before the statement.
	WasTaken bool
}

// Targets returns what a statement that has not been applied yet is about, other than temporary tables.
func (c *Catalog) Targets(statement binlog.Statement) []Target {
	var targets []Target
	for _, step := range c.steps(statement) {
		if c.isAboutTemporary(step, statement) {
			continue
		}
		isListed := containsSorted(c.database(step.name.Database).OtherTables, step.name.Table) || c.isView(step.name)
		targets = append(targets, Target{
			Action: sqltext.Action{
				Verb: step.verb, Name: sqltext.Name(step.name), NewName: sqltext.Name(step.newName),
				Conditional: step.conditional, Implied: step.implied,
			},
			Old:      c.knownDefinition(step.name),
			WasTaken: isListed || c.tables[step.name] != nil,
		})
	}
	return targets
}
