package kafka

import (
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

// ByKey is passed to [Producer.Send] in place of a partition number, to choose the partition from the record's key.
// The choice is the same as that of Kafka's Java client: the key's murmur2 hash, modulo the number of partitions.
const ByKey = int32(-1)

// partitioner keeps a partition that the caller has chosen, and otherwise hashes the key.
// Records with no key all go to one partition for stickyTime, so that they form large batches.
type partitioner struct {
	stickyTime time.Duration

	// byKey is franz-go's implementation of the Java client's partitioner.
	byKey kgo.TopicPartitioner
	// stickySince is when records with no key last moved to another partition.
	stickySince time.Time
}

// ForTopic implements [kgo.Partitioner]. The receiver is a value, so each topic gets its own copy.
func (p partitioner) ForTopic(topic string) kgo.TopicPartitioner {
	p.byKey = kgo.StickyKeyPartitioner(nil).ForTopic(topic)
	return &p
}

// RequiresConsistency implements [kgo.TopicPartitioner]. It reports whether a record
// must go to its own partition even while that partition is unavailable.
func (*partitioner) RequiresConsistency(record *kgo.Record) bool {
	return record.Partition != ByKey || record.Key != nil
}

// Partition implements [kgo.TopicPartitioner].
func (p *partitioner) Partition(record *kgo.Record, partitions int) int {
	if record.Partition != ByKey {
		return int(record.Partition)
	}
	if partitions == 1 {
		return 0 // This saves hashing the key, which can hold a whole schema.
	}
	if record.Key == nil && record.Timestamp.Sub(p.stickySince) >= p.stickyTime {
		p.stickySince = record.Timestamp
		p.byKey.(kgo.TopicPartitionerOnNewBatch).OnNewBatch() // This makes it pick another partition.
	}
	return p.byKey.Partition(record, partitions)
}
