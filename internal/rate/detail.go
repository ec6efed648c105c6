package rate

import "encoding/json"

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
	// Anchor is the figure for the table's base by which Quote was divided to give the rate.
	// It is zero if the source publishes in the table's base, and for a figure from the history's published days.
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
	// ListSize is the number of figures in the import that gave the rate, or in an earlier one from that source if it was much longer.
	// It tells the currencies of a short list from those of another publisher with the same base.
	ListSize int `json:"list_size,omitempty"`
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

// Day is the response to GET /days/DATE: the prices that were in force at the end of that day.
type Day struct {
	Prices map[Symbol]Price `json:"prices"`
}
