// Package updater writes currency rates to MySQL on behalf of HTTP callers.
package updater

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

	"heaviside/binlog"
	"heaviside/internal/dsn"
	"heaviside/internal/rate"
	"heaviside/internal/retry"
)

const (
	// maxConnections leaves most of MySQL's default 151 to others.
	maxConnections = 16
	// writeTimeout bounds a write, with its wait for a connection and for row locks.
	writeTimeout = 10 * time.Second
	pingTimeout  = 2 * time.Second
)

// Config is an updater's set-up.
type Config struct {
	// DSN is a go-sql-driver data source name. Its database defaults to cdc.
	DSN string
	// Base is the currency in which the rates are quoted. It defaults to USD.
	Base string

	Log     *slog.Logger
	Metrics prometheus.Registerer
}

// Service serves the routes that change rates.
type Service struct {
	mysql  *mysql.Config
	db     *sql.DB
	base   rate.Symbol
	log    *slog.Logger
	writes *prometheus.CounterVec
	// unprepared says why the table is not known to be usable, and is nil once it is.
	unprepared atomic.Pointer[error]
}

// New checks the configuration. It does not connect.
func New(cfg Config) (*Service, error) {
	config, err := dsn.Parse(cfg.DSN)
	if err != nil {
		return nil, err
	}
	base, err := rate.ParseSymbol(cmp.Or(cfg.Base, string(rate.DefaultBase)))
	if err != nil {
		return nil, fmt.Errorf("--base: %w", err)
	}
	log := cmp.Or(cfg.Log, slog.Default()).With("service", "updater")
	config.Logger = slog.NewLogLogger(log.Handler(), slog.LevelDebug)
	config.InterpolateParams = true // no round trip to prepare
	config.MultiStatements = true
	if config.Params == nil {
		config.Params = map[string]string{}
	}
	// Whatever the server's defaults, it must refuse a value and not cut it, and commit each statement.
	config.Params["sql_mode"] = "'STRICT_ALL_TABLES,NO_ENGINE_SUBSTITUTION'"
	connector, err := binlog.NewConnector(config)
	if err != nil {
		return nil, err
	}
	s := &Service{mysql: config, db: sql.OpenDB(connector), base: base, log: log}
	s.db.SetMaxOpenConns(maxConnections)
	s.db.SetMaxIdleConns(maxConnections)
	s.db.SetConnMaxLifetime(3 * time.Minute) // so that a failover behind one name is noticed
	s.writes = promauto.With(cfg.Metrics).NewCounterVec(prometheus.CounterOpts{
		Name: "heaviside_updater_requests_total",
		Help: "Requests to change a rate, by operation and HTTP status.",
	}, []string{"operation", "status"})
	s.unprepared.Store(new(errors.New("not yet connected to MySQL")))
	return s, nil
}

// Run waits for MySQL, prepares the table and then lasts until ctx ends.
func (s *Service) Run(ctx context.Context) error {
	defer s.db.Close()
	err := retry.Do(ctx, s.log, func(ctx context.Context) error {
		if err := s.prepare(ctx); err != nil {
			s.unprepared.Store(&err)
			return err
		}
		s.unprepared.Store(nil)
		s.log.Info("taking writes", "mysql", s.mysql.Addr, "database", s.mysql.DBName)
		return nil
	})
	if err != nil {
		return err
	}
	<-ctx.Done()
	return nil
}

// Ready returns nil when the table is prepared and MySQL answers.
func (s *Service) Ready() error {
	if err := s.unprepared.Load(); err != nil {
		return fmt.Errorf("updater: %w", *err)
	}
	ctx, cancel := context.WithTimeout(context.Background(), pingTimeout)
	defer cancel()
	if err := s.db.PingContext(ctx); err != nil {
		return fmt.Errorf("updater: MySQL is away: %w", err)
	}
	return nil
}
