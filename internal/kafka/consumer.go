package kafka

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	confluent "github.com/confluentinc/confluent-kafka-go/v2/kafka"

	"heaviside/internal/retry"
)

// PollInterval is how long a loop should wait for a record before it looks at its context.
const PollInterval = 100 * time.Millisecond

// leaderPause is how long librdkafka waits before it asks again for an offset of a partition with no known leader.
const leaderPause = 500 * time.Millisecond

// ErrOffsetGone marks a position that is no longer on the topic.
var ErrOffsetGone = errors.New("the offset to read is not on the topic")

// Oldest is the offset that stands for a partition's oldest record. The value comes from Kafka's protocol.
const Oldest int64 = -2

// Consumer reads the committed records of one topic. One goroutine uses it.
type Consumer struct {
	consumer *confluent.Consumer
	topic    string
	// floor holds each partition's first offset, then the last end that it reached.
	floor map[int32]int64
	// groupless is set for a consumer that names a group only because the client wants one.
	groupless bool
	// OnEnd, when set, is called from Poll when a partition has been read to its
	// end. No transaction is half read at that point.
	OnEnd func(partition int32)
}

func newConsumer(cfg Config, topic string, tuning, required settings) (*Consumer, error) {
	defaults := settings{
		"fetch.wait.max.ms":          "200",
		"queued.max.messages.kbytes": "16384",
		// The default pause of a second, once the queue is full, starves a fast reader.
		"fetch.queue.backoff.ms": "5",
		"fetch.error.backoff.ms": "100",
		// Only a request that times out gets a half-open connection replaced.
		"socket.timeout.ms": fmt.Sprint(requestTimeout.Milliseconds()),
	}
	maps.Copy(defaults, tuning)
	fixed := settings{
		"group.id":             "heaviside-reader", // the client wants one; it is never joined
		"enable.auto.commit":   "false",
		"isolation.level":      "read_committed",
		"auto.offset.reset":    "error",
		"enable.partition.eof": "true",
	}
	maps.Copy(fixed, required)
	conf, err := cfg.build(defaults, fixed)
	if err != nil {
		return nil, err
	}
	consumer, err := confluent.NewConsumer(conf)
	if err != nil {
		return nil, retry.Stopf("Kafka settings: %w", err)
	}
	return &Consumer{consumer: consumer, topic: topic, floor: map[int32]int64{}}, nil
}

// NewConsumer reads the given partitions, each from its offset, outside any group.
func NewConsumer(cfg Config, topic string, from map[int32]int64) (*Consumer, error) {
	return newAssigned(cfg, topic, from, nil)
}

// NewUncommittedConsumer is for records sent outside transactions: it is not
// held up by other producers' open ones, and also returns their records.
func NewUncommittedConsumer(cfg Config, topic string, from map[int32]int64) (*Consumer, error) {
	return newAssigned(cfg, topic, from, settings{"isolation.level": "read_uncommitted"})
}

func newAssigned(cfg Config, topic string, from map[int32]int64, required settings) (*Consumer, error) {
	c, err := newConsumer(cfg, topic, nil, required)
	if err != nil {
		return nil, err
	}
	c.groupless = true
	if slices.Contains(slices.Collect(maps.Values(from)), Oldest) {
		// librdkafka looks up the oldest offset at once if it knows the partition's leader, and
		// otherwise after leaderPause. A failure here costs only that pause, and Poll reports its cause.
		_, _ = c.consumer.GetMetadata(&topic, false, int(leaderPause.Milliseconds()))
	}
	if err := c.assign(from); err != nil {
		c.Close()
		return nil, err
	}
	return c, nil
}

// FromStart lists n partitions, each at its oldest record.
func FromStart(n int) map[int32]int64 {
	from := make(map[int32]int64, n)
	for p := range int32(n) {
		from[p] = Oldest
	}
	return from
}

func (c *Consumer) assign(from map[int32]int64) error {
	c.floor = maps.Clone(from)
	if err := c.consumer.Assign(c.list(from)); err != nil {
		return explain("read "+c.topic, err)
	}
	return nil
}

