package kafka

import (
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

// ByKey, as a partition, leaves the choice to the record's key.
const ByKey = int32(-1)

// partitioner keeps a partition that the sender chose, and otherwise hashes the key as Java does.
// Records with no key share a partition for a while, so that they make large batches.
type partitioner struct {
	stickFor time.Duration

	byKey   kgo.TopicPartitioner
	stuckAt time.Time
}

func (p partitioner) ForTopic(topic string) kgo.TopicPartitioner {
	p.byKey = kgo.StickyKeyPartitioner(nil).ForTopic(topic)
	return &p
}

func (*partitioner) RequiresConsistency(r *kgo.Record) bool {
	return r.Partition != ByKey || r.Key != nil
}

func (p *partitioner) Partition(r *kgo.Record, count int) int {
	if r.Partition != ByKey {
		return int(r.Partition)
	}
	if r.Key == nil && r.Timestamp.Sub(p.stuckAt) >= p.stickFor {
		p.stuckAt = r.Timestamp
		p.byKey.(kgo.TopicPartitionerOnNewBatch).OnNewBatch()
	}
	return p.byKey.Partition(r, count)
}
