// Package importer loads a file of rates through running services.
package importer

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"slices"

	"heaviside/cmd/heaviside/internal/ratefile"
	"heaviside/internal/rate"
)

// batchRates keeps a request for the history within the limit on a body.
const batchRates = 5000

// Importer says where to send a file.
type Importer struct {
	// URL is the updater's, and HistoryURL the history service's.
	URL, HistoryURL string
	// Token, if any, is the services' bearer token.
	Token string
	// Out gets a report of what was done.
	Out io.Writer
	// Progress is told how many of the rates are in the history so far.
	Progress func(done, total int)
}

// Import sets the table to the file's newest day, in one transaction, and puts
// every dated day into the history. Whatever can refuse the file does so before
// anything changes, and doing it all again changes nothing.
func (im Importer) Import(ctx context.Context, file *ratefile.File) error {
	var table rate.Table
	if err := im.callUpdater(ctx, http.MethodGet, "/table", nil, &table); err != nil {
		return err
	}
	if table.Base == "" {
		return errors.New("--url does not name Heaviside's updater")
	}
	newest := file.Days[len(file.Days)-1]
	rates, rounded, err := rebase(newest, file.Base, table)
	if err != nil {
		return err
	}
	var before rate.Stored
	if newest.Date != "" {
		// Sending no days shows that the history is there and takes our writes.
		if before, err = im.publish(ctx, rate.Published{Base: file.Base}); err != nil {
			return err
		}
	}
	var receipt struct{ Token string }
	if err := im.callUpdater(ctx, http.MethodPut, "/currencies", rates, &receipt); err != nil {
		return withLine(err, newest)
	}
	im.report(file, table, len(rates), rounded)
	if before.Newest > newest.Date {
		fmt.Fprintf(im.Out, "Note: the history has a later day, %s, than the one that the table now holds.\n", before.Newest)
	}
	if newest.Date != "" {
		if err := im.publishAll(ctx, file); err != nil {
			return fmt.Errorf("the table is set, but the history has only part of the file; run the import again: %w", err)
		}
	}
	if receipt.Token != "" {
		fmt.Fprintf(im.Out, "Read them with /currencies?after=%s\n", receipt.Token)
	}
	return nil
}

// rebase gives a day's rates for one of the table's base, as the table can keep them, and counts those that it rounded.
func rebase(day ratefile.Day, from rate.Symbol, table rate.Table) (rates rate.Set, rounded int, err error) {
	rates, divisor := maps.Clone(day.Rates), rate.One
	if from != "" {
		rates[from] = rate.One
		if divisor = rates[table.Base]; divisor == (rate.Decimal{}) {
			return nil, 0, fmt.Errorf("line %d: the newest rates have none for %s, the table's base, so they cannot be rebased from %s; add it, or start the services with another --base",
				slices.Min(slices.Collect(maps.Values(day.Lines))), table.Base, from)
		}
	} else if own, ok := rates[table.Base]; ok && own != rate.One {
		return nil, 0, fmt.Errorf("line %d: %[2]s is the table's base, so its rate must be 1, not %[3]s; if the rates are for one of another currency, name it in a base column, as with the header symbol,rate,base and the row GBP,0.87,EUR",
			day.Lines[table.Base], table.Base, own)
	}
	for _, symbol := range slices.Sorted(maps.Keys(rates)) {
		exact := rates[symbol].Over(divisor)
		if rates[symbol] = table.Fit(exact); rates[symbol] == (rate.Decimal{}) {
			line, ok := day.Lines[symbol]
			if !ok { // the file's base has no figure of its own
				line = day.Lines[table.Base]
			}
			return nil, 0, fmt.Errorf("line %d: %s would be 0 at the %d decimal places that the table keeps; remove it, or widen the rate column", line, symbol, table.Places)
		}
		if rates[symbol].Rat().Cmp(exact) != 0 {
			rounded++
		}
	}
	return rates, rounded, nil
}

func (im Importer) report(file *ratefile.File, table rate.Table, count, rounded int) {
	for _, note := range file.Notes {
		fmt.Fprintln(im.Out, note)
	}
	newest, of := file.Days[len(file.Days)-1], ""
	if newest.Date != "" {
		of = " of " + newest.Date
	}
	fmt.Fprintf(im.Out, "Set %s%s in one transaction, as units for one %s.\n", counted(count, "rate"), of, table.Base)
	if file.Base != "" && file.Base != table.Base {
		fmt.Fprintf(im.Out, "Rebased from %[1]s to %[2]s, at %[3]s %[2]s for one %[1]s.\n", file.Base, table.Base, newest.Rates[table.Base])
	}
	scale := fmt.Sprintf("%d decimal places", table.Places)
	if table.Digits > 0 {
		scale += fmt.Sprintf(" and %d significant digits", table.Digits)
	}
	if rounded > 0 {
		fmt.Fprintf(im.Out, "Rounded %d of them half-even to %s, the scale of the table's column.\n", rounded, scale)
	}
}

func counted(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprint(n, " ", noun)
}

// publishAll sends whole days, oldest first, so that no day is ever half there.
func (im Importer) publishAll(ctx context.Context, file *ratefile.File) error {
	var total, done, pending int
	for _, day := range file.Days {
		total += len(day.Rates)
	}
	batch := rate.Published{Base: file.Base, Days: map[string]rate.Set{}}
	for i, day := range file.Days {
		batch.Days[day.Date] = day.Rates
		if pending += len(day.Rates); pending < batchRates && i < len(file.Days)-1 {
			continue
		}
		if _, err := im.publish(ctx, batch); err != nil {
			return err
		}
		done, pending = done+pending, 0
		clear(batch.Days)
		im.Progress(done, total)
	}
	dates := file.Days[0].Date
	if n := len(file.Days); n > 1 {
		dates = fmt.Sprintf("%d days, %s to %s,", n, dates, file.Days[n-1].Date)
	}
	fmt.Fprintf(im.Out, "Put %s for %s into the history as published, for one %s.\n", counted(total, "rate"), dates, file.Base)
	return nil
}
