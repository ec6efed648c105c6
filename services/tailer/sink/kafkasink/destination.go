// Package kafkasink is the tailer's Kafka destination. It delivers exactly once.
//
// The tailer's state lives in a compacted topic, the position topic, under keys that start with the
// client id. Each commit is one Kafka transaction that holds both the messages and the new state.
//
// Tailers that share a client id elect a leader in a consumer group. They also share a transactional id,
// so a new leader's producer fences the old leader's, even if the old leader has not noticed.
package kafkasink

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"github.com/google/uuid"

	"heaviside/binlog/format"
	"heaviside/internal/kafka"
	"heaviside/internal/progress"
	"heaviside/internal/retry"
	"heaviside/services/tailer/sink"
)

// Config is a destination's set-up.
type Config struct {
	Kafka         kafka.Config
	ClientID      string
	PositionTopic string

	// Format names the messages' format in the reports.
	Format string
	// Topic gets the messages about rows. It may be a template.
	Topic string
	// OtherTopics are created at the start, like Topic. Empty names and templates are passed over.
	OtherTopics []string
	// TopicOf returns the topic of a table's rows, for a Topic that is a template.
	TopicOf func(database, table string) string
	// PartitionBy names what chooses a row's partition, such as "primary_key". It goes into a [marks.Spread].
	PartitionBy string
	// Ordered gives every message a [marks.Order]. It is for a format that spreads a table over partitions or topics.
	Ordered bool

	// ReportEvery is the least time between two progress reports.
	ReportEvery time.Duration
	// Replay sends messages, but stores no state, publishes no reports and fences no other tailer.
	Replay bool
	Log    *slog.Logger
}

// Destination is a [sink.Destination] and a [sink.Elected].
type Destination struct {
	cfg    Config
	client *kafka.Client
	// id is both the transactional id and the group in which the leader is elected.
	id string
	// partitions is shared by the writer and the callers of PrepareTopic.
	partitions *partitionCounts

	// lease is nil while this tailer is not in the election. term ends when it loses leadership.
	lease *kafka.Lease
	term  context.Context

	// replayState takes the place of the stored state under Config.Replay. It is nil until the first Open.
	replayState sink.State
}

// New validates the Kafka settings. It does not wait for a broker.
func New(cfg Config) (*Destination, error) {
	client, err := kafka.NewClient(cfg.Kafka)
	if err != nil {
		return nil, err
	}
	// A standby makes no producer until it takes over, which is too late to learn of a wrong setting.
	if err := cfg.Kafka.ValidateTransactional(); err != nil {
		client.Close()
		return nil, err
	}
	id := "heaviside-tailer-" + cfg.ClientID
	if cfg.Replay {
		id += "-replay-" + uuid.NewString()
	}
	d := &Destination{cfg: cfg, client: client, id: id, partitions: newPartitionCounts(client)}
	d.partitions.listsAll = format.IsTemplate(cfg.Topic)
	return d, nil
}

// Peek implements [sink.Destination].
func (d *Destination) Peek(ctx context.Context) (sink.State, error) {
	if err := d.ensurePositionTopic(ctx); err != nil {
		return nil, err
	}
	stored, err := d.peekRecords(ctx)
	return stored.state, err
}

// ReadStored returns the stored state, and the latest report or nil. It creates nothing, and disturbs no tailer.
func (d *Destination) ReadStored(ctx context.Context) (sink.State, *progress.TailerReport, error) {
	if err := d.client.Ping(ctx); err != nil {
		return nil, nil, err
	}
	_, err := d.client.Describe(ctx, d.cfg.PositionTopic)
	if errors.Is(err, kafka.ErrNoTopic) {
		return sink.State{}, nil, nil
	}
	if err != nil {
		return nil, nil, err
	}
	stored, err := d.peekRecords(ctx)
	if err != nil || stored.report == nil {
		return stored.state, nil, err
	}
	report, err := progress.Decode[progress.TailerReport](stored.report)
	return stored.state, &report, err
}

func (d *Destination) peekRecords(ctx context.Context) (storedRecords, error) {
	// A read_committed consumer would wait for the open transaction of a running tailer.
	return d.readRecords(ctx, kafka.NewUncommittedConsumer)
}

// Open implements [sink.Destination].
func (d *Destination) Open(ctx context.Context) (sink.Writer, sink.State, error) {
	d.partitions.forget() // the last writer may have failed because a topic was deleted
	if err := d.createTopics(ctx); err != nil {
		return nil, nil, err
	}
	producer, err := d.startProducer(ctx)
	if err != nil {
		return nil, nil, err
	}

	// Starting the producer has settled the last writer's open transaction. Only now is the stored state final.
	stored, err := d.committedRecords(ctx)
	if err != nil {
		producer.Close()
		return nil, nil, err
	}
	w := &writer{destination: d, producer: producer}
	if d.cfg.Ordered {
		w.order = newOrderCounter(stored.state, time.Now())
	}
	if !d.cfg.Replay {
		w.reporter = startReporter(ctx, &d.cfg, d.client, stored.endOffset)
		// These tables' records are deleted, unless the first report names them again.
		w.unreported = stored.reportedTables
	}
	return w, stored.state, nil
}

// startProducer starts a transactional producer, which fences every earlier one with the same id.
func (d *Destination) startProducer(ctx context.Context) (*kafka.Producer, error) {
	cfg, err := d.producerConfig(ctx)
	if err != nil {
		return nil, err
	}
	if !d.cfg.Replay {
		// A tailer that was paused may have been replaced without knowing it. It must not fence its successor.
		if err := d.lease.Confirm(d.term); err != nil {
			return nil, err
		}
	}
	producer, err := kafka.NewProducer(ctx, cfg, d.id)
	if kafka.Denied(err) {
		return nil, retry.Stopf("this Kafka user lacks Write on transactional id %s; to fix it: %s",
			d.id, d.cfg.Kafka.GrantCommand("--transactional-id "+d.id, "Write"))
	}
	return producer, err
}

// ID returns the id of the Kafka cluster.
func (d *Destination) ID(ctx context.Context) (string, error) { return d.client.ClusterID(ctx) }

// Close implements [sink.Destination].
func (d *Destination) Close() error {
	d.leaveElection()
	d.client.Close()
	return nil
}
