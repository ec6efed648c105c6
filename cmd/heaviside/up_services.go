package main

import (
	"errors"
	"fmt"
	"log/slog"

	"github.com/go-sql-driver/mysql"

	"heaviside/binlog"
	"heaviside/binlog/filter"
	"heaviside/internal/dsn"
	"heaviside/internal/web"
	"heaviside/services/history"
	"heaviside/services/listener"
	"heaviside/services/page"
	"heaviside/services/reader"
	"heaviside/services/tailer"
	"heaviside/services/text"
	"heaviside/services/updater"
)

// services lists what `heaviside up` runs.
func (u *up) services() ([]web.Service, error) {
	server, err := dsn.Parse(u.dsn)
	if err != nil {
		return nil, err
	}
	var services []web.Service
	add := func(service web.Service, fault error) {
		services, err = append(services, service), errors.Join(err, fault)
	}
	log, metrics := slog.Default(), u.port.metrics
	add(updater.New(updater.Config{DSN: u.dsn, Base: u.reader.Base, Log: log, Metrics: metrics}))
	add(u.newTailer(server))
	add(listener.New(listener.Config{Kafka: u.kafka, Database: server.DBName, SkipGap: u.skipGap, Log: log, Metrics: metrics}))
	u.reader.Kafka, u.reader.Log, u.reader.Metrics = u.kafka, log, metrics
	add(reader.New(u.reader))
	u.history.DSN, u.history.Kafka, u.history.Log, u.history.Metrics = u.dsn, u.kafka, log, metrics
	u.history.Base, u.history.FreshTimeout, u.history.SkipGap = u.reader.Base, u.reader.FreshTimeout, u.skipGap
	add(history.New(u.history))
	add(text.New(text.Config{Kafka: u.kafka, Log: log, Metrics: metrics}))
	add(page.New(page.Config{Kafka: u.kafka, Table: binlog.TableName{Database: server.DBName, Table: listener.Table}, Log: log, Metrics: metrics}))
	return services, err
}

func (u *up) newTailer(server *mysql.Config) (_ *tailer.Service, err error) {
	cfg := u.tailer
	if cfg.Filter, err = filter.Parse(u.filter); err != nil {
		return nil, fmt.Errorf("--filter: %w", err)
	}
	if u.private == nil {
		// The other databases of a user's server are not ours to publish, or to stop for.
		cfg.Filter = cfg.Filter.Within(server.DBName)
	}
	cfg.Source = binlog.SourceOf(server)
	cfg.Producer, cfg.Kafka = tailer.ProducerKafka, u.kafka
	cfg.Snapshot = []binlog.TableName{{Database: server.DBName, Table: listener.Table}}
	cfg.Log, cfg.Metrics = slog.Default().With("service", "tailer"), u.port.metrics
	return tailer.New(cfg)
}
