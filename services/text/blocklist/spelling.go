package blocklist

import (
	"slices"
	"strings"

	"heaviside/services/text/prose"
)

const vowels = "aeiou"

// inflections returns word, and word with each of its regular English endings.
// It adds neither -er nor -y, because those make other words: "butter", "cocky".
func inflections(word string) []string {
	if len(word) < 3 {
		return []string{word}
	}
	forms := []string{word, word + "s"}
	withoutLast := word[:len(word)-1]
	if strings.HasSuffix(word, "y") && !endsInAny(withoutLast, vowels) {
		return append(forms, withoutLast+"ies", withoutLast+"ied", withoutLast+"ier", withoutLast+"iest", word+"ing")
	}
	if endsInAny(word, "sxzho") {
		forms = append(forms, word+"es")
	}
	for _, stem := range verbStems(word) {
		forms = append(forms, stem+"ed", stem+"ing", stem+"in")
	}
	return forms
}

// verbStems returns the spellings that a word of three or more letters can have before -ed and -ing.
func verbStems(word string) []string {
	if stem, ok := strings.CutSuffix(word, "e"); ok {
		return []string{stem}
	}
	withoutLast, withoutLastTwo := word[:len(word)-1], word[:len(word)-2]
	// A final consonant can double after a single vowel, as in "scam" and "scammed".
	canDouble := !endsInAny(word, vowels+"wxy") && endsInAny(withoutLast, vowels) && !endsInAny(withoutLastTwo, vowels)
	if !canDouble {
		return []string{word}
	}
	doubled := word + word[len(word)-1:]
	// In a word of one syllable it always doubles: "scared" is not a form of "scar". In a longer word that depends on stress.
	if !strings.ContainsAny(withoutLastTwo, vowels) {
		return []string{doubled}
	}
	return []string{doubled, word}
}

func endsInAny(word, letters string) bool { return strings.IndexByte(letters, word[len(word)-1]) >= 0 }

// unstretch replaces each drawn-out spelling of a listed word, such as "fuuuck". It changes only a copy, because others read words too.
func (l *List) unstretch(words []prose.Word) []prose.Word {
	isCopy := false
	for i := range words {
		if !prose.HasStretch(words[i].Text) || l.entries.Get(&words[i]) != nil {
			continue
		}
		for _, runLength := range [...]int{1, 2} {
			shortened := prose.NewWord(shortenRuns(words[i].Text, runLength))
			if l.entries.Get(&shortened) == nil {
				continue
			}
			if !isCopy {
				words, isCopy = slices.Clone(words), true
			}
			shortened.StartsClause = words[i].StartsClause
			words[i] = shortened
			break
		}
	}
	return words
}

// shortenRuns cuts each run of three or more of an ASCII letter down to runLength.
func shortenRuns(word string, runLength int) string {
	var shortened strings.Builder
	for word != "" {
		run := max(len(word)-len(strings.TrimLeft(word, word[:1])), 1)
		if run > 2 {
			shortened.WriteString(word[:runLength])
		} else {
			shortened.WriteString(word[:run])
		}
		word = word[run:]
	}
	return shortened.String()
}
