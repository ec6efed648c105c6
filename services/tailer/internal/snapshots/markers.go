package snapshots

import (
	"context"
	"slices"

	"heaviside/binlog"
	"heaviside/binlog/row"
)

// StartQueued sends the start marker of each job that has none yet, and cancels the jobs that the configuration no longer allows.
func (s *Scheduler) StartQueued(ctx context.Context) error {
	// All the queries come before the first marker. A marker opens a Kafka transaction, which must not wait for MySQL.
	shapes, err := s.readShapesOfQueued(ctx)
	if err != nil {
		return err
	}
	for _, job := range slices.Clone(s.state.Jobs) {
		if reason := s.whyCancelled(job); reason != "" {
			err = s.cancel(ctx, job, reason)
		} else if !job.started() {
			err = s.start(ctx, job, shapes[job])
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// readShapesOfQueued returns the table of each job that needs a start marker. That marker's key has the table's primary key columns.
func (s *Scheduler) readShapesOfQueued(ctx context.Context) (map[*Job]*row.Table, error) {
	shapes := map[*Job]*row.Table{}
	for _, job := range s.state.Jobs {
		if job.started() || s.whyCancelled(job) != "" {
			continue
		}
		shape, err := s.readerOf(job).Shape(ctx)
		badRequest := job.Requested() && isRefusal(err)
		switch {
		case err == nil:
			shapes[job] = shape
		case badRequest || binlog.RefusedConnection(err):
			// The job's first read meets the same error, and then ends the request or waits.
			shapes[job] = job.tableWithoutColumns()
		default:
			return nil, stopIfRefusal(err)
		}
	}
	return shapes, nil
}

func (s *Scheduler) start(ctx context.Context, job *Job, table *row.Table) error {
	return s.cfg.Batch.Atomically(func() error {
		s.state.LastJobID++
		job.ID = s.state.LastJobID
		job.RulesFingerprint = s.cfg.Rules.Fingerprint(job.TableName)
		s.statesChanged = true
		if err := s.cfg.Output.SendMarker(ctx, job, table, Start); err != nil {
			return err
		}
		s.cfg.Log.Info("snapshot started", "table", job.String())
		return nil
	})
}

// finish ends a job that has sent its last chunk.
func (s *Scheduler) finish(ctx context.Context, job *Job, table *row.Table) error {
	marker := EndOfWholeTable
	if job.Where != "" {
		marker = EndOfPart
	}
	if err := s.end(ctx, job, table, marker); err != nil {
		return err
	}
	if job.Requested() {
		s.noteFinishedRequest(job.RequestID, job.Rows)
	} else {
		s.state.Sent = append(s.state.Sent, SentTable{TableName: job.TableName, RulesFingerprint: job.RulesFingerprint})
	}
	s.cfg.Log.Info("snapshot finished", "table", job.String(), "rows", job.Rows)
	return nil
}

// abandon ends a job before its last chunk. The end marker tells a mirror to stop waiting, and that some rows were not sent.
func (s *Scheduler) abandon(ctx context.Context, job *Job) error {
	if err := s.end(ctx, job, job.tableWithoutColumns(), EndOfPart); err != nil {
		return err
	}
	if job.Requested() {
		s.noteFinishedRequest(job.RequestID, rowsOfFailure)
	}
	return nil
}

// end sends a job's end marker and takes it off the queue.
func (s *Scheduler) end(ctx context.Context, job *Job, table *row.Table, marker Marker) error {
	return s.cfg.Batch.Atomically(func() error {
		if err := s.cfg.Output.SendMarker(ctx, job, table, marker); err != nil {
			return err
		}
		s.remove(job)
		return nil
	})
}

func (s *Scheduler) noteFinishedRequest(id, rows int64) {
	if s.state.FinishedRequests == nil {
		s.state.FinishedRequests = map[int64]int64{}
	}
	s.state.FinishedRequests[id] = rows
	s.requestFinished = true
}

// whyCancelled says why the configuration no longer allows a job. It returns "" if the job may go on.
func (s *Scheduler) whyCancelled(job *Job) string {
	switch {
	case !job.Requested() && !s.Follows(job.TableName):
		return "it is no longer in --snapshot"
	case job.Requested() && !s.cfg.TakesRequests:
		return "bootstrapper is none"
	default:
		return s.cfg.Rules.WhyForbidden(job.TableName)
	}
}

func (s *Scheduler) cancel(ctx context.Context, job *Job, reason string) error {
	s.cfg.Log.Warn("a snapshot is cancelled before its end", "table", job.String(), "cause", reason)
	if !job.started() {
		// The job was about to start again, so a mirror may still wait for its earlier run. The end marker needs some id.
		job.ID = s.state.LastJobID
	}
	return s.abandon(ctx, job)
}
