package prose

import "heaviside/services/text/hashtable"

// A Table is a read-only map of words. It compares only the hashes that [Split] has made already.
type Table[V any] struct{ byHash hashtable.Table[V] }

// NewTable indexes values.
func NewTable[V any](values map[string]V) Table[V] {
	byHash := make(map[uint64]V, len(values))
	for text, value := range values {
		byHash[NewWord(text).hash] = value
	}
	return Table[V]{byHash: hashtable.New(byHash)}
}

// Get returns the value of word, or the zero value if it has none.
func (t *Table[V]) Get(word *Word) V { return t.byHash.Get(word.hash) }
