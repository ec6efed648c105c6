// Package threat finds threats of violence against people in English text.
//
// A threat has three parts: an intent ("I will", "someone should"), a violent act and a human target. A figure of
// speech lacks one of them: "kills weeds" has no human target, and "my wife will kill me" has no intent. rules.txt is
// the grammar of those parts, parse.go reads it, and pattern.go matches it against a sentence.
//
// Start reading at rules.txt, and then at [Found].
package threat

import (
	_ "embed"
	"math/bits"
	"sync"

	"heaviside/services/text/prose"
)

//go:embed rules.txt
var rulesFile string

var embedded = sync.OnceValue(func() *grammar {
	parsed, err := parseGrammar(rulesFile)
	if err != nil {
		panic("threat: the built-in rules are damaged: " + err.Error())
	}
	return parsed
})

// Found reports whether text threatens people with violence, wishes it on them or calls for it.
// Its time is linear in the length of text. It is safe for concurrent use.
func Found(text prose.Text) bool {
	m := matcher{grammar: embedded(), words: text.Words}
	sentenceEdge, clauseEdge := m.tokens["."], m.tokens[","]
	sentence := make([]*token, 0, windowSize)
	for i, word := range text.Words {
		if word.StartsSentence {
			sentence = append(sentence[:0], sentenceEdge)
		} else if word.StartsClause {
			sentence = append(sentence, clauseEdge)
		}
		sentence = append(sentence, m.tokenOf(word.Text))
		endsSentence := i+1 == len(text.Words) || text.Words[i+1].StartsSentence
		if endsSentence && m.matchesSentence(append(sentence, sentenceEdge)) {
			return true
		}
	}
	return false
}

const (
	// windowSize is the number of tokens that are matched at once. The position after the last one takes the 64th bit.
	windowSize = 63
	// windowStep is how far the window moves along a longer sentence.
	windowStep = 16
)

// A matcher holds the state of one call of [Found].
type matcher struct {
	*grammar
	words []prose.Word
	// inWindow has, for each word set, the positions of its words in the current window.
	inWindow []positions
	// inText says, for each word set, whether the text has any of its words. It is filled when a rule first asks.
	inText []bool
}

func (m *matcher) matchesSentence(sentence []*token) bool {
	if len(sentence) <= windowSize {
		return m.matchesWindow(sentence, everywhere)
	}
	// A match starts only in the second step of a window, so that its rule can see the words before and after it.
	starts := positions(1)<<(2*windowStep) - 1
	for ; len(sentence) > windowStep; sentence = sentence[windowStep:] {
		if m.matchesWindow(sentence[:min(windowSize, len(sentence))], starts) {
			return true
		}
		starts &^= 1<<windowStep - 1
	}
	return false
}

// matchesWindow tries only the rules that have a key word in the window. Most sentences have none.
func (m *matcher) matchesWindow(window []*token, starts positions) bool {
	var candidates ruleSet
	for _, t := range window {
		for i := range candidates {
			candidates[i] |= t.keyOf[i]
		}
	}
	if candidates == (ruleSet{}) {
		return false
	}
	if m.inWindow == nil {
		m.inWindow = make([]positions, len(m.setIndexes))
	}
	clear(m.inWindow)
	for i, t := range window {
		for _, set := range t.sets {
			m.inWindow[set] |= 1 << i
		}
	}
	for i, group := range candidates {
		for ; group != 0; group &= group - 1 {
			if m.rules[64*i+bits.TrailingZeros64(group)].match(m, starts) != 0 {
				return true
			}
		}
	}
	return false
}

func (m *matcher) textHas(set int) bool {
	if m.inText == nil {
		m.inText = make([]bool, len(m.setIndexes))
		for _, word := range m.words {
			for _, set := range m.tokenOf(word.Text).sets {
				m.inText[set] = true
			}
		}
	}
	return m.inText[set]
}
