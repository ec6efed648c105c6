package language

import (
	_ "embed"
	"maps"
	"slices"
	"strings"
	"sync"
	"unicode"

	"golang.org/x/text/runes"
	"golang.org/x/text/transform"
	"golang.org/x/text/unicode/norm"

	"heaviside/services/text/prose"
)

//go:embed words.txt
var wordsFile string

// A languageSet has a bit for each index of [wordList.codes].
type languageSet uint32

const (
	maxLanguages = 32
	// wordPoints is the worth of a foreign word that English does not have.
	wordPoints = 2
	// onlyEnglish relies on English being the first language of words.txt.
	onlyEnglish languageSet = 1
)

type wordList struct {
	codes []Code
	words prose.Table[listing]
	// letters has the languages of each letter that few languages use.
	letters map[rune]languageSet
	// endings lists each ending under its last byte.
	endings [256][]ending
}

type ending struct {
	text string
	listing
}

// A listing is what the list says of a word. It is zero for an unlisted word.
type listing struct {
	languages languageSet
	// points is the word's worth as evidence against English.
	points int32
}

// byEnding returns the listing of an unlisted word, by its ending. It is zero if the word has no telling one.
func (l *wordList) byEnding(word string) listing {
	const minStemLength = 3
	for _, ending := range l.endings[word[len(word)-1]] {
		if len(word) >= minStemLength+len(ending.text) && strings.HasSuffix(word, ending.text) {
			return ending.listing
		}
	}
	return listing{}
}

// byLetters returns the listing of an unlisted word, by its first telling letter. It is zero if the word has none.
func (l *wordList) byLetters(word string) listing {
	for _, letter := range word {
		if languages := l.letters[letter]; languages != 0 {
			return listing{languages: languages, points: wordPoints}
		}
	}
	return listing{}
}

var vocabulary = sync.OnceValue(func() *wordList {
	// Many people type without accents. A short word without them is too often an English one: "für", "più", "são".
	const minUnaccentedLength = 5
	dropAccents := transform.Chain(norm.NFD, runes.Remove(runes.In(unicode.Mn)), norm.NFC)
	var codes []Code
	words, endings, letters := listings{}, listings{}, map[rune]languageSet{}
	for line := range strings.Lines(wordsFile) {
		line, _, _ = strings.Cut(line, "#")
		for word := range strings.FieldsSeq(line) {
			if code, isHeading := strings.CutSuffix(word, ":"); isHeading {
				codes = append(codes, Code(code))
				continue
			}
			if own, isLetters := strings.CutPrefix(word, "*"); isLetters {
				for _, letter := range own {
					letters[letter] |= 1 << (len(codes) - 1)
				}
				continue
			}
			if text, isEnding := strings.CutPrefix(word, "-"); isEnding {
				endings.add(text, len(codes)-1, wordPoints)
				continue
			}
			points := int32(wordPoints)
			word, isShared := strings.CutPrefix(word, "=")
			if isShared {
				points /= 2
			}
			words.add(word, len(codes)-1, points)
			if plain, _, _ := transform.String(dropAccents, word); len(plain) >= minUnaccentedLength {
				words.add(plain, len(codes)-1, points)
			}
		}
	}
	list := &wordList{codes: codes, words: prose.NewTable(words), letters: letters}
	// The order is fixed, so that a word with two listed endings always gets the same one.
	for _, text := range slices.Sorted(maps.Keys(endings)) {
		last := text[len(text)-1]
		list.endings[last] = append(list.endings[last], ending{text: text, listing: endings[text]})
	}
	return list
})

type listings map[string]listing

// add lists word under the language with the given index. A word of several languages keeps the least of its points.
func (l listings) add(word string, index int, points int32) {
	language := languageSet(1) << index
	if language == onlyEnglish {
		points = 0
	}
	earlier, isListed := l[word]
	if isListed {
		points = min(points, earlier.points)
	}
	l[word] = listing{languages: earlier.languages | language, points: points}
}
