package tailer

import (
	"encoding/json"
	"strings"
	"time"

	"heaviside/binlog"
	"heaviside/internal/retry"
	"heaviside/services/tailer/internal/notices"
	"heaviside/services/tailer/internal/snapshots"
	"heaviside/services/tailer/sink"
)

// The keys of the stored state.
const (
	checkpointKey = ""
	// schemaKeyPrefix starts the key of each record of the catalogue.
	schemaKeyPrefix = "/schema/"
	// departedKey has the columns of protected tables that are gone. It is no part of the checkpoint, since it can be long.
	departedKey = "/departed"
)

// checkpointVersion is the format of a stored checkpoint. Version 1 has the snapshots' tables inside the checkpoint, and is still read.
const checkpointVersion = 2

// checkpoint says what a tailer has sent. It is stored as JSON with every commit.
type checkpoint struct {
	Version int `json:"version"`
	// Epoch is the epoch of the messages' marks, and Transactions counts the MySQL transactions sent in it. See marks.Mark.
	Epoch        uint64 `json:"epoch"`
	Transactions uint64 `json:"transactions"`
	// Position is where the stream resumes. Every transaction before it has been sent in full.
	Position binlog.Position `json:"position"`

	// Partial has, by transaction id, each transaction after Position that has been sent in part.
	// The DDL statements of such a transaction have all been sent.
	Partial map[string]rowsByTable `json:"partial,omitempty"`
	// PartialFilter is the filter under which the rows in Partial were numbered.
	PartialFilter string `json:"partial_filter,omitempty"`

	// InitPosition is the --init_position of the tailer that wrote the checkpoint. A clean stop clears it,
	// so that a restart after a crash can be told from an operator who gives the same flag again.
	InitPosition string `json:"init_position,omitempty"`

	// FirstNotices is set while the notices that open an initial snapshot are due. It is the last one that has been sent, or zero.
	FirstNotices *notices.ID `json:"first_notices,omitempty"`

	columnState
	controlState
	snapshots.State
}

// rowsByTable says, by a table's quoted name, how many of that table's rows in one transaction have been
// sent or filtered out. It counts by table so that a change of the filter does not move the row to resume at.
//
// It also has the progress of each table's cascades, and markRowKey.
type rowsByTable map[string]uint64

// markRowKey is the key of a [rowsByTable] that has the Row in the mark of the last message that was sent.
const markRowKey = "/mark"

// startNewEpoch makes consumers take all that follows as new, and none of it as a repeat.
// The epoch is at least the time in milliseconds, so that it differs from those of a checkpoint that was deleted.
func (c *checkpoint) startNewEpoch() {
	c.Epoch = max(c.Epoch+1, uint64(time.Now().UnixMilli()))
	c.Transactions = 0
}

// readCheckpoint returns nil if the state has no checkpoint.
func readCheckpoint(state sink.State) (*checkpoint, error) {
	if state[checkpointKey] == nil {
		return nil, nil
	}
	stored := new(checkpoint)
	if err := json.Unmarshal(state[checkpointKey], stored); err != nil {
		return nil, retry.Stopf("the stored position cannot be read: %w", err)
	}
	if stored.Version < 1 || stored.Version > checkpointVersion {
		return nil, retry.Stopf("the stored position has format %d, and this Heaviside reads format %d: upgrade it", stored.Version, checkpointVersion)
	}
	return stored, nil
}

// schemaRecords returns the catalogue's records in a state, by the catalogue's own keys.
func schemaRecords(state sink.State) map[string][]byte {
	records := map[string][]byte{}
	for key, value := range state {
		if name, ok := strings.CutPrefix(key, schemaKeyPrefix); ok {
			records[name] = value
		}
	}
	return records
}
