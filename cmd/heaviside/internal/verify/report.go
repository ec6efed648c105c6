package verify

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"

	"heaviside/internal/rate"
)

// Difference is a symbol for which the reader is certainly wrong. Table and Reader
// are the two rates, and are empty on a side that has no rate for the symbol.
type Difference struct {
	Symbol, Table, Reader string
}

// Report is the outcome of one comparison.
type Report struct {
	// Rows is the number of rates in the table.
	Rows        int
	Differences []Difference
	// Undecided lists the symbols that could not be locked for long enough to compare them.
	Undecided []string
	// Incomplete is the reason, if the reader gives one, why it may lack rows.
	Incomplete string

	// clientID identifies the tailer that feeds the reader.
	clientID string
}

func (r *Report) sort() {
	slices.SortFunc(r.Differences, func(a, b Difference) int { return strings.Compare(a.Symbol, b.Symbol) })
	slices.Sort(r.Undecided)
}

// Print writes the report as text that is safe on a terminal.
func (r *Report) Print(out io.Writer) error {
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	if len(r.Differences) > 0 {
		fmt.Fprintln(table, "SYMBOL\tTABLE\tREADER")
	}
	for _, d := range r.Differences {
		fmt.Fprintf(table, "%s\t%s\t%s\n", displayKey(d.Symbol), cmp.Or(d.Table, "absent"), cmp.Or(d.Reader, "absent"))
	}
	for _, symbol := range r.Undecided {
		fmt.Fprintf(table, "undecided: %s stayed locked, or the reader took over %s to catch up with it\n", displayKey(symbol), maxLockTime)
	}
	if r.Incomplete != "" {
		fmt.Fprintf(table, "the reader calls itself incomplete: %.300q\n", r.Incomplete)
	}
	if len(r.Differences)+len(r.Undecided) == 0 {
		fmt.Fprintf(table, "the reader equals the table (rows: %d)\n", r.Rows)
	} else {
		fmt.Fprintf(table, "rows: %d, different: %d, undecided: %d\n", r.Rows, len(r.Differences), len(r.Undecided))
	}
	return table.Flush()
}

// displayKey quotes any key that is not a valid symbol, so that look-alikes and control characters can be seen.
func displayKey(key string) string {
	if isValidSymbol(key) {
		return key
	}
	return strconv.QuoteToASCII(key)
}

// isValidSymbol reports whether a key is a symbol as the updater would store it.
func isValidSymbol(key string) bool {
	symbol, err := rate.ParseSymbol(key)
	return err == nil && string(symbol) == key
}
