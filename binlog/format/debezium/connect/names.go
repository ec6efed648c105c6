package connect

import (
	"fmt"
	"strings"
	"unicode/utf16"
)

// NameAdjuster is a value of schema.name.adjustment.mode or field.name.adjustment.mode. It makes names valid in Avro.
type NameAdjuster string

// NameAdjusters lists the modes, with the default first.
var NameAdjusters = []string{"none", "avro", "avro_unicode"}

// Schema adjusts the name of a schema, in which dots are kept.
func (a NameAdjuster) Schema(name string) string { return a.adjust(name, true) }

// Field adjusts the name of a field.
func (a NameAdjuster) Field(name string) string { return a.adjust(name, false) }

func (a NameAdjuster) adjust(name string, keepDots bool) string {
	if a != "avro" && a != "avro_unicode" {
		return name
	}
	escapes := a == "avro_unicode"
	var adjusted strings.Builder
	for i, char := range utf16.Encode([]rune(name)) {
		isLetter := 'a' <= char && char <= 'z' || 'A' <= char && char <= 'Z'
		isDigit := '0' <= char && char <= '9'
		switch {
		case isLetter, i > 0 && (isDigit || keepDots && char == '.'):
			adjusted.WriteRune(rune(char))
		case escapes:
			fmt.Fprintf(&adjusted, "_u%04x", char)
		case isDigit:
			adjusted.WriteString("_" + string(rune(char)))
		default:
			adjusted.WriteByte('_')
		}
	}
	return adjusted.String()
}
