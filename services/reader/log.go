package reader

import (
	"bytes"
	"context"
	"fmt"
	"strings"
	"time"

	"heaviside/internal/retry"
)

// Limits on how often the "Currencies now" line is logged, and on its length in bytes.
const (
	minLogInterval = 250 * time.Millisecond
	maxLogLength   = 1000
)

// logChanges logs the rates whenever they change, and warns when the cache becomes
// incomplete. It skips states within a burst of changes, but always logs the last one.
func (s *Service) logChanges(ctx context.Context) {
	var loggedRates *rates
	var loggedIncomplete string
	changed := s.ready
	for {
		select {
		case <-ctx.Done():
			return
		case <-changed:
		}
		current := s.state.Load()
		changed = current.replaced

		if current.progress.Incomplete != loggedIncomplete && current.progress.Incomplete != "" {
			s.cfg.Log.Warn("the cache may be incomplete", "cause", current.progress.Incomplete)
		}
		loggedIncomplete = current.progress.Incomplete

		if current.rates == loggedRates {
			continue
		}
		began := time.Now()
		if loggedRates == nil || !bytes.Equal(loggedRates.json(), current.rates.json()) {
			s.cfg.Log.Info("Currencies now: " + current.rates.summary())
		}
		loggedRates = current.rates
		// Sorting a very large table for the log must not take more than a twentieth of a core.
		retry.Sleep(ctx, max(minLogInterval, 20*time.Since(began)))
	}
}

// summary returns as many rates as fit in a log line, in the form {EUR=0.803, GBP=0.782}.
func (r *rates) summary() string {
	var items []string
	length := 0
	for i, symbol := range r.symbols() {
		e, _ := r.Get(symbol.name)
		item := symbol.name + "=" + e.rate
		length += len(item) + len(", ")
		if length > maxLogLength {
			items = append(items, fmt.Sprintf("and %d more", r.Len()-i))
			break
		}
		items = append(items, item)
	}
	return "{" + strings.Join(items, ", ") + "}"
}
