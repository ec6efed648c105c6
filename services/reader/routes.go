package reader

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"strconv"
	"strings"

	"heaviside/internal/progress"

	"github.com/cespare/xxhash/v2"
	"github.com/labstack/echo/v4"

	"heaviside/binlog"
)

// Headers on every answer from the cache.
const (
	// AgeHeader is how stale the answer may be, in seconds, or "unknown".
	AgeHeader = "Heaviside-Age"
	// IncompleteHeader, when present, says why rows may be missing.
	IncompleteHeader = "Heaviside-Incomplete"
)

// Routes adds the routes that read.
func (s *Service) Routes(e *echo.Echo) {
	e.GET("/currencies", s.fromCache(getAll))
	e.GET("/currencies/:symbol", s.fromCache(getOne))
	e.GET("/convert", s.fromCache(s.getConvert))
	e.GET("/events", s.fromCache(s.getEvents))
	e.GET("/status", s.fromCache(func(c echo.Context, st *state) error { return c.JSON(http.StatusOK, st.status()) }))
}

// fromCache gives a handler one state to answer from.
func (s *Service) fromCache(handler func(echo.Context, *state) error) echo.HandlerFunc {
	return func(c echo.Context) error {
		if c.Request().URL.RawQuery != "" && c.QueryParams().Has("after") {
			if err := s.await(c.Request().Context(), c.QueryParam("after")); err != nil {
				return err
			}
		}
		header := c.Response().Header()
		if err := s.Ready(); err != nil {
			header.Set(echo.HeaderRetryAfter, "1")
			return echo.NewHTTPError(http.StatusServiceUnavailable, err.Error())
		}
		st, age := s.state.Load(), "unknown"
		if d, known := st.progress.Age(); known {
			age = strconv.FormatFloat(float64(d.Milliseconds())/1000, 'f', -1, 64)
		}
		header[AgeHeader] = []string{age}
		if st.incomplete != "" {
			header[IncompleteHeader] = []string{st.incomplete}
		}
		return handler(c, st)
	}
}

// await returns once the cache holds the write that gave the token.
func (s *Service) await(ctx context.Context, token string) error {
	point, err := progress.ParseToken(token)
	if err != nil {
		return echo.NewHTTPError(http.StatusBadRequest, err.Error())
	}
	ctx, cancel := context.WithTimeout(ctx, s.cfg.FreshTimeout)
	defer cancel()
	for wake := s.first; ; {
		select {
		case <-ctx.Done():
			return echo.NewHTTPError(http.StatusGatewayTimeout, fmt.Sprintf("that write has not reached this reader within %s; /status says how far it is", s.cfg.FreshTimeout))
		case <-wake:
		}
		st := s.state.Load()
		if covered, _ := st.progress.Position.Covers(point); covered { // ParseToken has checked the GTIDs
			return nil
		}
		wake = st.replaced
	}
}

// etag goes by content, so every reader gives the same one.
func etag(body []byte) []string { return []string{fmt.Sprintf(`"%016x"`, xxhash.Sum64(body))} }

var jsonType = []string{echo.MIMEApplicationJSON}

// reply sends a JSON body, or 304 to a client that has it.
func reply(c echo.Context, body []byte, tag []string) error {
	header := c.Response().Header()
	header["Etag"] = tag
	for _, has := range c.Request().Header["If-None-Match"] {
		if has == "*" || strings.Contains(has, tag[0]) {
			return c.NoContent(http.StatusNotModified)
		}
	}
	header[echo.HeaderContentType] = jsonType
	_, err := c.Response().Write(body)
	return err
}

func getAll(c echo.Context, st *state) error { return reply(c, st.rates.json(), st.rates.etag()) }

func getOne(c echo.Context, st *state) error {
	symbol := strings.ToUpper(c.Param("symbol"))
	value, ok := st.rates.Get(symbol)
	if !ok {
		return noRate(symbol)
	}
	body, err := json.Marshal(struct {
		Symbol string      `json:"symbol"`
		Rate   json.Number `json:"rate"`
	}{symbol, json.Number(value)})
	if err != nil {
		return err
	}
	return reply(c, body, etag(body))
}

func noRate(symbol string) error {
	return echo.NewHTTPError(http.StatusNotFound, fmt.Sprintf("there is no rate for %.40q", symbol))
}

// Status is the answer to GET /status.
type Status struct {
	Currencies int `json:"currencies"`
	// AgeSeconds is how stale the cache may be. It is null when Maxwell feeds it.
	AgeSeconds *float64 `json:"age_seconds"`
	Complete   bool     `json:"complete"`
	// Incomplete says why rows may be missing.
	Incomplete string `json:"incomplete,omitempty"`
	// ClientID is the tailer's, and Position the point up to which the cache holds every change.
	ClientID string       `json:"client_id,omitempty"`
	Position binlog.Point `json:"position,omitzero"`
}

func (st *state) status() Status {
	status := Status{
		Currencies: st.rates.Len(), Complete: st.incomplete == "", Incomplete: st.incomplete,
		ClientID: st.progress.ClientID, Position: st.progress.Position,
	}
	if age, known := st.progress.Age(); known {
		status.AgeSeconds = new(float64(age.Milliseconds()) / 1000)
	}
	return status
}
