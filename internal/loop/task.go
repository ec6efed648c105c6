package loop

import (
	"iter"
	"maps"

	"heaviside/internal/kafka"
)

// Task is a step's hold on one input partition. It lasts until the next
// rebalance or fault, and one goroutine uses it.
type Task[S any] struct {
	// Scratch is the step's own, for work that Flush finishes. It is never stored.
	Scratch any

	partition int32
	values    map[string]S
	dirty     map[string]struct{}
	out       []kafka.Record
}

// NewTask returns a task with no state. A test can run a step's functions on it with no broker.
func NewTask[S any](partition int32) *Task[S] {
	return &Task[S]{partition: partition, values: map[string]S{}, dirty: map[string]struct{}{}}
}

// Partition is the input partition.
func (t *Task[S]) Partition() int32 { return t.partition }

// Emit adds r to the transaction, partitioned by its key. The task owns r's bytes from here on.
func (t *Task[S]) Emit(r kafka.Record) { t.out = append(t.out, r) }

// Emitted removes and returns the records emitted so far. They are valid until the next Emit.
func (t *Task[S]) Emitted() []kafka.Record {
	out := t.out
	t.out = t.out[:0]
	return out
}

// Get returns the value kept for key.
func (t *Task[S]) Get(key string) (S, bool) {
	value, ok := t.values[key]
	return value, ok
}

// Set keeps a value. A key is written to Kafka once a batch, however often it is set.
func (t *Task[S]) Set(key string, value S) {
	t.values[key] = value
	t.dirty[key] = struct{}{}
}

// Delete forgets a key.
func (t *Task[S]) Delete(key string) {
	if _, ok := t.values[key]; ok {
		delete(t.values, key)
		t.dirty[key] = struct{}{}
	}
}

// All yields every kept value, in no order.
func (t *Task[S]) All() iter.Seq2[string, S] { return maps.All(t.values) }
