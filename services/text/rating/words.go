package rating

import (
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// words is a text in lower case, split into words, numbers, rows of stars and single marks.
type words []string

// at returns "." outside the text, so that the text starts and ends as a sentence does.
func (w words) at(i int) string {
	if i < 0 || i >= len(w) {
		return "."
	}
	return w[i]
}

func (w words) startsSentence(i int) bool { return endsSentence(w.at(i-1)) || w.at(i-1) == "*" }

func endsSentence(word string) bool { return word == "." || word == "!" || word == "?" }

func endsClause(word string) bool {
	return endsSentence(word) || (len(word) == 1 && strings.Contains(",;:()[]-", word))
}

// respell gives each mark one spelling, and writes contractions out.
var respell = strings.NewReplacer(
	"can't", "can not", "can’t", "can not", "cannot", "can not", "n't", " not", "n’t", " not",
	"'d", " would", "’d", " would", "'m", " am", "’m", " am", "'ll", " will", "’ll", " will", "'ve", " have", "’ve", " have",
	"'re", " are", "’re", " are", "it's", "it is", "it’s", "it is", "that's", "that is", "that’s", "that is",
	" .5", " 0.5", "-star", " star", "\n", " . ", "…", " . ", "—", " - ", "–", " - ", "“", `"`, "”", `"`, "&quot;", `"`, "&#34;", `"`,
)

var lineBreakTag = regexp.MustCompile(`<br ?/?>|</?p>`)

func split(text string) words {
	text = respell.Replace(lineBreakTag.ReplaceAllLiteralString(strings.ToLower(text), "\n"))
	w := make(words, 0, len(text)/4)
	for text != "" {
		char, size := utf8.DecodeRuneInString(text)
		length := max(readRow(text).length, wordLength(text))
		switch {
		case length > 0:
			w, size = append(w, text[:length]), length
		case unicode.Is(unicode.So, char) && char != '°': // An emoji ends a sentence as "!" does.
			w = append(w, "!")
		case !unicode.IsSpace(char) && !unicode.Is(unicode.Mn, char):
			w = append(w, text[:size])
		}
		text = text[size:]
	}
	return w
}

// wordLength returns the length of the number or the word at the start of text. Thus "5stars" is two words.
func wordLength(text string) int {
	if isDigit(text[0]) {
		end := 1
		for end < len(text) && (isDigit(text[end]) || isDecimalMark(text[end:])) {
			end++
		}
		return end
	}
	if end := strings.IndexFunc(text, func(char rune) bool { return !unicode.IsLetter(char) }); end >= 0 {
		return end
	}
	return len(text)
}

func isDigit(char byte) bool { return '0' <= char && char <= '9' }

func isDecimalMark(text string) bool {
	return len(text) > 1 && (text[0] == '.' || text[0] == ',') && isDigit(text[1])
}

// phrases is a set of phrases, indexed by their first word.
type phrases map[string][]words

// newPhrases reads a list with commas between its phrases, and spaces between their words.
func newPhrases(list string) phrases {
	p := phrases{}
	for phrase := range strings.SplitSeq(list, ",") {
		w := strings.Fields(phrase)
		p[w[0]] = append(p[w[0]], w)
	}
	return p
}

// at returns the number of words in the longest phrase that starts at w[i], or 0 if none does.
func (p phrases) at(w words, i int) int {
	longest := 0
	for _, phrase := range p[w.at(i)] {
		if end := i + len(phrase); i >= 0 && end <= len(w) && slices.Equal(w[i:end], phrase) {
			longest = max(longest, len(phrase))
		}
	}
	return longest
}

// has reports whether word is a phrase by itself.
func (p phrases) has(word string) bool {
	return slices.ContainsFunc(p[word], func(phrase words) bool { return len(phrase) == 1 })
}

// in reports whether w has any of the phrases.
func (p phrases) in(w words) bool {
	for i := range w {
		if p.at(w, i) > 0 {
			return true
		}
	}
	return false
}

// trimEnd returns w without the single words of p that it ends with.
func (p phrases) trimEnd(w words) words {
	for len(w) > 0 && p.has(w[len(w)-1]) {
		w = w[:len(w)-1]
	}
	return w
}

// last returns the last word, or "." if there is none.
func (w words) last() string { return w.at(len(w) - 1) }

// afterLast returns the words after the last one that isEnd accepts.
func (w words) afterLast(isEnd func(string) bool) words {
	start := len(w)
	for start > 0 && !isEnd(w[start-1]) {
		start--
	}
	return w[start:]
}
