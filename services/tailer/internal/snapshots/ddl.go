package snapshots

import (
	"slices"

	"heaviside/binlog"
	"heaviside/binlog/catalog"
)

// NoteDDL queues the snapshots that a DDL statement calls for. Call [Scheduler.Announce] before the next row is sent.
func (s *Scheduler) NoteDDL(impact catalog.Impact) {
	rewritten := slices.Clip(impact.Rewritten)
	if len(impact.DroppedDatabases) > 0 {
		for _, table := range sortedRecords(s.records) {
			if slices.Contains(impact.DroppedDatabases, table.Database) {
				rewritten = append(rewritten, table.TableName)
			}
		}
	}
	// What has been read of these tables, and not yet sent, may be from before the statement.
	for _, table := range slices.Concat(rewritten, impact.Reshaped, impact.Appeared) {
		if job := s.jobOf(table); job != nil {
			s.retry(job)
		}
	}
	s.noteDDLInLedgers(slices.Concat(rewritten, impact.Appeared), impact.Reshaped)
	for _, table := range slices.Concat(rewritten, impact.Reshaped) {
		s.refreshFingerprint(table)
	}
	for _, table := range rewritten {
		s.noteRewritten(table)
	}
	s.logPassedOver(impact.Appeared)
	for _, table := range impact.Appeared {
		if s.needsFirstSnapshot(table) {
			s.queueUrgently(table)
		}
	}
}

// refreshFingerprint keeps the next start from taking the effect of DDL, such as a new protected column, for a change of the rules.
func (s *Scheduler) refreshFingerprint(table binlog.TableName) {
	known := s.records[table]
	if known == nil {
		return
	}
	fingerprint := s.cfg.Rules.Fingerprint(table)
	if known.Outcome != "" && known.RulesFingerprint != fingerprint {
		known.RulesFingerprint = fingerprint
		s.unsaved[table] = true
	}
	if job := known.Job; job != nil && job.RulesFingerprint != fingerprint {
		job.RulesFingerprint = fingerprint
		s.unsaved[table] = true
	}
}

func (s *Scheduler) noteRewritten(table binlog.TableName) {
	if s.records[table] == nil {
		return
	}
	switch s.cfg.Selection.ModeOf(table) {
	case AfterDDL:
		s.cfg.Log.Info("DDL may have changed rows, so the table is sent again", "table", table.String())
		s.queueUrgently(table)
	case Once:
		s.recordOf(table).Outdated = true // a snapshot that is under way goes on, since it may have taken hours
	case Never:
	}
}

// needsFirstSnapshot reports whether an option takes a table that has neither an outcome nor a job of its own.
func (s *Scheduler) needsFirstSnapshot(table binlog.TableName) bool {
	known := s.records[table]
	isNew := known == nil || (known.Outcome == "" && known.Job.Requested())
	return isNew && s.Follows(table) && s.cfg.Rules.WhyForbidden(table) == ""
}

func (s *Scheduler) queueUrgently(table binlog.TableName) {
	job := newJob(table)
	job.Urgent = true
	s.queue(job)
}
