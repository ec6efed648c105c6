package updater

// This file has the routes that run and list imports. plan.go decides what an import does.

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"time"

	"github.com/labstack/echo/v4"

	"heaviside/internal/rate"
)

// maxFileLength is how many characters of a file's name are kept. Every imported row repeats the name.
const maxFileLength = 300

// postImport handles POST /imports.
func (s *Service) postImport(c echo.Context) (any, error) {
	var request rate.Import
	if err := rate.ReadJSON(c.Request().Body, &request); err != nil {
		return nil, badRequestError{err}
	}
	options, err := parseImportOptions(c, request.Reason, request.Force)
	if err != nil {
		return nil, err
	}
	request.Reason, request.Force = options.reason, options.force
	if name := []rune(request.File); len(name) > maxFileLength {
		request.File = string(name[:maxFileLength-1]) + "…"
	}
	if err := validateImport(request, s.base); err != nil {
		return nil, badRequestError{err}
	}
	return s.changeTable(c.Request().Context(), func(ctx context.Context, tx *transaction, table rate.Table, live rows) (rate.ImportResult, error) {
		if err := options.preconditions.check("", live); err != nil {
			return rate.ImportResult{}, err
		}
		return runImport(ctx, tx, request, table, live)
	})
}

// parseImportOptions is [parseOptions] for a body that can also ask for force.
func parseImportOptions(c echo.Context, bodyReason string, bodyForce bool) (writeOptions, error) {
	options, err := parseOptions(c, bodyReason)
	options.force = options.force || bodyForce
	return options, err
}

func validateImport(request rate.Import, tableBase rate.Symbol) error {
	switch {
	case !rate.IsImportID(request.ID):
		return fmt.Errorf("the import's id must be 1 to 40 letters, digits or hyphens, not %.50q", request.ID)
	case !isOneLine(request.File):
		return errors.New("the file's name must have no control characters")
	case request.Date != "" && !rate.IsPlausibleDate(request.Date):
		return fmt.Errorf("the date must be a day from 1900 to tomorrow, in the form 2024-01-31, not %.40q", request.Date)
	case request.PresumedDate != "" && !rate.IsPlausibleDate(request.PresumedDate):
		return fmt.Errorf("presumed_date must be a day from 1900 to tomorrow, in the form 2024-01-31, not %.40q", request.PresumedDate)
	case len(request.Quotes) == 0 || len(request.Quotes) > maxRates:
		return fmt.Errorf(`the import has %d quotes and must have 1 to %d, as in "quotes":{"GBP":{"units":"0.78","per":1}}`, len(request.Quotes), maxRates)
	}
	for _, symbol := range slices.Sorted(maps.Keys(request.Quotes)) {
		quote := request.Quotes[symbol]
		switch {
		case !quote.IsValid():
			return fmt.Errorf("the quote of %s needs both units and per", symbol)
		case quote.Units == quote.Per:
		case symbol == request.Base:
			return fmt.Errorf("the rates are said to be for one %s, but they give it the rate %s; check their base", symbol, shortDecimal(quote.Rat()))
		case symbol == tableBase && request.Base == "":
			return fmt.Errorf("the rates give %s, the table's base, the rate %s, so they must name their own base", symbol, shortDecimal(quote.Rat()))
		}
	}
	for symbol, date := range request.Dates {
		if !rate.IsPlausibleDate(date) || date > request.Date || !request.Quotes[symbol].IsValid() {
			return fmt.Errorf("each entry of dates must be for one of the quotes, and be a day up to the import's date, but %s has %.40q", symbol, date)
		}
	}
	return nil
}

// changeTable runs an import or an undo in a transaction that has locked the whole table. body may return its result with [errDiscard].
func (s *Service) changeTable(
	ctx context.Context, body func(context.Context, *transaction, rate.Table, rows) (rate.ImportResult, error),
) (result rate.ImportResult, err error) {
	if err := s.prepareErr.Load(); err != nil {
		return result, *err
	}
	if err := s.refreshSchema(ctx); err != nil { // The user may just have run the statement that the last import advised.
		return result, err
	}
	table, err := s.describeTable(ctx)
	if err != nil {
		return result, err
	}
	written, err := s.write(ctx, func(ctx context.Context, tx *transaction) error {
		live, err := tx.lockTable(ctx)
		if err != nil {
			return err
		}
		result, err = body(ctx, tx, table, live)
		result.Notes = append(result.Notes, s.advise(tx.schema)...)
		return err
	})
	result.Token = written.Token
	return result, err
}

