package history

import (
	"context"
	"database/sql"
	"maps"
	"net/http"
	"slices"

	"github.com/labstack/echo/v4"

	"heaviside/internal/rate"
)

// postUndo serves POST /history/imports/ID/undo. It removes the figures that an import added, and restores those that it replaced.
func (s *Service) postUndo(ctx context.Context, c echo.Context) (any, error) {
	// The body is the same as for the updater, which records the reason. Nothing here needs force.
	var body rate.Undo
	if c.Request().ContentLength != 0 {
		if err := rate.ReadJSON(c.Request().Body, &body); err != nil {
			return nil, httpErrorf(http.StatusBadRequest, "%v", err)
		}
	}
	importID := c.Param("id")
	if err := checkImportID(importID); err != nil {
		return nil, err
	}
	granted, err := s.hasOptionalTables(ctx)
	if err != nil {
		return nil, err
	}
	if !granted {
		return nil, httpErrorf(http.StatusServiceUnavailable, "the history has no record of imports until you run: %s", s.missingGrants())
	}
	var result rate.Withdrawn
	err = s.withQuotesLocked(ctx, func(ctx context.Context, tx *sql.Tx) error {
		plan, err := planUndo(ctx, tx, importID)
		if err != nil {
			return err
		}
		result = plan.count()
		if body.DryRun {
			return nil
		}
		return plan.apply(ctx, tx)
	})
	return result, err
}

// undoPlan is what it takes to undo one import.
type undoPlan struct {
	importID string
	// edits is keyed by source.
	edits map[rate.Symbol][]edit
	// relinked has the entries of later imports that replaced a figure of this one. Such a figure
	// stays as it is, and undoing the later import will restore what was there before both.
	relinked map[*journalEntry]bool
}

func planUndo(ctx context.Context, tx *sql.Tx, importID string) (undoPlan, error) {
	plan := undoPlan{importID: importID, edits: map[rate.Symbol][]edit{}, relinked: map[*journalEntry]bool{}}
	days, err := readJournal(ctx, tx, importID)
	if err != nil {
		return plan, err
	}
	for _, entries := range days {
		plan.addDay(entries)
	}
	for base, edits := range plan.edits {
		stored, err := quoteStore{db: tx, granted: true}.days(ctx, base, edits[0].date, edits[len(edits)-1].date, nil)
		if err != nil {
			return plan, err
		}
		for i, e := range edits {
			if day, found := slices.BinarySearchFunc(stored, publishedDay{date: e.date}, compareDays); found {
				edits[i].before = stored[day].figures[e.symbol].Quote
			}
		}
	}
	return plan, nil
}

// addDay plans for one day, whose entries are oldest first.
func (p undoPlan) addDay(entries []*journalEntry) {
	// earlier has the symbols that the import was the last to write so far, with the figures that they had before.
	earlier := rate.Quotes{}
	for _, entry := range entries {
		for _, name := range entry.symbols {
			symbol := rate.Symbol(name)
			before, isOwn := earlier[symbol]
			switch {
			case entry.importID == p.importID && !isOwn:
				earlier[symbol] = entry.replaced[symbol]
			case entry.importID != p.importID && isOwn:
				delete(earlier, symbol)
				delete(entry.replaced, symbol)
				if before.IsValid() {
					entry.replaced[symbol] = before
				}
				p.relinked[entry] = true
			}
		}
	}
	base, date := entries[0].base, entries[0].date
	for _, symbol := range slices.Sorted(maps.Keys(earlier)) {
		p.edits[base] = append(p.edits[base], edit{date: date, symbol: symbol, after: earlier[symbol]})
	}
}

func (p undoPlan) count() (count rate.Withdrawn) {
	for _, edits := range p.edits {
		for _, e := range edits {
			if e.after.IsValid() {
				count.Restored++
			} else {
				count.Removed++
			}
		}
	}
	return count
}

func (p undoPlan) apply(ctx context.Context, tx *sql.Tx) error {
	for base, edits := range p.edits {
		if err := applyEdits(ctx, tx, base, edits); err != nil {
			return err
		}
	}
	for entry := range p.relinked {
		const update = "UPDATE heaviside_replaced_quotes SET replaced = ? WHERE id = ?"
		if _, err := tx.ExecContext(ctx, update, jsonText(entry.replaced), entry.id); err != nil {
			return err
		}
	}
	_, err := tx.ExecContext(ctx, "DELETE FROM heaviside_replaced_quotes WHERE import_id = ?", p.importID)
	return err
}
