package tailer

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"heaviside/internal/marks"
	"heaviside/internal/progress"
	"heaviside/internal/topics"

	"github.com/google/uuid"

	"heaviside/binlog"
	"heaviside/binlog/format/maxwell"
	"heaviside/internal/kafka"
	"heaviside/internal/retry"
)

const (
	// standbyAfter is longer than a broker takes to form a new group.
	standbyAfter = 4 * time.Second
	// recountEvery is how soon new partitions are used; it is the Java client's metadata.max.age.ms.
	recountEvery = 5 * time.Minute
)

// kafkaOutput sends messages and state in Kafka transactions.
type kafkaOutput struct {
	cfg    *Config
	client *kafka.Client
	// id is both the transactional id and the group in which the leader is elected.
	id       string
	lease    *kafka.Lease
	term     context.Context
	producer *kafka.Producer
	reporter *reporter
	// replayed stands in for the stored state under --replay.
	replayed records

	partitions map[string]int
	countedAt  time.Time
	record     kafka.Record
	header     [1]kafka.Header
}

func newKafkaOutput(cfg *Config) (*kafkaOutput, error) {
	client, err := kafka.NewClient(cfg.Kafka)
	if err != nil {
		return nil, err
	}
	// A standby must not find out only when it takes over.
	if err := cfg.Kafka.ValidateTransactional(); err != nil {
		client.Close()
		return nil, err
	}
	o := &kafkaOutput{cfg: cfg, client: client, id: "heaviside-tailer-" + cfg.ClientID, partitions: map[string]int{}}
	o.header[0].Key = marks.Header
	if cfg.Replay {
		o.id += "-replay-" + uuid.NewString()
	}
	return o, nil
}

func (o *kafkaOutput) peek(ctx context.Context) (records, error) {
	if err := o.ensurePositions(ctx); err != nil {
		return nil, err
	}
	return o.load(ctx, kafka.NewUncommittedConsumer)
}

// ensurePositions creates the position topic, at the first start or after it was deleted.
func (o *kafkaOutput) ensurePositions(ctx context.Context) error {
	positions := topics.PositionsSpec(o.cfg.PositionTopic)
	positions.Rights = []kafka.Right{kafka.Read, kafka.DescribeConfigs}
	if !o.cfg.Replay {
		positions.Rights = append(positions.Rights, kafka.Write)
	}
	_, err := o.client.EnsureTopic(ctx, positions)
	return err
}

// StoredPosition returns the position that a client id has in an existing
// position topic, or nil. It changes nothing and disturbs no tailer.
func StoredPosition(ctx context.Context, kafkaConfig kafka.Config, topic, clientID string) (*binlog.Position, error) {
	o, err := newKafkaOutput(&Config{Kafka: kafkaConfig, PositionTopic: topic, ClientID: clientID})
	if err != nil {
		return nil, err
	}
	defer o.client.Close()
	stored, err := o.load(ctx, kafka.NewUncommittedConsumer)
	if err != nil {
		return nil, err
	}
	cp, err := stored.checkpoint()
	if cp == nil {
		return nil, err
	}
	return &cp.Position, nil
}

func (o *kafkaOutput) load(ctx context.Context, newConsumer func(kafka.Config, string, map[int32]int64) (*kafka.Consumer, error)) (records, error) {
	ends, err := o.client.EndOffsets(ctx, o.cfg.PositionTopic, 1)
	if err != nil {
		return nil, err
	}
	consumer, err := newConsumer(o.cfg.Kafka, o.cfg.PositionTopic, kafka.FromStart(1))
	if err != nil {
		return nil, err
	}
	defer consumer.Close()
	stored := records{}
	return stored, consumer.ReadTo(ctx, ends, func(r kafka.Record) error {
		if key, ours := strings.CutPrefix(string(r.Key), o.cfg.ClientID); ours && (key == checkpointKey || strings.HasPrefix(key, schemaPrefix)) {
			stored.apply(records{key: r.Value})
		}
		return nil
	})
}

func (o *kafkaOutput) lead(ctx context.Context, standby func()) (_ context.Context, err error) {
	if o.cfg.Replay {
		return ctx, nil
	}
	if o.term != nil && o.term.Err() == nil {
		return o.term, nil
	}
	if o.lease == nil {
		// The election is held on that topic.
		if err := o.ensurePositions(ctx); err != nil {
			return nil, err
		}
		if o.lease, err = kafka.NewLease(o.cfg.Kafka, o.id, o.cfg.PositionTopic); err != nil {
			return nil, err
		}
	}
	soon, cancel := context.WithTimeout(ctx, standbyAfter)
	defer cancel()
	if o.term, err = o.lease.Wait(soon); err != nil && soon.Err() != nil && ctx.Err() == nil {
		if err = o.client.Ping(ctx); err != nil {
			return nil, err // with Kafka away, nobody leads
		}
		standby()
		o.term, err = o.lease.Wait(ctx)
	}
	if err != nil {
		o.lease.Close()
		o.lease = nil
	}
	if kafka.Denied(err) {
		err = retry.Stopf("this Kafka user lacks Read on group %s, in which the leader is elected; to mend it: %s",
			o.id, o.cfg.Kafka.GrantCommand("--group "+o.id, "Read"))
	}
	return o.term, err
}

