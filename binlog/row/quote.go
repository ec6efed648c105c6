package row

import (
	"encoding/binary"
	"math/bits"
	"strconv"
	"unicode/utf16"
	"unicode/utf8"
	"unsafe"

	"heaviside/binlog/row/internal/charset"
)

// AppendString appends s as a JSON string with Maxwell's escapes: upper-case hex for control characters,
// and a surrogate pair for a character above U+FFFF. Bytes that are not UTF-8 become U+FFFD.
func AppendString(dst []byte, s string) []byte {
	return appendQuoted(dst, unsafe.Slice(unsafe.StringData(s), len(s)), escapeSupplementary) //nolint:gosec // the bytes are only read
}

// supplementaryMode says how to write Unicode's supplementary characters, which are those above U+FFFF, such as emoji.
// Maxwell escapes them everywhere but inside a JSON column.
type supplementaryMode bool

const (
	escapeSupplementary supplementaryMode = true
	keepSupplementary   supplementaryMode = false
)

// appendQuoted appends UTF-8 text as a JSON string. It copies each run of characters that need no escape in one step.
func appendQuoted(dst, text []byte, mode supplementaryMode) []byte {
	dst = append(dst, '"')
	copied := 0 // text[:copied] is in dst
	for i := plainPrefixLength(text); i < len(text); i += plainPrefixLength(text[i:]) {
		char, size := rune(text[i]), 1
		if char >= utf8.RuneSelf {
			char, size = charset.DecodeUTF8(text[i:])
			needsEscape := size == 4 && mode == escapeSupplementary
			if char != utf8.RuneError && !needsEscape {
				i += size
				continue
			}
		}
		dst = append(dst, text[copied:i]...)
		dst = appendEscapedRune(dst, char)
		i += size
		copied = i
	}
	dst = append(dst, text[copied:]...)
	return append(dst, '"')
}

// plainPrefixLength counts the bytes at the start of text that are plain: ASCII that needs no escape in JSON.
// It tests eight bytes at a time.
func plainPrefixLength(text []byte) int {
	if len(text) < 8 {
		i := 0
		for i < len(text) && isPlainByte[text[i]] {
			i++
		}
		return i
	}
	const everyByte, highBits = 0x0101010101010101, 0x8080808080808080
	lastWord := len(text) - 8 // it may overlap the word before it
	for i := 0; ; i = min(i+8, lastWord) {
		// Each term sets the high bit of the bytes of one sort, and word itself has it set in those that are not ASCII.
		// A borrow can wrongly mark a later byte, but never one before the first byte that is not plain.
		word := binary.LittleEndian.Uint64(text[i:])
		controls := word - everyByte*' '
		quotes := (word ^ everyByte*'"') - everyByte
		backslashes := (word ^ everyByte*'\\') - everyByte
		if marks := (word | controls | quotes | backslashes) & highBits; marks != 0 {
			return i + bits.TrailingZeros64(marks)/8
		}
		if i == lastWord {
			return len(text)
		}
	}
}

var isPlainByte = func() (plain [256]bool) {
	for char := ' '; char < utf8.RuneSelf; char++ {
		plain[char] = char != '"' && char != '\\'
	}
	return plain
}()

// These tables map a character to the letter that follows the backslash in its escape, and back.
var (
	shortEscapes   = [utf8.RuneSelf]byte{'"': '"', '\\': '\\', '\b': 'b', '\t': 't', '\n': 'n', '\f': 'f', '\r': 'r'}
	shortUnescapes = [256]byte{'"': '"', '\\': '\\', '/': '/', 'b': '\b', 't': '\t', 'n': '\n', 'f': '\f', 'r': '\r'}
)

// appendEscapedRune writes one character of a JSON string, with an escape if Maxwell uses one.
func appendEscapedRune(dst []byte, char rune) []byte {
	switch {
	case char < utf8.RuneSelf && shortEscapes[char] != 0:
		return append(dst, '\\', shortEscapes[char])
	case char < ' ':
		return appendUnicodeEscape(dst, char)
	case char > 0xffff:
		high, low := utf16.EncodeRune(char)
		dst = appendUnicodeEscape(dst, high)
		return appendUnicodeEscape(dst, low)
	default:
		return utf8.AppendRune(dst, char)
	}
}

// appendUnicodeEscape writes a UTF-16 code unit as \uXXXX.
func appendUnicodeEscape(dst []byte, unit rune) []byte {
	const hex = "0123456789ABCDEF"
	return append(dst, '\\', 'u', hex[unit>>12&15], hex[unit>>8&15], hex[unit>>4&15], hex[unit&15])
}

// appendUnquoted appends the content of the JSON string at the front of text, and returns what follows the string.
// dst may end where text begins, since the output never overtakes the input.
func appendUnquoted(dst, text []byte) (out, rest []byte) {
	text = text[1:] // the opening quote
	for len(text) > 0 {
		char, isUnicodeEscape := parseUnicodeEscape(text)
		switch {
		case text[0] == '"':
			return dst, text[1:]
		case isUnicodeEscape:
			text = text[unicodeEscapeSize:]
			if low, ok := parseUnicodeEscape(text); ok && utf16.IsSurrogate(char) {
				char = utf16.DecodeRune(char, low)
				text = text[unicodeEscapeSize:]
			}
			dst = utf8.AppendRune(dst, char)
		case text[0] == '\\' && len(text) > 1:
			dst = append(dst, shortUnescapes[text[1]])
			text = text[2:]
		default:
			dst = append(dst, text[0])
			text = text[1:]
		}
	}
	return dst, nil
}

const unicodeEscapeSize = len(`\u0000`)

// parseUnicodeEscape returns the UTF-16 code unit of the \uXXXX at the front of text, if there is one.
func parseUnicodeEscape(text []byte) (unit rune, ok bool) {
	if len(text) < unicodeEscapeSize || text[0] != '\\' || text[1] != 'u' {
		return 0, false
	}
	number, err := strconv.ParseUint(string(text[2:unicodeEscapeSize]), 16, 16)
	return rune(number), err == nil
}
