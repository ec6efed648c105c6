package rate

// minFullDay is the fewest currencies that can be nearly all of a list that has one more.
const minFullDay = 4

// IsNearlyAll reports whether part is at least 80% of whole.
func IsNearlyAll(part, whole int) bool { return 5*part >= 4*whole }

// IsFullDay reports whether a day has enough of its source's usual number of currencies to show that those it lacks are retired.
func IsFullDay(count, usualCount int) bool {
	return count >= minFullDay && IsNearlyAll(count, usualCount)
}
