// Package loglimit bounds the rate of a log line that is written for each record, so that a flood of records cannot
// fill the disk or bury the rest of the log.
package loglimit

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"golang.org/x/time/rate"
)

const (
	// Burst is how many lines may be written at once.
	Burst = 100
	// PerSecond is how many lines a second may follow a burst.
	PerSecond = 1
	// reportDelay is how long after a line is left out the count of such lines is written.
	reportDelay = 5 * time.Second
)

// New returns a logger that writes to log within the limits, and warns of how many lines it has left out.
// Call flush before the process ends, to write a count that is still waiting.
//
// Loggers that are derived from the result share its limits, so make one for each source that must not crowd out another.
func New(log *slog.Logger) (limited *slog.Logger, flush func()) {
	b := &budget{log: log, limiter: rate.NewLimiter(PerSecond, Burst)}
	return slog.New(handler{log.Handler(), b}), b.report
}

// A budget decides which lines are written, and counts the others.
type budget struct {
	log     *slog.Logger
	limiter *rate.Limiter

	mu sync.Mutex
	// leftOut counts the lines since the last report, and message is that of the last of them.
	leftOut int
	message string
}

func (b *budget) leaveOut(message string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.leftOut == 0 {
		time.AfterFunc(reportDelay, b.report)
	}
	b.leftOut++
	b.message = message
}

func (b *budget) report() {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.leftOut > 0 {
		b.log.Warn("too many lines to log", "kind", b.message, "left_out", b.leftOut)
		b.leftOut = 0
	}
}

type handler struct {
	slog.Handler
	budget *budget
}

func (h handler) Handle(ctx context.Context, line slog.Record) error {
	if !h.budget.limiter.AllowN(line.Time, 1) {
		h.budget.leaveOut(line.Message)
		return nil
	}
	return h.Handler.Handle(ctx, line)
}

func (h handler) WithAttrs(attrs []slog.Attr) slog.Handler {
	return handler{h.Handler.WithAttrs(attrs), h.budget}
}

func (h handler) WithGroup(name string) slog.Handler {
	return handler{h.Handler.WithGroup(name), h.budget}
}
