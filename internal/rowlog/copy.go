package rowlog

import (
	"context"
	"fmt"

	"heaviside/internal/kafka"
	"heaviside/internal/topics"
)

// CopyKey is the key of a mirror's progress topic that holds its latest [Copy], as JSON. A tombstone withdraws the copy.
const CopyKey = "copy"

// Copy announces a log whose copy of the rows equals the output topic below an offset.
// A cache can load that in place of the topic's older records, most of which may be commit markers.
//
// The cache must not use a copy that is older than the output's delete.retention.ms, or it could miss a later delete.
type Copy struct {
	// TopicID and Offset are those of the output topic.
	TopicID string `json:"topic_id"`
	Offset  int64  `json:"offset"`
	// Time is when the output topic ended at Offset, in Unix milliseconds.
	Time int64 `json:"time"`
	// Log has only the blocks of the copy, and they lie below the state topic's offset End.
	Log Log   `json:"log"`
	End int64 `json:"end"`
}

// ReadCopy calls use with each row of a copy, and its detail or nil. The slices are valid only during the call.
// It fails, possibly after some rows, if the mirror has replaced the copy or the Kafka user may not read the state topic.
func ReadCopy(ctx context.Context, cfg kafka.Config, outputTopic string, c Copy, use func(key, value, detail []byte) error) error {
	return Read(ctx, cfg, topics.StateOf(outputTopic), c.Log, c.End, func(op Op, key, value []byte) error {
		if op&^Fresh != Row {
			return fmt.Errorf("%w: the copy has an entry of the kind %d", ErrDamaged, op)
		}
		if !IsVisible(value) {
			return nil
		}
		value, detail := CutDetail(value)
		return use(key, value, detail)
	})
}
