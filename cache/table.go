package cache

import (
	"hash/maphash"
	"math/bits"
	"sync/atomic"
)

// logIndex is an index into a table's log. Zero means no entry.
type logIndex = uint32

// table is an append-only log of writes, with a hash index that leads from each key to its newest write.
// One goroutine appends to it, while any number of goroutines read it.
//
// A [View] is a table and a length of its log, and ignores every entry beyond that length. So a write never
// changes what an existing view sees: it copies nothing, and a read takes no lock. To look up a key, a view finds
// the key's newest entry in the index, and then follows links to earlier writes until it is within its length.
//
// A table has a fixed capacity, and never removes an entry. The [editor] replaces it with a compacted copy
// from time to time, and the garbage collector frees the old table with the last of its views.
type table[K comparable, V any] struct {
	// log[0] is unused, so that index 0 can mean no entry.
	log []entry[K, V]
	// slots is a hash table with linear probing. A slot is 0 until a key takes it, and then stays with that key.
	// The bits of a slot within mask are the index of the key's newest entry. The other bits are
	// those of the key's hash, so most other keys are ruled out without a look at the log.
	slots []uint32
	// mask is len(slots)-1. There are more slots than entries, so every log index fits within it.
	mask uint32
}

// entry is one write. It is filled in before any slot or view leads to it. After that, only replacedAt changes.
type entry[K comparable, V any] struct {
	key   K
	value V
	hash  uint32
	// replacedAt is the log index of the key's next write, or 0 if there is none yet.
	// An entry for a delete has its own index here, so it is not live in any view.
	replacedAt atomic.Uint32
	// prev is the key's previous write. skip is one of its writes about 2^rank further back,
	// so that an old view gets past n later writes of a key in O(log n) steps.
	prev, skip logIndex
	rank       uint8
	// weight is an estimate of the bytes of memory that the entry keeps alive.
	weight uint32
}

var hashSeed = maphash.MakeSeed()

func hashOf[K comparable](key K) uint32 { return uint32(maphash.Comparable(hashSeed, key)) }

// newTable returns a table with room for capacity writes. At least a quarter of its slots stay free, which keeps probes short.
func newTable[K comparable, V any](capacity int) *table[K, V] {
	slots := 1 << bits.Len(uint(capacity+capacity/3))
	return &table[K, V]{log: make([]entry[K, V], capacity+1), slots: make([]uint32, slots), mask: uint32(slots - 1)}
}

// find returns key's slot and the index of its newest entry. If the key has none, it returns a free slot and 0.
func (t *table[K, V]) find(hash uint32, key K) (*uint32, logIndex) {
	for i := hash; ; i++ {
		slot := &t.slots[i&t.mask]
		content := atomic.LoadUint32(slot)
		index := content & t.mask
		if index == 0 {
			return slot, 0
		}
		hashBitsMatch := (content^hash)&^t.mask == 0
		if hashBitsMatch && t.log[index].key == key {
			return slot, index
		}
	}
}

// fillSlots indexes the entries below end, which must all have different keys. It is for a table that has
// no readers yet. It can therefore use plain stores, whose cache misses overlap, instead of atomic ones.
func (t *table[K, V]) fillSlots(end logIndex) {
	for index := logIndex(1); index < end; index++ {
		i := t.log[index].hash
		for t.slots[i&t.mask] != 0 {
			i++
		}
		t.slots[i&t.mask] = t.slotContent(index)
	}
}

// slotContent returns the value that makes a slot lead to the entry at index.
func (t *table[K, V]) slotContent(index logIndex) uint32 { return t.log[index].hash&^t.mask | index }

// newestBefore goes back from a key's entry at index to its newest entry below end. It returns 0 if there is none.
func (t *table[K, V]) newestBefore(index, end logIndex) logIndex {
	for index >= end {
		if e := &t.log[index]; e.skip >= end {
			index = e.skip
		} else {
			index = e.prev
		}
	}
	return index
}

// link makes added the write that follows the one at prev. When the two preceding skips have the
// same length, the new skip spans both, as in Myers's "An applicative random-access stack".
func (t *table[K, V]) link(added *entry[K, V], prev logIndex) {
	added.prev = prev
	added.skip = prev
	previous := &t.log[prev]
	if previous.skip != 0 && previous.rank == t.log[previous.skip].rank {
		added.skip = t.log[previous.skip].skip
		added.rank = previous.rank + 1
	}
}

// isLive reports whether the entry holds its key's value in a view whose log ends at end. The entry must be below end.
func (e *entry[K, V]) isLive(end logIndex) bool {
	replacedAt := e.replacedAt.Load()
	return replacedAt == 0 || replacedAt >= end
}
