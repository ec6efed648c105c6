package tailer

import (
	"context"
	"slices"
	"time"

	"heaviside/internal/marks"
	"heaviside/internal/progress"

	"heaviside/binlog"
	"heaviside/binlog/format/maxwell"
	"heaviside/binlog/row"
	"heaviside/binlog/snapshot"
)

// job is a snapshot that is under way. A table has one at a time.
type job struct {
	snapshot.Request
	// RequestID is the row in the bootstrap table, or 0 for a --snapshot table.
	RequestID int64  `json:"request_id,omitempty"`
	Comment   string `json:"comment,omitempty"`
	// RowRules stands for the filter's rules on the table's values and for its excluded columns, under which the job began.
	RowRules string `json:"row_rules,omitempty"`
	// ID is 0 until the start marker has been sent.
	ID     uint64          `json:"id"`
	Cursor snapshot.Cursor `json:"cursor"`
	Rows   int64           `json:"rows"`

	reader *snapshot.Reader
}

func (j *job) restart() { j.ID, j.Cursor, j.Rows = 0, snapshot.Cursor{}, 0 }

// nameOnly is a shape that is enough for the job's markers.
func (j *job) nameOnly() *row.Table {
	return &row.Table{Database: j.Database, Name: j.Table, Named: true}
}

// sentTable is a --snapshot table that has been sent whole.
type sentTable struct {
	binlog.TableName
	// RowRules is its job's.
	RowRules string `json:"row_rules,omitempty"`
}

type snapshotState struct {
	// tables are the --snapshot ones, spelled as in the binlog.
	tables []binlog.TableName
	// reviewed is set once the stored jobs have been compared with the configuration and the server.
	reviewed bool
	// chunk is the first job's. It waits for the stream to reach its place.
	chunk    *snapshot.Chunk
	readAt   time.Time
	polledAt time.Time
	// changed is set when the tables' states are not yet reported.
	changed bool
}

func (s *session) jobFor(table binlog.TableName) *job {
	if i := slices.IndexFunc(s.cp.Jobs, func(j *job) bool { return j.TableName == table }); i >= 0 {
		return s.cp.Jobs[i]
	}
	return nil
}

// queueSnapshot sends a --snapshot table afresh, before any other. A request
// that it displaces is still in the bootstrap table, and gets its turn afterwards.
func (s *session) queueSnapshot(table binlog.TableName) {
	s.dropChunk()
	s.dropJob(s.jobFor(table))
	s.cp.Jobs = slices.Insert(s.cp.Jobs, 0, &job{Request: snapshot.Request{TableName: table}})
	s.cp.Snapshotted = slices.DeleteFunc(s.cp.Snapshotted, func(t sentTable) bool { return t.TableName == table })
}

func (s *session) dropJob(j *job) {
	if slices.Index(s.cp.Jobs, j) == 0 {
		s.dropChunk()
	}
	s.cp.Jobs = slices.DeleteFunc(s.cp.Jobs, func(other *job) bool { return other == j })
	s.snapshots.changed = true
}

// dropChunk gives up what the first job has read ahead of its cursor.
func (s *session) dropChunk() {
	s.snapshots.chunk = nil
	if len(s.cp.Jobs) > 0 {
		s.readerFor(s.cp.Jobs[0]).Close()
	}
}

func (s *session) snapshotStates() map[string]progress.SnapshotState {
	states := map[string]progress.SnapshotState{}
	for _, table := range s.cp.Snapshotted {
		states[table.String()] = progress.SnapshotComplete
	}
	for _, j := range s.cp.Jobs {
		states[j.String()] = progress.SnapshotRunning
	}
	return states
}

func (s *session) readerFor(j *job) *snapshot.Reader {
	if j.reader == nil {
		j.reader = snapshot.NewReader(s.server, j.Request)
	}
	return j.reader
}

// beginJobs sends the start marker of each job that has none.
func (s *session) beginJobs(ctx context.Context) error {
	if !s.snapshots.reviewed {
		if err := s.reviewSnapshots(ctx); err != nil {
			return err
		}
	}
	// Every query comes before the first marker, so that no Kafka transaction is opened and then waits for the server.
	tables := map[*job]*row.Table{}
	for _, j := range s.cp.Jobs {
		if j.ID != 0 || s.endCause(j) != "" {
			continue
		}
		table, err := s.readerFor(j).Shape(ctx)
		switch {
		case err == nil:
			tables[j] = table
		case binlog.RefusedConnection(err), j.RequestID != 0 && refused(err): // its first read meets the same error, and deals with it
			tables[j] = j.nameOnly()
		default:
			return stopIfRefused(err)
		}
	}
	for _, j := range slices.Clone(s.cp.Jobs) {
		var err error
		if cause := s.endCause(j); cause != "" {
			err = s.cancelJob(ctx, j, cause)
		} else if j.ID == 0 {
			err = s.beginJob(ctx, j, tables[j])
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (s *session) beginJob(ctx context.Context, j *job, table *row.Table) error {
	s.cp.LastJob++
	j.ID, j.RowRules, s.snapshots.changed = s.cp.LastJob, s.rowRules(j.TableName), true
	if err := s.sendMarker(ctx, j, table, maxwell.BootstrapStart, false); err != nil {
		return err
	}
	s.cfg.Log.Info("snapshot started", "table", j.String())
	return nil
}

func (s *session) snapshotMark(j *job, whole bool) marks.Mark {
	if !s.cfg.Output.TableOnOnePartition() {
		return marks.Mark{} // the markers and rows are in no order, so they bracket nothing
	}
	return marks.Mark{Epoch: s.cp.Epoch, Snapshot: j.ID, End: whole}
}

func (s *session) sendMarker(ctx context.Context, j *job, table *row.Table, kind maxwell.Type, whole bool) error {
	p, err := s.newPlan(table)
	if err != nil {
		return err
	}
	return s.sendRow(ctx, p, &maxwell.Event{Type: kind, Time: time.Now().Unix(), Comment: j.Comment}, s.snapshotMark(j, whole))
}

// finishJob sends the closing marker. whole says that every row of the table was sent.
func (s *session) finishJob(ctx context.Context, j *job, table *row.Table, whole bool) error {
	if err := s.sendMarker(ctx, j, table, maxwell.BootstrapComplete, whole); err != nil {
		s.torn = true
		return err
	}
	s.dropJob(j)
	if j.RequestID != 0 {
		s.noteFinished(j.RequestID, j.Rows)
	} else if whole {
		s.cp.Snapshotted = append(s.cp.Snapshotted, sentTable{j.TableName, j.RowRules})
	}
	if j.Rows != failed {
		s.cfg.Log.Info("snapshot finished", "table", j.String(), "rows", j.Rows)
	}
	return nil
}
