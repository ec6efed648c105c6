package importer

import (
	"context"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"time"

	"heaviside/cmd/heaviside/internal/ratefile"
	"heaviside/internal/rate"
)

const (
	// batchRates is how many rates go to the history service in one request, unless one day has more.
	// It keeps the request within the limit on a body's size.
	batchRates = 5000
	// maxExamples limits the history's figures that a report lists.
	maxExamples = 20
	// progressInterval is the least time between two lines of progress.
	progressInterval = time.Second
)

// historyBatches divides the file's dated days into requests, oldest first.
// A batch holds only whole days, so a failure never leaves half a day stored.
func historyBatches(file *ratefile.File, base rate.Symbol, request rate.Import) []rate.Published {
	var batches []rate.Published
	inBatch := 0
	for _, day := range file.Days {
		quotes := day.Rates
		if _, listsBase := quotes[base]; listsBase {
			quotes = maps.Clone(quotes)
			delete(quotes, base)
		}
		if day.Date == "" || len(quotes) == 0 {
			continue
		}
		if len(batches) == 0 || inBatch+len(quotes) > batchRates {
			batches = append(batches, rate.Published{
				Base: base, Quotes: map[string]rate.Quotes{},
				Import: request.ID, File: request.File, Reason: request.Reason, Force: request.Force,
			})
			inBatch = 0
		}
		batches[len(batches)-1].Quotes[day.Date] = quotes
		inBatch += len(quotes)
	}
	return batches
}

// checkHistory sends each batch as a dry run. It returns the sum of the answers, and the batches that would change something.
func (im Importer) checkHistory(ctx context.Context, batches []rate.Published) (sum rate.Stored, newBatches []rate.Published, err error) {
	reportProgress := im.progressReporter("checked", len(batches))
	for i, batch := range batches {
		trial := batch
		trial.DryRun = true
		var stored rate.Stored
		if err := im.history().call(ctx, http.MethodPost, "/history", trial, &stored); err != nil {
			return rate.Stored{}, nil, err
		}
		if stored.Added+stored.Replaced+stored.Implausible > 0 {
			newBatches = append(newBatches, batch)
		}
		sum.Notes, sum.Newest = stored.Notes, stored.Newest // These are the same for each batch.
		sum.Count += stored.Count
		sum.Added += stored.Added
		sum.Replaced += stored.Replaced
		sum.Implausible += stored.Implausible
		sum.Examples = append(sum.Examples, stored.Examples...)
		reportProgress(i + 1)
	}
	sum.Examples = implausibleFirst(sum.Examples)
	sum.Examples = sum.Examples[:min(len(sum.Examples), maxExamples)]
	return sum, newBatches, nil
}

// sendHistory stores batches that have passed the dry run.
func (im Importer) sendHistory(ctx context.Context, batches []rate.Published) error {
	reportProgress := im.progressReporter("stored", len(batches))
	for i, batch := range batches {
		// Judged again, a batch would be compared with the one before it, and a real devaluation could stop the import half-way.
		batch.Force = true
		if err := im.history().call(ctx, http.MethodPost, "/history", batch, &rate.Stored{}); err != nil {
			return err
		}
		reportProgress(i + 1)
	}
	return nil
}

// progressReporter returns a function to call after each batch.
// It writes a line after the first batch of several, and then at most one line in each progressInterval.
func (im Importer) progressReporter(verb string, total int) func(done int) {
	var reportedAt time.Time
	return func(done int) {
		if im.Progress != nil && done < total && time.Since(reportedAt) >= progressInterval {
			reportedAt = time.Now()
			fmt.Fprintf(im.Progress, "history: %s %d%%\n", verb, 100*done/total)
		}
	}
}

// implausibleFirst returns the differences with the implausible ones at the front, and otherwise in the same order.
func implausibleFirst(differences []rate.Difference) []rate.Difference {
	others := slices.DeleteFunc(slices.Clone(differences), func(d rate.Difference) bool { return d.Implausible })
	return append(implausibleOnly(differences), others...)
}

func implausibleOnly(differences []rate.Difference) []rate.Difference {
	return slices.DeleteFunc(slices.Clone(differences), func(d rate.Difference) bool { return !d.Implausible })
}
