package catalog

import (
	"context"
	"fmt"
	"slices"
	"time"

	"heaviside/binlog"
	"heaviside/binlog/catalog/schema"
)

// lookahead is the DDL between the stream's place and a later one. It is kept so
// that a backlog is read ahead once, however many questions it raises.
type lookahead struct {
	statements []upcoming
	// byName has the statements' effects in order, under each table or database that they name.
	byName map[schema.Name][]effect
	end    binlog.Point
}

type upcoming struct {
	binlog.Statement
	effects []effect
}

// effect is how a step bears on a definition that is read from the server after it.
type effect struct {
	verb          verb
	name, newName schema.Name
	conditional   bool
	rows          bool // rows before and after it can read differently
	charset       bool // it sets a default character set
	indexDrops    int
	sql           string
}

func (e effect) names() []schema.Name { return slices.Compact([]schema.Name{e.name, e.newName}) }

func (e effect) touches(n schema.Name) bool {
	return e.name == n || e.newName == n || e.verb == dropDatabase && e.name.Database == n.Database
}

func (l *lookahead) add(s upcoming) {
	if l.byName == nil {
		l.byName = map[schema.Name][]effect{}
	}
	l.statements = append(l.statements, s)
	for _, e := range s.effects {
		for _, name := range e.names() {
			l.byName[name] = append(l.byName[name], e)
		}
	}
}

// pass notes that the stream has reached a statement.
func (l *lookahead) pass(s binlog.Statement) {
	if len(l.statements) == 0 || l.statements[0].SQL != s.SQL {
		*l = lookahead{}
		return
	}
	for _, e := range l.statements[0].effects {
		for _, name := range e.names() {
			l.byName[name] = l.byName[name][1:]
			if len(l.byName[name]) == 0 {
				delete(l.byName, name)
			}
		}
	}
	l.statements = l.statements[1:]
}

// changedBy returns a later statement that changes a table's rows, or "" if none has been seen.
func (l *lookahead) changedBy(table schema.Name) string {
	for _, name := range []schema.Name{table, {Database: table.Database}} {
		for _, e := range l.byName[name] {
			if e.rows {
				return e.sql
			}
		}
	}
	return ""
}

// discount takes out of the server's answer what later statements may have put there.
func (l *lookahead) discount(name schema.Name, a answer) answer {
	a.changedBy = l.changedBy(name)
	if a.changedBy == "" && a.table != nil {
		for _, e := range l.byName[name] {
			a.table = beforeEffect(a.table, e)
		}
	}
	return a
}

// lookAhead returns the DDL from the stream's place to the end of the binlog.
func (c *Catalog) lookAhead(ctx context.Context, at binlog.Point) ([]upcoming, error) {
	if err := c.announceWait(ctx); err != nil {
		return nil, err
	}
	end, err := c.server.End(ctx)
	if err == nil {
		err = c.readAhead(ctx, at, end, func() bool { return false })
	}
	return c.ahead.statements, err
}

// readAheadAtLeast is how long a look-ahead goes on once it has its answer. It then
// serves the questions that follow, and does not hold up a long backlog for long.
const readAheadAtLeast = time.Second

// readAhead extends the look-ahead as far as end, or until it has answered the question.
func (c *Catalog) readAhead(ctx context.Context, at, end binlog.Point, answered func() bool) error {
	if read := c.ahead.end; len(c.ahead.statements) > 0 || read.Server == at.Server && read.Compare(at) > 0 {
		at = read
	}
	began, enough := time.Now(), false
	reached, err := c.server.Scan(ctx, at, end, func(statements []binlog.Statement) bool {
		for _, s := range statements {
			next := upcoming{Statement: s}
			for _, st := range c.steps(s) {
				next.effects = append(next.effects, c.effectOf(st, s.SQL))
			}
			if next.effects != nil {
				c.ahead.add(next)
				enough = answered()
			}
		}
		return !enough || time.Since(began) < readAheadAtLeast
	})
	if err != nil {
		c.ahead = lookahead{}
		return fmt.Errorf("look for later DDL: %w", err)
	}
	if reached != at {
		c.log.Debug("looked ahead in the binlog", "from", at.String(), "to", reached.String())
	}
	c.ahead.end = reached
	return nil
}

func (c *Catalog) effectOf(st step, sql string) effect {
	e := effect{verb: st.verb, name: st.name, newName: st.newName, conditional: st.conditional, sql: shorten(sql, maxQuotedSQL)}
	switch st.verb {
	case createDatabase:
		e.charset = !st.conditional
	case alterDatabase:
		e.charset = st.charset != ""
	case dropDatabase:
		e.rows, e.charset = true, true
	case createTable:
		// With IF NOT EXISTS it either does nothing or comes before all of the table's rows.
		e.rows = !st.conditional
	case alterTable:
		edit, err := c.parse(st)
		if e.rows = err != nil || st.name != st.newName || edit.changesRows(); !e.rows {
			e.charset, e.indexDrops = edit.charset != "", len(edit.dropIndexes)
		}
	case dropTable, obscureTable:
		e.rows = true
	case createView, dropView, createTemporary, dropTemporary:
	}
	return e
}

// beforeEffect returns what is certain of a definition before a step that left its rows alone.
func beforeEffect(today *schema.Table, e effect) *schema.Table {
	t := *today
	if e.charset {
		t.Charset = ""
	}
	if e.indexDrops > 0 {
		t.Indexes = append(slices.Clip(t.Indexes), schema.Index{Hidden: e.indexDrops})
	}
	return &t
}
