package history

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"maps"
	"net/http"
	"slices"
	"unicode/utf8"

	"github.com/labstack/echo/v4"

	"heaviside/internal/rate"
)

// maxFileLength limits an import's file name or URL, in characters.
const maxFileLength = 2000

func checkImportID(id string) error {
	if !rate.IsImportID(id) {
		return httpErrorf(http.StatusBadRequest, "the import's id %.60q is not 1 to %d letters, digits or hyphens", id, rate.MaxImportIDLength)
	}
	return nil
}

// postPublished serves POST /history. It stores daily figures in one transaction,
// and replaces any that the same source already has for the same day and symbol.
func (s *Service) postPublished(ctx context.Context, c echo.Context) (any, error) {
	var body rate.Published
	err := rate.ReadJSON(c.Request().Body, &body)
	if errors.As(err, new(*http.MaxBytesError)) {
		return nil, httpErrorf(http.StatusRequestEntityTooLarge, "%v; send fewer days at a time", err)
	}
	if err != nil {
		return nil, httpErrorf(http.StatusBadRequest, "%v", err)
	}
	given, err := givenFigures(body)
	if err != nil {
		return nil, err
	}
	store, err := s.quoteStore(ctx)
	if err != nil {
		return nil, err
	}
	if !store.granted && slices.ContainsFunc(given, func(e edit) bool { return !isForOneEuro(body.Base, e.after) }) {
		return nil, httpErrorf(http.StatusServiceUnavailable, "the history can keep only figures for one euro until you run: %s", s.missingGrants())
	}
	var result rate.Stored
	if len(given) > 0 {
		err = s.withQuotesLocked(ctx, func(ctx context.Context, tx *sql.Tx) error {
			result, err = storeFigures(ctx, tx, store.granted, body, given)
			return err
		})
		if err != nil {
			return nil, err
		}
	}
	if !store.granted && body.Import != "" {
		result.Notes = []string{"The history cannot undo an import until you run: " + s.missingGrants()}
	}
	covered, err := store.coverage(ctx)
	result.Newest = covered[body.Base][body.Base].last
	return result, err
}

// storeFigures compares the given figures with the stored ones. Unless the request is a dry run, it writes those that differ.
func storeFigures(ctx context.Context, tx *sql.Tx, granted bool, body rate.Published, given []edit) (rate.Stored, error) {
	edits, result, err := quoteStore{db: tx, granted: granted}.compare(ctx, body.Base, given)
	if err != nil || body.DryRun {
		return result, err
	}
	if result.Implausible > 0 && !body.Force {
		example := result.Examples[0]
		return result, httpErrorf(http.StatusUnprocessableEntity,
			`nothing was stored, because %d of the figures are implausible: %s would be %s for one %s, but was %s on %s; "force":true stores them`,
			result.Implausible, example.Symbol, example.New, body.Base, example.Old, example.Date)
	}
	if err := applyEdits(ctx, tx, body.Base, edits); err != nil || !granted {
		return result, err
	}
	return result, writeJournal(ctx, tx, body, edits)
}

// givenFigures validates a request, and returns its figures as edits that add them, by date and then by symbol.
func givenFigures(body rate.Published) ([]edit, error) {
	switch {
	case body.Base == "":
		return nil, httpErrorf(http.StatusBadRequest, `the base is missing; send {"base":"EUR","days":{"2024-01-31":{"USD":"1.0837"}}}`)
	case utf8.RuneCountInString(body.File) > maxFileLength:
		return nil, httpErrorf(http.StatusBadRequest, "the file's name is over %d characters long", maxFileLength)
	case utf8.RuneCountInString(body.Reason) > rate.MaxReasonLength:
		return nil, httpErrorf(http.StatusBadRequest, "the reason is over %d characters long", rate.MaxReasonLength)
	}
	if err := checkImportID(body.Import); err != nil && body.Import != "" {
		return nil, err
	}
	var given []edit
	dates := slices.AppendSeq(slices.Collect(maps.Keys(body.Days)), maps.Keys(body.Quotes))
	slices.Sort(dates)
	for _, date := range slices.Compact(dates) {
		if !rate.IsPlausibleDate(date) {
			return nil, httpErrorf(http.StatusBadRequest, "%.40q is not a date such as 2024-01-31, between 1900 and today", date)
		}
		start := len(given)
		for symbol, units := range body.Days[date] {
			if _, twice := body.Quotes[date][symbol]; twice {
				return nil, httpErrorf(http.StatusBadRequest, "%s on %s is in both days and quotes", symbol, date)
			}
			given = append(given, edit{date: date, symbol: symbol, after: rate.Quote{Units: units, Per: rate.One}})
		}
		for symbol, quote := range body.Quotes[date] {
			given = append(given, edit{date: date, symbol: symbol, after: quote})
		}
		slices.SortFunc(given[start:], func(a, b edit) int { return cmp.Compare(a.symbol, b.symbol) })
	}
	for _, e := range given {
		switch {
		case e.symbol == body.Base:
			return nil, httpErrorf(http.StatusBadRequest, "%s has a rate for the base, %s; leave it out", e.date, e.symbol)
		case !e.after.IsValid():
			return nil, httpErrorf(http.StatusBadRequest, "the quote of %s on %s needs both units and per", e.symbol, e.date)
		case max(len(e.after.Units.String()), len(e.after.Per.String())) > rate.MaxPublishedLength:
			return nil, httpErrorf(http.StatusBadRequest, "the rate of %s on %s is over %d characters long", e.symbol, e.date, rate.MaxPublishedLength)
		}
	}
	return given, nil
}
