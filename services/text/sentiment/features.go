package sentiment

import (
	"math"
	"strings"

	"heaviside/services/text/hashtable"
)

// The kinds of feature. Each is also the first character of the feature's name.
const (
	stemKind    = 's' // a stem, or a pair of stems
	wordKind    = 'w' // a word that differs from its stem, "!" or "?"
	lexiconKind = 'L' // the class of a phrase from the lexicon
)

// Feature is one piece of evidence in a text: a stem, a pair of stems, an inflected word, or the
// class of a phrase from the lexicon. Each is marked as negated, wished for, or neither.
type Feature struct {
	kind, mark byte
	// second is set only in a pair.
	first, second string
	hash          uint64
}

// newFeature combines the hashes that the terms already have, so that judging a text never builds a feature's name.
func newFeature(kind, mark byte, first, second term) Feature {
	hash := hashtable.Mix(first.hash^uint64(kind)<<8^uint64(mark)) + second.hash
	return Feature{kind: kind, mark: mark, first: first.text, second: second.text, hash: hash}
}

// Name returns the feature's name in the model's file, such as "s!good" or "L:+3".
func (f Feature) Name() string {
	return strings.TrimSpace(string([]byte{f.kind, f.mark}) + f.first + " " + f.second)
}

// FromLexicon reports whether the named feature is a class of the lexicon.
func FromLexicon(name string) bool { return name[0] == lexiconKind }

// parseFeature is the inverse of [Feature.Name].
func parseFeature(name string) Feature {
	first, second, isPair := strings.Cut(name[2:], " ")
	if isPair {
		return newFeature(name[0], name[1], newTerm(first), newTerm(second))
	}
	return newFeature(name[0], name[1], newTerm(first), term{})
}

// Features calls emit with each feature of text, and with the value by which its weights are to be multiplied.
func Features(text string, emit func(feature Feature, value float64)) {
	var buffer [128]token // keeps the tokens of a typical review off the heap
	tokens := tokenize(buffer[:0], text)
	// A score grows only with the square root of the text's length, so that one threshold suits a phrase and a page.
	baseValue := 1 / math.Sqrt(float64(len(tokens)+4))
	sentenceStart := 0
	for i := range tokens {
		if tokens[i].role == sentenceEnd || i == len(tokens)-1 {
			sentenceFeatures(tokens[sentenceStart:i+1], baseValue, emit)
			sentenceStart = i + 1
		}
	}
}

// bareNegationClass is the lexicon class of a negation that is not part of any phrase.
var bareNegationClass = newTerm("not")

func sentenceFeatures(tokens []token, baseValue float64, emit func(Feature, float64)) {
	contrastIndex := lastContrast(tokens)
	var scope scope
	phraseEnd := 0 // the index after the latest phrase from the lexicon
	for i := range tokens {
		current := &tokens[i]
		scope.advance(current)
		if current.isPunctuation() {
			if current.word.text != "" {
				emit(newFeature(wordKind, unmarked, current.word, term{}), baseValue)
			}
			continue
		}
		value := baseValue * scope.emphasis(i, contrastIndex)
		if i >= phraseEnd {
			class, length := longestPhrase(tokens[i:])
			if length > 0 {
				phraseEnd = i + length
				emit(newFeature(lexiconKind, scope.mark, class, term{}), value)
				scope.endNegationAfterPhrase(length, tokens[phraseEnd:])
			} else if current.role == negation {
				emit(newFeature(lexiconKind, unmarked, bareNegationClass, term{}), value)
			}
		}
		emit(newFeature(stemKind, scope.mark, current.stem, term{}), value)
		if current.word.hash != current.stem.hash {
			emit(newFeature(wordKind, scope.mark, current.word, term{}), value)
		}
		if i+1 < len(tokens) && !tokens[i+1].isPunctuation() {
			emit(newFeature(stemKind, scope.mark, current.stem, tokens[i+1].stem), value)
		}
		// A word inside a phrase opens no scope: the "not" of an idiom such as "can't beat it" negates nothing else.
		if i >= phraseEnd {
			scope.open(current.role)
		}
	}
}
