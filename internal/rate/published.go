package rate

import "strings"

const (
	// Euro is the currency in which the European Central Bank publishes.
	Euro Symbol = "EUR"
	// MaxPublishedLength is the maximum length of a published rate, in characters.
	MaxPublishedLength = 40
)

// ParsePublished is [Parse] for a figure that was stored as [Decimal.String] wrote it. It is several times faster for those.
func ParsePublished(text string) (Decimal, error) {
	endsInZeroDecimal := strings.HasSuffix(text, "0") && strings.Contains(text, ".")
	if len(text) <= MaxPublishedLength && IsPlain(text) && text[0] != '-' && text != "0" && !endsInZeroDecimal {
		return Decimal{text}, nil
	}
	return Parse(text)
}

// Published is the body of POST /history: daily rates as their publisher gave them.
type Published struct {
	Base Symbol `json:"base"`
	// Days maps a date, such as "2024-01-31", to that day's rates.
	Days map[string]Set `json:"days,omitempty"`
	// Quotes is like Days, for figures that need not be for one unit of the base.
	Quotes map[string]Quotes `json:"quotes,omitempty"`
	// Import is the [Import.ID] under which these days can be undone, and File and Reason are that import's.
	Import string `json:"import,omitempty"`
	File   string `json:"file,omitempty"`
	Reason string `json:"reason,omitempty"`
	// DryRun changes nothing. Force stores figures that differ implausibly from the stored ones.
	DryRun bool `json:"dry_run,omitempty"`
	Force  bool `json:"force,omitempty"`
}

// Stored is the response to POST /history.
type Stored struct {
	// Count is how many rates the request had.
	Count int `json:"count"`
	// Newest is the latest day that the history has from the request's source, if any.
	Newest string `json:"newest,omitempty"`
	// Added counts the figures that the history lacked, and Replaced those that it had with another value.
	Added    int `json:"added"`
	Replaced int `json:"replaced"`
	// Examples has up to 20 of the replaced or implausible figures, the implausible ones first, as units for one of the base.
	Examples []Difference `json:"examples,omitempty"`
	// Implausible counts the figures that need force. A request that has any, and is neither forced nor a dry run, gets 422.
	Implausible int `json:"implausible,omitempty"`
	// Notes are sentences for the user.
	Notes []string `json:"notes,omitempty"`
}

// Withdrawn is the response to POST /history/imports/ID/undo. It counts published figures.
type Withdrawn struct {
	Removed  int `json:"removed"`
	Restored int `json:"restored"`
}
