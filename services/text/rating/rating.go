// Package rating reads the score that a reviewer gives, from a stars field ([Parse]) or from the review's text ([InText]).
package rating

import "heaviside/services/text/sentiment"

// Stars is a score on a scale of five. Zero means that there is no score.
type Stars float64

const (
	fullScale = 5
	// lowest stands for a score of zero, such as "0/10", which would otherwise mean that there is none.
	lowest Stars = 0.01
)

// Label returns Negative for at most two stars, Positive for at least four, and Neutral between them or without a score.
func (s Stars) Label() sentiment.Label {
	switch {
	case s >= 4:
		return sentiment.Positive
	case s > 0 && s <= 2:
		return sentiment.Negative
	default:
		return sentiment.Neutral
	}
}

// scaled converts a score that is out of scale.
func scaled(score, scale float64) Stars { return max(lowest, Stars(score*fullScale/scale)) }

var numberWords = map[string]float64{
	"zero": 0, "one": 1, "two": 2, "three": 3, "four": 4, "five": 5, "six": 6, "seven": 7, "eight": 8, "nine": 9, "ten": 10,
}
