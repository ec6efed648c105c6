package rating

import (
	"math"
	"unicode/utf8"
)

// A row is a run of star characters, such as "★★★½☆".
type row struct {
	filled, empty float64
	// length is in bytes.
	length int
}

// readRow reads the row at the start of text. Single spaces may separate its stars. Its length is 0 if there is none.
func readRow(text string) row {
	var r row
	for next := 0; next < len(text); {
		char, size := utf8.DecodeRuneInString(text[next:])
		next += size
		switch {
		case char == '★' || char == '⭐' || char == '🌟':
			r.filled++
		case char == '☆' || char == '✩':
			r.empty++
		case r.length == 0:
			return r
		case char == '½':
			r.filled += 0.5
		case char == '\uFE0F': // This asks for the star before it to be drawn as an emoji.
		case char == ' ' && next == r.length+1:
			continue
		default:
			return r
		}
		r.length = next
	}
	return r
}

// parse converts a row that is a whole field. Empty stars show the scale, and without them it is outOf.
func (r row) parse(outOf float64) (Stars, error) {
	if r.empty > 0 {
		outOf = max(fullScale, math.Ceil(r.filled)+r.empty)
	}
	return parseBare(r.filled, outOf)
}
