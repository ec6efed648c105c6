package words

import (
	_ "embed"
	"strings"
	"unicode"
)

//go:embed stop.txt
var stopList string

var stopWords = func() map[string]bool {
	set := map[string]bool{}
	for line := range strings.Lines(stopList) {
		listed, _, _ := strings.Cut(line, "#")
		for word := range strings.FieldsSeq(listed) {
			set[word] = true
		}
	}
	return set
}()

// IsContent reports whether a word, spelled as [Lower] spells it, says something about a text's subject.
// English stop words, remnants of markup, numbers and single ASCII letters do not.
func IsContent(word string) bool {
	return len(word) > 1 && !stopWords[word] && strings.ContainsFunc(word, unicode.IsLetter)
}
