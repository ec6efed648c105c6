package broker

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
)

// defaultRetention is Apache Kafka's.
const defaultRetention = 7 * 24 * time.Hour

// clean applies a topic's cleanup policy. Every transaction must have its marker.
func (p *partition) clean(configs map[string]string, now time.Time) error {
	setting := func(name string, otherwise time.Duration) int64 {
		if ms, err := strconv.ParseInt(configs[name], 10, 64); err == nil {
			return ms
		}
		return otherwise.Milliseconds()
	}
	if strings.Contains(configs["cleanup.policy"], "compact") {
		return p.compact(now.UnixMilli() - setting("min.compaction.lag.ms", 0))
	}
	if retention := setting("retention.ms", defaultRetention); retention >= 0 {
		p.expire(now.UnixMilli() - retention)
	}
	return nil
}

// expire empties the oldest segments while all they hold is from before cutoff.
// The newest batch always stays, because it carries the partition's end offset.
func (p *partition) expire(cutoff int64) {
	for i, s := range p.segments {
		hasNewer := slices.ContainsFunc(p.segments[i+1:], func(s *segment) bool { return len(s.batches) > 0 })
		if !hasNewer || slices.ContainsFunc(s.batches, func(b *batch) bool { return b.MaxTimestamp >= cutoff }) {
			return
		}
		s.batches, s.changed = nil, true
	}
}

// compact drops, among the batches up to cutoff, those that hold no key's
// latest committed record, and the markers that then end nothing. Tombstones
// stay. So do the first and last batch, which carry the partition's offsets.
func (p *partition) compact(cutoff int64) error {
	all := slices.Collect(p.batches)
	old := slices.IndexFunc(all, func(b *batch) bool { return b.MaxTimestamp > cutoff })
	if old < 0 {
		old = len(all)
	}
	latest := map[string]*batch{}
	for _, b := range all[:old] {
		if b.aborted || b.isMarker() {
			continue
		}
		keys, err := b.keys()
		if err != nil {
			return fmt.Errorf("compact %s: %w", p.dir, err)
		}
		for _, key := range keys {
			latest[key] = b
		}
	}
	keep := map[*batch]bool{}
	for _, b := range latest {
		keep[b] = true
	}
	needsMarker := map[int64]bool{}
	for i, b := range all {
		keep[b] = keep[b] || i == 0 || i >= min(old, len(all)-1)
		if b.isMarker() {
			keep[b] = keep[b] || needsMarker[b.ProducerID]
			delete(needsMarker, b.ProducerID)
		} else if keep[b] && b.inTransaction() {
			needsMarker[b.ProducerID] = true
		}
	}
	for _, s := range p.segments {
		before := len(s.batches)
		s.batches = slices.DeleteFunc(s.batches, func(b *batch) bool { return !keep[b] })
		s.changed = s.changed || len(s.batches) < before
	}
	return nil
}
