package sentiment

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"heaviside/services/text/hashtable"
)

// A token is a lower-case word without apostrophes, a symbol such as an emoji, or punctuation. Of punctuation, only "!" and "?" have a word.
type token struct {
	word, stem term
	role       role
}

func (t *token) isPunctuation() bool { return t.role == clauseEnd || t.role == sentenceEnd }

// contractions gives the verb of each negative contraction, so that "can't", "cant", "cannot" and
// "can not" all become the same two tokens.
var contractions = map[string]string{
	"aint": "is", "arent": "are", "cannot": "can", "cant": "can", "couldnt": "could", "didnt": "did",
	"doesnt": "does", "dont": "do", "dosent": "does", "hadnt": "had", "hasnt": "has", "havent": "have",
	"isnt": "is", "shouldnt": "should", "wasnt": "was", "werent": "were", "wont": "will", "wouldnt": "would",
}

// respellings maps variants and common misspellings to one spelling.
// The first three are for contractions that a data set has split in two, as in "wo n't".
var respellings = map[string]string{
	"nt": "not", "wo": "will", "ca": "can",
	"favourite": "favorite", "colour": "color", "colours": "colors", "flavour": "flavor",
	"dissapointed": "disappointed", "dissappointed": "disappointed", "disapointed": "disappointed",
	"dissapointing": "disappointing", "dissappointing": "disappointing", "disapointing": "disappointing",
	"dissapointment": "disappointment", "reccomend": "recommend", "recomend": "recommend",
}

// specialWords holds the tokens of every word that has a role, is a contraction or is respelled.
// One look-up in it replaces a look-up in each of those three maps.
var specialWords = func() hashtable.Table[[]token] {
	tokenOf := func(word string) token {
		return token{word: newTerm(word), stem: newTerm(stem(word)), role: roles[word]}
	}
	byHash := map[uint64][]token{}
	for word := range roles {
		byHash[newTerm(word).hash] = []token{tokenOf(word)}
	}
	for word, verb := range contractions {
		byHash[newTerm(word).hash] = []token{tokenOf(verb), tokenOf("not")}
	}
	for word, spelling := range respellings {
		byHash[newTerm(word).hash] = []token{tokenOf(spelling)}
	}
	return hashtable.New(byHash)
}()

// tokenize appends the tokens of text. It does not follow Unicode's word rules, which keep
// "slow.The" whole, because reviewers often leave out the space after a full stop.
func tokenize(tokens []token, text string) []token {
	text = strings.ToLower(text)
	for _, apostrophe := range [...]string{"'", "’", "`", "´"} {
		text = strings.ReplaceAll(text, apostrophe, "")
	}
	wordStart := 0
	for i, char := range text {
		// ASCII letters and spaces are most of a text, so they are tested before Unicode's tables are.
		if 'a' <= char && char <= 'z' {
			continue
		}
		if char == ' ' {
			tokens = appendWord(tokens, text[wordStart:i])
			wordStart = i + 1
			continue
		}
		if unicode.IsLetter(char) || unicode.IsDigit(char) {
			continue
		}
		tokens = appendWord(tokens, text[wordStart:i])
		tokens = appendSymbol(tokens, char)
		// RuneLen would be wrong for an invalid byte, which the loop reports as a three-byte U+FFFD.
		_, size := utf8.DecodeRuneInString(text[i:])
		wordStart = i + size
	}
	return appendWord(tokens, text[wordStart:])
}

func appendWord(tokens []token, text string) []token {
	if text == "" {
		return tokens
	}
	word := newTerm(text)
	if special := specialWords.Get(word.hash); special != nil {
		return append(tokens, special...)
	}
	if base := stem(text); base != text {
		return append(tokens, token{word: word, stem: newTerm(base)})
	}
	return append(tokens, token{word: word, stem: word})
}

// appendSymbol appends punctuation that ends a clause or a sentence, and an emoji as a word. It drops any other character.
func appendSymbol(tokens []token, char rune) []token {
	switch char {
	case '!', '?':
		return append(tokens, token{word: newTerm(string(char)), role: sentenceEnd})
	case '.', '\n', '…':
		return append(tokens, token{role: sentenceEnd})
	case ',', ';', ':', '(', ')', '—', '–':
		return append(tokens, token{role: clauseEnd})
	}
	isEmoji := char > unicode.MaxLatin1 && char != utf8.RuneError && unicode.Is(unicode.So, char)
	if isEmoji {
		return appendWord(tokens, string(char))
	}
	return tokens
}
