package history

import (
	"cmp"
	"context"
	"database/sql"
	"math/big"
	"slices"

	"heaviside/internal/rate"
	"heaviside/internal/sqlrows"
)

// maxDate is the latest date that MySQL can store. Dates are kept as text in the
// form 2024-01-31 throughout, so comparing the strings compares the dates.
const maxDate = "9999-12-31"

// figure is a published quote, and the day for which it was published.
type figure struct {
	rate.Quote
	date string
}

// rat is [rate.Quote.Rat], without the division for the usual figure that needs none.
func (f figure) rat() *big.Rat {
	if f.Per == rate.One {
		return f.Units.Rat()
	}
	return f.Rat()
}

// publishedDay has one day's figures of one source. A source is known by its base, the currency in which it publishes.
type publishedDay struct {
	base    rate.Symbol
	date    string
	figures map[rate.Symbol]figure
}

// figure returns the day's figure for a symbol. The source's own base is at par, and has no date.
func (d publishedDay) figure(symbol rate.Symbol) (figure, bool) {
	if symbol == d.base {
		return figure{Quote: rate.Par}, true
	}
	found, ok := d.figures[symbol]
	return found, ok
}

// quoteStore reads published figures. Those for one euro are in heaviside_published, and all others in heaviside_quotes.
type quoteStore struct {
	db sqlrows.Querier
	// granted is set if the account may use [optionalTables].
	granted bool
}

func (s *Service) quoteStore(ctx context.Context) (quoteStore, error) {
	granted, err := s.hasOptionalTables(ctx)
	return quoteStore{db: s.db, granted: granted}, err
}

// quoteTable is the part of one table that has a source's figures.
type quoteTable struct {
	name string
	// columns selects a quote's units and per, and where selects the source's rows.
	columns, where string
	// currencyKey has the columns of the index by_symbol that come before the day.
	currencyKey string
}

func (q quoteStore) tables(base rate.Symbol) []quoteTable {
	var tables []quoteTable
	if base == rate.Euro {
		tables = append(tables, quoteTable{name: "heaviside_published", columns: "rate, '1'", where: " WHERE TRUE", currencyKey: "symbol"})
	}
	if q.granted {
		// A symbol has only letters and digits, so it needs no escaping.
		tables = append(tables, quoteTable{
			name: "heaviside_quotes", columns: "units, per", where: " WHERE base = '" + string(base) + "'", currencyKey: "base, symbol",
		})
	}
	return tables
}

// sources lists the bases that may have figures: the euro, and then the others in alphabetical order.
func (q quoteStore) sources(ctx context.Context) ([]rate.Symbol, error) {
	bases := []rate.Symbol{rate.Euro}
	if !q.granted {
		return bases, nil
	}
	err := sqlrows.EachText(ctx, q.db, "SELECT DISTINCT base FROM heaviside_quotes ORDER BY base", nil, func(row []string) {
		if base := publishedSymbol(row[0]); base != rate.Euro {
			bases = append(bases, base)
		}
	})
	return bases, err
}

// days reads a source's days from first to last inclusive, oldest first, with the
// figures that were published on each. It reads the given symbols, or all if none is given.
func (q quoteStore) days(ctx context.Context, base rate.Symbol, first, last string, symbols []rate.Symbol) ([]publishedDay, error) {
	condition, args := " AND day BETWEEN ? AND ?", []any{first, last}
	// Left to itself, MySQL may read all of by_symbol for a few days, because that index has every column.
	index := " FORCE INDEX (PRIMARY)"
	if len(symbols) > 0 {
		index = " FORCE INDEX (by_symbol)"
		condition += " AND symbol IN " + placeholders(len(symbols))
		for _, symbol := range symbols {
			args = append(args, string(symbol))
		}
	}
	// Most days arrive in order, so this list is quick to sort.
	var days []publishedDay
	byDate := map[string]publishedDay{}
	var day publishedDay
	add := func(row *sqlrows.Result) error {
		cells, err := row.Cells()
		if err != nil {
			return err
		}
		quote, err := parseQuote(cells[2], cells[3])
		if err != nil {
			return err
		}
		if day.date != string(cells[0]) {
			usualSize := len(day.figures)
			day = byDate[string(cells[0])]
			if day.figures == nil {
				day = publishedDay{base: base, date: string(cells[0]), figures: make(map[rate.Symbol]figure, usualSize)}
				byDate[day.date], days = day, append(days, day)
			}
		}
		day.figures[rate.Symbol(cells[1])] = figure{Quote: quote, date: day.date}
		return nil
	}
	for _, table := range q.tables(base) {
		query := "SELECT day, symbol, " + table.columns + " FROM " + table.name + index + table.where + condition
		if err := sqlrows.Each(ctx, q.db, query, args, add); err != nil {
			return nil, err
		}
	}
	slices.SortFunc(days, compareDays)
	return days, nil
}

