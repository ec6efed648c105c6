package history

import (
	"context"
	"database/sql"
	"encoding/json"
	"fmt"

	"heaviside/internal/marks"
	"heaviside/internal/retry"
)

// checkpointVersion is the version of the checkpoint's JSON format.
const checkpointVersion = 1

// checkpoint says how far the change topic has been recorded. It is stored as JSON
// in the only row of heaviside_cursor, in the same MySQL transaction as the changes.
// The lock on that row lets only one instance write at a time, so the ids of the
// changes also commit in ascending order.
type checkpoint struct {
	Version int `json:"version"`
	// Topic is the change topic, and TopicID is Kafka's id for it.
	Topic   string `json:"topic"`
	TopicID string `json:"topic_id"`
	// Offsets has the next offset to record on each partition.
	Offsets map[int32]int64 `json:"offsets"`
	// Latest, Snapshot and Generation are the fields of a [marks.Tracker]. Marks are
	// ordered only within a partition, so each partition has its own latest mark. The
	// rest is shared, and Snapshot is only for a snapshot that is on one partition.
	Latest     map[int32]marks.Mark `json:"latest"`
	Snapshot   marks.Mark           `json:"snapshot"`
	Generation uint64               `json:"snapshots"`
	// Spread has the snapshots that are spread over partitions and have yet to end on all of them, oldest first.
	Spread []*spreadSnapshot `json:"spread,omitempty"`
	// HasDetailColumn is set once a message has shown that the currency table has the detail column. A partial row image can lack it.
	HasDetailColumn bool `json:"has_detail_column,omitempty"`
	// Revision counts the transactions that have written to heaviside_last_rates.
	// It tells an instance whether its copy of that table is still current.
	Revision uint64 `json:"revision"`
}

// lockCheckpoint reads the checkpoint, and locks it until tx ends.
func lockCheckpoint(ctx context.Context, tx *sql.Tx) (*checkpoint, error) {
	var text []byte
	if err := tx.QueryRowContext(ctx, "SELECT state FROM heaviside_cursor WHERE id = 1 FOR UPDATE").Scan(&text); err != nil {
		return nil, fmt.Errorf("read heaviside_cursor: %w", err)
	}
	// A new row holds {}, which leaves these defaults in place.
	stored := &checkpoint{Version: checkpointVersion, Offsets: map[int32]int64{}, Latest: map[int32]marks.Mark{}}
	if err := json.Unmarshal(text, stored); err != nil || stored.Version != checkpointVersion {
		return nil, retry.Stopf("heaviside_cursor is not of format %d, so a newer Heaviside may have written it: %.200q", checkpointVersion, text)
	}
	return stored, nil
}

func (c *checkpoint) save(ctx context.Context, tx *sql.Tx) error {
	text, err := json.Marshal(c)
	if err != nil {
		return err
	}
	_, err = tx.ExecContext(ctx, "UPDATE heaviside_cursor SET state = ? WHERE id = 1", string(text))
	return err
}

// tracker returns the tracker for a partition. Pass it to setTracker after changing it.
func (c *checkpoint) tracker(partition int32) marks.Tracker {
	return marks.Tracker{Latest: c.Latest[partition], Snapshot: c.Snapshot, Generation: c.Generation}
}

func (c *checkpoint) setTracker(partition int32, tracker marks.Tracker) {
	if tracker.Latest != (marks.Mark{}) { // A partition that has had no marked change gets no entry in the stored JSON.
		c.Latest[partition] = tracker.Latest
	}
	c.Snapshot = tracker.Snapshot
	c.Generation = tracker.Generation
}

// abandonSnapshot is [marks.Tracker.AbandonSnapshot] for every partition.
func (c *checkpoint) abandonSnapshot() {
	c.Snapshot = marks.Mark{}
	c.Spread = nil
}
