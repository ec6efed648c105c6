package cascade

import (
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
		if a.hidesKeys(t) {
			e.distrust(t.name, reason)
		}
	}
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
	if e.beforeWait != nil {
		if err := e.beforeWait(ctx); err != nil {
			return err
		}
	}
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
			if a.addsKey() || a.hidesKeys(t) {
				b.changedAt[t] = a.end
			}
		}
	}
	return nil
}
