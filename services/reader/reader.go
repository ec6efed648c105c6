// Package reader serves the rates from memory. It talks to Kafka alone.
package reader

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"sync"
	"sync/atomic"
	"time"

	"heaviside/internal/progress"
	"heaviside/internal/topics"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"golang.org/x/sync/errgroup"

	"heaviside/cache"
	"heaviside/internal/kafka"
	"heaviside/internal/rate"
)

// DefaultFreshTimeout is the [Config.FreshTimeout] when that is zero.
const DefaultFreshTimeout = 5 * time.Second

// Config is a reader's set-up.
type Config struct {
	Kafka kafka.Config
	// CurrencyTopic is [topics.Currency] if empty.
	CurrencyTopic string
	// Base is the currency that the rates are per unit of. It converts at 1 if it has no row.
	Base string
	// FreshTimeout is how long a read waits for the write that its token names.
	FreshTimeout time.Duration

	Log     *slog.Logger
	Metrics prometheus.Registerer
}

// Service is a reader.
type Service struct {
	cfg     Config
	rates   *cache.Cache[string, string]
	reports *cache.Cache[string, progress.ListenerReport]
	// state is nil until there is something to serve.
	state atomic.Pointer[state]
	// first is closed when there is.
	first chan struct{}
	order order

	mu      sync.Mutex
	tracker tracker
}

// New prepares a reader.
func New(cfg Config) (*Service, error) {
	cfg.CurrencyTopic = cmp.Or(cfg.CurrencyTopic, topics.Currency)
	cfg.FreshTimeout = cmp.Or(cfg.FreshTimeout, DefaultFreshTimeout)
	cfg.Log = cmp.Or(cfg.Log, slog.Default()).With("service", "reader")
	base, err := rate.ParseSymbol(cmp.Or(cfg.Base, string(rate.DefaultBase)))
	if err != nil {
		return nil, fmt.Errorf("--base: %w", err)
	}
	cfg.Base = string(base)
	s := &Service{cfg: cfg, first: make(chan struct{})}
	var written []string // from a new view until its offsets, which come next
	s.rates = cache.New(cache.Config[string, string]{
		Brokers: cfg.Kafka.Brokers, Settings: cfg.Kafka.Settings, Topic: cfg.CurrencyTopic, Log: cfg.Log,
		Key: decodeSymbol, Value: decodeRate,
		OnChange: func(_ *cache.View[string, string], keys []string) { written = keys },
		OnOffsets: func(topicID string, offsets map[int32]int64) {
			s.update(func(t *tracker) {
				t.view, t.at = s.rates.View(), place{topicID, max(offsets[0], 0)}
				t.journal.add(written, t.at)
			})
			written = []string{}
		},
	})
	s.reports = cache.New(cache.Config[string, progress.ListenerReport]{
		Brokers: cfg.Kafka.Brokers, Settings: cfg.Kafka.Settings, Topic: topics.ProgressOf(cfg.CurrencyTopic), Log: cfg.Log,
		Key: cache.String, Value: progress.Decode[progress.ListenerReport],
		OnChange: func(view *cache.View[string, progress.ListenerReport], _ []string) {
			s.update(func(t *tracker) {
				t.latest, _ = view.Get(progress.ListenerKey)
				t.content, _ = view.Get(progress.ContentKey)
			})
		},
	})
	s.registerMetrics()
	return s, nil
}

func decodeSymbol(key []byte) (string, error) {
	if len(key) == 0 {
		return "", errors.New("the record has no key")
	}
	return string(key), nil
}

func decodeRate(value []byte) (string, error) {
	if !rate.IsPlain(string(value)) {
		return "", fmt.Errorf("%.40q is not a plain decimal", value)
	}
	return string(value), nil
}

// Run follows the topics until ctx ends or a fault needs a person.
func (s *Service) Run(ctx context.Context) error {
	work, ctx := errgroup.WithContext(ctx)
	work.Go(func() error { return s.rates.Run(ctx) })
	work.Go(func() error { return s.reports.Run(ctx) })
	work.Go(func() error { s.logChanges(ctx); return nil })
	return work.Wait()
}

// Ready returns nil once the reader has a state to serve. It stays ready when
// that state grows stale, since an old answer that says so beats none.
func (s *Service) Ready() error {
	switch {
	case s.state.Load() != nil:
		return nil
	case s.rates.View() == nil:
		return fmt.Errorf("the reader has not yet caught up with topic %s; it needs Kafka and a listener", s.cfg.CurrencyTopic)
	default:
		return errors.New("the reader is waiting for the first snapshot of the table; it needs a listener, and a tailer with --snapshot")
	}
}

func (s *Service) registerMetrics() {
	with := promauto.With(s.cfg.Metrics)
	gauge := func(name, help string, unready float64, value func(*state) float64) {
		with.NewGaugeFunc(prometheus.GaugeOpts{Name: "heaviside_reader_" + name, Help: help}, func() float64 {
			if st := s.state.Load(); st != nil {
				return value(st)
			}
			return unready
		})
	}
	gauge("cache_age_seconds", "How stale the cache may be; +Inf while that is unknown.", math.Inf(1), func(st *state) float64 {
		if age, known := st.progress.Age(); known {
			return age.Seconds()
		}
		return math.Inf(1)
	})
	gauge("currencies", "Currencies in the cache.", 0, func(st *state) float64 { return float64(st.rates.Len()) })
	gauge("complete", "1 if the cache is known to hold every row of the table.", 0, func(st *state) float64 {
		if st.incomplete != "" {
			return 0
		}
		return 1
	})
	with.NewCounterFunc(prometheus.CounterOpts{Name: "heaviside_reader_refused_records_total", Help: "Records of the currency topic that could not be read."},
		func() float64 { return float64(s.rates.Refused()) })
}
