package rating

import (
	"slices"
	"strings"
)

// mayHaveScore rules out most texts with a few substring searches, which cost far less than splitting them into words.
func mayHaveScore(text string) bool {
	return occurs(text, "tar", isStarCount) || occurs(text, "TAR", isStarCount) ||
		occurs(text, "/", precedesScale) || occurs(text, "*", followsDigit) ||
		occurs(text, "f ", isOutOfScale) || occurs(text, "F ", isOutOfScale) || // A search is fastest for a rare first letter.
		strings.Contains(text, "★") || strings.Contains(text, "⭐") || strings.Contains(text, "🌟")
}

// occurs reports whether text has part at a place where accepts is true of the text before and after it.
func occurs(text, part string, accepts func(before, after string) bool) bool {
	for from := 0; ; {
		i := strings.Index(text[from:], part)
		if i < 0 {
			return false
		}
		start := from + i
		from = start + len(part)
		if accepts(text[:start], text[from:]) {
			return true
		}
	}
}

// countEndings are the words, other than numbers, that can end a count of stars.
var countEndings = []string{"no", "negative", "half"}

// isStarCount tells the "tar" of "five stars" from those of "guitar", "start" and "rock star".
func isStarCount(before, after string) bool {
	before, isStar := strings.CutSuffix(before, "s")
	if !isStar {
		before, isStar = strings.CutSuffix(before, "S")
	}
	if !isStar || strings.HasPrefix(after, "t") {
		return false
	}
	before = strings.TrimRight(before, " -\u00a0")
	if followsDigit(before, "") {
		return true
	}
	end := before[max(0, len(before)-len(" negative")):]
	word := strings.ToLower(end[strings.LastIndexAny(end, " \n.,!:;(->")+1:])
	_, isNumber := numberWords[word]
	return isNumber || slices.Contains(countEndings, word) || strings.HasSuffix(word, "½")
}

func followsDigit(before, _ string) bool { return before != "" && isDigit(before[len(before)-1]) }

func precedesScale(_, after string) bool {
	after = strings.TrimLeft(after, " ")
	return slices.ContainsFunc([]string{"5", "10", "five", "ten", "a possible"}, func(scale string) bool {
		return len(after) >= len(scale) && strings.EqualFold(after[:len(scale)], scale)
	})
}

// isOutOfScale recognises the "f " of "out of 5".
func isOutOfScale(before, after string) bool {
	const start = "out o"
	return strings.EqualFold(before[max(0, len(before)-len(start)):], start) && precedesScale(before, after)
}
