package pipeline

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"heaviside/internal/retry"
)

// Pipeline declares what one consumer group reads, writes and keeps. In is the type of a decoded input record.
// S is the type of the values in the state, or [None].
//
// Group, Input and one of Handle and NewHandler are required. A pipeline's functions are all called from one
// goroutine, and a partition's records are handled in order.
type Pipeline[In, S any] struct {
	// Group is the Kafka consumer group. It also names the pipeline in logs and metrics,
	// and is the prefix of its transactional ids.
	Group string
	// Input is the topic to read.
	Input Topic
	// Outputs lists every topic that the handler emits to. Emitting to any other topic stops the pipeline.
	Outputs []Topic
	// DeadLetters is the topic for the records that Decode or the handler returned an error for.
	// It defaults to Group + ".dead-letters". See [ReasonHeader].
	DeadLetters string
	// State says where the values are stored. It is required unless S is [None].
	State State[S]

	// Decode turns a record into the handler's argument. To decode only the record's value, use [Codec.DecodeValue].
	// Decode may be left out when In is [Record]. Its errors are treated as those of Handle are.
	Decode func(Record) (In, error)

	// Handle processes one record. An error sends the record to DeadLetters, unless it is [ErrSkip] or is marked with
	// [Permanent]. An error does not undo what Handle has already done with the task, so validate the input first.
	Handle func(task *Task[S], input In) error

	// NewHandler replaces Handle in a pipeline that needs set-up, working memory or a step at the end of each batch.
	// It is called for each partition after the state is restored, and again after each rebalance or failure.
	// What it does with the task is committed before any record is handled.
	// After an error the pipeline restarts and calls it again, unless the error is marked with [Permanent].
	NewHandler func(ctx context.Context, task *Task[S]) (Handler[In], error)

	// OnGap is called when Kafka no longer has the group's next record on a partition, as when retention has deleted
	// unread records. If it returns nil, the pipeline continues from the oldest record that is left, and
	// [Task.SkippedGap] reports true. If it returns an error, or is not set, the pipeline stops.
	OnGap func(partition int32) error

	// declarationErr is a mistake that [Repartition.Totals] found, for [NewRunner] to report.
	declarationErr error
}

// Handler processes the records of one partition. [Pipeline.NewHandler] returns it, usually as closures or methods
// that hold the partition's [Task].
type Handler[In any] struct {
	// Handle is required. Its errors are treated as those of [Pipeline.Handle] are.
	Handle func(input In) error
	// Flush is optional, and is called at the end of each batch. What it does with the task is committed with
	// the batch. An error stops the pipeline, and the batch is not committed.
	Flush func() error
}

// State says where and how a pipeline's values are stored.
type State[S any] struct {
	// Topic is created compacted, with as many partitions as the input. No other writer may use it.
	// Its records have the state's keys, and their values as Codec encodes them.
	Topic string
	// Codec encodes and decodes the values. An error from either stops the pipeline.
	Codec Codec[S]
	// ResetAdvice is optional, and tells an operator how to start again with empty state. It ends the error with
	// which the pipeline stops when the input has gained partitions.
	ResetAdvice string
}

// None is the state type of a pipeline that keeps no state.
type None struct{}

// ErrSkip is returned by Decode or a handler to ignore a record. No dead letter is written.
var ErrSkip = errors.New("skip this record")

// Permanent marks an error so that it stops the pipeline, with the current batch not committed, and is returned by
// [Run]. It is for errors from Decode, a handler and NewHandler. Permanent(nil) is nil.
func Permanent(err error) error {
	if err == nil {
		return nil
	}
	return retry.Stopf("%w", err)
}

// Runnable is a [Pipeline] with any type arguments, so that pipelines of different types can be run together.
type Runnable interface {
	// prepare validates the declaration and fills in its defaults.
	prepare() (*member, error)
}

