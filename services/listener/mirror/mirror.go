// Package mirror keeps compacted Kafka topics equal to MySQL tables.
//
// A mirror reads the tables' changes from the change topic, and never connects to MySQL. It holds each table in
// memory. An output topic only ever moves from one state of its table to another: the writes of a MySQL transaction
// or a snapshot are pending until that ends, and are then published as one group, which a cache applies at once.
//
// Besides a table's output topic OUTPUT, a mirror writes these topics:
//
//	OUTPUT.state         the table's rows and the mirror's own state; see package rowlog
//	OUTPUT.progress      how far OUTPUT has followed the binlog; see package progress
//	OUTPUT.dead-letters  messages that could not be read
//
// One instance leads, and the others stand by. The leader commits its output, its state and its offsets in one Kafka transaction.
//
// Read session.go for the main loop, table.go for the handling of a message, and state.go for the stored format.
package mirror

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/labstack/echo/v4"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"heaviside/binlog"
	"heaviside/binlog/filter"
	"heaviside/internal/consumermetrics"
	"heaviside/internal/kafka"
	"heaviside/internal/loglimit"
	"heaviside/internal/retry"
	"heaviside/internal/topicname"
	"heaviside/internal/topics"
)

// serviceName appears in logs, metrics and the consumer group's name. It is
// "listener" for every mirror, and committed offsets and dashboards depend on that.
const serviceName = "listener"

// Config configures a mirror. Kafka and Tables are required.
type Config struct {
	Kafka kafka.Config
	// Tables are the tables to mirror.
	Tables filter.Tables
	// Mapping turns a table's rows into records. If it is nil, the records have the whole rows, under their primary keys.
	Mapping Mapping
	// OutputTopic and ChangeTopic may be templates of package topicname. The former defaults to "DATABASE.TABLE".
	// ChangeTopic and PositionTopic are the tailer's topics, and default to the names in package topics.
	OutputTopic, ChangeTopic, PositionTopic string
	// AwaitTables keeps the mirror from being ready until each of Tables has had a message.
	AwaitTables bool
	// SkipGap lets the mirror continue when Kafka has deleted changes that it had
	// not yet read. It then reports its output as incomplete until the next snapshot.
	SkipGap bool

	Log     *slog.Logger
	Metrics prometheus.Registerer
}

// Service is a mirror. Instances with the same tables and output topics form one consumer group.
type Service struct {
	cfg     Config
	group   string
	metrics *consumermetrics.Metrics
	// minCommits and offsetsRefreshInterval are the constants of those names, except in tests.
	minCommits             int64
	offsetsRefreshInterval time.Duration
	// client is set by Run.
	client *kafka.Client
	// deadLetterLog is the log with a limit on its rate. Run sets it.
	deadLetterLog *slog.Logger
	// matched has the tables that a pattern has taken, so that the next session opens them at once. Only a session's main loop uses it.
	matched map[binlog.TableName]bool

	lease atomic.Pointer[kafka.Lease]
	// notReady points to the reason why a leader, or an instance that is in no group, is not ready. The reason may be nil.
	notReady atomic.Pointer[error]
	// currentAt is the time in the latest progress reports, in Unix milliseconds.
	currentAt atomic.Int64
}

// New returns a mirror, and registers its metrics. It does not connect to Kafka.
func New(cfg Config) (*Service, error) {
	cfg.OutputTopic = cmp.Or(cfg.OutputTopic, topicname.PerTable)
	cfg.ChangeTopic = cmp.Or(cfg.ChangeTopic, topics.Changes)
	cfg.PositionTopic = cmp.Or(cfg.PositionTopic, topics.Positions)
	if err := cfg.validate(); err != nil {
		return nil, err
	}
	s := &Service{
		cfg: cfg, group: cfg.groupName(), matched: map[binlog.TableName]bool{},
		minCommits: minCommits, offsetsRefreshInterval: offsetsRefreshInterval,
	}
	s.cfg.Log = cmp.Or(cfg.Log, slog.Default()).With("service", serviceName, "group", s.group)
	s.setNotReady(errors.New("joining group " + s.group))
	s.metrics = consumermetrics.New(serviceName, s.group)
	if err := s.metrics.Register(cfg.Metrics); err != nil {
		return nil, err
	}
	s.currentAt.Store(time.Now().UnixMilli())
	promauto.With(cfg.Metrics).NewGaugeFunc(prometheus.GaugeOpts{
		Name: "heaviside_listener_lag_seconds",
		Help: "Time since the moment up to which every change is on the output topics. It is 0 on a standby.",
	}, s.lagSeconds)
	return s, nil
}

func (s *Service) lagSeconds() float64 {
	if s.isStandby() {
		return 0
	}
	return time.Since(time.UnixMilli(s.currentAt.Load())).Seconds()
}

// Routes adds nothing, because a mirror has only the routes that every service has.
func (*Service) Routes(*echo.Echo) {}

// Ready returns nil for a standby, and for a leader that has restored its state. See also [Config.AwaitTables].
func (s *Service) Ready() error {
	if s.isStandby() {
		return nil
	}
	return *s.notReady.Load()
}

func (s *Service) setNotReady(reason error) { s.notReady.Store(&reason) }

func (s *Service) isStandby() bool {
	lease := s.lease.Load()
	return lease != nil && lease.IsStandby()
}

// Run mirrors the tables until ctx ends or a permanent error occurs.
func (s *Service) Run(ctx context.Context) error {
	if err := s.cfg.Kafka.ValidateTransactional(); err != nil {
		return err
	}
	client, err := kafka.NewClient(s.cfg.Kafka)
	if err != nil {
		return err
	}
	defer client.Close()
	s.client = client
	var flushLog func()
	s.deadLetterLog, flushLog = loglimit.New(s.cfg.Log)
	defer flushLog()
	defer s.leaveGroup()
	return retry.Do(ctx, s.cfg.Log, s.newElection().lead)
}
