// Package mirror keeps a compacted Kafka topic equal to a MySQL table.
//
// A mirror reads the table's changes from the change topic, and never connects to
// MySQL. Its [Mapping] turns each row into writes of keys and values. [MapRows] is
// the mapping that keeps whole rows.
//
// The output topic only ever moves from one state of the table to another. The
// mirror buffers the writes of a MySQL transaction or a snapshot until that ends,
// and then publishes them together in one Kafka transaction. The buffered writes
// and a copy of the output are kept in a state topic, so they survive a crash.
//
// Besides its output topic OUTPUT, a mirror writes these topics:
//
//	OUTPUT.state         the mirror's own state
//	OUTPUT.progress      how far OUTPUT has followed the binlog; see package progress
//	OUTPUT.dead-letters  messages that could not be read
//
// This file wires the parts together. Read publisher.go for the handling of
// messages, state.go for the stored format, and reporter.go for the progress reports.
// spread.go and content.go add what a table needs that is spread over partitions.
package mirror

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/labstack/echo/v4"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"golang.org/x/sync/errgroup"

	"heaviside/binlog"
	"heaviside/internal/changes"
	"heaviside/internal/kafka"
	"heaviside/internal/retry"
	"heaviside/internal/topics"
	"heaviside/pipeline"
)

// serviceName appears in logs, metrics and the consumer group's name. It is
// "listener" for every mirror, and committed offsets and dashboards depend on that.
const serviceName = "listener"

// Config configures a mirror. Kafka, Table, Mapping and OutputTopic are required.
type Config struct {
	Kafka kafka.Config
	// Table is the table to mirror.
	Table binlog.TableName
	// Mapping turns the table's rows into the records of OutputTopic.
	Mapping     Mapping
	OutputTopic string
	// ChangeTopic and PositionTopic are the tailer's topics. They default to the names in package topics.
	ChangeTopic, PositionTopic string
	// SkipGap lets the mirror continue when Kafka has deleted changes that it had
	// not yet read. It then reports its output as incomplete until the next snapshot.
	SkipGap bool

	Log     *slog.Logger
	Metrics prometheus.Registerer
}

// Service is a mirror. Instances with the same output topic form one consumer group.
type Service struct {
	cfg    Config
	group  string
	runner *pipeline.Runner
	// client is set by Run.
	client *kafka.Client
	// currentAt is the time in the latest progress report, in Unix milliseconds.
	currentAt atomic.Int64
	// sawSpread is set once a partition of this instance has found the table spread over partitions.
	sawSpread atomic.Bool
}

// New returns a mirror, and registers its metrics. It does not connect to Kafka.
func New(cfg Config) (*Service, error) {
	cfg.ChangeTopic = cmp.Or(cfg.ChangeTopic, topics.Changes)
	cfg.PositionTopic = cmp.Or(cfg.PositionTopic, topics.Positions)
	cfg.Log = cmp.Or(cfg.Log, slog.Default()).With("service", serviceName)
	s := &Service{cfg: cfg, group: "heaviside-" + serviceName + "-" + cfg.OutputTopic}
	runner, err := pipeline.NewRunner(pipeline.Config{
		Brokers:          cfg.Kafka.Brokers,
		Settings:         cfg.Kafka.Settings,
		Partitions:       cfg.Kafka.Partitions,
		Replication:      cfg.Kafka.Replication,
		Log:              cfg.Log,
		Metrics:          cfg.Metrics,
		MetricsSubsystem: serviceName,
	}, s.newPipeline())
	if err != nil {
		return nil, err
	}
	s.runner = runner
	s.currentAt.Store(time.Now().UnixMilli())
	promauto.With(cfg.Metrics).NewGaugeFunc(prometheus.GaugeOpts{
		Name: "heaviside_listener_lag_seconds",
		Help: "Time since the moment up to which every change is on the output topic.",
	}, func() float64 { return time.Since(time.UnixMilli(s.currentAt.Load())).Seconds() })
	return s, nil
}

