// Package prose splits a text into words, clauses and sentences for moderation.
// The block list, the threat rules and the language test all read one [Text], so a review is split only once for them.
package prose

import (
	"strings"
	"unicode"
	"unicode/utf8"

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
	// IsStretched says that the word has one byte three times in a row, as "sooo" has.
	IsStretched bool
}

// NewWord returns the first word of a text that is normalized, and that starts with a word.
func NewWord(text string) Word {
	const fnvOffset, fnvPrime = 14695981039346656037, 1099511628211
	word := Word{hash: fnvOffset}
	var lastThree uint32
	// Most words are of ASCII letters, and end at a space. Unicode's tables are asked only about the rest.
	i, end := 0, -1
	for ; i < len(text) && text[i] != ' '; i++ {
		if !isASCIILetter(text[i]) && i >= end {
			if end = skip(text, i, true); end == i {
				break
			}
		}
		word.hash = (word.hash ^ uint64(text[i])) * fnvPrime
		lastThree = (lastThree<<8 | uint32(text[i])) & 0xffffff
		if lastThree == uint32(text[i])*0x010101 {
			word.IsStretched = true
		}
	}
	word.Text = text[:i]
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
			if start = skip(text, end, false); start == len(text) {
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
	lower := []byte(text)
	for i, b := range lower {
		if b >= utf8.RuneSelf {
			return normalizeUnicode(text)
		}
		if b-'A' < 26 {
			lower[i] = b + ('a' - 'A')
		}
	}
	return string(lower)
}

func normalizeUnicode(text string) string {
	return strings.Map(func(r rune) rune {
		if r >= utf8.RuneSelf && unicode.Is(unicode.Cf, r) {
			return -1
		}
		return unicode.ToLower(r)
	}, norm.NFKC.String(text))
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
