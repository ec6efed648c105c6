package reader

import (
	"cmp"
	"fmt"
	"math/big"
	"net/http"
	"strings"

	"github.com/labstack/echo/v4"

	"heaviside/internal/rate"
)

// convertPlaces is the number of decimal places in a conversion, which is as many as the table's rates have.
const convertPlaces = 12

// RoundingHeader is the response header that says how a conversion was rounded.
const RoundingHeader = "Heaviside-Rounding"

// conversion is the response to GET /convert.
type conversion struct {
	From   string       `json:"from"`
	To     string       `json:"to"`
	Amount rate.Decimal `json:"amount"`
	Rate   rate.Decimal `json:"rate"`
	Result rate.Decimal `json:"result"`
}

// getConvert serves GET /convert.
func (s *Service) getConvert(c echo.Context, current *state) error {
	from, to := strings.ToUpper(c.QueryParam("from")), strings.ToUpper(c.QueryParam("to"))
	if from == "" || to == "" {
		return echo.NewHTTPError(http.StatusBadRequest, "name both currencies, as in /convert?from=EUR&to=GBP&amount=100")
	}
	rawAmount := cmp.Or(c.QueryParam("amount"), "1")
	amount, err := rate.ParseStored(rawAmount)
	if err != nil || !rate.IsPlain(rawAmount) {
		return echo.NewHTTPError(http.StatusBadRequest, fmt.Sprintf("the amount %.40q is not a decimal number such as 100 or 19.99", rawAmount))
	}
	fromRate, err := s.perBase(current, from)
	if err != nil {
		return err
	}
	toRate, err := s.perBase(current, to)
	if err != nil {
		return err
	}
	// The result comes from the exact cross rate, and not from the rounded one, so it is rounded only once.
	crossRate := toRate.DividedBy(fromRate)
	result := new(big.Rat).Mul(amount.Rat(), crossRate)
	c.Response().Header().Set(RoundingHeader, fmt.Sprintf("half-even to %d decimal places", convertPlaces))
	return respondJSON(c, conversion{
		From: from, To: to, Amount: amount, Rate: rate.Round(crossRate, convertPlaces), Result: rate.Round(result, convertPlaces),
	})
}

// perBase returns the units of a currency that one unit of the base currency buys.
func (s *Service) perBase(current *state, symbol string) (rate.Decimal, error) {
	text, ok := current.rates.Get(symbol)
	if !ok && symbol == s.cfg.Base {
		return rate.One, nil
	}
	if !ok {
		return rate.Decimal{}, noRateError(symbol)
	}
	value, err := rate.Parse(text)
	if err != nil { // the updater refuses a rate of zero, but plain SQL can store one
		return value, echo.NewHTTPError(http.StatusUnprocessableEntity, fmt.Sprintf("%.40q cannot be converted: %v", symbol, err))
	}
	return value, nil
}
