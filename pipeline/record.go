package pipeline

import (
	"time"

	"heaviside/internal/kafka"
)

// Record is a Kafka record. A handler may keep the bytes of a record that it was given.
type Record struct {
	Topic string
	// Key chooses the partition of an emitted record, by the same hash as Java's client uses. It may be nil.
	Key []byte
	// Value is nil in a tombstone, which deletes its key from a compacted topic.
	Value   []byte
	Headers []Header

	// Partition, Offset and Time are set on a record that was read, and ignored on one that is emitted.
	Partition int32
	Offset    int64
	Time      time.Time
}

// Header returns the value of the first header with this key, or nil.
func (r *Record) Header(key string) []byte { return r.internal().Header(key) }

// internal converts without copying. It compiles only while the two structs have the same fields.
func (r *Record) internal() *kafka.Record { return (*kafka.Record)(r) }

// Header is one header of a [Record]. It is a struct with two fields:
//
//	Key   string
//	Value []byte
//
// For example: pipeline.Header{Key: "trace-id", Value: []byte("42")}.
type Header = kafka.Header

// Topic describes a topic that a pipeline reads or writes. Only Name is required.
// A missing topic is created. An existing one that contradicts Partitions or Compacted stops the pipeline.
//
// Whichever pipeline starts first creates a topic, so describe it in the same way in every pipeline that uses it.
// To read another pipeline's state topic, set Compacted, and the Partitions of that pipeline's input.
type Topic struct {
	Name string
	// Partitions is the number of partitions that the topic must have.
	// Zero accepts any number, and creates the topic with [Config.Partitions].
	Partitions int
	// Compacted requires cleanup.policy=compact, under which Kafka keeps the latest record of each key for ever.
	Compacted bool
	// Settings are Kafka's topic configs, such as "retention.ms". They apply only when the topic is created,
	// and one that the broker refuses is logged and left out.
	Settings map[string]string
}

func (t Topic) internal() kafka.Topic {
	return kafka.Topic{Name: t.Name, Partitions: t.Partitions, Compacted: t.Compacted, Settings: t.Settings}
}
