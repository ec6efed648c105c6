package words

import (
	"bytes"
	"unicode/utf8"

	"golang.org/x/text/cases"
	"golang.org/x/text/language"
	"golang.org/x/text/unicode/norm"
)

// Lower returns word in lower case, composed (NFC) and with straight apostrophes,
// so that it counts as the same word however it was typed.
func Lower(word string) string {
	var caser lowerCaser
	return string(caser.lower([]byte(word)))
}

// A lowerCaser does the work of [Lower], and reuses its memory from word to word.
type lowerCaser struct {
	buffer []byte
	// unicode is made for the first word that is not ASCII.
	unicode *cases.Caser
}

// lower returns bytes that are valid until the next call.
func (c *lowerCaser) lower(word []byte) []byte {
	c.buffer = c.buffer[:0]
	for _, char := range word {
		if char >= utf8.RuneSelf {
			return c.lowerUnicode(word)
		}
		if 'A' <= char && char <= 'Z' {
			char += 'a' - 'A'
		}
		c.buffer = append(c.buffer, char)
	}
	return c.buffer
}

func (c *lowerCaser) lowerUnicode(word []byte) []byte {
	if c.unicode == nil {
		c.unicode = new(cases.Lower(language.Und))
	}
	return straightenApostrophes(norm.NFC.Bytes(c.unicode.Bytes(word)))
}

// straightenApostrophes replaces the other apostrophes that Unicode's rules keep inside a word.
func straightenApostrophes(word []byte) []byte {
	const otherApostrophes = "’‘＇"
	if !bytes.ContainsAny(word, otherApostrophes) {
		return word
	}
	for _, apostrophe := range otherApostrophes {
		word = bytes.ReplaceAll(word, []byte(string(apostrophe)), []byte("'"))
	}
	return word
}
