package history

import (
	"cmp"
	"context"
	"database/sql"
	"encoding/json"
	"math/big"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/labstack/echo/v4"
	"github.com/moov-io/iso4217"

	"heaviside/internal/rate"
)

// quoteRequest is a request in version 1 of the API of Frankfurter, a public service
// for exchange rates. It asks what an amount of the base currency was worth in other
// currencies, on one day or on each day of a range.
type quoteRequest struct {
	// firstDate and lastDate are inclusive. They are equal unless isRange is set.
	firstDate, lastDate string
	isRange             bool
	amount              rate.Decimal
	base                rate.Symbol
	symbols             []rate.Symbol // nil means all
	// rawBase and rawSymbols are the parameters as the client wrote them, for error messages.
	rawBase, rawSymbols string
}

// dayQuote is the response for one day.
type dayQuote struct {
	Amount json.Number `json:"amount"`
	Base   rate.Symbol `json:"base"`
	Date   string      `json:"date"`
	Rates  rate.Set    `json:"rates"`
}

// rangeQuote is the response for a range of days.
type rangeQuote struct {
	Amount    json.Number `json:"amount"`
	Base      rate.Symbol `json:"base"`
	StartDate string      `json:"start_date"`
	EndDate   string      `json:"end_date"`
	// Rates is keyed by date.
	Rates map[string]rate.Set `json:"rates"`
}

func parseQuoteRequest(c echo.Context) (quoteRequest, error) {
	var request quoteRequest
	if err := request.parseDates(c.Param("date")); err != nil {
		return request, err
	}
	rawAmount := cmp.Or(c.QueryParam("amount"), "1")
	amount, err := rate.ParseStored(rawAmount)
	if err != nil || amount.Rat().Sign() <= 0 || len(amount.String()) > rate.MaxPublishedLength {
		return request, httpErrorf(http.StatusUnprocessableEntity,
			"invalid amount: %.40q is not a positive number of at most %d digits", rawAmount, rate.MaxPublishedLength)
	}
	request.amount = amount
	request.rawBase = cmp.Or(c.QueryParam("from"), c.QueryParam("base"))
	request.rawSymbols = cmp.Or(c.QueryParam("to"), c.QueryParam("symbols"))
	request.base = publishedSymbol(cmp.Or(request.rawBase, string(rate.Euro)))
	for name := range strings.SplitSeq(request.rawSymbols, ",") {
		if trimmed := strings.TrimSpace(name); trimmed != "" {
			request.symbols = append(request.symbols, publishedSymbol(trimmed))
		}
	}
	if request.rawBase != "" && slices.Equal(request.symbols, []rate.Symbol{request.base}) {
		return request, httpErrorf(http.StatusUnprocessableEntity, "bad currency pair")
	}
	return request, nil
}

// parseDates reads "latest", "DATE", "DATE..DATE", or "DATE.." for a range with no end.
func (r *quoteRequest) parseDates(text string) error {
	if text == "latest" || text == "current" {
		text = rate.Tomorrow()
	}
	r.firstDate, r.lastDate, r.isRange = strings.Cut(text, "..")
	if !r.isRange {
		r.lastDate = r.firstDate
	}
	r.lastDate = cmp.Or(r.lastDate, maxDate)
	for _, date := range []string{r.firstDate, r.lastDate} {
		if _, err := time.Parse(time.DateOnly, date); err != nil {
			status := http.StatusUnprocessableEntity
			if !strings.ContainsAny(text, "0123456789") {
				status = http.StatusNotFound // the client meant another route, and not a date
			}
			return httpErrorf(status, "%.40q is not latest, a date such as 2024-01-31, or a range such as 2024-01-01..2024-01-31", text)
		}
	}
	if r.lastDate < r.firstDate {
		return httpErrorf(http.StatusUnprocessableEntity, "the range ends before it starts")
	}
	return nil
}

// getQuote serves GET /v1/DATE.
func (s *Service) getQuote(ctx context.Context, c echo.Context) (any, error) {
	request, err := parseQuoteRequest(c)
	if err != nil {
		return nil, err
	}
	days, err := s.daysFor(ctx, request)
	if err != nil {
		return nil, err
	}
	var dates []string
	ratesByDate := map[string]rate.Set{}
	for _, day := range days {
		if rates := request.convert(day); len(rates) > 0 {
			dates = append(dates, day.date)
			ratesByDate[day.date] = rates
		}
	}
	if len(dates) == 0 {
		return nil, s.explainNoRates(ctx, request, days)
	}
	amount := json.Number(request.amount.String())
	if !strings.Contains(string(amount), ".") {
		amount += ".0" // as Frankfurter writes it
	}
	first, last := dates[0], dates[len(dates)-1]
	if request.isRange {
		return rangeQuote{Amount: amount, Base: request.base, StartDate: first, EndDate: last, Rates: ratesByDate}, nil
	}
	return dayQuote{Amount: amount, Base: request.base, Date: last, Rates: ratesByDate[last]}, nil
}

