package rate

import "regexp"

// These are the limits of an import's id, and of the reason for any change, in characters.
const (
	MaxImportIDLength = 40
	MaxReasonLength   = 200
)

var importIDCharacters = regexp.MustCompile(`^[A-Za-z0-9-]+$`)

// IsImportID reports whether text can be an [Import.ID].
func IsImportID(text string) bool {
	return len(text) <= MaxImportIDLength && importIDCharacters.MatchString(text)
}

// Import is the body of POST /imports: the latest figures of a file, or a list with no date.
type Import struct {
	// ID names the import in the updater and in the history, so that both can undo it. It is 1 to 40 letters, digits or hyphens.
	ID     string `json:"id"`
	File   string `json:"file,omitempty"`
	Reason string `json:"reason,omitempty"`
	// Base is the currency in which the source publishes. If it is empty, the quotes are in the table's base.
	Base Symbol `json:"base,omitempty"`
	// Date is empty for a list with no date, which counts as today's.
	Date   string `json:"date,omitempty"`
	Quotes Quotes `json:"quotes"`
	// Dates has the day of each quote that is of an earlier day than Date.
	Dates map[Symbol]string `json:"dates,omitempty"`
	// PresumedDate is the source's latest day in the history. A table that has no published dates is presumed to be of that day.
	PresumedDate string `json:"presumed_date,omitempty"`
	// DryRun changes nothing. Force applies rates that are older than the table's, or that move implausibly.
	DryRun bool `json:"dry_run,omitempty"`
	Force  bool `json:"force,omitempty"`
}

// Undo is the body of POST /imports/ID/undo.
type Undo struct {
	Reason string `json:"reason,omitempty"`
	// DryRun changes nothing. Force also restores rates that have changed since the import.
	DryRun bool `json:"dry_run,omitempty"`
	Force  bool `json:"force,omitempty"`
}

// Difference is what an import, or undoing one, does to one rate.
type Difference struct {
	Symbol Symbol `json:"symbol"`
	// Old is zero for a new rate, and New for a removed one.
	Old Decimal `json:"old,omitzero"`
	New Decimal `json:"new,omitzero"`
	// Date is the day that Old was of, if that is known.
	Date string `json:"date,omitempty"`
	// Implausible is set if the move is too large to be made without force.
	Implausible bool `json:"implausible,omitempty"`
}

// Verdict says what became of an import, or what would in a dry run.
type Verdict string

// Only Applied changes the table.
const (
	Applied Verdict = "applied"
	// Unchanged means that the table already has all that the import would write.
	Unchanged Verdict = "unchanged"
	// Older means that the table has later rates. The import is still listed, since its days go to the history.
	Older       Verdict = "older"
	Implausible Verdict = "implausible"
)

// ImportResult is the response to POST /imports and to POST /imports/ID/undo. Its rates are in the table's base.
type ImportResult struct {
	Verdict Verdict `json:"verdict"`
	Table   Table   `json:"table"`
	// TableDate is the latest day that the table's rates were of beforehand, if that is known.
	TableDate string `json:"table_date,omitempty"`
	// Differences is sorted by symbol.
	Differences []Difference `json:"differences"`
	// Retired lists the currencies that stay in the table, marked as retired. Kept lists the others that it leaves as they are.
	Retired []Symbol `json:"retired,omitempty"`
	Kept    []Symbol `json:"kept,omitempty"`
	// Notes are sentences for the user.
	Notes []string `json:"notes,omitempty"`
	Token string   `json:"token,omitempty"`
}

// ImportRecord is an entry in the response to GET /imports, which lists the newest first.
type ImportRecord struct {
	ID     string `json:"id"`
	File   string `json:"file,omitempty"`
	Reason string `json:"reason,omitempty"`
	Date   string `json:"date,omitempty"`
	// Time is when the import ran, in RFC 3339.
	Time string `json:"time"`
	// Changed counts the live rates that it changed.
	Changed int  `json:"changed"`
	Undone  bool `json:"undone,omitempty"`
}
