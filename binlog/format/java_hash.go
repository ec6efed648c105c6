package format

import (
	"unicode/utf16"
	"unicode/utf8"
)

// JavaHash returns what Java's String.hashCode gives for UTF-8 text.
func JavaHash(text []byte) int32 {
	// Java hashes UTF-16 code units, so a character such as an emoji counts as two.
	var sum int32
	for len(text) > 0 {
		char, size := utf8.DecodeRune(text)
		if utf16.RuneLen(char) == 2 {
			high, low := utf16.EncodeRune(char)
			sum = 31*sum + high
			sum = 31*sum + low
		} else {
			sum = 31*sum + char
		}
		text = text[size:]
	}
	return sum
}
