// Package updater is the HTTP service that writes currency rates to MySQL.
//
// A write stores exactly the rate that was sent, or fails: the updater never lets MySQL round a value. The response has
// a token for the write's point in the binlog, which a client can pass to a reader to read its own write.
// The updater never talks to Kafka. Its writes reach the readers through the binlog, like any other program's.
//
// Start with routes.go for the HTTP API, and then edit.go for the writes and imports.go for the imports.
// store.go and transaction.go have the SQL that they share. prepare.go creates and checks the table.
package updater

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"sync/atomic"
	"time"

	"github.com/go-sql-driver/mysql"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"heaviside/internal/dsn"
	"heaviside/internal/mysqlconn"
	"heaviside/internal/rate"
	"heaviside/internal/retry"
)

const (
	// maxConnections leaves most of MySQL's default of 151 connections to other programs.
	maxConnections = 16
	// writeTimeout limits a whole write, including its waits for a connection and for row locks.
	writeTimeout = 10 * time.Second
	pingTimeout  = 2 * time.Second
)

// Config configures the updater.
type Config struct {
	// DSN is a go-sql-driver data source name. Its database defaults to cdc.
	DSN string
	// Base is the currency in which the rates are quoted. It defaults to USD.
	Base string
	// MaxChange is the largest change, as a percentage such as "10", that a write may make to a rate without force.
	// If it is empty there is no limit. Imports have a check of their own.
	MaxChange string

	Log     *slog.Logger
	Metrics prometheus.Registerer
}

// Service serves the routes that change rates.
type Service struct {
	mysql *mysql.Config
	db    *sql.DB
	base  rate.Symbol
	// maxChange is zero if there is no limit.
	maxChange rate.Decimal
	log       *slog.Logger
	requests  *prometheus.CounterVec
	// prepareErr says why the table is not yet known to be usable. It becomes nil once prepare has succeeded.
	prepareErr atomic.Pointer[error]
	// schema is set before prepareErr becomes nil.
	schema atomic.Pointer[schema]
}

// New validates the configuration and returns the service. It does not connect to MySQL.
func New(cfg Config) (*Service, error) {
	mysqlConfig, err := dsn.Parse(cfg.DSN)
	if err != nil {
		return nil, err
	}
	base, err := rate.ParseSymbol(cmp.Or(cfg.Base, string(rate.DefaultBase)))
	if err != nil {
		return nil, fmt.Errorf("--base: %w", err)
	}
	var maxChange rate.Decimal
	if cfg.MaxChange != "" {
		maxChange, err = rate.Parse(strings.TrimSuffix(cfg.MaxChange, "%"))
		if err != nil {
			return nil, fmt.Errorf("--max-change must be a positive percentage, such as 10 or 2.5, not %.40q", cfg.MaxChange)
		}
	}
	log := cmp.Or(cfg.Log, slog.Default()).With("service", "updater")
	mysqlconn.ConfigureForService(mysqlConfig, log)
	mysqlConfig.MultiStatements = true // A write sends several statements in one round trip.
	db, err := mysqlconn.OpenServicePool(mysqlConfig, maxConnections)
	if err != nil {
		return nil, err
	}
	s := &Service{mysql: mysqlConfig, db: db, base: base, maxChange: maxChange, log: log}
	s.requests = promauto.With(cfg.Metrics).NewCounterVec(prometheus.CounterOpts{
		Name: "heaviside_updater_requests_total",
		Help: "Requests to change a rate, by operation and HTTP status.",
	}, []string{"operation", "status"})
	s.prepareErr.Store(new(errors.New("not yet connected to MySQL")))
	return s, nil
}

// Run waits for MySQL, prepares the table and then blocks until ctx ends.
func (s *Service) Run(ctx context.Context) error {
	defer s.db.Close()
	err := retry.Do(ctx, s.log, func(ctx context.Context) error {
		if err := s.prepare(ctx); err != nil {
			s.prepareErr.Store(&err)
			return err
		}
		s.prepareErr.Store(nil)
		s.log.Info("accepting writes", "mysql", s.mysql.Addr, "database", s.mysql.DBName)
		return nil
	})
	if err != nil {
		return err
	}
	s.maintain(ctx)
	return nil
}

// Ready returns nil when the table is prepared and MySQL answers.
func (s *Service) Ready() error {
	if err := s.prepareErr.Load(); err != nil {
		return fmt.Errorf("updater: %w", *err)
	}
	ctx, cancel := context.WithTimeout(context.Background(), pingTimeout)
	defer cancel()
	if err := s.db.PingContext(ctx); err != nil {
		return fmt.Errorf("updater: MySQL is unreachable: %w", err)
	}
	return nil
}
