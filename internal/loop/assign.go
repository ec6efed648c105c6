package loop

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"heaviside/internal/kafka"
	"heaviside/internal/retry"
)

// take starts work on a new assignment, from what was committed.
func (s *session[In, S]) take(ctx context.Context, assigned []int32) error {
	s.tasks, s.committed = map[int32]*Task[S]{}, nil
	if len(assigned) == 0 {
		s.closeProducer()
		s.setReady(nil)
		return nil
	}
	// The id is unique among the members, and the same after a restart, so that
	// we end a dead predecessor's transaction instead of waiting for it.
	if id := fmt.Sprintf("%s-%d", s.Group, assigned[0]); id != s.producerID {
		s.closeProducer()
		producer, err := kafka.NewGroupProducer(ctx, s.env.Kafka, id, s.group)
		if err != nil {
			return err
		}
		s.producer, s.producerID = producer, id
	}
	// Offsets come first: once they are settled, no earlier owner can commit more state.
	from, err := s.group.Committed()
	if err != nil {
		return err
	}
	for _, p := range assigned {
		s.tasks[p] = NewTask[S](p)
	}
	if err := s.restore(ctx); err != nil {
		return err
	}
	s.committed = maps.Clone(from)
	if err := s.bridgeGaps(ctx, from); err != nil {
		return err
	}
	if err := s.startTasks(ctx, from); err != nil {
		return err
	}
	s.setReady(nil)
	return s.group.Start(from)
}

// startTasks runs the Start hook, and commits what it and OnGap have done. That includes an offset
// that a gap has moved: after a truncation the old one is too high, and would hide the records below it.
func (s *session[In, S]) startTasks(ctx context.Context, from map[int32]int64) error {
	worked := map[int32]int64{}
	for p, task := range s.tasks {
		if s.Start != nil {
			if err := s.Start(ctx, task); err != nil {
				return err
			}
		}
		if len(task.out) > 0 || len(task.dirty) > 0 || from[p] != s.committed[p] {
			worked[p] = max(from[p], 0)
		}
	}
	if len(worked) == 0 {
		return nil
	}
	return s.commit(ctx, worked)
}

func (s *session[In, S]) restore(ctx context.Context) error {
	if s.State == nil {
		return nil
	}
	from := map[int32]int64{}
	for p := range s.tasks {
		if int(p) >= s.partitions {
			return fmt.Errorf("topic %s has gained partitions", s.Input.Name)
		}
		from[p] = kafka.Oldest
	}
	ends, err := s.env.Client.EndOffsets(ctx, s.State.Topic, s.partitions)
	if err != nil {
		return err
	}
	consumer, err := kafka.NewConsumer(s.env.Kafka, s.State.Topic, from)
	if err != nil {
		return err
	}
	defer consumer.Close()
	return consumer.ReadTo(ctx, ends, func(r kafka.Record) error {
		values := s.tasks[r.Partition].values
		if r.Value == nil {
			delete(values, string(r.Key))
			return nil
		}
		value, err := s.State.Decode(r.Value)
		if err != nil {
			return retry.Stopf("the state at offset %d of %s, partition %d, cannot be read: %w", r.Offset, r.Topic, r.Partition, err)
		}
		values[string(r.Key)] = value
		return nil
	})
}

// bridgeGaps deals with committed offsets that are no longer on the topic.
func (s *session[In, S]) bridgeGaps(ctx context.Context, from map[int32]int64) error {
	count := int(slices.Max(slices.Collect(maps.Keys(from)))) + 1
	starts, err := s.env.Client.StartOffsets(ctx, s.Input.Name, count)
	if err != nil {
		return err
	}
	ends, err := s.env.Client.EndOffsets(ctx, s.Input.Name, count)
	if err != nil {
		return err
	}
	for p, offset := range from {
		task := s.tasks[p]
		// A partition with state has been read before, even if Kafka has let its offset expire.
		fresh := offset == kafka.Oldest && len(task.values) == 0
		if fresh || starts[p] <= offset && offset <= ends[p] {
			continue
		}
		cause := fmt.Errorf("group %s was at offset %d of %s, partition %d, which now runs from %d to %d, so records were lost",
			s.Group, offset, s.Input.Name, p, starts[p], ends[p])
		if offset == kafka.Oldest {
			cause = fmt.Errorf("group %s has state for %s, partition %d, but Kafka no longer has its offset", s.Group, s.Input.Name, p)
		}
		if s.OnGap == nil {
			return retry.Stopf("%w; to go on from the oldest record: kafka-consumer-groups.sh --bootstrap-server %s --group %s --topic %s:%d --reset-offsets --to-earliest --execute",
				cause, s.env.Kafka.Brokers, s.Group, s.Input.Name, p)
		}
		if err := s.OnGap(task); err != nil {
			return retry.Stopf("%w; %w", cause, err)
		}
		s.env.Log.Warn("going on from the oldest record", "cause", cause.Error())
		from[p] = starts[p]
	}
	return nil
}
