package kafka

import (
	"context"
	"errors"
	"fmt"
	"time"
	"unsafe"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
)

const (
	// fetchWait is how long a broker holds a fetch for which it has no record.
	fetchWait = time.Second
	// maxQueued is the length at which a queue's partition is paused, until the queue is half as long.
	maxQueued = 50_000
	// rangeStallTimeout lets [ReadRange] outlast a transaction that a dead producer has left open.
	rangeStallTimeout = 2 * defaultTransactionTimeout
)

// Reader reads the committed records of any partitions, of any topics, into a [Queue] for each.
// It joins no group, and is not safe for concurrent use.
//
// It is for a consumer whose cost for each record matters. A [Consumer] calls into C and allocates for each record,
// which costs more than all that a mirror does with it. A Reader uses franz-go, which hands over whole fetches.
type Reader struct {
	config *franzConfig
	client *kgo.Client
	queues map[Partition]*Queue
}

// Queue has the records of one partition that have been fetched, and not yet popped.
type Queue struct {
	Partition Partition
	records   []*kgo.Record
	position  int64
	// head is the first of records, if hasHead is set.
	head     Record
	hasHead  bool
	isPaused bool
}

// NewReader returns a reader that has no partitions yet.
func NewReader(cfg Config) (*Reader, error) {
	config, err := newFranzConfig(cfg)
	if err != nil {
		return nil, err
	}
	client, err := config.newClient(append([]kgo.Opt{
		kgo.FetchIsolationLevel(kgo.ReadCommitted()),
		// The transaction markers move a queue's position to the partition's end.
		kgo.KeepControlRecords(),
		kgo.ConsumeResetOffset(kgo.NoResetOffset()),
		kgo.FetchMaxWait(fetchWait),
	}, config.consumerOptions...)...)
	if err != nil {
		return nil, err
	}
	return &Reader{config: config, client: client, queues: map[Partition]*Queue{}}, nil
}

// Add starts to read partitions at the given offsets, which must be on them. It returns their queues.
func (r *Reader) Add(from Offsets) []*Queue {
	var added []*Queue
	starts := map[string]map[int32]kgo.Offset{}
	for partition, offset := range from {
		queue := &Queue{Partition: partition, position: offset}
		r.queues[partition] = queue
		added = append(added, queue)
		if starts[partition.Topic] == nil {
			starts[partition.Topic] = map[int32]kgo.Offset{}
		}
		starts[partition.Topic][partition.Number] = kgo.NoResetOffset().At(offset)
	}
	r.client.AddConsumePartitions(starts)
	return added
}

// Fetch waits up to timeout for records, and adds all that have arrived to the queues. It reports whether any had.
// An unreachable broker is not an error, since the reader reconnects.
func (r *Reader) Fetch(ctx context.Context, timeout time.Duration) (bool, error) {
	r.pauseLongQueues()
	var waiting context.Context // A nil context tells franz-go not to wait.
	if timeout > 0 {
		var cancel context.CancelFunc
		waiting, cancel = context.WithTimeout(ctx, timeout)
		defer cancel()
	}
	fetches := r.client.PollFetches(waiting)
	for _, failure := range fetches.Errors() {
		if failure.Partition < 0 && waiting != nil && errors.Is(failure.Err, waiting.Err()) {
			continue
		}
		if errors.Is(failure.Err, kerr.OffsetOutOfRange) {
			return false, fmt.Errorf("read %s: the offset to read is not on the topic (%w)", failure.Topic, failure.Err)
		}
		return false, wrapError("read "+failure.Topic, failure.Err)
	}
	fetches.EachPartition(func(fetched kgo.FetchTopicPartition) {
		queue := r.queues[Partition{fetched.Topic, fetched.Partition}]
		if len(queue.records) == 0 {
			queue.records = fetched.Records
		} else {
			queue.records = append(queue.records, fetched.Records...)
		}
	})
	return !fetches.Empty(), ctx.Err()
}

// pauseLongQueues bounds the memory of a caller that leaves one queue alone while it waits for another.
func (r *Reader) pauseLongQueues() {
	for partition, queue := range r.queues {
		switch {
		case !queue.isPaused && len(queue.records) > maxQueued:
			r.client.PauseFetchPartitions(map[string][]int32{partition.Topic: {partition.Number}})
			queue.isPaused = true
		case queue.isPaused && len(queue.records) < maxQueued/2:
			r.client.ResumeFetchPartitions(map[string][]int32{partition.Topic: {partition.Number}})
			queue.isPaused = false
		}
	}
}

// Close releases the reader.
func (r *Reader) Close() { closeWithTimeout(r.client.Close) }

// Head returns the first record, or nil if the queue is empty. The result is valid until the call after the next [Queue.Pop].
func (q *Queue) Head() *Record {
	if q.hasHead {
		return &q.head
	}
	for len(q.records) > 0 && q.records[0].Attrs.IsControl() {
		q.Pop()
	}
	if len(q.records) == 0 {
		return nil
	}
	first := q.records[0]
	q.head = Record{
		Topic: first.Topic, Key: first.Key, Value: first.Value, Partition: first.Partition, Offset: first.Offset, Time: first.Timestamp,
		// The pointer conversion compiles only while the two structs have identical fields.
		Headers: unsafe.Slice((*Header)(unsafe.SliceData(first.Headers)), len(first.Headers)),
	}
	q.hasHead = true
	return &q.head
}

// Pop removes the record that [Queue.Head] has returned.
func (q *Queue) Pop() {
	q.position = q.records[0].Offset + 1
	q.records[0] = nil
	q.records = q.records[1:]
	q.hasHead = false
}

// Position returns the offset after all that has been popped. [Queue.Head] moves it past transaction markers and aborted records.
func (q *Queue) Position() int64 { return q.position }

// Fetched returns the offset after all that has been fetched.
func (q *Queue) Fetched() int64 {
	if len(q.records) == 0 {
		return q.position
	}
	return q.records[len(q.records)-1].Offset + 1
}

// ReadRange calls use with each committed record of a partition from the offset from, up to but not including to.
// An error from use ends the reading, and is returned.
func ReadRange(ctx context.Context, cfg Config, partition Partition, from, to int64, use func(*Record) error) error {
	if from >= to {
		return nil
	}
	reader, err := NewReader(cfg)
	if err != nil {
		return err
	}
	defer reader.Close()
	queue := reader.Add(Offsets{partition: from})[0]
	for queue.Position() < to {
		hasFetched, err := reader.Fetch(ctx, rangeStallTimeout)
		if err != nil {
			return err
		}
		if !hasFetched {
			return fmt.Errorf("read %s: %w", partition.Topic, reader.config.addConnectionError(context.DeadlineExceeded))
		}
		for record := queue.Head(); record != nil; record = queue.Head() {
			if record.Offset >= to {
				return nil
			}
			if err := use(record); err != nil {
				return err
			}
			queue.Pop()
		}
	}
	return nil
}
