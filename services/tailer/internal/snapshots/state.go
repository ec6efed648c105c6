package snapshots

import (
	"heaviside/binlog"
	"heaviside/binlog/row"
	"heaviside/binlog/snapshot"
	"heaviside/binlog/snapshot/merge"
)

// State is the part of the tailer's checkpoint that is about snapshots. It is stored as JSON with every commit,
// so it holds nothing for each table. That is in the tables' own records.
type State struct {
	// Version1Sent and Version1Jobs are where a checkpoint of version 1 has its tables. [New] moves them into records.
	Version1Sent []version1Table `json:"snapshotted,omitempty"`
	// KeysChecked is false if the complete tables were sent by a release whose snapshots could miss rows under some primary keys.
	KeysChecked  bool           `json:"keys_checked,omitempty"`
	Version1Jobs []*version1Job `json:"jobs,omitempty"`
	// CascadesChecked is false if the tables were sent by a release that sent no cascades.
	CascadesChecked bool `json:"cascades_checked,omitempty"`
	// LastJobID is the id of the job that started last.
	LastJobID uint64 `json:"last_job,omitempty"`
	// AwaitsLast is set from the first row of an initial snapshot until its last.
	AwaitsLast bool `json:"awaits_last,omitempty"`
	// FinishedRequests has the bootstrap requests that are done, but not yet marked as complete in the bootstrap table.
	// It maps a request's id to its number of rows, or to rowsOfFailure.
	FinishedRequests map[int64]int64 `json:"finished,omitempty"`
}

// rowsOfFailure is stored in place of the number of rows, for a request that did not run to its end.
const rowsOfFailure = -1

// record is what is stored about one table's snapshots. A table has one if it has a job, or if an option takes it.
type record struct {
	binlog.TableName
	// Outcome is [Complete] or [Cancelled] once a table that an option takes needs no further snapshot. Otherwise it is empty.
	Outcome string `json:"outcome,omitempty"`
	// Rows is that of the job that had that outcome. RulesFingerprint is that of the rules in force, which may be later ones.
	Rows             int64  `json:"rows,omitempty"`
	RulesFingerprint string `json:"rules,omitempty"`
	// Outdated is set if DDL or new rules have changed the rows of a --snapshot_once table since its start marker.
	// Its mirrors are then not complete, and it is sent again if it moves to --snapshot.
	Outdated bool `json:"outdated,omitempty"`
	// Unfollowed says why the table's cascades are not sent, if it has any. Its mirrors are then not complete.
	Unfollowed string `json:"unfollowed,omitempty"`
	// Job is the snapshot that is queued or under way, or nil.
	Job *Job `json:"job,omitempty"`
}

// Job is a snapshot that is queued or under way. A table has at most one.
type Job struct {
	snapshot.Request
	// RequestID is the job's row in the bootstrap table, or 0.
	RequestID int64 `json:"request_id,omitempty"`
	// SealedWhere is stored in place of Where if there are column rules, since a condition may quote protected values.
	SealedWhere []byte `json:"sealed_where,omitempty"`
	// Comment is the request's comment, which goes into each message.
	Comment string `json:"comment,omitempty"`
	// Commanded is set if an operator's command asked for the job. Such a job needs no option that takes its table.
	Commanded bool `json:"commanded,omitempty"`
	// Urgent is set for a job that someone is waiting for, which goes ahead of the first snapshots of other tables.
	Urgent bool `json:"urgent,omitempty"`
	// Turn is the table's place in the initial snapshot, from 1. It is 0 for any other job.
	Turn int `json:"turn,omitempty"`
	// RulesFingerprint is the [Rules.Fingerprint] under which the job sends its rows.
	RulesFingerprint string `json:"row_rules,omitempty"`
	// ID numbers the snapshot in the marks of its messages. It is 0 until the start marker has been sent.
	ID uint64 `json:"id"`
	// Rows counts the rows sent since that marker.
	Rows int64 `json:"rows"`

	// Ranges are the parts of the primary key that an index walk has yet to send. A full scan has none, and cannot resume.
	Ranges []snapshot.Cursor `json:"ranges,omitempty"`
	// SealedRanges is stored in place of Ranges if they hold values that the column rules keep out of all topics.
	SealedRanges []byte `json:"sealed_ranges,omitempty"`

	// These three are stored only to be shown. See [Progress].
	EstimatedRows int64   `json:"estimated_rows,omitempty"`
	RowsPerSecond float64 `json:"rows_per_second,omitempty"`
	Waiting       string  `json:"waiting,omitempty"`

	// startsAtOnce is set if the start marker does not wait for the job's turn.
	startsAtOnce bool
	// needsQuietMoment is set once a scan has miscounted equal rows. The next must begin while the table is not being written.
	needsQuietMoment bool
	// interruptions counts how often a cascade has cost the job its work. interruptedAt locates the latest such cascade.
	interruptions int
	interruptedAt binlog.Point
	// ledger has the rows that the consumer has, for a job of the initial snapshot. It may be nil: see ledger.go.
	// rowsInLedger is how many of Rows it knows of. ledgerFailed is set once one has met an error.
	ledger       *merge.Ledger
	rowsInLedger int64
	ledgerFailed bool
	// reader is made when it is first needed. attempt is nil unless the job is among the scheduler's running ones.
	reader  Reader
	attempt *attempt
}

// Requested reports whether the job serves a row of the bootstrap table.
func (j *Job) Requested() bool { return j.RequestID != 0 }

// askedFor reports whether a person asked for this one job. Its failure is then no reason to stop the stream.
func (j *Job) askedFor() bool { return j.Requested() || j.Commanded }

func (j *Job) started() bool { return j.ID != 0 }

// tableWithKey is enough for the job's markers when the table's real shape is not at hand. key may be empty.
func (j *Job) tableWithKey(key []string) *row.Table {
	table := &row.Table{Database: j.Database, Name: j.Table, Named: true}
	for i, name := range key {
		table.Columns = append(table.Columns, row.Column{Name: name})
		table.PrimaryKey = append(table.PrimaryKey, i)
	}
	return table
}

// version1Table is a table that had been sent whole, in a checkpoint of version 1.
type version1Table struct {
	binlog.TableName
	RulesFingerprint string `json:"row_rules,omitempty"`
}

// version1Job is a job in a checkpoint of version 1, which walked its table as one range.
type version1Job struct {
	Job
	Cursor snapshot.Cursor `json:"cursor"`
}

// version1Records returns the records that a checkpoint of version 1 stands for.
func (s *State) version1Records() map[binlog.TableName]*record {
	records := map[binlog.TableName]*record{}
	for _, sent := range s.Version1Sent {
		records[sent.TableName] = &record{TableName: sent.TableName, Outcome: Complete, RulesFingerprint: sent.RulesFingerprint}
	}
	for _, old := range s.Version1Jobs {
		job := old.Job
		if old.Cursor.After != nil {
			job.Ranges = []snapshot.Cursor{old.Cursor}
		}
		if records[job.TableName] == nil {
			records[job.TableName] = &record{TableName: job.TableName}
		}
		records[job.TableName].Job = &job
	}
	return records
}
