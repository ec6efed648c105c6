package catalog

import (
	"context"
	"fmt"
	"slices"
	"time"

	"heaviside/binlog"
	"heaviside/binlog/catalog/schema"
	"heaviside/internal/sqltext"
)

// lookahead is the DDL between the stream's current point and a later one. It tells whether today's definition of a
// table also holds at the current point. It is kept, so that a backlog is read ahead once and not for every table.
type lookahead struct {
	statements []laterStatement
	// byName has the statements' effects in order, under each table or database that they name.
	byName map[schema.Name][]effect
	// end is the point up to which the binlog has been read.
	end binlog.Point
}

// laterStatement is a DDL statement that the stream has not reached yet.
type laterStatement struct {
	binlog.Statement
	effects []effect
}

func (s laterStatement) touches(table schema.Name) bool {
	return slices.ContainsFunc(s.effects, func(e effect) bool { return e.touches(table) })
}

// effect summarises a later step. It says which parts of today's definition may not have held before the step.
type effect struct {
	verb          sqltext.Verb
	name, newName schema.Name
	conditional   bool
	// changesFormat says that a row before the step may have to be decoded differently from one after it.
	changesFormat bool
	// setsCharset says that the step sets the default character set of a table or a database.
	setsCharset bool
	// droppedIndexes counts the indexes that the step drops. Each may have had a hidden column.
	droppedIndexes int
	// declaring is set, if the catalogue keeps declarations, for an ALTER TABLE that does not change the format.
	declaring *declaring
	// sql is the start of the statement, for messages.
	sql string
}

// names returns the effect's name, and its new name if that differs.
func (e effect) names() []schema.Name { return slices.Compact([]schema.Name{e.name, e.newName}) }

func (e effect) touches(table schema.Name) bool {
	dropsItsDatabase := e.verb == sqltext.DropDatabase && e.name.Database == table.Database
	return e.name == table || e.newName == table || dropsItsDatabase
}

// definitionBefore returns what is certain of a definition before an effect that did not change the format of its rows.
func (e effect) definitionBefore(after *schema.Table) *schema.Table {
	before := *after
	if e.setsCharset {
		before.Charset = ""
	}
	if e.droppedIndexes > 0 {
		before.Indexes = append(slices.Clip(before.Indexes), schema.Index{Hidden: e.droppedIndexes})
	}
	e.declaring.revert(&before, e.droppedIndexes)
	return &before
}

func (l *lookahead) add(statement laterStatement) {
	if l.byName == nil {
		l.byName = map[schema.Name][]effect{}
	}
	l.statements = append(l.statements, statement)
	for _, effect := range statement.effects {
		for _, name := range effect.names() {
			l.byName[name] = append(l.byName[name], effect)
		}
	}
}

// advancePast removes a statement that the stream has reached. If that is not the statement which was expected next,
// the look-ahead starts afresh.
func (l *lookahead) advancePast(statement binlog.Statement) {
	if len(l.statements) == 0 || l.statements[0].SQL != statement.SQL {
		*l = lookahead{}
		return
	}
	for _, effect := range l.statements[0].effects {
		for _, name := range effect.names() {
			l.byName[name] = l.byName[name][1:]
			if len(l.byName[name]) == 0 {
				delete(l.byName, name)
			}
		}
	}
	l.statements = l.statements[1:]
}

// changedBy returns a later statement that changes the format of a table's rows, or "" if none has been read.
func (l *lookahead) changedBy(table schema.Name) string {
	for _, name := range []schema.Name{table, {Database: table.Database}} {
		for _, effect := range l.byName[name] {
			if effect.changesFormat {
				return effect.sql
			}
		}
	}
	return ""
}

// changes reports whether a later statement has been read that changes the format of a table's rows.
func (l *lookahead) changes(table schema.Name) bool { return l.changedBy(table) != "" }

// backdate turns today's definition of a table into what it tells about the current point.
func (l *lookahead) backdate(name schema.Name, today serverTable) serverTable {
	today.changedBy = l.changedBy(name)
	if today.changedBy == "" && today.definition != nil {
		for _, effect := range l.byName[name] {
			today.definition = effect.definitionBefore(today.definition)
		}
	}
	return today
}

