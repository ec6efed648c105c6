package reader

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"strconv"
	"strings"

	"github.com/labstack/echo/v4"

	"heaviside/internal/rate"
	"heaviside/internal/writetoken"
)

// Headers on the responses that come from the cache.
const (
	// AgeHeader says how stale the response may be, in seconds, or "unknown".
	AgeHeader = "Heaviside-Age"
	// IncompleteHeader, if present, says why rows may be missing.
	IncompleteHeader = "Heaviside-Incomplete"
	// RatesDateHeader, if present, is the day that a rate is of. For a list it is the oldest among the rates that are not retired.
	RatesDateHeader = "Heaviside-Rates-Date"
	// RetiredHeader, if present, lists the response's currencies that their source no longer publishes.
	RetiredHeader = "Heaviside-Retired"
)

// Routes adds the routes that read the current rates.
func (s *Service) Routes(e *echo.Echo) {
	e.GET("/currencies", s.withState(s.getAllRates))
	e.GET("/currencies/:symbol", s.withState(getOneRate))
	e.GET("/convert", s.withState(s.getConvert))
	e.GET("/events", s.withState(s.getEvents))
	e.GET("/status", s.withState(getStatus))
}

// withState gives a handler a single state to answer from, and sets the headers that
// describe that state. For a request with ?after=, it first waits for that write.
func (s *Service) withState(handler func(echo.Context, *state) error) echo.HandlerFunc {
	return func(c echo.Context) error {
		if token := queryParam(c, "after"); token != "" {
			if err := s.waitForWrite(c.Request().Context(), token); err != nil {
				return err
			}
		}
		header := c.Response().Header()
		if err := s.Ready(); err != nil {
			header.Set(echo.HeaderRetryAfter, "1")
			return echo.NewHTTPError(http.StatusServiceUnavailable, err.Error())
		}
		current := s.state.Load()
		age := "unknown"
		if seconds, known := current.ageSeconds(); known {
			age = strconv.FormatFloat(seconds, 'f', -1, 64)
		}
		header[AgeHeader] = []string{age}
		if current.progress.Incomplete != "" {
			header[IncompleteHeader] = []string{current.progress.Incomplete}
		}
		return handler(c, current)
	}
}

// waitForWrite returns once the cache has the write that a token names.
func (s *Service) waitForWrite(ctx context.Context, token string) error {
	written, err := writetoken.Parse(token)
	if err != nil {
		return echo.NewHTTPError(http.StatusBadRequest, err.Error())
	}
	ctx, cancel := context.WithTimeout(ctx, s.cfg.FreshTimeout)
	defer cancel()
	changed := s.ready
	for {
		select {
		case <-ctx.Done():
			return echo.NewHTTPError(http.StatusGatewayTimeout,
				fmt.Sprintf("that write has not reached this reader within %s; /status says how far it is", s.cfg.FreshTimeout))
		case <-changed:
		}
		current := s.state.Load()
		if covered, _ := current.progress.Position.Covers(written); covered { // Parse has validated the GTIDs
			return nil
		}
		changed = current.replaced
	}
}

// etagOf returns the ETag header for a body.
func etagOf(body []byte) []string { return []string{rate.ETag(body)} }

// jsonContentType is shared by all responses, which saves an allocation on each.
var jsonContentType = []string{echo.MIMEApplicationJSON}

// respond sends a JSON body with its ETag, or 304 if the client already has that body.
func respond(c echo.Context, body []byte, etag []string) error {
	header := c.Response().Header()
	header["Etag"] = etag
	for _, clientTags := range c.Request().Header["If-None-Match"] {
		if clientTags == "*" || strings.Contains(clientTags, etag[0]) {
			return c.NoContent(http.StatusNotModified)
		}
	}
	header[echo.HeaderContentType] = jsonContentType
	_, err := c.Response().Write(body)
	return err
}

// respondJSON is respond for a value that has yet to be marshalled.
func respondJSON(c echo.Context, value any) error {
	body, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return respond(c, body, etagOf(body))
}

// getAllRates serves GET /currencies.
func (s *Service) getAllRates(c echo.Context, current *state) error {
	body, etag := current.rates.json, current.rates.etag
	if base := queryParam(c, "base"); base != "" {
		list, err := s.inBase(current.rates, strings.ToUpper(base))
		if err != nil {
			return err
		}
		body, etag = list.json, list.etag
	}
	header := c.Response().Header()
	if current.dates.dateHeader != nil {
		header[RatesDateHeader] = current.dates.dateHeader
	}
	if current.dates.retiredHeader != nil {
		header[RetiredHeader] = current.dates.retiredHeader
	}
	return respond(c, body(), etag())
}

// getOneRate serves GET /currencies/SYMBOL.
func getOneRate(c echo.Context, current *state) error {
	symbol := strings.ToUpper(c.Param("symbol"))
	e, ok := current.rates.Get(symbol)
	if !ok {
		return noRateError(symbol, "")
	}
	if e.fixing.Date != "" {
		c.Response().Header().Set(RatesDateHeader, e.fixing.Date)
	}
	if e.fixing.Retired {
		c.Response().Header().Set(RetiredHeader, symbol)
	}
	return respondJSON(c, struct {
		Symbol string      `json:"symbol"`
		Rate   json.Number `json:"rate"`
	}{symbol, json.Number(e.rate)})
}

// noRateError takes the words that name a past day, or "" for the current rates.
func noRateError(symbol, when string) error {
	return echo.NewHTTPError(http.StatusNotFound, fmt.Sprintf("there is no rate for %.40q%s", symbol, when))
}
