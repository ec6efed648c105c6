package updater

import (
	"encoding/json"
	"math/big"
	"time"

	"heaviside/internal/rate"
)

// row is a row of the currency table. Its JSON is what heaviside_import_rows keeps.
type row struct {
	// Rate is in plain units. It is empty if the column is NULL, or is not a number.
	Rate string `json:"rate"`
	rate.Fixing
	// Undated and ListSize are those of [rate.Detail].
	Undated  bool `json:"undated,omitempty"`
	ListSize int  `json:"list_size,omitempty"`
	// written is [rate.Detail.Written], or 0 for a row with no valid detail.
	written int64
}

// rows maps each symbol to its row.
type rows map[rate.Symbol]row

// parseRow reads the text of a row's rate and detail columns.
func parseRow(thousandths, detailText string) row {
	stored, err := rate.ParseStored(thousandths)
	if err != nil {
		return row{}
	}
	parsed := row{Rate: toPlain(stored).String()}
	if known, isValid := rate.ParseDetail([]byte(detailText), parsed.Rate); isValid {
		parsed = row{Rate: parsed.Rate, Fixing: known.Fixing, Undated: known.Undated, ListSize: known.ListSize, written: known.Written}
	}
	return parsed
}

// value returns the rate, or zero if there is none.
func (r row) value() rate.Decimal {
	value, _ := rate.ParseStored(r.Rate)
	return value
}

// usableValue returns the rate, or zero if it is not positive. Only plain SQL can store such a rate.
func (r row) usableValue() rate.Decimal {
	value, _ := rate.Parse(r.Rate)
	return value
}

// isPublished reports whether the rate came from a day that a source has published.
func (r row) isPublished() bool { return r.Base != "" && !r.Undated }

// isQuotedIn reports whether the row has a figure of a source that publishes in the given currency.
func (r row) isQuotedIn(base rate.Symbol) bool { return r.Base == base && r.Quote.IsValid() }

// detailJSON returns the text of the detail column.
func (r row) detailJSON(origin rate.Origin, now time.Time) string {
	return jsonText(rate.Detail{Rate: r.value(), Written: now.UnixMicro(), Fixing: r.Fixing, Origin: origin, Undated: r.Undated, ListSize: r.ListSize})
}

// jsonText marshals a value of a type that cannot fail to marshal.
func jsonText(value any) string {
	text, _ := json.Marshal(value)
	return string(text)
}

// toPlain converts thousandths to plain units, exactly.
func toPlain(thousandths rate.Decimal) rate.Decimal {
	return rate.Round(new(big.Rat).Quo(thousandths.Rat(), big.NewRat(1000, 1)), len(thousandths.String())+3)
}

// dateOf returns the date in UTC, in the form 2024-01-31.
func dateOf(moment time.Time) string { return moment.UTC().Format(time.DateOnly) }
