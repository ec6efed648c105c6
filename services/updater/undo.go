package updater

import (
	"context"
	"fmt"
	"maps"
	"net/http"
	"slices"

	"github.com/labstack/echo/v4"

	"heaviside/internal/rate"
)

// postUndo handles POST /imports/ID/undo.
func (s *Service) postUndo(c echo.Context) (any, error) {
	var request rate.Undo
	if c.Request().ContentLength != 0 {
		if err := rate.ReadJSON(c.Request().Body, &request); err != nil {
			return nil, badRequestError{err}
		}
	}
	options, err := parseImportOptions(c, request.Reason, request.Force)
	if err != nil {
		return nil, err
	}
	request.Reason, request.Force = options.reason, options.force
	id := c.Param("id")
	if !rate.IsImportID(id) {
		return nil, noSuchImportError(id)
	}
	return s.changeTable(c.Request().Context(), func(ctx context.Context, tx *transaction, table rate.Table, live rows) (rate.ImportResult, error) {
		if !tx.schema.hasJournal {
			return rate.ImportResult{}, s.noJournalError()
		}
		if err := options.preconditions.check("", live); err != nil {
			return rate.ImportResult{}, err
		}
		return runUndo(ctx, tx, id, request, table, live)
	})
}

func noSuchImportError(id string) error {
	return refuse(http.StatusNotFound, "there is no import %.50q among the last %d, which are those that can be undone", id, keptImports)
}

func runUndo(ctx context.Context, tx *transaction, id string, request rate.Undo, table rate.Table, live rows) (rate.ImportResult, error) {
	entry, err := tx.findImport(ctx, id)
	if err != nil {
		return rate.ImportResult{}, err
	}
	if entry == nil {
		return rate.ImportResult{}, noSuchImportError(id)
	}
	imported, err := tx.importedChanges(ctx, entry)
	if err != nil {
		return rate.ImportResult{}, err
	}
	reverted, conflicts := planUndo(imported, live)
	if conflicts != nil && !request.Force {
		return rate.ImportResult{}, refuse(http.StatusConflict,
			"nothing was undone, because these rates have changed since the import: %s; undo any later import first, or force the undo", listSome(conflicts))
	}
	result := describeChanges(reverted, table, live)
	if entry.record.Undone {
		result.Notes = []string{fmt.Sprintf("The import %s was already undone.", id)}
	}
	if conflicts != nil {
		result.Notes = []string{fmt.Sprintf("These rates had changed since the import: %s.", listSome(conflicts))}
	}
	if err := tx.apply(ctx, reverted, rate.Origin{Via: rate.ViaUndo, Import: id, File: entry.record.File, Reason: request.Reason}); err != nil {
		return result, err
	}
	if request.DryRun {
		return result, errDiscard
	}
	tx.markUndone(entry)
	return result, nil
}

// planUndo returns the changes that put back the rows from before an import, and the symbols that something else has changed since.
func planUndo(imported changes, live rows) (reverted changes, conflicts []string) {
	reverted = changes{}
	for _, symbol := range slices.Sorted(maps.Keys(imported)) {
		current, c := live.find(symbol), imported[symbol]
		if sameRow(current, c.before) {
			continue
		}
		reverted[symbol] = change{before: current, after: c.before}
		// A row with no date has no detail to compare, as when the column was added after the import.
		hasOnlySameRate := current != nil && c.after != nil && current.Date == "" && current.Rate == c.after.Rate
		if !sameRow(current, c.after) && !hasOnlySameRate {
			conflicts = append(conflicts, string(symbol))
		}
	}
	return reverted, conflicts
}
