// Package prose splits a text into words, clauses and sentences for moderation.
// The block list, the threat rules and the language test all read one [Text], so a review is split only once for them.
package prose

import (
	"encoding/binary"
	"math/bits"
	"strings"
	"unicode"
	"unicode/utf8"
	"unsafe"

	"golang.org/x/text/unicode/norm"
)

// Text is a text with its words. Its zero value is an empty text.
type Text struct {
	// Normalized is the text in lower case, with plain letters for styled and full-width ones, and with no invisible characters.
	Normalized string
	Words      []Word
}

// A Word is a run of letters and digits in [Text.Normalized].
type Word struct {
	Text string
	hash uint64
	// A word that starts a sentence also starts a clause.
	StartsClause, StartsSentence bool
}

// NewWord returns the first word of a text that is normalized, and that starts with a word.
func NewWord(text string) Word {
	// Most words are of under eight ASCII letters, and end at a space or a stop. Those need no loop.
	first := chunkOf(text)
	end := bits.TrailingZeros64(uint64(^first.within('a', 'z')&highBits)) / chunkSize
	if end < chunkSize && (end == len(text) || text[end] < '0') {
		return Word{Text: text[:end], hash: mix(hashSeed, first&(1<<(8*end)-1))}
	}
	word := Word{Text: text[:skip(text, end, true)], hash: hashSeed}
	for i := 0; i < len(word.Text); i += chunkSize {
		word.hash = mix(word.hash, chunkOf(word.Text[i:]))
	}
	return word
}

// Split splits at all punctuation, so "I'll" is "i" and "ll".
// Unicode's word rules would keep "this.word" and "word's" whole, and so hide "word".
func Split(text string) Text {
	var split Text
	split.Set(text)
	return split
}

// Set makes t the result of [Split], and reuses the memory of its words.
func (t *Text) Set(text string) {
	text = normalize(text)
	words := t.Words[:0]
	for end := 0; end < len(text); {
		start := end + 1
		isAfterSpace := end > 0 && text[end] == ' ' && start < len(text) && isASCIILetter(text[start])
		if !isAfterSpace {
			start = skip(text, end, false)
			if start == len(text) {
				break
			}
		}
		separator := text[end:start]
		word := NewWord(text[start:])
		end = start + len(word.Text)
		if len(words) == 0 {
			word.StartsClause, word.StartsSentence = true, true
		} else if !isAfterSpace {
			word.StartsClause, word.StartsSentence = boundary(separator)
		}
		words = append(words, word)
	}
	t.Normalized, t.Words = text, words
}

func isASCIILetter(b byte) bool { return b-'a' < 26 }

func normalize(text string) string {
	lower := make([]byte, 0, len(text)+chunkSize)
	for i := 0; i < len(text); i += chunkSize {
		c := chunkOf(text[i:])
		if c&highBits != 0 {
			return normalizeUnicode(text)
		}
		lower = binary.LittleEndian.AppendUint64(lower, uint64(c.lower()))
	}
	return unsafe.String(unsafe.SliceData(lower), len(text)) // nothing writes to lower again
}

func normalizeUnicode(text string) string {
	return strings.Map(func(r rune) rune {
		if r >= utf8.RuneSelf && unicode.Is(unicode.Cf, r) {
			return -1
		}
		return unicode.ToLower(r)
	}, norm.NFKC.String(text))
}

// HasStretch reports whether text has a lower-case ASCII letter three times in a row, as "sooo" has.
func HasStretch(text string) bool {
	for i := 0; i < len(text); i += chunkSize - 2 {
		c := chunkOf(text[i:])
		if differences := (c ^ c>>8) | (c ^ c>>16); differences.within(0, 0)&c.within('a', 'z') != 0 {
			return true
		}
	}
	return false
}

// IsASCII reports whether text has only ASCII characters.
func IsASCII(text string) bool {
	for i := range len(text) {
		if text[i] >= utf8.RuneSelf {
			return false
		}
	}
	return true
}

// skip returns the index at which a word, or the gap between two words, ends.
func skip(text string, i int, inWord bool) int {
	for i < len(text) {
		if inWord && isASCIILetter(text[i]) {
			i++
			continue
		}
		r, size := utf8.DecodeRuneInString(text[i:])
		if IsWordRune(r) != inWord {
			break
		}
		i += size
	}
	return i
}

// IsWordRune reports whether r can be part of a [Word].
func IsWordRune(r rune) bool {
	if r < utf8.RuneSelf {
		return isASCIILetter(byte(r)|0x20) || ('0' <= r && r <= '9')
	}
	// A variation selector is a mark, but it belongs to the emoji before it.
	return unicode.IsLetter(r) || unicode.IsDigit(r) || (unicode.IsMark(r) && !unicode.Is(unicode.Variation_Selector, r))
}

// boundary reports whether the characters between two words end a clause, and whether they end a sentence.
// A lone hyphen ends neither, and nor does a single line break, which may only wrap the text.
func boundary(separator string) (endsClause, endsSentence bool) {
	lineBreaks := 0
	for _, r := range separator {
		switch r {
		case '.', '!', '?', '。':
			return true, true
		case '\n':
			lineBreaks++
		case ',', ';', ':', '(', ')', '[', ']', '/', '|', '•', '–', '—', '、':
			endsClause = true
		case '-':
			endsClause = endsClause || len(separator) > 1
		}
	}
	return endsClause || lineBreaks > 1, lineBreaks > 1
}
