package snapshots

import (
	"slices"
	"strings"
	"time"

	"heaviside/binlog"
	"heaviside/binlog/snapshot/merge"
)

// Cascades is the part of the tailer that follows cascading foreign keys.
type Cascades interface {
	// Affects reports whether such a key can change the table's rows.
	Affects(binlog.TableName) bool
	// Ready is false while a cascade into the table could not be followed yet. A snapshot would then have to start again.
	Ready(binlog.TableName) bool
}

// SentOnce is the reason for [Scheduler.SetUnfollowed] that a table of --snapshot_once has.
const SentOnce = "the table is in --snapshot_once"

// checkReadyEvery is how often a job looks whether [Cascades.Ready] lets it begin.
const checkReadyEvery = 50 * time.Millisecond

// FollowsCascades reports whether --snapshot takes a table. The name is spelled as in the binlog.
func (s *Selection) FollowsCascades(table binlog.TableName) bool { return s.ModeOf(table) == AfterDDL }

// waitsForCascades pauses an attempt, and reports true, if it is too early to read its table.
func (s *Scheduler) waitsForCascades(a *attempt) bool {
	if s.cfg.Cascades.Ready(a.job.TableName) {
		return false
	}
	a.pausedUntil = time.Now().Add(checkReadyEvery)
	s.setWaiting(a.job, "the keys that its cascades pass through are being read")
	return true
}

// SetUnfollowed takes, for each table whose cascades are not sent, the reason. Such a table is not reported as complete.
// A table of --snapshot that is no longer among them is sent again. Call [Scheduler.Announce] before the next row is sent.
func (s *Scheduler) SetUnfollowed(reasons map[binlog.TableName]string) {
	for table := range s.unfollowed {
		if _, isStillUnfollowed := reasons[table]; isStillUnfollowed {
			continue
		}
		delete(s.unfollowed, table)
		if s.records[table] == nil {
			continue
		}
		known := s.recordOf(table)
		known.Unfollowed = ""
		switch {
		case !s.cfg.Selection.FollowsCascades(table):
			known.Outdated = true
		case known.mayHaveBeenSent():
			s.cfg.Log.Info("a copy may have missed cascades, so the table is sent again", "table", table.String())
			s.queue(newJob(table))
		}
	}
	for table, reason := range reasons {
		if known := s.records[table]; known != nil && known.Unfollowed != reason {
			s.recordOf(table).Unfollowed = reason
			s.unfollowed[table] = true
		}
	}
}

// mayHaveBeenSent reports whether a consumer may take its copy of the table for complete, now or when the running job ends.
func (r *record) mayHaveBeenSent() bool {
	return r.Outcome == Complete || (r.Job != nil && !r.Job.Requested() && r.Job.started())
}

// noteMissedCascades is for a checkpoint that lacks [State.CascadesChecked]. The release that wrote it sent no cascades.
// The next call of [Scheduler.SetUnfollowed] sends the tables again.
func (s *Scheduler) noteMissedCascades(table *record) {
	if table.mayHaveBeenSent() && s.cfg.Selection.FollowsCascades(table.TableName) && s.cfg.Cascades.Affects(table.TableName) {
		s.recordOf(table.TableName).Unfollowed = "an earlier release did not send them"
	}
}

// IsMerging reports whether rows of the table are on their way, so that [Scheduler.ObserveCascade] must be shown its cascades.
func (s *Scheduler) IsMerging(table binlog.TableName) bool {
	a := s.attemptOf(table)
	return a != nil && (a.scan != nil || (a.walk != nil && a.walk.merger != nil))
}

// ObserveCascade must be shown each cascade just before it is sent, while [Scheduler.IsMerging] is true.
func (s *Scheduler) ObserveCascade(table binlog.TableName, cascade *merge.Cascade) {
	if !s.IsMerging(table) {
		return
	}
	a := s.attemptOf(table)
	if a.walk != nil {
		a.walk.merger.ObserveCascade(s.cfg.Stream.Coordinates(), cascade)
	} else if err := a.scan.merger.ObserveCascade(s.cfg.Stream.Coordinates(), cascade); err != nil {
		s.retry(a.job)
		s.pause(a.job, err)
	}
}

// DropUnsentRows makes a table's job read again what it has not sent yet. It is for cascades that are too many to merge.
func (s *Scheduler) DropUnsentRows(table binlog.TableName) {
	if job := s.jobOf(table); job != nil {
		s.retry(job)
	}
}

// WouldLoseRows reports whether a cascade that updates a column would spoil the table's snapshot. That is so
// if the column identifies rows: a row could move to a part that has been read, and no message would have its other values.
func (s *Scheduler) WouldLoseRows(table binlog.TableName, column string) bool {
	job := s.jobOf(table)
	if job == nil || !job.started() {
		return false
	}
	var key []string
	switch a := job.attempt; {
	case a != nil && a.walk != nil:
		key = a.walk.key
	case a != nil && a.scan != nil:
		key = a.scan.info.Identity
	case len(job.Ranges) > 0:
		key, _ = s.cfg.Catalog.PrimaryKey(table)
	default:
		return false // the job has read nothing yet, or starts again anyway
	}
	return len(key) == 0 || slices.ContainsFunc(key, func(name string) bool { return strings.EqualFold(name, column) })
}

// attemptOf returns nil unless the table has a running job.
func (s *Scheduler) attemptOf(table binlog.TableName) *attempt {
	if job := s.jobOf(table); job != nil {
		return job.attempt
	}
	return nil
}
