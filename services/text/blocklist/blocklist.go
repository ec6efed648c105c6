// Package blocklist finds profanity and abuse in text.
//
// A [List] has entries of one or more words. An entry is either blocked or an exception, such as "Moby Dick". Entries
// match whole words in any case, with their regular English endings, and also when a word is drawn out ("fuuuck") or
// masked ("f**k"). A phrase matches only within one clause, so "one screw. You need" does not match "screw you".
//
// Start reading at [List.Find]. [Read] has the format of a list.
package blocklist

import (
	"slices"
	"strings"
)

// List is a set of blocked words and phrases, and of exceptions to them. It is safe for concurrent use.
type List struct {
	// entries lists each entry under every form of its first word, with the highest priority first.
	entries map[string][]*entry
	// singleWords has every form of the one-word entries, for comparing with masked words.
	singleWords map[wordShape][]string
}

type entry struct {
	// text is the entry's words with spaces between them, as Find reports it.
	text  string
	words []word
	// forms has, for each of words, the spellings that match it.
	forms       [][]string
	isException bool
	// atClauseStart and atClauseEnd say that the entry matches only there.
	atClauseStart, atClauseEnd bool
}

// Find returns a blocked entry that text contains, if there is one.
// That is the first one that is spelled out, or else the first one that is masked.
func (l *List) Find(text string) (blocked string, found bool) {
	text = normalize(text)
	match := l.findSpelledOut(text)
	if match == nil {
		match = l.findMasked(text)
	}
	if match == nil {
		return "", false
	}
	return match.text, true
}

func (l *List) findSpelledOut(text string) *entry {
	words := splitWords(text)
	for i := range words {
		words[i].text = l.unstretch(words[i].text)
	}
	for len(words) > 0 {
		match := l.bestMatch(words)
		switch {
		case match == nil:
			words = words[1:]
		case match.isException:
			words = words[len(match.words):]
		default:
			return match
		}
	}
	return nil
}

// findMasked splits text only at spaces, because the punctuation inside a masked word stands for letters.
func (l *List) findMasked(text string) *entry {
	for field := range strings.FieldsSeq(text) {
		match := l.bestMatch([]word{{text: l.unmask(field)}})
		if match != nil && !match.isException {
			return match
		}
	}
	return nil
}

// bestMatch returns the entry of the highest priority that words start with, or nil.
func (l *List) bestMatch(words []word) *entry {
	for _, candidate := range l.entries[words[0].text] {
		if candidate.isPrefixOf(words) {
			return candidate
		}
	}
	return nil
}

// isPrefixOf reports whether words start with the entry.
func (e *entry) isPrefixOf(words []word) bool {
	length := len(e.words)
	if length > len(words) {
		return false
	}
	if e.atClauseStart && !words[0].startsClause {
		return false
	}
	clauseContinues := length < len(words) && !words[length].startsClause
	if e.atClauseEnd && clauseContinues {
		return false
	}
	for i, forms := range e.forms {
		// A phrase crosses into a new clause only where the entry itself does, as "Philip K. Dick" does.
		crossesClause := i > 0 && words[i].startsClause && !e.words[i].startsClause
		if crossesClause || !slices.Contains(forms, words[i].text) {
			return false
		}
	}
	return true
}

// priority is higher for a longer entry. Of two entries with the same length, it is higher for an exception.
func (e *entry) priority() int {
	if e.isException {
		return 2*len(e.words) + 1
	}
	return 2 * len(e.words)
}
