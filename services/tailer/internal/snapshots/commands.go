package snapshots

import (
	"context"

	"heaviside/binlog"
)

// SendAgain queues a new snapshot of a table, in place of one that is under way. No option needs to take the table.
// If the table may not be sent, it returns the reason. It does not ask the server whether the table exists.
func (s *Scheduler) SendAgain(ctx context.Context, table binlog.TableName) (refusal string, err error) {
	table = s.cfg.Server.Name(table)
	if reason := s.cfg.Rules.WhyForbidden(table); reason != "" {
		return reason, nil
	}
	job := newJob(table)
	job.Commanded = true
	job.Urgent = true
	s.queue(job)
	return "", s.Announce(ctx)
}

// SendAllAgain queues a new snapshot of every table that --snapshot or --snapshot_once has taken.
func (s *Scheduler) SendAllAgain(ctx context.Context) error {
	for _, table := range sortedRecords(s.records) {
		if s.Follows(table.TableName) {
			s.queue(newJob(table.TableName))
		}
	}
	return s.Announce(ctx)
}

// Cancel ends a table's snapshot, if it has one that is queued or under way. A restart does not bring it back.
func (s *Scheduler) Cancel(ctx context.Context, table binlog.TableName) (found bool, err error) {
	job := s.jobOf(s.cfg.Server.Name(table))
	if job == nil {
		return false, nil
	}
	if err := s.cancel(ctx, job, "a command has cancelled it"); err != nil {
		return true, err
	}
	return true, s.sendReserve(ctx)
}

func (s *Scheduler) cancel(ctx context.Context, job *Job, reason string) error {
	s.cfg.Log.Warn("a snapshot is cancelled before its end", "table", job.String(), "cause", reason)
	return s.abandon(ctx, job)
}
