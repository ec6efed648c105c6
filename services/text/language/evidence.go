package language

import (
	"math/bits"
	"strings"
	"unicode"

	"heaviside/services/text/prose"
)

// evidence is what the words of a text say about its language.
type evidence struct {
	// latin counts the words in Latin script, and otherScript the rest. Numbers are in neither.
	latin, otherScript int
	// english counts the words that are listed for English and for no other language.
	english int
	// best is the foreign language whose listed words have the most points, and listedPoints is their sum.
	best         Code
	listedPoints int
	// notInBest counts the words that English shares with some language, but not with the best: "is" in Italian text.
	notInBest int
	// accented counts the unlisted words that have a Latin letter which English does not use.
	accented int
}

// isPlainlyEnglish looks at a few words from all over a text. It is true if enough are English and none is foreign.
func isPlainlyEnglish(words []prose.Word) bool {
	const maxSampleSize = 10
	sampleSize := min(len(words), maxSampleSize)
	list, english := vocabulary(), 0
	for i := range sampleSize {
		word := &words[i*len(words)/sampleSize]
		listed := list.words.Get(word)
		if listed.points > 0 || !prose.IsASCII(word.Text) {
			return false
		}
		if listed.languages == onlyEnglish {
			english++
		}
	}
	return 10*english >= 3*sampleSize
}

func gatherEvidence(words []prose.Word) evidence {
	list := vocabulary()
	var found evidence
	// shared counts the English words that each language has too.
	var points, shared [maxLanguages]int
	for i := range words {
		word := &words[i]
		listed := list.words.Get(word)
		if listed.languages == 0 {
			listed = list.byEnding(word.Text)
		}
		if listed.languages == onlyEnglish {
			found.english++
			found.latin++
			continue
		}
		if prose.IsASCII(word.Text) {
			if word.Text[0] > '9' {
				found.latin++
			}
		} else {
			if listed.languages == 0 {
				listed = list.byLetters(word.Text)
			}
			found.countSpelling(word.Text, listed.languages != 0)
		}
		for rest := listed.languages; rest != 0; rest &= rest - 1 {
			index := bits.TrailingZeros32(uint32(rest))
			points[index] += int(listed.points)
			shared[index] += int(listed.languages & onlyEnglish)
		}
	}
	for i, code := range list.codes {
		if points[i] > found.listedPoints {
			found.best, found.listedPoints, found.notInBest = code, points[i], shared[0]-shared[i]
		}
	}
	return found
}

// countSpelling counts a word that is not ASCII.
func (e *evidence) countSpelling(word string, isListed bool) {
	if weight := otherScriptWeight(word); weight > 0 {
		e.otherScript += weight
		return
	}
	e.latin++
	// English borrows é, as in "café", and â is what a wrong encoding makes of its apostrophes.
	isAccented := func(r rune) bool {
		return r > unicode.MaxASCII && r != 'é' && r != 'â' && unicode.Is(unicode.Latin, r)
	}
	if !isListed && strings.ContainsFunc(word, isAccented) {
		e.accented++
	}
}

// otherScriptWeight returns the number of words that word is worth if it is not in Latin script, and otherwise 0.
func otherScriptWeight(word string) int {
	unspaced := 0
	var first rune
	isVaried := false
	for _, r := range word {
		if r <= unicode.MaxLatin1 || !unicode.IsLetter(r) || unicode.In(r, unicode.Latin, unicode.Common) {
			continue
		}
		if first == 0 {
			first = r
		}
		isVaried = isVaried || r != first
		if unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Thai) {
			unspaced++
		}
	}
	// One letter is more often a unit or a part of an emoticon: "8Ω", "(ツ)".
	if !isVaried && !unicode.In(first, unicode.Han, unicode.Hangul) {
		return 0
	}
	return 1 + unspaced/3
}

func (e *evidence) foreignPoints() int { return e.listedPoints + wordPoints*e.accented }

// isForeign reports whether the foreign words outweigh the English ones, and are too many to be brands or mistakes.
func (e *evidence) isForeign() bool {
	foreign, english := e.foreignPoints(), wordPoints*e.english+e.notInBest
	switch {
	case e.listedPoints < wordPoints && e.accented < 2:
		return false
	case foreign == wordPoints:
		return english == 0 && e.latin <= 3
	case foreign < 4*wordPoints:
		return foreign > 2*english && 2*foreign >= e.latin
	default:
		return foreign > english && 4*foreign >= e.latin
	}
}

// lacksEnglish reports whether a text has so few English words that its trigrams should decide.
// A bare list of English nouns has no listed word either, so a short text needs a second sign.
func (e *evidence) lacksEnglish() bool {
	const shortText, longText = 5, 12
	hasForeignWords := e.foreignPoints() >= wordPoints*(e.english+1)
	return 8*e.english < e.latin && ((hasForeignWords && e.latin >= shortText) || (e.english == 0 && e.latin >= longText))
}
