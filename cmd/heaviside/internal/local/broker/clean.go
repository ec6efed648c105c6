package broker

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"
	"time"

	"heaviside/internal/retry"
)

// cleanInterval is the time between two rounds of cleaning. It is a variable so that tests can change it.
var cleanInterval = 10 * time.Second

const (
	// These are Apache Kafka's defaults for retention.ms and delete.retention.ms.
	defaultRetention          = 7 * 24 * time.Hour
	defaultTombstoneRetention = 24 * time.Hour
	// retentionDelay is how long the broker runs before it applies retention. Records age while it is stopped,
	// and a consumer that keeps its offsets outside Kafka needs a chance to read them.
	retentionDelay = 5 * time.Minute
)

// cleanupPolicy has a topic's settings for cleaning. Its times are in milliseconds.
type cleanupPolicy struct {
	compacts                          bool
	compactionLag, tombstoneRetention int64
	// A negative retention has no limit.
	retention, retentionBytes int64
}

func policyOf(topicSettings map[string]string) cleanupPolicy {
	numberOr := func(defaultValue int64, name string) int64 {
		if number, err := strconv.ParseInt(topicSettings[name], 10, 64); err == nil {
			return number
		}
		return defaultValue
	}
	policy := cleanupPolicy{
		compacts:           strings.Contains(topicSettings["cleanup.policy"], "compact"),
		compactionLag:      numberOr(0, "min.compaction.lag.ms"),
		tombstoneRetention: numberOr(defaultTombstoneRetention.Milliseconds(), "delete.retention.ms"),
		retention:          -1,
		retentionBytes:     -1,
	}
	if !policy.compacts || strings.Contains(topicSettings["cleanup.policy"], "delete") {
		policy.retention = numberOr(defaultRetention.Milliseconds(), "retention.ms")
		policy.retentionBytes = numberOr(-1, "retention.bytes")
	}
	return policy
}

// keepCleaning cleans the topics at every cleanInterval, until ctx ends. An error halts the broker.
func (b *Broker) keepCleaning(ctx context.Context) {
	for retry.Tick(ctx, cleanInterval) {
		if err := b.clean(ctx, time.Now()); err != nil {
			_ = b.runUnlessHalted(func() { b.halt(err) })
			return
		}
	}
}

// clean archives each partition's full segments, and applies its topic's policy to the archive. It runs beside the request loop.
func (b *Broker) clean(ctx context.Context, now time.Time) error {
	known := b.archives.keys() // They are listed first, or the archive of a topic that is created meanwhile would look abandoned.
	topics, err := readTopics(b.dir)
	if err != nil {
		return err
	}
	exists := map[topicID]bool{}
	for _, topic := range topics {
		exists[topic.id()] = true
		for index := range int32(topic.Partitions) {
			// kfake removes the files of a deleted topic at any moment.
			if err := b.cleanPartition(ctx, topic, index, now); err != nil && !b.wasDeleted(topic) {
				return err
			}
		}
	}
	for _, key := range known {
		if exists[key.topic] {
			continue
		}
		// The deletion must be on disk before the records go.
		if err := b.settle(); err != nil {
			return err
		}
		if err := b.archives.remove(key); err != nil {
			return err
		}
	}
	return nil
}

func (b *Broker) wasDeleted(deleted topic) bool {
	if b.settle() != nil {
		return false
	}
	topics, err := readTopics(b.dir)
	return err == nil && !slices.ContainsFunc(topics, func(other topic) bool { return other.id() == deleted.id() })
}

func (b *Broker) cleanPartition(ctx context.Context, topic topic, index int32, now time.Time) error {
	key := partitionKey{topic: topic.id(), index: index}
	a := b.archives.getOrAdd(key)
	requestTrim := func() error {
		b.trims.Store(key, a.state().End)
		return nil
	}
	if err := a.takeSegments(ctx, topic.partitionPath(b.dir, index), now, archiverHooks{settle: b.settle, taken: requestTrim}); err != nil {
		return err
	}
	policy := policyOf(topic.Configs)
	if now.Sub(b.startedAt) < retentionDelay {
		policy.retention, policy.retentionBytes = -1, -1
	}
	if err := a.expire(policy, now, func() ([]int64, error) { return b.groupOffsets(topic.Name, index) }); err != nil {
		return err
	}
	if !policy.compacts {
		return nil
	}
	return a.compact(ctx, policy, now)
}

// groupOffsets returns the offsets that consumer groups have committed on a partition.
func (b *Broker) groupOffsets(topic string, index int32) ([]int64, error) {
	var offsets []int64
	var readErr error
	if err := b.runUnlessHalted(func() { offsets, readErr = readGroupOffsets(b.dir, topic, index) }); err != nil {
		return nil, err
	}
	return offsets, readErr
}

// expire removes the oldest files, while they are past the retention or a client has deleted their records.
// Retention spares a file with a record that some consumer group has yet to read.
func (a *archive) expire(policy cleanupPolicy, now time.Time, groupOffsets func() ([]int64, error)) error {
	state := a.state()
	size := totalSize(state.Files)
	start := state.Start
	for _, file := range state.Files {
		size -= file.Size
		isTooOld := policy.retention >= 0 && file.Newest < now.UnixMilli()-policy.retention
		isTooMuch := policy.retentionBytes >= 0 && size >= policy.retentionBytes
		if !isTooOld && !isTooMuch {
			break
		}
		start = max(start, file.End)
	}
	if start > state.Start {
		offsets, err := groupOffsets()
		if err != nil {
			return err
		}
		for _, offset := range offsets {
			if offset >= state.Start { // A group below the start has lost its place already.
				start = min(start, offset)
			}
		}
	}
	isGone := func(file archiveFile) bool { return file.End <= start }
	if len(state.Files) == 0 || !isGone(state.Files[0]) {
		return nil
	}
	return a.update(func(m *manifest) {
		m.Start = max(m.Start, start)
		m.Files = slices.DeleteFunc(m.Files, isGone)
	})
}

var errHalted = errors.New("the broker has stopped")

// settle makes all that kfake has written durable and final. It must not be called on the request loop.
func (b *Broker) settle() error { return b.runUnlessHalted(b.sync) }

// runUnlessHalted is like [Broker.runOnLoop], but returns an error if the broker halts.
func (b *Broker) runUnlessHalted(task func()) error {
	ran := make(chan struct{})
	go func() {
		b.runOnLoop(task)
		close(ran)
	}()
	select {
	case <-ran:
		return nil
	case <-b.done:
		return errHalted
	}
}
