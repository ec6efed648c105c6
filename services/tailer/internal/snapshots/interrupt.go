package snapshots

import (
	"context"
	"time"

	"heaviside/binlog"
)

// Some cascades interrupt a table's snapshot: those that no message can describe, and those that change its rows' keys.
// The snapshot then starts again, and under a steady flow of them it would never end. So a job that has been interrupted
// a few times reads its table in one full scan, and the next such cascade holds up the stream until that scan has been sent.
// A consumer then has the table as it was just before the cascade.
const (
	// maxInterruptions is how often a job loses its work before the stream waits for it.
	maxInterruptions = 2
	// maxStreamWait bounds that wait, which delays every other table too.
	maxStreamWait = 30 * time.Second
	// After such a wait, the table is not read for restPerWait times as long, and for at least minRest.
	restPerWait = 4
	minRest     = 500 * time.Millisecond
)

func (j *Job) holdsUpStream() bool { return j.interruptions >= maxInterruptions }

// FinishIfStarved must be called before any message of a transaction that interrupts the table's snapshot.
// If the snapshot has been interrupted too often, it sends the rest of it, and reports true if that succeeded.
func (s *Scheduler) FinishIfStarved(ctx context.Context, table binlog.TableName) (finished bool, err error) {
	a := s.attemptOf(table)
	if a == nil || a.scan == nil || !a.job.holdsUpStream() {
		return false, nil
	}
	began := time.Now()
	limited, cancel := context.WithTimeout(ctx, maxStreamWait)
	defer cancel()
	for s.canFinishNow(a) && limited.Err() == nil {
		if err := s.cfg.Batch.CommitBeforeWait(ctx); err != nil {
			return false, err
		}
		if err := s.advanceScan(ctx, limited, a); err != nil {
			return false, err
		}
	}
	if err := context.Cause(ctx); err != nil {
		return false, err
	}

	finished = !s.isCurrent(a.job)
	if limited.Err() != nil && !finished {
		s.retry(a.job)
		s.cfg.Log.Warn("a snapshot cannot finish, since cascades keep interrupting it, and the stream cannot wait for so many rows", "table", a.job.String())
	}
	if finished || limited.Err() != nil {
		s.restUntil[table] = time.Now().Add(max(restPerWait*time.Since(began), minRest))
	}
	return finished, nil
}

// canFinishNow reports whether a scan is being opened, or has a view from before the stream's position.
func (s *Scheduler) canFinishNow(a *attempt) bool {
	s.tasks.collect()
	switch state := a.scan; {
	case a.stopped:
		return false
	case state.view == nil:
		return state.busy && s.tasks.indexOfResult(a) < 0
	default:
		canAdvance := state.busy || s.tasks.hasSpareRoom() || s.tasks.indexOfResult(a) >= 0
		return canAdvance && s.cfg.Stream.Reached(state.view.Newest)
	}
}

// advanceScan applies a scan's next result, or else waits for one until limited ends.
// The results of other jobs stay in the queue, since they may need the stream to go on.
func (s *Scheduler) advanceScan(ctx, limited context.Context, a *attempt) error {
	needsPage := a.scan.accepted && !a.scan.busy && !a.scan.exhausted
	isPaced := needsPage && !s.pace.allows(time.Now())
	if needsPage && !isPaced && s.tasks.hasSpareRoom() {
		s.startPage(a)
	}
	if i := s.tasks.indexOfResult(a); i >= 0 {
		return s.applyResult(ctx, i)
	}
	var paced <-chan time.Time
	if isPaced {
		paced = time.After(time.Until(s.pace.next))
	}
	select {
	case ended := <-s.tasks.ended:
		s.tasks.take(ended)
	case <-paced:
	case <-limited.Done():
	}
	return nil
}

// Interrupt sends a table again from its start, because of a cascade in the transaction that is being sent.
// It sends the start marker at once.
func (s *Scheduler) Interrupt(ctx context.Context, table binlog.TableName, cause string) error {
	if job := s.jobOf(table); job != nil && !job.Requested() {
		return s.restart(ctx, job)
	}
	s.Invalidate(table, cause)
	return s.Announce(ctx)
}

// Invalidate queues a new snapshot of a table whose copies may have missed a cascade, in place of one that is under way.
// Call [Scheduler.Announce] before the next row is sent.
func (s *Scheduler) Invalidate(table binlog.TableName, cause string) {
	known := s.records[table]
	if known == nil || (known.Outcome == Cancelled && known.Job == nil) {
		return // an operator who has cancelled the snapshot wants the table left alone
	}
	if known.Job != nil && !known.Job.Requested() && !known.Job.started() {
		return
	}
	s.cfg.Log.Info("a cascade cannot be sent as a message, so the table is sent again", "table", table.String(), "cause", cause)
	s.queueUrgently(table)
}

// restart gives a job a new start marker. The job keeps its turn, and whatever it has that is from after this transaction.
func (s *Scheduler) restart(ctx context.Context, job *Job) error {
	if !job.started() {
		return s.Announce(ctx)
	}
	job.interruptedAt = s.cfg.Stream.Coordinates()
	job.closeLedger() // the cascade may have changed the rows that the consumer has
	switch a := job.attempt; {
	case a == nil:
	case a.scan != nil && !a.scan.accepted:
		s.fitLedger(job, a.scan.info, false)
		s.resetMerger(a)
	case a.scan != nil || a.walk != nil:
		job.interruptions++
		s.retry(job)
	}
	key, _ := s.cfg.Catalog.PrimaryKey(job.TableName)
	return s.sendStart(ctx, job, job.tableWithKey(key))
}

// restsAfterWait pauses an attempt, and reports true, if the stream has lately waited for its table.
func (s *Scheduler) restsAfterWait(a *attempt) bool {
	until := s.restUntil[a.job.TableName]
	if !time.Now().Before(until) {
		return false
	}
	a.pausedUntil = until
	s.setWaiting(a.job, "cascades that cannot be sent as messages keep changing the table, so it rests between snapshots")
	return true
}
