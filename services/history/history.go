// Package history records every change of the currency table in MySQL, exactly
// once, keeps published daily rates beside them, and answers questions about both.
package history

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"sync/atomic"
	"time"

	"heaviside/internal/progress"
	"heaviside/internal/topics"

	"github.com/go-sql-driver/mysql"
	"github.com/labstack/echo/v4"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"golang.org/x/sync/errgroup"

	"heaviside/binlog"
	"heaviside/internal/dsn"
	"heaviside/internal/kafka"
	"heaviside/internal/rate"
	"heaviside/internal/retry"
	"heaviside/migrations"
)

const (
	maxConnections = 8
	// mysqlTimeout bounds one request's or one batch's work in MySQL.
	mysqlTimeout = 30 * time.Second
	pingTimeout  = 2 * time.Second
)

// Config is a history service's set-up. Only DSN and Kafka must be set.
type Config struct {
	// DSN is a go-sql-driver data source name. Its database, cdc by default, holds
	// the currency table and the history's own.
	DSN   string
	Kafka kafka.Config
	// Base is the currency in which the table's rates are quoted. It defaults to USD.
	Base string
	// ChangeTopic has Maxwell's messages, and PositionTopic the tailer's reports of progress.
	ChangeTopic, PositionTopic string
	// FreshTimeout is how long a read with ?after= waits for its write.
	FreshTimeout time.Duration
	// SkipGap lets the service go on when Kafka has deleted changes that it had not read.
	SkipGap bool
	// Elasticsearch is the URL of a cluster that gets each change, in the index named Index.
	Elasticsearch, Index string

	Log     *slog.Logger
	Metrics prometheus.Registerer
}

// Service is a history service. Any number may share one database.
type Service struct {
	cfg     Config
	base    rate.Symbol
	mysql   *mysql.Config
	db      *sql.DB
	index   *searchIndex // nil without Elasticsearch
	metrics metrics

	// prepared is set once the tables exist.
	prepared atomic.Bool
	// stalled says why changes are not being recorded, and is nil while they are.
	stalled atomic.Pointer[error]
	// reported is how far the tailer is, and recorded the offsets below which every change is in MySQL.
	reported atomic.Pointer[progress.TailerReport]
	recorded atomic.Pointer[map[int32]int64]
	// currentAt is the moment up to which every change is recorded, in Unix milliseconds.
	currentAt atomic.Int64
}

type metrics struct {
	recorded, unreadable, indexed prometheus.Counter
	indexFailing                  prometheus.Gauge
}

// New checks the configuration. It does not connect.
func New(cfg Config) (_ *Service, err error) {
	cfg.ChangeTopic = cmp.Or(cfg.ChangeTopic, topics.Changes)
	cfg.PositionTopic = cmp.Or(cfg.PositionTopic, topics.Positions)
	cfg.FreshTimeout = cmp.Or(cfg.FreshTimeout, DefaultFreshTimeout)
	cfg.Log = cmp.Or(cfg.Log, slog.Default()).With("service", "history")
	s := &Service{cfg: cfg}
	if s.base, err = rate.ParseSymbol(cmp.Or(cfg.Base, string(rate.DefaultBase))); err != nil {
		return nil, fmt.Errorf("--base: %w", err)
	}
	if cfg.Elasticsearch != "" {
		if s.index, err = newSearchIndex(cfg.Elasticsearch, cmp.Or(cfg.Index, DefaultIndex)); err != nil {
			return nil, err
		}
	}
	if err := s.openMySQL(); err != nil {
		return nil, err
	}
	s.metrics = newMetrics(cfg.Metrics)
	s.currentAt.Store(time.Now().UnixMilli())
	promauto.With(cfg.Metrics).NewGaugeFunc(prometheus.GaugeOpts{
		Name: "heaviside_history_lag_seconds", Help: "Time since the moment up to which every change is recorded.",
	}, func() float64 { return time.Since(time.UnixMilli(s.currentAt.Load())).Seconds() })
	s.stalled.Store(new(errors.New("not yet connected to MySQL and Kafka")))
	return s, nil
}

func (s *Service) openMySQL() (err error) {
	if s.mysql, err = dsn.Parse(s.cfg.DSN); err != nil {
		return err
	}
	s.mysql.Logger = slog.NewLogLogger(s.cfg.Log.Handler(), slog.LevelDebug)
	s.mysql.InterpolateParams, s.mysql.ParseTime = true, false
	if s.mysql.Params == nil {
		s.mysql.Params = map[string]string{}
	}
	s.mysql.Params["sql_mode"] = "'STRICT_ALL_TABLES,NO_ENGINE_SUBSTITUTION'"
	s.mysql.Params["autocommit"] = "1"
	// An instance that freezes with the cursor locked holds up the others for no longer than this.
	s.mysql.Params["wait_timeout"] = "30"
	connector, err := binlog.NewConnector(s.mysql)
	if err != nil {
		return err
	}
	s.db = sql.OpenDB(connector)
	s.db.SetMaxOpenConns(maxConnections)
	s.db.SetMaxIdleConns(maxConnections)
	s.db.SetConnMaxIdleTime(10 * time.Second)
	s.db.SetConnMaxLifetime(3 * time.Minute) // so that a failover behind one name is noticed
	return nil
}

