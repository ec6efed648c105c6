package importer

import (
	"fmt"
	"time"

	"heaviside/cmd/heaviside/internal/ratefile"
	"heaviside/internal/rate"
)

// progressInterval is the least time between two lines of progress.
const progressInterval = time.Second

// reportTable says what was written to the currency table.
func (im Importer) reportTable(file *ratefile.File, table rate.Table, rateCount, roundedCount int) {
	for _, note := range file.Notes {
		fmt.Fprintln(im.Out, note)
	}
	newest := file.Newest()
	written := countRates(rateCount)
	if newest.Date != "" {
		written += " of " + newest.Date
	}
	fmt.Fprintf(im.Out, "Set %s in one transaction, as units for one %s.\n", written, table.Base)
	if file.Base != "" && file.Base != table.Base {
		fmt.Fprintf(im.Out, "Rebased from %[1]s to %[2]s, at %[3]s %[2]s for one %[1]s.\n", file.Base, table.Base, newest.Rates[table.Base].Units)
	}
	if roundedCount > 0 {
		scale := fmt.Sprintf("%d decimal places", table.Places)
		if table.Digits > 0 {
			scale += fmt.Sprintf(" and %d significant digits", table.Digits)
		}
		fmt.Fprintf(im.Out, "Rounded %d of them half-even to %s, the scale of the table's column.\n", roundedCount, scale)
	}
}

// reportHistory says what was written to the history.
func (im Importer) reportHistory(file *ratefile.File, rateCount int) {
	dates := file.Days[0].Date
	if len(file.Days) > 1 {
		dates = fmt.Sprintf("%d days, %s to %s,", len(file.Days), file.Days[0].Date, file.Newest().Date)
	}
	fmt.Fprintf(im.Out, "Put %s for %s into the history as published, for one %s.\n", countRates(rateCount), dates, file.Base)
}

// progressReporter returns a function to call after each batch.
// It writes a line after the first batch of several, and then at most one line in each progressInterval.
func (im Importer) progressReporter(total int) func(done int) {
	var reportedAt time.Time
	return func(done int) {
		if done < total && time.Since(reportedAt) >= progressInterval {
			reportedAt = time.Now()
			fmt.Fprintf(im.Progress, "history: %d of %d rates (%d%%)\n", done, total, 100*done/total)
		}
	}
}

func countRates(n int) string {
	if n == 1 {
		return "1 rate"
	}
	return fmt.Sprintf("%d rates", n)
}
