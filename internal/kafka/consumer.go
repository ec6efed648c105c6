package kafka

import (
	"context"
	"maps"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

const (
	// PollInterval is how long to wait between two checks for something that is about to happen.
	PollInterval = 100 * time.Millisecond
	// IdleWait is the timeout for [Consumer.PollContext] in a loop that has little to do between records.
	// Each wake-up costs CPU time, and an idle process has many such loops.
	IdleWait = 2 * time.Second
)

// Oldest is the offset that stands for a partition's oldest record. The value comes from Kafka's protocol.
const Oldest int64 = -2

// Consumer reads the committed records of one topic. It is not safe for concurrent use.
type Consumer struct {
	// OnEnd, if set, is called from Poll when a partition has been read to its end, after at least one record or marker.
	// At that moment no transaction on the partition has been read only in part.
	OnEnd func(partition int32)

	config      *franzConfig
	topic       string
	uncommitted bool
	// fetcher is nil while no partition is assigned.
	fetcher *fetcher
	// pending has what has been fetched, and not yet returned by Poll.
	pending []chunk
	// positions has the next offset to read on each assigned partition.
	positions map[int32]int64
}

// NewConsumer reads the partitions in from, each from its offset there. It joins no consumer group.
// It fails if one of those offsets is not on the topic.
func NewConsumer(cfg Config, topic string, from map[int32]int64) (*Consumer, error) {
	return startConsumer(&Consumer{topic: topic}, cfg, from)
}

// NewUncommittedConsumer is like [NewConsumer], for records that are sent outside transactions. It does not wait
// for other producers' open transactions, and also returns the records of open and aborted ones.
func NewUncommittedConsumer(cfg Config, topic string, from map[int32]int64) (*Consumer, error) {
	return startConsumer(&Consumer{topic: topic, uncommitted: true}, cfg, from)
}

func startConsumer(c *Consumer, cfg Config, from map[int32]int64) (*Consumer, error) {
	var err error
	c.config, err = newFranzConfig(cfg)
	if err != nil {
		return nil, err
	}
	if err := c.assign(from); err != nil {
		return nil, err
	}
	return c, nil
}

// FromStart returns starting offsets with which a consumer reads a topic of so many partitions from its oldest records.
func FromStart(partitions int) map[int32]int64 {
	from := make(map[int32]int64, partitions)
	for partition := range int32(partitions) {
		from[partition] = Oldest
	}
	return from
}

// assign replaces the partitions that the consumer reads, and drops all that it has fetched.
func (c *Consumer) assign(from map[int32]int64) error {
	c.Close()
	if len(from) == 0 {
		return nil
	}
	var err error
	c.fetcher, c.positions, err = startFetcher(c, from)
	return err
}

func (c *Consumer) isolationLevel() kgo.IsolationLevel {
	if c.uncommitted {
		return kgo.ReadUncommitted()
	}
	return kgo.ReadCommitted()
}

// Poll is [Consumer.PollContext] with a context that never ends.
func (c *Consumer) Poll(timeout time.Duration) (record Record, ok bool, err error) {
	return c.PollContext(context.Background(), timeout)
}

// PollContext waits up to timeout for a record, whose memory the caller then owns. If ok is false, no record is waiting.
// It returns early, with no error, when ctx ends, and when a position has moved past markers or aborted records.
// An unreachable broker is not an error, since the consumer reconnects.
func (c *Consumer) PollContext(ctx context.Context, timeout time.Duration) (record Record, ok bool, err error) {
	if len(c.pending) == 0 && timeout > 0 {
		select {
		case c.pending = <-c.fetched():
		case <-ctx.Done():
		case <-time.After(timeout):
		}
	}
	// All that was fetched ahead is taken. A caller that ended its batch with each fetch might never catch up with a fast writer.
	for c.refill() {
		next := &c.pending[0]
		if next.err != nil {
			return Record{}, false, next.err
		}
		if len(next.records) > 0 {
			record = next.records[0]
			next.records = next.records[1:]
			c.positions[record.Partition] = record.Offset + 1
			return record, true, nil
		}
		c.positions[next.partition] = next.nextOffset
		if next.reachesEnd && c.OnEnd != nil {
			c.OnEnd(next.partition)
		}
		*next = chunk{}
		c.pending = c.pending[1:]
	}
	return Record{}, false, nil
}

// fetched returns the channel on which fetches arrive. It is nil while no partition is assigned.
func (c *Consumer) fetched() <-chan []chunk {
	if c.fetcher == nil {
		return nil
	}
	return c.fetcher.fetched
}

// refill reports whether a chunk is pending or has arrived. It does not wait.
func (c *Consumer) refill() bool {
	if len(c.pending) == 0 {
		select {
		case c.pending = <-c.fetched():
		default:
		}
	}
	return len(c.pending) > 0
}

// Positions returns the next offset to read on each partition.
// A position also moves past transaction markers and aborted records, which Poll never returns.
func (c *Consumer) Positions() (map[int32]int64, error) {
	positions := make(map[int32]int64, len(c.positions))
	maps.Copy(positions, c.positions)
	return positions, nil
}

// Reached reports whether each partition in positions has been read up to its offset in ends.
func Reached(positions map[int32]int64, ends []int64) bool {
	for partition, position := range positions {
		if int(partition) < len(ends) && ends[partition] > max(position, 0) {
			return false
		}
	}
	return true
}

// ReadTo calls use with each record until every partition has reached its offset in ends.
// use may also get records from beyond those offsets. An error from use ends the reading, and is returned.
func (c *Consumer) ReadTo(ctx context.Context, ends []int64, use func(Record) error) error {
	var timeout time.Duration
	for ctx.Err() == nil {
		record, ok, err := c.PollContext(ctx, timeout)
		if err != nil {
			return err
		}
		timeout = IdleWait
		if ok {
			if err := use(record); err != nil {
				return err
			}
			if record.Offset < ends[record.Partition] {
				// Reached is too slow to call for each record, so first take all that has arrived.
				timeout = 0
				continue
			}
		}
		if Reached(c.positions, ends) {
			return nil
		}
	}
	return ctx.Err()
}

// Close releases the consumer.
func (c *Consumer) Close() {
	if c.fetcher != nil {
		c.fetcher.close()
	}
	c.fetcher = nil
	c.pending = nil
	c.positions = nil
}

// closeWithTimeout calls closeClient, but waits at most two seconds and then lets it finish
// in the background. Leaving a group can block for a long time while Kafka is unreachable.
func closeWithTimeout(closeClient func()) {
	done := make(chan struct{})
	go func() {
		defer close(done)
		closeClient()
	}()
	select {
	case <-done:
	case <-time.After(2 * time.Second):
	}
}
