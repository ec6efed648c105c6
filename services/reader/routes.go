package reader

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"strconv"
	"strings"

	"github.com/cespare/xxhash/v2"
	"github.com/labstack/echo/v4"

	"heaviside/binlog"
	"heaviside/internal/writetoken"
)

// Headers on the responses that come from the cache.
const (
	// AgeHeader says how stale the response may be, in seconds, or "unknown".
	AgeHeader = "Heaviside-Age"
	// IncompleteHeader, if present, says why rows may be missing.
	IncompleteHeader = "Heaviside-Incomplete"
)

// Routes adds the routes that read the current rates.
func (s *Service) Routes(e *echo.Echo) {
	e.GET("/currencies", s.withState(getAllRates))
	e.GET("/currencies/:symbol", s.withState(getOneRate))
	e.GET("/convert", s.withState(s.getConvert))
	e.GET("/events", s.withState(s.getEvents))
	e.GET("/status", s.withState(getStatus))
}

// withState gives a handler a single state to answer from, and sets the headers that
// describe that state. For a request with ?after=, it first waits for that write.
func (s *Service) withState(handler func(echo.Context, *state) error) echo.HandlerFunc {
	return func(c echo.Context) error {
		// Testing RawQuery first saves the allocation of an empty map on most requests.
		if c.Request().URL.RawQuery != "" && c.QueryParams().Has("after") {
			if err := s.waitForWrite(c.Request().Context(), c.QueryParam("after")); err != nil {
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

// etagOf returns the ETag header for a body. It depends only on the content, so all readers agree on it.
func etagOf(body []byte) []string { return []string{fmt.Sprintf(`"%016x"`, xxhash.Sum64(body))} }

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
func getAllRates(c echo.Context, current *state) error {
	return respond(c, current.rates.json(), current.rates.etag())
}

// getOneRate serves GET /currencies/SYMBOL.
func getOneRate(c echo.Context, current *state) error {
	symbol := strings.ToUpper(c.Param("symbol"))
	value, ok := current.rates.Get(symbol)
	if !ok {
		return noRateError(symbol)
	}
	return respondJSON(c, struct {
		Symbol string      `json:"symbol"`
		Rate   json.Number `json:"rate"`
	}{symbol, json.Number(value)})
}

func noRateError(symbol string) error {
	return echo.NewHTTPError(http.StatusNotFound, fmt.Sprintf("there is no rate for %.40q", symbol))
}

// Status is the response to GET /status.
type Status struct {
	// Currencies is the number of rates in the cache.
	Currencies int `json:"currencies"`
	// AgeSeconds is how stale the cache may be. It is null if Maxwell writes the change topic.
	AgeSeconds *float64 `json:"age_seconds"`
	// Complete is set if the cache is known to have every row. Otherwise Incomplete says why rows may be missing.
	Complete   bool   `json:"complete"`
	Incomplete string `json:"incomplete,omitempty"`
	// ClientID identifies the tailer, and Position is the binlog point up to which the cache has every change.
	ClientID string       `json:"client_id,omitempty"`
	Position binlog.Point `json:"position,omitzero"`
}

// getStatus serves GET /status.
func getStatus(c echo.Context, current *state) error { return c.JSON(http.StatusOK, current.status()) }

func (s *state) status() Status {
	status := Status{
		Currencies: s.rates.Len(), Complete: s.progress.Incomplete == "", Incomplete: s.progress.Incomplete,
		ClientID: s.progress.ClientID, Position: s.progress.Position,
	}
	if seconds, known := s.ageSeconds(); known {
		status.AgeSeconds = new(seconds)
	}
	return status
}

// ageSeconds returns how stale the state may be, to the millisecond. It returns false if that is unknown.
func (s *state) ageSeconds() (float64, bool) {
	age, known := s.age()
	return float64(age.Milliseconds()) / 1000, known
}
