package rating

import "math"

// A form is a way to write a score.
type form int

const (
	starCount form = iota // "4 stars", "4/5 stars"
	fraction              // "8/10", "4 out of 5"
	starRow               // "★★★★☆"
)

// A mention is a run of words that has the form of a score. Its context decides whether it is one.
type mention struct {
	// start and end are positions in the text's words.
	start, end int
	form       form
	stars      Stars
	// isSingular is set for "3 star" and "3*", which can describe a noun.
	isSingular bool
	// isOffScale is set for no stars, and for more than five. No site offers them, so to wish for them is to give them.
	isOffScale bool
	// isScaleUnclear is set for six or seven stars, which are middling out of ten and glowing out of five.
	isScaleUnclear bool
}

var (
	starUnits = newPhrases("star, stars, *, ★, ⭐, ⭐\uFE0F, 🌟")
	outOf     = newPhrases("/, out of, out of a possible")
	halves    = newPhrases("and a half, 1 / 2, ½")
	noStars   = newPhrases("no stars, negative stars, less than one star, less than 1 star")
)

// mentionAt returns the mention that starts at w[i], if there is one.
func (w words) mentionAt(i int) (mention, bool) {
	if r := readRow(w[i]); r.length > 0 {
		return rowMention(r, i)
	}
	if length := noStars.at(w, i); length > 0 {
		return mention{start: i, end: i + length, stars: lowest, isOffScale: true}, true
	}
	score, ok := w.numberAt(i)
	if !ok {
		return mention{}, false
	}
	end := i + 1
	if length := halves.at(w, end); length > 0 {
		score += 0.5
		end += length
	}
	// The second number of "from 5 stars to 1" has no unit of its own.
	hasUnit := w.at(i-1) == "to" && starUnits.has(w.at(i-2))
	skipUnit := func() {
		if starUnits.has(w.at(end)) {
			hasUnit = true
			end++
		}
	}
	skipUnit()
	var scale float64
	if length := outOf.at(w, end); length > 0 {
		scale, _ = w.numberAt(end + length)
		if scale != 5 && scale != 10 && scale != 100 {
			return mention{}, false
		}
		end += length + 1
		skipUnit()
	}

	m := mention{start: i, end: end, isSingular: w[end-1] == "star" || w[end-1] == "*"}
	switch {
	case scale != 0:
		if !hasUnit {
			m.form = fraction
		}
		m.stars = min(fullScale, scaled(score, scale))
		m.isOffScale = hasUnit && (score == 0 || score > scale)
		// "11/10" and "100/10" are praise, but "25/10" is a date.
		return m, score <= scale || hasUnit || (scale == 10 && (score == 11 || score >= 100))
	case hasUnit:
		m.stars = min(fullScale, scaled(score, fullScale))
		m.isOffScale = score == 0 || score > fullScale
		m.isScaleUnclear = score > fullScale && score < 8
		return m, score <= 10 || math.Mod(score, 100) == 0
	default:
		return mention{}, false
	}
}

func rowMention(r row, i int) (mention, bool) {
	stars, err := r.parse(fullScale)
	places := math.Ceil(r.filled) + r.empty
	// A few stars with no empty ones beside them are as likely to be decoration.
	isScore := places == 5 || (places == 10 && r.empty > 0) || (places == 4 && r.empty == 0)
	return mention{start: i, end: i + 1, form: starRow, stars: stars}, isScore && err == nil && stars != 0
}

// numberAt reads the number at w[i]. One with a leading zero is part of a date.
func (w words) numberAt(i int) (float64, bool) {
	word := w.at(i)
	if len(word) > 1 && word[0] == '0' && isDigit(word[1]) {
		return 0, false
	}
	return parseNumber(word)
}
