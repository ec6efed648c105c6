package pipeline

import (
	"context"

	"heaviside/internal/deadletter"
	"heaviside/internal/kafka"
)

// A dead letter is a copy of the rejected record, with these two headers added.
// If the copy is too large for Kafka, it keeps only these headers and the first 1,024 bytes of the key and the value.
const (
	// ReasonHeader, "heaviside-reason", holds the text of the error.
	ReasonHeader = deadletter.ReasonHeader
	// SourceHeader, "heaviside-source", holds "GROUP TOPIC PARTITION OFFSET".
	SourceHeader = deadletter.SourceHeader
)

func (s *session[In, S]) sendDeadLetter(ctx context.Context, r *kafka.Record, rejection error) error {
	sender := deadletter.Sender{Producer: s.producer, Group: s.pipeline.Group, Log: s.deadLetterLog}
	return sender.Send(ctx, s.pipeline.DeadLetters, r, rejection)
}