func newMetrics(registerer prometheus.Registerer) metrics {
	counter := func(name, help string) prometheus.Counter {
		return promauto.With(registerer).NewCounter(prometheus.CounterOpts{Name: "heaviside_history_" + name, Help: help})
	}
	return metrics{
		recorded:   counter("changes_total", "Changes that this instance recorded."),
		unreadable: counter("unreadable_total", "Messages about the currency table that could not be read."),
		indexed:    counter("indexed_total", "Changes that this instance sent to the search index."),
		indexFailing: promauto.With(registerer).NewGauge(prometheus.GaugeOpts{
			Name: "heaviside_history_index_failing", Help: "1 while the search index is not taking changes.",
		}),
	}
}

// Run works until ctx ends or a fault needs a person.
func (s *Service) Run(ctx context.Context) error {
	defer s.db.Close()
	client, err := kafka.NewClient(s.cfg.Kafka)
	if err != nil {
		return err
	}
	defer client.Close()
	if err := s.persist(ctx, s.prepare); err != nil || ctx.Err() != nil {
		return err
	}
	work, ctx := errgroup.WithContext(ctx)
	work.Go(func() error {
		return s.persist(ctx, func(ctx context.Context) error { return s.record(ctx, client) })
	})
	work.Go(func() error {
		return retry.Do(ctx, s.cfg.Log, func(ctx context.Context) error { return s.followTailer(ctx, client) })
	})
	if s.index != nil {
		work.Go(func() error { return retry.Do(ctx, s.cfg.Log, s.keepIndexed) })
	}
	return work.Wait()
}

// persist repeats a step until it succeeds, and keeps its fault for Ready.
func (s *Service) persist(ctx context.Context, step func(context.Context) error) error {
	return retry.Do(ctx, s.cfg.Log, func(ctx context.Context) error {
		err := step(ctx)
		if binlog.Denied(err) {
			return retry.Stopf("history: MySQL at %s: %w; check the user and password in the DSN, and run GRANT CREATE, DROP, SELECT, INSERT, UPDATE, DELETE ON `%s`.* TO '%s'",
				s.mysql.Addr, err, s.mysql.DBName, s.mysql.User)
		}
		if errors.Is(err, mysql.ErrNoTLS) {
			return retry.Stopf("history: MySQL at %s: %w", s.mysql.Addr, err)
		}
		if err != nil {
			s.stalled.Store(&err)
		}
		return err
	})
}

func (s *Service) prepare(ctx context.Context) error {
	if err := migrations.Apply(ctx, s.mysql); err != nil {
		return err
	}
	s.prepared.Store(true)
	return nil
}

// Ready returns nil when the service has begun to record and MySQL answers.
func (s *Service) Ready() error {
	if err := s.stalled.Load(); err != nil {
		return fmt.Errorf("history: %w", *err)
	}
	ctx, cancel := context.WithTimeout(context.Background(), pingTimeout)
	defer cancel()
	if err := s.db.PingContext(ctx); err != nil {
		return fmt.Errorf("history: MySQL is away: %w", err)
	}
	return nil
}

// Routes adds a currency's history, the route that takes published rates, and Frankfurter's routes.
func (s *Service) Routes(e *echo.Echo) {
	e.GET("/currencies/:symbol/history", s.answer(s.getHistory))
	e.POST("/history", s.answer(s.postPublished))
	// Frankfurter's clients include web pages, and these figures are public.
	anyOrigin := func(next echo.HandlerFunc) echo.HandlerFunc {
		return func(c echo.Context) error {
			c.Response().Header().Set(echo.HeaderAccessControlAllowOrigin, "*")
			return next(c)
		}
	}
	e.GET("/v1/currencies", s.answer(s.getNames), anyOrigin)
	e.GET("/v1/:date", s.answer(s.getQuote), anyOrigin)
}

// answer sends a handler's result as JSON. An error that names no status is MySQL's.
func (s *Service) answer(handle func(context.Context, echo.Context) (any, error)) echo.HandlerFunc {
	return func(c echo.Context) error {
		if !s.prepared.Load() {
			return echo.NewHTTPError(http.StatusServiceUnavailable, "the history is not yet connected to MySQL")
		}
		ctx, cancel := context.WithTimeout(c.Request().Context(), mysqlTimeout)
		defer cancel()
		result, err := handle(ctx, c)
		switch {
		case err == nil:
			return c.JSON(http.StatusOK, result)
		case errors.As(err, new(*echo.HTTPError)):
			return err
		default:
			return echo.NewHTTPError(http.StatusServiceUnavailable, fmt.Sprintf("the history's MySQL did not answer: %v", err))
		}
	}
}

func refuse(status int, format string, args ...any) error {
	return echo.NewHTTPError(status, fmt.Errorf(format, args...).Error())
}
