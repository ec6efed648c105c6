// Package status says what the tailers of a client id are doing.
//
// A running tailer keeps its own phase and figures in a [Tracker], which serves its metrics and posts them on a [sink.Board].
// [Read] joins those posts with the stored state into a [Status]. [Tracker.Status] does the same within a running tailer.
package status

import (
	"time"

	"heaviside/binlog"
	"heaviside/services/tailer/internal/snapshots"
)

// Status is the reply to GET /status, and the output of `heaviside status --json`.
type Status struct {
	ClientID string `json:"client_id"`
	// Phase is the leader's. With no leader it is that of a tailer that tries to become one, or else PhaseStopped.
	Phase Phase `json:"phase"`
	// Leader is nil if no leader is running.
	Leader *Instance `json:"leader"`
	// Standbys are the other running tailers, including those that are starting or retrying.
	Standbys []Instance `json:"standbys"`
	// LastSeen is the tailer that was last heard from. It is set only if none is running.
	LastSeen *Instance `json:"last_seen,omitempty"`
	// Self is the tailer that answers GET /status.
	Self *Instance `json:"self,omitempty"`
	// Incomplete is set if that tailer could not read the stored state, and says why. The rest is then only what it knows by itself.
	Incomplete string `json:"incomplete,omitempty"`

	// Paused is set while a pause is in force, whether or not a leader is running.
	Paused bool `json:"paused"`
	// Position is nil if none has been stored yet.
	Position *Position `json:"position"`
	// LagSeconds is the time since the moment up to which every change has been committed. It is nil if that is unknown.
	LagSeconds *float64 `json:"lag_seconds"`
	// LagBytes is the size of the binlog after Position. It is nil if MySQL could not be asked, and LagBytesError then says why.
	LagBytes      *uint64 `json:"lag_bytes"`
	LagBytesError string  `json:"lag_bytes_error,omitempty"`

	// WaitingCommands are the commands that no leader has carried out yet.
	WaitingCommands []string       `json:"waiting_commands"`
	SnapshotCounts  SnapshotCounts `json:"snapshot_counts"`
	Snapshots       []Snapshot     `json:"snapshots"`
}

// Phase says what a tailer is doing.
type Phase string

// The phases of a tailer.
const (
	PhaseStarting  Phase = "starting"
	PhaseStandby   Phase = "standby"
	PhaseStreaming Phase = "streaming"
	PhasePaused    Phase = "paused"
	PhaseRetrying  Phase = "retrying"
	PhaseStopped   Phase = "stopped"
)

// Instance is one tailer process.
type Instance struct {
	Host      string    `json:"host"`
	PID       int       `json:"pid"`
	StartedAt time.Time `json:"started_at"`
	// LeaderSince is zero unless this is the leader.
	LeaderSince time.Time `json:"leader_since,omitzero"`
	Phase       Phase     `json:"phase"`
	// Step is what a tailer that is starting or retrying does at the moment.
	Step string `json:"step,omitempty"`
	// Error is the fault after which the tailer retries or has stopped, or else says that its stream is stalled.
	Error string `json:"error,omitempty"`
	// SeenAt is when the tailer said all this.
	SeenAt time.Time `json:"seen_at"`
}

// Position is the point in the binlog before which every change has been committed.
type Position struct {
	File   string `json:"file"`
	Offset uint64 `json:"offset"`
	// GTIDs is empty for a server that has none.
	GTIDs string `json:"gtids,omitempty"`
}

// The values of [Snapshot.State].
const (
	SnapshotQueued     = snapshots.Queued
	SnapshotRunning    = snapshots.Running
	SnapshotComplete   = snapshots.Complete
	SnapshotCancelled  = snapshots.Cancelled
	SnapshotIncomplete = snapshots.Incomplete
)

// Snapshot is the progress of one table's snapshot.
type Snapshot struct {
	Database string `json:"database"`
	Table    string `json:"table"`
	State    string `json:"state"`
	// Rows have been sent so far. EstimatedRows is MySQL's estimate for the whole table, or 0 if there is none.
	Rows          int64   `json:"rows"`
	EstimatedRows int64   `json:"estimated_rows,omitempty"`
	RowsPerSecond float64 `json:"rows_per_second,omitempty"`
	// SecondsLeft is nil unless the snapshot is moving, and has yet to reach EstimatedRows.
	SecondsLeft *float64 `json:"seconds_left,omitempty"`
	// Waiting says why the snapshot is held up, or is incomplete.
	Waiting string `json:"waiting,omitempty"`
}

func snapshotsOf(tables []snapshots.Progress) []Snapshot {
	list := make([]Snapshot, len(tables))
	for i, table := range tables {
		list[i] = Snapshot{
			Database: table.Table.Database, Table: table.Table.Table, State: table.State,
			Rows: table.Rows, EstimatedRows: table.EstimatedRows, RowsPerSecond: table.RowsPerSecond, Waiting: table.Waiting,
		}
		list[i].estimateTimeLeft()
	}
	return list
}

func (s *Snapshot) name() binlog.TableName {
	return binlog.TableName{Database: s.Database, Table: s.Table}
}

func (s *Snapshot) estimateTimeLeft() {
	s.SecondsLeft = nil
	if s.State == SnapshotRunning && s.RowsPerSecond > 0 && s.EstimatedRows > s.Rows {
		s.SecondsLeft = new(float64(s.EstimatedRows-s.Rows) / s.RowsPerSecond)
	}
}

// SnapshotCounts has the number of tables in each state.
type SnapshotCounts struct {
	Complete   int `json:"complete"`
	Running    int `json:"running"`
	Queued     int `json:"queued"`
	Cancelled  int `json:"cancelled"`
	Incomplete int `json:"incomplete,omitempty"`
}

func countSnapshots(list []Snapshot) SnapshotCounts {
	byState := map[string]int{}
	for _, snapshot := range list {
		byState[snapshot.State]++
	}
	return SnapshotCounts{
		Complete:   byState[SnapshotComplete],
		Running:    byState[SnapshotRunning],
		Queued:     byState[SnapshotQueued],
		Cancelled:  byState[SnapshotCancelled],
		Incomplete: byState[SnapshotIncomplete],
	}
}

// maxLiveSnapshots bounds the snapshots whose figures go into an announcement and into the metrics.
const maxLiveSnapshots = 100

// runningSnapshots returns the first maxLiveSnapshots of those that are running.
func runningSnapshots(list []Snapshot) []Snapshot {
	var running []Snapshot
	for _, snapshot := range list {
		if snapshot.State == SnapshotRunning && len(running) < maxLiveSnapshots {
			running = append(running, snapshot)
		}
	}
	return running
}
