package kafka

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"heaviside/internal/retry"
)

const (
	// fetchWait is how long a broker holds a fetch for which it has no record. A partition that becomes
	// readable during a fetch, as after a change of leader, has to wait for the next one.
	fetchWait = time.Second
	// loneFetchWait takes its place for a single partition, where it only sets how often an idle reader asks again.
	loneFetchWait = 4 * time.Second
	// maxQueued is the memory at which a queue's partition is paused, until the queue takes half as much.
	maxQueued = 16 << 20
	// rangeStallTimeout lets [ReadRange] outlast a transaction that a dead producer has left open.
	rangeStallTimeout = 2 * defaultTransactionTimeout
)

// Reader reads the committed records of any partitions, of any topics, into a [Queue] for each.
// It joins no group, and is not safe for concurrent use.
//
// Its records point into whole fetches, so it allocates nothing for each of them. A [Consumer] is simpler to use.
type Reader struct {
	config *franzConfig
	client *kgo.Client
	queues map[Partition]*Queue
	// unstarted has the queues that have been added since the last fetch.
	unstarted []*Queue
	// topicIDs has the id that each topic had when its reading started.
	topicIDs map[string]string
}

// NewReader returns a reader that has no partitions yet. It reuses a record's memory once that has been popped.
func NewReader(cfg Config) (*Reader, error) {
	// A fetch of change messages grows up to twenty times as it is unpacked, so the usual sizes would take about 100 MiB.
	settings := map[string]string{}
	if cfg.Settings["max.partition.fetch.bytes"] == "" && cfg.Settings["fetch.message.max.bytes"] == "" {
		settings = map[string]string{"max.partition.fetch.bytes": "262144", "fetch.max.bytes": "1048576"}
	}
	maps.Copy(settings, cfg.Settings)
	cfg.Settings = settings
	return newCommittedReader(cfg, kgo.WithPools(new(fetchPool)))
}

func newCommittedReader(cfg Config, options ...kgo.Opt) (*Reader, error) {
	config, err := newFranzConfig(cfg)
	if err != nil {
		return nil, err
	}
	return newReader(config, kgo.ReadCommitted(), fetchWait, options...)
}

func newReader(config *franzConfig, isolation kgo.IsolationLevel, wait time.Duration, options ...kgo.Opt) (*Reader, error) {
	client, err := config.newClient(slices.Concat([]kgo.Opt{
		kgo.FetchIsolationLevel(isolation),
		// The transaction markers move a queue's position to the partition's end.
		kgo.KeepControlRecords(),
		kgo.ConsumeResetOffset(kgo.NoResetOffset()),
		kgo.FetchMaxWait(wait),
		kgo.KeepRetryableFetchErrors(), // They include those of a deleted topic.
		kgo.DisableFetchSessions(),     // Closing a session would take a request.
	}, config.consumerOptions, options)...)
	if err != nil {
		return nil, err
	}
	return &Reader{config: config, client: client, queues: map[Partition]*Queue{}, topicIDs: map[string]string{}}, nil
}

// Add returns the queues of some more partitions, which are read from the given offsets.
// The next [Reader.Fetch] replaces [Oldest] with the real offset, and fails if another offset is not on its partition.
func (r *Reader) Add(from Offsets) []*Queue {
	var added []*Queue
	for partition, offset := range from {
		queue := &Queue{Partition: partition, position: offset}
		r.queues[partition] = queue
		added = append(added, queue)
	}
	r.unstarted = append(r.unstarted, added...)
	return added
}

// start begins to fetch the partitions that have been added. It checks their
// offsets first, because franz-go might move them into range without a word.
func (r *Reader) start(ctx context.Context) error {
	if len(r.unstarted) == 0 {
		return nil
	}
	oldest, ends, err := r.lookUpUnstarted(ctx)
	if err != nil {
		return readError(r.unstarted[0].Partition.Topic, r.config.addConnectionError(err))
	}
	starts := map[string]map[int32]kgo.Offset{}
	for _, queue := range r.unstarted {
		partition := queue.Partition
		if queue.position == Oldest {
			queue.position = oldest[partition]
		}
		if queue.position < oldest[partition] || queue.position > ends[partition] {
			return readError(partition.Topic, kerr.OffsetOutOfRange)
		}
		if starts[partition.Topic] == nil {
			starts[partition.Topic] = map[int32]kgo.Offset{}
		}
		starts[partition.Topic][partition.Number] = kgo.NoResetOffset().At(queue.position)
	}
	r.client.AddConsumePartitions(starts)
	r.unstarted = nil
	return nil
}

