// Package loop is the one consume-transform-produce loop.
//
// A [Step] is a typed function over one topic. [Loop.Run] feeds it batches, and
// commits its output, its state and its offsets in one Kafka transaction, so
// each input record takes effect exactly once. Processes that run the same
// step share the topic's partitions.
package loop

import (
	"context"
	"errors"
	"log/slog"
	"sync/atomic"

	"heaviside/internal/kafka"
	"heaviside/internal/retry"
)

// Step is a function over a topic's records, which it sees as In. It may keep
// values of type S by key, apart for each partition.
type Step[In, S any] struct {
	// Group is the consumer group. It also names the step in logs and metrics.
	Group string
	Input kafka.Topic
	// Outputs are the topics that Handle and Flush send to. The loop creates them.
	Outputs []kafka.Topic
	// DeadLetters is the topic for records that Decode or Handle refuse.
	DeadLetters string
	// State is nil for a step that keeps none.
	State *State[S]

	// Decode reads a record. It returns [ErrSkip] for one that is none of the step's business.
	Decode func(kafka.Record) (In, error)
	// Handle is called in partition order. An error sends the record to the
	// dead letters, and does not undo what Handle did with the task.
	Handle func(*Task[S], In) error
	// Flush, when set, is called for each partition of a batch, just before the commit.
	Flush func(*Task[S])
	// Start, when set, is called for each partition once its state is restored.
	// What it does with the task is committed before any record is handled.
	Start func(context.Context, *Task[S]) error
	// OnGap, when set, is called when retention has deleted records that the
	// group had not read. If it returns nil the step goes on from the oldest
	// record left. Without it the step stops.
	OnGap func(*Task[S]) error
}

// State says where and how a step's values are stored.
type State[S any] struct {
	// Topic is compacted, with as many partitions as the input. The loop creates it.
	Topic  string
	Encode func(S) []byte
	Decode func([]byte) (S, error)
	// Rebuild tells an operator how to start the state afresh.
	Rebuild string
}

// None is the state type of a step that keeps none.
type None struct{}

// ErrSkip, from Decode, passes over a record.
var ErrSkip = errors.New("skip this record")

// Env is what the steps of a process share.
type Env struct {
	Kafka   kafka.Config
	Client  *kafka.Client
	Log     *slog.Logger
	Metrics *Metrics
}

// Runner is a [Loop] of any type.
type Runner interface {
	Run(context.Context, Env) error
	Ready() error
}

// Loop runs a step.
type Loop[In, S any] struct {
	step     Step[In, S]
	notReady atomic.Pointer[error]
	// meters are registered by the first Run.
	meters *meters
}

// New prepares a step.
func New[In, S any](step Step[In, S]) *Loop[In, S] {
	l := &Loop[In, S]{step: step}
	l.setReady(errors.New("joining group " + step.Group))
	return l
}

func (l *Loop[In, S]) setReady(err error) { l.notReady.Store(&err) }

// Ready returns nil once the loop has joined its group and restored its state.
func (l *Loop[In, S]) Ready() error { return *l.notReady.Load() }

// Run works until ctx ends or a fault needs a person. After any other fault
// it starts afresh from what was committed.
func (l *Loop[In, S]) Run(ctx context.Context, env Env) error {
	env.Log = env.Log.With("group", l.step.Group)
	if l.meters == nil {
		l.meters = new(env.Metrics.of(l.step.Group))
	}
	return retry.Do(ctx, env.Log, func(ctx context.Context) error {
		s := &session[In, S]{Step: l.step, env: env, setReady: l.setReady, meters: *l.meters}
		err := s.run(ctx)
		l.setReady(err)
		return err
	})
}
