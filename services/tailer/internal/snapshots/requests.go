package snapshots

import (
	"context"
	"maps"
	"slices"
	"time"

	"heaviside/binlog"
	"heaviside/binlog/snapshot"
	"heaviside/services/tailer/requests"
)

const (
	// pollEvery gives one visit a second, since an idle session polls every half second.
	pollEvery = 900 * time.Millisecond
	// pollTimeout is how long a visit to the bootstrap table may take for its writes, and again for its read.
	pollTimeout = 10 * time.Second
	// pauseAfterFailedPoll is how long that table's server is left alone after a failure.
	pauseAfterFailedPoll = 30 * time.Second
)

// RequestTable is Maxwell's bootstrap table. [requests.Store] documents the methods.
type RequestTable interface {
	Due(context.Context) ([]requests.Request, error)
	Started(ctx context.Context, id int64) error
	Progress(ctx context.Context, id, rows int64) error
	Complete(ctx context.Context, id, rows int64) error
	Refuse(ctx context.Context, id int64) error
}

// RequestPoller keeps the scheduler's jobs in step with the bootstrap table. It serves one request at a time.
//
// It also works for an account that may only read that table, because [State] remembers which requests are done.
// Its queries run in the background, so a slow server does not hold up the stream.
type RequestPoller struct {
	Scheduler *Scheduler
	Table     RequestTable
	// ReadOnly stops the poller from writing to the table.
	ReadOnly bool

	nextVisitAt time.Time
	// visiting gets the outcome of the visit that is under way. It is nil if there is none.
	visiting chan visitOutcome
}

// visitOutcome is what one visit to the bootstrap table has done and found.
type visitOutcome struct {
	// marked lists the finished requests that the table now shows as complete.
	marked  []int64
	pending []requests.Request
	err     error
}

// Poll starts or ends a job to match the last visit to the table, and begins the next visit if that is due. It does not wait.
// Everything that has been sent must be committed first, since a visit tells the table what is complete.
func (p *RequestPoller) Poll(ctx context.Context) error {
	s := p.Scheduler
	select {
	case outcome := <-p.visiting:
		p.visiting = nil
		// No visit begins in this call. The outcome may end a job, which must be committed before the table is told.
		return p.apply(ctx, outcome)
	default:
	}
	isDue := s.requestFinished || !time.Now().Before(p.nextVisitAt)
	if s.cfg.TakesRequests && isDue && p.visiting == nil {
		p.beginVisit()
	}
	return nil
}

func (p *RequestPoller) beginVisit() {
	s := p.Scheduler
	s.requestFinished = false
	p.nextVisitAt = time.Now().Add(pollEvery)

	finished := maps.Clone(s.state.FinishedRequests)
	var runningID, rows int64
	if s.request != nil {
		runningID = s.request.RequestID
		rows = s.request.Rows
	}
	visiting := make(chan visitOutcome, 1)
	p.visiting = visiting
	s.tasks.goroutines.Go(func() {
		var outcome visitOutcome
		if !p.ReadOnly {
			outcome.marked = p.write(s.tasks.ctx, finished, runningID, rows)
		}
		outcome.pending, outcome.err = p.read(s.tasks.ctx)
		visiting <- outcome
		s.tasks.wake()
	})
}

func (p *RequestPoller) read(ctx context.Context) ([]requests.Request, error) {
	ctx, cancel := context.WithTimeout(ctx, pollTimeout)
	defer cancel()
	return p.Table.Due(ctx)
}

// write marks the finished requests, and returns those that it could mark. It also stores the progress of
// the running one, unless runningID is 0. A write that fails is no error: the next visit tries it again.
func (p *RequestPoller) write(ctx context.Context, finished map[int64]int64, runningID, runningRows int64) (marked []int64) {
	ctx, cancel := context.WithTimeout(ctx, pollTimeout)
	defer cancel()
	for id, rows := range finished {
		var err error
		if rows == rowsOfFailure {
			err = p.Table.Refuse(ctx, id)
		} else {
			err = p.Table.Complete(ctx, id, rows)
		}
		if err == nil {
			marked = append(marked, id)
		}
	}
	if runningID == 0 {
		return marked
	}
	if err := p.Table.Started(ctx, runningID); err == nil {
		_ = p.Table.Progress(ctx, runningID, runningRows)
	}
	return marked
}

func (p *RequestPoller) apply(ctx context.Context, outcome visitOutcome) error {
	s := p.Scheduler
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	for _, id := range outcome.marked {
		delete(s.state.FinishedRequests, id)
	}
	if outcome.err != nil {
		s.cfg.Log.Warn("bootstrap requests cannot be read", "cause", outcome.err.Error())
		p.nextVisitAt = time.Now().Add(pauseAfterFailedPoll)
		return nil
	}
	running := s.request
	if running == nil {
		p.startNext(outcome.pending)
		return nil
	}
	stillWanted := slices.ContainsFunc(outcome.pending, func(request requests.Request) bool { return request.ID == running.RequestID })
	if stillWanted {
		return nil
	}
	s.cfg.Log.Info("a bootstrap request was withdrawn", "id", running.RequestID)
	return s.abandon(ctx, running)
}

// startNext takes up the first request that is not done, and whose table has no job.
func (p *RequestPoller) startNext(pending []requests.Request) {
	s := p.Scheduler
	for _, request := range pending {
		table := s.cfg.Server.Name(binlog.TableName{Database: request.Database, Table: request.Table})
		_, done := s.state.FinishedRequests[request.ID]
		if done || s.jobOf(table) != nil {
			continue
		}
		job := &Job{
			Request: snapshot.Request{TableName: table, Where: request.Where}, RequestID: request.ID, Comment: request.Comment, Urgent: true,
		}
		if reason := s.cfg.Rules.WhyForbidden(table); reason != "" {
			s.logRefusal(job, reason)
			s.noteFinishedRequest(job.RequestID, rowsOfFailure)
			return
		}
		s.queue(job)
		s.request = job
		p.nextVisitAt = time.Now() // to show the request as started
		return
	}
}
