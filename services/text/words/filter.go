package words

import (
	"fmt"
	"strings"
	"unicode"

	uax29 "github.com/clipperhouse/uax29/v2/words"
)

// Filter removes whole words from text, in upper or lower case. It is safe for concurrent use.
type Filter struct{ unwanted map[string]bool }

// NewFilter returns an error for an entry that is not exactly one word, because such an entry could never match.
func NewFilter(unwanted []string) (*Filter, error) {
	filter := &Filter{unwanted: map[string]bool{}}
	for _, word := range unwanted {
		word = strings.TrimSpace(word)
		if !strings.ContainsFunc(word, isWordRune) || uax29.FromString(word).First() != word {
			return nil, fmt.Errorf("the unwanted word %q is not a single word; list each word separately", word)
		}
		filter.unwanted[Lower(word)] = true
	}
	return filter, nil
}

// Apply returns text without the unwanted words, trimmed, and with no doubled spaces.
func (f *Filter) Apply(text string) string {
	var kept strings.Builder
	var caser lowerCaser
	segments := uax29.FromString(text)
	for segments.Next() {
		segment := segments.Value()
		if !f.unwanted[string(caser.lower([]byte(segment)))] {
			kept.WriteString(segment)
		}
	}
	return collapseSpaces(kept.String())
}

// collapseSpaces trims each line, and keeps only the first of each run of spaces. It keeps the line breaks.
func collapseSpaces(text string) string {
	var out strings.Builder
	var pendingSpace rune // written only if something follows it on the line
	atLineStart := true
	for _, char := range strings.TrimSpace(text) {
		switch {
		case char == '\n' || char == '\r':
			out.WriteRune(char)
			pendingSpace = 0
			atLineStart = true
		case unicode.IsSpace(char):
			if pendingSpace == 0 && !atLineStart {
				pendingSpace = char
			}
		default:
			if pendingSpace != 0 {
				out.WriteRune(pendingSpace)
			}
			out.WriteRune(char)
			pendingSpace = 0
			atLineStart = false
		}
	}
	return out.String()
}