func (c *Consumer) list(offsets map[int32]int64) []confluent.TopicPartition {
	list := make([]confluent.TopicPartition, 0, len(offsets))
	for p, offset := range offsets {
		list = append(list, confluent.TopicPartition{Topic: &c.topic, Partition: p, Offset: confluent.Offset(offset)})
	}
	return list
}

// Poll waits up to wait for a record, which the caller then owns. It may
// return early with none. A broker that is away is not an error.
func (c *Consumer) Poll(wait time.Duration) (r Record, ok bool, err error) {
	switch e := c.consumer.Poll(int(wait.Milliseconds())).(type) {
	case *confluent.Message:
		if e.TopicPartition.Error != nil {
			return r, false, c.failure(e.TopicPartition.Error)
		}
		return Record{
			Topic: c.topic, Key: e.Key, Value: e.Value, Headers: fromConfluentHeaders(e.Headers),
			Partition: e.TopicPartition.Partition, Offset: int64(e.TopicPartition.Offset), Time: e.Timestamp,
		}, true, nil
	case confluent.PartitionEOF:
		if _, ours := c.floor[e.Partition]; ours {
			c.floor[e.Partition] = int64(e.Offset)
			if c.OnEnd != nil {
				c.OnEnd(e.Partition)
			}
		}
	case confluent.Error:
		return r, false, c.failure(e)
	}
	return r, false, nil
}

func (c *Consumer) failure(err error) error {
	if c.groupless && code(err) == confluent.ErrGroupAuthorizationFailed {
		return nil // so no ACL on that group is needed
	}
	switch code(err) {
	case confluent.ErrTransport, confluent.ErrAllBrokersDown, confluent.ErrResolve, confluent.ErrTimedOut:
		return nil // the client reconnects by itself
	case confluent.ErrAutoOffsetReset, confluent.ErrOffsetOutOfRange:
		return fmt.Errorf("read %s: %w (%w)", c.topic, ErrOffsetGone, err)
	case confluent.ErrAuthentication:
		// A broker that restarts in mid-handshake gives this too. The next Ping tells them apart.
		return fmt.Errorf("read %s: %w", c.topic, err)
	default:
		return explain("read "+c.topic, err)
	}
}

// Positions returns the next offset of each partition. It moves past commit
// markers and aborted records, which Poll never returns, and is negative while unknown.
func (c *Consumer) Positions() (map[int32]int64, error) {
	list, err := c.consumer.Position(c.list(c.floor))
	if err != nil {
		return nil, explain("read "+c.topic, err)
	}
	positions := make(map[int32]int64, len(list))
	for _, tp := range list {
		positions[tp.Partition] = max(int64(tp.Offset), c.floor[tp.Partition])
	}
	return positions, nil
}

// Reached reports whether every partition has been read up to its offset in ends.
func Reached(positions map[int32]int64, ends []int64) bool {
	for p, position := range positions {
		if int(p) < len(ends) && ends[p] > max(position, 0) {
			return false
		}
	}
	return true
}

// ReadTo hands each record to use until every partition is at its offset in ends.
func (c *Consumer) ReadTo(ctx context.Context, ends []int64, use func(Record) error) error {
	var wait time.Duration
	for ctx.Err() == nil {
		r, ok, err := c.Poll(wait)
		if ok {
			err = use(r)
		}
		if err != nil {
			return err
		}
		if wait = 0; ok && r.Offset < ends[r.Partition] {
			continue
		}
		positions, err := c.Positions()
		if err != nil || Reached(positions, ends) {
			return err
		}
		wait = 10 * time.Millisecond
	}
	return ctx.Err()
}

// Close releases the consumer.
func (c *Consumer) Close() { closeSoon(c.release) }

func (c *Consumer) release() {
	_ = c.consumer.Close() // nothing is committed on close, so nothing can be lost
}

// closeSoon closes clients. With Kafka unreachable, leaving a group can block
// for long, so after a short wait that goes on in the background.
func closeSoon(closers ...func()) {
	done := make(chan struct{})
	go func() {
		defer close(done)
		for _, closer := range closers {
			closer()
		}
	}()
	select {
	case <-done:
	case <-time.After(2 * time.Second):
	}
}
