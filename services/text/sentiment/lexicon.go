package sentiment

import (
	_ "embed"
	"slices"
	"strings"
	"sync"

	"heaviside/services/text/hashtable"
)

// lexiconFile explains its format in its first lines.
//
//go:embed lexicon.txt
var lexiconFile string

// A phrase is an entry of the lexicon: one or more words that carry an opinion about any kind of product.
type phrase struct {
	tokens []token
	// secondStem repeats the hash of the second token's stem, if there is one. It rules out most phrases without a visit to tokens.
	secondStem uint64
	// exact says that the phrase's inflections do not match.
	exact bool
	// class runs from "+3" to "-3". It is "0" for an idiom that only looks like an opinion.
	class term
}

// lexicon lists the phrases by the hash of their first stem, longest first.
var lexicon = sync.OnceValue(func() hashtable.Table[[]phrase] {
	byFirstStem := map[uint64][]phrase{}
	for line := range strings.Lines(lexiconFile) {
		class, entries, ok := strings.Cut(strings.TrimSpace(line), " ")
		if !ok || class == "#" {
			continue
		}
		for entry := range strings.SplitSeq(entries, ", ") {
			parsed := phrase{tokens: tokenize(nil, entry), exact: strings.HasPrefix(entry, "="), class: newTerm(class)}
			if len(parsed.tokens) > 1 {
				parsed.secondStem = parsed.tokens[1].stem.hash
			}
			firstStem := parsed.tokens[0].stem.hash
			byFirstStem[firstStem] = append(byFirstStem[firstStem], parsed)
		}
	}
	for _, phrases := range byFirstStem {
		slices.SortStableFunc(phrases, func(a, b phrase) int { return len(b.tokens) - len(a.tokens) })
	}
	return hashtable.New(byFirstStem)
})

// longestPhrase returns the class and the length of the longest phrase that tokens start with. The length is 0 if there is none.
func longestPhrase(tokens []token) (class term, length int) {
	candidates := lexicon().Get(tokens[0].stem.hash)
	for i := range candidates {
		if candidate := &candidates[i]; candidate.isPrefixOf(tokens) {
			return candidate.class, len(candidate.tokens)
		}
	}
	// "Too" before any ordinary word is a complaint.
	if tokens[0].word.text == "too" && len(tokens) > 1 && tokens[1].role == ordinary {
		return newTerm("-2"), 2
	}
	return term{}, 0
}

func (p *phrase) isPrefixOf(tokens []token) bool {
	if len(p.tokens) > len(tokens) || (len(p.tokens) > 1 && p.secondStem != tokens[1].stem.hash) {
		return false
	}
	// The comparison runs backwards, because the first stem is already known to match.
	for i := len(p.tokens) - 1; i >= 0; i-- {
		if p.tokens[i].stem.hash != tokens[i].stem.hash {
			return false
		}
		if p.exact && p.tokens[i].word.hash != tokens[i].word.hash {
			return false
		}
	}
	return true
}
