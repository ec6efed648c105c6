package prose

import (
	"encoding/binary"

	"heaviside/services/text/hashtable"
)

// A chunk is eight bytes of a text, with the first in its lowest bits.
// Testing them all at once saves a branch on each byte, which the processor would often predict wrongly.
type chunk uint64

const (
	chunkSize = 8
	// lowBits and highBits have the lowest and the highest bit of each byte.
	lowBits, highBits chunk = 0x0101010101010101, 0x8080808080808080
)

// chunkOf returns the start of text, padded with zeros.
func chunkOf(text string) (c chunk) {
	if len(text) >= chunkSize {
		return chunk(binary.LittleEndian.Uint64([]byte(text[:chunkSize])))
	}
	for i := range len(text) {
		c |= chunk(text[i]) << (8 * i)
	}
	return c
}

// within returns the high bit of each byte that is from first to last, which must be ASCII.
func (c chunk) within(first, last chunk) chunk {
	ascii := c &^ highBits // so that no sum carries into the next byte
	return (ascii + (0x80-first)*lowBits) &^ (ascii + (0x7f-last)*lowBits) &^ c & highBits
}

// lower changes ASCII letters to lower case.
func (c chunk) lower() chunk { return c | c.within('A', 'Z')>>2 }

// hashSeed is the hash of no chunks. It is not 0, which marks an empty slot of a [Table].
const hashSeed = 0xcbf29ce484222325

// mix adds a chunk to a hash.
func mix(hash uint64, c chunk) uint64 { return hashtable.Mix(hash ^ uint64(c)) }
