package history

import (
	"cmp"
	"context"
	"net/http"
	"slices"
	"time"

	"github.com/labstack/echo/v4"

	"heaviside/internal/rate"
)

const (
	// earliestZone is how far ahead of UTC a day first begins.
	earliestZone  = 14 * time.Hour
	maxDaySymbols = 1000
)

// getDay serves GET /days/DATE.
func (s *Service) getDay(ctx context.Context, c echo.Context) (any, error) {
	var symbols []rate.Symbol
	for _, name := range splitList(c.QueryParam("symbols")) {
		symbol, err := rate.ParseSymbol(name)
		if err != nil {
			return nil, httpErrorf(http.StatusBadRequest, "symbols: %v", err)
		}
		symbols = append(symbols, symbol)
	}
	if c.QueryParams().Has("symbols") && (len(symbols) == 0 || len(symbols) > maxDaySymbols) {
		return nil, httpErrorf(http.StatusBadRequest, "symbols must name 1 to %d currencies, as in EUR,GBP", maxDaySymbols)
	}
	return s.Day(ctx, c.Param("date"), symbols)
}

// Day returns the prices that were in force at the end of a date, in UTC: those of the given symbols, or all
// if none is given. A symbol that had no price is left out. Its errors are of the type *echo.HTTPError.
func (s *Service) Day(ctx context.Context, date string, symbols []rate.Symbol) (rate.Day, error) {
	if !rate.IsDate(date) || date < "1900" {
		return rate.Day{}, httpErrorf(http.StatusBadRequest, "the date %.40q is not a day since 1900, such as 2024-01-31", date)
	}
	if rate.Midnight(date).After(time.Now().Add(earliestZone)) {
		return rate.Day{}, httpErrorf(http.StatusBadRequest, "the date %s is in the future", date)
	}
	day := rate.Day{Prices: map[rate.Symbol]rate.Price{}}
	err := s.withMySQL(ctx, func(ctx context.Context) error {
		store, err := s.quoteStore(ctx)
		if err != nil {
			return err
		}
		published, err := store.timeline(ctx, nil, date, date, nil)
		if err != nil {
			return err
		}
		s.addPublishedPrices(day, published.opening, symbols)
		return s.applyChanges(ctx, store, day, date, symbols, published.opening)
	})
	if _, hasBase := day.Prices[s.base]; !hasBase && (len(symbols) == 0 || slices.Contains(symbols, s.base)) {
		day.Prices[s.base] = rate.Price{Rate: rate.One}
	}
	return day, err
}

// addPublishedPrices takes all the symbols from one source if one has them all, since its figures then divide exactly.
func (s *Service) addPublishedPrices(day rate.Day, sources []publishedDay, symbols []rate.Symbol) {
	whole, hasAll := bestSource(sources, symbols)
	if len(symbols) == 0 {
		symbols, hasAll = currenciesOf(sources), false
	}
	for _, symbol := range symbols {
		source, found := whole, hasAll
		if !found {
			source, found = bestSource(sources, []rate.Symbol{s.base, symbol})
		}
		if !found {
			source, found = bestSource(sources, []rate.Symbol{symbol})
		}
		if !found {
			continue
		}
		own, _ := source.figure(symbol)
		price := rate.Price{Fixing: rate.Fixing{Date: cmp.Or(own.date, source.date), Base: source.base, Quote: own.Quote}}
		if base, hasBase := source.figure(s.base); hasBase {
			price.Rate = rate.Round(pair{from: base, to: own}.rat(), rebasedPlaces)
		}
		day.Prices[symbol] = price
	}
}

// applyChanges lets each symbol's last change up to the end of a date take the place of an older published price.
func (s *Service) applyChanges(ctx context.Context, store quoteStore, day rate.Day, date string, symbols []rate.Symbol, sources []publishedDay) error {
	changes, err := s.lastChanges(ctx, store.granted, date, symbols)
	if err != nil || len(changes) == 0 {
		return err
	}
	repeats, err := newRepeatFinder(ctx, store, s.base, date, sources)
	if err != nil {
		return err
	}
	for _, change := range changes {
		symbol, fixing := publishedSymbol(change.symbol), change.detail.Fixing
		isTidying := change.rate == "" && (change.detail.Via == rate.ViaImport || change.detail.Via == rate.ViaUndo)
		// The base needs no row, so its removal says nothing. Nor does a row that says 1, unless it has another source's figure.
		isPar := symbol == s.base && (change.rate == "" || (change.rate == rate.One.String() && cmp.Or(fixing.Base, s.base) == s.base))
		if symbol == "" || change.base != string(s.base) || isTidying || isPar || change.date() < day.Prices[symbol].Date {
			continue
		}
		isRepeat, err := repeats.isRepeat(ctx, change)
		if err != nil {
			return err
		}
		if isRepeat {
			continue
		}
		value, err := rate.Parse(change.rate)
		if err != nil { // The row was deleted, or plain SQL gave it a rate that is not positive.
			delete(day.Prices, symbol)
			continue
		}
		if change.source != sourceSnapshot { // A snapshot does not know how old a row is.
			fixing.Date = change.date()
		}
		day.Prices[symbol] = rate.Price{Rate: value, Fixing: fixing}
	}
	return nil
}

// lastChanges returns each symbol's last change up to the end of a date. It passes over those of an import that was undone.
func (s *Service) lastChanges(ctx context.Context, granted bool, date string, symbols []rate.Symbol) ([]rateChange, error) {
	args := []any{rate.Midnight(date).AddDate(0, 0, 1).Unix()}
	var notUndone, onlySymbols string
	if granted {
		notUndone = `AND NOT EXISTS (SELECT 1 FROM heaviside_change_details AS made
			JOIN heaviside_change_details AS undone ON undone.import_id = made.import_id AND undone.via = 'undo'
			WHERE made.change_id = c.id AND made.via = 'import')`
	}
	if len(symbols) > 0 {
		onlySymbols = "WHERE symbol IN " + placeholders(len(symbols))
		for _, symbol := range symbols {
			args = append(args, string(symbol))
		}
	}
	return s.readChanges(ctx, `JOIN (SELECT DISTINCT (
			SELECT c.id FROM heaviside_changes AS c WHERE c.symbol = known.symbol AND c.unix_time < ? `+notUndone+`
			ORDER BY c.unix_time DESC, c.id DESC LIMIT 1
		) AS id FROM (SELECT DISTINCT symbol FROM heaviside_changes `+onlySymbols+`) AS known) AS latest USING (id)`, args...)
}
