package cache

import (
	"context"
	"errors"
	"maps"
	"sync"

	"heaviside/internal/kafka"
	"heaviside/internal/retry"
)

// maxUnpublished is the most records that are applied between two views, unless a group of records is still open.
// Without a limit, a topic that is written to without a pause would never get a new view.
const maxUnpublished = 4096

// follower is one attempt to build the map from the start of the topic, and then to keep it current.
// After any error, [Cache.Run] starts a new follower. Readers keep the old view until the new follower has caught up.
type follower[K comparable, V any] struct {
	cache    *Cache[K, V]
	consumer *kafka.Consumer
	topicID  string
	editor   *editor[K, V]
	lag      *lagMonitor

	// loadEnds holds the end offsets that the topic had when the follower started.
	// No view is published until the consumer has reached them.
	loadEnds []int64
	// loaded is true once this follower has published its first view.
	loaded bool
	// openGroups holds the partitions whose latest record had the header value [More].
	// No view is published while there are any.
	openGroups map[int32]bool
	// changedKeys holds the keys written since the last view, for [Config.OnChange]. It stays nil during the load.
	changedKeys []K
	// reportedOffsets holds the offsets that were last passed to [Config.OnOffsets].
	reportedOffsets map[int32]int64
}

// follow runs one follower until it fails or ctx ends.
func (c *Cache[K, V]) follow(ctx context.Context, kafkaConfig kafka.Config, client *kafka.Client) error {
	startTime := wallClock()
	info, err := waitForTopic(ctx, client, c.cfg.Topic)
	if err != nil {
		return err
	}
	if err := client.CheckTopic(ctx, kafka.Topic{Name: c.cfg.Topic, Compacted: true}, info); err != nil {
		return err
	}
	topicSettings, err := client.TopicSettings(ctx, c.cfg.Topic)
	if err != nil {
		return err
	}
	ends, err := client.EndOffsets(ctx, c.cfg.Topic, info.Partitions)
	if err != nil {
		return err
	}
	consumer, err := kafka.NewConsumer(kafkaConfig, c.cfg.Topic, kafka.FromStart(info.Partitions))
	if err != nil {
		return err
	}
	defer consumer.Close()
	f := &follower[K, V]{
		cache:      c,
		consumer:   consumer,
		topicID:    info.ID,
		editor:     newEditor[K, V](),
		lag:        newLagMonitor(topicSettings, startTime),
		loadEnds:   ends,
		openGroups: map[int32]bool{},
	}
	// Compaction can remove the last record of a group. A group is written in one
	// transaction, so it is also complete when its partition has been read to the end.
	consumer.OnEnd = func(partition int32) { delete(f.openGroups, partition) }

	ctx, stop := context.WithCancelCause(ctx)
	var watcher sync.WaitGroup
	defer watcher.Wait()
	defer stop(nil)
	watcher.Go(func() { stop(f.watchTopic(ctx, client, info)) })

	err = f.load(ctx)
	for err == nil && ctx.Err() == nil {
		err = f.readAndPublish()
	}
	if cause := context.Cause(ctx); cause != nil {
		return cause
	}
	return err
}

// waitForTopic describes a topic, and waits a few seconds if it does not exist yet.
// A writer that started at the same time as the cache is about to create it, which is not worth a warning in the log.
func waitForTopic(ctx context.Context, client *kafka.Client, topic string) (info kafka.TopicInfo, err error) {
	if err := client.Ping(ctx); err != nil {
		return info, err
	}
	const attempts = 50
	for range attempts {
		info, err = client.Describe(ctx, topic)
		if !errors.Is(err, kafka.ErrNoTopic) || !retry.Sleep(ctx, kafka.PollInterval) {
			break
		}
	}
	return info, err
}