// daysFor reads the published days that answer a request. If its first date has no
// rates, such as on a weekend, the result starts at the last earlier day that has.
func (s *Service) daysFor(ctx context.Context, request quoteRequest) ([]publishedDay, error) {
	if request.firstDate > rate.Tomorrow() {
		return nil, nil
	}
	first, err := s.lastPublishedDate(ctx, request.firstDate)
	if err != nil {
		return nil, err
	}
	var symbols []rate.Symbol
	if request.symbols != nil {
		symbols = append(slices.Clone(request.symbols), request.base) // converting needs the base's rate too
	}
	return s.publishedDays(ctx, cmp.Or(first, request.firstDate), request.lastDate, symbols)
}

// explainNoRates returns a 404 error that says why the days that were read do not answer a request.
func (s *Service) explainNoRates(ctx context.Context, request quoteRequest, days []publishedDay) error {
	var oldest, newest sql.NullString
	if err := s.db.QueryRowContext(ctx, "SELECT MIN(day), MAX(day) FROM heaviside_published").Scan(&oldest, &newest); err != nil {
		return err
	}
	hasBase := request.base == rate.Euro || slices.ContainsFunc(days, func(day publishedDay) bool {
		_, ok := day.perEuro(request.base)
		return ok
	})
	when := "on that day"
	if request.isRange {
		when = "in that range"
	}
	switch {
	case !newest.Valid:
		return httpErrorf(http.StatusNotFound, "not found: no published rates are loaded; run heaviside import with one of the ECB's files")
	case request.lastDate < oldest.String || request.firstDate > rate.Tomorrow():
		return httpErrorf(http.StatusNotFound,
			"not found: there are no rates %s; the published ones run from %s to %s", when, oldest.String, newest.String)
	case !hasBase:
		return httpErrorf(http.StatusNotFound,
			"not found: the base %.40q has no published rate %s; /v1/currencies lists the latest currencies", request.rawBase, when)
	default:
		return httpErrorf(http.StatusNotFound,
			"not found: %.100q has no published rate against %s %s; /v1/currencies lists the latest currencies",
			request.rawSymbols, request.base, when)
	}
}

// convert returns the worth of the requested amount in each currency, or nil if the
// day has no rate for the base. The result is rounded, unless the request is for one
// euro: then the rates are returned as they were published.
func (r *quoteRequest) convert(day publishedDay) rate.Set {
	basePerEuro, ok := day.perEuro(r.base)
	if !ok {
		return nil
	}
	if r.base == rate.Euro && r.amount == rate.One {
		return day.rates
	}
	euros := r.amount.DividedBy(basePerEuro)
	converted := rate.Set{}
	if r.symbols == nil || slices.Contains(r.symbols, rate.Euro) {
		converted[rate.Euro] = roundQuote(euros)
	}
	for symbol, perEuro := range day.rates {
		converted[symbol] = roundQuote(new(big.Rat).Mul(perEuro.Rat(), euros))
	}
	delete(converted, r.base)
	return converted
}

// quoteRounding has the number of decimal places that Frankfurter gives to a value above each bound.
var quoteRounding = []struct {
	above  *big.Rat
	places int
}{
	{big.NewRat(5000, 1), 0},
	{big.NewRat(80, 1), 2},
	{big.NewRat(20, 1), 3},
	{big.NewRat(1, 1), 4},
	{big.NewRat(1, 10_000), 5},
}

// smallQuotePlaces is the number of decimal places for a value that is above none of those bounds.
const smallQuotePlaces = 6

func roundQuote(value *big.Rat) rate.Decimal {
	for _, step := range quoteRounding {
		if value.Cmp(step.above) > 0 {
			return rate.Round(value, step.places)
		}
	}
	return rate.Round(value, smallQuotePlaces)
}

// getCurrencyNames serves GET /v1/currencies: the ISO 4217 name of each currency on the latest published day.
func (s *Service) getCurrencyNames(ctx context.Context, _ echo.Context) (any, error) {
	days, err := s.daysFor(ctx, quoteRequest{firstDate: rate.Tomorrow(), lastDate: maxDate})
	if err != nil {
		return nil, err
	}
	names := map[rate.Symbol]string{}
	for _, day := range days {
		day.rates[rate.Euro] = rate.One // the euro is listed too
		for symbol := range day.rates {
			currency, _ := iso4217.Lookup(string(symbol))
			names[symbol] = cmp.Or(currency.Name, string(symbol))
		}
	}
	return names, nil
}