func compareDays(a, b publishedDay) int { return cmp.Compare(a.date, b.date) }

func parseQuote(units, per []byte) (quote rate.Quote, err error) {
	if quote.Units, err = rate.ParsePublished(string(units)); err != nil {
		return quote, err
	}
	quote.Per, err = rate.ParsePublished(string(per))
	return quote, err
}

// lastDates returns up to count of a source's latest dates that are not after limit, oldest first.
func (q quoteStore) lastDates(ctx context.Context, base rate.Symbol, limit string, count int) ([]string, error) {
	var dates []string
	for _, table := range q.tables(base) {
		// With DISTINCT or GROUP BY, MySQL may read the whole table. This reads the primary key backwards, and stops early.
		const rowsPerQuery = 1200
		query := "SELECT day FROM " + table.name + " FORCE INDEX (PRIMARY)" + table.where + " AND day <= ? ORDER BY day DESC LIMIT ?"
		var found []string
		for next, rows := limit, rowsPerQuery; rows == rowsPerQuery && len(found) < count; {
			rows = 0
			err := sqlrows.Each(ctx, q.db, query, []any{next, rowsPerQuery}, func(row *sqlrows.Result) error {
				cells, err := row.Cells()
				rows++
				if err == nil && (found == nil || found[len(found)-1] != string(cells[0])) {
					found = append(found, string(cells[0]))
				}
				return err
			})
			if err != nil {
				return nil, err
			}
			if rows > 0 {
				next = rate.AddDays(found[len(found)-1], -1)
			}
		}
		dates = append(dates, found...)
	}
	slices.Sort(dates)
	dates = slices.Compact(dates)
	return dates[max(len(dates)-count, 0):], nil
}

// countByLastDate counts a source's currencies by the date of their last figure that is not after limit.
func (q quoteStore) countByLastDate(ctx context.Context, base rate.Symbol, limit string) (map[string]int, error) {
	lastDates := map[string]string{}
	for _, table := range q.tables(base) {
		// MySQL reads one entry of the index for each currency.
		query := "SELECT symbol, MAX(day) FROM " + table.name + " FORCE INDEX (by_symbol)" + table.where + " AND day <= ? GROUP BY " + table.currencyKey
		err := sqlrows.EachText(ctx, q.db, query, []any{limit}, func(row []string) { lastDates[row[0]] = max(lastDates[row[0]], row[1]) })
		if err != nil {
			return nil, err
		}
	}
	counts := map[string]int{}
	for _, date := range lastDates {
		counts[date]++
	}
	return counts, nil
}

// edit changes one stored figure. before is zero for a figure that is added, and after for one that is removed.
type edit struct {
	date          string
	symbol        rate.Symbol
	before, after rate.Quote
}

// applyEdits writes edits of one source's figures. A figure whose new form belongs in the other table moves there.
func applyEdits(ctx context.Context, tx *sql.Tx, base rate.Symbol, edits []edit) error {
	var setEuro, setOther, removeEuro, removeOther [][]any
	for _, e := range edits {
		date, symbol := e.date, string(e.symbol)
		wasEuro, isEuro := isForOneEuro(base, e.before), isForOneEuro(base, e.after)
		wasOther, isOther := e.before.IsValid() && !wasEuro, e.after.IsValid() && !isEuro
		if isEuro {
			setEuro = append(setEuro, []any{date, symbol, e.after.Units.String(), string(base)})
		} else if wasEuro {
			removeEuro = append(removeEuro, []any{date, symbol})
		}
		if isOther {
			setOther = append(setOther, []any{string(base), date, symbol, e.after.Units.String(), e.after.Per.String()})
		} else if wasOther {
			removeOther = append(removeOther, []any{string(base), date, symbol})
		}
	}
	for _, step := range []struct {
		statement string
		rows      [][]any
	}{
		{"INSERT INTO heaviside_published (day, symbol, rate, base) VALUES %s ON DUPLICATE KEY UPDATE rate = VALUES(rate)", setEuro},
		{"INSERT INTO heaviside_quotes VALUES %s ON DUPLICATE KEY UPDATE units = VALUES(units), per = VALUES(per)", setOther},
		{"DELETE FROM heaviside_published WHERE (day, symbol) IN (%s)", removeEuro},
		{"DELETE FROM heaviside_quotes WHERE (base, day, symbol) IN (%s)", removeOther},
	} {
		if err := execRows(ctx, tx, step.statement, step.rows); err != nil {
			return err
		}
	}
	return nil
}

func isForOneEuro(base rate.Symbol, quote rate.Quote) bool {
	return base == rate.Euro && quote.Per == rate.One
}

// publishedSymbol returns the symbol under which a currency's published rates are
// stored. For a name that is not a valid symbol it returns "", which matches no row.
// The currency table can still hold such a name, written with plain SQL.
func publishedSymbol(name string) rate.Symbol {
	symbol, _ := rate.ParseSymbol(name)
	return symbol
}
