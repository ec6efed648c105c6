package history

import (
	"context"
	"database/sql"
	"encoding/json"
	"slices"
	"strings"

	"heaviside/internal/rate"
	"heaviside/internal/sqlrows"
)

// journalEntry is a row of heaviside_replaced_quotes: what one request wrote on one day of one source.
// The journal says where a published figure came from, and lets an import be undone.
type journalEntry struct {
	id       int64
	base     rate.Symbol
	date     string
	importID string
	symbols  []string
	// replaced has the earlier figures of those symbols that had one.
	replaced rate.Quotes
}

// writeJournal records a request's edits, which are in order of date.
func writeJournal(ctx context.Context, tx *sql.Tx, body rate.Published, edits []edit) error {
	origin := jsonText(rate.Origin{Via: rate.ViaImport, Import: body.Import, File: body.File, Reason: body.Reason})
	var rows [][]any
	var symbols []string
	replaced := rate.Quotes{}
	for i, e := range edits {
		symbols = append(symbols, string(e.symbol))
		if e.before.IsValid() {
			replaced[e.symbol] = e.before
		}
		if i == len(edits)-1 || edits[i+1].date != e.date {
			rows = append(rows, []any{string(body.Base), e.date, body.Import, origin, strings.Join(symbols, ","), jsonText(replaced)})
			symbols, replaced = nil, rate.Quotes{}
		}
	}
	return execRows(ctx, tx, "INSERT INTO heaviside_replaced_quotes (base, day, import_id, origin, symbols, replaced) VALUES %s", rows)
}

// readJournal returns all entries for the days on which an import wrote. Each day's entries are together, oldest first.
func readJournal(ctx context.Context, tx *sql.Tx, importID string) ([][]*journalEntry, error) {
	const query = `SELECT id, base, day, import_id, symbols, replaced FROM heaviside_replaced_quotes
		JOIN (SELECT DISTINCT base, day FROM heaviside_replaced_quotes WHERE import_id = ?) AS written USING (base, day) ORDER BY base, day, id`
	var days [][]*journalEntry
	previous := &journalEntry{}
	err := sqlrows.Each(ctx, tx, query, []any{importID}, func(row *sqlrows.Result) error {
		entry := &journalEntry{}
		var symbols string
		var replaced []byte
		if err := row.Scan(&entry.id, &entry.base, &entry.date, &entry.importID, &symbols, &replaced); err != nil {
			return err
		}
		entry.symbols = strings.Split(symbols, ",")
		if entry.base != previous.base || entry.date != previous.date {
			days = append(days, nil)
		}
		days[len(days)-1] = append(days[len(days)-1], entry)
		previous = entry
		return json.Unmarshal(replaced, &entry.replaced)
	})
	return days, err
}

// origins returns, by date, the origin of the latest write of any of the symbols in a source.
// A figure that is older than the journal has none.
func (q quoteStore) origins(ctx context.Context, base rate.Symbol, first, last string, symbols ...rate.Symbol) (map[string]*rate.Origin, error) {
	if !q.granted {
		return nil, nil
	}
	const query = "SELECT day, origin FROM heaviside_replaced_quotes WHERE base = ? AND day BETWEEN ? AND ? AND "
	args := []any{string(base), first, last}
	for _, symbol := range symbols {
		args = append(args, string(symbol))
	}
	hasSymbol := "(" + strings.Join(slices.Repeat([]string{"FIND_IN_SET(?, symbols)"}, len(symbols)), " OR ") + ")"
	byDate, byText := map[string]*rate.Origin{}, map[string]*rate.Origin{}
	err := sqlrows.Each(ctx, q.db, query+hasSymbol+" ORDER BY day, id", args, func(row *sqlrows.Result) error {
		cells, err := row.Cells()
		if err != nil {
			return err
		}
		origin := byText[string(cells[1])]
		if origin == nil {
			err = json.Unmarshal(cells[1], &origin)
			byText[string(cells[1])] = origin
		}
		byDate[string(cells[0])] = origin
		return err
	})
	return byDate, err
}
