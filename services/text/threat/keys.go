package threat

import (
	"cmp"
	"slices"
	"strings"

	"heaviside/services/text/words"
)

// keysPerRule is the number of keys that a sentence must have before a rule is tried on it.
const keysPerRule = 4

// A key is a condition that is far cheaper to test than a rule: a sentence must have one of its words.
type key struct {
	words []string
	// commonness is a guess at how often a sentence has such a word.
	commonness int
}

// keysOf returns the rarest keys that every match of p has, rarest first. It returns none if p needs no particular word.
func keysOf(p pattern) []key {
	var keys []key
	switch p := p.(type) {
	case *wordSet:
		if !slices.ContainsFunc(p.words, isWildcardOrEdge) {
			keys = []key{{words: p.words, commonness: commonness(p.words)}}
		}
	case *named:
		return p.keys
	case sequence:
		for _, part := range p {
			keys = append(keys, keysOf(part)...)
		}
	case choice:
		return keysOfChoice(p)
	}
	slices.SortStableFunc(keys, func(a, b key) int { return cmp.Compare(a.commonness, b.commonness) })
	return keys[:min(len(keys), keysPerRule)]
}

// keysOfChoice joins the rarest keys of the alternatives into one, then the second rarest, and so on.
func keysOfChoice(alternatives choice) []key {
	joined := make([]key, keysPerRule)
	count := 0
	for _, alternative := range alternatives {
		keys := keysOf(alternative)
		if len(keys) == 0 {
			return nil
		}
		count = max(count, len(keys))
		for i := range joined {
			joined[i].words = append(joined[i].words, keys[i%len(keys)].words...)
		}
	}
	for i := range count {
		slices.Sort(joined[i].words)
		joined[i].words = slices.Compact(joined[i].words)
		joined[i].commonness = commonness(joined[i].words)
	}
	return joined[:count]
}

// commonestWords are in so many sentences of reviews that they are of little use as keys.
var commonestWords = strings.Fields("the i and a it is this to in but on for of with was so my that not have are be t s")

func commonness(alternatives []string) (sum int) {
	for _, word := range alternatives {
		switch {
		case slices.Contains(commonestWords, word):
			sum += 1000
		case !words.IsContent(word):
			sum += 100
		default:
			sum++
		}
	}
	return sum
}
