package snapshots

import (
	"context"
	"fmt"
	"slices"

	"heaviside/binlog/snapshot"
	"heaviside/internal/retry"
)

// ResumeOptions says what has happened between the stored state and this session.
type ResumeOptions struct {
	// SendAllAgain queues every --snapshot table, whether it has been sent or not.
	SendAllAgain bool
	// NewEpoch says that the marks are numbered afresh. A mirror then cannot match new rows to an earlier start marker.
	NewEpoch bool
}

// Resume compares the stored state with the configuration, and queues the --snapshot tables that must be sent.
// It does no I/O. Call [Scheduler.Validate] and [Scheduler.StartQueued] next.
func (s *Scheduler) Resume(opts ResumeOptions) {
	// A table that has left --snapshot misses its DDL from now on, so it must be sent again if it returns.
	// A table whose rules have changed lacks some rows or columns, or has some that must now go.
	s.state.Sent = slices.DeleteFunc(s.state.Sent, func(sent SentTable) bool {
		return !s.Follows(sent.TableName) || sent.RulesFingerprint != s.cfg.Rules.Fingerprint(sent.TableName)
	})
	for _, job := range s.state.Jobs {
		wasFullScan := job.Rows > 0 && job.Cursor.After == nil // a full scan has no key to resume at
		rulesChanged := job.RulesFingerprint != s.cfg.Rules.Fingerprint(job.TableName)
		mustRestart := opts.NewEpoch || wasFullScan || rulesChanged
		if mustRestart && s.whyCancelled(job) == "" {
			job.restart()
		}
	}
	for _, table := range s.tables {
		job := s.state.jobFor(table)
		underWay := job != nil && !job.Requested()
		needed := !underWay && !s.state.wasSent(table)
		if needed || opts.SendAllAgain {
			s.queue(table)
		}
	}
}

// Validate refuses a --snapshot table that can never be sent, and queues one that may have been sent with rows missing.
func (s *Scheduler) Validate(ctx context.Context) error {
	for _, table := range s.tables {
		if reason := s.cfg.Rules.WhyForbidden(table); reason != "" {
			return retry.Stopf("--snapshot names %s, but %s", table, reason)
		}
		if err := s.cfg.Server.RefuseView(ctx, table); err != nil {
			return stopIfRefusal(fmt.Errorf("snapshot %s: %w", table, err))
		}
	}
	if s.state.KeysChecked {
		return nil
	}
	if err := s.queueTablesWithUnsafeKeys(ctx); err != nil {
		return err
	}
	s.state.KeysChecked = true
	return nil
}

// queueTablesWithUnsafeKeys upgrades a checkpoint that lacks [State.KeysChecked]. The release that wrote it
// walked a table by comparing its key in SQL, which misses rows where that comparison does not follow the order of the index.
func (s *Scheduler) queueTablesWithUnsafeKeys(ctx context.Context) error {
	for _, sent := range slices.Clone(s.state.Sent) {
		reader := s.cfg.Server.NewReader(snapshot.Request{TableName: sent.TableName})
		safe, err := reader.SortsLikeItsIndex(ctx)
		if err != nil {
			return stopIfRefusal(err)
		}
		if !safe {
			s.cfg.Log.Info("an earlier release may have missed rows under this primary key, so the table is sent again", "table", sent.String())
			s.queue(sent.TableName)
		}
	}
	return nil
}
