package up

import (
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"

	"github.com/go-sql-driver/mysql"

	"heaviside/binlog"
	"heaviside/binlog/filter"
	"heaviside/internal/dsn"
	"heaviside/internal/kafka"
	"heaviside/internal/rate"
	"heaviside/internal/topics"
	"heaviside/internal/web"
	"heaviside/services/history"
	"heaviside/services/listener"
	"heaviside/services/page"
	"heaviside/services/reader"
	"heaviside/services/tailer"
	"heaviside/services/text"
	"heaviside/services/updater"
)

// embeddedGroupSettings are for the groups on the embedded broker. That broker ends with
// this process, so there is no failover for frequent heartbeats to speed up.
var embeddedGroupSettings = map[string]string{"heartbeat.interval.ms": "3000", "session.timeout.ms": "10000"}

// withDefaults adds settings, unless the user has given any of them.
func withDefaults(cfg kafka.Config, defaults map[string]string) kafka.Config {
	settings := maps.Clone(defaults)
	for name, value := range cfg.Settings {
		if _, isChosen := defaults[name]; isChosen {
			return cfg
		}
		settings[name] = value
	}
	cfg.Settings = settings
	return cfg
}

// textKafka lets the text service's many consumers fetch seldom while they are idle, if each reads only one partition.
// A broker answers such a fetch as soon as it has a record.
func (s *stack) textKafka() kafka.Config {
	if !s.hasEmbeddedBroker || s.cfg.Kafka.Partitions > 1 {
		return s.cfg.Kafka
	}
	return withDefaults(s.cfg.Kafka, map[string]string{"fetch.wait.max.ms": "8000"})
}

// services creates all the services, without running them. If several have errors in their settings, it returns all those errors.
func (s *stack) services() ([]web.Service, error) {
	cfg := s.cfg
	mysqlConfig, err := dsn.Parse(cfg.DSN)
	if err != nil {
		return nil, err
	}
	currencyTable := binlog.TableName{Database: mysqlConfig.DBName, Table: rate.TableName}
	log := slog.Default()

	var services []web.Service
	var errs []error
	add := func(service web.Service, err error) {
		services = append(services, service)
		errs = append(errs, err)
	}
	add(updater.New(updater.Config{DSN: cfg.DSN, Base: cfg.Reader.Base, MaxChange: cfg.MaxChange, Log: log, Metrics: cfg.Metrics}))
	add(s.newTailer(mysqlConfig, currencyTable))
	add(listener.New(listener.Config{Kafka: cfg.Kafka, Database: mysqlConfig.DBName, SkipGap: cfg.SkipGap, Log: log, Metrics: cfg.Metrics}))
	pastRates, historyErr := history.New(s.historyConfig())
	add(reader.New(s.readerConfig(pastRates)))
	add(pastRates, historyErr)
	add(text.New(s.textConfig()))
	services = append(services, page.New(page.Config{Kafka: cfg.Kafka, Table: currencyTable, Log: log, Metrics: cfg.Metrics}))
	return services, errors.Join(errs...)
}

func (s *stack) newTailer(mysqlConfig *mysql.Config, currencyTable binlog.TableName) (*tailer.Service, error) {
	rules, err := filter.Parse(s.cfg.Filter)
	if err != nil {
		return nil, fmt.Errorf("--filter: %w", err)
	}
	if s.privateMySQL == nil {
		// The user's own server may have other databases. The tailer must not publish them, nor stop because of a problem in one.
		rules = rules.Within(mysqlConfig.DBName)
	}
	cfg := s.cfg.Tailer
	cfg.Filter = rules
	cfg.Source = binlog.SourceOf(mysqlConfig)
	cfg.Source.PasswordFunc = dsn.PasswordFunc(mysqlConfig)
	cfg.Producer = tailer.ProducerKafka
	cfg.Kafka = s.cfg.Kafka
	cfg.Snapshot.Names = []binlog.TableName{currencyTable}
	cfg.Log = slog.Default().With("service", "tailer")
	cfg.Metrics = s.cfg.Metrics
	return tailer.New(cfg)
}

func (s *stack) readerConfig(pastRates *history.Service) reader.Config {
	cfg := s.cfg.Reader
	cfg.Day = pastRates.Day
	cfg.Kafka = s.cfg.Kafka
	cfg.Log = slog.Default()
	cfg.Metrics = s.cfg.Metrics
	return cfg
}

func (s *stack) historyConfig() history.Config {
	cfg := s.cfg.History
	cfg.DSN = s.cfg.DSN
	cfg.Kafka = s.cfg.Kafka
	cfg.Base = s.cfg.Reader.Base
	cfg.FreshTimeout = s.cfg.Reader.FreshTimeout
	cfg.SkipGap = s.cfg.SkipGap
	cfg.Log = slog.Default()
	cfg.Metrics = s.cfg.Metrics
	return cfg
}

func (s *stack) textConfig() text.Config {
	cfg := s.cfg.Text
	cfg.Kafka = s.textKafka()
	cfg.Log = slog.Default()
	cfg.Metrics = s.cfg.Metrics
	return cfg
}

// rateTopics carry the rates. A text pipeline that wrote to one of them would corrupt it.
var rateTopics = []string{
	topics.Changes, topics.Positions, topics.Currency,
	topics.ProgressOf(topics.Currency), topics.StateOf(topics.Currency), topics.DeadLettersOf(topics.Currency),
}

// validateText checks the text pipelines' settings, so that a mistake in them is reported before any server starts.
func validateText(cfg text.Config) error {
	for defaultName, name := range cfg.Names.Renamed {
		if slices.Contains(rateTopics, name) {
			return fmt.Errorf("--rename %s=%s: the rates use that topic; choose another name", defaultName, name)
		}
	}
	_, err := text.New(cfg)
	return err
}
