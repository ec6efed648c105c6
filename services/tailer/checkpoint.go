package tailer

import (
	"encoding/json"
	"maps"
	"strings"
	"time"

	"heaviside/binlog"
	"heaviside/internal/retry"
)

// checkpointVersion is the format of a stored checkpoint.
const checkpointVersion = 1

// checkpoint is all that a tailer knows of what it has sent.
type checkpoint struct {
	Version int `json:"version"`
	// Epoch and Transactions number the changes; see [feed.Mark].
	Epoch        uint64          `json:"epoch"`
	Transactions uint64          `json:"transactions"`
	Position     binlog.Position `json:"position"`
	// Partial has, for a transaction after Position that is partly sent, how many of each table's
	// rows are done with. Its statements are. The marks of those rows were numbered under PartialFilter.
	Partial       map[string]map[string]uint64 `json:"partial,omitempty"`
	PartialFilter string                       `json:"partial_filter,omitempty"`
	// InitPosition is the --init_position of the tailer that wrote the checkpoint, until that tailer stops cleanly.
	InitPosition string `json:"init_position,omitempty"`
	// RenamedExclusions has the entries of exclude_columns that tables took along to new names, each with the configured entry behind it.
	RenamedExclusions map[string]string `json:"renamed_exclusions,omitempty"`

	// Snapshotted lists the --snapshot tables that have been sent whole.
	Snapshotted []sentTable `json:"snapshotted,omitempty"`
	// KeysChecked is false if those were read by a release whose snapshots could miss rows under some primary keys.
	KeysChecked bool   `json:"keys_checked,omitempty"`
	Jobs        []*job `json:"jobs,omitempty"`
	LastJob     uint64 `json:"last_job,omitempty"`
	// Finished has the row counts, or -1 for a failure, of bootstrap requests that are not yet marked complete.
	Finished map[int64]int64 `json:"finished,omitempty"`
}

// newEpoch makes consumers take what follows as new. The clock keeps an epoch
// apart from those of a checkpoint that was deleted.
func (cp *checkpoint) newEpoch() {
	cp.Epoch, cp.Transactions = max(cp.Epoch+1, uint64(time.Now().UnixMilli())), 0
}

// records is a tailer's stored state, by key. A nil value deletes its key.
type records map[string][]byte

const (
	checkpointKey = ""
	// schemaPrefix starts the keys of the catalogue's records.
	schemaPrefix = "/schema/"
)

func (r records) apply(changes records) {
	maps.Copy(r, changes)
	for key, value := range changes {
		if value == nil {
			delete(r, key)
		}
	}
}

// checkpoint returns nil when none is stored.
func (r records) checkpoint() (*checkpoint, error) {
	if r[checkpointKey] == nil {
		return nil, nil
	}
	cp := new(checkpoint)
	if err := json.Unmarshal(r[checkpointKey], cp); err != nil {
		return nil, retry.Stopf("the stored position cannot be read: %w", err)
	}
	if cp.Version != checkpointVersion {
		return nil, retry.Stopf("the stored position has format %d, and this Heaviside reads format %d: upgrade it", cp.Version, checkpointVersion)
	}
	return cp, nil
}

func (r records) schema() map[string][]byte {
	schema := map[string][]byte{}
	for key, value := range r {
		if name, ok := strings.CutPrefix(key, schemaPrefix); ok {
			schema[name] = value
		}
	}
	return schema
}
