package sentiment

import "heaviside/services/text/hashtable"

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
	// The FNV hashes of short words lie so close together that sums of them would collide.
	return term{text: text, hash: hashtable.Mix(hash)}
}
