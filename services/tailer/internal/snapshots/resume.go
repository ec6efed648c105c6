package snapshots

import (
	"context"
	"fmt"
	"slices"

	"heaviside/binlog"
	"heaviside/binlog/snapshot"
	"heaviside/internal/retry"
)

// ResumeOptions says what has happened between the stored state and this session.
type ResumeOptions struct {
	// SendAllAgain queues every table that an option takes, whether it has been sent or not.
	SendAllAgain bool
	// NewEpoch says that the marks are numbered afresh. A mirror then cannot match new rows to an earlier start marker.
	NewEpoch bool
}

// Resume compares the stored state with the configuration and the server, and queues the tables that must be sent.
// It sends nothing, so that the caller can first report the tables' states.
// Call [Scheduler.SetUnfollowed] and [Scheduler.Start] next.
func (s *Scheduler) Resume(ctx context.Context, opts ResumeOptions) error {
	selected, err := s.selectedTables(ctx)
	if err != nil {
		return err
	}
	stored := sortedRecords(s.records)
	// The jobs that were under way go on before those that were only queued.
	for _, table := range stored {
		if table.Job != nil && table.Job.started() {
			s.resumeJob(table.Job, opts)
		}
	}
	for _, table := range stored {
		s.unreported[table.TableName] = true
		if !s.state.CascadesChecked {
			s.noteMissedCascades(table)
		}
		if table.Unfollowed != "" {
			s.unfollowed[table.TableName] = true
		}
		if table.Job != nil && !table.Job.started() {
			s.resumeJob(table.Job, opts)
		}
		if err := s.reviewOutcome(ctx, table, opts); err != nil {
			return err
		}
	}
	slices.SortFunc(s.initial, byTurn)
	s.state.KeysChecked = true
	s.state.CascadesChecked = true
	for _, table := range selected {
		if s.needsFirstSnapshot(table) {
			s.queue(newJob(table))
		}
	}
	return nil
}

// Start ends the stored jobs that the configuration no longer allows, and sends the start markers that are due.
func (s *Scheduler) Start(ctx context.Context) error {
	for _, table := range sortedRecords(s.records) {
		if table.Job == nil {
			continue
		}
		if err := s.endIfItCannotGoOn(ctx, table.Job); err != nil {
			return err
		}
	}
	if err := s.sendReserve(ctx); err != nil {
		return err
	}
	s.prepareQueued()
	return s.Announce(ctx)
}

func (s *Scheduler) endIfItCannotGoOn(ctx context.Context, job *Job) error {
	if reason := s.whyCancelled(job); reason != "" {
		return s.cancel(ctx, job, reason)
	}
	if job.SealedWhere == nil {
		return nil
	}
	// The request does not count as finished, so the RequestPoller takes it up afresh from the bootstrap table.
	s.cfg.Log.Info("a bootstrap request starts again, since its condition was stored under another key", "id", job.RequestID)
	s.request = nil
	return s.end(ctx, job, job.tableWithKey(nil), EndOfPart, "")
}

// prepareQueued readies the output for all the queued tables, in the background.
// Their live changes come long before their turns, and each table's first change would hold up the stream.
func (s *Scheduler) prepareQueued() {
	var tables []binlog.TableName
	for _, job := range slices.Concat(s.initial, s.afterDDL, s.once) {
		if s.isCurrent(job) {
			tables = append(tables, job.TableName)
		}
	}
	s.tasks.goroutines.Go(func() { s.cfg.Output.PrepareAll(s.tasks.ctx, tables) })
}

// selectedTables returns the tables that the options take. It refuses a name that can never be sent,
// and warns of an entry that matches nothing, which may be a misspelling or a table that is yet to be created.
func (s *Scheduler) selectedTables(ctx context.Context) ([]binlog.TableName, error) {
	selection := s.cfg.Selection
	selected := selection.names()
	if len(selected) == 0 && len(selection.patterns()) == 0 {
		return nil, nil
	}
	onServer, err := s.cfg.Server.Tables(ctx)
	if err != nil {
		return nil, fmt.Errorf("list the tables for snapshots: %w", err)
	}
	exists := map[binlog.TableName]bool{}
	for _, table := range onServer {
		exists[table] = true
	}
	for _, table := range selected {
		if reason := s.cfg.Rules.WhyForbidden(table); reason != "" {
			return nil, retry.Stopf("%s names %s, but %s", selection.Option(table), table, reason)
		}
		if exists[table] {
			continue
		}
		if err := s.cfg.Server.RefuseView(ctx, table); err != nil {
			return nil, s.stopIfRefusal(table, fmt.Errorf("snapshot %s: %w", table, err))
		}
		s.cfg.Log.Warn(selection.Option(table)+" names a table that this account cannot see, which counts as empty until it is created; "+
			"check its spelling and letter case", "table", table.String())
	}
	for _, pattern := range selection.patterns() {
		matched := slices.DeleteFunc(slices.Clone(onServer), func(table binlog.TableName) bool { return !selection.takes(pattern, table) })
		if len(matched) == 0 {
			s.cfg.Log.Warn("a snapshot pattern matches no table that this account can see and that the filter includes; "+
				"check its spelling and letter case", "pattern", pattern.String())
		}
		selected = append(selected, slices.SortedFunc(slices.Values(matched), binlog.TableName.Compare)...)
	}
	s.logPassedOver(onServer)
	return selected, nil
}