// watchTopic periodically gives the topic's end offsets to f.lag. It returns an error
// if the topic has been recreated or has gained partitions, and nil when ctx ends.
func (f *follower[K, V]) watchTopic(ctx context.Context, client *kafka.Client, original kafka.TopicInfo) error {
	topic := f.cache.cfg.Topic
	for retry.Sleep(ctx, checkInterval) {
		checkTime := wallClock()
		info, err := client.Describe(ctx, topic)
		if err != nil {
			continue
		}
		if info != original {
			return errors.New("the topic was created again or gained partitions, so the map is being rebuilt")
		}
		if ends, err := client.EndOffsets(ctx, topic, info.Partitions); err == nil {
			f.lag.observeEnds(checkTime, ends)
		}
	}
	return nil
}

// readAndPublish waits briefly for a record, applies all the records that have arrived, and publishes the result.
func (f *follower[K, V]) readAndPublish() error {
	timeout := kafka.PollInterval
	for applied := 0; applied < maxUnpublished || len(f.openGroups) > 0; applied++ {
		record, ok, err := f.consumer.Poll(timeout)
		if err != nil {
			return err
		}
		if !ok {
			break
		}
		f.trackGroup(&record)
		if err := f.apply(&record); err != nil {
			return err
		}
		timeout = 0
	}
	return f.publish()
}

// trackGroup notes whether a record leaves its partition in the middle of a group.
func (f *follower[K, V]) trackGroup(record *kafka.Record) {
	if string(record.Header(GroupHeader)) == More {
		f.openGroups[record.Partition] = true
	} else {
		delete(f.openGroups, record.Partition)
	}
}

// apply decodes a record and writes it to the map. Readers do not see the write until it is published.
// It fails only if the map has too many keys.
func (f *follower[K, V]) apply(record *kafka.Record) error {
	key, err := f.cache.cfg.Key(record.Key)
	if err != nil {
		f.countRefused(record, err)
		return nil
	}
	if f.loaded {
		f.changedKeys = append(f.changedKeys, key)
	}
	if record.Value == nil {
		f.editor.delete(key)
		return nil
	}
	value, err := f.cache.cfg.Value(record.Value)
	if err != nil {
		f.countRefused(record, err)
		f.editor.delete(key) // The key's previous value is stale.
		return nil
	}
	f.editor.set(key, value, len(record.Key)+len(record.Value))
	if f.editor.latest.Len() > maxKeys {
		return retry.Stopf("topic %s has over %d keys, which is more than a cache holds", f.cache.cfg.Topic, maxKeys)
	}
	return nil
}

// countRefused counts a record that could not be decoded. It logs only the 1st, 2nd, 4th, 8th
// and so on, so that a topic in the wrong format does not flood the log.
func (f *follower[K, V]) countRefused(record *kafka.Record, err error) {
	count := f.cache.refused.Add(1)
	if isPowerOfTwo := count&(count-1) == 0; isPowerOfTwo {
		f.cache.cfg.Log.Warn("a record cannot be read",
			"topic", record.Topic, "partition", record.Partition, "offset", record.Offset, "cause", err.Error(), "so_far", count)
	}
}

// publish makes the map's current state visible to readers, and calls the callbacks.
// It does nothing in the middle of a group of records, or before the load is complete.
func (f *follower[K, V]) publish() error {
	if len(f.openGroups) > 0 {
		return nil
	}
	offsets, err := f.consumer.Positions()
	if err != nil {
		return err
	}
	// The load is exempt, because failing it for being slow would only start another that is as slow.
	if f.loaded {
		if err := f.lag.check(); err != nil {
			return err
		}
	}
	f.lag.observeOffsets(offsets)
	if !f.loaded && !kafka.Reached(offsets, f.loadEnds) {
		return nil
	}
	if !f.loaded || len(f.changedKeys) > 0 {
		f.publishView()
	}
	if onOffsets := f.cache.cfg.OnOffsets; onOffsets != nil && !maps.Equal(offsets, f.reportedOffsets) {
		f.reportedOffsets = offsets
		onOffsets(f.topicID, offsets)
	}
	return nil
}

func (f *follower[K, V]) publishView() {
	view := f.editor.view()
	previous := f.cache.view.Swap(view)
	if previous == nil {
		close(f.cache.ready)
	}
	if onChange := f.cache.cfg.OnChange; onChange != nil {
		onChange(view, f.changedKeys)
	}
	f.loaded = true
	f.changedKeys = f.changedKeys[:0]
}
