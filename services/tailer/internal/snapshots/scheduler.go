// Package snapshots decides which tables the tailer snapshots, and weaves their rows into the binlog stream.
// Reading a table is the job of heaviside/binlog/snapshot.
//
// A snapshot is a [Job]: a start marker, the table's rows in chunks, and an end marker. Jobs come from two places:
//
//   - A table in --snapshot is sent at first sight, and again after DDL that may have changed its rows.
//   - A row in Maxwell's bootstrap table asks for one snapshot. The [RequestPoller] turns such rows into jobs.
//
// The [Scheduler] runs one job at a time. It reads a chunk while the stream stands still. The chunk names
// a point in the binlog, and waits until the stream has reached that point. Then it is sent, so it
// neither misses an older change nor overwrites a newer one.
//
// All progress is in [State], which the tailer commits together with the messages. So a restart resumes each job at its cursor.
package snapshots

import (
	"context"
	"log/slog"
	"slices"
	"time"

	"heaviside/binlog"
	"heaviside/binlog/row"
	"heaviside/binlog/snapshot"
	"heaviside/internal/progress"
)

// Server is the MySQL server that has the tables.
type Server interface {
	NewReader(snapshot.Request) Reader
	// RefuseView returns [snapshot.ErrView] if the name is that of a view.
	RefuseView(context.Context, binlog.TableName) error
	// Name spells a table's name as the binlog does.
	Name(binlog.TableName) binlog.TableName
}

// Reader reads one table. [snapshot.Reader] documents the methods.
type Reader interface {
	Shape(context.Context) (*row.Table, error)
	Read(ctx context.Context, from snapshot.Cursor) (*snapshot.Chunk, error)
	SortsLikeItsIndex(context.Context) (bool, error)
	Close()
}

// Rules is what the tailer's filter and exclude_columns say about a table.
type Rules interface {
	// Fingerprint returns a short text that changes whenever other rows or columns of the table would be sent.
	Fingerprint(binlog.TableName) string
	// WhyForbidden says why no row of the table may be sent, even on request. It returns "" if rows may be sent.
	WhyForbidden(binlog.TableName) string
}

// Marker is a message before or after a snapshot's rows.
type Marker int

const (
	// Start comes before the rows.
	Start Marker = iota
	// EndOfWholeTable says that every row was sent. A mirror may then delete the keys that were not among them.
	EndOfWholeTable
	// EndOfPart ends a snapshot that had a WHERE, or was cut short.
	EndOfPart
)

// Output sends a job's messages.
type Output interface {
	SendMarker(ctx context.Context, job *Job, table *row.Table, marker Marker) error
	// SendRows sends the chunk's rows that pass the filter, and returns their number.
	SendRows(ctx context.Context, job *Job, chunk *snapshot.Chunk) (int64, error)
}

// Batch is the open batch of messages. The package batch documents the methods.
type Batch interface {
	Atomically(step func() error) error
	CommitBeforeWait(context.Context) error
}

// Config is a scheduler's set-up.
type Config struct {
	// Tables are the tables in --snapshot.
	Tables []binlog.TableName
	// TakesRequests says whether the bootstrap table is obeyed.
	TakesRequests bool

	Server Server
	Rules  Rules
	Output Output
	Batch  Batch
	Log    *slog.Logger
	// WithAdvice adds the remedy to an error that the scheduler logs. Errors that it returns are left to the caller.
	WithAdvice func(error) error
}

// Scheduler runs the snapshot jobs of one session. One goroutine uses it: the one that reads the stream.
type Scheduler struct {
	cfg   Config
	state *State
	// tables is cfg.Tables, spelled as in the binlog.
	tables []binlog.TableName

	// waiting is the first job's next chunk. It has been read, and waits for the stream to reach its point.
	waiting *snapshot.Chunk
	// nextReadAt postpones the next read after one that found the table busy.
	nextReadAt time.Time

	// statesChanged is set when a job starts or ends, until TakeStatesChanged.
	statesChanged bool
	// requestFinished is set when a bootstrap request ends, until the RequestPoller has noticed.
	requestFinished bool
}

// New returns a scheduler that keeps its progress in state. Call [Scheduler.Resume] next.
func New(cfg Config, state *State) *Scheduler {
	s := &Scheduler{cfg: cfg, state: state}
	for _, table := range cfg.Tables {
		s.tables = append(s.tables, cfg.Server.Name(table))
	}
	return s
}

// Follows reports whether a table is in --snapshot. The name is spelled as in the binlog.
func (s *Scheduler) Follows(table binlog.TableName) bool { return slices.Contains(s.tables, table) }

// Active reports whether any job is queued or under way.
func (s *Scheduler) Active() bool { return len(s.state.Jobs) > 0 }

// States returns the state of each table that has a snapshot, by "database.table".
func (s *Scheduler) States() map[string]progress.SnapshotState {
	states := map[string]progress.SnapshotState{}
	for _, table := range s.state.Sent {
		states[table.String()] = progress.SnapshotComplete
	}
	for _, job := range s.state.Jobs {
		states[job.String()] = progress.SnapshotRunning
	}
	return states
}

// TakeStatesChanged reports whether a job has started or ended since the last call.
func (s *Scheduler) TakeStatesChanged() bool {
	changed := s.statesChanged
	s.statesChanged = false
	return changed
}

// QueueRewritten queues a new snapshot of each --snapshot table whose rows the
// DDL statement may have changed. Call [Scheduler.StartQueued] before the next row is sent.
func (s *Scheduler) QueueRewritten(statement binlog.Statement) {
	for _, table := range s.tables {
		if statement.Rewrites(table) {
			s.cfg.Log.Info("DDL may have changed rows, so the table is sent again", "table", table.String())
			s.queue(table)
		}
	}
}

// queue puts a new job for a --snapshot table ahead of all others, in place of the table's present job.
// A bootstrap request that is replaced in this way is still in the bootstrap table, and gets its turn afterwards.
func (s *Scheduler) queue(table binlog.TableName) {
	s.discardReadAhead()
	s.remove(s.state.jobFor(table))
	s.state.Jobs = slices.Insert(s.state.Jobs, 0, &Job{Request: snapshot.Request{TableName: table}})
	s.state.Sent = slices.DeleteFunc(s.state.Sent, func(sent SentTable) bool { return sent.TableName == table })
}

// remove takes a job off the queue. The job may be nil.
func (s *Scheduler) remove(job *Job) {
	if slices.Index(s.state.Jobs, job) == 0 {
		s.discardReadAhead()
	}
	s.state.Jobs = slices.DeleteFunc(s.state.Jobs, func(other *Job) bool { return other == job })
	s.statesChanged = true
}

// discardReadAhead drops whatever the first job has read beyond its cursor.
func (s *Scheduler) discardReadAhead() {
	s.waiting = nil
	if s.Active() {
		s.readerOf(s.state.Jobs[0]).Close()
	}
}

func (s *Scheduler) readerOf(job *Job) Reader {
	if job.reader == nil {
		job.reader = s.cfg.Server.NewReader(job.Request)
	}
	return job.reader
}
