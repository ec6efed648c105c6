package pipeline

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"heaviside/internal/kafka"
)

// A dead letter is a copy of the rejected record, with these two headers added.
// If the copy is too large for Kafka, it keeps only these headers and the first 1,024 bytes of the key and the value.
const (
	// ReasonHeader holds the text of the error.
	ReasonHeader = "heaviside-reason"
	// SourceHeader holds "GROUP TOPIC PARTITION OFFSET".
	SourceHeader = "heaviside-source"
)

// maxExcerptBytes limits a reason, which may quote the record, and what is kept of a record that is too large to copy.
const maxExcerptBytes = 1024

func (s *session[In, S]) sendDeadLetter(ctx context.Context, r *kafka.Record, rejection error) error {
	reason := excerpt([]byte(rejection.Error()))
	s.log.Warn("dead letter", "topic", r.Topic, "partition", r.Partition, "offset", r.Offset, "reason", string(reason))
	added := []Header{
		{Key: ReasonHeader, Value: reason},
		{Key: SourceHeader, Value: fmt.Appendf(nil, "%s %s %d %d", s.pipeline.Group, r.Topic, r.Partition, r.Offset)},
	}
	whole := kafka.Record{Topic: s.pipeline.DeadLetters, Key: r.Key, Value: r.Value, Headers: slices.Concat(added, r.Headers)}
	err := s.producer.Send(ctx, kafka.ByKey, &whole)
	if !errors.Is(err, kafka.ErrTooLarge) {
		return err
	}
	shortened := kafka.Record{Topic: s.pipeline.DeadLetters, Key: excerpt(r.Key), Value: excerpt(r.Value), Headers: added}
	return s.producer.Send(ctx, kafka.ByKey, &shortened)
}

func excerpt(data []byte) []byte { return data[:min(len(data), maxExcerptBytes)] }
