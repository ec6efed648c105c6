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

// Difference is a symbol for which the reader is certainly wrong. A side with no rate has "".
type Difference struct {
	Symbol, Table, Reader string
}

// Report is the outcome of one comparison.
type Report struct {
	// Rows counts the table's rates.
	Rows        int
	Differences []Difference
	// Undecided lists the symbols that could not be held still for long enough.
	Undecided []string
	// Incomplete is the reader's own reason to think that it lacks rows.
	Incomplete string

	clientID string
}

func (r *Report) sort() {
	slices.SortFunc(r.Differences, func(a, b Difference) int { return strings.Compare(a.Symbol, b.Symbol) })
	slices.Sort(r.Undecided)
}

// Print writes the report as text that is safe on a terminal.
func (r *Report) Print(out io.Writer) error {
	w := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	if len(r.Differences) > 0 {
		fmt.Fprintln(w, "SYMBOL\tTABLE\tREADER")
	}
	for _, d := range r.Differences {
		fmt.Fprintf(w, "%s\t%s\t%s\n", show(d.Symbol), cmp.Or(d.Table, "absent"), cmp.Or(d.Reader, "absent"))
	}
	for _, symbol := range r.Undecided {
		fmt.Fprintf(w, "undecided: %s stayed locked, or the reader took over %s to catch up with it\n", show(symbol), MaxHold)
	}
	if r.Incomplete != "" {
		fmt.Fprintf(w, "the reader calls itself incomplete: %.300q\n", r.Incomplete)
	}
	if len(r.Differences)+len(r.Undecided) == 0 {
		fmt.Fprintf(w, "the reader equals the table (rows: %d)\n", r.Rows)
	} else {
		fmt.Fprintf(w, "rows: %d, different: %d, undecided: %d\n", r.Rows, len(r.Differences), len(r.Undecided))
	}
	return w.Flush()
}

// show quotes any key but an ordinary symbol, so that look-alikes and control characters can be seen.
func show(key string) string {
	if ordinary(key) {
		return key
	}
	return strconv.QuoteToASCII(key)
}

func ordinary(key string) bool {
	symbol, err := rate.ParseSymbol(key)
	return err == nil && string(symbol) == key
}
