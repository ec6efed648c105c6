package loop

import (
	"errors"

	"heaviside/internal/kafka"
)

// Repartition totals values by a key other than the input's, in two steps.
//
// The first step calls [Repartition.Add] and has [Repartition.Flush] as its
// Flush. It sends one record a key for each batch to Topic, which brings each
// key to one partition. The second is [Repartition.Fold], which keeps the totals.
type Repartition[V any] struct {
	// Topic belongs in the first step's Outputs. Its partition count must not change.
	Topic string
	// Merge must be associative and commutative: values arrive in any grouping and order.
	Merge  func(a, b V) V
	Encode func(V) []byte
	Decode func([]byte) (V, error)
}

// Keyed is a value with its key.
type Keyed[V any] struct {
	Key   string
	Value V
}

// combined holds the merged values of one batch, in order of first use.
type combined[V any] struct {
	index   map[string]int
	entries []Keyed[V]
}

// Add merges value into the batch's value for key. It copies key only when
// that is new to the batch. It uses the task's Scratch.
func (r *Repartition[V]) Add(t *Task[None], key []byte, value V) {
	c, ok := t.Scratch.(*combined[V])
	if !ok {
		c = &combined[V]{index: map[string]int{}}
		t.Scratch = c
	}
	if i, ok := c.index[string(key)]; ok {
		c.entries[i].Value = r.Merge(c.entries[i].Value, value)
		return
	}
	entry := Keyed[V]{string(key), value}
	c.index[entry.Key] = len(c.entries)
	c.entries = append(c.entries, entry)
}

// Flush emits what has been added since the last call.
func (r *Repartition[V]) Flush(t *Task[None]) {
	c, ok := t.Scratch.(*combined[V])
	if !ok {
		return
	}
	for _, entry := range c.entries {
		t.Emit(kafka.Record{Topic: r.Topic, Key: []byte(entry.Key), Value: r.Encode(entry.Value)})
	}
	clear(c.index)
	clear(c.entries)
	c.entries = c.entries[:0]
}

// Fold returns the step that keeps each key's total in stateTopic. Once a
// batch, it also sends every total that changed to each of outputs.
func (r *Repartition[V]) Fold(group, stateTopic, deadLetters string, outputs ...kafka.Topic) Step[Keyed[V], V] {
	return Step[Keyed[V], V]{
		Group:       group,
		Input:       kafka.Topic{Name: r.Topic},
		Outputs:     outputs,
		DeadLetters: deadLetters,
		State:       &State[V]{Topic: stateTopic, Encode: r.Encode, Decode: r.Decode},
		Decode: func(record kafka.Record) (Keyed[V], error) {
			if len(record.Key) == 0 {
				return Keyed[V]{}, errors.New("the record has no key")
			}
			value, err := r.Decode(record.Value)
			return Keyed[V]{string(record.Key), value}, err
		},
		Handle: func(t *Task[V], in Keyed[V]) error {
			if total, ok := t.Get(in.Key); ok {
				in.Value = r.Merge(total, in.Value)
			}
			t.Set(in.Key, in.Value)
			return nil
		},
		Flush: func(t *Task[V]) {
			for _, output := range outputs {
				for key := range t.dirty {
					t.Emit(kafka.Record{Topic: output.Name, Key: []byte(key), Value: r.Encode(t.values[key])})
				}
			}
		},
	}
}
