package sentiment

import "math/bits"

// A term is a string with its hash, so that a word is hashed once however often it is looked up.
// Terms with the same hash count as equal: at 64 bits a collision is too rare to matter to a statistical model.
type term struct {
	text string
	hash uint64
}

// newTerm hashes text with 64-bit FNV-1a. It is written out because hash/fnv takes bytes, through an interface.
func newTerm(text string) term {
	const offsetBasis, prime = 14695981039346656037, 1099511628211
	hash := uint64(offsetBasis)
	for i := range len(text) {
		hash = (hash ^ uint64(text[i])) * prime
	}
	return term{text: text, hash: hash}
}

// mix spreads each bit of a hash over the others. The FNV hashes of short words lie so close together that sums of them would collide.
func mix(hash uint64) uint64 {
	hash *= 0x9e3779b97f4a7c15 // 2^64 divided by the golden ratio
	return hash ^ (hash >> 32)
}

// A hashTable is a read-only map from hashes, with open addressing and linear probing.
// Judging a text is mostly look-ups that miss, and Go's map made it about twice as slow.
type hashTable[V any] struct {
	// keys has a power of two as its length, and is at most half full. Zero marks a free slot.
	keys   []uint64
	values []V
}

func newHashTable[V any](entries map[uint64]V) *hashTable[V] {
	size := 2 << bits.Len(uint(len(entries)))
	table := &hashTable[V]{keys: make([]uint64, size), values: make([]V, size)}
	for key, value := range entries {
		i := table.slot(key)
		table.keys[i] = key
		table.values[i] = value
	}
	return table
}

// slot returns the index that holds key, or else the free one where key would go.
func (t *hashTable[V]) slot(key uint64) uint64 {
	mask := uint64(len(t.keys) - 1)
	i := mix(key) & mask
	for t.keys[i] != key && t.keys[i] != 0 {
		i = (i + 1) & mask
	}
	return i
}

// get returns the value of key, or the zero value if key is absent.
func (t *hashTable[V]) get(key uint64) V { return t.values[t.slot(key)] }
