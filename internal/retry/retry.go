// Package retry decides, in one place, between trying again and stopping.
//
// An error is transient unless it says otherwise, so a service outlasts an outage of MySQL or Kafka by default.
// [Stopf] makes a permanent error, [Permanent] recognises one, and [Do] repeats an operation until it succeeds or gets one.
package retry

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"
)

const (
	firstBackoff = 100 * time.Millisecond
	// maxBackoff bounds how long a service stays down after its server is back.
	maxBackoff = 2 * time.Second
	// logInterval keeps an outage from filling the log with one repeated line.
	logInterval = 30 * time.Second
)

type permanentError struct{ error }

func (permanentError) Permanent() bool { return true }
func (e permanentError) Unwrap() error { return e.error }

// Stopf is [fmt.Errorf] for a permanent error, which trying again cannot fix.
func Stopf(format string, args ...any) error {
	return permanentError{fmt.Errorf(format, args...)}
}

// Permanent reports whether someone must act before a retry can succeed. An error says so
// by having a Permanent method that returns true, or by wrapping such an error. Any other is transient.
func Permanent(err error) bool {
	var marked interface{ Permanent() bool }
	return errors.As(err, &marked) && marked.Permanent()
}

// Do calls try, with exponential back-off, until it succeeds or fails permanently. It logs the transient errors.
// It returns nil when ctx ends, because that means a clean shutdown.
func Do(ctx context.Context, log *slog.Logger, try func(context.Context) error) error {
	backoff := firstBackoff
	var lastLogged string
	var lastLoggedAt time.Time
	for {
		started := time.Now()
		err := try(ctx)
		if err == nil || ctx.Err() != nil {
			return nil
		}
		if Permanent(err) {
			return err
		}
		if time.Since(started) > maxBackoff { // the attempt worked for a while, so this is a new outage
			backoff = firstBackoff
		}
		if err.Error() != lastLogged || time.Since(lastLoggedAt) > logInterval {
			lastLogged = err.Error()
			lastLoggedAt = time.Now()
			log.Warn("trying again", "cause", lastLogged)
		}
		if !Sleep(ctx, backoff) {
			return nil
		}
		backoff = min(2*backoff, maxBackoff)
	}
}

// Sleep waits for d, and reports false if ctx ended first.
func Sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}

// processStart is the moment from which [Tick] counts.
var processStart = time.Now()

// Tick waits for the next multiple of interval since the process started, and reports false if ctx ended first.
// Periodic checks use it so that they run together: waking an idle process costs more than most of them do.
func Tick(ctx context.Context, interval time.Duration) bool {
	return Sleep(ctx, UntilTick(interval))
}

// UntilTick returns how long [Tick] would wait, for a caller that also waits for something else.
func UntilTick(interval time.Duration) time.Duration {
	return interval - time.Since(processStart)%interval
}
