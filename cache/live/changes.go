package live

import "reflect"

// maxLoadBatch is the most changes in one call after a load, so that announcing a table does not take a second copy of it.
const maxLoadBatch = 4096

// Change is how one row differs between two states of a map. Old is nil for an insert, and New is nil for a delete.
// An update of the primary key is a delete and an insert.
type Change[K comparable, V any] struct {
	Key      K
	Old, New *V
}

// OnChange adds a function that is called when the map has moved to a new state, with the rows that differ from the
// state before. Each key appears once, and a row whose fields are all unchanged does not appear. The function may keep the slice.
//
// The first load is announced as inserts, before [DB.Start] returns. When a table is loaded again, as after a
// TRUNCATE, only the differences are announced. Those two may take several calls, and any other step takes one.
// So applying all the changes to an empty map reproduces this one.
//
// The functions of a DB are called one at a time, and no map advances meanwhile. They may read any
// map, but must not call [DB.Wait] or [DB.Close]. OnChange panics if it is called after Start.
func (m *Map[K, V]) OnChange(handle func([]Change[K, V])) {
	m.db.mustNotBeStarted("OnChange")
	m.writer.changes.handlers = append(m.writer.changes.handlers, handle)
}

// changeLog notes which keys are written, and announces how their rows differ between two views.
type changeLog[K comparable, V any] struct {
	handlers []func([]Change[K, V])
	// open belongs to the table's writer, and committed to whoever publishes. They differ because the table that
	// loads last announces all the others, whose writers have gone on meanwhile.
	open, committed writes[K]
}

// writes is what has happened to a map between two commits.
type writes[K comparable] struct {
	// isIncremental is false if the map was built from nothing.
	isIncremental bool
	// keys are in the order of their writes, with duplicates. There are none unless isIncremental is set.
	keys []K
}

// reset notes that the map is being built from nothing.
func (l *changeLog[K, V]) reset() { l.open = writes[K]{} }

func (l *changeLog[K, V]) add(key K) {
	if len(l.handlers) > 0 && l.open.isIncremental {
		l.open.keys = append(l.open.keys, key)
	}
}

func (l *changeLog[K, V]) commit() {
	l.committed, l.open = l.open, writes[K]{isIncremental: true}
}

// announce calls the handlers with the changes of the latest commit. old is nil after the first load.
func (l *changeLog[K, V]) announce(old, current *View[K, V]) {
	if len(l.handlers) == 0 {
		return
	}
	committed := l.committed
	l.committed = writes[K]{}
	if old == nil || !committed.isIncremental {
		l.announceLoad(old, current)
		return
	}
	var changes []Change[K, V]
	seen := map[K]bool{}
	for _, key := range committed.keys {
		if !seen[key] {
			seen[key] = true
			changes = appendChange(changes, key, old, current)
		}
	}
	l.call(changes)
}

// announceLoad compares two views in full.
func (l *changeLog[K, V]) announceLoad(old, current *View[K, V]) {
	var changes []Change[K, V]
	compare := func(key K) {
		changes = appendChange(changes, key, old, current)
		if len(changes) == maxLoadBatch {
			l.call(changes)
			changes = nil
		}
	}
	for key := range old.All() {
		if _, stays := current.Get(key); !stays {
			compare(key)
		}
	}
	for key := range current.All() {
		compare(key)
	}
	l.call(changes)
}

func (l *changeLog[K, V]) call(changes []Change[K, V]) {
	if len(changes) == 0 {
		return
	}
	for _, handle := range l.handlers {
		handle(changes)
	}
}

// appendChange appends the change of key between two views, if there is one.
func appendChange[K comparable, V any](changes []Change[K, V], key K, old, current *View[K, V]) []Change[K, V] {
	change := Change[K, V]{Key: key, Old: copyOfRow(old, key), New: copyOfRow(current, key)}
	if reflect.DeepEqual(change.Old, change.New) {
		return changes
	}
	return append(changes, change)
}

func copyOfRow[K comparable, V any](view *View[K, V], key K) *V {
	if value, ok := view.Get(key); ok {
		return new(value)
	}
	return nil
}
