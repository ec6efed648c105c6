package history

import (
	"cmp"
	"context"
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
	for _, name := range splitList(request.rawSymbols) {
		request.symbols = append(request.symbols, publishedSymbol(name))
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
	store, err := s.quoteStore(ctx)
	if err != nil {
		return nil, err
	}
	var published timeline
	if request.firstDate <= rate.Tomorrow() {
		published, err = store.timeline(ctx, nil, request.firstDate, request.lastDate, withBase(request.symbols, request.base))
		if err != nil {
			return nil, err
		}
	}
	var dates []string
	ratesByDate := map[string]rate.Set{}
	for i, days := range published.all() {
		// After the opening, a day is listed only if one of its rates is new.
		if rates, date := request.convert(days); len(rates) > 0 && (i == 0 || date == days[0].date) {
			dates = append(dates, date)
			ratesByDate[date] = rates
		}
	}
	if len(dates) == 0 {
		return nil, request.explainNoRates(ctx, store, published)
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

// explainNoRates returns a 404 error that says why the days that were read do not answer a request.
func (r *quoteRequest) explainNoRates(ctx context.Context, store quoteStore, published timeline) error {
	covered, err := store.coverage(ctx)
	if err != nil {
		return err
	}
	total := covered.total()
	hasBase := hasCurrency(slices.Concat(published.all()...), r.base)
	when := "on that day"
	if r.isRange {
		when = "in that range"
	}
	switch {
	case len(covered) == 0:
		return httpErrorf(http.StatusNotFound, "not found: no published rates are loaded; run heaviside import with one of the ECB's files")
	case r.lastDate < total.first || r.firstDate > rate.Tomorrow():
		return httpErrorf(http.StatusNotFound,
			"not found: there are no rates %s; the published ones run from %s to %s", when, total.first, total.last)
	case !hasBase && covered[r.base] == nil:
		return httpErrorf(http.StatusNotFound, "not found: the base %.40q has no published rate %s; /v1/currencies lists the latest currencies",
			cmp.Or(r.rawBase, string(r.base)), when)
	default:
		return httpErrorf(http.StatusNotFound,
			"not found: %.100q has no published rate against %s %s; /v1/currencies lists the latest currencies", r.rawSymbols, r.base, when)
	}
}

// convert returns the worth of the requested amount in each currency, and the date of the newest figure that it used.
// A worth is rounded, unless it is the very figure that was published.
func (r *quoteRequest) convert(days []publishedDay) (converted rate.Set, date string) {
	converted = rate.Set{}
	if r.symbols == nil && len(days) > 0 {
		converted = make(rate.Set, len(days[0].figures))
	}
	// inSourceBase is the amount in the base of the source whose figure is from. Most pairs share it.
	var from rate.Quote
	var inSourceBase *big.Rat
	eachPair(days, r.base, r.symbols, func(symbol rate.Symbol, p pair) {
		date = max(date, p.date())
		worth, isPublished := p.published()
		if !isPublished || r.amount != rate.One {
			if from != p.from.Quote {
				from, inSourceBase = p.from.Quote, new(big.Rat).Quo(r.amount.Rat(), p.from.rat())
			}
			worth = roundQuote(new(big.Rat).Mul(p.to.rat(), inSourceBase))
		}
		converted[symbol] = worth
	})
	return converted, date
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

// getCurrencyNames serves GET /v1/currencies: the ISO 4217 name of each currency that has a figure in force.
func (s *Service) getCurrencyNames(ctx context.Context, _ echo.Context) (any, error) {
	store, err := s.quoteStore(ctx)
	if err != nil {
		return nil, err
	}
	latest, err := store.timeline(ctx, nil, maxDate, maxDate, nil)
	names := map[rate.Symbol]string{}
	for _, symbol := range currenciesOf(latest.opening) {
		names[symbol] = currencyName(symbol)
	}
	return names, err
}

// currencyName returns the name in ISO 4217, or else the symbol.
func currencyName(symbol rate.Symbol) string {
	currency, _ := isoCurrency(symbol)
	return cmp.Or(currency.Name, string(symbol))
}

// isoCurrency looks up an alphabetic code. The library would also take a symbol such as "840" for a numeric one.
func isoCurrency(symbol rate.Symbol) (iso4217.CurrencyCode, bool) {
	if currency, found := iso4217.Lookup(string(symbol)); found && currency.Code == string(symbol) {
		return currency, true
	}
	return iso4217.CurrencyCode{}, false
}
