package history

import (
	"context"
	"database/sql"
	"encoding/json"
	"fmt"

	"heaviside/internal/marks"

	"heaviside/internal/retry"
)

const cursorVersion = 1

// cursor says how far the topic has been recorded. It is one row, written in
// the same MySQL transaction as the changes. Its lock puts instances in single
// file, so the ids of the changes also commit in order.
type cursor struct {
	Version int    `json:"version"`
	Topic   string `json:"topic"`
	TopicID string `json:"topic_id"`
	// Offsets has the next offset of each partition, and Latest the last change seen on it.
	Offsets map[int32]int64      `json:"offsets"`
	Latest  map[int32]marks.Mark `json:"latest"`
	// Snapshot is the one under way, if any. Snapshots counts those begun.
	Snapshot  marks.Mark `json:"snapshot"`
	Snapshots uint64     `json:"snapshots"`
	// Revision counts the writes to heaviside_last_rates.
	Revision uint64 `json:"revision"`
}

func lockCursor(ctx context.Context, tx *sql.Tx) (*cursor, error) {
	var text []byte
	if err := tx.QueryRowContext(ctx, "SELECT state FROM heaviside_cursor WHERE id = 1 FOR UPDATE").Scan(&text); err != nil {
		return nil, fmt.Errorf("read heaviside_cursor: %w", err)
	}
	c := &cursor{Version: cursorVersion, Offsets: map[int32]int64{}, Latest: map[int32]marks.Mark{}}
	if err := json.Unmarshal(text, c); err != nil || c.Version != cursorVersion {
		return nil, retry.Stopf("heaviside_cursor is not of format %d, so a newer Heaviside may have written it: %.200q", cursorVersion, text)
	}
	return c, nil
}

func (c *cursor) save(ctx context.Context, tx *sql.Tx) error {
	text, err := json.Marshal(c)
	if err == nil {
		_, err = tx.ExecContext(ctx, "UPDATE heaviside_cursor SET state = ? WHERE id = 1", string(text))
	}
	return err
}
