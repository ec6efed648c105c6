// Package importer implements `heaviside import`, which loads a file of rates through the HTTP APIs of running services.
//
// The file's newest day goes to the updater, converted to the currency table's base and precision.
// All of its dated days go to the history service, exactly as they were published. Start with [Importer.Import].
package importer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"regexp"

	"heaviside/cmd/heaviside/internal/ratefile"
	"heaviside/internal/rate"
)

// batchRates is about how many rates go to the history service in one request. It keeps the request within the limit on a body's size.
const batchRates = 5000

// Importer says where to send a file's rates.
type Importer struct {
	// UpdaterURL is the address of the updater.
	UpdaterURL string
	// HistoryURL is the address of the history service. It defaults to UpdaterURL.
	HistoryURL string
	// Token is the services' bearer token, if they have one.
	Token string
	// Out receives a report of what was done.
	Out io.Writer
	// Progress receives lines of progress while a large file is sent to the history service.
	Progress io.Writer
}

// Import writes the file's newest day to the currency table, in one transaction, and then puts every dated day into the history.
// Every check that can reject the file happens before anything changes. Importing the same file again is harmless.
func (im Importer) Import(ctx context.Context, file *ratefile.File) error {
	var table rate.Table
	if err := im.updater().call(ctx, http.MethodGet, "/table", nil, &table); err != nil {
		return err
	}
	if table.Base == "" {
		return errors.New("--url does not name Heaviside's updater")
	}
	newest := file.Newest()
	rates, roundedCount, err := rebase(newest, file.Base, table)
	if err != nil {
		return err
	}

	hasDates := newest.Date != ""
	var historyBefore rate.Stored
	if hasDates {
		// A request with no days checks that the history service is reachable and accepts our writes.
		historyBefore, err = im.postHistory(ctx, rate.Published{Base: file.Base})
		if err != nil {
			return err
		}
	}

	var receipt struct{ Token string }
	if err := im.updater().call(ctx, http.MethodPut, "/currencies", rates, &receipt); err != nil {
		return addLineNumber(err, newest)
	}
	im.reportTable(file, table, len(rates), roundedCount)
	if historyBefore.Newest > newest.Date {
		fmt.Fprintf(im.Out, "Note: the history has a later day, %s, than the one that the table now holds.\n", historyBefore.Newest)
	}

	if hasDates {
		if err := im.sendHistory(ctx, file); err != nil {
			return fmt.Errorf("the table is set, but the history has only part of the file; run the import again: %w", err)
		}
	}
	if receipt.Token != "" {
		fmt.Fprintf(im.Out, "Read them with /currencies?after=%s\n", receipt.Token)
	}
	return nil
}

// sendHistory sends all the file's days, oldest first. A batch holds only whole days, so a failure never leaves half a day stored.
func (im Importer) sendHistory(ctx context.Context, file *ratefile.File) error {
	total := 0
	for _, day := range file.Days {
		total += len(day.Rates)
	}
	reportProgress := im.progressReporter(total)
	batch := rate.Published{Base: file.Base, Quotes: map[string]rate.Quotes{}}
	var sent, inBatch int
	for i, day := range file.Days {
		batch.Quotes[day.Date] = day.Rates
		inBatch += len(day.Rates)
		isLastDay := i == len(file.Days)-1
		if inBatch < batchRates && !isLastDay {
			continue
		}
		if _, err := im.postHistory(ctx, batch); err != nil {
			return err
		}
		sent += inBatch
		inBatch = 0
		clear(batch.Quotes)
		reportProgress(sent)
	}
	im.reportHistory(file, total)
	return nil
}

func (im Importer) postHistory(ctx context.Context, days rate.Published) (rate.Stored, error) {
	var stored rate.Stored
	err := im.history().call(ctx, http.MethodPost, "/history", days, &stored)
	return stored, err
}

func (im Importer) updater() client {
	return client{url: im.UpdaterURL, token: im.Token, addressHint: "start `heaviside up`, or name the updater with --url"}
}

func (im Importer) history() client {
	return client{
		url:         cmp.Or(im.HistoryURL, im.UpdaterURL),
		token:       im.Token,
		addressHint: "name the history service with --history-url, as in http://127.0.0.1:8093",
	}
}

// rejectedSymbol matches the end of the updater's message about a rate that the table cannot store.
var rejectedSymbol = regexp.MustCompile(` for ([A-Z0-9]+)$`)

// addLineNumber puts the line of the rejected rate in front of the updater's error, if the error names a symbol of the day.
func addLineNumber(err error, day ratefile.Day) error {
	match := rejectedSymbol.FindStringSubmatch(err.Error())
	if match == nil {
		return err
	}
	symbol := rate.Symbol(match[1])
	line, ok := day.Lines[symbol]
	if !ok {
		return err
	}
	return fmt.Errorf("line %d: %s: %w", line, symbol, err)
}
