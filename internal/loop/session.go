package loop

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"heaviside/internal/kafka"
	"heaviside/internal/retry"
)

// A batch is whatever has already arrived, up to these limits. So an idle loop
// commits each record at once, and a busy one spreads a commit over many.
const (
	maxBatchRecords = 20_000
	maxBatchBytes   = 8 << 20
)

// probeEvery is how often an idle loop makes sure that it is idle and not cut off.
const probeEvery = 5 * time.Second

// session is one membership of the group. Any fault ends it.
type session[In, S any] struct {
	Step[In, S]
	env      Env
	meters   meters
	setReady func(error)

	partitions int
	group      *kafka.Group
	producer   *kafka.GroupProducer
	producerID string
	tasks      map[int32]*Task[S]
	committed  map[int32]int64
	batch      []kafka.Record
	probedAt   time.Time
}

func (s *session[In, S]) run(ctx context.Context) error {
	if err := s.env.Kafka.ValidateTransactional(); err != nil {
		return err
	}
	if err := s.ensureTopics(ctx); err != nil {
		return err
	}
	var err error
	if s.group, err = kafka.JoinGroup(s.env.Kafka, s.Group, s.Input.Name); err != nil {
		return err
	}
	defer s.group.Close()
	defer s.closeProducer()
	for ctx.Err() == nil {
		if err := s.gather(); err != nil {
			return err
		}
		if assigned, changed := s.group.Assignment(); changed {
			err = s.take(ctx, assigned)
		} else {
			err = s.process(ctx)
		}
		if err == nil && len(s.batch) == 0 && time.Since(s.probedAt) > probeEvery {
			s.probe(ctx)
		}
		if err != nil {
			return err
		}
	}
	return ctx.Err()
}

func (s *session[In, S]) ensureTopics(ctx context.Context) error {
	input, err := s.env.Client.EnsureTopic(ctx, s.Input)
	if err != nil {
		return err
	}
	s.partitions = input.Partitions
	others := append(slices.Clone(s.Outputs), kafka.Topic{Name: s.DeadLetters})
	for _, topic := range others {
		if _, err := s.env.Client.EnsureTopic(ctx, topic); err != nil {
			return err
		}
	}
	if s.State == nil {
		return nil
	}
	if state, err := s.env.Client.Describe(ctx, s.State.Topic); err == nil && state.Partitions != input.Partitions {
		return retry.Stopf("topic %s has %d partitions and its state in %s has %d, so keys have moved away from their state; %s",
			s.Input.Name, input.Partitions, s.State.Topic, state.Partitions,
			cmp.Or(s.State.Rebuild, "only counting afresh, under new topic and group names, mends that"))
	}
	_, err = s.env.Client.EnsureTopic(ctx, kafka.Topic{Name: s.State.Topic, Partitions: input.Partitions, Compacted: true})
	return err
}

func (s *session[In, S]) closeProducer() {
	if s.producer != nil {
		s.producer.Close()
		s.producer, s.producerID = nil, ""
	}
}

// gather fills the batch. Rebalances happen only here, with no transaction open.
func (s *session[In, S]) gather() error {
	clear(s.batch)
	s.batch = s.batch[:0]
	wait := kafka.PollInterval
	for size := 0; len(s.batch) < maxBatchRecords && size < maxBatchBytes; wait = 0 {
		r, ok, err := s.group.Poll(wait)
		if !ok {
			return err
		}
		s.batch = append(s.batch, r)
		size += len(r.Key) + len(r.Value)
	}
	return nil
}

// process runs the batch through the step and commits it.
func (s *session[In, S]) process(ctx context.Context) error {
	if len(s.tasks) == 0 {
		return nil
	}
	moved, err := s.group.Positions()
	if err != nil {
		return err
	}
	maps.DeleteFunc(moved, func(p int32, offset int64) bool { return offset <= max(s.committed[p], 0) })
	if len(moved) == 0 {
		return nil
	}
	dead := 0
	for i := range s.batch {
		refusal, err := s.handle(ctx, &s.batch[i])
		if refusal != nil {
			dead++
			err = s.deadLetter(ctx, &s.batch[i], refusal)
		}
		if err != nil {
			return err
		}
	}
	if err := s.commit(ctx, moved); err != nil {
		return err
	}
	s.meters.records.Add(float64(len(s.batch)))
	s.meters.deadLetters.Add(float64(dead))
	if len(s.batch) > 0 {
		s.noteCurrent(s.batch[len(s.batch)-1].Time)
	}
	return nil
}

func (s *session[In, S]) probe(ctx context.Context) {
	s.probedAt = time.Now()
	if ends, err := s.env.Client.EndOffsets(ctx, s.Input.Name, s.partitions); err == nil && kafka.Reached(s.committed, ends) {
		s.noteCurrent(s.probedAt)
	}
}

// noteCurrent takes a record's time with care, since any client may have set it.
func (s *session[In, S]) noteCurrent(at time.Time) {
	s.meters.currentAt.Store(min(max(at.UnixMilli(), s.meters.currentAt.Load()), time.Now().UnixMilli()))
}

// commit ends the transaction, with the given partitions' state and offsets.
func (s *session[In, S]) commit(ctx context.Context, offsets map[int32]int64) error {
	for p := range offsets {
		if err := s.flush(ctx, s.tasks[p]); err != nil {
			return err
		}
	}
	if err := s.producer.Commit(ctx, offsets); err != nil {
		return err
	}
	maps.Copy(s.committed, offsets)
	s.meters.commits.Inc()
	return nil
}

// handle returns the step's refusal of the record apart from a fault of Kafka's.
func (s *session[In, S]) handle(ctx context.Context, r *kafka.Record) (refusal, err error) {
	in, refusal := s.Decode(*r)
	if errors.Is(refusal, ErrSkip) {
		return nil, nil
	}
	if refusal != nil {
		return refusal, nil
	}
	task := s.tasks[r.Partition]
	refusal = s.Handle(task, in)
	switch err := s.send(ctx, task); {
	case errors.Is(err, kafka.ErrTooLarge) && s.State == nil: // state would stand for records that were never sent
		return err, nil
	case err != nil:
		return nil, err
	}
	return refusal, nil
}

func (s *session[In, S]) send(ctx context.Context, task *Task[S]) error {
	out := task.Emitted()
	for i := range out {
		if err := s.sendRecord(ctx, kafka.ByKey, &out[i]); err != nil {
			return err
		}
	}
	return nil
}

func (s *session[In, S]) sendRecord(ctx context.Context, partition int32, r *kafka.Record) error {
	err := s.producer.Send(ctx, partition, r)
	if err != nil && s.State != nil && errors.Is(err, kafka.ErrTooLarge) {
		return fmt.Errorf("key %.100q has %d bytes: %w; raise max.message.bytes on topic %s and on this service's output topic, "+
			"and start it with as much in -X message.max.bytes", r.Key, len(r.Value), err, s.State.Topic)
	}
	return err
}

// flush sends a task's last records and its changed state.
func (s *session[In, S]) flush(ctx context.Context, task *Task[S]) error {
	if s.Flush != nil {
		s.Flush(task)
	}
	if err := s.send(ctx, task); err != nil {
		return err
	}
	for key := range task.dirty {
		r := kafka.Record{Topic: s.State.Topic, Key: []byte(key)}
		if value, ok := task.values[key]; ok {
			r.Value = s.State.Encode(value)
		}
		if err := s.sendRecord(ctx, task.partition, &r); err != nil {
			return err
		}
	}
	clear(task.dirty)
	return nil
}
