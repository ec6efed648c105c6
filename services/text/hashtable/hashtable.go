// Package hashtable has a read-only map whose keys are 64-bit hashes that the caller has made already.
// Every word of every review is looked up in several such maps, mostly in vain, and Go's map takes several times as long.
package hashtable

import "math/bits"

// A Table maps hashes to values. The hashes must be well mixed, and not 0.
type Table[V any] struct {
	// slots has each entry at or after the place of its hash. An empty slot has the hash 0.
	slots []slot[V]
}

type slot[V any] struct {
	hash  uint64
	value V
}

// New indexes values.
func New[V any](values map[uint64]V) Table[V] {
	const minSlotsPerEntry = 3
	t := Table[V]{slots: make([]slot[V], 1<<bits.Len(uint(minSlotsPerEntry*len(values))))}
	for hash, value := range values {
		*t.find(hash) = slot[V]{hash: hash, value: value}
	}
	return t
}

// Get returns the value of hash, or the zero value if it has none.
func (t Table[V]) Get(hash uint64) V { return t.find(hash).value }

// find returns the slot that has hash, or else the empty one in which it belongs.
func (t Table[V]) find(hash uint64) *slot[V] {
	for i := int(hash >> 40); ; i++ {
		// One test for both cases, because the processor cannot predict which of them it will be.
		if s := &t.slots[i&(len(t.slots)-1)]; min(s.hash^hash, s.hash) == 0 {
			return s
		}
	}
}

// Mix spreads each bit of a hash over the others.
func Mix(hash uint64) uint64 {
	hash *= 0x9e3779b97f4a7c15 // 2^64 divided by the golden ratio
	return hash ^ hash>>32
}