// resumeJob queues a stored job. One that cannot go on from where it was gets a new start marker.
func (s *Scheduler) resumeJob(job *Job, opts ResumeOptions) {
	s.unsealWhere(job)
	s.unsealRanges(job)
	if job.IsInitial() {
		s.resumeInitial(job)
	}
	job.Waiting = ""
	job.Urgent = job.Urgent || job.askedFor() // a checkpoint of version 1 does not say
	if job.Requested() {
		s.request = job
	}
	rulesChanged := job.RulesFingerprint != s.cfg.Rules.Fingerprint(job.TableName)
	// Under --snapshot_once, the job may have gone on across DDL for which --snapshot sends a table again.
	isOutdated := s.records[job.TableName].Outdated && !job.Requested() && s.cfg.Selection.ModeOf(job.TableName) == AfterDDL
	if job.started() && (opts.NewEpoch || opts.SendAllAgain || rulesChanged || isOutdated) {
		s.unannounced = append(s.unannounced, job)
	}
	s.enqueue(job)
}

// reviewOutcome queues a table again if its last snapshot no longer does, and forgets a table that no option takes any more.
func (s *Scheduler) reviewOutcome(ctx context.Context, table *record, opts ResumeOptions) error {
	if table.Outcome == "" {
		return nil
	}
	mode := s.cfg.Selection.ModeOf(table.TableName)
	if mode == Never {
		// The table misses its DDL from now on, so it must be sent again if it returns.
		s.recordOf(table.TableName).Outcome = ""
		if table.Job == nil {
			s.deleteRecord(table.TableName)
		}
		return nil
	}
	isComplete := table.Outcome == Complete
	// A table whose rules have changed lacks some rows or values, or has some that must now go.
	if fingerprint := s.cfg.Rules.Fingerprint(table.TableName); table.RulesFingerprint != fingerprint {
		s.recordOf(table.TableName).Outdated = true
		table.RulesFingerprint = fingerprint
	}
	sendAgain := opts.SendAllAgain || (isComplete && mode == AfterDDL && table.Outdated)
	if !sendAgain && isComplete && !s.state.KeysChecked {
		var err error
		sendAgain, err = s.mayLackRows(ctx, table.TableName)
		if err != nil {
			return err
		}
	}
	if sendAgain {
		s.queue(newJob(table.TableName))
	}
	return nil
}

// mayLackRows is for a checkpoint that lacks [State.KeysChecked]. The release that wrote it walked a table
// by comparing its key in SQL, which misses rows where that comparison does not follow the order of the index.
func (s *Scheduler) mayLackRows(ctx context.Context, table binlog.TableName) (bool, error) {
	safe, err := s.cfg.Server.NewReader(snapshot.Request{TableName: table}).SortsLikeItsIndex(ctx)
	if err != nil {
		return false, s.stopIfRefusal(table, err)
	}
	if !safe {
		s.cfg.Log.Info("an earlier release may have missed rows under this primary key, so the table is sent again", "table", table.String())
	}
	return !safe, nil
}

// whyCancelled says why the configuration no longer allows a job. It returns "" if the job may go on.
func (s *Scheduler) whyCancelled(job *Job) string {
	switch {
	case !job.askedFor() && job.IsInitial() && !s.isInInitial(job.TableName):
		return "it is no longer among the tables of the initial snapshot"
	case !job.askedFor() && !job.IsInitial() && !s.Follows(job.TableName):
		return "it is no longer in --snapshot or --snapshot_once"
	case job.Commanded && !s.cfg.Selection.captures(job.Database, job.Table):
		return "the filter leaves it out"
	case job.Requested() && !s.cfg.TakesRequests:
		return "bootstrapper is none"
	default:
		return s.cfg.Rules.WhyForbidden(job.TableName)
	}
}
