package tailer

import (
	"context"
	"errors"
	"fmt"

	"heaviside/internal/marks"

	"heaviside/binlog"
	"heaviside/binlog/format/maxwell"
	"heaviside/internal/kafka"
	"heaviside/internal/retry"
)

// sendRow encodes and sends one row or marker.
func (s *session) sendRow(ctx context.Context, p *plan, ev *maxwell.Event, mark marks.Mark) error {
	if err := p.encoder.Encode(&s.message, ev); err != nil {
		name := binlog.TableName{Database: p.table.Database, Table: p.table.Name}
		return &binlog.Error{Kind: binlog.Gap, Tables: []binlog.TableName{name}, Cause: fmt.Errorf("a row of %s cannot be written as JSON: %w", name, err)}
	}
	err := s.send(ctx, mark)
	if err == nil || !errors.Is(err, kafka.ErrTooLarge) {
		return err
	}
	if len(ev.Query) > 0 { // the statement of a bulk write can be far larger than its rows
		ev.Query = nil
		return s.sendRow(ctx, p, ev, mark)
	}
	if s.cfg.DeadLetterTopic == "" {
		return fmt.Errorf("a row of %s.%s makes a message of %d bytes: %w. Raise the topic's max.message.bytes (and kafka.message.max.bytes, if it is set "+
			"or kafka_topic is a template), leave the large column out with --exclude_columns, or skip such rows with --dead_letter_topic",
			p.table.Database, p.table.Name, len(s.message.Key)+len(s.message.Value), err)
	}
	s.torn = true
	if err := s.deadLetter(ctx, p, ev, mark); err != nil {
		return err
	}
	s.torn = false
	return nil
}

func (s *session) deadLetter(ctx context.Context, p *plan, ev *maxwell.Event, mark marks.Mark) error {
	name := binlog.TableName{Database: p.table.Database, Table: p.table.Name}
	s.cfg.Log.Warn("a row is too large for Kafka, so its key goes to the dead-letter topic", "table", name.String(), "bytes", len(s.message.Value))
	if err := p.encoder.EncodeStub(&s.message, ev, s.cfg.DeadLetterTopic, "RecordTooLargeException"); err != nil {
		return err
	}
	if err := s.send(ctx, marks.Mark{}); err != nil {
		return err
	}
	s.batch.deadLetters++
	if !p.cached {
		return nil
	}
	// A cache follows this table and must not keep the old row. So the row is sent
	// after all, without its largest values, in a message that names them.
	err := kafka.ErrTooLarge
	for encoder := range p.encoder.Smaller(ev) {
		if err := encoder.Encode(&s.message, ev); err != nil {
			return err
		}
		if err = s.send(ctx, mark); !errors.Is(err, kafka.ErrTooLarge) {
			return err
		}
	}
	return retry.Stopf("a row of %s is too large even with nothing but its key: %w. Raise the topic's max.message.bytes", name, err)
}
