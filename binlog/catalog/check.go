package catalog

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"time"

	"heaviside/binlog"
	"heaviside/binlog/catalog/schema"
)

const (
	// checkTimeout bounds the wait for a server that is slow to show a table's definition.
	checkTimeout = 10 * time.Second
	// migrationPause is the time between statements after which a migration counts as over.
	migrationPause = 2 * time.Second
)

// answer is what the server has to say about a table.
type answer struct {
	// table is nil if the server shows none.
	table *schema.Table
	// changedBy is a later statement that changed the table's rows.
	changedBy    string
	unsureLabels bool
	// denied says that the account may not see the table, or not all of its columns.
	denied bool
}

func (a answer) certain() bool { return a.table != nil && a.changedBy == "" && !a.unsureLabels }

// ask reads today's definition of a table, and finds out whether it held at the stream's place.
func (c *Catalog) ask(ctx context.Context, name schema.Name, at binlog.Point, wait patience) (answer, error) {
	found, end, err := c.consult(ctx, map[schema.Name]*schema.Table{name: nil}, wait)
	if err == nil && c.ahead.changedBy(name) == "" {
		err = binlog.AwaitConnection(ctx, c.log, func() error {
			return c.readAhead(ctx, at, end, func() bool { return c.ahead.changedBy(name) != "" })
		})
	}
	if err != nil {
		return answer{}, fmt.Errorf("find the definition of %q: %w", name, err)
	}
	return c.ahead.discount(name, found[name]), nil
}

// checkAfter compares the captured tables that a statement left with the server's,
// and gives the statement's changes the definitions that result.
func (c *Catalog) checkAfter(ctx context.Context, s binlog.Statement, steps []step, changes []Change) error {
	var known, altered []schema.Name
	for _, st := range steps {
		e := c.tables[st.newName]
		switch {
		case e == nil || !c.isCaptured(st.newName) || st.verb != createTable && st.verb != alterTable && st.verb != obscureTable:
		case st.onlySwitchesKeys():
		case e.Table != nil:
			known = append(known, st.newName)
			if st.verb != createTable {
				altered = append(altered, st.newName)
			}
		default:
			if err := c.recover(ctx, st.newName, s.End); err != nil {
				return err
			}
		}
	}
	// A migration runs ahead of the stream, so one check after another would open
	// a binlog connection only to find the next statement.
	migrating := s.Time.Sub(c.migratingAt).Abs() <= migrationPause
	overtaken, err := c.check(ctx, known, s.End, migrating, altered...)
	if overtaken {
		c.migratingAt = s.Time
	}
	seen := map[schema.Name]bool{}
	for i, change := range slices.Backward(changes) {
		if e := c.tables[change.NewName]; e != nil && !seen[change.NewName] && change.Kind != schema.TableDrop {
			changes[i].New, seen[change.NewName] = e.Table, true
		}
	}
	return err
}

// recover asks the server for a table that is unknown. One that is locked is left to its next row.
func (c *Catalog) recover(ctx context.Context, name schema.Name, at binlog.Point) error {
	var a answer
	if c.ahead.changedBy(name) == "" && !c.wasLocked(name) {
		var err error
		a, err = c.ask(ctx, name, at, briefly)
		if lockedOut(err) {
			c.noteLocked(name)
		} else if err != nil {
			return err
		}
	}
	cause := c.tables[name].Cause
	if !a.certain() || a.denied {
		c.log.Warn("a table's definition is unknown; rows of it that lack full metadata will stop the stream", "table", name.String(), "cause", cause)
		return nil
	}
	c.log.Info("took a table's definition from the server", "table", name.String(), "cause", cause)
	c.put(name, &entry{Table: a.table})
	return nil
}

