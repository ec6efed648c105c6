package cascade

import (
	"context"
	"slices"

	"heaviside/binlog"
	"heaviside/internal/sqltext"
)

// action is what a DDL statement does to one table or database.
type action struct {
	sqltext.Action
	// names has the table's old and new name, as the binlog spells them.
	names []binlog.TableName
	end   binlog.Point
}

func (e *Engine) actionsOf(statement binlog.Statement) (actions []action) {
	server := e.cfg.Server
	dialect := sqltext.Dialect{Mode: statement.SQLMode, MariaDB: server.MariaDB}
	for _, a := range sqltext.Classify(statement.SQL, statement.Database, dialect).Actions {
		switch a.Verb {
		case sqltext.CreateTable, sqltext.AlterTable, sqltext.DropTable, sqltext.DropDatabase, sqltext.ReplaceRows, sqltext.UnknownChange:
			names := []binlog.TableName{server.Name(binlog.TableName(a.Name)), server.Name(binlog.TableName(a.NewName))}
			actions = append(actions, action{Action: a, names: slices.Compact(names), end: statement.End})
		}
	}
	return actions
}

// tablesIn returns the graph's tables that an action is about.
func (a *action) tablesIn(g *graph) (tables []*table) {
	for _, name := range a.names {
		tables = append(tables, g.named(name)...)
	}
	return tables
}

// dropsKey reports whether the action may remove a foreign key from a table that remains.
func (a *action) dropsKey() bool {
	return a.Verb == sqltext.UnknownChange || a.Body.Contains("DROP FOREIGN") || a.Body.Contains("DROP CONSTRAINT")
}

// addsKey reports whether the action may give a table a foreign key.
func (a *action) addsKey() bool {
	return a.Verb == sqltext.CreateTable || mentions(a.Body, "REFERENCES")
}

// replacesKeys reports whether the action may change a table's name, or the definitions or values of its key columns.
func (a *action) replacesKeys(t *table) bool {
	if a.Verb != sqltext.AlterTable {
		return a.Verb != sqltext.CreateTable || a.OrReplace
	}
	if a.Name != a.NewName || a.MovesRows {
		return true
	}
	return slices.ContainsFunc(a.Body.Items(), func(clause sqltext.Tokens) bool {
		if clause.StartsWith("CONVERT", "DROP PRIMARY", "ADD SYSTEM", "DROP SYSTEM") {
			return true
		}
		clause, _ = clause.Cut("AFTER")
		redefines := clause.StartsWith("CHANGE", "MODIFY", "RENAME", "ALTER", "DROP") && !clause.StartsWith("DROP INDEX", "DROP KEY", "DROP FOREIGN")
		return redefines && slices.ContainsFunc(t.kept, func(c *column) bool { return mentions(clause, c.Name) })
	})
}

// hidesKeys reports whether the server may be unable to show, after the action, a table's earlier keys and key columns.
func (a *action) hidesKeys(t *table) bool {
	return a.dropsKey() || a.Verb != sqltext.ReplaceRows && a.replacesKeys(t)
}

// Statement takes one of a transaction's statements. Call it for each, before the transaction's changes.
// If the statement is DDL on a table of interest, the engine reads that table's keys again.
func (e *Engine) Statement(statement binlog.Statement) error {
	e.decoder = decoder{}
	clear(e.undecodable)
	if e.cfg.Server.LogsCascades() {
		return nil
	}
	var named []binlog.TableName
	for _, a := range e.actionsOf(statement) {
		if a.end.Compare(e.backlog.end) <= 0 {
			e.reviewBacklog(&a)
		}
		for _, t := range a.tablesIn(e.graph) {
			named = append(named, t.name)
			if a.replacesKeys(t) {
				delete(e.live.indexes, t)
			}
		}
		for _, name := range a.names {
			if name.Table != "" && e.cfg.Followed(name) {
				named = append(named, name)
			}
		}
	}
	if len(named) == 0 {
		return nil
	}
	return e.readKeys(e.stream.Context(), named)
}

// readKeys reads the keys of some tables again, and replaces the graph if they are or were part of it.
func (e *Engine) readKeys(ctx context.Context, tables []binlog.TableName) error {
	wasInvolved := slices.ContainsFunc(tables, func(name binlog.TableName) bool { return e.graph.tables[name] != nil })
	for _, name := range tables {
		delete(e.definitions.children, name)
		e.definitions.forget(name)
	}
	isInvolved, err := e.definitions.findChildren(ctx, tables)
	if err != nil {
		return err
	}
	if wasInvolved || isInvolved {
		g, err := buildGraph(ctx, e.definitions)
		if err != nil {
			return err
		}
		e.replaceGraph(g)
	}
	e.backlog.changedAt = nil
	e.backlog.end, err = e.cfg.Server.Place(ctx, e.cfg.Server.DB)
	return err
}

// replaceGraph keeps the indexes that fit the new graph.
func (e *Engine) replaceGraph(g *graph) {
	e.stopLoad()
	indexes := map[*table]*index{}
	for old, x := range e.live.indexes {
		if t := g.tables[old.name]; t != nil && t.indexed && t.layout() == old.layout() {
			x.table = t
			indexes[t] = x
		}
	}
	e.graph = g
	e.live.indexes = indexes
	e.needsLoad = true
	e.definitions.keepOnly(g)
}
