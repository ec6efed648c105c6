// Package reader serves the current rates over HTTP, from memory. It connects only
// to Kafka, and never to MySQL.
//
// A reader keeps two topics in memory with package cache. The currency topic has the
// rates. The listener's progress topic says which binlog point, and which time, an
// offset of the currency topic corresponds to (see package progress). From the two,
// the reader knows when it is ready, how stale it may be, and whether it has a client's write.
//
// Start at state.go, which combines the two topics into the state that requests read.
// routes.go, convert.go and events.go have the handlers.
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

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"golang.org/x/sync/errgroup"

	"heaviside/cache"
	"heaviside/internal/kafka"
	"heaviside/internal/progress"
	"heaviside/internal/rate"
	"heaviside/internal/topics"
)

// DefaultFreshTimeout is the default for [Config.FreshTimeout].
const DefaultFreshTimeout = 5 * time.Second

// Config configures a reader. Only Kafka is required.
type Config struct {
	Kafka kafka.Config
	// CurrencyTopic defaults to [topics.Currency].
	CurrencyTopic string
	// Base is the currency in which the rates are quoted. It defaults to USD.
	// If the table has no row for it, conversions give it the rate 1.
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
	reports *cache.Cache[string, progress.MirrorReport]
	// state is nil until there is something to serve.
	state atomic.Pointer[state]
	// ready is closed when the first state is stored.
	ready  chan struct{}
	sorter symbolSorter

	// mu guards tracker, which the goroutines of both caches update.
	mu      sync.Mutex
	tracker tracker
}

// New validates the configuration and returns a reader. It does not connect to Kafka.
func New(cfg Config) (*Service, error) {
	cfg.CurrencyTopic = cmp.Or(cfg.CurrencyTopic, topics.Currency)
	cfg.FreshTimeout = cmp.Or(cfg.FreshTimeout, DefaultFreshTimeout)
	cfg.Log = cmp.Or(cfg.Log, slog.Default()).With("service", "reader")
	base, err := rate.ParseSymbol(cmp.Or(cfg.Base, string(rate.DefaultBase)))
	if err != nil {
		return nil, fmt.Errorf("--base: %w", err)
	}
	cfg.Base = string(base)
	s := &Service{cfg: cfg, ready: make(chan struct{})}
	s.rates = s.newRateCache()
	s.reports = s.newReportCache()
	s.registerMetrics()
	return s, nil
}

// newRateCache returns a cache of the currency topic that keeps the tracker up to date.
func (s *Service) newRateCache() *cache.Cache[string, string] {
	// The cache announces a new view in two calls: OnChange with the keys, and then
	// OnOffsets with the offset. written carries the keys from the first to the second.
	var written []string
	return cache.New(cache.Config[string, string]{
		Brokers: s.cfg.Kafka.Brokers, Settings: s.cfg.Kafka.Settings, Topic: s.cfg.CurrencyTopic, Log: s.cfg.Log,
		Key: decodeSymbol, Value: decodeRate,
		OnChange: func(_ *cache.View[string, string], keys []string) { written = keys },
		OnOffsets: func(topicID string, offsets map[int32]int64) {
			s.update(func(t *tracker) {
				t.view = s.rates.View()
				t.offset = topicOffset{topicID: topicID, offset: max(offsets[0], 0)}
				t.journal.add(written, t.offset)
			})
			written = []string{} // not nil, which would mean that the cache was rebuilt
		},
	})
}

// newReportCache returns a cache of the listener's progress topic that keeps the tracker up to date.
func (s *Service) newReportCache() *cache.Cache[string, progress.MirrorReport] {
	return cache.New(cache.Config[string, progress.MirrorReport]{
		Brokers: s.cfg.Kafka.Brokers, Settings: s.cfg.Kafka.Settings, Topic: topics.ProgressOf(s.cfg.CurrencyTopic), Log: s.cfg.Log,
		Key: cache.String, Value: progress.Decode[progress.MirrorReport],
		OnChange: func(view *cache.View[string, progress.MirrorReport], _ []string) {
			s.update(func(t *tracker) {
				t.latest, _ = view.Get(progress.MirrorKey)
				t.content, _ = view.Get(progress.ContentKey)
			})
		},
	})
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

// Run follows the topics until ctx ends or a permanent error occurs.
func (s *Service) Run(ctx context.Context) error {
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return s.rates.Run(ctx) })
	group.Go(func() error { return s.reports.Run(ctx) })
	group.Go(func() error {
		s.logChanges(ctx)
		return nil
	})
	return group.Wait()
}

// Ready returns nil once the reader has a state to serve. It stays ready when
// that state grows stale, because an old answer that gives its age is better than none.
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
	factory := promauto.With(s.cfg.Metrics)
	gauge := func(name, help string, beforeReady float64, value func(*state) float64) {
		factory.NewGaugeFunc(prometheus.GaugeOpts{Name: "heaviside_reader_" + name, Help: help}, func() float64 {
			if current := s.state.Load(); current != nil {
				return value(current)
			}
			return beforeReady
		})
	}
	gauge("cache_age_seconds", "How stale the cache may be; +Inf while that is unknown.", math.Inf(1), func(current *state) float64 {
		if age, known := current.progress.Age(); known {
			return age.Seconds()
		}
		return math.Inf(1)
	})
	gauge("currencies", "Currencies in the cache.", 0, func(current *state) float64 { return float64(current.rates.Len()) })
	gauge("complete", "1 if the cache is known to hold every row of the table.", 0, func(current *state) float64 {
		if current.incomplete != "" {
			return 0
		}
		return 1
	})
	factory.NewCounterFunc(prometheus.CounterOpts{
		Name: "heaviside_reader_refused_records_total", Help: "Records of the currency topic that could not be read.",
	}, func() float64 { return float64(s.rates.Refused()) })
}