// check compares known tables with the server's, and believes the server unless
// later DDL has changed the table, which it then reports as overtaken.
//
// A table that agrees needs no look-ahead. For one that does not, postpone
// leaves the look-ahead to its next row. So does a server that fails to answer.
// altered names the tables whose last ALTER may not have been committed yet.
func (c *Catalog) check(ctx context.Context, names []schema.Name, at binlog.Point, postpone bool, altered ...schema.Name) (overtaken bool, err error) {
	believed := map[schema.Name]*schema.Table{}
	for _, name := range names {
		locked := c.wasLocked(name)
		c.setDue(name, locked)
		if !locked && c.ahead.changedBy(name) == "" {
			believed[name] = c.tables[name].Table
		}
	}
	isEscaped := func(name schema.Name) bool { return c.tables[name].Escaped }
	if len(believed) == 0 && !slices.ContainsFunc(names, isEscaped) {
		return false, nil
	}
	if err := c.announceWait(ctx); err != nil {
		return false, err
	}
	if len(believed) > 0 {
		overtaken, err = c.compareWithServer(ctx, believed, altered, at, postpone)
	}
	for _, name := range names {
		if err == nil && isEscaped(name) && !c.tables[name].Due {
			err = c.checkEscapes(ctx, name, at)
		}
	}
	if err == nil || ctx.Err() != nil || errors.As(err, new(callerError)) {
		return overtaken, err
	}
	for _, name := range names {
		if believed[name] == nil && !isEscaped(name) || c.tables[name].Table == nil {
			continue
		}
		c.log.Warn("cannot check a table's definition against the server, and will try again at a later row", "table", name.String(), "err", err)
		c.setDue(name, true)
		if lockedOut(err) {
			c.noteLocked(name)
		}
	}
	return false, nil
}

func (c *Catalog) compareWithServer(ctx context.Context, believed map[schema.Name]*schema.Table, altered []schema.Name, at binlog.Point, postpone bool) (overtaken bool, err error) {
	limited, cancel := context.WithTimeout(ctx, checkTimeout+time.Duration(len(believed))*time.Second/10)
	defer cancel()
	if err := c.dropAgreeing(limited, believed, altered); err != nil || len(believed) == 0 {
		return false, err
	}
	differing, end, err := c.consult(limited, believed, briefly)
	if err != nil {
		return false, err
	}
	var names []schema.Name
	for name, a := range differing {
		switch {
		case a.denied: // what the account sees of it is no reason to doubt the statement
		case postpone && end.Compare(at) > 0:
			c.setDue(name, true)
		default:
			names = append(names, name)
		}
	}
	if len(names) == 0 {
		return false, nil
	}
	err = c.readAhead(ctx, at, end, func() bool {
		return !slices.ContainsFunc(names, func(name schema.Name) bool { return c.ahead.changedBy(name) == "" })
	})
	if err != nil {
		return false, err
	}
	for _, name := range names {
		a := c.ahead.discount(name, differing[name])
		overtaken = overtaken || a.changedBy != ""
		if a.changedBy == "" && a.table != nil {
			c.correct(name, a)
		}
	}
	return overtaken, nil
}

// correct replaces a table's definition with the server's, if they differ.
func (c *Catalog) correct(name schema.Name, a answer) {
	old, shadow, table := c.tables[name].Table, c.tables[name].Shadow, *a.table
	table.Charset = cmp.Or(table.Charset, old.Charset)
	cause := difference(old, &table)
	switch {
	case cause == "":
	case a.unsureLabels:
		c.log.Warn("the server contradicts a table's definition, which is now unknown", "table", name.String(), "difference", cause)
		c.put(name, unknown(cause+", and the server shows ? in an ENUM or SET label, as it does for any character of four bytes", ""))
	case old.Charset == "" && reflect.DeepEqual(normal(old).Columns, normal(&table).Columns) && slices.Equal(old.PrimaryKey, table.PrimaryKey):
		c.put(name, &entry{Table: &table, Shadow: shadow}) // nothing was wrong, but something was not known
	default:
		c.log.Warn("the server corrected a table's definition", "table", name.String(), "difference", cause)
		c.put(name, &entry{Table: &table, Shadow: shadow, Superseded: old})
	}
}

func (c *Catalog) setDue(name schema.Name, due bool) {
	if e := *c.tables[name]; e.Due != due {
		e.Due = due
		c.put(name, &e)
	}
}
