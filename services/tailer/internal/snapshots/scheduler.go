// Package snapshots decides which tables the tailer snapshots, and weaves their rows into the binlog stream.
// Reading a table is the job of heaviside/binlog/snapshot, and bringing its rows up to date that of the package merge below it.
//
// A snapshot is a [Job]: a start marker, the table's rows in chunks, and an end marker. Jobs come from four places:
//
//   - --snapshot and --snapshot_once take tables by name or pattern: see [Selection], resume.go and ddl.go.
//   - A connector's snapshot.mode takes them for the initial snapshot: see [InitialTables].
//   - An operator's command asks for one snapshot: see commands.go.
//   - A row in Maxwell's bootstrap table does too. The [RequestPoller] turns such rows into jobs.
//
// The stream never waits for a snapshot's query. Each query is a task, which runs in a goroutine of its own (tasks.go).
// Its result waits until the stream has reached the point in the binlog at which it was read. The stream's goroutine then
// applies it, between two transactions. Only that goroutine changes any state.
//
// A job's first task inspects the table (attempt.go). The job then walks ranges of the primary key (walk.go),
// or scans the whole table (scan.go). dispatch.go decides whose task runs next.
//
// Cascading foreign keys change rows that the binlog does not have. cascades.go merges them into a job's rows,
// and interrupt.go deals with those that cannot be merged or sent.
//
// For a format that has no markers, initial.go joins the first jobs into one initial snapshot, and reserve.go finds its last row.
// ledger.go keeps it from repeating the rows that have come by the stream.
//
// Each table's progress is a record of its own, which the tailer commits together with the messages. So a restart resumes each range.
package snapshots

import (
	"cmp"
	"context"
	"log/slog"
	"slices"
	"time"

	"heaviside/binlog"
	"heaviside/binlog/catalog/schema"
	"heaviside/binlog/format"
	"heaviside/binlog/row"
	"heaviside/binlog/snapshot"
	"heaviside/binlog/snapshot/merge"
)

// Server is the MySQL server that has the tables.
type Server interface {
	NewReader(snapshot.Request) Reader
	// Tables lists the real tables that the account can see.
	Tables(context.Context) ([]binlog.TableName, error)
	// RefuseView returns [snapshot.ErrView] if the name is that of a view.
	RefuseView(context.Context, binlog.TableName) error
	// Name spells a table's name as the binlog does.
	Name(binlog.TableName) binlog.TableName
}

// Reader reads one table. [snapshot.Reader] documents the methods.
type Reader interface {
	Inspect(context.Context) (snapshot.Info, error)
	Walk(ctx context.Context, from snapshot.Cursor, since binlog.Point, maxRows int) (*snapshot.Chunk, error)
	Split(ctx context.Context, from snapshot.Cursor, parts int) ([]snapshot.Cursor, error)
	Scan(context.Context) (*snapshot.Scan, error)
	ScanAtRest(context.Context) (*snapshot.Scan, error)
	SortsLikeItsIndex(context.Context) (bool, error)
}

// Stream is the binlog stream. [binlog.Stream] documents the methods.
type Stream interface {
	Reached(binlog.Point) bool
	Coordinates() binlog.Point
	Wake()
}

// Catalog knows the captured tables as of the stream's position.
type Catalog interface {
	PrimaryKey(binlog.TableName) (columns []string, known bool)
	Definition(binlog.TableName) *schema.Table
}

