package cache

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"heaviside/internal/kafka"
	"heaviside/internal/retry"
)

const (
	// checkEvery is how often the topic's identity and end are looked up.
	checkEvery = 2 * time.Second
	// maxUnpublished bounds how far the view trails the map under a flood.
	maxUnpublished = 4096
)

// follower builds one map from the start of the topic. When it cannot go on,
// another takes its place, and the old view serves until that one has caught up.
type follower[K comparable, V any] struct {
	*Cache[K, V]
	consumer *kafka.Consumer
	topicID  string
	edit     *editor[K, V]
	// target holds the offsets to reach before the first view; it is nil from then on.
	target []int64
	// open holds the partitions that are inside a group of records.
	open    map[int32]bool
	keys    []K
	offsets map[int32]int64

	// probe is the topic's latest known end. currentAt is the last time at which
	// the map was known to be complete, and patience how old that may get.
	probe     atomic.Pointer[probe]
	currentAt time.Time
	patience  time.Duration
}

type probe struct {
	at   time.Time
	ends []int64
}

func (c *Cache[K, V]) follow(ctx context.Context, kafkaConfig kafka.Config, client *kafka.Client) error {
	f := &follower[K, V]{Cache: c, edit: newEditor[K, V](), open: map[int32]bool{}, currentAt: wallClock()}
	info, err := f.inspect(ctx, client)
	if err != nil {
		return err
	}
	f.topicID = info.ID
	if f.consumer, err = kafka.NewConsumer(kafkaConfig, c.cfg.Topic, kafka.FromStart(info.Partitions)); err != nil {
		return err
	}
	defer f.consumer.Close()
	// Compaction can remove a group's last record. The end of the partition still closes it.
	f.consumer.OnEnd = func(partition int32) { delete(f.open, partition) }

	ctx, stop := context.WithCancelCause(ctx)
	var watcher sync.WaitGroup
	defer watcher.Wait()
	defer stop(nil)
	watcher.Go(func() { stop(f.watch(ctx, client, info)) })

	err = f.load(ctx)
	for err == nil && ctx.Err() == nil {
		err = f.read()
	}
	return cmp.Or(context.Cause(ctx), err)
}

// wallClock keeps counting while the machine sleeps, as the broker's clock does.
func wallClock() time.Time { return time.Now().Round(0) }

func (f *follower[K, V]) inspect(ctx context.Context, client *kafka.Client) (info kafka.TopicInfo, err error) {
	if err := client.Ping(ctx); err != nil {
		return info, err
	}
	// A writer that started with us is about to create the topic, which is not worth a warning.
	for range 50 {
		if info, err = client.Describe(ctx, f.cfg.Topic); !errors.Is(err, kafka.ErrNoTopic) || !retry.Sleep(ctx, kafka.PollInterval) {
			break
		}
	}
	if err != nil {
		return info, err
	}
	if err := client.CheckTopic(ctx, kafka.Topic{Name: f.cfg.Topic, Compacted: true}, info); err != nil {
		return info, err
	}
	settings, err := client.TopicSettings(ctx, f.cfg.Topic)
	if err != nil {
		return info, err
	}
	// Past the compaction lag a slow reader could see part of a group, and
	// past the retention of tombstones it could miss a delete.
	for _, name := range []string{"delete.retention.ms", "min.compaction.lag.ms"} {
		if ms, _ := strconv.ParseInt(settings[name], 10, 32); ms > 0 && (f.patience == 0 || ms < f.patience.Milliseconds()) {
			f.patience = time.Duration(ms) * time.Millisecond
		}
	}
	f.target, err = client.EndOffsets(ctx, f.cfg.Topic, info.Partitions)
	return info, err
}

