// Package words splits text into words by Unicode's rules (UAX #29).
//
// [Each] yields the words of a text, [Lower] gives the spelling under which a word is counted and compared,
// a [Filter] removes words from a text, and [IsContent] tells stop words from the rest.
package words

import (
	"bytes"
	"unicode"

	uax29 "github.com/clipperhouse/uax29/v2/words"
)

// Each calls yield with every word of text, spelled as [Lower] spells it. A word is a segment that
// has a letter or a number in it. Its bytes are valid only until yield returns.
//
// A space always ends a word, so Each takes the text one space-separated chunk at a time. Most chunks are ASCII
// letters and digits, with at most one punctuation mark after them. Those skip the much slower UAX #29 segmenter.
func Each(text []byte, yield func(word []byte)) {
	caser := lowerCaser{buffer: make([]byte, 0, 32)}
	for len(text) > 0 {
		wordEnd := 0
		allLowerCase := true
		for wordEnd < len(text) && isASCIIAlphanumeric(text[wordEnd]) {
			allLowerCase = allLowerCase && text[wordEnd] >= 'a'
			wordEnd++
		}
		chunkEnd := wordEnd
		if chunkEnd < len(text) && isCommonPunctuation(text[chunkEnd]) {
			chunkEnd++
		}
		if chunkEnd < len(text) && text[chunkEnd] != ' ' {
			chunk, rest, _ := bytes.Cut(text, []byte{' '})
			eachSegment(chunk, &caser, yield)
			text = rest
			continue
		}
		if wordEnd > 0 {
			word := text[:wordEnd]
			if !allLowerCase {
				word = caser.lower(word)
			}
			yield(word)
		}
		text = text[min(chunkEnd+1, len(text)):]
	}
}

// eachSegment is the general path of [Each], which applies all of Unicode's rules.
func eachSegment(chunk []byte, caser *lowerCaser, yield func(word []byte)) {
	segments := uax29.FromBytes(chunk)
	for segments.Next() {
		if bytes.ContainsFunc(segments.Value(), isWordRune) {
			yield(caser.lower(segments.Value()))
		}
	}
}

func isASCIIAlphanumeric(b byte) bool {
	lower := b | 0x20 // this bit turns an ASCII capital into its lower case
	return ('a' <= lower && lower <= 'z') || ('0' <= b && b <= '9')
}

func isCommonPunctuation(b byte) bool { return b == '.' || b == ',' || b == '!' || b == '?' }

func isWordRune(r rune) bool { return unicode.IsLetter(r) || unicode.IsNumber(r) }
