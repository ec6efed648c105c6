package cache

import (
	"testing"
	"time"
)

func TestLagMonitor(t *testing.T) {
	start := wallClock().Add(-2 * time.Hour)
	m := newLagMonitor(map[string]string{"min.compaction.lag.ms": "3600000", "delete.retention.ms": "604800000"}, start)
	if m.wantsSample(start.Add(time.Minute)) || !m.wantsSample(start.Add(10*time.Minute)) {
		t.Error("samples are not a few minutes apart")
	}
	m.observeEnds(wallClock(), []int64{10})
	m.observeOffsets(map[int32]int64{0: 9})
	if m.check() == nil {
		t.Error("a follower that was last current two hours ago may go on")
	}
	m.observeOffsets(map[int32]int64{0: 10})
	if err := m.check(); err != nil {
		t.Errorf("for a follower that has caught up: %v", err)
	}
}
