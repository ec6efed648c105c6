// Package store is a hash map that one goroutine writes, and that any number read without locks.
//
// An [Editor] takes the writes, and makes a [View] of them in constant time. A view never changes.
// Start at table.go, which explains the layout.
package store

import (
	"math/bits"
	"sync/atomic"
	"unsafe"
)

// table is an append-only log of writes, with a hash index that leads from each key to its newest write.
// One goroutine appends to it, while any number of goroutines read it.
//
// A [View] is a table and a length of its log, and ignores every entry beyond that length. So a write never
// changes what an existing view sees: it copies nothing, and a read takes no lock. To look up a key, a view finds
// the key's newest entry in the index, and then follows links to earlier writes until it is within its length.
//
// A table has a fixed capacity, and never removes an entry. The [Editor] replaces it with a compacted copy
// from time to time, and the garbage collector frees the old table with the last of its views.
//
// An entry holds only a key and a value. The links are kept apart, and only for
// entries that were added after the table's first view, since no view needs to get past the others.
type table[K comparable, V any] struct {
	hasher hasher[K]
	// buckets is the hash index. A slot is free until a key takes it, and then stays with that key.
	buckets []bucket
	// log[0] is unused, so that the ref 0 can mean no entry.
	log []entry[K, V]
	// links[i] belongs to log[firstLinked+i].
	links       []link
	firstLinked uint32
	// dead has a bit for each entry, which is set if the entry is a delete or has been replaced.
	dead []uint64
}

type entry[K comparable, V any] struct {
	// value comes first, because Go pads a struct whose last field has no size.
	value V
	key   K
}

// ref leads to an entry. Its lowest bit is set if the entry is a delete, and the other bits are its index in the log.
type ref = uint32

const deleteBit ref = 1

func refTo(index uint32) ref { return index << 1 }
func indexOf[R ref](r R) R   { return r >> 1 }

// hasValue reports whether r leads to an entry that is not a delete.
func hasValue(r ref) bool { return r != 0 && r&deleteBit == 0 }

// link leads from an entry to earlier writes of its key. prev is the previous write. skip is one
// about 2^rank further back, so that an old view gets past n later writes of a key in O(log n) steps.
type link struct {
	prev, skip ref
	rank       uint8
}

// bucket is eight slots of the hash index. As in a Swiss table, one word of tags rules out most slots at once.
type bucket struct {
	// tags has a byte for each slot: 0 if the slot is free, and otherwise the top bit and seven bits of the key's hash.
	// The slots are taken in order.
	tags uint64
	refs [8]ref
}

const (
	lowBits  = 0x0101010101010101
	highBits = 0x8080808080808080
)

// The small functions that [View.Get] uses have a type parameter only so that they are inlined. Get is compiled in
// the package that names K and V, and the compiler has no other kind of function body from a package that it does not import.

func tagOf[W uint64](hash W) W { return hash&0x7f | 0x80 }

// matching returns the top bit of each byte of tags that equals tag. It may include a few other slots that are taken.
func matching[W uint64](tags, tag W) W {
	difference := tags ^ tag*lowBits
	return (difference - lowBits) &^ difference & highBits
}

// freeSlots returns the top bit of each byte of tags whose slot is free.
func freeSlots[W uint64](tags W) W { return ^tags & highBits }

// firstSlot returns the lowest slot in a result of matching or freeSlots.
func firstSlot[W uint64](slots W) int { return bits.TrailingZeros64(uint64(slots)) >> 3 & 7 }

// isTiny reports whether entries are so small that the index and the spare room are much of a table's memory.
// Both are then kept tighter, at some cost in time, so as to stay within twice the memory of a Go map at its fullest.
func isTiny[K comparable, V any]() bool { return unsafe.Sizeof(entry[K, V]{}) < 16 }

// newTable returns a table with room for capacity entries.
func newTable[K comparable, V any](hasher hasher[K], capacity int) *table[K, V] {
	keysPerBucket := 5 // The free slots keep probes short.
	if isTiny[K, V]() {
		keysPerBucket = 7
	}
	return &table[K, V]{
		hasher:  hasher,
		buckets: make([]bucket, capacity/keysPerBucket+1),
		log:     make([]entry[K, V], capacity+1),
		dead:    make([]uint64, capacity/64+1),
	}
}

// home returns the first bucket to probe for a hash.
func home[B bucket](hash uint64, buckets []B) int {
	i, _ := bits.Mul64(hash, uint64(len(buckets)))
	return int(i)
}

// after returns the bucket to probe after bucket i.
func after[B bucket](i int, buckets []B) int {
	if i+1 == len(buckets) {
		return 0
	}
	return i + 1
}

// find returns key's slot and its newest entry. If the key has none, it returns the free slot that it would take, and 0.
func (t *table[K, V]) find(hash uint64, key K) (b *bucket, slot int, newest ref) {
	for i := home(hash, t.buckets); ; i = after(i, t.buckets) {
		b = &t.buckets[i]
		tags := atomic.LoadUint64(&b.tags)
		for slots := matching(tags, tagOf(hash)); slots != 0; slots &= slots - 1 {
			slot = firstSlot(slots)
			newest = atomic.LoadUint32(&b.refs[slot])
			if t.log[indexOf(newest)].key == key {
				return b, slot, newest
			}
		}
		if free := freeSlots(tags); free != 0 {
			return b, firstSlot(free), 0
		}
	}
}

// fillIndex indexes the entries below end, which must all have different keys. It is for a table that has
// no readers yet. It can therefore use plain stores, whose cache misses overlap, instead of atomic ones.
func (t *table[K, V]) fillIndex(end uint32) {
	for index := uint32(1); index < end; index++ {
		hash := t.hasher.hash(t.log[index].key)
		i := home(hash, t.buckets)
		for freeSlots(t.buckets[i].tags) == 0 {
			i = after(i, t.buckets)
		}
		b := &t.buckets[i]
		slot := firstSlot(freeSlots(b.tags))
		b.refs[slot] = refTo(index)
		b.tags |= tagOf(hash) << (8 * slot)
	}
}

// linkOf returns the link of the entry at r. An entry that was there before the table's first view has none.
func (t *table[K, V]) linkOf(r ref) link {
	if indexOf(r) < t.firstLinked {
		return link{}
	}
	return t.links[indexOf(r)-t.firstLinked]
}

// newestBefore goes back from a key's entry at r to its newest entry below end. It returns 0 if there is none.
func (t *table[K, V]) newestBefore(r ref, end uint32) ref {
	for indexOf(r) >= end {
		if l := t.linkOf(r); indexOf(l.skip) >= end {
			r = l.skip
		} else {
			r = l.prev
		}
	}
	return r
}

// link makes the entry at index the write that follows the one at prev. When the two preceding skips
// have the same length, the new skip spans both, as in Myers's "An applicative random-access stack".
func (t *table[K, V]) link(index uint32, prev ref) {
	added := link{prev: prev, skip: prev}
	previous := t.linkOf(prev)
	if further := t.linkOf(previous.skip); previous.skip != 0 && previous.rank == further.rank {
		added.skip = further.skip
		added.rank = previous.rank + 1
	}
	t.links[index-t.firstLinked] = added
}

func (t *table[K, V]) isDead(index uint32) bool {
	return atomic.LoadUint64(&t.dead[index/64])&(1<<(index%64)) != 0
}

func (t *table[K, V]) markDead(index uint32) { atomic.OrUint64(&t.dead[index/64], 1<<(index%64)) }
func (t *table[K, V]) markAlive(index uint32) {
	atomic.AndUint64(&t.dead[index/64], ^(1 << (index % 64)))
}