func (o *kafkaOutput) resign() {
	if o.lease != nil {
		o.cfg.Log.Warn("giving up the lead until MySQL answers again", "client_id", o.cfg.ClientID)
		o.lease.Close()
		o.lease = nil
	}
}

func (o *kafkaOutput) open(ctx context.Context) (_ records, err error) {
	clear(o.partitions)
	producerConfig, err := o.prepareTopics(ctx)
	if err != nil {
		return nil, err
	}
	if !o.cfg.Replay {
		if err := o.lease.Confirm(o.term); err != nil {
			return nil, err
		}
	}
	if o.producer, err = kafka.NewProducer(ctx, producerConfig, o.id); kafka.Denied(err) {
		return nil, retry.Stopf("this Kafka user lacks Write on transactional id %s; to mend it: %s",
			o.id, o.cfg.Kafka.GrantCommand("--transactional-id "+o.id, "Write"))
	} else if err != nil {
		return nil, err
	}
	stored := o.replayed
	if stored == nil {
		if stored, err = o.load(ctx, kafka.NewConsumer); err != nil {
			o.producer.Close()
			return nil, err
		}
	}
	if o.cfg.Replay {
		o.replayed = stored
	} else {
		o.reporter = startReporter(ctx, o.cfg, o.client)
	}
	return stored, nil
}

// prepareTopics creates the topics whose names are fixed, and gives the
// producer the main one's size limit, so that a row which is too large is found before it is sent.
func (o *kafkaOutput) prepareTopics(ctx context.Context) (kafka.Config, error) {
	cfg, main := o.cfg.Kafka, o.cfg.Output.Topic
	if err := o.ensurePositions(ctx); err != nil {
		return cfg, err
	}
	for _, topic := range o.fixedTopics() {
		if _, err := o.count(ctx, topic); err != nil {
			return cfg, err
		}
	}
	if templated(main) {
		return cfg, nil
	}
	settings, err := o.client.TopicSettings(ctx, main)
	if err != nil && !retry.Permanent(err) { // an account that may not ask keeps the default
		return cfg, err
	}
	if limit, _ := strconv.Atoi(settings["max.message.bytes"]); limit > 0 {
		limit = min(max(limit, 1000), 1e9) // the client's own range
		cfg.Settings = map[string]string{"message.max.bytes": strconv.Itoa(limit)}
		maps.Copy(cfg.Settings, o.cfg.Kafka.Settings)
	}
	return cfg, nil
}

// fixedTopics lists the topics for messages that are known before any row is read.
func (o *kafkaOutput) fixedTopics() []string {
	topics := []string{o.cfg.Output.Topic, o.cfg.DeadLetterTopic}
	if o.cfg.Output.OutputDDL {
		topics = append(topics, o.cfg.Output.DDLTopic)
	}
	return slices.DeleteFunc(topics, func(topic string) bool { return topic == "" || templated(topic) })
}

func templated(topic string) bool { return strings.Contains(topic, "%{") }

func (o *kafkaOutput) count(ctx context.Context, topic string) (int, error) {
	if n, ok := o.partitions[topic]; ok {
		return n, nil
	}
	info, err := o.client.EnsureTopic(ctx, kafka.Topic{Name: topic, Rights: []kafka.Right{kafka.Write}})
	if err != nil {
		return 0, err
	}
	o.partitions[topic], o.countedAt = info.Partitions, time.Now()
	return info.Partitions, nil
}

func (o *kafkaOutput) send(ctx context.Context, m *maxwell.Message, mark []byte) error {
	count, err := o.count(ctx, m.Topic)
	if err != nil {
		return err
	}
	r := &o.record
	r.Topic, r.Key, r.Value, r.Headers = m.Topic, m.Key, m.Value, nil
	if mark != nil {
		o.header[0].Value, r.Headers = mark, o.header[:]
	}
	return o.producer.Send(ctx, m.Partition(count), r)
}

func (o *kafkaOutput) commit(ctx context.Context, changes records) error {
	if !o.cfg.Replay {
		for key, value := range changes {
			r := kafka.Record{Topic: o.cfg.PositionTopic, Key: []byte(o.cfg.ClientID + key), Value: value}
			if err := o.producer.Send(context.WithoutCancel(ctx), 0, &r); err != nil {
				return fmt.Errorf("store the position: %w", err)
			}
		}
	}
	if err := o.producer.Commit(ctx); err != nil {
		return err
	}
	if o.cfg.Replay {
		o.replayed.apply(changes)
	}
	if time.Since(o.countedAt) > recountEvery {
		clear(o.partitions)
	}
	return nil
}

func (o *kafkaOutput) report(ctx context.Context, p progress.TailerReport, wait bool) error {
	switch {
	case o.reporter == nil:
		return nil
	case wait:
		return o.reporter.send(ctx, p)
	default:
		return o.reporter.offer(p)
	}
}

func (o *kafkaOutput) release() {
	if o.reporter != nil {
		o.reporter.stop()
		o.reporter = nil
	}
	o.producer.Close()
}

func (o *kafkaOutput) close() error {
	if o.lease != nil {
		o.lease.Close()
	}
	o.client.Close()
	return nil
}
