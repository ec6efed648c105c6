package cascade

import (
	"bytes"
	"context"
	"errors"
	"slices"
	"sync/atomic"

	"heaviside/binlog"
)

// maxJournalBytes bounds the memory for the changes that arrive during a load. It allows for about four million.
const maxJournalBytes = 512 << 20

// entryBytes is about the size of an entry without its records.
const entryBytes = 96

var errJournalFull = errors.New("too many keys changed while the tables were being read")

// journal holds the logged changes that a view of the tables may lack.
type journal struct {
	// open is set just before the view is opened.
	open atomic.Bool
	// since is the point before which the view includes every change.
	since   binlog.Point
	entries []entry
	bytes   int
}

type entry struct {
	change
	// at is where the change's transaction starts. The entries of one transaction share it.
	at *binlog.Point
	// orderMatters marks a cascade that gives rows new values, or that passes through one indexed table to another.
	orderMatters bool
}

func (e *entry) bytes() int { return entryBytes + len(e.before) + len(e.after) }

// newEntry returns an entry whose change cascades only if it can reach one of some tables.
func newEntry(c change, tables map[*table]bool) entry {
	reachesTables := func(f *firing) bool { return tables[f.child] }
	e := entry{change: c}
	e.cascades = false
	for _, f := range c.trigger().firings {
		if c.cascades && reachesTables(f) && c.fires(f) {
			e.cascades = true
			e.orderMatters = e.orderMatters || f.copies() || slices.ContainsFunc(f.next, reachesTables)
		}
	}
	return e
}

// add copies a change, if it can affect the index of one of some tables.
func (j *journal) add(at binlog.Point, c change, tables map[*table]bool) {
	added := newEntry(c, tables)
	if at.Compare(j.since) < 0 || !added.cascades && !c.table.indexed {
		return
	}
	added.before, added.after = bytes.Clone(c.before), bytes.Clone(c.after)
	if last := len(j.entries) - 1; last >= 0 && *j.entries[last].at == at {
		added.at = j.entries[last].at
	} else {
		added.at = new(at)
	}
	j.entries = append(j.entries, added)
	j.bytes += added.bytes()
}

// startAt drops the changes before a point.
func (j *journal) startAt(since binlog.Point) {
	j.since = since
	for len(j.entries) > 0 && j.entries[0].at.Compare(since) < 0 {
		j.bytes -= j.entries[0].bytes()
		j.entries = j.entries[1:]
	}
}

// canReplay reports whether a replay gives the same rows, whichever of the changes before newest the view includes.
//
// Plain changes can be replayed, since each row ends up as its last change left it. So can one level of deletes and SET NULL:
// if that reaches a row which came later, the row's own change restores it, provided that it was logged whole.
// Any other cascade could spoil a row that has no later change, or miss one, unless there are only deletes.
func (j *journal) canReplay(newest binlog.Point) bool {
	var cascades, orderMatters, partial, addsValues bool
	for _, e := range j.entries {
		if e.at.Compare(newest) >= 0 {
			break
		}
		isPartial := e.table.indexed && e.before != nil && e.after != nil && (!e.before.isWhole() || !e.after.isWhole())
		// To move a row that was logged in part, the replay takes its other columns from whichever row has the old identity.
		movesPart := isPartial && e.before.isChangedBy(e.after, e.table.identity)
		cascades = cascades || e.cascades
		orderMatters = orderMatters || e.orderMatters || movesPart
		partial = partial || isPartial
		addsValues = addsValues || e.after != nil
	}
	maySpoil := orderMatters || cascades && partial
	return !addsValues || !maySpoil
}

// replay applies the changes to indexes that were read from the view.
func (j *journal) replay(ctx context.Context, indexes map[*table]*index) error {
	var failure error
	count := len(indexes)
	p := propagator{indexes: indexes, doubt: func(t *table, reason string) {
		if indexes[t] != nil {
			failure = errors.New(reason)
		}
	}}
	for _, e := range j.entries {
		if err := p.apply(ctx, e.change); err != nil {
			return err
		}
		if len(indexes) < count {
			return errors.New("a row of " + e.table.name.String() + " was logged without a key column; set binlog_row_image=FULL")
		}
		if failure != nil {
			return failure
		}
	}
	return nil
}
