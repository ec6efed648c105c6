// Package importer implements `heaviside import`, which loads a file of rates through the HTTP APIs of running services.
//
// Each currency's latest figure goes to the updater, which converts it to the currency table's base. All of its dated days go to
// the history service, exactly as they were published. Both judge the file in a dry run before either changes anything.
//
// Start with [Importer.Import]. A [Source] reads a file or fetches a URL, and a [Feed] imports one on a schedule.
package importer

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"strings"
	"time"

	"heaviside/cmd/heaviside/internal/ratefile"
	"heaviside/internal/rate"
)

// Importer says where and how to send a file's rates.
type Importer struct {
	// UpdaterURL is the address of the updater.
	UpdaterURL string
	// HistoryURL is the address of the history service. It defaults to UpdaterURL.
	HistoryURL string
	// Token is the services' bearer token, if they have one.
	Token string
	// Client calls the services. It defaults to [http.DefaultClient].
	Client *http.Client
	// Progress, unless it is nil, receives lines of progress while a large file is sent to the history service.
	Progress io.Writer

	// DryRun changes nothing. Force overrides the services' refusals. Reason is recorded with each change.
	DryRun, Force bool
	Reason        string
}

// Outcome is what an import did, or would do.
type Outcome struct {
	// ID is empty if nothing was changed.
	ID string
	// Hypothetical is set for a dry run and for a refused file.
	Hypothetical bool

	name  string
	file  *ratefile.File
	table rate.ImportResult
	// history is the sum of the history's answers to the dry run. It is zero for a list with no date.
	history rate.Stored
	// canUndo is false if the updater has no record of the import, as when it lacks the grants to keep one.
	canUndo bool
}

// errImplausible is wrapped by the error about a file that needs force.
var errImplausible = errors.New("the file is implausible")

// Import writes the file's latest figures to the currency table, in one transaction, and then puts every dated day into the history.
// Every check that can reject the file happens before anything changes. Importing the same file again is harmless.
//
// The file is recorded under the given name. If it is refused as implausible, the error comes with an outcome that shows why.
func (im Importer) Import(ctx context.Context, name string, file *ratefile.File) (*Outcome, error) {
	latest, dates := latestFigures(file)
	request := rate.Import{
		ID: newID(), File: name, Reason: im.Reason, Force: im.Force,
		Base: file.Base, Date: latest.Date, Quotes: latest.Rates, Dates: dates,
	}
	outcome := &Outcome{name: name, file: file, Hypothetical: true}

	trial := request
	trial.DryRun = true
	var err error
	outcome.table, err = im.postImport(ctx, trial, latest)
	if err != nil {
		return nil, err
	}
	var newBatches []rate.Published
	outcome.history, newBatches, err = im.checkHistory(ctx, historyBatches(file, outcome.base(), request))
	if err != nil {
		return nil, err
	}
	// The updater may have nowhere to keep dates, so it judges the file again if the history knows of a later day.
	if outcome.history.Newest > request.Date {
		request.PresumedDate, trial.PresumedDate = outcome.history.Newest, outcome.history.Newest
		if outcome.table, err = im.postImport(ctx, trial, latest); err != nil {
			return nil, err
		}
	}
	if outcome.table.Verdict == rate.Implausible || outcome.history.Implausible > 0 && !im.Force {
		return outcome, outcome.refusal()
	}
	outcome.Hypothetical = im.DryRun
	if im.DryRun || outcome.table.Verdict != rate.Applied && len(newBatches) == 0 {
		return outcome, nil
	}

	// The updater lists the import even if only the history gains by it, so that it can be undone.
	outcome.table, err = im.postImport(ctx, request, latest)
	if err != nil {
		return nil, err
	}
	if outcome.table.Verdict == rate.Implausible { // The table has changed since the dry run.
		outcome.Hypothetical = true
		return outcome, outcome.refusal()
	}
	if err := im.sendHistory(ctx, newBatches); err != nil {
		return nil, fmt.Errorf("the table is done, but the history lacks part of the file; "+
			"run the import again, or take it back with --undo %s: %w", request.ID, err)
	}
	outcome.ID = request.ID
	_, err = im.findRecord(ctx, request.ID)
	outcome.canUndo = err == nil
	return outcome, nil
}

// newID returns an id that is short enough to type, such as 20240131-k3j7x2qa.
func newID() string {
	return time.Now().UTC().Format("20060102-") + strings.ToLower(rand.Text()[:8])
}

// base returns the currency in which the file's rates are quoted.
func (o *Outcome) base() rate.Symbol { return cmp.Or(o.file.Base, o.table.Table.Base) }

func (im Importer) postImport(ctx context.Context, request rate.Import, day ratefile.Day) (rate.ImportResult, error) {
	var result rate.ImportResult
	if err := im.updater().call(ctx, http.MethodPost, "/imports", request, &result); err != nil {
		return result, explainInFile(err, day)
	}
	if result.Verdict == "" {
		return result, errors.New("--url does not name Heaviside's updater")
	}
	return result, nil
}

func (im Importer) updater() client {
	return im.newClient(im.UpdaterURL, "start `heaviside up`, or name the updater with --url")
}

func (im Importer) history() client {
	return im.newClient(cmp.Or(im.HistoryURL, im.UpdaterURL), "name the history service with --history-url, as in http://127.0.0.1:8093")
}

func (im Importer) newClient(url, addressHint string) client {
	return client{http: cmp.Or(im.Client, http.DefaultClient), url: url, token: im.Token, addressHint: addressHint}
}

// rejectedSymbol matches a symbol in the updater's message about a rate that it cannot take.
var rejectedSymbol = regexp.MustCompile(` (?:for|of|give) ([A-Z0-9]+)\b`)

// explainInFile adds to the updater's error what only the importer knows: the line of the rejected rate, and the flag that would help.
func explainInFile(err error, day ratefile.Day) error {
	if strings.HasSuffix(err.Error(), "must name their own base") {
		err = fmt.Errorf("%w; pass --file-base, or add a base column", err)
	}
	for _, match := range rejectedSymbol.FindAllStringSubmatch(err.Error(), -1) {
		if line, ok := day.Lines[rate.Symbol(match[1])]; ok {
			return fmt.Errorf("line %d: %s: %w", line, match[1], err)
		}
	}
	return err
}
