package threat

import (
	"fmt"
	"math"
	"strings"

	"heaviside/services/text/words"
)

// anyWord stands in a word set for every word, but not for punctuation.
const anyWord = "_"

// A grammar is a list of rules, with an index of their words.
type grammar struct {
	rules  []pattern
	tokens map[string]*token
	// unknown is the token of every word that no rule has.
	unknown *token
	// setIndexes has the index of each word set, under its words with spaces between them.
	setIndexes map[string]int
}

// A token is what the grammar knows of a word or a punctuation mark.
type token struct {
	// sets has the indexes of the word sets that have the word.
	sets []int
	// keyOf has the rules of which the word is a key word.
	keyOf ruleSet
}

// A ruleSet has a bit for each rule.
type ruleSet [2]uint64

func newGrammar(rules []pattern, sets []*wordSet) (*grammar, error) {
	if limit := 64 * len(ruleSet{}); len(rules) > limit {
		return nil, fmt.Errorf("there are over %d rules; make ruleSet longer", limit)
	}
	g := &grammar{rules: rules, unknown: &token{}, setIndexes: map[string]int{}}
	g.tokens = map[string]*token{anyWord: g.unknown, ".": {}, ",": {}}
	for _, set := range sets {
		g.addSet(set)
	}
	for i, rule := range rules {
		keys, cost := keyWords(rule)
		if math.IsInf(cost, 1) {
			return nil, fmt.Errorf("rule %d needs no particular word", i+1)
		}
		for _, set := range keys {
			for _, word := range set.words {
				g.tokens[word].keyOf[i/64] |= 1 << (i % 64)
			}
		}
	}
	for word, t := range g.tokens {
		if word != anyWord && word != "." && word != "," {
			t.sets = append(t.sets, g.unknown.sets...)
		}
	}
	return g, nil
}

func (g *grammar) tokenOf(word string) *token {
	if t := g.tokens[word]; t != nil {
		return t
	}
	return g.unknown
}

// addSet gives a word set its index. Equal sets share an index.
func (g *grammar) addSet(set *wordSet) {
	name := strings.Join(set.words, " ")
	index, isKnown := g.setIndexes[name]
	if !isKnown {
		index = len(g.setIndexes)
		g.setIndexes[name] = index
		for _, word := range set.words {
			if g.tokens[word] == nil {
				g.tokens[word] = &token{}
			}
			g.tokens[word].sets = append(g.tokens[word].sets, index)
		}
	}
	set.index = index
	for _, word := range set.words {
		set.commonness += commonness(word)
	}
}

// keyWords returns sets such that every match of p has a word of one. Where it has a choice, it takes the rarest.
// The cost is a guess at how common they are. It is infinite if p needs no particular word.
func keyWords(p pattern) (keys []*wordSet, cost float64) {
	switch p := p.(type) {
	case *wordSet:
		return []*wordSet{p}, p.commonness
	case choice:
		for _, alternative := range p {
			moreKeys, moreCost := keyWords(alternative)
			keys, cost = append(keys, moreKeys...), cost+moreCost
		}
		return keys, cost
	case sequence:
		cost = math.Inf(1)
		for _, part := range p {
			if partKeys, partCost := keyWords(part); partCost < cost {
				keys, cost = partKeys, partCost
			}
		}
		return keys, cost
	}
	return nil, math.Inf(1)
}

func commonness(word string) float64 {
	switch {
	case word == anyWord:
		return math.Inf(1)
	case words.IsContent(word):
		return 1
	default:
		return 100 // a stop word, or punctuation
	}
}
