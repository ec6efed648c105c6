// Package history records every change of the currency table in MySQL, exactly
// once, and answers questions about past rates.
//
// The history has two sources. Changes come from the change topic, with the time
// of each. Published figures are daily reference rates, such as the European
// Central Bank's, which `heaviside import` sends.
//
// The service has these parts:
//
//   - recorder.go copies changes from Kafka to MySQL, and is the place to start reading.
//     detector.go decides which messages change a rate, and checkpoint.go stores the offsets that are recorded.
//   - progress.go follows the tailer's reports, so that a read can wait for a write.
//   - origin.go finds out where a change came from.
//   - published.go takes published figures, compare.go judges them, and quotes.go stores them.
//     journal.go records what each import wrote, for undo.go.
//   - inforce.go decides which figures are in force on a day, and pair.go which source gives a rate.
//   - series.go serves one currency's history, and day.go one day's prices, from both changes and figures.
//     repeat.go finds the changes that only repeat a figure.
//   - frankfurter.go and frankfurter_v2.go serve the figures in the API of frankfurter.dev.
//   - indexer.go copies the changes to Elasticsearch or OpenSearch, with the client in search.go.
package history

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/go-sql-driver/mysql"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"golang.org/x/sync/errgroup"

	"heaviside/binlog"
	"heaviside/internal/dsn"
	"heaviside/internal/kafka"
	"heaviside/internal/mysqlconn"
	"heaviside/internal/progress"
	"heaviside/internal/rate"
	"heaviside/internal/retry"
	"heaviside/internal/sqltext"
	"heaviside/internal/topics"
	"heaviside/migrations"
)

const (
	maxConnections = 8
	// mysqlTimeout limits the work in MySQL for one request or one batch.
	mysqlTimeout = 30 * time.Second
	pingTimeout  = 2 * time.Second
)

// Config configures a history service. Only DSN and Kafka are required.
type Config struct {
	// DSN is a go-sql-driver data source name. Its database, cdc by default, holds
	// the currency table and the history's own tables.
	DSN   string
	Kafka kafka.Config
	// Base is the currency in which the table's rates are quoted. It defaults to USD.
	Base string
	// ChangeTopic and PositionTopic are the tailer's topics. They default to the names in package topics.
	ChangeTopic, PositionTopic string
	// FreshTimeout is how long a read with ?after= waits for its write. It defaults to [DefaultFreshTimeout].
	FreshTimeout time.Duration
	// SkipGap lets the service continue when Kafka has deleted changes that it had not yet read.
	SkipGap bool
	// Elasticsearch, if set, is the URL of a cluster that gets a copy of each change.
	// Index is the name of the index there, and defaults to [DefaultIndex].
	Elasticsearch, Index string

	Log     *slog.Logger
	Metrics prometheus.Registerer
}

// Service is a history service. Any number of instances may share one database.
type Service struct {
	cfg     Config
	base    rate.Symbol
	mysql   *mysql.Config
	db      *sql.DB
	index   *searchIndex // nil without Elasticsearch
	tailer  *progress.Follower
	metrics metrics

	// migrated is set once the history's tables exist.
	migrated atomic.Bool
	// granted is set once the account is known to have the use of [optionalTables].
	granted atomic.Bool
	// notRecording says why changes are not being recorded. It is nil while they are.
	notRecording atomic.Pointer[error]
	// recordedOffsets has, by partition, an offset below which every change is in
	// MySQL. It is nil while no recorder is running.
	recordedOffsets atomic.Pointer[map[int32]int64]
	// currentAt is the time up to which every change is recorded, in Unix milliseconds.
	currentAt atomic.Int64
}

type metrics struct {
	recorded, unreadable, indexed prometheus.Counter
	indexFailing                  prometheus.Gauge
}

// New validates the configuration and returns a service. It does not connect to any server.
func New(cfg Config) (*Service, error) {
	cfg.ChangeTopic = cmp.Or(cfg.ChangeTopic, topics.Changes)
	cfg.PositionTopic = cmp.Or(cfg.PositionTopic, topics.Positions)
	cfg.FreshTimeout = cmp.Or(cfg.FreshTimeout, DefaultFreshTimeout)
	cfg.Log = cmp.Or(cfg.Log, slog.Default()).With("service", "history")
	base, err := rate.ParseSymbol(cmp.Or(cfg.Base, string(rate.DefaultBase)))
	if err != nil {
		return nil, fmt.Errorf("--base: %w", err)
	}
	s := &Service{cfg: cfg, base: base}
	if cfg.Elasticsearch != "" {
		s.index, err = newSearchIndex(cfg.Elasticsearch, cmp.Or(cfg.Index, DefaultIndex))
		if err != nil {
			return nil, err
		}
	}
	if err := s.openMySQL(); err != nil {
		return nil, err
	}
	s.tailer = &progress.Follower{
		Kafka: cfg.Kafka, PositionTopic: cfg.PositionTopic, ChangeTopic: cfg.ChangeTopic,
		Table: binlog.TableName{Database: s.mysql.DBName, Table: rate.TableName},
	}
	s.currentAt.Store(time.Now().UnixMilli())
	s.notRecording.Store(new(errors.New("not yet connected to MySQL and Kafka")))
	s.registerMetrics()
	return s, nil
}

