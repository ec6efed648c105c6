package store

import (
	"math/bits"
	"sync/atomic"
)

// MaxKeys is the most keys that a map may have. It keeps the index of an entry within 31 bits.
const MaxKeys = 1_000_000_000

const (
	// minSpare and minDeadWeight keep a small map from being compacted after every few writes.
	minSpare      = 8
	minDeadWeight = 64 << 10
	// minWeight is the part of an entry's weight that does not depend on the size of its record.
	minWeight = 32
)

// Editor applies writes to a map, and makes views of it. It is not safe for concurrent use, but its views are.
//
// It compacts the table when the log is full, when many keys are gone, or when replaced values keep much
// memory alive. The cost of that is spread over the writes since the last compaction, so a write takes O(1) time on average.
type Editor[K comparable, V any] struct {
	// latest is the view that includes every write so far.
	latest View[K, V]
	// viewed is the end of the last view that was made of the table, or 0 if there is none.
	// No reader looks at the value of an entry from there on, so such an entry is overwritten in place.
	viewed uint32
	// weights estimates the bytes of memory that each entry keeps alive, as a power of two.
	weights []uint8
	// liveWeight is the total weight of the entries that hold latest's values, and deadWeight that of the replaced ones.
	liveWeight, deadWeight int64
}

// NewEditor returns the editor of an empty map.
func NewEditor[K comparable, V any]() *Editor[K, V] {
	e := &Editor[K, V]{latest: View[K, V]{table: &table[K, V]{hasher: newHasher[K]()}}}
	e.compact(minSpare)
	return e
}

// Get returns the value of key after all the writes so far.
func (e *Editor[K, V]) Get(key K) (V, bool) { return e.latest.Get(key) }

// Len returns the number of keys after all the writes so far.
func (e *Editor[K, V]) Len() int { return e.latest.size }

// Set gives key a value. sourceBytes is the size of what they were decoded from, as an estimate of the memory that they point to.
func (e *Editor[K, V]) Set(key K, value V, sourceBytes int) {
	e.write(key, value, uint8(bits.Len(uint(minWeight+sourceBytes))-1))
}

// Delete removes key, if it is present.
func (e *Editor[K, V]) Delete(key K) {
	var none V
	e.write(key, none, deleteWeight)
}

// deleteWeight is the weight that marks a write as a delete. Every value weighs more.
const deleteWeight = 0

// write sets key to value or, with deleteWeight, deletes it.
func (e *Editor[K, V]) write(key K, value V, weight uint8) {
	t := e.latest.table
	hash := t.hasher.hash(key)
	b, slot, prev := t.find(hash, key)
	if hasValue(prev) {
		e.retire(indexOf(prev))
	} else if weight == deleteWeight {
		return
	}

	index := indexOf(prev)
	if prev == 0 || index < e.viewed {
		index = e.appendEntry(key, prev)
	}
	t.log[index].value = value
	written := refTo(index)
	if weight == deleteWeight {
		written |= deleteBit
		t.markDead(index)
	} else {
		e.admit(index, weight)
	}

	// Readers can reach the entry as soon as its slot is stored, so that comes last.
	if e.viewed == 0 {
		b.refs[slot] = written // The table has no readers, and plain stores are faster.
		b.tags |= tagOf(hash) << (8 * slot)
	} else {
		atomic.StoreUint32(&b.refs[slot], written)
		if prev == 0 {
			atomic.StoreUint64(&b.tags, b.tags|tagOf(hash)<<(8*slot))
		}
	}
	if int(e.latest.end) == len(t.log) {
		e.makeRoom()
	}
}

// appendEntry adds an entry for key, whose previous one is at prev, and returns its index.
func (e *Editor[K, V]) appendEntry(key K, prev ref) uint32 {
	t := e.latest.table
	index := e.latest.end
	e.latest.end++
	t.log[index].key = key
	if prev != 0 {
		t.link(index, prev)
	}
	return index
}

// admit accounts for the value that has been written to the entry at index.
func (e *Editor[K, V]) admit(index uint32, weight uint8) {
	if t := e.latest.table; t.isDead(index) {
		t.markAlive(index)
	}
	e.weights[index] = weight
	e.liveWeight += 1 << weight
	e.latest.size++
}

// retire accounts for the value at index, which is about to be replaced or deleted.
func (e *Editor[K, V]) retire(index uint32) {
	weight := int64(1) << e.weights[index]
	e.liveWeight -= weight
	e.latest.size--
	if index < e.viewed {
		e.latest.table.markDead(index)
		e.deadWeight += weight
	}
}

// makeRoom replaces a full table. One that fills up before it is ever viewed is being loaded, and grows faster.
func (e *Editor[K, V]) makeRoom() {
	if e.viewed == 0 {
		e.compact(max(e.latest.size, minSpare))
	} else {
		e.compact(e.spare())
	}
}

// spare returns the room for further writes that a compacted table gets. More room would mean fewer compactions, and more memory.
func (e *Editor[K, V]) spare() int {
	if isTiny[K, V]() {
		return max(e.latest.size/12, minSpare)
	}
	return max(e.latest.size/4, minSpare)
}

// View returns the current state of the map, which later writes do not change.
func (e *Editor[K, V]) View() *View[K, V] {
	spare := e.spare()
	isOversized := len(e.latest.table.log)-1 > e.latest.size+spare+spare/2
	if isOversized || e.deadWeight > max(e.liveWeight/3, minDeadWeight) {
		e.compact(spare)
	}
	if e.viewed == 0 {
		e.prepareForReaders()
	}
	e.viewed = e.latest.end
	return new(e.latest)
}

// prepareForReaders gives links to the entries that the table has yet to get.
func (e *Editor[K, V]) prepareForReaders() {
	t := e.latest.table
	t.firstLinked = e.latest.end
	t.links = make([]link, len(t.log)-int(t.firstLinked))
}

// compact copies the live entries to a new table, with room for spare more. Existing views keep the old table.
func (e *Editor[K, V]) compact(spare int) {
	old := e.latest.table
	t := newTable[K, V](old.hasher, e.latest.size+spare)
	weights := make([]uint8, len(t.log))
	end := uint32(1)
	for index := uint32(1); index < e.latest.end; index++ {
		if !old.isDead(index) {
			t.log[end] = old.log[index]
			weights[end] = e.weights[index]
			end++
		}
	}
	t.fillIndex(end)
	e.latest.table = t
	e.latest.end = end
	e.weights = weights
	e.viewed = 0
	e.deadWeight = 0
}
