package threat

import (
	"cmp"
	"math"
	"slices"

	"heaviside/services/text/words"
)

// keysPerRule is the number of keys that a sentence must have before a rule is tried on it.
const keysPerRule = 4

// A key is a condition that is far cheaper to test than a rule: a sentence must have a word of one of the sets.
type key struct {
	sets []*wordSet
	// commonness is a guess at how often a sentence has such a word.
	commonness float64
}

// keysOf returns the rarest keys that every match of p has, rarest first. It returns none if p needs no particular word.
func keysOf(p pattern, known map[*pattern][]key) []key {
	var keys []key
	switch p := p.(type) {
	case *wordSet:
		if !math.IsInf(p.commonness, 1) {
			keys = []key{{sets: []*wordSet{p}, commonness: p.commonness}}
		}
	case sequence:
		for _, part := range p {
			keys = append(keys, keysOf(part, known)...)
		}
	case choice:
		if _, isKnown := known[&p[0]]; !isKnown { // a named choice is a part of many rules
			known[&p[0]] = keysOfChoice(p, known)
		}
		return known[&p[0]]
	}
	slices.SortStableFunc(keys, func(a, b key) int { return cmp.Compare(a.commonness, b.commonness) })
	return keys[:min(len(keys), keysPerRule)]
}

// keysOfChoice joins the rarest keys of the alternatives into one, then the second rarest, and so on.
func keysOfChoice(alternatives choice, known map[*pattern][]key) []key {
	joined := make([]key, keysPerRule)
	count := 0
	for _, alternative := range alternatives {
		keys := keysOf(alternative, known)
		if len(keys) == 0 {
			return nil
		}
		count = max(count, len(keys))
		for i := range joined {
			joined[i].add(keys[i%len(keys)])
		}
	}
	return joined[:count]
}

func (k *key) add(other key) {
	for _, set := range other.sets {
		if !slices.Contains(k.sets, set) {
			k.sets = append(k.sets, set)
			k.commonness += set.commonness
		}
	}
}

func commonness(word string) float64 {
	switch {
	case word == anyWord:
		return math.Inf(1)
	case word == "." || word == ",":
		return 10_000
	case words.IsContent(word):
		return 1
	default:
		return 100
	}
}
