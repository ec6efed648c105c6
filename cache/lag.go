package cache

import (
	"fmt"
	"strconv"
	"sync/atomic"
	"time"

	"heaviside/internal/kafka"
)

// checkInterval is how often the topic's id is looked up.
const checkInterval = 2 * time.Second

// lagMonitor detects a follower that is so far behind that compaction may have removed records that it has not read.
// Beyond the topic's min.compaction.lag.ms the follower could see only part of a group of records,
// and beyond its delete.retention.ms the follower could miss a delete. The map must then be built again.
//
// The monitor samples the topic's end offsets. When the consumer reaches a sample, the map is known to have been
// current at the time of that sample.
type lagMonitor struct {
	// maxLag is the lower of those two settings. It is zero if neither sets a limit.
	maxLag time.Duration
	// currentAt is the latest time at which the map is known to have been current.
	currentAt time.Time
	// sampledAt is the time of the latest sample. Only the goroutine that takes samples uses it.
	sampledAt time.Time
	// pending is the sample that the consumer has yet to reach, or nil. It is the only field that two goroutines use.
	pending atomic.Pointer[endSample]
}

// endSample is the topic's end offsets at one time.
type endSample struct {
	time time.Time
	ends []int64
}

func newLagMonitor(topicSettings map[string]string, startTime time.Time) *lagMonitor {
	m := &lagMonitor{currentAt: startTime, sampledAt: startTime}
	for _, name := range []string{"delete.retention.ms", "min.compaction.lag.ms"} {
		// ParseInt clamps a larger value to 32 bits, which is about 25 days, so the Duration cannot overflow.
		millis, _ := strconv.ParseInt(topicSettings[name], 10, 32)
		if millis <= 0 {
			continue
		}
		if limit := time.Duration(millis) * time.Millisecond; m.maxLag == 0 || limit < m.maxLag {
			m.maxLag = limit
		}
	}
	return m
}

// wallClock returns the time without Go's monotonic reading, which stops while the machine sleeps. The broker's clock does not stop.
func wallClock() time.Time { return time.Now().Round(0) }

// wantsSample reports whether it is time for a sample. Each costs a request, and a few in each maxLag are enough.
func (m *lagMonitor) wantsSample(now time.Time) bool {
	return m.maxLag > 0 && now.Sub(m.sampledAt) >= m.maxLag/16
}

// observeEnds takes a sample, unless one is still pending. If each sample replaced
// the one before, a consumer that is always slightly behind would never reach one.
func (m *lagMonitor) observeEnds(at time.Time, ends []int64) {
	m.sampledAt = at
	m.pending.CompareAndSwap(nil, &endSample{time: at, ends: ends})
}

// observeOffsets takes the next offset that the consumer will read on each partition.
func (m *lagMonitor) observeOffsets(offsets map[int32]int64) {
	if sample := m.pending.Load(); sample != nil && kafka.Reached(offsets, sample.ends) {
		m.currentAt = sample.time
		m.pending.Store(nil)
	}
}

// check returns an error if the map has not been known to be current for longer than the topic's settings allow.
func (m *lagMonitor) check() error {
	lag := wallClock().Sub(m.currentAt)
	// Samples are at least checkInterval apart, so a shorter limit than a few intervals would fail a follower that is keeping up.
	if m.maxLag > 0 && lag > max(m.maxLag, 3*checkInterval) {
		return fmt.Errorf("the map was last known to be current %s ago, so it is being rebuilt", lag.Round(time.Second))
	}
	return nil
}
