package rate

// A date is text in the form 2024-01-31, and is a day in UTC. Such dates sort correctly as text.

import "time"

// UnknownGap is the number of days to assume between two rates if the date of either is unknown.
const UnknownGap = 365

// IsDate reports whether text is a date in the form 2024-01-31.
func IsDate(text string) bool {
	_, err := time.Parse(time.DateOnly, text)
	return err == nil
}

// Tomorrow returns the next date in UTC. It is the latest date that can have
// published rates, because it may already have begun in another time zone.
func Tomorrow() string { return time.Now().UTC().AddDate(0, 0, 1).Format(time.DateOnly) }

// IsPlausibleDate reports whether text is a date between 1900 and [Tomorrow].
func IsPlausibleDate(text string) bool { return IsDate(text) && text >= "1900" && text <= Tomorrow() }

// Midnight returns the start of a valid date.
func Midnight(date string) time.Time {
	start, _ := time.Parse(time.DateOnly, date)
	return start
}

// AddDays returns the date that is a number of days after a valid one.
func AddDays(date string, days int) string {
	return Midnight(date).AddDate(0, 0, days).Format(time.DateOnly)
}

// DaysApart returns the distance between two dates, or [UnknownGap] if one is unknown.
func DaysApart(a, b string) int {
	if !IsDate(a) || !IsDate(b) {
		return UnknownGap
	}
	return int(Midnight(b).Sub(Midnight(a)).Abs() / (24 * time.Hour))
}