// watch keeps probe fresh. It returns when the topic is no longer the one being read.
func (f *follower[K, V]) watch(ctx context.Context, client *kafka.Client, was kafka.TopicInfo) error {
	for retry.Sleep(ctx, checkEvery) {
		at := wallClock()
		info, err := client.Describe(ctx, f.cfg.Topic)
		if err != nil {
			continue
		}
		if info != was {
			return errors.New("the topic was created again or gained partitions, so the map is being rebuilt")
		}
		if ends, err := client.EndOffsets(ctx, f.cfg.Topic, info.Partitions); err == nil {
			f.probe.CompareAndSwap(nil, &probe{at, ends})
		}
	}
	return nil
}

// read applies what has arrived, and publishes it.
func (f *follower[K, V]) read() error {
	wait := kafka.PollInterval
	for n := 0; n < maxUnpublished || len(f.open) > 0; n++ {
		r, ok, err := f.consumer.Poll(wait)
		if err != nil {
			return err
		}
		if !ok {
			break
		}
		f.track(&r)
		if err := f.applyAll([]kafka.Record{r}); err != nil {
			return err
		}
		wait = 0
	}
	return f.publish()
}

// track notes whether r leaves its partition inside a group.
func (f *follower[K, V]) track(r *kafka.Record) {
	if string(r.Header(GroupHeader)) == More {
		f.open[r.Partition] = true
	} else {
		delete(f.open, r.Partition)
	}
}

func (f *follower[K, V]) applyAll(records []kafka.Record) error {
	for i := range records {
		if f.apply(&records[i]); f.edit.next.Len() > maxKeys {
			return retry.Stopf("topic %s has over %d keys, which is more than a cache holds", f.cfg.Topic, maxKeys)
		}
	}
	return nil
}

func (f *follower[K, V]) apply(r *kafka.Record) {
	key, err := f.cfg.Key(r.Key)
	if err != nil {
		f.refuse(r, err)
		return
	}
	if f.target == nil {
		f.keys = append(f.keys, key)
	}
	if r.Value != nil {
		value, err := f.cfg.Value(r.Value)
		if err == nil {
			f.edit.set(key, value, len(r.Key)+len(r.Value))
			return
		}
		f.refuse(r, err)
	}
	f.edit.delete(key)
}

func (f *follower[K, V]) refuse(r *kafka.Record, err error) {
	// Logging only the 1st, 2nd, 4th, … keeps a topic of the wrong kind from flooding the log.
	if n := f.refused.Add(1); n&(n-1) == 0 {
		f.cfg.Log.Warn("a record cannot be read", "topic", r.Topic, "partition", r.Partition, "offset", r.Offset, "cause", err.Error(), "so_far", n)
	}
}

// publish shows the map to readers, unless that would show half a group.
func (f *follower[K, V]) publish() error {
	if len(f.open) > 0 {
		return nil
	}
	positions, err := f.consumer.Positions()
	if err != nil {
		return err
	}
	if err := f.checkPace(positions); err != nil {
		return err
	}
	if f.target != nil && !kafka.Reached(positions, f.target) {
		return nil
	}
	if f.target != nil || len(f.keys) > 0 {
		view := f.edit.view()
		if f.view.Swap(view) == nil {
			close(f.ready)
		}
		if f.cfg.OnChange != nil {
			f.cfg.OnChange(view, f.keys)
		}
		f.target, f.keys = nil, f.keys[:0]
	}
	if f.cfg.OnOffsets != nil && !maps.Equal(positions, f.offsets) {
		f.offsets = positions
		f.cfg.OnOffsets(f.topicID, positions)
	}
	return nil
}

// checkPace fails when the map has trailed the topic for so long that compaction may have got ahead of it.
func (f *follower[K, V]) checkPace(positions map[int32]int64) error {
	if behind := wallClock().Sub(f.currentAt); f.target == nil && f.patience > 0 && behind > max(f.patience, 3*checkEvery) {
		return fmt.Errorf("the map was last known to be current %s ago, so it is being rebuilt", behind.Round(time.Second))
	}
	if p := f.probe.Load(); p != nil && kafka.Reached(positions, p.ends) {
		f.currentAt = p.at
		f.probe.Store(nil)
	}
	return nil
}
