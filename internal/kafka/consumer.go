package kafka

import (
	"context"
	"errors"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"heaviside/internal/retry"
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

// Consumer reads the committed records of one topic, one at a time, through a [Reader]. It is not safe for concurrent use.
type Consumer struct {
	config    *franzConfig
	topic     string
	isolation kgo.IsolationLevel
	// reader is nil while no partition is assigned.
	reader *Reader
	queues []*Queue
	// unread has the queues that may have a record from the latest fetch.
	unread []*Queue
}

// NewConsumer reads the partitions in from, each from its offset there. It joins no consumer group.
// It fails if one of those offsets is not on the topic.
func NewConsumer(cfg Config, topic string, from map[int32]int64) (*Consumer, error) {
	return startConsumer(&Consumer{topic: topic, isolation: kgo.ReadCommitted()}, cfg, from)
}

// NewUncommittedConsumer is like [NewConsumer], for records that are sent outside transactions. It does not wait
// for other producers' open transactions, and also returns the records of open and aborted ones.
func NewUncommittedConsumer(cfg Config, topic string, from map[int32]int64) (*Consumer, error) {
	return startConsumer(&Consumer{topic: topic, isolation: kgo.ReadUncommitted()}, cfg, from)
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
	wait := fetchWait
	if len(from) == 1 {
		wait = loneFetchWait
	}
	var err error
	c.reader, err = newReader(c.config, c.isolation, wait)
	if err != nil {
		return err
	}
	c.queues = c.reader.Add(OffsetsOn(c.topic, from))
	if err := c.reader.start(context.Background()); err != nil {
		c.Close()
		return err
	}
	return nil
}

// Poll is [Consumer.PollContext] with a context that never ends.
func (c *Consumer) Poll(timeout time.Duration) (record Record, ok bool, err error) {
	return c.PollContext(context.Background(), timeout)
}

// PollContext waits up to timeout for a record, whose memory the caller then owns. If ok is false, no record is waiting.
// It returns early, with no error, when ctx ends, and when a position has moved past markers or aborted records.
// An unreachable broker is not an error, since the consumer reconnects.
func (c *Consumer) PollContext(ctx context.Context, timeout time.Duration) (record Record, ok bool, err error) {
	for {
		if queue := c.nextQueue(); queue != nil {
			record = queue.Head().detached()
			queue.Pop()
			return record, true, nil
		}
		if c.reader == nil {
			retry.Sleep(ctx, timeout)
			return Record{}, false, nil
		}
		hasFetched, err := c.reader.Fetch(ctx, timeout)
		c.unread = c.queues
		if err != nil && !errors.Is(err, ctx.Err()) {
			return Record{}, false, err
		}
		if !hasFetched {
			return Record{}, false, nil
		}
		timeout = 0
	}
}

// nextQueue returns a queue that has a record, or nil.
func (c *Consumer) nextQueue() *Queue {
	for ; len(c.unread) > 0; c.unread = c.unread[1:] {
		if c.unread[0].Head() != nil {
			return c.unread[0]
		}
	}
	return nil
}

// Positions returns the next offset to read on each partition.
// A position also moves past transaction markers and aborted records, which Poll never returns.
func (c *Consumer) Positions() map[int32]int64 {
	positions := make(map[int32]int64, len(c.queues))
	for _, queue := range c.queues {
		positions[queue.Partition.Number] = queue.Position()
	}
	return positions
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
				// Positions is too slow to call for each record, so first take all that has arrived.
				timeout = 0
				continue
			}
		}
		if Reached(c.Positions(), ends) {
			return nil
		}
	}
	return ctx.Err()
}

// Close releases the consumer.
func (c *Consumer) Close() {
	if c.reader != nil {
		c.reader.Close()
	}
	c.reader = nil
	c.queues = nil
	c.unread = nil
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
