package pipeline

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"time"

	"heaviside/internal/kafka"
	"heaviside/internal/retry"
)

// assign starts work on the partitions that a rebalance gave this member, from their committed state and offsets.
func (s *session[In, S]) assign(ctx context.Context, partitions []int32) error {
	s.assigned = map[int32]*assignedPartition[In, S]{}
	s.committed = nil
	if len(partitions) == 0 {
		s.closeProducer()
		s.member.setReady()
		return nil
	}
	if err := s.openProducer(ctx, partitions[0]); err != nil {
		return err
	}
	// The offsets are read before the state. Reading them waits for any open transaction
	// of a previous owner, and after that no previous owner can commit more state.
	startOffsets, err := s.consumer.Committed()
	if err != nil {
		return err
	}
	for _, partition := range partitions {
		s.assigned[partition] = &assignedPartition[In, S]{task: NewTask[S](partition)}
	}
	began := time.Now()
	if err := s.restoreState(ctx); err != nil {
		return err
	}
	if err := s.checkRestoreTime(time.Since(began)); err != nil {
		return err
	}
	s.committed = maps.Clone(startOffsets)
	if err := s.skipGaps(ctx, startOffsets); err != nil {
		return err
	}
	if err := s.startHandlers(ctx, startOffsets); err != nil {
		return err
	}
	s.member.setReady()
	return s.consumer.Start(startOffsets)
}

// openProducer names the producer after the member's first partition. That transactional id is unique among the members,
// and the same after a restart, so a restarted process aborts its predecessor's transaction instead of waiting for it.
func (s *session[In, S]) openProducer(ctx context.Context, firstPartition int32) error {
	id := fmt.Sprintf("%s-%d", s.pipeline.Group, firstPartition)
	if id == s.transactionalID {
		return nil
	}
	s.closeProducer()
	producer, err := kafka.NewGroupProducer(ctx, s.kafka, id, s.consumer)
	if err != nil {
		return err
	}
	s.producer = producer
	s.transactionalID = id
	return nil
}

// restoreState fills each task from the partition of the state topic that has the same number.
func (s *session[In, S]) restoreState(ctx context.Context) error {
	if !s.pipeline.hasState() {
		return nil
	}
	state := s.pipeline.State
	from := map[int32]int64{}
	for partition := range s.assigned {
		if int(partition) >= s.partitionCount {
			// The next session compares the two topics, and stops with a full explanation.
			return fmt.Errorf("topic %s has gained partitions", s.pipeline.Input.Name)
		}
		from[partition] = kafka.Oldest
	}
	ends, err := s.client.EndOffsets(ctx, state.Topic, s.partitionCount)
	if err != nil {
		return err
	}
	consumer, err := kafka.NewConsumer(s.kafka, state.Topic, from)
	if err != nil {
		return err
	}
	defer consumer.Close()
	return consumer.ReadTo(ctx, ends, func(r kafka.Record) error {
		values := s.assigned[r.Partition].task.values
		if r.Value == nil {
			delete(values, string(r.Key))
			return nil
		}
		value, err := state.Codec.Decode(r.Value)
		if err != nil {
			return retry.Stopf("the state at offset %d of %s, partition %d, cannot be read: %w", r.Offset, r.Topic, r.Partition, err)
		}
		values[string(r.Key)] = value
		return nil
	})
}

// checkRestoreTime fails if Kafka may have removed a tombstone after its key was restored, which would bring that key back.
func (s *session[In, S]) checkRestoreTime(took time.Duration) error {
	// A retention below the default is someone's own choice, and does not stop a restore that the default would allow.
	if took <= max(s.stateRetention, kafka.StateRetention) {
		return nil
	}
	topic := s.pipeline.State.Topic
	fix := s.client.AlterTopicCommand(topic, "delete.retention.ms", strconv.FormatInt(4*took.Milliseconds(), 10))
	return retry.Stopf("reading the state in %s took %s, and the topic keeps deletes for only %s, so deleted keys may have come back; "+
		"to fix it: %s", topic, took.Round(time.Second), s.stateRetention, fix)
}

// skipGaps finds the offsets in startOffsets that are no longer on the input topic.
// It moves each of them to the oldest record if OnGap allows that, and otherwise fails.
func (s *session[In, S]) skipGaps(ctx context.Context, startOffsets map[int32]int64) error {
	group, input := s.pipeline.Group, s.pipeline.Input.Name
	count := int(slices.Max(slices.Collect(maps.Keys(startOffsets)))) + 1
	oldest, err := s.client.StartOffsets(ctx, input, count)
	if err != nil {
		return err
	}
	ends, err := s.client.EndOffsets(ctx, input, count)
	if err != nil {
		return err
	}
	for partition, offset := range startOffsets {
		task := s.assigned[partition].task
		// A partition with state has been read before, even if Kafka has let the group's offset expire.
		neverRead := offset == kafka.Oldest && len(task.values) == 0
		onTopic := oldest[partition] <= offset && offset <= ends[partition]
		if neverRead || onTopic {
			continue
		}
		gap := fmt.Errorf("group %s was at offset %d of %s, partition %d, which now runs from %d to %d, so records were lost",
			group, offset, input, partition, oldest[partition], ends[partition])
		if offset == kafka.Oldest {
			gap = fmt.Errorf("group %s has state for %s, partition %d, but Kafka no longer has its offset", group, input, partition)
		}
		if err := s.allowGap(partition, gap); err != nil {
			return err
		}
		s.log.Warn("going on from the oldest record", "cause", gap.Error())
		task.skippedGap = true
		startOffsets[partition] = oldest[partition]
	}
	return nil
}

// allowGap returns nil if the pipeline accepts the loss that gap describes, and otherwise a permanent error with a remedy.
func (s *session[In, S]) allowGap(partition int32, gap error) error {
	if s.pipeline.OnGap == nil {
		return retry.Stopf("%w; to go on from the oldest record: "+
			"kafka-consumer-groups.sh --bootstrap-server %s --group %s --topic %s:%d --reset-offsets --to-earliest --execute",
			gap, s.kafka.Brokers, s.pipeline.Group, s.pipeline.Input.Name, partition)
	}
	if err := s.pipeline.OnGap(partition); err != nil {
		return retry.Stopf("%w; %w", gap, err)
	}
	return nil
}

// startHandlers makes each partition's handler, and commits what NewHandler did with the task. It also commits an offset
// that skipGaps moved: after a log truncation the old offset is too high, and would hide the new records below it.
func (s *session[In, S]) startHandlers(ctx context.Context, startOffsets map[int32]int64) error {
	toCommit := map[int32]int64{}
	for partition, assigned := range s.assigned {
		handler, err := s.pipeline.handlerFor(ctx, assigned.task)
		if err != nil {
			return err
		}
		assigned.handler = handler
		if assigned.task.hasUncommittedWork() || startOffsets[partition] != s.committed[partition] {
			toCommit[partition] = max(startOffsets[partition], 0) // kafka.Oldest is negative
		}
	}
	if len(toCommit) == 0 {
		return nil
	}
	return s.commit(ctx, toCommit)
}
