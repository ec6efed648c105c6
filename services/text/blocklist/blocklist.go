// Package blocklist finds profanity and abuse in text.
//
// A [List] has entries of one or more words. An entry is either blocked or an exception, such as "Moby Dick". Entries
// match whole words in any case, with their regular English endings, and also when a word is drawn out ("fuuuck") or
// masked ("f**k"). A phrase matches only within one clause, so "one screw. You need" does not match "screw you".
//
// Start reading at [List.FindIn]. [Read] has the format of a list.
package blocklist

import (
	"slices"

	"heaviside/services/text/language"
	"heaviside/services/text/prose"
)

// List is a set of blocked words and phrases, and of exceptions to them. It is safe for concurrent use.
type List struct {
	// entries lists each entry under every form of its first word, with the highest priority first.
	entries prose.Table[[]*entry]
	// keys has every form of one rare word of each blocked entry. A text with none of them needs no closer look.
	keys prose.Table[bool]
	// singleWords has every form of the one-word entries, for comparing with masked words.
	singleWords map[wordShape][]string
}

type entry struct {
	// text is the entry's words with spaces between them, as Find reports it.
	text  string
	words []prose.Word
	// forms has, for each of words, the spellings that match it.
	forms       [][]string
	isException bool
	// onlyInEnglish says that the entry is an ordinary word in some other language.
	onlyInEnglish bool
	// atClauseStart and atClauseEnd say that the entry matches only there.
	atClauseStart, atClauseEnd bool
}

// Find is [List.FindIn] for a string in English.
func (l *List) Find(text string) (blocked string, found bool) {
	return l.FindIn(prose.Split(text), language.English)
}

// FindIn returns a blocked entry that a text in the given language contains, if there is one.
// That is the first one that is spelled out, or else the first one that is masked.
func (l *List) FindIn(text prose.Text, lang language.Code) (blocked string, found bool) {
	words := text.Words
	if prose.HasStretch(text.Normalized) {
		words = l.unstretch(words)
	}
	match := l.findSpelledOut(words, lang)
	if match == nil {
		match = l.findMasked(text.Normalized)
	}
	if match == nil {
		return "", false
	}
	return match.text, true
}

func (l *List) findSpelledOut(words []prose.Word, lang language.Code) *entry {
	if !l.hasKey(words) {
		return nil
	}
	for i := 0; i < len(words); {
		var match *entry
		if candidates := l.entries.Get(&words[i]); candidates != nil {
			match = bestMatch(candidates, words[i:])
		}
		if match == nil {
			i++
			continue
		}
		end := i + len(match.words)
		isForeignWord := match.onlyInEnglish && !language.IsEnglishAt(words, i, end, lang)
		if !match.isException && !isForeignWord {
			return match
		}
		i = end
	}
	return nil
}

func (l *List) hasKey(words []prose.Word) bool {
	for i := range words {
		if l.keys.Get(&words[i]) {
			return true
		}
	}
	return false
}

// bestMatch returns the first of the candidates that words start with, or nil.
func bestMatch(candidates []*entry, words []prose.Word) *entry {
	for _, candidate := range candidates {
		if candidate.isPrefixOf(words) {
			return candidate
		}
	}
	return nil
}

// isPrefixOf reports whether words start with the entry.
func (e *entry) isPrefixOf(words []prose.Word) bool {
	length := len(e.words)
	if length > len(words) {
		return false
	}
	if e.atClauseStart && !words[0].StartsClause {
		return false
	}
	clauseContinues := length < len(words) && !words[length].StartsClause
	if e.atClauseEnd && clauseContinues {
		return false
	}
	for i, forms := range e.forms {
		// A phrase crosses into a new clause only where the entry itself does, as "Philip K. Dick" does.
		crossesClause := i > 0 && words[i].StartsClause && !e.words[i].StartsClause
		if crossesClause || !slices.Contains(forms, words[i].Text) {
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
