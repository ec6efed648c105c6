package snapshots

import (
	"encoding/json"

	"heaviside/binlog"
)

// The values of [Progress.State].
const (
	Queued    = "queued"
	Running   = "running"
	Complete  = "complete"
	Cancelled = "cancelled"
	// Incomplete is for a table of --snapshot that has been sent, but whose cascades cannot be followed.
	Incomplete = "incomplete"
)

// Progress says how far a table's latest snapshot has come.
type Progress struct {
	Table binlog.TableName
	State string
	// Rows counts the rows sent. EstimatedRows is how many the server thinks that the table has, or 0 if it has not been asked yet.
	Rows, EstimatedRows int64
	// RowsPerSecond is the mean rate of a running snapshot, since it started or last resumed.
	RowsPerSecond float64
	// Waiting says why the snapshot is held up, or is Incomplete. It is empty otherwise.
	Waiting string
}

// Progress returns the progress of each table, in the order of their names.
func (s *Scheduler) Progress() []Progress { return progressOf(s.records) }

// ReadProgress is [Scheduler.Progress] for a tailer's stored state, whose checkpoint is under the empty key.
func ReadProgress(stored map[string][]byte) ([]Progress, error) {
	state := new(State)
	if checkpoint := stored[""]; checkpoint != nil {
		if err := json.Unmarshal(checkpoint, state); err != nil {
			return nil, err
		}
	}
	records, err := readRecords(state, stored)
	return progressOf(records), err
}

func progressOf(records map[binlog.TableName]*record) []Progress {
	var all []Progress
	for _, table := range sortedRecords(records) {
		job := table.Job
		if job == nil {
			all = append(all, table.finalProgress())
			continue
		}
		state := Queued
		if job.started() {
			state = Running
		}
		all = append(all, Progress{
			Table: table.TableName, State: state, Rows: job.Rows,
			EstimatedRows: job.EstimatedRows, RowsPerSecond: job.RowsPerSecond, Waiting: job.Waiting,
		})
	}
	return all
}

// finalProgress is the progress of a table that has no job.
func (r *record) finalProgress() Progress {
	if r.Outcome == Complete && r.Unfollowed != "" && r.Unfollowed != SentOnce {
		return Progress{Table: r.TableName, State: Incomplete, Rows: r.Rows, Waiting: r.Unfollowed}
	}
	return Progress{Table: r.TableName, State: r.Outcome, Rows: r.Rows}
}
