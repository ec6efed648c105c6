package live

import (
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
	next := &Snapshot{db: db, states: states}
	db.current.Store(next)
	if previous != nil {
		for _, table := range tables {
			table.(*sourceTable).notify(previous, next)
		}
		return
	}
	db.unloaded = nil
	for _, table := range db.tables {
		table.notify(nil, next)
	}
	close(db.loaded)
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

func (t *sourceTable) notify(previous, next *Snapshot) {
	for _, w := range t.writers {
		w.notify(previous, next)
	}
}