// Rules is what the tailer's filter and column rules say about a table.
type Rules interface {
	// Fingerprint returns a short text that changes whenever other rows or values of the table would be sent.
	// DDL can change it too.
	Fingerprint(binlog.TableName) string
	// WhyForbidden says why no row of the table may be sent, even on request. It returns "" if rows may be sent.
	WhyForbidden(binlog.TableName) string
	// Vet may be called from any goroutine. It asks the server what is needed to tell whether the column rules fit a table
	// that the tailer's start has not checked. The stream's goroutine then calls whyUnfit, which returns "" if they do.
	Vet(context.Context, binlog.TableName) (whyUnfit func() string, err error)
	// ProtectsValues reports whether there is any column rule.
	ProtectsValues() bool
	// ProtectsKey reports whether the values of any of these columns must stay out of what is stored and logged.
	ProtectsKey(table binlog.TableName, key []string) bool
	// Seal encrypts such values, and Unseal decrypts them.
	Seal(plain []byte) []byte
	Unseal(sealed []byte) ([]byte, error)
	// WithoutValues takes what may be protected values out of a query's error, which is logged and stored. MySQL may quote a key.
	WithoutValues(error) error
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
	// Prepare does whatever is slow about a table's first message, such as creating its topic. Any goroutine may call it.
	Prepare(context.Context, binlog.TableName) error
	// PrepareAll does the same for many tables at once, as far as it can.
	PrepareAll(context.Context, []binlog.TableName)
	SendMarker(ctx context.Context, job *Job, table *row.Table, marker Marker) error
	// PrepareRows does whatever is slow about the rows of one shape, and returns the filter for them.
	// It may commit the batch, so it comes before the atomic step that sends them.
	PrepareRows(ctx context.Context, job *Job, table *row.Table) (RowTest, error)
	// SendRows sends those of the rows that pass the filter, and returns their number. It calls nextPlace once for each.
	SendRows(ctx context.Context, job *Job, table *row.Table, rows merge.Rows, nextPlace func() format.Place) (int64, error)
}

// RowTest reports whether a row passes the filter.
type RowTest func(*row.Image) (bool, error)

// Batch is the open batch of messages. The package batch documents the methods.
type Batch interface {
	Atomically(step func() error) error
	CommitBeforeWait(context.Context) error
}

// Config is a scheduler's set-up.
type Config struct {
	// Selection must spell its tables as the binlog does.
	Selection *Selection
	// Initial is nil for a format that has markers, and so has no initial snapshot.
	Initial InitialTables
	// TakesRequests says whether the bootstrap table is obeyed.
	TakesRequests bool
	// Readers is the number of connections that may read at once. RowsPerSecond caps their rate, unless it is 0.
	Readers, RowsPerSecond int
	SpillDir               string

	Server   Server
	Stream   Stream
	Catalog  Catalog
	Rules    Rules
	Cascades Cascades
	Output   Output
	Batch    Batch
	Log      *slog.Logger
	// WithAdvice adds the remedy to an error that the scheduler logs. Errors that it returns are left to the caller.
	WithAdvice func(error) error
}

// Scheduler runs the snapshot jobs of one session. One goroutine uses it: the one that reads the stream.
type Scheduler struct {
	cfg   Config
	state *State

	records map[binlog.TableName]*record
	// unsaved has the tables whose records the next commit must store, and unreported those whose state the next report must give.
	unsaved, unreported map[binlog.TableName]bool
	// unfollowed has the tables whose records have Unfollowed set.
	unfollowed map[binlog.TableName]bool
	// restUntil says when a table may be read again, after the stream has waited for it.
	restUntil map[binlog.TableName]time.Time

	// These jobs wait for their turn, in this order. The queues may also hold jobs that have since ended or been replaced.
	// The tables of --snapshot go before those of --snapshot_once, because a cache stands still until its table has been sent.
	urgent, afterDDL, once []*Job
	// initial is the queue of the initial snapshot's jobs, which are in none of those.
	initial []*Job
	// initialSince is where that snapshot began, if the stream had yet to come there. ledgers makes its jobs' ledgers.
	initialSince binlog.Point
	ledgers      merge.Ledgers
	// running are the jobs that have an attempt. The one that was served longest ago comes first.
	running []*Job
	// unannounced are the jobs whose start marker must be sent before any further change.
	unannounced []*Job

	tasks *taskRunner
	pace  pacer

	// request is the job that serves a bootstrap request, or nil.
	request *Job
	// requestFinished is set when a bootstrap request ends, until the RequestPoller has noticed.
	requestFinished bool
}

