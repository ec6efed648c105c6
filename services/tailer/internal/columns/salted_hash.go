package columns

import (
	"encoding/binary"
	"encoding/hex"
	"hash"
	"math"
	"unicode/utf16"
	"unicode/utf8"

	"heaviside/binlog/filter"
	"heaviside/binlog/row"
)

// saltedHasher computes Debezium's hashes of one column, without allocating.
type saltedHasher struct {
	property *filter.ColumnProperty
	digest   hash.Hash

	text, serialized, sum []byte
}

// appendHash appends the hash of a value that is not NULL, in lower-case hexadecimal.
func (h *saltedHasher) appendHash(dst []byte, image *row.Image, i int) (_ []byte, err error) {
	h.text, err = image.AppendUTF8(h.text[:0], i)
	if err != nil {
		return dst, err
	}
	input := h.text
	if h.property.Serialized {
		h.serialized = appendJavaSerialized(h.serialized[:0], h.text)
		input = h.serialized
	}
	h.digest.Reset()
	h.digest.Write(h.property.Salt)
	h.digest.Write(input)
	h.sum = h.digest.Sum(h.sum[:0])
	return hex.AppendEncode(dst, h.sum), nil
}

// These start a stream of Java's object serialization, and a string in it.
const (
	javaStreamHeader = "\xac\xed\x00\x05"
	javaString       = 0x74
	javaLongString   = 0x7c
)

// appendJavaSerialized appends what Java's ObjectOutputStream writes for a String. Its encoding is modified UTF-8,
// in which NUL takes two bytes, and a character beyond U+FFFF takes three for each of its surrogates.
func appendJavaSerialized(dst, text []byte) []byte {
	size := len(text)
	for _, b := range text {
		if b == 0 {
			size++
		} else if b >= 0xf0 {
			size += 2
		}
	}
	dst = append(dst, javaStreamHeader...)
	if size <= math.MaxUint16 {
		dst = binary.BigEndian.AppendUint16(append(dst, javaString), uint16(size))
	} else {
		dst = binary.BigEndian.AppendUint64(append(dst, javaLongString), uint64(size))
	}
	if size == len(text) {
		return append(dst, text...)
	}
	for len(text) > 0 {
		char, width := utf8.DecodeRune(text)
		switch {
		case char == 0:
			dst = append(dst, 0xc0, 0x80)
		case width == utf8.UTFMax:
			high, low := utf16.EncodeRune(char)
			for _, half := range [...]rune{high, low} {
				dst = append(dst, 0xed, 0x80|byte(half>>6&0x3f), 0x80|byte(half&0x3f))
			}
		default:
			dst = append(dst, text[:width]...)
		}
		text = text[width:]
	}
	return dst
}
