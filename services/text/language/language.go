// Package language tells whether a review is in English and, if it is not, which language it is in.
//
// The evidence is the script of its words, and a list of the words and endings that are commonest in reviews (words.txt).
// That settles plainly English text, and short foreign text, on which letter statistics fail. The rest goes to the
// trigram profiles of whatlanggo. In doubt a text is English.
//
// Start reading at [Of].
package language

import (
	"cmp"
	"strings"
	"unicode"

	"github.com/RadhiFadlillah/whatlanggo"

	"heaviside/services/text/prose"
)

// Code is a language's ISO 639-1 code, or its ISO 639-3 code if it has no shorter one.
type Code string

const (
	// English is also the language of a text that gives no evidence, such as "1/10" or a brand name.
	English Code = "en"
	// Undetermined is a language that is not English, but cannot be named.
	Undetermined Code = "und"
)

const (
	// maxProfileBytes limits the work of the library. More text would not change its answer.
	maxProfileBytes = 1024
	// minNamingConfidence is the library's confidence below which it can tell that a text is foreign, but not name it.
	minNamingConfidence = 0.3
)

// Of returns the language of most of text. Its time is linear in the length of text. It is safe for concurrent use.
func Of(text prose.Text) Code {
	if isPlainlyEnglish(text.Words) {
		return English
	}
	found := gatherEvidence(text.Words)
	isOtherScript := found.otherScript > found.english
	isForeign := isOtherScript || found.isForeign()
	if !isForeign && !found.lacksEnglish() {
		return English
	}
	words := sample(text.Words, isOtherScript)
	// The library takes Japanese for Chinese if most of its characters are Han.
	if strings.ContainsFunc(words, isKana) {
		return "ja"
	}
	profile := whatlanggo.Detect(words)
	// The library breaks a tie at random, and gives it no confidence.
	hasForeignProfile := profile.Confidence > 0 && profile.Lang != whatlanggo.Eng
	// Many unlisted words with accents are the sign of a language that the list lacks.
	isCoveredByList := found.listedPoints >= max(wordPoints, found.accented)
	switch {
	case !isForeign && (!hasForeignProfile || (found.foreignPoints() == 0 && !profile.IsReliable())):
		return English
	case isCoveredByList && (found.latin < 2*found.listedPoints || !profile.IsReliable()):
		return found.best
	case hasForeignProfile && profile.Confidence >= minNamingConfidence:
		return codeOf(profile.Lang)
	default:
		return Undetermined
	}
}

func isKana(r rune) bool { return unicode.In(r, unicode.Hiragana, unicode.Katakana) }

// sample joins the first words that are in Latin script, or the first that are not.
func sample(words []prose.Word, otherScript bool) string {
	var joined strings.Builder
	for _, word := range words {
		if joined.Len() >= maxProfileBytes {
			break
		}
		if (otherScriptWeight(word.Text) > 0) == otherScript {
			joined.WriteString(word.Text[:min(len(word.Text), maxProfileBytes)] + " ")
		}
	}
	return joined.String()
}

func codeOf(lang whatlanggo.Lang) Code {
	if lang == whatlanggo.Nob || lang == whatlanggo.Nno {
		return "no" // as in words.txt, which does not tell Bokmål from Nynorsk
	}
	return Code(cmp.Or(lang.Iso6391(), lang.Iso6393()))
}

// IsForeignWord reports whether word is a common word of another language, and not one of English.
func IsForeignWord(word *prose.Word) bool { return vocabulary().words.Get(word).points >= wordPoints }

// IsEnglishAt reports whether words[start:end] are English, in a text whose language is ofText. The words close by in
// their clause decide, if they can. That finds an English phrase in a foreign text, and a foreign one too short for [Of].
func IsEnglishAt(words []prose.Word, start, end int, ofText Code) bool {
	const reach = 3
	from, to := start, end
	for from > max(start-reach, 0) && !words[from].StartsClause {
		from--
	}
	for to < min(end+reach, len(words)) && !words[to].StartsClause {
		to++
	}
	found := gatherEvidence(words[from:to])
	if ofText == English {
		return found.english > 0 || found.foreignPoints() < wordPoints
	}
	return wordPoints*found.english > found.foreignPoints()
}
