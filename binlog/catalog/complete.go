package catalog

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"heaviside/binlog"
	"heaviside/binlog/catalog/schema"
	"heaviside/binlog/row"
)

// maxQuotedSQL is how much of a statement an entry or an error keeps.
const maxQuotedSQL = 1000

// Error is a row that cannot be read with certainty.
type Error struct {
	Table schema.Name
	// Named says that the row has its column names, and lacks something else.
	Named bool
	Cause string
	// Statement is the DDL to blame, if there is one.
	Statement string
	// Remedy says which way past the error loses least. The text of the error leaves it to the caller to advise.
	Remedy Remedy
}

// Remedy is a way past an [Error].
type Remedy int

const (
	// RemedyExclude is to leave the table out until the stream has caught up. It loses that table's changes in between.
	RemedyExclude Remedy = iota
	// RemedyGrant is to let the account SELECT from the whole table. It loses nothing.
	RemedyGrant
	// RemedyRecapture is to call [Recapture], since today's definition fits the types of the rows.
	// It loses nothing if the names, labels, signedness and character sets held for those rows too.
	RemedyRecapture
)

func (e *Error) Error() string {
	text := fmt.Sprintf("rows of %q were logged without column names, and its definition at the time is not known: %s", e.Table, e.Cause)
	if e.Named {
		text = fmt.Sprintf("rows of %q cannot be sent, since its definition at the time is not known: %s", e.Table, e.Cause)
	}
	if e.Statement != "" {
		text += fmt.Sprintf(" (the statement is %q)", e.Statement)
	}
	return text
}

// Permanent marks the error as one that trying again will not mend.
func (*Error) Permanent() bool { return true }

func shorten(s string, limit int) string {
	if len(s) <= limit {
		return s
	}
	return strings.ToValidUTF8(s[:limit], "") + "…"
}

// Complete makes a TABLE_MAP's table Named, once it has checked it against the
// definition at this place in the binlog. It returns an [*Error] if it cannot,
// and any other error for a passing fault.
//
// A table that is Named already gains only RowEnd and the SQLType of MariaDB's JSON, UUID and INET
// columns, and loses a key that is no PRIMARY KEY. It fails only if BeforeWait does, or if it
// may be system-versioned and the server does not tell.
//
// A statement can change names and leave the TABLE_MAP as it was, so the result
// holds until the next [Catalog.Apply].
func (c *Catalog) Complete(ctx context.Context, t *row.Table, at binlog.Point) error {
	name := c.fold(schema.Name{Database: t.Database, Table: t.Name})
	if e := c.tables[name]; e != nil && e.Due && !t.Named {
		if _, err := c.check(ctx, []schema.Name{name}, at, false); err != nil {
			return err
		}
	}
	e := cmp.Or(c.lookUp(name), unknown("it is not in the catalogue", ""))
	if e.Table != nil {
		difference := c.compare(t, e.Table)
		if difference == nil {
			fill(t, e.Table)
			return nil
		}
		if e.Superseded != nil && !t.Named && c.compare(t, e.Superseded) == nil {
			fill(t, e.Superseded)
			return nil
		}
		e = unknown(difference.Error()+", as after DDL that was not logged", "")
	}
	if t.Named {
		return c.learn(ctx, name, t, at)
	}
	a, err := c.ask(ctx, name, at, untilUnlocked)
	if err != nil {
		return err
	}
	if a.certain() && c.compare(t, a.table) == nil {
		c.put(name, &entry{Table: a.table})
		fill(t, a.table)
		return nil
	}
	return c.completeByGuess(ctx, t, at, name, e, a)
}

// completeByGuess takes today's definition if the operator has vouched for it,
// and otherwise finds out whether that would work.
func (c *Catalog) completeByGuess(ctx context.Context, t *row.Table, at binlog.Point, name schema.Name, e *entry, a answer) error {
	guess, err := c.rewind(ctx, name, at)
	if err != nil {
		return fmt.Errorf("find the definition of %q: %w", name, err)
	}
	fits := guess != nil && c.compare(t, guess) == nil
	if fits && c.Vouched > 0 {
		c.log.Warn("reading rows with today's definition of their table, since the schema was recaptured", "table", name.String(), "cause", e.Cause)
		c.put(name, e)
		fill(t, guess)
		return nil
	}
	failure := &Error{Table: name, Cause: e.Cause, Statement: e.Statement}
	if a.changedBy != "" && a.changedBy != e.Statement {
		failure.Cause += fmt.Sprintf(", and the server's is no guide since %q", a.changedBy)
	}
	switch {
	case fits:
		failure.Remedy = RemedyRecapture
	case a.denied:
		failure.Remedy = RemedyGrant
	default:
		failure.Remedy = RemedyExclude
	}
	return failure
}

// learn takes a table's definition from full metadata, in case later rows lack it.
func (c *Catalog) learn(ctx context.Context, name schema.Name, t *row.Table, at binlog.Point) error {
	if !c.server.MariaDB {
		c.put(name, &entry{Table: definitionOf(t, "")})
		return nil
	}
	// MariaDB's full metadata does not say which columns are JSON, UUID or INET.
	guess, err := c.rewind(ctx, name, at)
	if errors.As(err, new(callerError)) || err != nil && mayBeVersioned(definitionOf(t, "")) {
		return err
	}
	if err != nil {
		c.log.Warn("cannot look up a table; its JSON, UUID and INET columns are sent as plain text and bytes", "table", name.String(), "err", err)
		c.put(name, unknown("the server could not be asked for it", ""))
		return nil
	}
	if guess == nil || c.compare(t, guess) != nil {
		return c.learnVersioning(ctx, name, t, at)
	}
	fill(t, guess)
	c.put(name, &entry{Table: definitionOf(t, guess.Versioning)})
	return nil
}
