package history

import (
	"context"
	"fmt"
	"maps"
	"net/http"
	"slices"

	"github.com/labstack/echo/v4"
	"golang.org/x/text/currency"

	"heaviside/internal/rate"
)

// currencyEntry describes a currency in version 2 of Frankfurter's API.
type currencyEntry struct {
	Code      rate.Symbol   `json:"iso_code"`
	Numeric   *string       `json:"iso_numeric"`
	Name      string        `json:"name"`
	Sign      *string       `json:"symbol"`
	StartDate string        `json:"start_date"`
	EndDate   string        `json:"end_date"`
	Providers []rate.Symbol `json:"providers,omitempty"`
}

// providerEntry describes a source.
type providerEntry struct {
	Key        rate.Symbol   `json:"key"`
	Name       string        `json:"name"`
	Pivot      rate.Symbol   `json:"pivot_currency"`
	StartDate  string        `json:"start_date"`
	EndDate    string        `json:"end_date"`
	Currencies []rate.Symbol `json:"currencies"`
}

// getCurrencies serves GET /v2/currencies. Without ?scope=all or ?providers=, it leaves out retired currencies.
func (s *Service) getCurrencies(ctx context.Context, c echo.Context) (any, error) {
	store, covered, err := s.publishedCoverage(ctx)
	if err != nil {
		return nil, err
	}
	sources, err := parseProviders(c, covered)
	if err != nil {
		return nil, err
	}
	if sources != nil {
		maps.DeleteFunc(covered, func(source rate.Symbol, _ map[rate.Symbol]span) bool { return !slices.Contains(sources, source) })
	}
	spans := covered.currencies()
	symbols := slices.Sorted(maps.Keys(spans))
	if sources == nil && c.QueryParam("scope") != "all" {
		latest, err := store.timeline(ctx, nil, maxDate, maxDate, nil)
		if err != nil {
			return nil, err
		}
		symbols = currenciesOf(latest.opening)
	}
	entries := make([]currencyEntry, len(symbols))
	for i, symbol := range symbols {
		entries[i] = describeCurrency(symbol, spans[symbol])
	}
	return entries, nil
}

// getCurrency serves GET /v2/currency/CODE.
func (s *Service) getCurrency(ctx context.Context, c echo.Context) (any, error) {
	_, covered, err := s.publishedCoverage(ctx)
	if err != nil {
		return nil, err
	}
	symbol := publishedSymbol(c.Param("code"))
	dates, isKnown := covered.currencies()[symbol]
	if !isKnown {
		return nil, httpErrorf(http.StatusNotFound, "not found: %.40q has no published rate", c.Param("code"))
	}
	entry := describeCurrency(symbol, dates)
	for _, source := range slices.Sorted(maps.Keys(covered)) {
		if _, has := covered[source][symbol]; has {
			entry.Providers = append(entry.Providers, source)
		}
	}
	return entry, nil
}

func describeCurrency(symbol rate.Symbol, dates span) currencyEntry {
	entry := currencyEntry{Code: symbol, Name: currencyName(symbol), StartDate: dates.first, EndDate: dates.last}
	if iso, isISO := isoCurrency(symbol); isISO {
		entry.Numeric = &iso.NumericCode
	}
	if unit, err := currency.ParseISO(string(symbol)); err == nil {
		entry.Sign = new(fmt.Sprint(currency.NarrowSymbol(unit)))
	}
	return entry
}

// getProviders serves GET /v2/providers.
func (s *Service) getProviders(ctx context.Context, _ echo.Context) (any, error) {
	_, covered, err := s.publishedCoverage(ctx)
	entries := []providerEntry{}
	for _, source := range slices.Sorted(maps.Keys(covered)) {
		entries = append(entries, describeProvider(source, covered[source]))
	}
	return entries, err
}

// getProvider serves GET /v2/providers/KEY.
func (s *Service) getProvider(ctx context.Context, c echo.Context) (any, error) {
	_, covered, err := s.publishedCoverage(ctx)
	if err != nil {
		return nil, err
	}
	sources, err := parseProviders(c, covered)
	if err != nil {
		return nil, err
	}
	if len(sources) != 1 {
		return nil, httpErrorf(http.StatusNotFound, "not found: %.40q is not one provider", c.Param("provider"))
	}
	return describeProvider(sources[0], covered[sources[0]]), nil
}

func describeProvider(source rate.Symbol, spans map[rate.Symbol]span) providerEntry {
	return providerEntry{
		Key: source, Name: "Imported rates published in " + string(source), Pivot: source,
		StartDate: spans[source].first, EndDate: spans[source].last, Currencies: slices.Sorted(maps.Keys(spans)),
	}
}
