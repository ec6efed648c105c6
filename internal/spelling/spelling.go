// Package spelling helps to suggest the name that a user meant.
package spelling

import "strings"

// Distance returns the Levenshtein distance between two strings, in bytes.
func Distance(from, to string) int {
	// previous[j] is the distance between from[:i] and to[:j]. current is the same for from[:i+1].
	previous := make([]int, len(to)+1)
	current := make([]int, len(to)+1)
	for j := range previous {
		previous[j] = j
	}
	for i := range len(from) {
		current[0] = i + 1
		for j := range len(to) {
			substitution := previous[j]
			if from[i] != to[j] {
				substitution++
			}
			current[j+1] = min(substitution, current[j]+1, previous[j+1]+1)
		}
		previous, current = current, previous
	}
	return previous[len(to)]
}

// Nearest returns the candidate that name is probably a misspelling of, or "". It ignores letter case.
func Nearest(name string, candidates []string) string {
	const maxDistance = 2
	best := ""
	bestDistance := maxDistance + 1
	for _, candidate := range candidates {
		// The second condition keeps a short candidate from being suggested for any short word.
		distance := Distance(strings.ToLower(name), strings.ToLower(candidate))
		if distance < bestDistance && distance < len(candidate)/2 {
			best, bestDistance = candidate, distance
		}
	}
	return best
}
