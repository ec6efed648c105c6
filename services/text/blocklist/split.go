package blocklist

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// normalize makes text lower case, turns styled and full-width letters into plain ones, and drops invisible characters.
func normalize(text string) string {
	return strings.Map(func(r rune) rune {
		if r >= utf8.RuneSelf && unicode.Is(unicode.Cf, r) {
			return -1
		}
		return unicode.ToLower(r)
	}, norm.NFKC.String(text))
}

type word struct {
	text         string
	startsClause bool
}

// splitWords splits at all punctuation. Unicode's word rules would keep "this.word" and "word's" whole, and so hide "word".
func splitWords(text string) []word {
	var words []word
	for {
		start := strings.IndexFunc(text, isWordRune)
		if start < 0 {
			return words
		}
		separator, fromWord := text[:start], text[start:]
		text = strings.TrimLeftFunc(fromWord, isWordRune)
		length := len(fromWord) - len(text)
		words = append(words, word{text: fromWord[:length], startsClause: len(words) == 0 || endsClause(separator)})
	}
}

func isWordRune(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) || unicode.IsMark(r) }

// endsClause reports whether the characters between two words end a clause.
// A lone hyphen does not, and neither does a single line break, which may only wrap the text.
func endsClause(separator string) bool {
	isDash := len(separator) > 1 && strings.Contains(separator, "-")
	return isDash || strings.ContainsAny(separator, ".,;:!?()[]/|•–—。、") || strings.Count(separator, "\n") > 1
}