func runImport(ctx context.Context, tx *transaction, request rate.Import, table rate.Table, live rows) (rate.ImportResult, error) {
	isDryRun := request.DryRun
	request.DryRun = false
	requestHash := rate.ETag([]byte(jsonText(request)))
	earlier, err := findRepeat(ctx, tx, request.ID, requestHash)
	if err != nil {
		return rate.ImportResult{}, err
	}
	if earlier != nil {
		return earlier.result, nil
	}

	now := time.Now()
	presumed, err := presumeDate(ctx, tx, request, live)
	if err != nil {
		return rate.ImportResult{}, err
	}
	lastFigures, err := readLastFigures(ctx, tx, request, table, live)
	if err != nil {
		return rate.ImportResult{}, err
	}
	imported, err := tx.importedDays(ctx, cmp.Or(request.Base, table.Base))
	if err != nil {
		return rate.ImportResult{}, err
	}
	planned, err := planImport(request, table, live, knownDates{today: dateOf(now), undatedRows: presumed, lastFigures: lastFigures, imported: imported})
	if err != nil {
		return rate.ImportResult{}, err
	}
	result := planned.result
	if !tx.schema.hasDetail && !tx.schema.hasJournal && result.Verdict == rate.Applied && len(result.Differences) == 0 {
		result.Verdict = rate.Unchanged // Only details would change, and there is nowhere to keep them.
	}
	// A dry run writes too, and is rolled back, so that it finds a rate that the table cannot take.
	origin := rate.Origin{Via: rate.ViaImport, Import: request.ID, File: request.File, Reason: request.Reason}
	if err := tx.apply(ctx, planned.changes, origin); err != nil {
		return result, err
	}
	if isDryRun || result.Verdict == rate.Implausible {
		return result, errDiscard
	}
	// A dated import is listed even if it changed no rate, since the history may have taken its days.
	if !tx.schema.hasJournal || (result.Verdict != rate.Applied && request.Date == "") {
		return result, nil
	}
	record := rate.ImportRecord{
		ID: request.ID, File: request.File, Reason: request.Reason, Date: request.Date,
		Time: now.UTC().Format(time.RFC3339), Changed: len(result.Differences),
	}
	return result, tx.addImport(ctx, journalEntry{record: record, result: result, requestHash: requestHash}, planned.changes)
}

// findRepeat returns the journal's entry if this request has run before. It fails if the id has been used in another way.
func findRepeat(ctx context.Context, tx *transaction, id, requestHash string) (*journalEntry, error) {
	if !tx.schema.hasJournal {
		return nil, nil
	}
	entry, err := tx.findImport(ctx, id)
	switch {
	case err != nil || entry == nil:
		return nil, err
	case entry.record.Undone:
		return nil, refuse(http.StatusConflict, "the import %s was undone; to run it again, give it a new id", id)
	case entry.requestHash != requestHash:
		return nil, refuse(http.StatusConflict, "the id %s belongs to another import, which ran at %s", id, entry.record.Time)
	default:
		return entry, nil
	}
}

// getImports handles GET /imports.
func (s *Service) getImports(c echo.Context) error {
	if err := s.prepareErr.Load(); err != nil {
		return echo.NewHTTPError(http.StatusServiceUnavailable, (*err).Error())
	}
	records, err := s.listImports(c.Request().Context())
	switch {
	case isSchemaError(err):
		return echo.NewHTTPError(http.StatusConflict, s.noJournalError().Error())
	case err != nil:
		return echo.NewHTTPError(http.StatusServiceUnavailable, fmt.Sprintf("MySQL did not list the imports: %v", err))
	default:
		return c.JSON(http.StatusOK, echo.Map{"imports": records})
	}
}

func (s *Service) noJournalError() error {
	return refuse(http.StatusConflict, "the updater keeps no record of imports, because it cannot use its own tables; %s, and restart it", s.grantAdvice())
}
