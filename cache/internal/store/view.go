package store

import (
	"hash/maphash"
	"iter"
	"sync/atomic"
)

// View is the whole map at one moment. It never changes, so several reads from one view are
// consistent with each other. It is safe for concurrent use. A nil *View is an empty map.
//
// A view may be kept for any length of time. The memory that it keeps alive is bounded, however many changes follow.
type View[K comparable, V any] struct {
	table *table[K, V]
	// end is the length that the table's log had when the view was made.
	end  uint32
	size int
}

// Get returns the value of key, and whether the key is present. It takes no lock and allocates nothing.
func (v *View[K, V]) Get(key K) (value V, ok bool) {
	if v == nil || v.table == nil {
		return value, false
	}
	// This repeats hasher.hash and table.find. The compiler inlines neither, and the two calls would be a large part of the time.
	t := v.table
	var hash uint64
	if t.hasher.isInteger {
		hash = mix(integerOf(key) ^ t.hasher.salt)
	} else {
		hash = maphash.Comparable(t.hasher.seed, key)
	}
	buckets := t.buckets
	for i := home(hash, buckets); ; i = after(i, buckets) {
		b := &buckets[i]
		tags := atomic.LoadUint64(&b.tags)
		for slots := matching(tags, tagOf(hash)); slots != 0; slots &= slots - 1 {
			newest := atomic.LoadUint32(&b.refs[firstSlot(slots)])
			e := &t.log[indexOf(newest)]
			if e.key != key {
				continue
			}
			if indexOf(newest) >= v.end {
				return v.valueBefore(newest)
			}
			if newest&deleteBit != 0 {
				return value, false
			}
			return e.value, true
		}
		if freeSlots(tags) != 0 {
			return value, false
		}
	}
}

// valueBefore returns the value of a key whose newest entry was written after the view was made.
func (v *View[K, V]) valueBefore(newest ref) (value V, ok bool) {
	r := v.table.newestBefore(newest, v.end)
	if !hasValue(r) {
		return value, false
	}
	return v.table.log[indexOf(r)].value, true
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
		if v.Len() == 0 {
			return
		}
		for index := uint32(1); index < v.end; index++ {
			if v.table.isDead(index) && !v.sees(index) {
				continue
			}
			if e := &v.table.log[index]; !yield(e.key, e.value) {
				return
			}
		}
	}
}

// sees reports whether the entry at index holds its key's value in this view, as one does that was replaced later.
func (v *View[K, V]) sees(index uint32) bool {
	t := v.table
	key := t.log[index].key
	_, _, newest := t.find(t.hasher.hash(key), key)
	return t.newestBefore(newest, v.end) == refTo(index)
}
