package snapshots

import (
	"context"
	"errors"
	"slices"
	"time"

	"heaviside/binlog"
	"heaviside/binlog/format"
	"heaviside/binlog/row"
	"heaviside/binlog/snapshot"
	"heaviside/binlog/snapshot/merge"
)

// attempt is what a running job holds beyond its stored progress. Whenever what it has read may be out of date,
// as after DDL, it is stopped and replaced. The new attempt inspects the table, and goes on from the stored progress if it can.
type attempt struct {
	job *Job
	// ctx ends when the attempt is stopped. The results of its tasks are then discarded.
	ctx     context.Context
	cancel  context.CancelFunc
	stopped bool

	pausedUntil time.Time
	inspecting  bool
	// At most one of walk and scan is set, once the table has been inspected.
	walk *walk
	scan *scan
	// held is the attempt's part of the initial snapshot's reserve. isRead is set once that has its last chunk.
	held   []*heldChunk
	isRead bool

	// The job's rate is measured from began, when it had sent rowsBefore.
	began      time.Time
	rowsBefore int64
}

func (s *Scheduler) newAttempt(job *Job) *attempt {
	a := &attempt{job: job}
	a.ctx, a.cancel = context.WithCancel(s.tasks.ctx)
	return a
}

func (a *attempt) isPaused(now time.Time) bool { return now.Before(a.pausedUntil) }

// readersWanted returns how many readers the attempt can keep busy.
func (a *attempt) readersWanted() int {
	switch {
	case a.isRead:
		return 0
	case a.walk != nil:
		return a.walk.readersWanted()
	default:
		return 1
	}
}

// current returns a chunk's rows as they are at the stream's position. A scan takes them as sent.
func (a *attempt) current(chunk *snapshot.Chunk) merge.Rows {
	if a.scan != nil {
		return a.scan.merger.Current(chunk.Table, chunk.Each)
	}
	return a.job.unsent(chunk.Table, a.walk.merger.Current(chunk.Table, chunk.At, chunk.Each))
}

// stop ends a job's attempt, if it has one, and makes room for another job.
func (s *Scheduler) stop(job *Job) {
	if job.attempt == nil {
		return
	}
	s.endAttempt(job.attempt)
	job.attempt = nil
	s.running = slices.DeleteFunc(s.running, func(other *Job) bool { return other == job })
}

// retry replaces a job's attempt, if it has one.
func (s *Scheduler) retry(job *Job) {
	if job.attempt == nil {
		return
	}
	s.endAttempt(job.attempt)
	job.attempt = s.newAttempt(job)
}

func (s *Scheduler) endAttempt(a *attempt) {
	a.stopped = true
	a.dropHeld()
	if a.scan != nil {
		s.closeView(a.scan)
		a.scan.merger.Close()
	}
	a.cancel()
	s.tasks.signal()
}

// startNextTask reports false if the attempt has no task that can start now.
func (s *Scheduler) startNextTask(a *attempt) bool {
	switch {
	case a.walk != nil:
		return s.startWalkTask(a)
	case a.scan != nil:
		return s.startScanTask(a)
	case a.inspecting || !s.tasks.hasConnection() || s.restsAfterWait(a) || s.waitsForCascades(a):
		return false
	default:
		s.startInspecting(a)
		return true
	}
}

// startInspecting looks at the table. Its result waits for the stream to catch up, so that no rows are read only to wait in a backlog.
func (s *Scheduler) startInspecting(a *attempt) {
	a.inspecting = true
	reader := s.readerOf(a.job)
	table := a.job.TableName
	requested := a.job.Requested()
	inspect := func(ctx context.Context) (result, error) {
		info, err := reader.Inspect(ctx)
		if err != nil {
			return result{}, err
		}
		whyUnfit := func() string { return "" }
		switch {
		case len(info.Table.Columns) == 0:
			// The table is missing.
		case requested:
			// A request may name any table, and one that is then refused must leave no topic behind. So none is prepared.
			whyUnfit, err = s.cfg.Rules.Vet(ctx, binlog.TableName{Database: info.Table.Database, Table: info.Table.Name})
		default:
			err = s.cfg.Output.Prepare(ctx, table)
		}
		apply := func(ctx context.Context) error {
			if reason := whyUnfit(); reason != "" {
				return s.refuse(ctx, a.job, reason)
			}
			return s.begin(ctx, a, info)
		}
		return result{at: info.At, apply: apply}, err
	}
	s.tasks.start(a, inspect, s.onFailure(a, func() { a.inspecting = false }))
}