// laterDDL returns all DDL from the current point to the end of the binlog.
func (c *Catalog) laterDDL(ctx context.Context, at binlog.Point) ([]laterStatement, error) {
	if err := c.announceWait(ctx); err != nil {
		return nil, err
	}
	end, err := c.server.End(ctx)
	if err != nil {
		return nil, err
	}
	if err := c.readAhead(ctx, at, end); err != nil {
		return nil, err
	}
	return c.ahead.statements, nil
}

// readAhead extends the look-ahead as far as end.
func (c *Catalog) readAhead(ctx context.Context, at, end binlog.Point) error {
	return c.readAheadUntil(ctx, at, end, func() bool { return false })
}

// readAheadFor extends the look-ahead as far as end, but may stop once it has found a change to each of the tables.
func (c *Catalog) readAheadFor(ctx context.Context, at, end binlog.Point, tables ...schema.Name) error {
	isUnchanged := func(table schema.Name) bool { return !c.ahead.changes(table) }
	return c.readAheadUntil(ctx, at, end, func() bool { return !slices.ContainsFunc(tables, isUnchanged) })
}

// minReadAheadTime is how long a look-ahead reads on even if it has found what it was looking for. What it reads
// meanwhile saves the next checks a binlog connection each, and a second does not delay a long backlog by much.
const minReadAheadTime = time.Second

// readAheadUntil extends the look-ahead as far as end, or until done, which is called after each DDL statement, returns true.
func (c *Catalog) readAheadUntil(ctx context.Context, at, end binlog.Point, done func() bool) error {
	from := at
	alreadyAhead := c.ahead.end.Server == at.Server && c.ahead.end.Compare(at) > 0
	if len(c.ahead.statements) > 0 || alreadyAhead {
		from = c.ahead.end
	}
	began := time.Now()
	isDone := false
	reached, err := c.server.Scan(ctx, from, end, func(statements []binlog.Statement) (more bool) {
		for _, statement := range statements {
			if effects := c.effectsOf(statement); len(effects) > 0 {
				c.ahead.add(laterStatement{statement, effects})
				isDone = done()
			}
		}
		return !isDone || time.Since(began) < minReadAheadTime
	})
	if err != nil {
		c.ahead = lookahead{}
		return fmt.Errorf("look for later DDL: %w", err)
	}
	if reached != from {
		c.log.Debug("looked ahead in the binlog", "from", from.String(), "to", reached.String())
	}
	c.ahead.end = reached
	return nil
}

func (c *Catalog) effectsOf(statement binlog.Statement) []effect {
	var effects []effect
	for _, step := range c.steps(statement) {
		effects = append(effects, c.effectOf(step, statement.SQL))
	}
	return effects
}

func (c *Catalog) effectOf(step step, sql string) effect {
	result := effect{verb: step.verb, name: step.name, newName: step.newName, conditional: step.conditional, sql: shorten(sql, maxQuotedSQL)}
	switch step.verb {
	case sqltext.CreateDatabase:
		result.setsCharset = !step.conditional
	case sqltext.AlterDatabase:
		result.setsCharset = step.charset != ""
	case sqltext.DropDatabase:
		result.changesFormat = true
		result.setsCharset = true
	case sqltext.CreateTable:
		// With IF NOT EXISTS, the step either does nothing or comes before all of the table's rows.
		result.changesFormat = !step.conditional
	case sqltext.AlterTable:
		edit, err := c.parse(step)
		result.changesFormat = err != nil || step.renames() || edit.changesFormat()
		if !result.changesFormat {
			result.setsCharset = edit.charset != ""
			result.droppedIndexes = len(edit.dropIndexes)
			if c.declarations {
				result.declaring = readDeclaring(step.verb, step.body, c.server.MariaDB)
			}
		}
	case sqltext.DropTable, sqltext.UnknownChange:
		result.changesFormat = true
	}
	return result
}
