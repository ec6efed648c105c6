package rate

import "time"

const (
	// Euro is the base currency of published rates, since the European Central Bank publishes them.
	Euro Symbol = "EUR"
	// MaxPublishedLength is the maximum length of a published rate, in characters.
	MaxPublishedLength = 40
)

// Tomorrow returns the next date in UTC, in the form 2024-01-31. It is the latest date
// that can have published rates, because it may already have begun in another time zone.
func Tomorrow() string { return time.Now().UTC().AddDate(0, 0, 1).Format(time.DateOnly) }

// IsPlausibleDate reports whether a date in the form 2024-01-31 is between 1900 and [Tomorrow].
// Dates in that form sort correctly as text.
func IsPlausibleDate(date string) bool { return date >= "1900" && date <= Tomorrow() }

// Published is the body of POST /history: daily rates as their publisher gave them.
type Published struct {
	Base Symbol `json:"base"`
	// Days maps a date, such as "2024-01-31", to that day's rates.
	Days map[string]Set `json:"days"`
}

// Stored is the response to POST /history.
type Stored struct {
	// Count is how many rates the request had.
	Count int `json:"count"`
	// Newest is the latest published day that the history has, if any.
	Newest string `json:"newest,omitempty"`
}
