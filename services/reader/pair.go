package reader

import (
	"fmt"
	"math/big"
	"net/http"

	"github.com/labstack/echo/v4"

	"heaviside/internal/rate"
)

// convertPlaces is the number of decimal places in a conversion, which is as many as the table's rates have.
const convertPlaces = 12

// side is one of the two currencies of a conversion.
type side struct {
	symbol string
	rate.Price
	// isBase is set for the table's base currency.
	isBase bool
}

// priceList looks up a price. It returns false if there is none.
type priceList func(symbol string) (rate.Price, bool, error)

// price is the [priceList] of the current rates.
func (r *rates) price(symbol string) (rate.Price, bool, error) {
	e, ok := r.Get(symbol)
	if !ok {
		return rate.Price{}, false, nil
	}
	price, err := e.price()
	if err == nil && price.Rate.IsZero() {
		_, err = rate.Parse(e.rate) // A price would take zero to mean that there is only a published figure.
	}
	return price, true, err
}

// sideOf returns a currency that can be converted. The table's base needs no price.
func (s *Service) sideOf(symbol string, prices priceList) (side, bool, error) {
	price, ok, err := prices(symbol)
	isBase := symbol == s.cfg.Base
	if !ok && isBase {
		price, ok = rate.Price{Rate: rate.One}, true
	}
	if err == nil && !price.Rate.IsZero() {
		_, err = rate.Parse(price.Rate.String())
	}
	if err != nil { // The updater refuses a rate of zero or less, but plain SQL can store one.
		return side{}, false, echo.NewHTTPError(http.StatusUnprocessableEntity, fmt.Sprintf("%.40q cannot be converted: %v", symbol, err))
	}
	return side{symbol: symbol, Price: price, isBase: isBase}, ok, nil
}

// pair is the exact rate from one currency to another.
type pair struct {
	from, to side
	// cross is nil if the two have no rates in a common currency. published is set if it comes from published figures alone.
	cross     *big.Rat
	published bool
}

func (s *Service) newPair(from, to side, prices priceList) pair {
	find := func(symbol rate.Symbol) rate.Price {
		price, _, _ := prices(string(symbol)) // Only its fixing is used, which an unusable rate does not have.
		return price
	}
	p := pair{from: from, to: to}
	p.from.Price = from.Against(to.Price, rate.Symbol(from.symbol), rate.Symbol(s.cfg.Base), find)
	p.to.Price = to.Against(from.Price, rate.Symbol(to.symbol), rate.Symbol(s.cfg.Base), find)
	p.cross, p.published = rate.CrossRate(p.from.Price, p.to.Price)
	return p
}

// places returns the decimal places in which to give a multiple of the cross rate. If the cross rate is itself a
// published figure, that is as many as the exact product has. A quotient that never ends has to be rounded all the same.
func (p pair) places(value *big.Rat) int {
	isFromSourceBase := string(p.to.Base) == p.from.symbol
	isPricedInSourceBase := string(p.from.Base) == p.to.symbol && p.from.Quote.Per != rate.One
	if p.published && (isFromSourceBase || isPricedInSourceBase) {
		if _, ends := p.cross.FloatPrec(); ends {
			places, _ := value.FloatPrec()
			return max(places, convertPlaces)
		}
	}
	return convertPlaces
}

// rate returns the cross rate as a decimal.
func (p pair) rate() rate.Decimal { return rate.Round(p.cross, p.places(p.cross)) }

// date returns the older of the two rates' dates, or nil if one is unknown.
func (p pair) date() *string {
	var oldest *string
	for _, s := range []side{p.from, p.to} {
		if !p.dependsOn(s) {
			continue
		}
		if s.Date == "" {
			return nil
		}
		if oldest == nil || s.Date < *oldest {
			oldest = &s.Date
		}
	}
	return oldest
}

// dependsOn reports whether a side brings a figure to the cross rate. The currency that the figures are quoted against is 1 on every day.
func (p pair) dependsOn(s side) bool {
	if p.published {
		return isForeignQuote(s.symbol, s.Fixing) || p.from.symbol == p.to.symbol
	}
	return !s.isBase
}

// retired lists those of the two currencies that their source no longer publishes.
func (p pair) retired() (symbols []string) {
	if p.from.Retired {
		symbols = append(symbols, p.from.symbol)
	}
	if p.to.Retired && p.to.symbol != p.from.symbol {
		symbols = append(symbols, p.to.symbol)
	}
	return symbols
}
