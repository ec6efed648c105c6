package live

import (
	"iter"
	"slices"
	"sync"

	"heaviside/binlog"
	"heaviside/binlog/row"
	"heaviside/cache/internal/feed"
)

// sink is a DB as its source sees it.
type sink struct{ db *DB }

func (s sink) Tables() []feed.Table {
	tables := make([]feed.Table, len(s.db.tables))
	for i, table := range s.db.tables {
		tables[i] = table
	}
	return tables
}

// Publish shows nothing until every table is loaded, so that a callback may read any map.
func (s sink) Publish(tables ...feed.Table) {
	db := s.db
	db.publishing.Lock()
	defer db.publishing.Unlock()

	previous := db.current.Load()
	states := db.unloaded
	if previous != nil {
		states = slices.Clone(previous.states)
	}
	for _, table := range tables {
		table.(*sourceTable).commit(states)
	}
	if previous == nil && slices.Contains(states, nil) {
		return
	}
	if previous == nil {
		tables = s.Tables()
		db.unloaded = nil
		defer close(db.loaded)
	}
	next := &Snapshot{db: db, states: states}
	s.show(next, tables)
	for w := range writersOf(tables) {
		w.notify(previous, next)
	}
}

// show makes a snapshot, in which these tables have changed, the one that readers see. With nil, reads panic.
func (s sink) show(snapshot *Snapshot, changed []feed.Table) {
	for w := range writersOf(changed) {
		w.setShortCut(nil)
	}
	s.db.current.Store(snapshot)
	for w := range writersOf(changed) {
		w.setShortCut(snapshot)
	}
}

func writersOf(tables []feed.Table) iter.Seq[tableWriter] {
	return func(yield func(tableWriter) bool) {
		for _, table := range tables {
			for _, w := range table.(*sourceTable).writers {
				if !yield(w) {
					return
				}
			}
		}
	}
}

// tableWriter is a *writer[K, V] of any K and V.
type tableWriter interface {
	check(shape *row.Table) error
	reads(shape *row.Table, column int) bool
	reset()
	applyImage(shape *row.Table, before, after *row.Image) error
	applyJSON(key, value []byte) error
	unmatchedFields() []string
	// commit puts the map's state, with all the writes so far, into its place in states.
	commit(states []any)
	// setShortCut points [Map.current] at the map's view in a snapshot, or at nothing.
	setShortCut(*Snapshot)
	// notify calls the map's callbacks with what has changed. previous is nil after the first load.
	notify(previous, next *Snapshot)
}

// sourceTable is a table as the source sees it. It passes each row to all the maps of that table.
type sourceTable struct {
	db      *DB
	name    binlog.TableName
	writers []tableWriter

	// mu guards the fields below it.
	mu       sync.Mutex
	loaded   bool
	progress feed.Progress
	waiting  string
}

// tableNamed returns the table with a name, and adds it if there is none.
func (db *DB) tableNamed(name binlog.TableName) *sourceTable {
	for _, table := range db.tables {
		if table.name == name {
			return table
		}
	}
	table := &sourceTable{db: db, name: name}
	db.tables = append(db.tables, table)
	return table
}

func (t *sourceTable) Name() binlog.TableName { return t.name }

func (t *sourceTable) Check(shape *row.Table) error {
	for _, w := range t.writers {
		if err := w.check(shape); err != nil {
			return err
		}
	}
	return nil
}

func (t *sourceTable) Reads(shape *row.Table, column int) bool {
	return slices.ContainsFunc(t.writers, func(w tableWriter) bool { return w.reads(shape, column) })
}

func (t *sourceTable) Reset() {
	for _, w := range t.writers {
		w.reset()
	}
}

func (t *sourceTable) ApplyImage(shape *row.Table, before, after *row.Image) error {
	for _, w := range t.writers {
		if err := w.applyImage(shape, before, after); err != nil {
			return err
		}
	}
	return nil
}

func (t *sourceTable) ApplyJSON(key, value []byte) error {
	for _, w := range t.writers {
		if err := w.applyJSON(key, value); err != nil {
			return err
		}
	}
	return nil
}

func (t *sourceTable) UnmatchedFields() (fields []string) {
	for _, w := range t.writers {
		fields = append(fields, w.unmatchedFields()...)
	}
	return fields
}

func (t *sourceTable) Report(progress feed.Progress) {
	t.mu.Lock()
	t.progress = progress
	t.waiting = ""
	t.mu.Unlock()
	t.db.advanced.raise()
}

func (t *sourceTable) Waiting(reason string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.waiting = reason
}

func (t *sourceTable) commit(states []any) {
	for _, w := range t.writers {
		w.commit(states)
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.loaded = true
}
