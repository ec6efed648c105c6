package snapshots

import (
	"context"

	"heaviside/binlog/row"
)

// Announce sends the start markers that cannot wait for their jobs' turns. It needs no query.
func (s *Scheduler) Announce(ctx context.Context) error {
	jobs := s.unannounced
	s.unannounced = nil
	for _, job := range jobs {
		if !s.isCurrent(job) {
			continue
		}
		// The marker's Kafka key has the names of the primary key's columns.
		key, _ := s.cfg.Catalog.PrimaryKey(job.TableName)
		if err := s.start(ctx, job, job.tableWithKey(key)); err != nil {
			return err
		}
	}
	return nil
}

// start is sendStart with a line in the log.
func (s *Scheduler) start(ctx context.Context, job *Job, table *row.Table) error {
	if err := s.sendStart(ctx, job, table); err != nil {
		return err
	}
	s.cfg.Log.Info("snapshot started", "table", job.String())
	return nil
}

// sendStart sends a start marker. Whatever the job has sent before no longer counts, unless its ledger keeps it from being repeated.
func (s *Scheduler) sendStart(ctx context.Context, job *Job, table *row.Table) error {
	s.warnOfRepeats(job)
	return s.cfg.Batch.Atomically(func() error {
		s.state.LastJobID++
		job.ID = s.state.LastJobID
		job.Rows = job.rowsInLedger
		job.Ranges = nil
		job.RulesFingerprint = s.cfg.Rules.Fingerprint(job.TableName)
		s.unsaved[job.TableName] = true
		if !job.Requested() {
			s.records[job.TableName].Outdated = false
		}
		return s.cfg.Output.SendMarker(ctx, job, table, Start)
	})
}

// finish ends a job that has sent its last chunk.
func (s *Scheduler) finish(ctx context.Context, job *Job, table *row.Table) error {
	marker := EndOfWholeTable
	if job.Where != "" {
		marker = EndOfPart
	}
	outcome := Complete
	if job.Requested() {
		outcome = "" // a request leaves the table's own outcome as it was
		s.noteFinishedRequest(job.RequestID, job.Rows)
	}
	s.cfg.Log.Info("snapshot finished", "table", job.String(), "rows", job.Rows)
	return s.end(ctx, job, table, marker, outcome)
}

// finishMissing ends the job of a table that does not exist. Its snapshot is empty, so that every copy is emptied too.
func (s *Scheduler) finishMissing(ctx context.Context, job *Job) error {
	return s.cfg.Batch.Atomically(func() error {
		table := job.tableWithKey(nil)
		if !job.IsInitial() && (!job.started() || job.Rows > 0) {
			if err := s.start(ctx, job, table); err != nil {
				return err
			}
		}
		if err := s.finish(ctx, job, table); err != nil {
			return err
		}
		// Only a name in --snapshot stands for a table that is missing. For any other, the next table with that name is a new one.
		selection := s.cfg.Selection
		isKept := selection.isNamed(job.TableName) && selection.ModeOf(job.TableName) == AfterDDL
		if !isKept && !job.Requested() {
			s.deleteRecord(job.TableName)
		}
		return nil
	})
}

// refuse ends a job that a person asked for, and that cannot be done.
func (s *Scheduler) refuse(ctx context.Context, job *Job, reason string) error {
	s.logRefusal(job, reason)
	return s.abandon(ctx, job)
}

// refuseMissing is refuse for a name that no real table has.
// A command then leaves no outcome behind, which would keep a later table with that name from being sent.
func (s *Scheduler) refuseMissing(ctx context.Context, job *Job, reason string) error {
	if err := s.refuse(ctx, job, reason); err != nil {
		return err
	}
	if job.Commanded {
		s.deleteRecord(job.TableName)
	}
	return nil
}

func (s *Scheduler) logRefusal(job *Job, reason string) {
	if job.Requested() {
		s.cfg.Log.Warn("a bootstrap request was refused", "id", job.RequestID, "table", job.String(), "cause", reason)
	} else {
		s.cfg.Log.Warn("a snapshot that a command asked for was refused", "table", job.String(), "cause", reason)
	}
}

// abandon ends a job before its last chunk. The end marker tells a mirror to stop waiting, and that some rows were not sent.
func (s *Scheduler) abandon(ctx context.Context, job *Job) error {
	outcome := Cancelled
	if job.Requested() {
		outcome = ""
		s.noteFinishedRequest(job.RequestID, rowsOfFailure)
	}
	return s.end(ctx, job, job.tableWithKey(nil), EndOfPart, outcome)
}

// end sends a job's end marker if it has sent its start marker, and gives its table the outcome unless that is empty.
func (s *Scheduler) end(ctx context.Context, job *Job, table *row.Table, marker Marker, outcome string) error {
	return s.cfg.Batch.Atomically(func() error {
		if job.started() {
			if err := s.cfg.Output.SendMarker(ctx, job, table, marker); err != nil {
				return err
			}
		}
		s.stop(job)
		job.closeLedger()
		ended := s.recordOf(job.TableName)
		ended.Job = nil
		if outcome != "" {
			ended.Outcome = outcome
			ended.Rows = job.Rows
			ended.RulesFingerprint = job.RulesFingerprint
		}
		if outcome == Cancelled {
			ended.RulesFingerprint = s.cfg.Rules.Fingerprint(job.TableName) // a job that never started has none
		}
		if ended.Outcome == "" || !s.Follows(job.TableName) {
			s.deleteRecord(job.TableName)
		}
		return nil
	})
}

func (s *Scheduler) noteFinishedRequest(id, rows int64) {
	if s.state.FinishedRequests == nil {
		s.state.FinishedRequests = map[int64]int64{}
	}
	s.state.FinishedRequests[id] = rows
	s.request = nil
	s.requestFinished = true
}
