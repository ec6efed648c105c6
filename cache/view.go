package cache

import "iter"

// View is the whole map at one moment. It never changes, so several reads from one view are
// consistent with each other. It is safe for concurrent use. A nil *View is an empty map.
//
// A view may be kept for any length of time. The memory that it keeps alive is bounded, however many changes follow.
type View[K comparable, V any] struct {
	table *table[K, V]
	// end is the length that the table's log had when the view was made.
	end  logIndex
	size int
}

// Get returns the value of key, and whether the key is present. It takes no lock and allocates nothing.
func (v *View[K, V]) Get(key K) (value V, ok bool) { return v.get(hashOf(key), key) }

func (v *View[K, V]) get(hash uint32, key K) (value V, ok bool) {
	if v.Len() == 0 {
		return value, false
	}
	_, newest := v.table.find(hash, key)
	index := v.table.newestBefore(newest, v.end)
	if index == 0 || !v.table.log[index].isLive(v.end) {
		return value, false
	}
	return v.table.log[index].value, true
}

// Len returns the number of keys.
func (v *View[K, V]) Len() int {
	if v == nil {
		return 0
	}
	return v.size
}

// All returns an iterator over every key and its value, in no particular order.
func (v *View[K, V]) All() iter.Seq2[K, V] {
	return func(yield func(K, V) bool) {
		for e := range v.liveEntries {
			if !yield(e.key, e.value) {
				return
			}
		}
	}
}

// liveEntries is an iterator over the entries that hold the view's values.
func (v *View[K, V]) liveEntries(yield func(*entry[K, V]) bool) {
	if v.Len() == 0 {
		return
	}
	for index := logIndex(1); index < v.end; index++ {
		e := &v.table.log[index]
		if e.isLive(v.end) && !yield(e) {
			return
		}
	}
}