func (s *Service) openMySQL() error {
	config, err := dsn.Parse(s.cfg.DSN)
	if err != nil {
		return err
	}
	mysqlconn.ConfigureForService(config, s.cfg.Log)
	config.ParseTime = false // dates are read as text
	// An instance that freezes with the checkpoint locked blocks the others for at most this many seconds.
	config.Params["wait_timeout"] = "30"
	db, err := mysqlconn.OpenServicePool(config, maxConnections)
	if err != nil {
		return err
	}
	db.SetConnMaxIdleTime(10 * time.Second) // closes an idle connection before wait_timeout does
	s.mysql = config
	s.db = db
	return nil
}

func (s *Service) registerMetrics() {
	factory := promauto.With(s.cfg.Metrics)
	counter := func(name, help string) prometheus.Counter {
		return factory.NewCounter(prometheus.CounterOpts{Name: "heaviside_history_" + name, Help: help})
	}
	s.metrics = metrics{
		recorded:   counter("changes_total", "Changes that this instance recorded."),
		unreadable: counter("unreadable_total", "Messages about the currency table that could not be read."),
		indexed:    counter("indexed_total", "Changes that this instance sent to the search index."),
		indexFailing: factory.NewGauge(prometheus.GaugeOpts{
			Name: "heaviside_history_index_failing", Help: "1 while the search index is not taking changes.",
		}),
	}
	factory.NewGaugeFunc(prometheus.GaugeOpts{
		Name: "heaviside_history_lag_seconds", Help: "Time since the moment up to which every change is recorded.",
	}, func() float64 { return time.Since(time.UnixMilli(s.currentAt.Load())).Seconds() })
}

// Run creates the history's tables, and then records changes until ctx ends or a permanent error occurs.
func (s *Service) Run(ctx context.Context) error {
	defer s.db.Close()
	client, err := kafka.NewClient(s.cfg.Kafka)
	if err != nil {
		return err
	}
	defer client.Close()
	if err := s.retryWithMySQL(ctx, s.migrate); err != nil || ctx.Err() != nil {
		return err
	}
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error {
		return s.retryWithMySQL(ctx, func(ctx context.Context) error { return s.record(ctx, client) })
	})
	group.Go(func() error {
		return retry.Do(ctx, s.cfg.Log, func(ctx context.Context) error { return s.followTailer(ctx, client) })
	})
	if s.index != nil {
		group.Go(func() error { return retry.Do(ctx, s.cfg.Log, s.runIndexer) })
	}
	return group.Wait()
}

// retryWithMySQL is [retry.Do] for a step that uses MySQL. It treats a refused login
// or a missing grant as permanent, and keeps any other error for [Service.Ready].
func (s *Service) retryWithMySQL(ctx context.Context, step func(context.Context) error) error {
	return retry.Do(ctx, s.cfg.Log, func(ctx context.Context) error {
		err := step(ctx)
		if binlog.Denied(err) {
			return retry.Stopf("history: MySQL at %s: %w; check the user and password in the DSN, "+
				"and run GRANT CREATE, DROP, SELECT, INSERT, UPDATE, DELETE ON %s.* TO '%s'",
				s.mysql.Addr, err, sqltext.QuoteName(s.mysql.DBName), s.mysql.User)
		}
		if errors.Is(err, mysql.ErrNoTLS) {
			return retry.Stopf("history: MySQL at %s: %w", s.mysql.Addr, err)
		}
		if err != nil {
			s.notRecording.Store(&err)
		}
		return err
	})
}

func (s *Service) migrate(ctx context.Context) error {
	if err := migrations.Apply(ctx, s.mysql); err != nil {
		return err
	}
	granted, err := s.hasOptionalTables(ctx)
	if err != nil {
		return err
	}
	if !granted {
		s.cfg.Log.Warn("the history keeps only figures for one euro, records no origins and cannot undo an import, until it has more grants",
			"run", s.missingGrants())
	}
	s.migrated.Store(true)
	return nil
}

// Ready returns nil if the service is recording and MySQL answers a ping.
func (s *Service) Ready() error {
	if cause := s.notRecording.Load(); cause != nil {
		return fmt.Errorf("history: %w", *cause)
	}
	ctx, cancel := context.WithTimeout(context.Background(), pingTimeout)
	defer cancel()
	if err := s.db.PingContext(ctx); err != nil {
		return fmt.Errorf("history: MySQL is unreachable: %w", err)
	}
	return nil
}
