package loop

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"heaviside/internal/kafka"
)

// A dead letter is the refused record with these headers added.
const (
	ReasonHeader = "heaviside-reason"
	// SourceHeader holds "GROUP TOPIC PARTITION OFFSET".
	SourceHeader = "heaviside-source"
)

// maxExcerpt bounds a reason, which may quote the record, and what is kept of
// a record that is too large to copy.
const maxExcerpt = 1024

func (s *session[In, S]) deadLetter(ctx context.Context, r *kafka.Record, refusal error) error {
	reason := excerpt([]byte(refusal.Error()))
	s.env.Log.Warn("dead letter", "topic", r.Topic, "partition", r.Partition, "offset", r.Offset, "reason", string(reason))
	ours := []kafka.Header{
		{Key: ReasonHeader, Value: reason},
		{Key: SourceHeader, Value: fmt.Appendf(nil, "%s %s %d %d", s.Group, r.Topic, r.Partition, r.Offset)},
	}
	err := s.producer.Send(ctx, kafka.ByKey, &kafka.Record{Topic: s.DeadLetters, Key: r.Key, Value: r.Value, Headers: slices.Concat(ours, r.Headers)})
	if errors.Is(err, kafka.ErrTooLarge) {
		err = s.producer.Send(ctx, kafka.ByKey, &kafka.Record{Topic: s.DeadLetters, Key: excerpt(r.Key), Value: excerpt(r.Value), Headers: ours})
	}
	return err
}

func excerpt(b []byte) []byte { return b[:min(len(b), maxExcerpt)] }
