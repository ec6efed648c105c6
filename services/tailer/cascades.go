package tailer

import (
	"context"
	"log/slog"
	"maps"
	"slices"

	"heaviside/binlog"
	"heaviside/binlog/cascade"
	"heaviside/binlog/catalog"
	"heaviside/binlog/snapshot"
	"heaviside/services/tailer/internal/snapshots"
)

// cascadeFollower runs the engine that works out what cascading foreign keys do to the tables of --snapshot.
// It tells the snapshot scheduler which tables must be sent again, and which cannot be kept right. It is a [snapshots.Cascades].
type cascadeFollower struct {
	// engine is nil without --snapshot.
	engine    *cascade.Engine
	snapshots *snapshots.Scheduler
	server    *binlog.Server
	selection *snapshots.Selection
	log       *slog.Logger

	// unsure has the tables whose cascades the engine has just failed to work out, each with the reason.
	unsure map[binlog.TableName]string
	// unfollowed has the tables whose cascades cannot be followed at all, each with the reason.
	unfollowed map[binlog.TableName]string
	// sentOnce are the tables of --snapshot_once that have cascading keys.
	sentOnce []binlog.TableName
}

// newCascadeEngine reads the foreign keys that lead to the followed tables. known is [cascade.Config.Known].
func newCascadeEngine(
	ctx context.Context, cfg *Config, server *binlog.Server, followed func(binlog.TableName) bool, unsure func(binlog.TableName, string),
	known ...binlog.TableName,
) (*cascade.Engine, error) {
	return cascade.New(ctx, cascade.Config{
		Server:    server,
		Snapshots: snapshot.NewSource(server, cfg.SpillDir),
		Followed:  followed,
		Known:     known,
		Forbidden: func(table binlog.TableName) bool { return cfg.Filter.Blacklisted(table.Database, table.Table) },
		Unsure:    unsure,
		Log:       cfg.Log,
	})
}

func (s *session) newCascadeFollower(ctx context.Context) (f *cascadeFollower, err error) {
	cfg, server := s.cfg, s.server
	f = &cascadeFollower{
		server: server, selection: cfg.selectionOn(server), log: cfg.Log,
		unsure: map[binlog.TableName]string{}, sentOnce: s.findCascadesSentOnce(ctx),
	}
	if cfg.Snapshot.Empty() {
		return f, nil
	}
	stored, err := snapshots.ReadProgress(s.service.lastSnapshots)
	if err != nil {
		return nil, err
	}
	var known []binlog.TableName
	for _, progress := range stored {
		known = append(known, progress.Table)
	}
	noteUnsure := func(table binlog.TableName, reason string) { f.unsure[table] = reason }
	f.engine, err = newCascadeEngine(ctx, cfg, server, f.selection.FollowsCascades, noteUnsure, known...)
	return f, err
}

const sentOnceWarning = "a copy of a --snapshot_once table can go wrong, since only --snapshot sends cascades"

// findCascadesSentOnce returns the tables of --snapshot_once that have cascading keys, and warns of them at the first start.
// No message depends on the answer, so a failure is no reason to hold up the stream.
func (s *session) findCascadesSentOnce(ctx context.Context) []binlog.TableName {
	tables, err := cascadingTablesSentOnce(ctx, s.cfg, s.server)
	if err == nil && !s.service.hasStarted {
		var problems []binlog.Problem
		problems, err = unsentCascades(ctx, s.server, tables)
		warnOfProblems(s.cfg.Log, sentOnceWarning, problems)
	}
	if err != nil && ctx.Err() == nil {
		s.cfg.Log.Warn("the snapshot tables cannot be checked for cascading foreign keys", "cause", err.Error())
	}
	return tables
}

func (f *cascadeFollower) close() {
	if f.engine != nil {
		f.engine.Close()
	}
}

