package snapshots

import (
	"slices"

	"heaviside/binlog"
	"heaviside/binlog/row"
	"heaviside/binlog/snapshot"
)

// State is the part of the tailer's checkpoint that is about snapshots. It is stored as JSON.
type State struct {
	// Sent lists the --snapshot tables that have been sent whole.
	Sent []SentTable `json:"snapshotted,omitempty"`
	// KeysChecked is false if the tables in Sent were sent by a release whose snapshots could miss rows under some primary keys.
	KeysChecked bool `json:"keys_checked,omitempty"`
	// Jobs are the snapshots under way. Only the first one is being read.
	Jobs []*Job `json:"jobs,omitempty"`
	// LastJobID is the id of the job that started last.
	LastJobID uint64 `json:"last_job,omitempty"`
	// FinishedRequests has the bootstrap requests that are done, but not yet marked as complete in the bootstrap table.
	// It maps a request's id to its number of rows, or to rowsOfFailure.
	FinishedRequests map[int64]int64 `json:"finished,omitempty"`
}

// rowsOfFailure is stored in place of the number of rows, for a request that did not run to its end.
const rowsOfFailure = -1

// SentTable is a --snapshot table that has been sent whole.
type SentTable struct {
	binlog.TableName
	// RulesFingerprint is the [Rules.Fingerprint] under which it was sent.
	RulesFingerprint string `json:"row_rules,omitempty"`
}

// Job is a snapshot that is queued or under way. A table has at most one.
type Job struct {
	snapshot.Request
	// RequestID is the job's row in the bootstrap table, or 0 for a --snapshot table.
	RequestID int64 `json:"request_id,omitempty"`
	// Comment is the request's comment, which goes into each message.
	Comment string `json:"comment,omitempty"`
	// RulesFingerprint is the [Rules.Fingerprint] under which the job started.
	RulesFingerprint string `json:"row_rules,omitempty"`
	// ID numbers the snapshot in the marks of its messages. It is 0 until the start marker has been sent.
	ID uint64 `json:"id"`
	// Cursor is how far the table has been sent, and Rows how many rows that was.
	Cursor snapshot.Cursor `json:"cursor"`
	Rows   int64           `json:"rows"`

	// reader is made when it is first needed.
	reader Reader
}

// Requested reports whether the job serves a row of the bootstrap table, and not --snapshot.
func (j *Job) Requested() bool { return j.RequestID != 0 }

func (j *Job) started() bool { return j.ID != 0 }

// restart makes the job send a new start marker, and then every row again.
func (j *Job) restart() {
	j.ID = 0
	j.Cursor = snapshot.Cursor{}
	j.Rows = 0
}

// tableWithoutColumns is enough for the job's markers when the table's real shape cannot be read.
func (j *Job) tableWithoutColumns() *row.Table {
	return &row.Table{Database: j.Database, Name: j.Table, Named: true}
}

// jobFor returns the table's job, or nil.
func (s *State) jobFor(table binlog.TableName) *Job {
	return s.findJob(func(job *Job) bool { return job.TableName == table })
}

func (s *State) findJob(match func(*Job) bool) *Job {
	if i := slices.IndexFunc(s.Jobs, match); i >= 0 {
		return s.Jobs[i]
	}
	return nil
}

func (s *State) wasSent(table binlog.TableName) bool {
	return slices.ContainsFunc(s.Sent, func(sent SentTable) bool { return sent.TableName == table })
}
