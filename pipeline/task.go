package pipeline

import (
	"fmt"
	"iter"
	"maps"
)

// Task is what a handler works with: the state of one input partition, and the way to emit records.
// Everything done with a task is committed together with the offsets of the current batch, or not at all.
//
// A task lasts until the next rebalance or failure. Use it only inside the pipeline's functions, on their goroutine.
type Task[S any] struct {
	partition  int32
	skippedGap bool
	values     map[string]S
	// changed holds the keys that were set or deleted since the last commit.
	changed map[string]struct{}
	outbox  outbox
}

// AnyTask is a *[Task] with any type of state.
type AnyTask interface {
	getOutbox() *outbox
}

func (t *Task[S]) getOutbox() *outbox { return &t.outbox }

// An outbox holds the records that a task has emitted, until they are handed to the producer.
// It has no type parameter, so that a [Combiner] can emit through a task with any type of state.
type outbox struct{ records []Record }

func (o *outbox) add(r Record) { o.records = append(o.records, r) }

// NewTask returns a task with empty state, on which a test can call a handler with no broker.
func NewTask[S any](partition int32) *Task[S] {
	return &Task[S]{partition: partition, values: map[string]S{}, changed: map[string]struct{}{}}
}

// Partition returns the number of the input partition.
func (t *Task[S]) Partition() int32 { return t.partition }

// SkippedGap reports whether this task starts after lost input, which [Pipeline.OnGap] chose to skip.
func (t *Task[S]) SkippedGap() bool { return t.skippedGap }

// Get returns the value of a key, and whether the state has that key.
// A change made through the value, such as to a map inside it, is stored only if Set is called afterwards.
func (t *Task[S]) Get(key string) (S, bool) {
	value, ok := t.values[key]
	return value, ok
}

// Set stores the value of a key. The key is written to Kafka once in a batch, however often it is set.
func (t *Task[S]) Set(key string, value S) {
	t.values[key] = value
	t.changed[key] = struct{}{}
}

// Delete removes a key from the state.
func (t *Task[S]) Delete(key string) {
	if _, ok := t.values[key]; ok {
		delete(t.values, key)
		t.changed[key] = struct{}{}
	}
}

// All yields every key and value of the state, in no particular order.
func (t *Task[S]) All() iter.Seq2[string, S] { return maps.All(t.values) }

// Emit sends a record to r.Topic, which must be one of the pipeline's Outputs.
// The caller must not change the record's bytes afterwards. [EmitValue] does the same with a typed value.
//
// A record that is too large for the producer (1 MiB, or the setting message.max.bytes) sends the input record to
// the dead-letter topic. The records that the handler emitted before it are still sent, and those after it are not.
// If the pipeline has state, or no input record is being handled, such a record stops the pipeline instead.
func (t *Task[S]) Emit(r Record) { t.outbox.add(r) }

// EmitValue encodes a value and emits it under key, as [Task.Emit] does. It emits nothing if the codec fails.
func EmitValue[S, V any](task *Task[S], topic, key string, value V, codec Codec[V]) error {
	return addEncoded(&task.outbox, topic, key, value, codec)
}

func addEncoded[V any](out *outbox, topic, key string, value V, codec Codec[V]) error {
	data, err := codec.encodeValue(value)
	if err != nil {
		return fmt.Errorf("encode the value of key %.100q for topic %s: %w", key, topic, err)
	}
	out.add(Record{Topic: topic, Key: []byte(key), Value: data})
	return nil
}

// Emitted removes and returns the records emitted so far. The slice is valid until the next Emit.
// It is for tests: in a running pipeline, the records that it removes are never sent.
func (t *Task[S]) Emitted() []Record {
	records := t.outbox.records
	t.outbox.records = records[:0]
	return records
}

func (t *Task[S]) hasUncommittedWork() bool { return len(t.outbox.records) > 0 || len(t.changed) > 0 }
