// Package deadletter sends a copy of a record that a consumer has rejected to a dead-letter topic.
package deadletter

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"

	"heaviside/internal/kafka"
)

// The headers that a dead letter gains.
const (
	// ReasonHeader holds the text of the error.
	ReasonHeader = "heaviside-reason"
	// SourceHeader holds "GROUP TOPIC PARTITION OFFSET".
	SourceHeader = "heaviside-source"
)

// maxExcerptBytes limits a reason, which may quote the record, and what is kept of a record that is too large to copy.
const maxExcerptBytes = 1024

// Producer is a [kafka.GroupProducer].
type Producer interface {
	Send(ctx context.Context, partition int32, record *kafka.Record) error
}

// Sender sends the dead letters of one consumer group.
type Sender struct {
	Producer Producer
	Group    string
	Log      *slog.Logger
}

// Send logs the rejection, and adds the dead letter to the producer's transaction.
func (s Sender) Send(ctx context.Context, topic string, r *kafka.Record, rejection error) error {
	reason := excerpt([]byte(rejection.Error()))
	s.Log.Warn("dead letter", "topic", r.Topic, "partition", r.Partition, "offset", r.Offset, "reason", string(reason))
	added := []kafka.Header{
		{Key: ReasonHeader, Value: reason},
		{Key: SourceHeader, Value: fmt.Appendf(nil, "%s %s %d %d", s.Group, r.Topic, r.Partition, r.Offset)},
	}
	whole := kafka.Record{Topic: topic, Key: r.Key, Value: r.Value, Headers: slices.Concat(added, r.Headers)}
	err := s.Producer.Send(ctx, kafka.ByKey, &whole)
	if !errors.Is(err, kafka.ErrTooLarge) {
		return err
	}
	shortened := kafka.Record{Topic: topic, Key: excerpt(r.Key), Value: excerpt(r.Value), Headers: added}
	return s.Producer.Send(ctx, kafka.ByKey, &shortened)
}

func excerpt(data []byte) []byte { return data[:min(len(data), maxExcerptBytes)] }
