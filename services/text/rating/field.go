package rating

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

// ErrScale is in the error for a bare number that does not fit the scale, which suggests that its source uses another.
var ErrScale = errors.New("not on the scale")

// maxFieldBytes is far more than any way to write a rating takes.
const maxFieldBytes = 64

const fieldNumber = `(\d+(?:[.,]\d+)?|[a-z]+)`

// fieldPattern matches "4", "4 stars", "4-star", "4★", "4/5" and "4.0 out of 5 stars". It captures the score and the scale.
var fieldPattern = regexp.MustCompile(
	`^(?:rated )?` + fieldNumber + `(?: stars?)?(?:(?: ?/ ?| out of | of )` + fieldNumber + `)?(?:[ _-]?(?:stars?|★|⭐\x{FE0F}?|\*))?$`)

// Parse reads a stars field: a number such as 4, "4,5" or "FIVE", a score with its scale such as "8/10" or
// "4.0 out of 5 stars", or a row of star characters. outOf is the scale of a number that names none, and 0 means 5.
//
// An empty value, a bare 0 and a placeholder such as "N/A" mean that there is no rating, and give 0.
func Parse(value string, outOf float64) (Stars, error) {
	if len(value) == 1 && outOf == 0 && '1' <= value[0] && value[0] <= '5' {
		return Stars(value[0] - '0'), nil // Nearly every field is one digit, and the pattern takes far longer.
	}
	value = strings.TrimSpace(value)
	if len(value) > maxFieldBytes {
		return 0, fmt.Errorf("a value of %d bytes is too long for a rating", len(value))
	}
	plain := strings.Join(strings.Fields(strings.ToLower(value)), " ")
	switch plain {
	case "", "-", "n/a", "na", "nan", "null", "none", "unrated", "not rated", "star_rating_unspecified":
		return 0, nil
	}
	if score, err := strconv.ParseFloat(plain, 64); err == nil && score < 0 {
		return parseBare(score, outOf)
	}
	if row := readRow(plain); row.length == len(plain) {
		return row.parse(cmp.Or(outOf, fullScale))
	}
	if parts := fieldPattern.FindStringSubmatch(plain); parts != nil {
		score, hasScore := parseNumber(parts[1])
		scale, hasScale := parseNumber(parts[2])
		switch {
		case hasScore && parts[2] == "":
			return parseBare(score, outOf)
		case hasScore && hasScale && (scale == 0 || score > scale):
			return 0, fmt.Errorf("%q is not a rating: the score must be within its scale", value)
		case hasScore && hasScale:
			return scaled(score, scale), nil
		}
	}
	return 0, fmt.Errorf(`%q is not a rating such as 4, "4.5", "8/10" or "4 stars"`, value)
}

// parseBare converts a score that does not name its scale.
func parseBare(score, outOf float64) (Stars, error) {
	scale := cmp.Or(outOf, fullScale)
	switch {
	case score == 0:
		return 0, nil
	// Unless the scale is known, 0.9 is more likely to be out of 1 than out of 5.
	case score > scale || score < 0 || (score < 1 && outOf == 0):
		return 0, fmt.Errorf("%g is %w of 1 to %g", score, ErrScale, scale)
	default:
		return scaled(score, scale), nil
	}
}

// parseNumber reads a number word in lower case, or digits with a decimal point or comma.
func parseNumber(text string) (float64, bool) {
	if text == "" || text[0] < '0' || text[0] > '9' {
		number, ok := numberWords[text]
		return number, ok
	}
	number, err := strconv.ParseFloat(strings.Replace(text, ",", ".", 1), 64)
	return number, err == nil
}
