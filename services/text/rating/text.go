package rating

import "strings"

// InText returns the score that the reviewer gives in text, or 0 if there is none.
func InText(text string) Stars {
	if !strings.Contains(text, "/10") && !strings.Contains(text, "star") {
		return 0
	}
	stars, _ := Parse(text, 0) // A text that is more than a score has none.
	return stars
}
