package sentiment

import "strings"

// stem gives one spelling to the inflections of a word, such as "loves", "loved" and "loving". A full stemmer would
// also join words whose sentiment differs, such as "hard" and "hardly", or "use" and "useful".
//
// The names in the model's file contain stems, so the model must be trained again after any change here.
func stem(word string) string {
	base, hadVerbEnding := strings.CutSuffix(word, "ing")
	if !hadVerbEnding {
		base, hadVerbEnding = strings.CutSuffix(word, "ed")
	}
	if len(base) < 3 {
		return word
	}
	if hadVerbEnding && isShortSyllable(base) {
		return base + "e" // "hated" becomes "hate"
	}
	if len(base) > 3 {
		last, previous := base[len(base)-1], base[len(base)-2]
		isDoubled := hadVerbEnding && last == previous && strings.IndexByte("bdgmnpt", last) >= 0 // "stopped"
		isPlural := !hadVerbEnding && last == 's' && previous != 's'                              // "loves", but not "mess"
		if isDoubled || isPlural {
			base = base[:len(base)-1]
		}
	}
	if rest, ok := strings.CutSuffix(base, "e"); ok && len(rest) >= 3 && !isShortSyllable(rest) {
		base = rest // "waste" becomes "wast", as "wasted" does
	}
	if rest, ok := strings.CutSuffix(base, "i"); ok && len(rest) >= 2 {
		return rest + "y" // "satisfied" becomes "satisfy"
	}
	return base
}

// isShortSyllable reports whether word is one syllable that a final "e" turns into another word, as "hat" and "cut" are.
func isShortSyllable(word string) bool {
	firstVowel := strings.IndexAny(word, "aeiou")
	return firstVowel == len(word)-2 && strings.IndexByte("aeiouwxy", word[len(word)-1]) < 0
}
