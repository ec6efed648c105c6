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
}

func (e *entry) bytes() int { return entryBytes + len(e.before) + len(e.after) }

func (j *journal) add(at binlog.Point, c change) {
	if at.Compare(j.since) < 0 {
		return
	}
	c.before, c.after = bytes.Clone(c.before), bytes.Clone(c.after)
	added := entry{change: c}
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
// That holds for plain changes, since each row ends up as its last change left it. It also holds for deletes alone, with
// their cascades. But a cascade that is replayed among other changes could reach a row that came later, or miss one.
func (j *journal) canReplay(newest binlog.Point) bool {
	unclear := j.entries
	if end := slices.IndexFunc(unclear, func(e entry) bool { return e.at.Compare(newest) >= 0 }); end >= 0 {
		unclear = unclear[:end]
	}
	needsOldRows := func(e entry) bool {
		// To move a row that was logged in part, the replay takes its other columns from whichever row has the old identity.
		movesPart := e.before != nil && e.after != nil && !e.after.isWhole() && e.before.isChangedBy(e.after, e.table.identity)
		return e.cascades || movesPart
	}
	return !slices.ContainsFunc(unclear, needsOldRows) || !slices.ContainsFunc(unclear, func(e entry) bool { return e.after != nil })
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