// begin starts or resumes a job whose table has been inspected.
func (s *Scheduler) begin(ctx context.Context, a *attempt, info snapshot.Info) error {
	job := a.job
	isMissing := len(info.Table.Columns) == 0
	if job.askedFor() && !job.started() {
		// The server may know the table by another spelling than the request's.
		if reason := s.cfg.Rules.WhyForbidden(binlog.TableName{Database: info.Table.Database, Table: info.Table.Name}); reason != "" {
			return s.refuse(ctx, job, reason)
		}
		if isMissing {
			return s.refuseMissing(ctx, job, "it names no table that this account can read")
		}
	}
	if isMissing {
		if job.IsInitial() {
			s.cfg.Log.Warn("a table was dropped or renamed before the initial snapshot had sent it. "+
				"If it has another name now, send it with heaviside snapshot", "table", job.String())
		}
		return s.finishMissing(ctx, job)
	}

	walks := info.Walkable && !job.holdsUpStream()
	s.fitLedger(job, info, walks)
	resumes := walks && len(job.Ranges) > 0
	isUntouched := job.Rows == 0 && len(info.Table.PrimaryKey) > 0
	keepsItsMarker := job.started() && (resumes || isUntouched)
	if !keepsItsMarker {
		if err := s.start(ctx, job, info.Table); err != nil {
			return err
		}
	}
	s.setWaiting(job, "")
	job.EstimatedRows = info.Rows
	s.unsaved[job.TableName] = true
	a.began = time.Now()
	a.rowsBefore = job.Rows
	if walks {
		a.walk = newWalk(job, info.Identity)
	} else {
		job.Ranges = nil
		a.scan = &scan{info: info}
		s.resetMerger(a)
	}
	return nil
}

// sendChunk sends a running job's chunk, as it is now. The caller must store the matching progress in the same atomic step.
func (s *Scheduler) sendChunk(ctx context.Context, a *attempt, chunk *snapshot.Chunk, end tableEnd) error {
	job := a.job
	err := s.sendRows(ctx, job, chunk.Table, a.current(chunk), s.places(job, end))
	if seconds := time.Since(a.began).Seconds(); seconds > 0 {
		job.RowsPerSecond = float64(job.Rows-a.rowsBefore) / seconds
	}
	if !a.isPaused(time.Now()) {
		s.setWaiting(job, "")
	}
	return err
}

// sendRows sends rows of a job, and counts them.
func (s *Scheduler) sendRows(ctx context.Context, job *Job, table *row.Table, rows merge.Rows, nextPlace func() format.Place) error {
	sent, err := s.cfg.Output.SendRows(ctx, job, table, rows, nextPlace)
	job.Rows += sent
	if isWalking := job.attempt != nil && job.attempt.walk != nil; job.ledger != nil && !isWalking {
		job.rowsInLedger += sent
	}
	s.unsaved[job.TableName] = true
	return err
}

// Observe must be shown each row change just before it is sent. before is nil for an insert, and after for a delete.
// It may first send the old row, as a part of the table's snapshot.
func (s *Scheduler) Observe(ctx context.Context, table *row.Table, before, after *row.Image) error {
	if len(s.running) == 0 && len(s.initial) == 0 {
		return nil
	}
	job := s.jobOf(binlog.TableName{Database: table.Database, Table: table.Name})
	if job == nil {
		return nil
	}
	switch a := job.attempt; {
	case a == nil:
	case a.scan != nil:
		return s.observeInScan(ctx, a, table, before, after)
	case a.walk != nil && a.walk.merger != nil:
		a.walk.merger.Observe(s.cfg.Stream.Coordinates(), table, before, after)
	}
	if !job.IsInitial() {
		return nil
	}
	return s.observeInLedger(ctx, job, table, before, after)
}

// retryPause is how long a job waits after a query has failed.
const retryPause = 2 * time.Second

// onFailure returns what becomes of a task's error. undo makes the attempt ready to run the same task again.
func (s *Scheduler) onFailure(a *attempt, undo func()) func(error) result {
	return func(err error) result {
		return result{
			arrived: func() {
				if binlog.RefusedConnection(err) {
					s.tasks.lowerReaders()
				}
			},
			apply: func(ctx context.Context) error {
				undo()
				return s.handleFailure(ctx, a.job, s.cfg.Rules.WithoutValues(err))
			},
		}
	}
}

func (s *Scheduler) handleFailure(ctx context.Context, job *Job, err error) error {
	switch {
	case s.tasks.ctx.Err() != nil:
		return context.Cause(s.tasks.ctx)

	case errors.Is(err, snapshot.ErrRestart):
		s.cfg.Log.Info("the snapshot cannot go on from its cursor, so it starts again", "table", job.String())
		s.retry(job)
		job.Ranges = nil
		return nil

	case binlog.RefusedConnection(err) || !isRefusal(err):
		// If the server is gone, the stream finds that out for itself.
		s.pause(job, err)
		return nil

	case job.askedFor() && errors.Is(err, snapshot.ErrView):
		return s.refuseMissing(ctx, job, err.Error())

	case job.askedFor():
		// Anyone who can write to the bootstrap table can make a bad request. That must not stop the stream.
		return s.refuse(ctx, job, s.cfg.WithAdvice(err).Error())

	case errors.Is(err, snapshot.ErrView) && !s.cfg.Selection.isNamed(job.TableName):
		return s.finishMissing(ctx, job) // a view has taken the place of a table, and patterns pass over views

	default:
		return s.stopIfRefusal(job.TableName, err)
	}
}

func (s *Scheduler) pause(job *Job, cause error) {
	job.attempt.pausedUntil = time.Now().Add(retryPause)
	if job.Waiting != cause.Error() {
		s.cfg.Log.Warn("the snapshot waits, while the stream goes on", "table", job.String(), "cause", cause.Error())
	}
	s.setWaiting(job, cause.Error())
}

func (s *Scheduler) setWaiting(job *Job, reason string) {
	if job.Waiting != reason {
		job.Waiting = reason
		s.unsaved[job.TableName] = true
	}
}
