package reader

import (
	"net/http"

	"github.com/labstack/echo/v4"

	"heaviside/binlog"
)

// Status is the response to GET /status.
type Status struct {
	// Currencies is the number of rates in the cache.
	Currencies int `json:"currencies"`
	// AgeSeconds is how stale the cache may be. It is null if Maxwell writes the change topic.
	AgeSeconds *float64 `json:"age_seconds"`
	// Complete is set if the cache is known to have every row. Otherwise Incomplete says why rows may be missing.
	Complete   bool   `json:"complete"`
	Incomplete string `json:"incomplete,omitempty"`
	// RatesDate and OldestRatesDate are the days of the newest and the oldest rate that is not retired.
	// RatesAgeSeconds is the time since RatesDate began in UTC. All are null if no such rate has a known date.
	RatesDate       *string `json:"rates_date"`
	OldestRatesDate *string `json:"oldest_rates_date"`
	RatesAgeSeconds *int64  `json:"rates_age_seconds"`
	// Retired lists the currencies that their source no longer publishes.
	Retired []string `json:"retired"`
	// ClientID identifies the tailer, and Position is the binlog point up to which the cache has every change.
	ClientID string       `json:"client_id,omitempty"`
	Position binlog.Point `json:"position,omitzero"`
}

// getStatus serves GET /status.
func getStatus(c echo.Context, current *state) error { return c.JSON(http.StatusOK, current.status()) }

func (s *state) status() Status {
	status := Status{
		Currencies: s.rates.Len(), Complete: s.progress.Incomplete == "", Incomplete: s.progress.Incomplete,
		ClientID: s.progress.ClientID, Position: s.progress.Position, Retired: s.dates.retired,
	}
	if age, known := ageOf(s.dates.newest); known {
		status.RatesDate, status.OldestRatesDate = new(s.dates.newest), new(s.dates.oldest)
		status.RatesAgeSeconds = new(int64(age.Seconds()))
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
