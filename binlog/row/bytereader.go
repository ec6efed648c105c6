package row

import (
	"encoding/binary"
	"errors"
)

var errTruncated = errors.New("the data ends too early")

// byteReader reads a byte slice from the front. A read past the end returns a zero value and sets truncated,
// so a parser needs only one check after a series of reads.
type byteReader struct {
	data      []byte
	truncated bool
}

func (r *byteReader) more() bool { return len(r.data) > 0 }

// take returns the next n bytes, without copying them.
func (r *byteReader) take(n uint64) []byte {
	if n > uint64(len(r.data)) {
		r.data = nil
		r.truncated = true
		return nil
	}
	taken := r.data[:n]
	r.data = r.data[n:]
	return taken
}

// uint reads a little-endian number of n bytes.
func (r *byteReader) uint(n uint64) uint64 { return littleEndian(r.take(n)) }

func (r *byteReader) byte() byte { return byte(r.uint(1)) }

// lengthEncodedInt reads the variable-size integer of MySQL's protocol. Its first byte is either the value or a mark for the size.
func (r *byteReader) lengthEncodedInt() uint64 {
	switch first := r.uint(1); first {
	case 0xfc:
		return r.uint(2)
	case 0xfd:
		return r.uint(3)
	case 0xfe:
		return r.uint(8)
	default:
		return first
	}
}

// lengthEncodedString reads a length-encoded integer, and then that many bytes.
func (r *byteReader) lengthEncodedString() []byte { return r.take(r.lengthEncodedInt()) }

func (r *byteReader) err() error {
	if r.truncated {
		return errTruncated
	}
	return nil
}

// littleEndian decodes an unsigned number of up to 8 bytes.
func littleEndian(data []byte) (value uint64) {
	if len(data) == 8 {
		return binary.LittleEndian.Uint64(data)
	}
	for i := len(data) - 1; i >= 0; i-- {
		value = value<<8 | uint64(data[i])
	}
	return value
}

// signedLittleEndian decodes a two's complement number of up to 8 bytes.
func signedLittleEndian(data []byte) int64 {
	unusedBits := uint(64-8*len(data)) & 63
	return int64(littleEndian(data)<<unusedBits) >> unusedBits
}

// bigEndian decodes an unsigned number of up to 8 bytes.
func bigEndian(data []byte) (value uint64) {
	for _, b := range data {
		value = value<<8 | uint64(b)
	}
	return value
}

// bitmapSize returns the number of bytes in a bitmap with the given number of bits.
func bitmapSize(bits int) int { return (bits + 7) / 8 }

// isBitSet reads bit i of a rows event's bitmap, in which bit 0 is the lowest bit of the first byte.
func isBitSet(bitmap []byte, i int) bool { return bitmap[i>>3]>>(i&7)&1 != 0 }
