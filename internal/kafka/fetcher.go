package kafka

import (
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

// A broker answers a fetch as soon as it has a record, so these waits only set how often an idle consumer asks again.
const (
	singlePartitionFetchWait = 3 * time.Second
	// A partition that becomes readable during a fetch, as after a change of leader, has to wait for the next one.
	multiPartitionFetchWait = 500 * time.Millisecond
)

// chunk is what one fetch has brought from one partition, or else an error that ends the reading.
type chunk struct {
	partition int32
	records   []Record
	// nextOffset is the position after the records, and after any markers that follow them.
	nextOffset int64
	// reachesEnd is true if the partition had nothing more to read at the time of the fetch.
	reachesEnd bool
	err        error
}

// fetcher reads ahead of a [Consumer], on a goroutine of its own.
type fetcher struct {
	client      *kgo.Client
	topic       string
	topicID     string
	uncommitted bool
	// fetched carries the chunks of each fetch, of which there is at least one.
	fetched chan []chunk
	stop    context.CancelFunc
}

// startFetcher starts to fetch a consumer's partitions, and returns their starting offsets with [Oldest] resolved.
func startFetcher(c *Consumer, from map[int32]int64) (*fetcher, map[int32]int64, error) {
	wait := singlePartitionFetchWait
	if len(from) > 1 {
		wait = multiPartitionFetchWait
	}
	client, err := c.config.newClient(append([]kgo.Opt{
		kgo.FetchMaxWait(wait),
		kgo.FetchIsolationLevel(c.isolationLevel()),
		kgo.ConsumeResetOffset(kgo.NoResetOffset()),
		kgo.KeepControlRecords(), // They move the position.
		kgo.KeepRetryableFetchErrors(),
		kgo.DisableFetchSessions(), // Closing a session would take a request.
	}, c.config.consumerOptions...)...)
	if err != nil {
		return nil, nil, err
	}
	ctx, stop := context.WithCancel(context.Background())
	f := &fetcher{client: client, topic: c.topic, uncommitted: c.uncommitted, fetched: make(chan []chunk, 1), stop: stop}
	positions, err := f.resolve(ctx, from)
	if err != nil {
		f.close()
		return nil, nil, f.readError(c.config.addConnectionError(err))
	}
	offsets := map[int32]kgo.Offset{}
	for partition, offset := range positions {
		offsets[partition] = kgo.NoResetOffset().At(offset)
	}
	client.AddConsumePartitions(map[string]map[int32]kgo.Offset{c.topic: offsets})
	go f.run(ctx)
	return f, positions, nil
}

// resolve replaces [Oldest] with the real offset, and checks the others. franz-go might move them into range without a word.
func (f *fetcher) resolve(ctx context.Context, from map[int32]int64) (map[int32]int64, error) {
	count := int(slices.Max(slices.Collect(maps.Keys(from)))) + 1
	var starts, ends []int64
	err := retryQuery(ctx, nil, func(ctx context.Context) error {
		info, err := queryTopic(ctx, f.client, f.topic)
		if errors.Is(err, ErrNoTopic) {
			return kerr.UnknownTopicOrPartition // A new topic takes a moment to appear in every broker's metadata.
		}
		if err != nil {
			return err
		}
		f.topicID = info.ID
		starts, err = queryOffsets(ctx, f.client, f.topic, count, Oldest)
		if err != nil {
			return err
		}
		ends, err = queryOffsets(ctx, f.client, f.topic, count, newest)
		return err
	})
	if err != nil {
		return nil, err
	}
	positions := maps.Clone(from)
	for partition, offset := range from {
		if offset == Oldest {
			positions[partition] = starts[partition]
		} else if offset < starts[partition] || offset > ends[partition] {
			return nil, kerr.OffsetOutOfRange
		}
	}
	return positions, nil
}

func (f *fetcher) run(ctx context.Context) {
	for ctx.Err() == nil {
		var chunks []chunk
		f.client.PollFetches(ctx).EachPartition(func(fetched kgo.FetchTopicPartition) {
			if len(fetched.Records) > 0 {
				chunks = append(chunks, f.toChunk(&fetched.FetchPartition))
			}
			if fetched.Err != nil && !f.isPassing(ctx, fetched.Err) {
				chunks = append(chunks, chunk{err: f.readError(fetched.Err)})
			}
		})
		if len(chunks) == 0 {
			retry.Sleep(ctx, defaultRetryBackoff) // There were only errors that pass.
			continue
		}
		select {
		case f.fetched <- chunks:
		case <-ctx.Done():
		}
	}
}

func (f *fetcher) toChunk(fetched *kgo.FetchPartition) chunk {
	c := chunk{partition: fetched.Partition, nextOffset: fetched.Records[len(fetched.Records)-1].Offset + 1}
	end := fetched.LastStableOffset
	if f.uncommitted {
		end = fetched.HighWatermark
	}
	c.reachesEnd = c.nextOffset >= end
	records := slices.DeleteFunc(fetched.Records, func(record *kgo.Record) bool { return record.Attrs.IsControl() })
	c.records = make([]Record, len(records))
	for i, record := range records {
		c.records[i] = fromFranzRecord(record)
	}
	return c
}

// isPassing reports whether franz-go gets past an error by itself. It never does once the topic has been deleted.
func (f *fetcher) isPassing(ctx context.Context, err error) bool {
	if errors.Is(err, kerr.UnknownTopicOrPartition) || errors.Is(err, kerr.UnknownTopicID) || errors.Is(err, kerr.InconsistentTopicID) {
		// A broker that has not yet heard of a new topic gives the same errors.
		info, err := queryTopic(ctx, f.client, f.topic)
		return !errors.Is(err, ErrNoTopic) && (err != nil || info.ID == f.topicID)
	}
	return kerr.IsRetriable(err) && !errors.Is(err, kerr.CorruptMessage)
}

func (f *fetcher) readError(err error) error {
	_, wasTruncated := errors.AsType[*kgo.ErrDataLoss](err)
	switch {
	case wasTruncated || errors.Is(err, kerr.OffsetOutOfRange):
		return fmt.Errorf("read %s: the offset to read is not on the topic (%w)", f.topic, err)
	case errors.Is(err, kerr.SaslAuthenticationFailed):
		// This is not permanent. The next [Client.Ping] finds out whether the credentials are wrong, and says how to fix them.
		return fmt.Errorf("read %s: %w", f.topic, err)
	default:
		return wrapError("read "+f.topic, err)
	}
}

func (f *fetcher) close() {
	f.stop()
	closeWithTimeout(f.client.Close)
}
