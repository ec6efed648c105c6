package threat

import (
	"fmt"
	"strings"

	"heaviside/services/text/language"
	"heaviside/services/text/prose"
)

// anyWord stands in a word set for every word, but not for punctuation.
const anyWord = "_"

func isWildcardOrEdge(word string) bool { return word == anyWord || word == "." || word == "," }

// A grammar is a list of rules, with an index of their words.
type grammar struct {
	rules  []pattern
	tokens map[string]*token
	// table has the index in wordTokens of each word. A word that no rule has gets 0, which is the index of unknown.
	table      prose.Table[int]
	wordTokens []token
	// unknown is the token of every word that no rule has.
	unknown                  *token
	sentenceEdge, clauseEdge *token
	// setIndexes has the index of each word set, under its words with spaces between them.
	setIndexes map[string]int
	nameCount  int
}

// A token is what the grammar knows of a word or a punctuation mark.
type token struct {
	// sets has the indexes of the word sets that have the word.
	sets []int
	// keyOf has the rules whose first key has the word, then those whose second key has it, and so on.
	keyOf [keysPerRule]ruleSet
}

// A ruleSet has a bit for each rule.
type ruleSet uint64

const maxRules = 64

func newGrammar(rules []pattern, sets []*wordSet, nameCount int) (*grammar, error) {
	if len(rules) > maxRules {
		return nil, fmt.Errorf("there are over %d rules; join two with |, or make ruleSet wider", maxRules)
	}
	g := &grammar{rules: rules, nameCount: nameCount, unknown: &token{}, sentenceEdge: &token{}, clauseEdge: &token{}, setIndexes: map[string]int{}}
	g.tokens = map[string]*token{anyWord: g.unknown, ".": g.sentenceEdge, ",": g.clauseEdge}
	for _, set := range sets {
		g.addSet(set)
	}
	for i, rule := range rules {
		keys := keysOf(rule)
		if len(keys) == 0 {
			return nil, fmt.Errorf("rule %d needs no particular word", i+1)
		}
		for k := range keysPerRule {
			for _, word := range keys[k%len(keys)].words {
				g.tokens[word].keyOf[k] |= 1 << i
			}
		}
	}
	indexes := map[string]int{}
	g.wordTokens = []token{*g.unknown}
	for word, t := range g.tokens {
		if !isWildcardOrEdge(word) {
			t.sets = append(t.sets, g.unknown.sets...)
			indexes[word] = len(g.wordTokens)
			g.wordTokens = append(g.wordTokens, *t)
		}
	}
	g.table = prose.NewTable(indexes)
	return g, nil
}

// firstSentence returns the length of the sentence that words start with, and the rules whose keys are all in it.
// Only those can match, and in most sentences there are none.
func (g *grammar) firstSentence(words []prose.Word) (length int, candidates ruleSet) {
	var first, second, third, fourth ruleSet // the rules that have that key in the sentence
	for length == 0 || (length < len(words) && !words[length].StartsSentence) {
		t := &g.wordTokens[g.table.Get(&words[length])]
		first, second, third, fourth = first|t.keyOf[0], second|t.keyOf[1], third|t.keyOf[2], fourth|t.keyOf[3]
		length++
	}
	return length, first & second & third & fourth
}

func (g *grammar) tokenOf(word *prose.Word) *token {
	if index := g.table.Get(word); index != 0 {
		return &g.wordTokens[index]
	}
	// An English clause ends where another language begins, with or without punctuation.
	if language.IsForeignWord(word) {
		return g.clauseEdge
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
}
