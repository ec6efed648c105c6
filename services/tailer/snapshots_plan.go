package tailer

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/cespare/xxhash/v2"

	"heaviside/binlog"
	"heaviside/binlog/snapshot"
	"heaviside/internal/owntables"
	"heaviside/internal/retry"
)

// planSnapshots queues the --snapshot tables that have not been sent, or all of them.
func (s *session) planSnapshots(all, renumbered bool) {
	if s.cfg.Replay {
		s.cp.Jobs, s.cp.Snapshotted = nil, nil
	}
	for _, table := range s.cfg.Snapshot {
		s.snapshots.tables = append(s.snapshots.tables, s.server.Name(table))
	}
	// A table that was dropped from the list has missed its DDL since. One whose
	// rules have changed lacks some rows or columns, or has some that must now go.
	s.cp.Snapshotted = slices.DeleteFunc(s.cp.Snapshotted, func(t sentTable) bool {
		return !slices.Contains(s.snapshots.tables, t.TableName) || t.RowRules != s.rowRules(t.TableName)
	})
	for _, j := range s.cp.Jobs {
		// Rows with no cursor are from a full scan, which has no key to resume at.
		stale := renumbered || j.Rows > 0 && j.Cursor.After == nil || j.RowRules != s.rowRules(j.TableName)
		if stale && s.endCause(j) == "" {
			j.restart()
		}
	}
	for _, table := range s.snapshots.tables {
		sent := slices.ContainsFunc(s.cp.Snapshotted, func(t sentTable) bool { return t.TableName == table })
		j := s.jobFor(table)
		if all || !sent && (j == nil || j.RequestID != 0) {
			s.queueSnapshot(table)
		}
	}
}

// rowRules stands for the options that decide which of a table's rows and columns are sent.
func (s *session) rowRules(table binlog.TableName) string {
	var entries []string
	for _, x := range s.exclusions {
		if x.Covers(table.Database, table.Table) {
			entries = append(entries, x.String())
		}
	}
	rules := s.cfg.Filter.RowRules(table.Database, table.Table)
	if len(entries) == 0 {
		return rules
	}
	slices.Sort(entries)
	return fmt.Sprintf("%s-%x", rules, xxhash.Sum64String(strings.Join(entries, "\x00")))
}

// reviewSnapshots refuses a --snapshot table that can never be sent, and queues one that may have been sent with rows missing.
func (s *session) reviewSnapshots(ctx context.Context) error {
	for _, table := range s.snapshots.tables {
		if cause := s.forbidden(table); cause != "" {
			return retry.Stopf("--snapshot names %s, but %s", table, cause)
		}
		if err := snapshot.RefuseView(ctx, s.server.DB, table); err != nil {
			return stopIfRefused(fmt.Errorf("snapshot %s: %w", table, err))
		}
	}
	if !s.cp.KeysChecked {
		if err := s.checkSentKeys(ctx); err != nil {
			return err
		}
	}
	s.snapshots.reviewed, s.cp.KeysChecked = true, true
	return nil
}

func (s *session) checkSentKeys(ctx context.Context) error {
	for _, table := range slices.Clone(s.cp.Snapshotted) {
		sound, err := snapshot.NewReader(s.server, snapshot.Request{TableName: table.TableName}).SortsLikeItsIndex(ctx)
		if err != nil {
			return stopIfRefused(err)
		}
		if !sound {
			s.cfg.Log.Info("an earlier release may have missed rows under this primary key, so the table is sent again", "table", table.String())
			s.queueSnapshot(table.TableName)
		}
	}
	return nil
}

// forbidden says why no row of a table may be sent even on request, or returns "".
func (s *session) forbidden(table binlog.TableName) string {
	switch {
	case s.cfg.Filter.Blacklisted(table.Database, table.Table):
		return "the filter blacklists it"
	case table.Database == s.server.Name(binlog.TableName{Database: s.cfg.SchemaDatabase}).Database:
		return "the tables of schema_database are never sent"
	case owntables.Contains(table.Table):
		return "Heaviside's own tables are never sent"
	default:
		return ""
	}
}

// endCause says why the configuration no longer allows a job, or returns "".
func (s *session) endCause(j *job) string {
	switch {
	case j.RequestID == 0 && !slices.Contains(s.snapshots.tables, j.TableName):
		return "it is no longer in --snapshot"
	case j.RequestID != 0 && !s.takesRequests():
		return "bootstrapper is none"
	default:
		return s.forbidden(j.TableName)
	}
}

// cancelJob ends a job for good. Its closing marker tells a mirror to stop waiting, and that the rows were not all sent.
func (s *session) cancelJob(ctx context.Context, j *job, cause string) error {
	s.cfg.Log.Warn("a snapshot is cancelled before its end", "table", j.String(), "cause", cause)
	j.ID = cmp.Or(j.ID, s.cp.LastJob) // it may have been about to start again
	return s.abandon(ctx, j)
}
