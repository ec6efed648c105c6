// Package reader serves the current rates over HTTP, from memory. It connects to Kafka,
// and never to MySQL. Only a conversion at a past day's rates needs the history service.
//
// A reader keeps the currency topic in memory with package cache. The cache also follows the
// listener's reports of which binlog point, and which time, an offset of that topic corresponds to.
// From those the reader knows when it is ready, how stale it may be, and whether it has a client's write.
//
// Start at state.go, which builds the state that requests read.
// routes.go, convert.go, status.go and events.go have the handlers, and pair.go has the arithmetic.
package reader

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"math"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"golang.org/x/sync/errgroup"

	"heaviside/cache"
	"heaviside/internal/kafka"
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
	// Day gives the rates for GET /convert?date=. If it is nil, such a request is refused.
	Day DayFunc

	Log     *slog.Logger
	Metrics prometheus.Registerer
}

// Service is a reader.
type Service struct {
	cfg   Config
	rates *cache.Cache[string, entry]
	// state is nil until there is something to serve.
	state atomic.Pointer[state]
	// ready is closed when the first state is stored.
	ready  chan struct{}
	sorter symbolSorter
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
	s.registerMetrics()
	return s, nil
}

// newRateCache returns a cache of the currency topic that keeps the reader's state up to date.
func (s *Service) newRateCache() *cache.Cache[string, entry] {
	builder := &stateBuilder{service: s, dates: dateCounter{base: s.cfg.Base}}
	return cache.New(cache.Config[string, entry]{
		Brokers: s.cfg.Kafka.Brokers, Settings: s.cfg.Kafka.Settings, Topic: s.cfg.CurrencyTopic, Log: s.cfg.Log,
		// The reader serves what it has, and says in its headers and metrics what may be missing.
		Mirror: cache.RequireMirror, AllowIncomplete: true, SkipUndecodable: true,
		Key: decodeSymbol, DetailedValue: entryDecoder{}.decode,
		OnChange: builder.onChange, OnOffsets: builder.onOffsets, OnProgress: builder.onProgress,
	})
}

// Run follows the topic until ctx ends or a permanent error occurs.
func (s *Service) Run(ctx context.Context) error {
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return s.rates.Run(ctx) })
	group.Go(func() error {
		s.logChanges(ctx)
		return nil
	})
	return group.Wait()
}

// Ready returns nil once the reader has a state to serve. It stays ready when
// that state grows stale, because an old answer that gives its age is better than none.
func (s *Service) Ready() error {
	if s.state.Load() != nil {
		return nil
	}
	return fmt.Errorf("the reader has not yet caught up with topic %s, whose mirror is the listener: %s",
		s.cfg.CurrencyTopic, cmp.Or(s.rates.Waiting(), "it is about to"))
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
		if age, known := current.age(); known {
			return age.Seconds()
		}
		return math.Inf(1)
	})
	gauge("rates_age_seconds", "Time since the day of the newest rate began; NaN while no rate has a known date.", math.NaN(),
		func(current *state) float64 { return ageGauge(current.dates.newest) })
	gauge("oldest_rates_age_seconds", "Time since the day of the oldest rate that is not retired began; NaN while no rate has a known date.", math.NaN(),
		func(current *state) float64 { return ageGauge(current.dates.oldest) })
	gauge("currencies", "Currencies in the cache.", 0, func(current *state) float64 { return float64(current.rates.Len()) })
	gauge("complete", "1 if the cache is known to hold every row of the table.", 0, func(current *state) float64 {
		if current.progress.Incomplete != "" {
			return 0
		}
		return 1
	})
	factory.NewCounterFunc(prometheus.CounterOpts{
		Name: "heaviside_reader_refused_records_total", Help: "Records of the currency topic that could not be read.",
	}, func() float64 { return float64(s.rates.Refused()) })
}

func ageGauge(date string) float64 {
	if age, known := ageOf(date); known {
		return age.Seconds()
	}
	return math.NaN()
}
