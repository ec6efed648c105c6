package blocklist

import (
	"slices"
	"strings"
	"unicode"

	"heaviside/services/text/prose"
)

// maskCharacters are "*" and "#", which stand for any letter, and the look-alikes of particular letters.
const maskCharacters = "*#$@!10"

var lookalikes = strings.NewReplacer("#", "*", "$", "s", "@", "a", "!", "i", "1", "i", "0", "o")

// customaryMasks hide more than [showsEnough] allows, but readers know each of them as one word.
var customaryMasks = strings.Fields(`f**k f**ks fu** f***ing f***in f*****g f***ed f***er f***ers s**t sh** sh***y c**t c**ts
	b***h b***hes a*****e a*****es p***ed n****r n****rs motherf*****`)

// idioms are pairs of words in which a first letter is enough to tell the word: "what the f***", "a piece of s***".
var idioms = strings.Split(`the fuck,fuck you,fuck off,fuck this,fuck up,of shit,holy shit,the ass,a bitch`, ",")

// A wordShape is what a masked word must share with the word that it stands for.
type wordShape struct {
	firstByte byte
	length    int
}

func shapeOf(word string) wordShape { return wordShape{firstByte: word[0], length: len(word)} }

// findMasked splits text in its own way, because the punctuation inside a masked word stands for letters.
func (l *List) findMasked(text string) *entry {
	if !hasMask(text) {
		return nil
	}
	fields := strings.FieldsFunc(text, func(r rune) bool { return !prose.IsWordRune(r) && !strings.ContainsRune(maskCharacters, r) })
	for i := range fields {
		mask := maskOf(fields[i])
		if mask == "" {
			continue
		}
		for _, form := range l.singleWords[shapeOf(mask)] {
			if !matchesMask(form, mask) {
				continue
			}
			word := prose.NewWord(form)
			match := bestMatch(l.entries.Get(&word), []prose.Word{word})
			if match != nil && !match.isException && (showsEnough(mask, match.text) || isCustomary(mask) || isInIdiom(form, fields, i)) {
				return match
			}
		}
	}
	return nil
}

// hasMask is a quick test that most texts fail, although they have prices and exclamation marks.
func hasMask(text string) bool {
	for _, char := range []byte(maskCharacters) {
		for i := 0; ; i++ {
			offset := strings.IndexByte(text[i:], char)
			if offset < 0 {
				break
			}
			i += offset
			if isMaskAt(text, i) {
				return true
			}
		}
	}
	return false
}

// isMaskAt reports whether text[i], which is one of the mask characters, could stand for a letter.
func isMaskAt(text string, i int) bool {
	isExclamation := text[i] == '!' && (i+1 == len(text) || text[i+1] == ' ' || text[i+1] == '!')
	isAfterLetter, isBeforeLetter := i > 0 && text[i-1] >= 'a', i+1 < len(text) && text[i+1] >= 'a'
	isDigit := text[i] == '0' || text[i] == '1' // a unit follows a digit, as in "10oz"
	return !isExclamation && (isAfterLetter || (isBeforeLetter && !isDigit))
}

// maskOf returns field with letters for its look-alikes, or "" if it is not a masked word.
func maskOf(field string) string {
	field = strings.Trim(field, "!")
	if strings.HasPrefix(field, "*") { // emphasis, as in "**sh*t**"
		field = strings.Trim(field, "*!")
	}
	isNumber := !strings.ContainsFunc(field, unicode.IsLetter) // as in "$55" and "5***"
	if isNumber || !strings.ContainsAny(field, maskCharacters) {
		return ""
	}
	return lookalikes.Replace(field)
}

// matchesMask reports whether word has every letter that mask shows.
func matchesMask(word, mask string) bool {
	if len(word) != len(mask) {
		return false
	}
	for i := range len(mask) {
		if mask[i] != '*' && mask[i] != word[i] {
			return false
		}
	}
	return true
}

// showsEnough reports whether a mask that matches a form of word can hardly be anything else.
// An ending is no evidence: "d***ed" is more likely "damned" than a form of a listed word.
func showsEnough(mask, word string) bool {
	stem := mask[:min(len(word), len(mask))]
	hidden := strings.Count(stem, "*")
	shown := len(stem) - hidden
	switch {
	case hidden == 0:
		return true
	case strings.HasSuffix(mask, "*"): // this is how names, passwords and grades are written: "Mor**", "A***"
		return shown >= 5
	default:
		return shown >= 3 && shown > hidden
	}
}

func isCustomary(mask string) bool {
	return slices.ContainsFunc(customaryMasks, func(customary string) bool { return matchesMask(mask, customary) })
}

// isInIdiom reports whether word, in the place of fields[i], makes one of the idioms.
func isInIdiom(word string, fields []string, i int) bool {
	return (i > 0 && slices.Contains(idioms, fields[i-1]+" "+word)) ||
		(i+1 < len(fields) && slices.Contains(idioms, word+" "+strings.TrimRight(fields[i+1], "!")))
}
