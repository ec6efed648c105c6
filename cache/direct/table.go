package direct

import (
	"heaviside/binlog"
	"heaviside/binlog/row"
	"heaviside/cache/internal/feed"
	"heaviside/internal/retry"
)

// table is one followed table. It outlasts connections.
type table struct {
	feed.Table

	// stale is set while the map has to be loaded. Changes to a stale table are dropped.
	stale bool
	// missing is set if the table did not exist when it was last loaded. Its map is then empty.
	missing bool
	// unpublished is set if the map has writes that readers do not see yet.
	unpublished bool

	// reported is what readers were last told.
	reported feed.Progress

	// window is zero once the stream has passed the last load.
	window   loadWindow
	defaults defaults
}

// needs reports whether the map may lack the transaction that starts at a point, and can take it.
func (t *table) needs(tx binlog.Point) bool {
	return !t.stale && tx.Compare(t.window.at) >= 0
}

// check returns a permanent error unless rows of a shape can go into the map.
func (t *table) check(shape *row.Table) error {
	if len(shape.PrimaryKey) == 0 {
		return retry.Stopf("table %s has no primary key, which its map needs; to fix it: ALTER TABLE %s ADD PRIMARY KEY (…);", t.Name(), t.Name().SQL())
	}
	return t.Check(shape)
}

// invalidate has the table loaded again. Until then, nothing is published for any table.
func (f *follower) invalidate(t *table, reason string) {
	if t.stale {
		return
	}
	t.stale = true
	f.log.Info("loading a table again", "table", t.Name().String(), "reason", reason)
	f.noteWaiting(t.Name().String() + " is being loaded again: " + reason)
}

// noteWaiting tells readers why their maps do not advance.
func (f *follower) noteWaiting(reason string) {
	for _, t := range f.tables {
		t.Waiting(reason)
	}
}

func (f *follower) tableNames() []binlog.TableName {
	names := make([]binlog.TableName, len(f.tables))
	for i, t := range f.tables {
		names[i] = t.Name()
	}
	return names
}
