package printer

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"strconv"
	"unicode"
	"unicode/utf8"

	"heaviside/internal/kafka"
)

// These are printed in place of a null key and a null value.
const (
	noKey     = "<no key>"
	tombstone = "<tombstone>"
)

func appendMetadata(line []byte, record kafka.Record) []byte {
	timestamp := record.Time.UTC().Format("2006-01-02T15:04:05.000Z")
	return fmt.Appendf(line, "%s\t%d\t%d\t", timestamp, record.Partition, record.Offset)
}

// appendField appends a key or a value, or nullText if it is null.
func appendField(line, field []byte, nullText string) []byte {
	if isCount(field) {
		return strconv.AppendUint(line, binary.BigEndian.Uint64(field), 10)
	}
	return appendText(line, field, nullText)
}

// appendText is appendField for a field that is no count. It is quoted if it is unsafe to print, or could be mistaken for nullText.
func appendText(line, field []byte, nullText string) []byte {
	switch {
	case field == nil:
		return append(line, nullText...)
	case !utf8.Valid(field) || bytes.ContainsFunc(field, isUnsafeToPrint) || string(field) == nullText:
		return strconv.AppendQuoteToGraphic(line, string(field))
	default:
		return append(line, field...)
	}
}

// isCount reports whether a field looks like a big-endian 64-bit count, such as the word count writes.
// Every count below 2^56 starts with a zero byte, and no text does.
func isCount(field []byte) bool {
	return len(field) == 8 && field[0] == 0
}

// isUnsafeToPrint reports whether r is a control or formatting character.
// The zero-width joiner and non-joiner are allowed, because emoji and several scripts need them.
func isUnsafeToPrint(r rune) bool {
	return !unicode.IsGraphic(r) && !unicode.Is(unicode.Join_Control, r)
}
