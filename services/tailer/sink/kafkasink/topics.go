package kafkasink

import (
	"context"
	"maps"
	"slices"
	"strconv"

	"heaviside/binlog/format"
	"heaviside/internal/kafka"
	"heaviside/internal/retry"
)

// The range that the client allows for message.max.bytes.
const (
	leastMessageLimit    = 1000
	greatestMessageLimit = 1_000_000_000
)

// createTopics creates the position topic, and the topics for messages whose names are known before any row is read.
func (d *Destination) createTopics(ctx context.Context) error {
	if err := d.ensurePositionTopic(ctx); err != nil {
		return err
	}
	for _, topic := range append([]string{d.cfg.Topic}, d.cfg.OtherTopics...) {
		if topic == "" || format.IsTemplate(topic) {
			continue
		}
		if _, err := d.partitions.ensure(ctx, topic); err != nil {
			return err
		}
	}
	return nil
}

// PrepareTopic implements [sink.TopicPreparer].
func (d *Destination) PrepareTopic(ctx context.Context, topic string) error {
	if topic == "" {
		return nil
	}
	_, err := d.partitions.of(ctx, topic)
	return err
}

// PrepareTopics implements [sink.TopicPreparer].
func (d *Destination) PrepareTopics(ctx context.Context, topics []string) {
	topics = slices.DeleteFunc(slices.Clone(topics), func(topic string) bool { return topic == "" })
	if err := d.partitions.createMissing(ctx, topics); err != nil && ctx.Err() == nil {
		d.cfg.Log.Debug("the topics are created one by one", "cause", err.Error())
	}
}

// producerConfig gives the producer the main topic's size limit, unless the user has set a limit.
// A row that is too large is then found before it is sent, while the transaction can still go on.
func (d *Destination) producerConfig(ctx context.Context) (kafka.Config, error) {
	cfg := d.cfg.Kafka
	limit, err := d.messageLimit(ctx)
	if retry.Permanent(err) {
		return cfg, nil // an account that may not read the topic's settings keeps the client's default
	}
	if err != nil {
		return cfg, err
	}
	if limit > 0 {
		limit = min(max(limit, leastMessageLimit), greatestMessageLimit)
		cfg.Settings = map[string]string{"message.max.bytes": strconv.Itoa(limit)}
		maps.Copy(cfg.Settings, d.cfg.Kafka.Settings)
	}
	return cfg, nil
}

// messageLimit returns the main topic's max.message.bytes, or 0 if that is unknown. The producer has one limit
// for all topics. So for a template it is the brokers' default, which the topics that the tailer creates have.
func (d *Destination) messageLimit(ctx context.Context) (int, error) {
	if format.IsTemplate(d.cfg.Topic) {
		return d.client.DefaultMessageLimit(ctx, d.cfg.PositionTopic)
	}
	topicSettings, err := d.client.TopicSettings(ctx, d.cfg.Topic)
	limit, _ := strconv.Atoi(topicSettings["max.message.bytes"])
	return limit, err
}
