package pipeline

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"time"

	"heaviside/internal/kafka"
	"heaviside/internal/retry"
)

// maxTransactionAge is how long records are handled before their results are committed. Kafka aborts a transaction
// after 20 seconds, so without this limit a slow handler with a full batch would be retried for ever.
const maxTransactionAge = 2 * time.Second

// processBatch handles each record of the batch, and commits the results. That takes one transaction, unless the handler is slow.
func (s *session[In, S]) processBatch(ctx context.Context) error {
	if len(s.assigned) == 0 {
		return nil
	}
	// An offset can advance with no records in the batch, past transaction markers and aborted records.
	advanced := s.consumer.Positions()
	maps.DeleteFunc(advanced, func(partition int32, offset int64) bool { return offset <= max(s.committed[partition], 0) })
	if len(advanced) == 0 {
		return nil
	}
	remaining := s.batch
	for {
		handled, deadLetters, err := s.processRecords(ctx, remaining)
		if err != nil {
			return err
		}
		remaining = remaining[len(handled):]
		offsets := advanced
		if len(remaining) > 0 {
			offsets = offsetsAfter(handled)
		}
		if err := s.commit(ctx, offsets); err != nil {
			return err
		}
		metrics := s.member.metrics
		metrics.Records.Add(float64(len(handled)))
		metrics.DeadLetters.Add(float64(deadLetters))
		if len(handled) > 0 {
			metrics.SetHandledUpTo(handled[len(handled)-1].Time)
		}
		if len(remaining) == 0 {
			return nil
		}
		if err := ctx.Err(); err != nil {
			return err
		}
	}
}

// processRecords processes records until none is left or maxTransactionAge has passed, and returns those that it has handled.
func (s *session[In, S]) processRecords(ctx context.Context, records []kafka.Record) (handled []kafka.Record, deadLetters int, err error) {
	began := time.Now()
	for i := range records {
		record := &records[i]
		rejection, err := s.processRecord(ctx, record)
		if err != nil {
			return nil, 0, err
		}
		if rejection != nil {
			deadLetters++
			if err := s.sendDeadLetter(ctx, record, rejection); err != nil {
				return nil, 0, err
			}
		}
		if time.Since(began) > maxTransactionAge {
			return records[:i+1], deadLetters, nil
		}
	}
	return records, deadLetters, nil
}

// offsetsAfter returns, for each partition, the offset that follows the last of the records.
func offsetsAfter(records []kafka.Record) map[int32]int64 {
	offsets := map[int32]int64{}
	for i := range records {
		offsets[records[i].Partition] = records[i].Offset + 1
	}
	return offsets
}

// processRecord decodes and handles a record, and sends what the handler emitted.
// A rejection is the reason to make the record a dead letter. An err ends the session.
func (s *session[In, S]) processRecord(ctx context.Context, record *kafka.Record) (rejection, err error) {
	input, err := s.pipeline.Decode(Record(*record))
	if err != nil {
		return s.classify(record, err)
	}
	assigned := s.assigned[record.Partition]
	if handleErr := assigned.handler.Handle(input); handleErr != nil {
		rejection, err = s.classify(record, handleErr)
		if err != nil {
			return nil, err
		}
	}
	err = s.sendEmitted(ctx, assigned.task)
	if err == nil {
		return rejection, nil
	}
	// A pipeline with state cannot continue, because its state would account for a record that was never sent.
	if errors.Is(err, kafka.ErrTooLarge) && !s.pipeline.hasState() {
		return err, nil
	}
	return nil, err
}

// classify turns an error from Decode or a handler into the results of processRecord.
func (s *session[In, S]) classify(record *kafka.Record, cause error) (rejection, err error) {
	switch {
	case errors.Is(cause, ErrSkip):
		return nil, nil
	case retry.Permanent(cause):
		return nil, fmt.Errorf("pipeline %s, at offset %d of %s, partition %d: %w",
			s.pipeline.Group, record.Offset, record.Topic, record.Partition, cause)
	default:
		return cause, nil
	}
}

// commit flushes the partitions that are in offsets, and commits the transaction with those offsets.
func (s *session[In, S]) commit(ctx context.Context, offsets map[int32]int64) error {
	for partition := range offsets {
		if err := s.flush(ctx, s.assigned[partition]); err != nil {
			return err
		}
	}
	if err := s.producer.Commit(ctx, kafka.OffsetsOn(s.pipeline.Input.Name, offsets)); err != nil {
		return err
	}
	maps.Copy(s.committed, offsets)
	s.member.metrics.Commits.Inc()
	return nil
}

// flush calls the handler's Flush, and then sends the partition's remaining records and its changed state.
func (s *session[In, S]) flush(ctx context.Context, assigned *assignedPartition[In, S]) error {
	if flush := assigned.handler.Flush; flush != nil {
		if err := flush(); err != nil {
			return retry.Stopf("pipeline %s: flush partition %d: %w", s.pipeline.Group, assigned.task.partition, err)
		}
	}
	if err := s.sendEmitted(ctx, assigned.task); err != nil {
		return err
	}
	return s.sendChangedState(ctx, assigned.task)
}

func (s *session[In, S]) sendEmitted(ctx context.Context, task *Task[S]) error {
	records := task.Emitted()
	for i := range records {
		record := &records[i]
		if !s.pipeline.hasOutput(record.Topic) {
			return retry.Stopf("pipeline %s emitted a record to topic %q, which is not among its Outputs: declare the topic there",
				s.pipeline.Group, record.Topic)
		}
		if err := s.send(ctx, kafka.ByKey, record.internal()); err != nil {
			return err
		}
	}
	return nil
}

// sendChangedState writes each changed key to the state topic: its value, or a tombstone if it was deleted.
func (s *session[In, S]) sendChangedState(ctx context.Context, task *Task[S]) error {
	if len(task.changed) > 0 && !s.pipeline.hasState() {
		return retry.Stopf("pipeline %s called Task.Set, but its state has no topic: set State.Topic", s.pipeline.Group)
	}
	state := s.pipeline.State
	for key := range task.changed {
		record := kafka.Record{Topic: state.Topic, Key: []byte(key)}
		if value, ok := task.values[key]; ok {
			data, err := state.Codec.encodeValue(value)
			if err != nil {
				return retry.Stopf("pipeline %s: encode the state of key %.100q: %w", s.pipeline.Group, key, err)
			}
			record.Value = data
		}
		if err := s.send(ctx, task.partition, &record); err != nil {
			return err
		}
	}
	clear(task.changed)
	return nil
}

// send adds a record to the transaction. A record that is too large stops a pipeline with state, so that error gets a remedy.
func (s *session[In, S]) send(ctx context.Context, partition int32, record *kafka.Record) error {
	err := s.producer.Send(ctx, partition, record)
	if err != nil && s.pipeline.hasState() && errors.Is(err, kafka.ErrTooLarge) {
		return fmt.Errorf("key %.100q has %d bytes: %w; raise max.message.bytes on topic %s and on the output topics, "+
			"and the client's limit to match (-X message.max.bytes, or Config.Settings in a Go program)",
			record.Key, len(record.Value), err, s.pipeline.State.Topic)
	}
	return err
}