func (p Pipeline[In, S]) prepare() (*member, error) {
	if p.Group == "" {
		return nil, errors.New("a pipeline has no Group: name its consumer group")
	}
	p.setDefaults()
	if err := p.validate(); err != nil {
		return nil, fmt.Errorf("pipeline %s: %w", p.Group, err)
	}
	m := newMember(p.Group, p.State.Topic, p.emittedTopics())
	m.runSession = func(ctx context.Context, env environment) error {
		s := &session[In, S]{pipeline: p, environment: env, member: m}
		return s.run(ctx)
	}
	return m, nil
}

func (p *Pipeline[In, S]) setDefaults() {
	if p.DeadLetters == "" {
		p.DeadLetters = p.Group + ".dead-letters"
	}
	if p.Decode == nil {
		// The assertion succeeds only when In is Record. Otherwise Decode stays nil, and validate reports that.
		p.Decode, _ = any(func(r Record) (Record, error) { return r, nil }).(func(Record) (In, error))
	}
}

func (p *Pipeline[In, S]) validate() error {
	switch {
	case p.declarationErr != nil:
		return p.declarationErr
	case p.Input.Name == "":
		return errors.New("it has no Input: name the topic to read")
	case p.Handle == nil && p.NewHandler == nil:
		return errors.New("it has no handler: set Handle or NewHandler")
	case p.Handle != nil && p.NewHandler != nil:
		return errors.New("it has both Handle and NewHandler: set only one")
	case p.Decode == nil:
		return errors.New("it has no Decode, which is required unless the input type is pipeline.Record")
	case p.hasOutput(""):
		return errors.New("one of its Outputs has no Name")
	case p.DeadLetters == p.Input.Name:
		return fmt.Errorf("topic %s is both its Input and its DeadLetters, so a bad record would be read for ever", p.Input.Name)
	}
	for _, topic := range slices.Concat([]Topic{p.Input}, p.Outputs) {
		if topic.Partitions < 0 {
			return fmt.Errorf("topic %s has the Partitions %d: use 0 to accept any number", topic.Name, topic.Partitions)
		}
	}
	return p.validateState()
}

func (p *Pipeline[In, S]) validateState() error {
	topic := p.State.Topic
	if topic == "" {
		if _, stateless := any(new(S)).(*None); stateless {
			return nil
		}
		return errors.New("its state has no topic: set State.Topic, or use pipeline.None as the state type")
	}
	if !p.State.Codec.complete() {
		return errors.New("its state has no codec: set State.Codec, with both Encode and Decode")
	}
	if topic == p.Input.Name || containsTopic(p.emittedTopics(), topic) {
		return fmt.Errorf("its State.Topic, %s, is also its input, an output or its dead-letter topic: give the state its own", topic)
	}
	return nil
}

// emittedTopics returns every topic that the pipeline writes, other than its state topic.
func (p *Pipeline[In, S]) emittedTopics() []Topic {
	return slices.Concat(p.Outputs, []Topic{{Name: p.DeadLetters}})
}

func (p *Pipeline[In, S]) hasState() bool { return p.State.Topic != "" }

func (p *Pipeline[In, S]) hasOutput(topic string) bool { return containsTopic(p.Outputs, topic) }

func containsTopic(topics []Topic, name string) bool {
	return slices.ContainsFunc(topics, func(topic Topic) bool { return topic.Name == name })
}

// handlerFor returns the handler of one partition, whichever way the pipeline declares it.
func (p *Pipeline[In, S]) handlerFor(ctx context.Context, task *Task[S]) (Handler[In], error) {
	if handle := p.Handle; handle != nil {
		return Handler[In]{Handle: func(input In) error { return handle(task, input) }}, nil
	}
	handler, err := p.NewHandler(ctx, task)
	if err == nil && handler.Handle == nil {
		err = retry.Stopf("pipeline %s: NewHandler returned a Handler with no Handle", p.Group)
	}
	return handler, err
}