// openStream opens a stream that also has the changes of the tables at which cascades start, whatever the filter says.
func (f *cascadeFollower) openStream(
	ctx context.Context, server *binlog.Server, from binlog.Position, opts binlog.Options,
) (*binlog.Stream, error) {
	if f.engine == nil {
		return server.Open(ctx, from, opts)
	}
	stream, err := server.Open(ctx, from, f.engine.Widen(opts))
	if err == nil {
		f.engine.Start(stream)
	}
	return stream, err
}

// captures reports whether the engine needs a table's changes.
func (f *cascadeFollower) captures(database, table string) bool {
	return f.engine != nil && f.engine.Captures(database, table)
}

func (f *cascadeFollower) Affects(table binlog.TableName) bool {
	return f.engine != nil && f.engine.Affects(table)
}

func (f *cascadeFollower) Ready(table binlog.TableName) bool {
	return f.engine == nil || f.unfollowed[table] != "" || f.engine.Ready(table)
}

// poll lets the engine take in what it has read in the background. Call it between two transactions.
func (f *cascadeFollower) poll(ctx context.Context) error {
	if f.engine == nil {
		return nil
	}
	if err := f.engine.Poll(); err != nil || len(f.unsure) == 0 {
		return err
	}
	f.review()
	return f.snapshots.Announce(ctx)
}

// noteDDL must be given each DDL statement, with the changes that the catalogue made of it.
// Call [snapshots.Scheduler.Announce] before the next row is sent.
func (f *cascadeFollower) noteDDL(ctx context.Context, statement binlog.Statement, changes []catalog.Change) error {
	if f.engine != nil {
		if err := f.engine.Statement(statement); err != nil {
			return err
		}
	}
	for _, change := range changes {
		if err := f.reviewSentOnce(ctx, binlog.TableName(change.NewName)); err != nil {
			return err
		}
	}
	f.review()
	return nil
}

// reviewSentOnce updates f.sentOnce after DDL on a table, and warns if the table joins it.
func (f *cascadeFollower) reviewSentOnce(ctx context.Context, table binlog.TableName) error {
	if table.Table == "" || f.selection.ModeOf(table) != snapshots.Once {
		return nil
	}
	problems, err := unsentCascades(ctx, f.server, []binlog.TableName{table})
	if err != nil {
		return err
	}
	switch i := slices.Index(f.sentOnce, table); {
	case i < 0 && len(problems) > 0:
		f.sentOnce = append(f.sentOnce, table)
		warnOfProblems(f.log, sentOnceWarning, problems)
	case i >= 0 && len(problems) == 0:
		f.sentOnce = slices.Delete(f.sentOnce, i, i+1)
	}
	return nil
}

// review brings the scheduler up to date with the engine. Call [snapshots.Scheduler.Announce] before the next row is sent.
func (f *cascadeFollower) review() {
	f.findUnfollowed()
	f.snapshots.SetUnfollowed(f.unfollowed)
	for table, reason := range f.takeUnsure() {
		f.snapshots.Invalidate(table, reason)
	}
}

// takeUnsure empties f.unsure. It leaves out the tables that no new snapshot could put right.
func (f *cascadeFollower) takeUnsure() map[binlog.TableName]string {
	if len(f.unsure) == 0 {
		return nil
	}
	taken := maps.Clone(f.unsure)
	clear(f.unsure)
	maps.DeleteFunc(taken, func(table binlog.TableName, _ string) bool { return f.unfollowed[table] != "" })
	return taken
}

// findUnfollowed updates f.unfollowed, and warns of each table that has joined it.
func (f *cascadeFollower) findUnfollowed() {
	earlier := f.unfollowed
	f.unfollowed = map[binlog.TableName]string{}
	for _, table := range f.sentOnce {
		f.unfollowed[table] = snapshots.SentOnce
	}
	if f.engine == nil {
		return
	}
	var added []binlog.Problem
	for _, problem := range f.engine.Problems() {
		f.unfollowed[problem.Table] = problem.String()
		if earlier[problem.Table] == "" {
			added = append(added, problem.Problem)
		}
	}
	warnOfProblems(f.log, "a --snapshot table is not reported as complete, since its cascades cannot be followed", added)
}
