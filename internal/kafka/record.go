package kafka

import (
	"bytes"
	"time"
	"unsafe"

	"github.com/twmb/franz-go/pkg/kgo"
)

// Record is a Kafka record.
type Record struct {
	// Topic is the topic that the record was read from, or is to be sent to.
	Topic string
	// Key decides the record's partition, by the same hash as in Kafka's Java client.
	// A record with a nil Key may go to any partition.
	Key []byte
	// Value is the payload. A nil Value is a tombstone, which deletes the key from a compacted topic.
	// An empty Value is not a tombstone.
	Value []byte
	// Headers keep their order, and several of them may have the same key.
	Headers []Header

	// Partition, Offset and Time are set on a record that was read. They are ignored when a record is sent.
	Partition int32
	Offset    int64
	Time      time.Time
}

// Header is a key and a value that a [Record] carries besides its own key and value.
type Header struct {
	Key string
	// Value may be nil, which Kafka keeps distinct from an empty value.
	Value []byte
}

// Header returns the value of the first header with the given key, or nil if there is none.
func (r *Record) Header(key string) []byte {
	for _, h := range r.Headers {
		if h.Key == key {
			return h.Value
		}
	}
	return nil
}

// These are upper bounds of the bytes that Kafka's batch format adds to the data.
const (
	// headerOverhead covers the lengths of a header's key and value.
	headerOverhead = 10
	// recordOverhead covers a record's lengths, and its offset and timestamp deltas.
	recordOverhead = 24
	// batchOverhead covers a batch that holds a single record.
	batchOverhead = 72 + recordOverhead
)

// Size returns an upper bound of the bytes that the record's key, value and headers take in a batch.
func (r *Record) Size() int {
	size := len(r.Key) + len(r.Value)
	for _, h := range r.Headers {
		size += headerOverhead + len(h.Key) + len(h.Value)
	}
	return size
}

// detached returns a record with a copy of the key and the value, in one allocation.
// A caller who keeps those then does not keep a whole fetch in memory.
func (r *Record) detached() Record {
	record := *r
	keySize := len(r.Key)
	both := make([]byte, keySize+len(r.Value))
	copy(both, r.Key)
	copy(both[keySize:], r.Value)
	if r.Key != nil {
		record.Key = both[:keySize:keySize]
	}
	if r.Value != nil {
		record.Value = both[keySize:]
	}
	return record
}

// fromFranzHeaders returns the same memory as a slice of [Header], since a copy would cost an allocation
// for each record. The pointer conversion compiles only while the two structs have identical fields.
func fromFranzHeaders(headers []kgo.RecordHeader) []Header {
	if len(headers) == 0 {
		return nil
	}
	return unsafe.Slice((*Header)(unsafe.SliceData(headers)), len(headers))
}

// toFranzRecord returns a copy of a record, for a partition that may be [ByKey].
func toFranzRecord(partition int32, record *Record) *kgo.Record {
	converted := &kgo.Record{Topic: record.Topic, Partition: partition, Key: bytes.Clone(record.Key), Value: bytes.Clone(record.Value)}
	for _, header := range record.Headers {
		converted.Headers = append(converted.Headers, kgo.RecordHeader{Key: header.Key, Value: bytes.Clone(header.Value)})
	}
	return converted
}
