package broker

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
)

// defaultRetention is Apache Kafka's default for retention.ms.
const defaultRetention = 7 * 24 * time.Hour

// clean applies the topic's cleanup policy to the partition in memory. Call [partition.abortOpenTransactions] first.
func (p *partition) clean(topicSettings map[string]string, now time.Time) error {
	millisOr := func(defaultValue time.Duration, name string) int64 {
		if millis, err := strconv.ParseInt(topicSettings[name], 10, 64); err == nil {
			return millis
		}
		return defaultValue.Milliseconds()
	}
	if strings.Contains(topicSettings["cleanup.policy"], "compact") {
		return p.compact(now.UnixMilli() - millisOr(0, "min.compaction.lag.ms"))
	}
	// A negative retention has no limit.
	if retention := millisOr(defaultRetention, "retention.ms"); retention >= 0 {
		p.expire(now.UnixMilli() - retention)
	}
	return nil
}

// expire empties the oldest segments, up to the first that has a batch as recent as cutoffMillis.
// The newest batch is always kept, because the partition's end offset is derived from it.
func (p *partition) expire(cutoffMillis int64) {
	for i, s := range p.segments {
		laterSegmentHasBatches := slices.ContainsFunc(p.segments[i+1:], func(later *segment) bool { return len(later.batches) > 0 })
		hasRecentBatch := slices.ContainsFunc(s.batches, func(b *batch) bool { return b.MaxTimestamp >= cutoffMillis })
		if !laterSegmentHasBatches || hasRecentBatch {
			return
		}
		s.batches = nil
		s.dataChanged = true
	}
}

// compact removes whole batches from the part of the partition that is no newer than cutoffMillis. It keeps:
//
//   - each batch that has the latest committed record of some key, even a tombstone;
//   - the first and the last batch, from which the partition's start and end offsets are derived;
//   - the marker of each transaction of which a batch is kept.
func (p *partition) compact(cutoffMillis int64) error {
	all := slices.Collect(p.batches)
	firstRecent := slices.IndexFunc(all, func(b *batch) bool { return b.MaxTimestamp > cutoffMillis })
	if firstRecent < 0 {
		firstRecent = len(all)
	}
	keep, err := batchesWithLatestRecords(all[:firstRecent])
	if err != nil {
		return fmt.Errorf("compact %s: %w", p.dir, err)
	}

	// needsMarker holds the id of each producer whose current transaction has a batch that is kept.
	needsMarker := map[int64]bool{}
	for i, b := range all {
		if i == 0 || i == len(all)-1 || i >= firstRecent {
			keep[b] = true
		}
		if b.isMarker() {
			keep[b] = keep[b] || needsMarker[b.ProducerID]
			delete(needsMarker, b.ProducerID)
		} else if keep[b] && b.inTransaction() {
			needsMarker[b.ProducerID] = true
		}
	}

	for _, s := range p.segments {
		countBefore := len(s.batches)
		s.batches = slices.DeleteFunc(s.batches, func(b *batch) bool { return !keep[b] })
		if len(s.batches) < countBefore {
			s.dataChanged = true
		}
	}
	return nil
}

// batchesWithLatestRecords returns the set of batches that hold the latest committed record of at least one key.
func batchesWithLatestRecords(batches []*batch) (map[*batch]bool, error) {
	latestByKey := map[string]*batch{}
	for _, b := range batches {
		if b.aborted || b.isMarker() {
			continue
		}
		keys, err := b.keys()
		if err != nil {
			return nil, err
		}
		for _, key := range keys {
			latestByKey[key] = b
		}
	}
	set := map[*batch]bool{}
	for _, b := range latestByKey {
		set[b] = true
	}
	return set, nil
}
