package history

import (
	"context"
	"database/sql"
	"errors"
	"maps"
	"net/http"
	"slices"
	"time"

	"github.com/labstack/echo/v4"

	"heaviside/internal/rate"
	"heaviside/internal/sqlrows"
)

// maxDate is the latest date that MySQL can store. Dates are kept as text in the
// form 2024-01-31 throughout, so comparing the strings compares the dates.
const maxDate = "9999-12-31"

// postPublished serves POST /history. It stores daily rates in one transaction,
// and replaces any that are already stored for the same day and symbol.
func (s *Service) postPublished(ctx context.Context, c echo.Context) (any, error) {
	var body rate.Published
	err := rate.ReadJSON(c.Request().Body, &body)
	if errors.As(err, new(*http.MaxBytesError)) {
		return nil, httpErrorf(http.StatusRequestEntityTooLarge, "%v; send fewer days at a time", err)
	}
	if err != nil {
		return nil, httpErrorf(http.StatusBadRequest, "%v", err)
	}
	rows, err := publishedRows(body)
	if err != nil {
		return nil, err
	}
	const upsert = "INSERT INTO heaviside_published (day, symbol, rate, base) VALUES %s ON DUPLICATE KEY UPDATE rate = VALUES(rate)"
	err = s.inTransaction(ctx, func(ctx context.Context, tx *sql.Tx) error { return insertRows(ctx, tx, upsert, rows) })
	if err != nil {
		return nil, err
	}
	newest, err := s.lastPublishedDate(ctx, maxDate)
	return rate.Stored{Count: len(rows), Newest: newest}, err
}

// publishedRows validates a request and returns its rows for heaviside_published.
// The rows are in primary key order, so that two imports cannot deadlock.
func publishedRows(body rate.Published) ([][]any, error) {
	if body.Base != rate.Euro {
		return nil, httpErrorf(http.StatusBadRequest,
			`published rates are for one euro; send {"base":"EUR","days":{"2024-01-31":{"USD":"1.0837"}}}`)
	}
	var rows [][]any
	for _, date := range slices.Sorted(maps.Keys(body.Days)) {
		if _, err := time.Parse(time.DateOnly, date); err != nil || !rate.IsPlausibleDate(date) {
			return nil, httpErrorf(http.StatusBadRequest, "%.40q is not a date such as 2024-01-31, between 1900 and today", date)
		}
		for _, symbol := range slices.Sorted(maps.Keys(body.Days[date])) {
			text := body.Days[date][symbol].String()
			if symbol == body.Base {
				return nil, httpErrorf(http.StatusBadRequest, "%s has a rate for the base, %s; leave it out", date, symbol)
			}
			if len(text) > rate.MaxPublishedLength {
				return nil, httpErrorf(http.StatusBadRequest, "the rate of %s on %s is over %d characters long", symbol, date, rate.MaxPublishedLength)
			}
			rows = append(rows, []any{date, string(symbol), text, string(body.Base)})
		}
	}
	return rows, nil
}

// lastPublishedDate returns the latest date with published rates that is not after limit, or "" if there is none.
func (s *Service) lastPublishedDate(ctx context.Context, limit string) (string, error) {
	var date sql.NullString
	err := s.db.QueryRowContext(ctx, "SELECT MAX(day) FROM heaviside_published WHERE day <= ?", limit).Scan(&date)
	return date.String, err
}

// publishedDay has one day's published rates, per euro.
type publishedDay struct {
	date  string
	rates rate.Set
}

// perEuro returns the day's rate for a symbol. The euro is not stored, and has the rate 1.
func (d publishedDay) perEuro(symbol rate.Symbol) (rate.Decimal, bool) {
	if symbol == rate.Euro {
		return rate.One, true
	}
	value, ok := d.rates[symbol]
	return value, ok
}

// publishedDays reads the days from first to last inclusive, oldest first. It reads
// the rates of the given symbols, or of all symbols if none is given.
func (s *Service) publishedDays(ctx context.Context, first, last string, symbols []rate.Symbol) ([]publishedDay, error) {
	query := "SELECT day, symbol, rate FROM heaviside_published WHERE day BETWEEN ? AND ?"
	args := []any{first, last}
	if len(symbols) > 0 {
		query += " AND symbol IN " + placeholders(len(symbols))
		for _, symbol := range symbols {
			args = append(args, string(symbol))
		}
	}
	var days []publishedDay
	var date, symbol, text string
	err := sqlrows.Each(ctx, s.db, query+" ORDER BY day", args, func(row *sqlrows.Result) error {
		if err := row.Scan(&date, &symbol, &text); err != nil {
			return err
		}
		value, err := rate.Parse(text)
		if err != nil {
			return err
		}
		if len(days) == 0 || days[len(days)-1].date != date {
			days = append(days, publishedDay{date: date, rates: rate.Set{}})
		}
		days[len(days)-1].rates[rate.Symbol(symbol)] = value
		return nil
	})
	return days, err
}

// publishedSymbol returns the symbol under which a currency's published rates are
// stored. For a name that is not a valid symbol it returns "", which matches no row.
// The currency table can still hold such a name, written with plain SQL.
func publishedSymbol(name string) rate.Symbol {
	symbol, _ := rate.ParseSymbol(name)
	return symbol
}
