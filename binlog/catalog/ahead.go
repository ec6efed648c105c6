package catalog

import (
	"context"
	"fmt"
	"slices"

	"heaviside/binlog"
	"heaviside/binlog/catalog/schema"
)

// lookahead is the DDL between the stream's place and a later one. It is kept so
// that a backlog is read ahead once, however many questions it raises.
type lookahead struct {
	statements []upcoming
	end        binlog.Point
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
}

func (e effect) touches(n schema.Name) bool {
	return e.name == n || e.newName == n || e.verb == dropDatabase && e.name.Database == n.Database
}

// pass notes that the stream has reached a statement.
func (l *lookahead) pass(s binlog.Statement) {
	if len(l.statements) > 1 && l.statements[0].SQL == s.SQL {
		l.statements = l.statements[1:]
	} else {
		l.statements = nil
	}
}

// lookAhead returns the DDL from the stream's place to the end of the binlog.
func (c *Catalog) lookAhead(ctx context.Context, at binlog.Point) ([]upcoming, error) {
	if err := c.announceWait(ctx); err != nil {
		return nil, err
	}
	if len(c.ahead.statements) > 0 {
		at = c.ahead.end
	}
	end, err := c.server.End(ctx)
	if err != nil {
		return nil, err
	}
	statements, err := c.server.Statements(ctx, at, end)
	if err != nil {
		return nil, fmt.Errorf("look for later DDL: %w", err)
	}
	for _, s := range statements {
		next := upcoming{Statement: s}
		for _, st := range c.steps(s) {
			next.effects = append(next.effects, c.effectOf(st))
		}
		if next.effects != nil {
			c.ahead.statements = append(c.ahead.statements, next)
		}
	}
	c.ahead.end = end
	return c.ahead.statements, nil
}

func (c *Catalog) effectOf(st step) effect {
	e := effect{verb: st.verb, name: st.name, newName: st.newName, conditional: st.conditional}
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
	}
	return e
}

// answer is what the server has to say about a table.
type answer struct {
	// table is nil if the server shows none.
	table *schema.Table
	// changedBy is the first later statement that changed the table's rows.
	changedBy    string
	unsureLabels bool
}

func (a answer) certain() bool { return a.table != nil && a.changedBy == "" && !a.unsureLabels }

// ask reads today's definition of a table, and finds out whether it held at the stream's place.
func (c *Catalog) ask(ctx context.Context, name schema.Name, at binlog.Point) (answer, error) {
	found, err := c.describe(ctx, name)
	if err != nil {
		return answer{}, err
	}
	later, err := c.lookAhead(ctx, at) // after describe, so that it covers all that describe saw
	if err != nil {
		return answer{}, err
	}
	a := found[name]
	for _, s := range later {
		for _, e := range s.effects {
			switch {
			case !e.touches(name):
			case e.rows:
				a.changedBy = shorten(s.SQL, maxQuotedSQL)
				return a, nil
			case a.table != nil:
				a.table = beforeEffect(a.table, e)
			}
		}
	}
	return a, nil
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
			} else if e.name == current {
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
		back.renames = append(back.renames, rename{from: r.to, to: r.from})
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
	if t, err = back.apply(t); err != nil || len(e.drops) > 0 {
		return nil, st.name
	}
	return beforeEffect(t, effect{indexDrops: len(e.dropIndexes)}), st.name
}
