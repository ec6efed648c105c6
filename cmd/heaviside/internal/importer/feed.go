package importer

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/netip"
	"slices"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"heaviside/cmd/heaviside/internal/terminal"
	"heaviside/internal/rate"
	"heaviside/internal/retry"
)

const (
	// A source on another machine is someone's server, and may charge for each request.
	leastRemoteInterval = time.Minute
	leastLocalInterval  = time.Second
	// maxBackoffFactor times the least interval is the longest wait after a failure, unless the feed's own interval is longer.
	maxBackoffFactor = 30
)

// The results of a round, as the metric's label has them.
const (
	roundImported  = "imported"
	roundUnchanged = "unchanged"
	roundRefused   = "refused"
	roundFailed    = "failed"
)

// Feed imports a source again and again, with nobody watching.
type Feed struct {
	source *Source
	every  time.Duration
	log    *slog.Logger
	// imported is the version that was last imported in full. A file that was refused, or that failed, is read again.
	imported version

	rounds               *prometheus.CounterVec
	lastSuccess, failing prometheus.Gauge
}

// NewFeed returns a feed that has a round at each interval. If the interval is 0, it stops after the first round that succeeds.
// The registry may be nil.
func NewFeed(source *Source, every time.Duration, log *slog.Logger, metrics prometheus.Registerer) (*Feed, error) {
	switch least := source.leastInterval(); {
	case source.path == "" && source.url == nil:
		return nil, errors.New("standard input can be imported only once, with heaviside import; name a file or a URL")
	case every != 0 && every < least:
		return nil, fmt.Errorf("--every must be at least %s for %s", least, source.Name())
	case every != 0 && source.options.Date != "":
		return nil, errors.New("--file-date cannot be used with --every, since each new file would get the same date")
	}
	factory := promauto.With(metrics)
	f := &Feed{
		source: source, every: every, log: log.With("service", "import", "source", source.Name()),
		rounds: factory.NewCounterVec(prometheus.CounterOpts{
			Name: "heaviside_import_rounds_total",
			Help: "Attempts to import the source, by result: imported, unchanged, refused or failed.",
		}, []string{"result"}),
		lastSuccess: factory.NewGauge(prometheus.GaugeOpts{
			Name: "heaviside_import_last_success_timestamp_seconds",
			Help: "When the source was last imported or found unchanged. It is 0 until then.",
		}),
		failing: factory.NewGauge(prometheus.GaugeOpts{
			Name: "heaviside_import_consecutive_failures",
			Help: "Attempts that were refused or failed since the last one that succeeded.",
		}),
	}
	for _, result := range []string{roundImported, roundUnchanged, roundRefused, roundFailed} {
		f.rounds.WithLabelValues(result)
	}
	return f, nil
}

func (s *Source) leastInterval() time.Duration {
	if s.url == nil {
		return leastLocalInterval
	}
	addr, err := netip.ParseAddr(s.url.Hostname())
	if s.url.Hostname() == "localhost" || err == nil && addr.IsLoopback() {
		return leastLocalInterval
	}
	return leastRemoteInterval
}

// Run begins with a round at once, and continues until ctx ends. It logs a round that is refused or fails, and tries again.
func (f *Feed) Run(ctx context.Context, im Importer) {
	failures := 0
	for {
		result, err := f.round(ctx, im)
		if ctx.Err() != nil {
			return
		}
		f.rounds.WithLabelValues(result).Inc()
		wait := f.every
		if err == nil {
			failures = 0
			f.lastSuccess.SetToCurrentTime()
		} else {
			failures++
			wait = f.backoff(failures, err)
			f.log.Warn("the rates were not imported", "result", result, "cause", terminal.SanitizeLine(err.Error()), "retry_in", wait)
		}
		f.failing.Set(float64(failures))
		if wait == 0 || !retry.Sleep(ctx, wait) {
			return
		}
	}
}

func (f *Feed) round(ctx context.Context, im Importer) (result string, err error) {
	file, current, err := f.source.readIfChanged(ctx, f.imported)
	if err != nil {
		return roundFailed, err
	}
	if file == nil {
		f.imported = current
		f.log.Debug("the source has not changed")
		return roundUnchanged, nil
	}
	outcome, err := im.Import(ctx, f.source.Name(), file)
	if errors.Is(err, errImplausible) {
		return roundRefused, err
	}
	if err != nil {
		return roundFailed, err
	}
	f.imported = current
	f.logOutcome(outcome)
	if outcome.ID == "" {
		return roundUnchanged, nil
	}
	return roundImported, nil
}

// backoff returns the wait after some failures in a row. It doubles from the least interval, and is never less than the source asked for.
func (f *Feed) backoff(failures int, err error) time.Duration {
	wait := f.source.leastInterval()
	longest := max(f.every, maxBackoffFactor*wait)
	for i := 1; i < failures && wait < longest; i++ {
		wait = min(2*wait, longest)
	}
	if status, ok := errors.AsType[*statusError](err); ok {
		return max(wait, status.retryAfter)
	}
	return wait
}

func (f *Feed) logOutcome(o *Outcome) {
	log := f.log.With("date", o.file.Newest().Date)
	for _, note := range slices.Concat(o.file.Notes, o.table.Notes, o.history.Notes) {
		log.Info(terminal.SanitizeLine(note))
	}
	var counts changeCounts
	switch o.table.Verdict {
	case rate.Older:
		log.Warn("the table keeps its rates, since the source's are older", "table_date", o.table.TableDate)
	case rate.Applied:
		counts = countChanges(o.table.Differences)
	}
	if o.ID == "" {
		log.Info("the source has no new rates")
		return
	}
	log.Info("imported rates", "id", o.ID, "layout", terminal.SanitizeLine(o.file.Layout), "base", o.base(),
		"added", counts.added, "replaced", counts.replaced, "removed", counts.removed, "retired", listSymbols(o.table.Retired),
		"history_added", o.history.Added, "history_replaced", o.history.Replaced)
}
