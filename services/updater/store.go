package updater

// This file has the statements that read and change the currency table.

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"heaviside/internal/rate"
	"heaviside/internal/sqlrows"
)

// lock reads and locks the rows of the given symbols, or the whole table if there are none. It locks an absent row too.
func (tx *transaction) lock(ctx context.Context, symbols ...rate.Symbol) (rows, error) {
	query := "SELECT symbol, CONCAT(rate), NULL FROM currency"
	if tx.schema.hasDetail {
		query = "SELECT symbol, CONCAT(rate), detail FROM currency"
	}
	if len(symbols) > 0 {
		query += " WHERE " + symbolIsOneOf(len(symbols))
	}
	found := rows{}
	err := sqlrows.EachText(ctx, tx, query+" ORDER BY symbol FOR UPDATE", symbolArgs(symbols), func(cells []string) {
		if cells[0] != "" {
			found[rate.Symbol(strings.ToUpper(cells[0]))] = parseRow(cells[1], cells[2])
		}
	})
	return found, err
}

// upsert writes rows and reads them back, in one round trip unless they are very many. It fails if the column would round a rate.
// Its errors give rates in the unit in which the client sent them.
//
// MySQL rounds a value to its column's scale without an error, even in strict mode. Reading the values back detects that
// for every column type, and still works after an ALTER TABLE.
func (tx *transaction) upsert(ctx context.Context, changed rows, origin rate.Origin, clientUnit unit) error {
	now := time.Now()
	// Rows are written, and so locked, in the order of their symbols, so that two of these transactions cannot deadlock.
	symbols := slices.Sorted(maps.Keys(changed))
	values := make([][]any, len(symbols))
	for i, symbol := range symbols {
		values[i] = []any{string(symbol), nil}
		if changed[symbol].Rate != "" {
			value, err := rate.ParseStored(changed[symbol].Rate)
			if err != nil {
				return fmt.Errorf("%w for %s: %w", errValueRejected, symbol, err)
			}
			values[i][1] = value.Thousandths().String()
		}
		if tx.schema.hasDetail {
			values[i] = append(values[i], changed[symbol].detailJSON(origin, now))
		}
	}
	for batch := range batches(values) {
		batchSymbols := symbols[:len(batch)]
		symbols = symbols[len(batch):]
		tx.queue(tx.upsertSQL(len(batch), origin.Via, dateOf(now), len(changed) == 1), slices.Concat(batch...)...)
		if err := tx.verify(ctx, batchSymbols, changed, clientUnit); err != nil {
			return explainValueError(ctx, tx.conn, err, batchSymbols, clientUnit)
		}
	}
	return nil
}

func (tx *transaction) upsertSQL(rowCount int, via rate.Via, today string, isSingleRate bool) string {
	const setRate = "symbol = VALUES(symbol), rate = VALUES(rate)"
	if !tx.schema.hasDetail {
		return "INSERT INTO currency (symbol, rate) VALUES " + repeatList("(?, ?)", rowCount) + " ON DUPLICATE KEY UPDATE " + setRate
	}
	newDetail := "VALUES(detail)"
	if via == rate.ViaAPI {
		// A row that already has this rate is left as it is if its detail is valid, and is of today or says what only an import knows.
		// But a write that names a retired currency alone brings it back. A detail's first member is its rate.
		const isValid = `SUBSTRING_INDEX(detail, ',', 1) = SUBSTRING_INDEX(VALUES(detail), ',', 1)`
		const isRetired = `LOCATE('"retired":', detail)`
		isCurrent := `(LOCATE('"date":"` + today + `"', detail) OR LOCATE('"quote":', detail))`
		staysAsItIs := isCurrent + " OR " + isRetired
		if isSingleRate {
			staysAsItIs = isCurrent + " AND NOT " + isRetired
		}
		newDetail = "IF(rate = VALUES(rate) AND " + isValid + " AND (" + staysAsItIs + "), detail, VALUES(detail))"
	}
	// Assignments run in order, so the first one still sees the old rate.
	return "INSERT INTO currency (symbol, rate, detail) VALUES " + repeatList("(?, ?, ?)", rowCount) +
		" ON DUPLICATE KEY UPDATE detail = " + newDetail + ", " + setRate
}

// verify checks that the table has exactly the wanted rates for the symbols.
func (tx *transaction) verify(ctx context.Context, symbols []rate.Symbol, wanted rows, clientUnit unit) error {
	query := "SELECT symbol, CONCAT(rate) FROM currency WHERE " + symbolIsOneOf(len(symbols))
	found, err := sqlrows.AllText(ctx, tx, query, symbolArgs(symbols)...)
	if err != nil {
		return err
	}
	for _, cells := range found {
		symbol := rate.Symbol(strings.ToUpper(cells[0]))
		stored, _ := rate.ParseStored(cells[1])
		if given := wanted[symbol].value().Thousandths(); stored != given {
			return fmt.Errorf("%w: its %s would round %s to %s for %s",
				errValueRejected, clientUnit.rateColumn(), clientUnit.format(given), clientUnit.format(stored), symbol)
		}
	}
	if len(found) != len(symbols) {
		return fmt.Errorf("%w: its symbol column does not keep a symbol as it was given", errValueRejected)
	}
	return nil
}

// insertDeletion and deletionTuple make up the statement that records who deleted a row.
const (
	insertDeletion = "INSERT INTO heaviside_deletions (symbol, rate, written, unix_time, origin)"
	deletionTuple  = "(?, ?, ?, UNIX_TIMESTAMP(), ?)"
)

// remove queues the deletion of rows that are locked, and records its origin for the history if the account may.
func (tx *transaction) remove(ctx context.Context, removed rows, origin rate.Origin) error {
	if len(removed) == 0 {
		return nil
	}
	symbols := slices.Sorted(maps.Keys(removed))
	if tx.schema.hasDeletions {
		originJSON := jsonText(origin)
		values := make([][]any, len(symbols))
		for i, symbol := range symbols {
			values[i] = []any{string(symbol), removed[symbol].Rate, removed[symbol].written, originJSON}
		}
		if err := tx.queueInsert(ctx, insertDeletion, deletionTuple, values); err != nil {
			return err
		}
	}
	tx.queue("DELETE FROM currency WHERE "+symbolIsOneOf(len(symbols)), symbolArgs(symbols)...)
	return nil
}

func symbolIsOneOf(count int) string { return "symbol IN (" + repeatList("?", count) + ")" }

func symbolArgs(symbols []rate.Symbol) []any {
	args := make([]any, len(symbols))
	for i, symbol := range symbols {
		args[i] = string(symbol)
	}
	return args
}
