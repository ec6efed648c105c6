// Package charset decodes text in the character sets of MySQL and MariaDB.
//
// A code, which is the bytes of one character, decodes to the character that the server's own CONVERT gives.
// If the server has no Unicode character for the code, the standard encoding of that name decides.
// If that has none either, the result is U+FFFD.
//
// Start at [Lookup]. The Unicode character sets are decoded in this file. The others, in legacy.go, start from an
// encoding in golang.org/x/text and apply the server's differences from it, which are generated into tables.go.
package charset

//go:generate go test -run TestGenerate -update

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"strconv"
	"sync"
	"unicode/utf16"
	"unicode/utf8"
)

// Charset is a character set other than binary. It is safe for concurrent use.
type Charset struct {
	decode       func([]byte) (rune, int)
	bom          []byte
	isUTF8       bool
	extendsASCII bool
}

var (
	utf8Charset  = &Charset{decode: DecodeUTF8, isUTF8: true, extendsASCII: true}
	utf16Charset = &Charset{decode: utf16Decoder(binary.BigEndian), bom: []byte{0xfe, 0xff}}

	unicodeCharsets = map[string]*Charset{
		"utf8": utf8Charset, "utf8mb3": utf8Charset, "utf8mb4": utf8Charset,
		"ucs2": utf16Charset, "utf16": utf16Charset,
		"utf16le": {decode: utf16Decoder(binary.LittleEndian)},
		"utf32":   {decode: decodeUTF32, bom: []byte{0, 0, 0xfe, 0xff}},
	}

	// legacyCharsets has a function for each of the other character sets, which builds its lookup table on first use.
	legacyCharsets = func() map[string]func() *Charset {
		sets := map[string]func() *Charset{}
		for name, std := range standards {
			sets[name] = sync.OnceValue(func() *Charset { return newLegacy(std, differences[name]) })
		}
		return sets
	}()
)

// Lookup finds a character set by the server's name for it.
func Lookup(name string) (*Charset, error) {
	if cs, ok := unicodeCharsets[name]; ok {
		return cs, nil
	}
	if build, ok := legacyCharsets[name]; ok {
		return build(), nil
	}
	return nil, fmt.Errorf("character set %q is not supported; convert the column to utf8mb4", name)
}

// collationRange is a run of collation ids of one character set.
type collationRange struct {
	first, last uint64
	charset     string
}

// OfCollation returns the name of the character set that a collation id belongs to. For an id that is not known,
// it returns a phrase with the id, so that the error from [Lookup] identifies the collation.
func OfCollation(id uint64) string {
	for _, ids := range collations {
		if ids.first <= id && id <= ids.last {
			return ids.charset
		}
	}
	return "of collation " + strconv.FormatUint(id, 10)
}

// IsUTF8 reports whether well-formed text needs no conversion.
func (cs *Charset) IsUTF8() bool { return cs.isUTF8 }

// ExtendsASCII reports whether a character that begins with an ASCII byte is
// that ASCII character.
func (cs *Charset) ExtendsASCII() bool { return cs.extendsASCII }

// TrimBOM drops a leading byte-order mark from ucs2, utf16 and utf32, as Java does.
func (cs *Charset) TrimBOM(text []byte) []byte { return bytes.TrimPrefix(text, cs.bom) }

// Decode returns the first character of text, which is not empty, and its size.
func (cs *Charset) Decode(text []byte) (r rune, size int) { return cs.decode(text) }

// AppendUTF8 appends text as well-formed UTF-8.
func (cs *Charset) AppendUTF8(dst, text []byte) []byte {
	if cs.isUTF8 && utf8.Valid(text) {
		return append(dst, text...)
	}
	for len(text) > 0 {
		char, size := cs.decode(text)
		dst = utf8.AppendRune(dst, char)
		text = text[size:]
	}
	return dst
}

// DecodeUTF8 is utf8.DecodeRune, except that an encoded surrogate, which the
// server accepts, is one bad character and not three.
func DecodeUTF8(text []byte) (r rune, size int) {
	r, size = utf8.DecodeRune(text)
	// An encoded surrogate is the byte ED, a byte from A0 to BF, and a continuation byte.
	if size == 1 && len(text) >= 3 && text[0] == 0xed && text[1]&0xe0 == 0xa0 && text[2]&0xc0 == 0x80 {
		size = 3
	}
	return r, size
}

func utf16Decoder(order binary.ByteOrder) func([]byte) (rune, int) {
	return func(text []byte) (rune, int) {
		if len(text) < 2 {
			return utf8.RuneError, len(text)
		}
		first := rune(order.Uint16(text))
		if !utf16.IsSurrogate(first) {
			return first, 2
		}
		if len(text) >= 4 {
			second := rune(order.Uint16(text[2:]))
			if char := utf16.DecodeRune(first, second); char != utf8.RuneError {
				return char, 4
			}
		}
		return utf8.RuneError, 2
	}
}

func decodeUTF32(text []byte) (rune, int) {
	if len(text) < 4 {
		return utf8.RuneError, len(text)
	}
	if r := rune(binary.BigEndian.Uint32(text)); utf8.ValidRune(r) {
		return r, 4
	}
	return utf8.RuneError, 4
}
