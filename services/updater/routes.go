package updater

import (
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"strings"

	"github.com/labstack/echo/v4"

	"heaviside/internal/rate"
)

// maxRates limits the rates in one request, so that its transaction ends well within writeTimeout.
const maxRates = 10_000

// writeResponse is the body of a successful write. Each route fills in the fields that apply to it.
type writeResponse struct {
	Symbol      rate.Symbol  `json:"symbol,omitzero"`
	Rate        rate.Decimal `json:"rate,omitzero"`
	Thousandths rate.Decimal `json:"thousandths,omitzero"`
	Deleted     bool         `json:"deleted,omitzero"`
	Count       int          `json:"count,omitzero"`
	receipt
}

// Routes adds the routes that write rates, and GET /table and GET /imports.
func (s *Service) Routes(e *echo.Echo) {
	// These two routes match every path under their prefix, so that a path with
	// too few or too many segments gets a 400 that explains the form, instead of a 404.
	for _, suffix := range []string{"", "/*"} {
		e.POST("/update"+suffix, s.writeHandler("update", s.postUpdate))
		e.POST("/delete"+suffix, s.writeHandler("delete", s.postDelete))
	}
	e.PUT("/currencies", s.writeHandler("update_many", s.putCurrencies))
	e.PUT("/currencies/:symbol", s.writeHandler("update", s.putCurrency))
	e.DELETE("/currencies/:symbol", s.writeHandler("delete", s.deleteCurrency))
	e.POST("/imports", s.writeHandler("import", s.postImport))
	e.POST("/imports/:id/undo", s.writeHandler("undo", s.postUndo))
	e.GET("/imports", s.getImports)
	e.GET("/table", s.getTable)
}

// writeHandler adapts handle to echo. It chooses the HTTP status, and counts the request under the metric label operation.
func (s *Service) writeHandler(operation string, handle func(echo.Context) (any, error)) echo.HandlerFunc {
	return func(c echo.Context) error {
		response, err := handle(c)
		status := httpStatus(err)
		s.requests.WithLabelValues(operation, strconv.Itoa(status)).Inc()
		switch status {
		case http.StatusOK:
			return c.JSON(status, response)
		case http.StatusRequestEntityTooLarge:
			return err // Package web has the message for this error.
		case http.StatusServiceUnavailable:
			return echo.NewHTTPError(status, fmt.Sprintf("MySQL did not confirm the change, which is safe to send again: %v", err))
		default:
			return echo.NewHTTPError(status, err.Error())
		}
	}
}

// pathArguments returns the path's segments after the first: "/update/EUR/803" gives "EUR" and "803".
func pathArguments(c echo.Context) []string {
	return strings.Split(c.Request().URL.Path, "/")[2:]
}

// postUpdate handles POST /update/SYMBOL/THOUSANDTHS.
func (s *Service) postUpdate(c echo.Context) (any, error) {
	args := pathArguments(c)
	if len(args) != 2 {
		return nil, badRequestError{errors.New("the path must hold a symbol and a rate in thousandths, as in /update/EUR/803")}
	}
	symbol, err := rate.ParseSymbol(args[0])
	if err != nil {
		return nil, badRequestError{err}
	}
	thousandths, err := rate.Parse(args[1])
	if err != nil {
		return nil, badRequestError{err}
	}
	written, err := s.setOneRate(c, symbol, toPlain(thousandths), thousandthUnits, "")
	return writeResponse{Symbol: symbol, Thousandths: thousandths, receipt: written}, err
}

// postDelete handles POST /delete/SYMBOL.
func (s *Service) postDelete(c echo.Context) (any, error) {
	args := pathArguments(c)
	if len(args) != 1 {
		return nil, badRequestError{errors.New("the path must hold one symbol, as in /delete/EUR")}
	}
	return s.deleteSymbol(c, args[0])
}

// deleteCurrency handles DELETE /currencies/SYMBOL.
func (s *Service) deleteCurrency(c echo.Context) (any, error) {
	return s.deleteSymbol(c, c.Param("symbol"))
}

func (s *Service) deleteSymbol(c echo.Context, text string) (any, error) {
	symbol, err := rate.ParseSymbol(text)
	if err != nil {
		return nil, badRequestError{err}
	}
	options, err := parseOptions(c, "")
	if err != nil {
		return nil, err
	}
	written, err := s.deleteRate(c.Request().Context(), symbol, options)
	return writeResponse{Symbol: symbol, Deleted: true, receipt: written}, err
}

// putCurrency handles PUT /currencies/SYMBOL.
func (s *Service) putCurrency(c echo.Context) (any, error) {
	symbol, err := rate.ParseSymbol(c.Param("symbol"))
	if err != nil {
		return nil, badRequestError{err}
	}
	// The body may repeat the symbol, so that a client can send back what GET /currencies/SYMBOL returned.
	body := struct {
		Symbol rate.Symbol
		Rate   rate.Decimal
		Reason string
	}{Symbol: symbol}
	if err := rate.ReadJSON(c.Request().Body, &body); err != nil {
		return nil, badRequestError{fmt.Errorf(`%w; send {"rate":"0.87058"}`, err)}
	}
	if body.Rate.IsZero() {
		return nil, badRequestError{errors.New(`the body has no rate; send {"rate":"0.87058"}`)}
	}
	if body.Symbol != symbol {
		return nil, badRequestError{fmt.Errorf("the path names %s and the body %s", symbol, body.Symbol)}
	}
	written, err := s.setOneRate(c, symbol, body.Rate, plainUnits, body.Reason)
	return writeResponse{Symbol: symbol, Rate: body.Rate, receipt: written}, err
}

// setOneRate stores a rate, given in plain units, and gives the response the rate's new ETag.
func (s *Service) setOneRate(c echo.Context, symbol rate.Symbol, value rate.Decimal, clientUnit unit, bodyReason string) (receipt, error) {
	options, err := parseOptions(c, bodyReason)
	if err != nil {
		return receipt{}, err
	}
	written, err := s.setRates(c.Request().Context(), edit{writeOptions: options, rates: rate.Set{symbol: value}, unit: clientUnit, target: symbol})
	if err == nil {
		c.Response().Header().Set("ETag", rateETag(symbol, value.String()))
	}
	return written, err
}

// putCurrencies handles PUT /currencies.
func (s *Service) putCurrencies(c echo.Context) (any, error) {
	var rates rate.Set
	if err := rate.ReadJSON(c.Request().Body, &rates); err != nil {
		return nil, badRequestError{err}
	}
	if len(rates) == 0 || len(rates) > maxRates {
		err := fmt.Errorf(`the body has %d rates and must have 1 to %d, as in {"EUR":"0.9","GBP":"0.78"}`, len(rates), maxRates)
		return nil, badRequestError{err}
	}
	options, err := parseOptions(c, "")
	if err != nil {
		return nil, err
	}
	written, err := s.setRates(c.Request().Context(), edit{writeOptions: options, rates: rates, unit: plainUnits})
	return writeResponse{Count: len(rates), receipt: written}, err
}

// getTable handles GET /table.
func (s *Service) getTable(c echo.Context) error {
	table, err := s.describeTable(c.Request().Context())
	if err != nil {
		return echo.NewHTTPError(http.StatusServiceUnavailable, fmt.Sprintf("MySQL did not describe the currency table: %v", err))
	}
	return c.JSON(http.StatusOK, table)
}
