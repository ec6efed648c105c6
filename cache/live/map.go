package live

import (
	"fmt"
	"iter"
	"sync/atomic"

	"heaviside/binlog"
	"heaviside/cache/internal/decode"
	"heaviside/cache/internal/store"
)

// View is a whole map at one moment, with the methods Get, Len and All. It never changes, so its reads agree with each other.
type View[K comparable, V any] = store.View[K, V]

// Map is a table in memory. It has a V for each row, under the row's primary key K.
type Map[K comparable, V any] struct {
	db *DB
	// slot is the map's place in [Snapshot.states].
	slot   int
	table  *sourceTable
	writer *writer[K, V]
	// current is a short cut to the map's view in the DB's current snapshot. It is nil while that
	// snapshot is being replaced, so that no reader can see a new state in one map and then an old one in another.
	current atomic.Pointer[View[K, V]]
}

// state is a map and its indexes at one moment.
type state[K comparable, V any] struct {
	rows *View[K, V]
	// indexes has an IndexView[I, K, V] for each index.
	indexes []any
}

// Table adds a map of the table "database.table" to db. V is a struct with a field for each column that the
// program needs. K is the type of the primary key, or a struct with a field for each column of a composite key.
//
// A table may be added more than once, with different types. [DB.Start] returns
// the error if the name or the types are unusable. Table panics if it is called after Start.
func Table[K comparable, V any](db *DB, name string) *Map[K, V] {
	db.mustNotBeStarted("Table")
	tableName, err := binlog.ParseTableName(name)
	if err != nil {
		db.mistakes = append(db.mistakes, fmt.Errorf("live: %w", err))
	}
	decoder, err := decode.New[K, V]()
	if err != nil {
		db.mistakes = append(db.mistakes, fmt.Errorf("live: table %s: %w", name, err))
	}
	m := &Map[K, V]{db: db, slot: db.mapCount, table: db.tableNamed(tableName)}
	m.writer = &writer[K, V]{owner: m, decoder: decoder, rows: store.NewEditor[K, V]()}
	m.table.writers = append(m.table.writers, m.writer)
	db.mapCount++
	return m
}

// Get returns the row with a primary key, and whether there is one. It takes no lock and allocates nothing.
func (m *Map[K, V]) Get(key K) (V, bool) {
	view := m.current.Load()
	if view == nil {
		view = m.View()
	}
	return view.Get(key)
}

// Len returns the number of rows.
func (m *Map[K, V]) Len() int { return m.View().Len() }

// All returns an iterator over the rows of the current view, in no particular order.
func (m *Map[K, V]) All() iter.Seq2[K, V] { return m.View().All() }

// View returns the current state of the map.
func (m *Map[K, V]) View() *View[K, V] { return m.In(m.db.Snapshot()) }

// In returns the state of the map in a snapshot of its DB.
func (m *Map[K, V]) In(snapshot *Snapshot) *View[K, V] { return m.stateIn(snapshot).rows }

func (m *Map[K, V]) stateIn(snapshot *Snapshot) *state[K, V] {
	if snapshot.db != m.db {
		panic("live: the snapshot is not from the DB that has table " + m.table.name.String())
	}
	return snapshot.states[m.slot].(*state[K, V])
}

// Status says how current the map is. It may be called at any time, also before and during [DB.Start].
func (m *Map[K, V]) Status() Status { return m.table.status() }
