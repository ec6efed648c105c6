package snapshots

import (
	"context"
	"errors"
	"time"

	"heaviside/binlog/row"
	"heaviside/binlog/snapshot"
	"heaviside/binlog/snapshot/merge"
)

// maxAmbiguousViews is how often a scan opens another view, in the hope of a moment at which its table is not being written.
// The last of those views makes such a moment, by stopping the writers, if the account may.
const maxAmbiguousViews = 4

var errNoQuietMoment = errors.New("the table has equal rows and no key, so its scan needs a moment in which it is not written: " +
	"pause its writers briefly, give it a primary key, or grant LOCK TABLES if the account lacks it")

// scan is an attempt that reads the whole table in one query. It keeps a connection from the opening of its view to its end.
type scan struct {
	info   snapshot.Info
	merger *merge.Scan
	// view is nil until it has been opened. accepted is set once the stream has passed it, and pages may be read.
	view           *snapshot.Scan
	accepted       bool
	ambiguousViews int
	// busy is set while a task runs, and exhausted once the last page has been read.
	busy, exhausted bool
}

// resetMerger gives a scan that has not been accepted yet a merger that has seen no change. That must go with a start marker.
func (s *Scheduler) resetMerger(a *attempt) {
	state := a.scan
	if state.merger != nil {
		state.merger.Close()
	}
	if ledger := a.job.ledger; ledger != nil {
		state.merger = ledger.NewScan(len(state.info.Identity) > 0)
	} else {
		state.merger = merge.NewScan(state.info.Table, state.info.Identity, state.info.Virtual, s.cfg.SpillDir)
	}
	if state.view != nil {
		state.merger.Expect(state.view.At)
	}
}

func (s *Scheduler) startScanTask(a *attempt) bool {
	switch state := a.scan; {
	case state.busy || state.exhausted:
		return false
	case state.accepted:
		s.startPage(a)
		return true
	case state.view == nil && s.tasks.hasConnection():
		s.startView(a)
		return true
	default:
		return false
	}
}

func (s *Scheduler) startView(a *attempt) {
	state := a.scan
	state.busy = true
	openView := s.readerOf(a.job).Scan
	if state.ambiguousViews == maxAmbiguousViews || a.job.needsQuietMoment {
		openView = s.readerOf(a.job).ScanAtRest
	}
	open := func(ctx context.Context) (result, error) {
		began := time.Now()
		view, err := openView(ctx)
		if err != nil {
			return result{}, err
		}
		arrived := func() {
			state.busy = false
			state.view = view
			state.merger.Expect(view.At)
			s.tasks.connections++
		}
		took := time.Since(began)
		apply := func(context.Context) error { return s.acceptView(a, took) }
		return result{arrived: arrived, at: view.Newest, apply: apply, discard: view.Close}, nil
	}
	s.tasks.start(a, open, s.onFailure(a, func() { state.busy = false }))
}

// acceptView begins the scan, unless it is better to open another view. openingTook is how long this one took to open.
func (s *Scheduler) acceptView(a *attempt, openingTook time.Duration) error {
	state, view := a.scan, a.scan.view
	isAmbiguous := state.merger.Ambiguous(view.At, view.Newest)
	mayLackInterruption := a.job.interruptedAt.File != "" && view.At.Compare(a.job.interruptedAt) <= 0
	switch {
	case mayLackInterruption || !state.merger.CanMerge(view.At, view.Newest):
		state.ambiguousViews = min(state.ambiguousViews+1, maxAmbiguousViews)
		s.closeView(state)
		return nil
	case isAmbiguous && a.job.needsQuietMoment:
		s.closeView(state)
		s.pause(a.job, errNoQuietMoment)
		// Opening a table that is not InnoDB copies it while its writers wait, so they get most of the time.
		a.pausedUntil = a.pausedUntil.Add(4 * openingTook)
		return nil
	case isAmbiguous && state.ambiguousViews < maxAmbiguousViews:
		state.ambiguousViews++
		s.closeView(state)
		return nil
	default:
		state.accepted = true
		return state.merger.Begin(view.At, view.Newest)
	}
}

// closeView ends the scan's transaction, for which DDL on the table may be waiting.
func (s *Scheduler) closeView(state *scan) {
	if state.view == nil {
		return
	}
	state.view.Close()
	state.view = nil
	s.tasks.connections--
}

func (s *Scheduler) startPage(a *attempt) {
	state := a.scan
	state.busy = true
	view := state.view
	reserved := s.pace.reserve()
	readPage := func(context.Context) (result, error) {
		page, err := view.Next(reserved)
		if err != nil {
			return result{}, err
		}
		arrived := func() {
			s.pace.settle(reserved, page.Len())
			state.busy = false
			state.exhausted = page.Last
		}
		apply := func(ctx context.Context) error { return s.takePage(ctx, a, page) }
		return result{arrived: arrived, apply: apply, discard: page.Release}, nil
	}
	// The query cannot go on after an error, so the job needs a new attempt.
	s.tasks.startOnScan(a, readPage, s.onFailure(a, func() { s.retry(a.job) }))
}

// takePage sends a page, or adds it to the reserve.
func (s *Scheduler) takePage(ctx context.Context, a *attempt, page *snapshot.Chunk) error {
	if tableIsGone := len(page.Table.Columns) == 0; tableIsGone {
		page.Release()
		s.retry(a.job)
		return nil
	}
	passes, err := s.cfg.Output.PrepareRows(ctx, a.job, page.Table)
	if err != nil {
		page.Release()
		return err
	}
	if a.job.IsInitial() {
		s.hold(a, page, passes, page.Release)
		if page.Last {
			s.noteRead(a)
		}
		return nil
	}
	defer page.Release()
	return s.cfg.Batch.Atomically(func() error {
		if err := s.sendChunk(ctx, a, page, tableEnd{}); err != nil {
			return err
		}
		if s.restartIfMiscounted(a) || !page.Last {
			return nil
		}
		return s.finish(ctx, a.job, page.Table)
	})
}

// restartIfMiscounted replaces an attempt, and reports true, if it is a scan that cannot tell how many of some equal rows there are.
func (s *Scheduler) restartIfMiscounted(a *attempt) bool {
	if a.scan == nil || !a.scan.merger.Miscounted() {
		return false
	}
	s.cfg.Log.Info("equal rows changed just as the scan began, so the snapshot starts again", "table", a.job.String())
	a.job.needsQuietMoment = true
	s.retry(a.job)
	return true
}

// observeInScan sends the old row of a change first, if the scan has not come to it yet.
func (s *Scheduler) observeInScan(ctx context.Context, a *attempt, table *row.Table, before, after *row.Image) error {
	job := a.job
	sendBefore, err := a.scan.merger.Observe(s.cfg.Stream.Coordinates(), table, before, after)
	if err != nil {
		s.retry(job)
		s.giveUpLedger(job, err)
		s.pause(job, err)
		return nil
	}
	if !sendBefore {
		return nil
	}
	return s.sendOldRow(ctx, job, table, before)
}