func (s *Service) newPipeline() pipeline.Pipeline[changes.Message, string] {
	return pipeline.Pipeline[changes.Message, string]{
		Group:       s.group,
		Input:       pipeline.Topic{Name: s.cfg.ChangeTopic},
		Outputs:     s.outputs(),
		DeadLetters: topics.DeadLettersOf(s.cfg.OutputTopic),
		State: pipeline.State[string]{
			Topic:       topics.StateOf(s.cfg.OutputTopic),
			Codec:       pipeline.String(),
			ResetAdvice: resetAdvice(s.cfg.OutputTopic),
		},
		Decode: func(record pipeline.Record) (changes.Message, error) {
			return decode(s.cfg.Table, kafka.Record(record))
		},
		NewHandler: s.newHandler,
		OnGap:      s.onGap,
	}
}

// resetAdvice tells an operator how to start a mirror afresh.
func resetAdvice(outputTopic string) string {
	return "delete the topics " + topics.StateOf(outputTopic) + " and " + outputTopic +
		", start this service again, and then send the table again with `heaviside snapshot` or the tailer's --resnapshot"
}

func (s *Service) outputs() []pipeline.Topic {
	return []pipeline.Topic{
		// The output has one partition, so that a consumer can apply a transaction's records together.
		{Name: s.cfg.OutputTopic, Partitions: 1, Compacted: true, Settings: map[string]string{
			"min.compaction.lag.ms": fmt.Sprint(topics.OutputCompactionLag.Milliseconds()),
			"delete.retention.ms":   fmt.Sprint(topics.OutputTombstoneRetention.Milliseconds()),
		}},
		{Name: topics.ProgressOf(s.cfg.OutputTopic), Partitions: 1, Compacted: true, Settings: kafka.SmallSegments()},
	}
}

// Routes adds nothing, because a mirror has only the routes that every service has.
func (*Service) Routes(*echo.Echo) {}

// Ready returns nil once the mirror has joined its consumer group and restored its state.
func (s *Service) Ready() error { return s.runner.Ready() }

// Run mirrors the table until ctx ends or a permanent error occurs.
func (s *Service) Run(ctx context.Context) error {
	client, err := kafka.NewClient(s.cfg.Kafka)
	if err != nil {
		return err
	}
	defer client.Close()
	s.client = client
	// The pipeline and the reporter each retry by themselves. This outer retry restarts
	// both when the output topic was deleted, so that the pipeline creates and fills a new one.
	return retry.Do(ctx, s.cfg.Log, func(ctx context.Context) error {
		group, ctx := errgroup.WithContext(ctx)
		group.Go(func() error { return s.runner.Run(kafka.WithClient(ctx, client)) })
		group.Go(func() error { return s.reportProgress(ctx) })
		return group.Wait()
	})
}

// decode reads a record of the change topic. It skips messages about other tables.
func decode(table binlog.TableName, record kafka.Record) (changes.Message, error) {
	var message changes.Message
	if err := message.Decode(&record, changes.Only(table)); !errors.Is(err, changes.ErrUnrelated) {
		return message, err
	}
	return message, pipeline.ErrSkip
}

// newHandler is called when the mirror is assigned a partition of the change topic.
func (s *Service) newHandler(ctx context.Context, task *pipeline.Task[string]) (pipeline.Handler[changes.Message], error) {
	output, err := s.client.Describe(ctx, s.cfg.OutputTopic)
	if err != nil {
		return pipeline.Handler[changes.Message]{}, err
	}
	publisher, err := openPublisher(task, s.cfg.Mapping, s.cfg.OutputTopic, output.ID)
	if err != nil {
		return pipeline.Handler[changes.Message]{}, err
	}
	if task.SkippedGap() {
		publisher.handleGap()
	}
	noteSpread := func() {
		if publisher.isSpread() {
			s.sawSpread.Store(true)
		}
	}
	noteSpread()
	flush := func() error {
		publisher.save()
		noteSpread()
		return nil
	}
	return pipeline.Handler[changes.Message]{Handle: publisher.handle, Flush: flush}, nil
}

// onGap is called if Kafka has deleted messages that the mirror had not read. An error stops the mirror.
func (s *Service) onGap(int32) error {
	if !s.cfg.SkipGap {
		return errors.New("start the listener once with --skip-gap, then send the table again " +
			"with `heaviside verify --repair` or the tailer's --resnapshot")
	}
	return nil
}
