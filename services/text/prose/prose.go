// Package prose splits a text into words, clauses and sentences for moderation.
// The block list, the threat rules and the language test all read one [Text], so a review is split only once for them.
package prose

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// Text is the result of [Split].
type Text struct {
	// Normalized is the text in lower case, with plain letters for styled and full-width ones, and with no invisible characters.
	Normalized string
	Words      []Word
}

// A Word is a run of letters and digits in [Text.Normalized].
type Word struct {
	Text string
	// A word that starts a sentence also starts a clause.
	StartsClause, StartsSentence bool
}

// Split splits at all punctuation, so "I'll" is "i" and "ll".
// Unicode's word rules would keep "this.word" and "word's" whole, and so hide "word".
func Split(text string) Text {
	text = normalize(text)
	words := make([]Word, 0, len(text)/4+1)
	for end := 0; ; {
		start := skip(text, end, false)
		if start == len(text) {
			return Text{Normalized: text, Words: words}
		}
		separator := text[end:start]
		end = skip(text, start, true)
		word := Word{Text: text[start:end]}
		if separator != " " || len(words) == 0 {
			word.StartsSentence = len(words) == 0 || endsSentence(separator)
			word.StartsClause = word.StartsSentence || endsClause(separator)
		}
		words = append(words, word)
	}
}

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
		isWordRune, size := 'a' <= text[i] && text[i] <= 'z', 1
		if !isWordRune && text[i] != ' ' {
			var r rune
			r, size = utf8.DecodeRuneInString(text[i:])
			isWordRune = IsWordRune(r)
		}
		if isWordRune != inWord {
			break
		}
		i += size
	}
	return i
}

// IsWordRune reports whether r can be part of a [Word].
func IsWordRune(r rune) bool {
	// A variation selector is a mark, but it belongs to the emoji before it.
	return unicode.IsLetter(r) || unicode.IsDigit(r) || (unicode.IsMark(r) && !unicode.Is(unicode.Variation_Selector, r))
}

// endsSentence reports whether the characters between two words end a sentence.
// A single line break does not, because it may only wrap the text.
func endsSentence(separator string) bool {
	return strings.ContainsAny(separator, ".!?。") || strings.Count(separator, "\n") > 1
}

// endsClause reports whether the characters between two words of a sentence end a clause. A lone hyphen does not.
func endsClause(separator string) bool {
	isDash := len(separator) > 1 && strings.Contains(separator, "-")
	return isDash || strings.ContainsAny(separator, ",;:()[]/|•–—、")
}
