package pipeline

import (
	"context"
	"errors"
)

// Repartition keeps totals by a key other than the input's, such as a count for each word of many texts.
// State belongs to one partition, so this takes two pipelines with a topic between them.
//
// The first pipeline is the user's. It lists Topic in its Outputs, and adds values to a [Combiner], which emits one
// record for each key in a batch. Kafka brings all records with the same key to one partition of Topic.
// The second pipeline comes from [Repartition.Totals], and keeps the totals as its state. All fields are required.
type Repartition[V any] struct {
	// Topic lies between the two pipelines. Its number of partitions must never change.
	Topic string
	// Merge must be associative and commutative, because values arrive in any grouping and order.
	Merge func(a, b V) V
	// Codec encodes the values on Topic, in the state and on the outputs.
	Codec Codec[V]
}

// Keyed is a value with its key.
type Keyed[V any] struct {
	Key   string
	Value V
}

// Combiner merges the values of one batch by key, so that a frequent key costs one record in each batch.
type Combiner[V any] struct {
	repartition Repartition[V]
	outbox      *outbox
	// entries are in order of first use, and index gives each key's index in them.
	entries []Keyed[V]
	index   map[string]int
}

// NewCombiner returns a combiner that emits through task. Call it in [Pipeline.NewHandler],
// and return [Combiner.Flush] as the handler's Flush.
func (r Repartition[V]) NewCombiner(task AnyTask) *Combiner[V] {
	return &Combiner[V]{repartition: r, outbox: task.getOutbox(), index: map[string]int{}}
}

// Add merges value into the batch's value for key, which must not be empty.
// It copies key only when the key is new to the batch, so the caller may reuse those bytes.
func (c *Combiner[V]) Add(key []byte, value V) {
	if i, ok := c.index[string(key)]; ok {
		c.entries[i].Value = c.repartition.Merge(c.entries[i].Value, value)
		return
	}
	entry := Keyed[V]{Key: string(key), Value: value}
	c.index[entry.Key] = len(c.entries)
	c.entries = append(c.entries, entry)
}

// Flush emits one record for each key that was added since the last call.
func (c *Combiner[V]) Flush() error {
	for _, entry := range c.entries {
		if err := addEncoded(c.outbox, c.repartition.Topic, entry.Key, entry.Value, c.repartition.Codec); err != nil {
			return err
		}
	}
	clear(c.index)
	clear(c.entries)
	c.entries = c.entries[:0]
	return nil
}

// Totals returns the second pipeline, which keeps each key's total in stateTopic.
// At the end of a batch it also emits every total that changed to each of outputs.
func (r Repartition[V]) Totals(group, stateTopic string, outputs ...Topic) Pipeline[Keyed[V], V] {
	return Pipeline[Keyed[V], V]{
		Group:   group,
		Input:   Topic{Name: r.Topic},
		Outputs: outputs,
		State:   State[V]{Topic: stateTopic, Codec: r.Codec},
		Decode:  r.decode,
		NewHandler: func(_ context.Context, task *Task[V]) (Handler[Keyed[V]], error) {
			return Handler[Keyed[V]]{
				Handle: func(input Keyed[V]) error {
					if total, ok := task.Get(input.Key); ok {
						input.Value = r.Merge(total, input.Value)
					}
					task.Set(input.Key, input.Value)
					return nil
				},
				Flush: func() error { return r.emitChangedTotals(task, outputs) },
			}, nil
		},
		declarationErr: r.validate(),
	}
}

func (r Repartition[V]) validate() error {
	switch {
	case r.Topic == "":
		return errors.New("its Repartition has no Topic")
	case r.Merge == nil:
		return errors.New("its Repartition has no Merge")
	case !r.Codec.complete():
		return errors.New("its Repartition has no Codec, with both Encode and Decode")
	default:
		return nil
	}
}

func (r Repartition[V]) decode(record Record) (Keyed[V], error) {
	if len(record.Key) == 0 {
		return Keyed[V]{}, errors.New("the record has no key")
	}
	value, err := r.Codec.Decode(record.Value)
	return Keyed[V]{Key: string(record.Key), Value: value}, err
}

func (r Repartition[V]) emitChangedTotals(task *Task[V], outputs []Topic) error {
	for _, output := range outputs {
		for key := range task.changed {
			if err := EmitValue(task, output.Name, key, task.values[key], r.Codec); err != nil {
				return err
			}
		}
	}
	return nil
}
