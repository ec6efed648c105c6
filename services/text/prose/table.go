package prose

import "math/bits"

// A Table is a read-only map of words. Every word of every review is looked up in several, and mostly not found.
// That is much faster than in a Go map, because [Split] has hashed the word already.
type Table[V any] struct {
	// slots has the index in entries of each word, at or after the place of its hash. It has 0 where it is empty.
	slots   []uint32
	entries []tableEntry[V]
}

type tableEntry[V any] struct {
	hash  uint32
	word  string
	value V
}

// NewTable indexes values.
func NewTable[V any](values map[string]V) Table[V] {
	const slotsPerWord = 4
	t := Table[V]{slots: make([]uint32, 1<<bits.Len(uint(slotsPerWord*len(values)))), entries: make([]tableEntry[V], 1, 1+len(values))}
	for text, value := range values {
		word := NewWord(text)
		*t.slot(&word) = uint32(len(t.entries))
		t.entries = append(t.entries, tableEntry[V]{hash: word.hash, word: text, value: value})
	}
	return t
}

// Get returns the value of word, or the zero value if it has none.
func (t *Table[V]) Get(word *Word) V { return t.entries[*t.slot(word)].value }

// slot returns the slot that has word, or else the empty one in which it belongs.
func (t *Table[V]) slot(word *Word) *uint32 {
	for i := word.hash; ; i++ {
		slot := &t.slots[i&uint32(len(t.slots)-1)]
		if *slot == 0 || (t.entries[*slot].hash == word.hash && t.entries[*slot].word == word.Text) {
			return slot
		}
	}
}
