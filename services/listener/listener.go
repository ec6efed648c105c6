// Package listener keeps the compacted currency topic equal to the currency table.
//
// The listener is a mirror (see package mirror) whose mapping turns each row into
// a symbol and its rate, such as "EUR" and "0.803". The readers serve that topic.
// The rate's date and published figure, if they are known, are in the record's header heaviside-detail.
package listener

import (
	"cmp"
	"errors"
	"log/slog"

	"github.com/prometheus/client_golang/prometheus"

	"heaviside/binlog"
	"heaviside/binlog/filter"
	"heaviside/internal/kafka"
	"heaviside/internal/rate"
	"heaviside/internal/topics"
	"heaviside/services/listener/mirror"
)

// Config configures a listener. Only Kafka and Database are required.
type Config struct {
	Kafka kafka.Config
	// Database is the database that holds the currency table.
	Database string
	// The topics default to the names in package topics.
	ChangeTopic, CurrencyTopic, PositionTopic string
	// SkipGap is [mirror.Config.SkipGap].
	SkipGap bool

	Log     *slog.Logger
	Metrics prometheus.Registerer
}

// New returns a mirror of the currency table. It does not connect to Kafka.
func New(cfg Config) (*mirror.Service, error) {
	if cfg.Database == "" {
		return nil, errors.New("the listener needs the name of the database that holds the currency table")
	}
	return mirror.New(mirror.Config{
		Kafka:         cfg.Kafka,
		Tables:        filter.Tables{Names: []binlog.TableName{{Database: cfg.Database, Table: rate.TableName}}},
		Mapping:       new(rateMapper).apply,
		ChangeTopic:   cfg.ChangeTopic,
		PositionTopic: cfg.PositionTopic,
		OutputTopic:   cmp.Or(cfg.CurrencyTopic, topics.Currency),
		SkipGap:       cfg.SkipGap,
		Log:           cfg.Log,
		Metrics:       cfg.Metrics,
	})
}
