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
func Found(text prose.Text) (found bool) {
	g := embedded()
	var m *matcher
	for rest := text.Words; len(rest) > 0; {
		length, candidates := g.firstSentence(rest)
		if candidates != 0 {
			if m == nil {
				m = matchers.Get().(*matcher)
				m.words = text.Words
			}
			found = m.matchesSentence(rest[:length], candidates)
			if found {
				break
			}
		}
		rest = rest[length:]
	}
	if m != nil {
		m.release()
	}
	return found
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
	// latest has the latest result of each named pattern in the current window.
	latest []result
	// inText says, for each word set, whether the text has any of its words. It is filled when a rule first asks.
	inText []bool
}

var matchers = sync.Pool{New: func() any {
	g := embedded()
	return &matcher{grammar: g, inWindow: make([]positions, len(g.setIndexes)), latest: make([]result, g.nameCount)}
}}

func (m *matcher) release() {
	m.words, m.inText = nil, nil
	matchers.Put(m)
}

func (m *matcher) matchesSentence(words []prose.Word, candidates ruleSet) bool {
	sentence := append(make([]*token, 0, windowSize), m.sentenceEdge)
	for i := range words {
		if i > 0 && words[i].StartsClause {
			sentence = append(sentence, m.clauseEdge)
		}
		sentence = append(sentence, m.tokenOf(&words[i]))
	}
	sentence = append(sentence, m.sentenceEdge)
	if len(sentence) <= windowSize {
		return m.matchesWindow(sentence, everywhere, candidates)
	}
	// A match starts only in the second step of a window, so that its rule can see the words before and after it.
	starts := positions(1)<<(2*windowStep) - 1
	for ; len(sentence) > windowStep; sentence = sentence[windowStep:] {
		if m.matchesWindow(sentence[:min(windowSize, len(sentence))], starts, candidates) {
			return true
		}
		starts &^= 1<<windowStep - 1
	}
	return false
}

func (m *matcher) matchesWindow(window []*token, starts positions, candidates ruleSet) bool {
	clear(m.inWindow)
	clear(m.latest)
	for i, t := range window {
		for _, set := range t.sets {
			m.inWindow[set] |= 1 << i
		}
	}
	for ; candidates != 0; candidates &= candidates - 1 {
		if m.rules[bits.TrailingZeros64(uint64(candidates))].match(m, starts) != 0 {
			return true
		}
	}
	return false
}

func (m *matcher) textHas(set int) bool {
	if m.inText == nil {
		m.inText = make([]bool, len(m.setIndexes))
		for i := range m.words {
			for _, set := range m.tokenOf(&m.words[i]).sets {
				m.inText[set] = true
			}
		}
	}
	return m.inText[set]
}
