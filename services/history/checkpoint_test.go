package history

import (
	"encoding/json"
	"testing"

	"heaviside/internal/marks"
)

// TestStoredCheckpoint pins the JSON in heaviside_cursor, which other releases read and write.
func TestStoredCheckpoint(t *testing.T) {
	stored := &checkpoint{
		Version: checkpointVersion, Topic: "maxwell", TopicID: "id", Offsets: map[int32]int64{0: 5}, Latest: map[int32]marks.Mark{}, Revision: 3,
	}
	observe := func(partition int32, kind marks.Kind, mark marks.Mark) {
		tracker := stored.tracker(partition)
		tracker.Observe(kind, mark)
		stored.setTracker(partition, tracker)
	}
	observe(0, marks.SnapshotStart, marks.Mark{Epoch: 7, Snapshot: 2})
	observe(0, marks.Row, marks.Mark{Epoch: 7, Tx: 8, Row: 9, End: true})
	observe(1, marks.Row, marks.Mark{})

	const want = `{"version":1,"topic":"maxwell","topic_id":"id","offsets":{"0":5},"latest":{"0":{"epoch":7,"tx":8,"row":9,"end":true}},` +
		`"snapshot":{"epoch":7,"snapshot":2},"snapshots":1,"revision":3}`
	if got, err := json.Marshal(stored); err != nil || string(got) != want {
		t.Errorf("got %s and %v; want %s", got, err, want)
	}
}
