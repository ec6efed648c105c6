package prose

import "math/bits"

// A Table is a read-only map of words. Every word of every review is looked up in several, so it compares only
// the 64-bit hashes that [Split] has made already. That is several times as fast as a Go map.
type Table[V any] struct {
	// slots has each word at or after the place of its hash. An empty slot has the hash 0.
	slots []slot[V]
}

type slot[V any] struct {
	hash  uint64
	value V
}

// NewTable indexes values.
func NewTable[V any](values map[string]V) Table[V] {
	const minSlotsPerWord = 3
	t := Table[V]{slots: make([]slot[V], 1<<bits.Len(uint(minSlotsPerWord*len(values))))}
	for text, value := range values {
		hash := NewWord(text).hash
		*t.find(hash) = slot[V]{hash: hash, value: value}
	}
	return t
}

// Get returns the value of word, or the zero value if it has none.
func (t *Table[V]) Get(word *Word) V { return t.find(word.hash).value }

// find returns the slot that has hash, or else the empty one in which it belongs.
func (t *Table[V]) find(hash uint64) *slot[V] {
	for i := int(hash >> 40); ; i++ {
		// One test for both cases, because the processor cannot predict which of them it will be.
		if s := &t.slots[i&(len(t.slots)-1)]; min(s.hash^hash, s.hash) == 0 {
			return s
		}
	}
}
