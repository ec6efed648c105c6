package cascade

import (
	"context"
	"fmt"
	"slices"

	"heaviside/binlog"
	"heaviside/internal/sqltext"
)

// backlog is what the engine knows of the binlog between the stream's position and the moment when it read the keys.
// The server shows the keys as they are now, so they hold for a change in that backlog only if no later DDL changes them.
type backlog struct {
	// end is where the binlog ended after the keys were read.
	end binlog.Point
	// actions has the DDL from the first cascade in the backlog up to scanned.
	actions []action
	scanned binlog.Point
	// changedAt has, for each table whose keys that DDL changes, the end of the last such statement. It is nil until it is needed.
	changedAt map[*table]binlog.Point
}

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
	if a.Verb == sqltext.DropDatabase {
		return slices.DeleteFunc(g.sorted(), func(t *table) bool { return t.name.Database != a.names[0].Database })
	}
	for _, name := range a.names {
		if t := g.tables[name]; t != nil {
			tables = append(tables, t)
		}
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

// reviewBacklog takes DDL that the engine's keys may already reflect. Before it, there may have been a key or a parent
// that the engine has never seen, and so cascades that it has missed.
func (e *Engine) reviewBacklog(a *action) {
	name := a.names[0]
	reason := fmt.Sprintf("DDL changed the keys of %s before the stream had caught up", name)
	if a.Verb == sqltext.AlterTable && a.dropsKey() || a.Verb == sqltext.UnknownChange {
		for _, child := range a.names {
			if e.cfg.Followed(child) {
				e.cfg.Unsure(child, reason)
			}
		}
	}
	for _, t := range a.tablesIn(e.graph) {
		if a.dropsKey() || a.Verb != sqltext.ReplaceRows && a.replacesKeys(t) {
			e.distrust(t.name, reason)
		}
	}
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

// checkBacklog gives up on a cascade whose keys may have been different at its time, and clears c.cascades.
func (e *Engine) checkBacklog(c *change) error {
	if e.stream.Reached(e.backlog.end) {
		return nil
	}
	if e.backlog.changedAt == nil {
		if err := e.lookAhead(); err != nil {
			return err
		}
	}
	if len(e.backlog.changedAt) == 0 {
		return nil
	}
	firings := c.trigger().firings
	for _, f := range reach(firings) {
		if e.changesLater(f.parent) || e.changesLater(f.child) {
			e.live.giveUp(firings, fmt.Sprintf("rows of %s changed before DDL that changes foreign key %s or its columns", c.table.name, f.key))
			c.cascades = false
			break
		}
	}
	return nil
}

// changesLater reports whether the backlog is known to have DDL ahead that changes a table's keys.
func (e *Engine) changesLater(t *table) bool {
	end, changes := e.backlog.changedAt[t]
	return changes && !e.stream.Reached(end)
}

// lookAhead reads the DDL in the rest of the backlog, and fills in changedAt.
func (e *Engine) lookAhead() error {
	b := &e.backlog
	b.actions = slices.DeleteFunc(b.actions, func(a action) bool { return e.stream.Reached(a.end) })
	if b.scanned.File == "" || e.stream.Reached(b.scanned) {
		b.scanned = e.stream.Position().Emitted
	}
	ctx := e.stream.Context()
	err := binlog.AwaitConnection(ctx, e.cfg.Log, func() error {
		scanned, err := e.cfg.Server.Scan(ctx, b.scanned, b.end, func(statements []binlog.Statement) bool {
			for _, statement := range statements {
				b.actions = append(b.actions, e.actionsOf(statement)...)
			}
			return true
		})
		if err == nil {
			b.scanned = scanned
		}
		return err
	})
	if err != nil {
		return fmt.Errorf("look ahead for DDL that changes foreign keys: %w", err)
	}
	b.changedAt = map[*table]binlog.Point{}
	for _, a := range b.actions {
		for _, t := range a.tablesIn(e.graph) {
			if a.addsKey() || a.dropsKey() || a.Verb != sqltext.ReplaceRows && a.replacesKeys(t) {
				b.changedAt[t] = a.end
			}
		}
	}
	return nil
}
