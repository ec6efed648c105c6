package reader

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/labstack/echo/v4"

	"heaviside/internal/rate"
)

// Limits on one call of the history service.
const (
	historyTimeout  = 10 * time.Second
	maxHistoryBytes = 1 << 20
)

// DayFunc returns the prices of some symbols that were in force at the end of a day. It leaves out a symbol that had none.
// An *echo.HTTPError goes to the client as it is.
type DayFunc func(ctx context.Context, date string, symbols []rate.Symbol) (rate.Day, error)

// HistoryAt returns a [DayFunc] that calls GET /days/DATE of the history service at an address. It does not connect yet.
func HistoryAt(address string, log *slog.Logger) (DayFunc, error) {
	baseURL, err := url.Parse(address)
	if err != nil || baseURL.Host == "" || (baseURL.Scheme != "http" && baseURL.Scheme != "https") || baseURL.RawQuery != "" {
		// The error does not quote the address, which may contain a password.
		return nil, errors.New("--history-url must be the history service's address, such as http://127.0.0.1:8093")
	}
	return func(ctx context.Context, date string, symbols []rate.Symbol) (rate.Day, error) {
		names := make([]string, len(symbols))
		for i, symbol := range symbols {
			names[i] = string(symbol)
		}
		dayURL := baseURL.JoinPath("days", date)
		dayURL.RawQuery = url.Values{"symbols": {strings.Join(names, ",")}}.Encode()
		day, err := fetchDay(ctx, dayURL.String())
		if _, isRefusal := errors.AsType[*echo.HTTPError](err); err == nil || isRefusal || ctx.Err() != nil {
			return day, err
		}
		log.Warn("the history service gave no rates; check --history-url", "url", baseURL.Redacted(), "cause", err.Error())
		return day, echo.NewHTTPError(http.StatusServiceUnavailable, "the history service gave no rates for that day; the reader's log has the cause")
	}, nil
}

// fetchDay returns an *echo.HTTPError if the history finds fault with the request, as it does with a future date.
func fetchDay(ctx context.Context, dayURL string) (rate.Day, error) {
	ctx, cancel := context.WithTimeout(ctx, historyTimeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, dayURL, nil)
	if err != nil {
		return rate.Day{}, err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return rate.Day{}, err
	}
	defer response.Body.Close()
	var body struct {
		rate.Day
		Message string `json:"message"`
	}
	err = json.NewDecoder(io.LimitReader(response.Body, maxHistoryBytes)).Decode(&body)
	switch {
	case response.StatusCode == http.StatusBadRequest && body.Message != "":
		return rate.Day{}, badRequest("%s", body.Message)
	case response.StatusCode != http.StatusOK:
		return rate.Day{}, fmt.Errorf("it answers %d %.200q", response.StatusCode, body.Message)
	case err == nil && body.Prices == nil:
		return rate.Day{}, errors.New("its answer has no prices")
	}
	return body.Day, err
}