// lookUpUnstarted notes the ids of the new partitions' topics, and returns where those partitions start and end.
func (r *Reader) lookUpUnstarted(ctx context.Context) (oldest, ends Offsets, err error) {
	partitions := make([]Partition, len(r.unstarted))
	for i, queue := range r.unstarted {
		partitions[i] = queue.Partition
	}
	topics := slices.Collect(maps.Keys(byTopic(slices.Values(partitions))))
	err = retryQuery(ctx, nil, func(ctx context.Context) error {
		infos, err := queryTopics(ctx, r.client, topics)
		if err != nil {
			return err
		}
		for _, topic := range topics {
			info, exists := infos[topic]
			if !exists {
				// This is worth a retry, since a new topic takes a moment to appear in every broker's metadata.
				return fmt.Errorf("%s: %w", topic, kerr.UnknownTopicOrPartition)
			}
			r.topicIDs[topic] = cmp.Or(r.topicIDs[topic], info.ID)
		}
		oldest, err = queryOffsetsOf(ctx, r.client, partitions, Oldest)
		if err != nil {
			return err
		}
		ends, err = queryOffsetsOf(ctx, r.client, partitions, newest)
		return err
	})
	return oldest, ends, err
}

// Fetch waits up to timeout for records, and adds all that have arrived to the queues. It reports whether any had.
// Once a partition is being read, an unreachable broker is not an error, since the reader reconnects. A deleted topic is one.
func (r *Reader) Fetch(ctx context.Context, timeout time.Duration) (bool, error) {
	if err := r.start(ctx); err != nil {
		return false, err
	}
	r.pauseLongQueues()
	if timeout <= 0 {
		hasFetched, err := r.take(ctx, r.client.PollFetches(nil)) //nolint:staticcheck // A nil context tells franz-go not to wait.
		return hasFetched, cmp.Or(err, ctx.Err())
	}
	waiting, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	for {
		hasFetched, err := r.take(ctx, r.client.PollFetches(waiting))
		// A poll also returns for an error that passes.
		if hasFetched || err != nil || !retry.Sleep(waiting, defaultRetryBackoff) {
			return hasFetched, cmp.Or(err, ctx.Err())
		}
	}
}

// take adds the fetched records to the queues, and returns the first error that ends the reading.
func (r *Reader) take(ctx context.Context, fetches kgo.Fetches) (hasFetched bool, err error) {
	fetches.EachPartition(func(fetched kgo.FetchTopicPartition) {
		if err == nil && fetched.Err != nil && !r.isPassing(ctx, fetched.Topic, fetched.Err) {
			err = readError(fetched.Topic, fetched.Err)
		}
		if len(fetched.Records) == 0 {
			return
		}
		hasFetched = true
		r.queues[Partition{fetched.Topic, fetched.Partition}].push(fetched.Records)
	})
	return hasFetched, err
}

// isPassing reports whether franz-go gets past an error by itself. It never does once the topic has been deleted.
func (r *Reader) isPassing(ctx context.Context, topic string, err error) bool {
	switch {
	case errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded):
		return true // Only the wait has ended.
	case errors.Is(err, kerr.UnknownTopicOrPartition) || errors.Is(err, kerr.UnknownTopicID) || errors.Is(err, kerr.InconsistentTopicID):
		// A broker that has not yet heard of a new topic gives the same errors.
		ctx, cancel := context.WithTimeout(ctx, requestTimeout)
		defer cancel()
		info, err := queryTopic(ctx, r.client, topic)
		return !errors.Is(err, ErrNoTopic) && (err != nil || info.ID == r.topicIDs[topic])
	default:
		return kerr.IsRetriable(err) && !errors.Is(err, kerr.CorruptMessage)
	}
}

func readError(topic string, err error) error {
	_, wasTruncated := errors.AsType[*kgo.ErrDataLoss](err)
	switch {
	case wasTruncated || errors.Is(err, kerr.OffsetOutOfRange):
		return fmt.Errorf("read %s: the offset to read is not on the topic (%w)", topic, err)
	case errors.Is(err, kerr.SaslAuthenticationFailed):
		// This is not permanent. The next [Client.Ping] finds out whether the credentials are wrong, and says how to fix them.
		return fmt.Errorf("read %s: %w", topic, err)
	default:
		return wrapError("read "+topic, err)
	}
}

// pauseLongQueues bounds the memory of a caller that leaves one queue alone while it waits for another.
func (r *Reader) pauseLongQueues() {
	for partition, queue := range r.queues {
		switch {
		case !queue.isPaused && queue.memory() > maxQueued:
			r.client.PauseFetchPartitions(map[string][]int32{partition.Topic: {partition.Number}})
			queue.isPaused = true
		case queue.isPaused && queue.memory() < maxQueued/2:
			r.client.ResumeFetchPartitions(map[string][]int32{partition.Topic: {partition.Number}})
			queue.isPaused = false
		}
	}
}

// Close releases the reader.
func (r *Reader) Close() { closeWithTimeout(r.client.Close) }

// ReadRange calls use with each committed record of a partition from the offset from, up to but not including to.
// An error from use ends the reading, and is returned.
func ReadRange(ctx context.Context, cfg Config, partition Partition, from, to int64, use func(*Record) error) error {
	if from >= to {
		return nil
	}
	reader, err := newCommittedReader(cfg)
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