// New returns a scheduler that goes on from a tailer's stored state, and from the part of its checkpoint in state.
// Its queries run until ctx ends, or until [Scheduler.Close]. Call [Scheduler.Resume] next.
func New(ctx context.Context, cfg Config, state *State, stored map[string][]byte) (*Scheduler, error) {
	records, err := readRecords(state, stored)
	if err != nil {
		return nil, err
	}
	s := &Scheduler{
		cfg: cfg, state: state, records: records,
		unsaved: map[binlog.TableName]bool{}, unreported: map[binlog.TableName]bool{},
		unfollowed: map[binlog.TableName]bool{}, restUntil: map[binlog.TableName]time.Time{},
		tasks: newTaskRunner(ctx, cfg.Readers, cfg.Stream.Wake),
		pace:  pacer{rowsPerSecond: cfg.RowsPerSecond},

		ledgers: merge.Ledgers{SpillDir: cfg.SpillDir},
	}
	for table := range state.version1Records() {
		s.unsaved[table] = true
	}
	state.Version1Sent = nil
	state.Version1Jobs = nil
	return s, nil
}

// Close ends every query, and waits for their goroutines.
func (s *Scheduler) Close() {
	for _, job := range slices.Clone(s.running) {
		s.stop(job)
	}
	for _, table := range s.records {
		if table.Job != nil {
			table.Job.closeLedger()
		}
	}
	s.tasks.close()
}

// Follows reports whether --snapshot or --snapshot_once takes a table. The name is spelled as in the binlog.
func (s *Scheduler) Follows(table binlog.TableName) bool {
	return s.cfg.Selection.ModeOf(table) != Never
}

// Active reports whether any job may be queued or under way.
func (s *Scheduler) Active() bool {
	return len(s.running) > 0 || len(s.urgent) > 0 || len(s.afterDDL) > 0 || len(s.once) > 0 || len(s.initial) > 0 || s.tasks.outstanding > 0
}

// queue gives a table a new job, in place of its present one. Call [Scheduler.Announce] before the next change is sent.
// A bootstrap request that is replaced in this way is still in the bootstrap table, and gets its turn afterwards.
func (s *Scheduler) queue(job *Job) {
	table := s.recordOf(job.TableName)
	replaced := table.Job
	if replaced != nil {
		s.stop(replaced)
		replaced.closeLedger()
		job.Turn = cmp.Or(job.Turn, replaced.Turn) // the initial snapshot is not complete without this table
		if replaced == s.request {
			s.request = nil
		}
	}
	if !job.Requested() {
		if s.mustStartAtOnce(table) {
			job.startsAtOnce = true
			s.unannounced = append(s.unannounced, job)
		}
		*table = record{TableName: table.TableName, Unfollowed: table.Unfollowed}
	}
	table.Job = job
	s.enqueue(job)
}

// mustStartAtOnce reports whether the start marker of a table's next job cannot wait for that job's turn.
//
// A consumer may hold a copy that is now out of date, and the marker keeps it from showing later changes on top of that copy.
// But a table with no key gets its marker only as its scan begins, because its rows are counted from there on.
func (s *Scheduler) mustStartAtOnce(table *record) bool {
	if table.Job != nil && (table.Job.started() || table.Job.startsAtOnce) {
		return true
	}
	key, known := s.cfg.Catalog.PrimaryKey(table.TableName)
	hasNoKey := known && len(key) == 0
	mayHaveCopy := table.Outcome != "" || s.cfg.Selection.isNamed(table.TableName)
	return mayHaveCopy && !hasNoKey
}

func (s *Scheduler) enqueue(job *Job) {
	switch {
	case job.IsInitial():
		s.initial = append(s.initial, job)
	case job.Urgent:
		s.urgent = append(s.urgent, job)
	case s.cfg.Selection.ModeOf(job.TableName) == AfterDDL:
		s.afterDDL = append(s.afterDDL, job)
	default:
		s.once = append(s.once, job)
	}
	s.tasks.signal()
}

// isCurrent is false for a job that has ended or been replaced.
func (s *Scheduler) isCurrent(job *Job) bool { return s.jobOf(job.TableName) == job }

func (s *Scheduler) readerOf(job *Job) Reader {
	if job.reader == nil {
		job.reader = s.cfg.Server.NewReader(job.Request)
	}
	return job.reader
}

func newJob(table binlog.TableName) *Job { return &Job{Request: snapshot.Request{TableName: table}} }
