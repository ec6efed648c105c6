package reader

import (
	"cmp"
	"context"
	"fmt"
	"math/big"
	"net/http"
	"slices"
	"strings"

	"github.com/labstack/echo/v4"

	"heaviside/internal/rate"
)

// RoundingHeader is the response header that says how a conversion was rounded.
const RoundingHeader = "Heaviside-Rounding"

// conversionRequest is the query of GET /convert.
type conversionRequest struct {
	from, to string
	amount   rate.Decimal
	// date is empty for the current rates.
	date string
	// minorUnits is nil without round=minor.
	minorUnits *int
	rounding   rate.Rounding
}

// conversion is the response to GET /convert.
type conversion struct {
	From       string        `json:"from"`
	To         string        `json:"to"`
	Amount     rate.Decimal  `json:"amount"`
	Rate       rate.Decimal  `json:"rate"`
	Result     rate.Decimal  `json:"result"`
	Date       *string       `json:"date"`
	MinorUnits *int          `json:"minor_units,omitempty"`
	Rounding   rate.Rounding `json:"rounding,omitempty"`
	Retired    []string      `json:"retired,omitempty"`
}

// getConvert serves GET /convert.
func (s *Service) getConvert(c echo.Context, current *state) error {
	request, err := readConversionRequest(c)
	if err != nil {
		return err
	}
	p, err := s.findPair(c.Request().Context(), request, current)
	if err != nil {
		return err
	}
	// The result comes from the exact cross rate, and not from the rounded one, so it is rounded only once.
	result := new(big.Rat).Mul(request.amount.Rat(), p.cross)
	response := conversion{From: request.from, To: request.to, Amount: request.amount, Rate: p.rate(), Date: p.date(), Retired: p.retired()}
	places := p.places(result)
	if request.minorUnits != nil {
		places = *request.minorUnits
		response.MinorUnits, response.Rounding = request.minorUnits, request.rounding
	}
	response.Result = request.rounding.Round(result, places)
	c.Response().Header().Set(RoundingHeader, fmt.Sprintf("%s to %d decimal places", request.rounding, places))
	return respondJSON(c, response)
}

func readConversionRequest(c echo.Context) (request conversionRequest, err error) {
	params := c.QueryParams()
	request.from, request.to = strings.ToUpper(params.Get("from")), strings.ToUpper(params.Get("to"))
	if request.from == "" || request.to == "" {
		return request, badRequest("name both currencies, as in /convert?from=EUR&to=GBP&amount=100")
	}
	amount := cmp.Or(params.Get("amount"), "1")
	request.amount, err = rate.ParseStored(amount)
	if err != nil || !rate.IsPlain(amount) {
		return request, badRequest("the amount %.40q is not a decimal number such as 100 or 19.99", amount)
	}
	request.date = params.Get("date")
	if request.date != "" && !rate.IsDate(request.date) {
		return request, badRequest("the date %.40q is not a day in the form 2024-01-31", request.date)
	}
	request.rounding, err = rate.ParseRounding(cmp.Or(params.Get("rounding"), string(rate.HalfEven)))
	if err != nil {
		return request, badRequest("%v", err)
	}
	if !params.Has("round") {
		return request, nil
	}
	if params.Get("round") != "minor" {
		return request, badRequest("round can only be minor, not %.40q; choose a mode such as half-up with rounding=", params.Get("round"))
	}
	places, ok := rate.Symbol(request.to).MinorUnits()
	if !ok {
		return request, badRequest("%.40q has no minor unit in ISO 4217, so leave out round=minor", request.to)
	}
	request.minorUnits = &places
	return request, nil
}

// findPair returns the rate that a request asks for, from the cache or from the history.
func (s *Service) findPair(ctx context.Context, request conversionRequest, current *state) (p pair, err error) {
	prices, when := priceList(current.rates.price), ""
	if request.date != "" {
		when = " on " + request.date
		if prices, err = s.pricesOn(ctx, request.date, request.from, request.to); err != nil {
			return p, err
		}
	}
	var sides [2]side
	for i, symbol := range []string{request.from, request.to} {
		var ok bool
		if sides[i], ok, err = s.sideOf(symbol, prices); err != nil {
			return p, err
		}
		if !ok {
			return p, noRateError(symbol, when)
		}
	}
	p = s.newPair(sides[0], sides[1], prices)
	if p.cross == nil {
		return p, echo.NewHTTPError(http.StatusNotFound, fmt.Sprintf("no source has rates for both %q and %q%s", request.from, request.to, when))
	}
	return p, nil
}

// pricesOn asks the history for some prices of a past day.
func (s *Service) pricesOn(ctx context.Context, date string, names ...string) (priceList, error) {
	if s.cfg.Day == nil {
		return nil, badRequest("this reader has only the current rates; to convert at a date, start it with --history-url")
	}
	var symbols []rate.Symbol
	for _, name := range names {
		symbol, err := rate.ParseSymbol(name)
		if err != nil {
			return nil, badRequest("%v", err)
		}
		symbols = append(symbols, symbol)
	}
	day, err := s.cfg.Day(ctx, date, slices.Compact(symbols))
	return func(symbol string) (rate.Price, bool, error) {
		price, ok := day.Prices[rate.Symbol(symbol)]
		return price, ok, nil
	}, err
}
