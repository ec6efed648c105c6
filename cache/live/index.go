package live

import (
	"errors"
	"fmt"
	"iter"
	"reflect"

	"heaviside/cache/internal/store"
)

// Lookup finds the rows of a map by a value other than their primary key. Any number of rows may share a value.
type Lookup[I, K comparable, V any] struct {
	owner *Map[K, V]
	// slot is the index's place in [state.indexes].
	slot int
}

// Index adds a look-up to a map. by returns the value to find a row by, such as a field, or a struct of several.
// It must always give the same value for the same row. Values are compared with ==, and not by MySQL's collation.
//
// For a column that may be NULL, return a sql.Null. [DB.Start] refuses a type
// with pointers, since == would compare addresses. Index panics if it is called after Start.
func Index[I, K comparable, V any](m *Map[K, V], by func(V) I) *Lookup[I, K, V] {
	db := m.db
	db.mustNotBeStarted("Index")
	if err := checkIndex(by); err != nil {
		db.mistakes = append(db.mistakes, fmt.Errorf("live: an index of table %s: %w", m.table.name, err))
	}
	lists := &indexLists[I, K, V]{by: by}
	lists.Reset()
	m.writer.indexes = append(m.writer.indexes, lists)
	return &Lookup[I, K, V]{owner: m, slot: len(m.writer.indexes) - 1}
}

func checkIndex[I, V any](by func(V) I) error {
	if by == nil {
		return errors.New("its function is nil")
	}
	if t := reflect.TypeFor[I](); comparesAddresses(t) {
		return fmt.Errorf("values of type %s may be compared by address; return a plain value, or a sql.Null for a column that may be NULL", t)
	}
	return nil
}

// comparesAddresses reports whether == may tell two values of a type apart although they point to equal things.
func comparesAddresses(t reflect.Type) bool {
	switch t.Kind() {
	case reflect.Pointer, reflect.Interface:
		// The pointer in a time.Time is to its zone, which all decoded times share.
		return t.String() != "*time.Location"
	case reflect.Array:
		return comparesAddresses(t.Elem())
	case reflect.Struct:
		for field := range t.Fields() {
			if comparesAddresses(field.Type) {
				return true
			}
		}
	}
	return false
}

// Get is [IndexView.Get] on the current state.
func (l *Lookup[I, K, V]) Get(value I) (V, bool) { return l.View().Get(value) }

// All is [IndexView.All] on the current state.
func (l *Lookup[I, K, V]) All(value I) iter.Seq2[K, V] { return l.View().All(value) }

// Count is [IndexView.Count] on the current state.
func (l *Lookup[I, K, V]) Count(value I) int { return l.View().Count(value) }

// View returns the current state of the look-up.
func (l *Lookup[I, K, V]) View() *IndexView[I, K, V] { return l.In(l.owner.db.Snapshot()) }

// In returns the state of the look-up in a snapshot of its DB. It agrees with [Map.In] of that snapshot.
func (l *Lookup[I, K, V]) In(snapshot *Snapshot) *IndexView[I, K, V] {
	return l.owner.stateIn(snapshot).indexes[l.slot].(*IndexView[I, K, V])
}

// IndexView is a [Lookup] at one moment. It never changes, and its reads take no lock.
type IndexView[I, K comparable, V any] struct {
	rows      *View[K, V]
	heads     *store.View[I, listHead[K]]
	neighbors *store.View[K, neighbors[K]]
}

// Get returns a row that has a value, and whether there is one. It is for unique values: of several rows, it returns any one.
func (v *IndexView[I, K, V]) Get(value I) (row V, ok bool) {
	head, ok := v.heads.Get(value)
	if !ok {
		return row, false
	}
	return v.rows.Get(head.first)
}

// Count returns the number of rows that have a value, in constant time.
func (v *IndexView[I, K, V]) Count(value I) int {
	head, _ := v.heads.Get(value)
	return int(head.count)
}

// All returns an iterator over the rows that have a value, with their primary keys, in no particular order.
func (v *IndexView[I, K, V]) All(value I) iter.Seq2[K, V] {
	return func(yield func(K, V) bool) {
		head, _ := v.heads.Get(value)
		key := head.first
		for range head.count {
			row, _ := v.rows.Get(key)
			if !yield(key, row) {
				return
			}
			around, _ := v.neighbors.Get(key)
			key = around.next
		}
	}
}
