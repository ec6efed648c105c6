package rate

import (
	"encoding/json"
	"math/big"
)

// DetailColumn is the column of the currency table that holds a [Detail] as JSON text. A table may lack it.
const DetailColumn = "detail"

// Via says what wrote a rate.
type Via string

// The updater writes the first three. A change with no detail of its own came from SQL.
const (
	ViaAPI    Via = "api"
	ViaImport Via = "import"
	ViaUndo   Via = "undo"
	ViaSQL    Via = "sql"
)

// Origin says where a change came from.
type Origin struct {
	Via Via `json:"via,omitempty"`
	// Import is the id of the import that made the change, or that was undone. File is that import's file or URL.
	Import string `json:"import,omitempty"`
	File   string `json:"file,omitempty"`
	Reason string `json:"reason,omitempty"`
}

// Fixing says what day a rate is of, and from which published figure it was derived.
type Fixing struct {
	// Date has the form 2024-01-31. It is empty if it is not known.
	Date string `json:"date,omitempty"`
	// Quote is the published figure, and Base is the currency in which its source publishes. Only an import sets them.
	Base  Symbol `json:"base,omitempty"`
	Quote Quote  `json:"quote,omitzero"`
	// Anchor is set only for the currency in which the source publishes. It is the source's figure for the table's base.
	// The base's own row has that figure too, but can be deleted, or be taken over by another source.
	Anchor Quote `json:"anchor,omitzero"`
	// Retired is set if the source has since published a full day without this currency.
	Retired bool `json:"retired,omitempty"`
}

// Detail is what the updater knows about a rate that it wrote.
type Detail struct {
	// Rate is the rate that the detail describes, in plain units. An UPDATE in plain SQL leaves the old detail in the row, and this shows it.
	Rate Decimal `json:"rate"`
	// Written is the time of the write, in Unix microseconds. It makes each write's detail differ from the one before.
	Written int64 `json:"written"`
	Fixing
	Origin
	// Undated is set if the rate came from a list with no date, so that Date is only the day of its import.
	Undated bool `json:"undated,omitempty"`
}

// ParseDetail reads the detail column of a row that has the given rate, in plain units.
// It returns false if the text is not a detail, or describes another rate.
func ParseDetail(text []byte, rate string) (Detail, bool) {
	var detail Detail
	if json.Unmarshal(text, &detail) != nil || detail.Rate.IsZero() || detail.Rate.String() != rate {
		return Detail{}, false
	}
	return detail, true
}

// Price is one currency's rate in the table's base, with what is known about it.
type Price struct {
	// Rate is zero for a published figure on a day that has none for the table's base.
	Rate Decimal `json:"rate,omitzero"`
	Fixing
}

// CrossRate returns the units of one currency that one unit of another buys. If the same source published both, it
// divides the published figures, which no rounding has touched, and published is true. It returns nil if neither way is possible.
func CrossRate(from, to Price) (cross *big.Rat, published bool) {
	switch {
	case from.Base != "" && from.Base == to.Base && from.Quote.IsValid() && to.Quote.IsValid():
		return new(big.Rat).Quo(to.Quote.Rat(), from.Quote.Rat()), true
	case from.Rate.IsZero() || to.Rate.IsZero():
		return nil, false
	default:
		return to.Rate.DividedBy(from.Rate), false
	}
}

// Day is the response to GET /days/DATE: the prices that were in force at the end of that day.
type Day struct {
	Prices map[Symbol]Price `json:"prices"`
}
