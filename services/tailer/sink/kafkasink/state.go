package kafkasink

import (
	"context"
	"errors"
	"maps"
	"strings"

	"heaviside/internal/kafka"
	"heaviside/internal/progress"
	"heaviside/internal/topics"
	"heaviside/services/tailer/sink"
)

// ensurePositionTopic creates the position topic, at the first start or after it was deleted.
func (d *Destination) ensurePositionTopic(ctx context.Context) error {
	topic := topics.PositionsSpec(d.cfg.PositionTopic)
	topic.Rights = []kafka.Right{kafka.Read, kafka.DescribeConfigs}
	if !d.cfg.Replay {
		topic.Rights = append(topic.Rights, kafka.Write)
	}
	_, err := d.client.EnsureTopic(ctx, topic)
	return err
}

// committedState returns the state that a new writer resumes from.
func (d *Destination) committedState(ctx context.Context) (sink.State, error) {
	if d.replayState != nil {
		return maps.Clone(d.replayState), nil
	}
	state, err := d.readState(ctx, kafka.NewConsumer)
	if err == nil && d.cfg.Replay {
		d.replayState = maps.Clone(state)
	}
	return state, err
}

// newConsumerFunc is [kafka.NewConsumer] or [kafka.NewUncommittedConsumer].
type newConsumerFunc func(cfg kafka.Config, topic string, from map[int32]int64) (*kafka.Consumer, error)

// readState reads the position topic to its end, and returns this client id's state.
func (d *Destination) readState(ctx context.Context, newConsumer newConsumerFunc) (sink.State, error) {
	ends, err := d.client.EndOffsets(ctx, d.cfg.PositionTopic, 1)
	if err != nil {
		return nil, err
	}
	consumer, err := newConsumer(d.cfg.Kafka, d.cfg.PositionTopic, kafka.FromStart(1))
	if err != nil {
		return nil, err
	}
	defer consumer.Close()
	state := sink.State{}
	err = consumer.ReadTo(ctx, ends, func(record kafka.Record) error {
		key, ours := d.stateKey(record)
		if ours && key != progress.TailerKeySuffix {
			state.Apply(sink.State{key: record.Value})
		}
		return nil
	})
	return state, err
}

// stateKey returns a record's key without the client id, and whether that client id is ours.
func (d *Destination) stateKey(record kafka.Record) (key string, ours bool) {
	key, ours = strings.CutPrefix(string(record.Key), d.cfg.ClientID)
	return key, ours && (key == "" || key[0] == '/')
}

// bookmark is where the position topic ended at some moment. topicID is empty if the topic did not exist.
type bookmark struct {
	destination *Destination
	topicID     string
	endOffset   int64
}

// Bookmark implements [sink.Elected].
func (d *Destination) Bookmark(ctx context.Context) (sink.Bookmark, error) {
	return d.positionTopicEnd(ctx)
}

func (d *Destination) positionTopicEnd(ctx context.Context) (bookmark, error) {
	info, err := d.client.Describe(ctx, d.cfg.PositionTopic)
	if errors.Is(err, kafka.ErrNoTopic) {
		return bookmark{destination: d}, nil
	}
	if err != nil {
		return bookmark{}, err
	}
	ends, err := d.client.EndOffsets(ctx, d.cfg.PositionTopic, 1)
	if err != nil {
		return bookmark{}, err
	}
	return bookmark{destination: d, topicID: info.ID, endOffset: ends[0]}, nil
}

func (b bookmark) WrittenSince(ctx context.Context) (bool, error) {
	d := b.destination
	now, err := d.positionTopicEnd(ctx)
	if err != nil || now == b {
		return false, err
	}
	// If the topic has been created since the bookmark, all of it is new.
	from := kafka.FromStart(1)
	if now.topicID == b.topicID {
		from[0] = b.endOffset
	}
	consumer, err := kafka.NewUncommittedConsumer(d.cfg.Kafka, d.cfg.PositionTopic, from)
	if err != nil {
		return false, err
	}
	defer consumer.Close()
	written := false
	err = consumer.ReadTo(ctx, []int64{now.endOffset}, func(record kafka.Record) error {
		if _, ours := d.stateKey(record); ours {
			written = true
		}
		return nil
	})
	return written, err
}
