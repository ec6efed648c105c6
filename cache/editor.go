package cache

import (
	"math"
	"sync/atomic"
)

const (
	// maxKeys keeps a table's log indexes within 32 bits.
	maxKeys = 1_000_000_000
	// minCapacity and minDeadWeight keep a small map from being compacted after every few writes.
	minCapacity   = 64
	minDeadWeight = 64 << 10
	// entryOverhead is the part of an entry's weight that does not depend on the size of its record.
	entryOverhead = 48
)

// editor applies writes to the map, and makes views of it. It is not safe for concurrent use, but its views are.
//
// It compacts the table when the log is full, or when the replaced entries outweigh the live ones.
// The cost of that is spread over the writes since the last compaction, so a write takes
// O(1) time on average, and a table holds at most twice the weight of its live entries.
type editor[K comparable, V any] struct {
	// latest is the view that includes every write so far.
	latest View[K, V]
	// liveWeight is the total weight of the entries that are live in latest, and deadWeight that of the table's other entries.
	liveWeight int64
	deadWeight int64
}

func newEditor[K comparable, V any]() *editor[K, V] {
	return &editor[K, V]{latest: View[K, V]{table: newTable[K, V](minCapacity), end: 1}}
}

// view returns the current state of the map, which later writes do not change.
func (e *editor[K, V]) view() *View[K, V] { return new(e.latest) }

// set gives key a value, which was decoded from a record of recordBytes.
func (e *editor[K, V]) set(key K, value V, recordBytes int) {
	e.write(hashOf(key), key, value, weightOf(recordBytes))
}

func (e *editor[K, V]) delete(key K) {
	var none V
	e.write(hashOf(key), key, none, deleteWeight)
}

// deleteWeight is the weight that marks a write as a delete. Every value weighs more.
const deleteWeight = 0

func weightOf(recordBytes int) uint32 { return entryOverhead + uint32(min(recordBytes, math.MaxInt32)) }

// write appends one entry to the log, which either sets key to value or, with deleteWeight, deletes it.
func (e *editor[K, V]) write(hash uint32, key K, value V, weight uint32) {
	t := e.latest.table
	index := e.latest.end
	isDelete := weight == deleteWeight

	slot, prev := t.find(hash, key)
	if old := &t.log[prev]; prev != 0 && old.isLive(index) {
		old.replacedAt.Store(index)
		e.liveWeight -= int64(old.weight)
		e.deadWeight += int64(old.weight)
		e.latest.size--
	} else if isDelete {
		return // The key is not in the map.
	}

	added := &t.log[index]
	added.key = key
	added.value = value
	added.hash = hash
	if isDelete {
		added.replacedAt.Store(index)
	} else {
		added.weight = weight
		e.liveWeight += int64(weight)
		e.latest.size++
	}
	t.link(added, prev)
	// Readers can reach the entry as soon as the slot is stored, so that comes last.
	atomic.StoreUint32(slot, t.slotContent(index))
	e.latest.end++

	logIsFull := int(e.latest.end) == len(t.log)
	if logIsFull || e.deadWeight > max(e.liveWeight, minDeadWeight) {
		e.compact()
	}
}

// compact copies the live entries to a new table that is at most half full. Existing views keep the old table.
func (e *editor[K, V]) compact() {
	t := newTable[K, V](max(2*e.latest.size, minCapacity))
	end := logIndex(1)
	for old := range e.latest.liveEntries {
		copied := &t.log[end]
		copied.key = old.key
		copied.value = old.value
		copied.hash = old.hash
		copied.weight = old.weight
		end++
	}
	t.fillSlots(end)
	e.latest.table = t
	e.latest.end = end
	e.deadWeight = 0
}
