package pipeline

import (
	"cmp"
	"context"
	"time"

	"heaviside/internal/kafka"
	"heaviside/internal/retry"
)

// A batch is whatever has already arrived, up to these limits. So an idle pipeline
// commits each record at once, and a busy one spreads the cost of a commit over many records.
const (
	maxBatchRecords = 20_000
	maxBatchBytes   = 8 << 20
)

// idleCheckInterval is how often a pipeline that receives nothing checks whether it has read all of its input.
const idleCheckInterval = 5 * time.Second

// A session is one membership of the consumer group. Any failure ends it, and discards all that it has not committed.
//
// This file has its main loop. assign.go has what it does after a rebalance, and batch.go what it does with records.
type session[In, S any] struct {
	environment
	pipeline Pipeline[In, S]
	member   *member

	// partitionCount is that of the input topic when the session began.
	partitionCount int
	// stateRetention is how long the state topic keeps a tombstone.
	stateRetention  time.Duration
	consumer        *kafka.Group
	producer        *kafka.GroupProducer
	transactionalID string
	// assigned has the input partitions that this member owns, and committed the group's offsets on them.
	assigned  map[int32]*assignedPartition[In, S]
	committed map[int32]int64

	batch         []kafka.Record
	idleCheckedAt time.Time
}

// An assignedPartition is an input partition's state, and the handler of its records.
type assignedPartition[In, S any] struct {
	task    *Task[S]
	handler Handler[In]
}

func (s *session[In, S]) run(ctx context.Context) error {
	if err := s.kafka.ValidateTransactional(); err != nil {
		return err
	}
	if err := s.ensureTopics(ctx); err != nil {
		return err
	}
	consumer, err := kafka.JoinGroup(s.kafka, s.pipeline.Group, s.pipeline.Input.Name)
	if err != nil {
		return err
	}
	s.consumer = consumer
	defer s.consumer.Close()
	defer s.closeProducer()

	for ctx.Err() == nil {
		if err := s.pollBatch(ctx); err != nil {
			return err
		}
		partitions, rebalanced := s.consumer.Assignment()
		if rebalanced {
			// The batch is dropped. Whichever member now owns its partitions reads those records again.
			err = s.assign(ctx, partitions)
		} else {
			err = s.processBatch(ctx)
		}
		if err != nil {
			return err
		}
		if len(s.batch) == 0 && time.Since(s.idleCheckedAt) > idleCheckInterval {
			s.checkIdle(ctx)
		}
	}
	return ctx.Err()
}

// ensureTopics creates the topics that are missing, and validates the others.
func (s *session[In, S]) ensureTopics(ctx context.Context) error {
	input, err := s.client.EnsureTopic(ctx, s.pipeline.Input.internal())
	if err != nil {
		return err
	}
	s.partitionCount = input.Partitions
	for _, topic := range s.pipeline.emittedTopics() {
		if _, err := s.client.EnsureTopic(ctx, topic.internal()); err != nil {
			return err
		}
	}
	if !s.pipeline.hasState() {
		return nil
	}
	return s.ensureStateTopic(ctx)
}

func (s *session[In, S]) ensureStateTopic(ctx context.Context) error {
	state := s.pipeline.State
	// EnsureTopic would also refuse a different partition count, but could not explain the cause.
	existing, err := s.client.Describe(ctx, state.Topic)
	if err == nil && existing.Partitions != s.partitionCount {
		advice := cmp.Or(state.ResetAdvice, "the only fix is to start again under new topic and group names")
		return retry.Stopf("topic %s has %d partitions and its state in %s has %d, so keys have moved away from their state; %s",
			s.pipeline.Input.Name, s.partitionCount, state.Topic, existing.Partitions, advice)
	}
	topic := kafka.Topic{Name: state.Topic, Partitions: s.partitionCount, Compacted: true, Settings: kafka.StateSettings()}
	if _, err := s.client.EnsureTopic(ctx, topic); err != nil {
		return err
	}
	s.stateRetention, err = s.client.ApplyStateRetention(ctx, state.Topic)
	return err
}

// pollBatch waits for a record, and then takes those that have already arrived.
// Rebalances happen only here, when no transaction is open.
func (s *session[In, S]) pollBatch(ctx context.Context) error {
	clear(s.batch)
	s.batch = s.batch[:0]
	wait := idleCheckInterval
	size := 0
	for len(s.batch) < maxBatchRecords && size < maxBatchBytes {
		record, ok, err := s.consumer.PollContext(ctx, wait)
		if !ok {
			return err
		}
		s.batch = append(s.batch, record)
		size += len(record.Key) + len(record.Value)
		wait = 0
	}
	return nil
}

// checkIdle resets the lag metric if the input has been read to its end.
// An empty batch does not prove that, because the consumer may be cut off from Kafka.
func (s *session[In, S]) checkIdle(ctx context.Context) {
	s.idleCheckedAt = time.Now()
	ends, err := s.client.EndOffsets(ctx, s.pipeline.Input.Name, s.partitionCount)
	if err == nil && kafka.Reached(s.committed, ends) {
		s.member.metrics.SetHandledUpTo(s.idleCheckedAt)
	}
}

func (s *session[In, S]) closeProducer() {
	if s.producer == nil {
		return
	}
	s.producer.Close()
	s.producer = nil
	s.transactionalID = ""
}
