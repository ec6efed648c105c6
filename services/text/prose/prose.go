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
	hash uint32
	// A word that starts a sentence also starts a clause.
	StartsClause, StartsSentence bool
	// IsStretched says that the word has one byte three times in a row, as "sooo" has.
	IsStretched bool
}

// NewWord returns the word with the given spelling.
func NewWord(text string) Word {
	const fnvOffset, fnvPrime = 2166136261, 16777619
	word := Word{Text: text, hash: fnvOffset}
	for i := range len(text) {
		word.hash = (word.hash ^ uint32(text[i])) * fnvPrime
		if i >= 2 && text[i] == text[i-2] && text[i] == text[i-1] {
			word.IsStretched = true
		}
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
		// Most words follow one space and are of ASCII letters, so those are tested before Unicode's tables are.
		isAfterSpace := end > 0 && text[end] == ' ' && start < len(text) && isASCIILetter(text[start])
		if !isAfterSpace {
			if start = skip(text, end, false); start == len(text) {
				break
			}
		}
		separator := text[end:start]
		for end = start; end < len(text) && isASCIILetter(text[end]); {
			end++
		}
		if end < len(text) && text[end] != ' ' {
			end = skip(text, end, true)
		}
		word := NewWord(text[start:end])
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
	if IsASCII(text) {
		return strings.ToLower(text)
	}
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
