package updater

// This file keeps the journal of imports: what each one was, and the rows that it changed.

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"heaviside/internal/rate"
	"heaviside/internal/sqlrows"
)

// keptImports is how many of the newest imports are listed, and can be undone.
const keptImports = 100

const (
	insertImport     = "INSERT INTO heaviside_imports (id, record, result, request_hash) VALUES (?, ?, ?, ?)"
	updateImport     = "UPDATE heaviside_imports SET record = ? WHERE serial = ?"
	pruneImports     = "DELETE FROM heaviside_imports WHERE serial < @oldest_kept"
	insertImportRows = "INSERT INTO heaviside_import_rows (import_serial, symbol, old_row, new_row)"
	importRowTuple   = "(LAST_INSERT_ID(), ?, ?, ?)"
	pruneImportRows  = "DELETE FROM heaviside_import_rows WHERE import_serial < @oldest_kept"
)

// journalStatements together need all the privileges that this file does.
var journalStatements = []string{insertImport, updateImport, pruneImports, insertImportRows + " VALUES " + importRowTuple, pruneImportRows}

// journalEntry is a row of heaviside_imports.
type journalEntry struct {
	serial uint64
	record rate.ImportRecord
	result rate.ImportResult
	// requestHash tells a request that is sent again from another one that has the same id.
	requestHash string
}

// findImport returns nil if the journal has no such import.
func (tx *transaction) findImport(ctx context.Context, id string) (entry *journalEntry, err error) {
	const query = "SELECT serial, record, result, request_hash FROM heaviside_imports WHERE id = ?"
	err = sqlrows.Each(ctx, tx, query, []any{id}, func(result *sqlrows.Result) error {
		entry = new(journalEntry)
		return result.Scan(&entry.serial, jsonColumn{&entry.record}, jsonColumn{&entry.result}, &entry.requestHash)
	})
	return entry, err
}

// addImport journals an import, and forgets the oldest ones.
func (tx *transaction) addImport(ctx context.Context, entry journalEntry, made changes) error {
	tx.queue(insertImport, entry.record.ID, jsonText(entry.record), jsonText(entry.result), entry.requestHash)
	tx.queue("SET @oldest_kept = (SELECT serial FROM heaviside_imports ORDER BY serial DESC LIMIT 1 OFFSET ?)", keptImports-1)
	tx.queue(pruneImports)
	tx.queue(pruneImportRows)
	var values [][]any
	for _, symbol := range slices.Sorted(maps.Keys(made)) {
		values = append(values, []any{string(symbol), jsonText(made[symbol].before), jsonText(made[symbol].after)})
	}
	if err := tx.queueInsert(ctx, insertImportRows, importRowTuple, values); err != nil {
		return err
	}
	return tx.flush(ctx)
}

// importedChanges returns the changes that an import made.
func (tx *transaction) importedChanges(ctx context.Context, entry *journalEntry) (changes, error) {
	return tx.readChanges(ctx, "SELECT symbol, old_row, new_row FROM heaviside_import_rows WHERE import_serial = ?", entry.serial)
}

func (tx *transaction) readChanges(ctx context.Context, query string, args ...any) (changes, error) {
	found := changes{}
	err := sqlrows.Each(ctx, tx, query, args, func(result *sqlrows.Result) error {
		var symbol rate.Symbol
		var c change
		err := result.Scan(&symbol, jsonColumn{&c.before}, jsonColumn{&c.after})
		found[symbol] = c
		return err
	})
	return found, err
}

// importedDays returns the days of a source that the journal's imports gave each currency, or nil if there is no journal.
func (tx *transaction) importedDays(ctx context.Context, source rate.Symbol) (map[rate.Symbol][]string, error) {
	if !tx.schema.hasJournal {
		return nil, nil
	}
	const query = `SELECT DISTINCT symbol, JSON_UNQUOTE(JSON_EXTRACT(new_row, '$.date')) FROM heaviside_import_rows
		WHERE LOCATE(?, new_row) AND NOT LOCATE('"undated":true', new_row)`
	days := map[rate.Symbol][]string{}
	err := sqlrows.EachText(ctx, tx, query, []any{`"base":` + jsonText(source)}, func(cells []string) {
		days[rate.Symbol(cells[0])] = append(days[rate.Symbol(cells[0])], cells[1])
	})
	return days, err
}

// markUndone queues the statements that mark an import as undone, and drop its rows.
func (tx *transaction) markUndone(entry *journalEntry) {
	entry.record.Undone = true
	tx.queue(updateImport, jsonText(entry.record), entry.serial)
	tx.queue("DELETE FROM heaviside_import_rows WHERE import_serial = ?", entry.serial)
}

// lockTable locks and reads the whole currency table, which also makes imports and undos take turns.
// If the table has no detail column, a row that still has the rate of its last import gets its detail from the journal.
func (tx *transaction) lockTable(ctx context.Context) (rows, error) {
	live, err := tx.lock(ctx)
	if err != nil || tx.schema.hasDetail || !tx.schema.hasJournal {
		return live, err
	}
	latest, err := tx.readChanges(ctx, `SELECT symbol, 'null', new_row FROM heaviside_import_rows
		JOIN (SELECT symbol, MAX(import_serial) AS import_serial FROM heaviside_import_rows GROUP BY symbol) AS latest USING (import_serial, symbol)`)
	for symbol, c := range latest {
		if c.after != nil && c.after.Rate == live[symbol].Rate {
			live[symbol] = *c.after
		}
	}
	return live, err
}

// listImports returns the journal's imports, newest first.
func (s *Service) listImports(ctx context.Context) ([]rate.ImportRecord, error) {
	ctx, cancel := context.WithTimeout(ctx, writeTimeout)
	defer cancel()
	records := []rate.ImportRecord{}
	err := sqlrows.Each(ctx, s.db, "SELECT record FROM heaviside_imports ORDER BY serial DESC", nil, func(result *sqlrows.Result) error {
		records = append(records, rate.ImportRecord{})
		return result.Scan(jsonColumn{&records[len(records)-1]})
	})
	return records, err
}

// jsonColumn scans a column of JSON text into target.
type jsonColumn struct{ target any }

func (c jsonColumn) Scan(value any) error {
	text, ok := value.([]byte)
	if !ok {
		return fmt.Errorf("the column holds %T, and not text", value)
	}
	return json.Unmarshal(text, c.target)
}
