package tailer

import (
	"context"
	"fmt"
	"log/slog"
	"slices"

	"heaviside/binlog"
	"heaviside/internal/sumup"
	"heaviside/services/tailer/internal/snapshots"
)

// CascadeCheck says what cascading foreign keys mean for the tables that a tailer captures.
type CascadeCheck struct {
	// Followed are the tables of --snapshot whose cascades are sent.
	Followed []binlog.TableName
	// Faults are what keeps the copy of a snapshot table from staying equal to it.
	Faults []binlog.Problem
	// Unsent are the cascading keys of the other tables.
	Unsent []binlog.Problem
}

// CheckCascades changes nothing, and reads no rows.
func CheckCascades(ctx context.Context, cfg *Config, server *binlog.Server, tables []binlog.TableName) (check CascadeCheck, err error) {
	selection := cfg.selectionOn(server)
	byMode := map[snapshots.Mode][]binlog.TableName{}
	for _, table := range tables {
		mode := selection.ModeOf(table)
		byMode[mode] = append(byMode[mode], table)
	}
	check.Faults, err = unsentCascades(ctx, server, byMode[snapshots.Once])
	if err != nil {
		return check, err
	}
	check.Unsent, err = unsentCascades(ctx, server, byMode[snapshots.Never])
	if err != nil || cfg.Snapshot.Empty() {
		return check, err
	}

	engine, err := newCascadeEngine(ctx, cfg, server, selection.FollowsCascades, func(binlog.TableName, string) {})
	if err != nil {
		return check, err
	}
	defer engine.Close()
	hasFault := map[binlog.TableName]bool{}
	for _, problem := range engine.Problems() {
		hasFault[problem.Table] = true
		check.Faults = append(check.Faults, problem.Problem)
	}
	check.Followed = slices.DeleteFunc(byMode[snapshots.AfterDDL], func(table binlog.TableName) bool {
		return hasFault[table] || !engine.Affects(table)
	})
	return check, nil
}

// unsentCascades returns a problem for each cascading key of tables that are not in --snapshot.
func unsentCascades(ctx context.Context, server *binlog.Server, tables []binlog.TableName) ([]binlog.Problem, error) {
	if len(tables) == 0 {
		return nil, nil
	}
	problems, err := server.Cascades(ctx, tables)
	for i := range problems {
		problems[i].Fix = "put the table in --snapshot, and the tailer sends its cascades as messages. Or else: " + problems[i].Fix
	}
	return problems, err
}

// tablesSentOnce returns the tables that --snapshot_once takes.
func tablesSentOnce(ctx context.Context, cfg *Config, server *binlog.Server) ([]binlog.TableName, error) {
	if cfg.SnapshotOnce.Empty() {
		return nil, nil
	}
	survey, err := SurveyTables(ctx, cfg, server)
	selection := cfg.selectionOn(server)
	return slices.DeleteFunc(survey.Snapshots, selection.FollowsCascades), err
}

// cascadesOfSnapshotOnce returns the tables of --snapshot_once that have cascading keys, for [snapshots.Scheduler.SetUnfollowed].
func cascadesOfSnapshotOnce(ctx context.Context, cfg *Config, server *binlog.Server) (map[binlog.TableName]string, error) {
	tables, err := tablesSentOnce(ctx, cfg, server)
	if err != nil || len(tables) == 0 {
		return nil, err
	}
	selection := cfg.selectionOn(server)
	isSentOnce := func(table binlog.TableName) bool { return selection.ModeOf(table) == snapshots.Once }
	engine, err := newCascadeEngine(ctx, cfg, server, isSentOnce, func(binlog.TableName, string) {})
	if err != nil {
		return nil, err
	}
	defer engine.Close()
	reasons := map[binlog.TableName]string{}
	for _, table := range tables {
		if engine.Affects(table) {
			reasons[table] = snapshots.SentOnce
		}
	}
	return reasons, nil
}

// warnAboutCascades logs the foreign keys that change a table of --snapshot_once behind the binlog.
// A check that only leads to a warning is no reason to hold up the stream, so it fails only if ctx has ended.
func warnAboutCascades(ctx context.Context, cfg *Config, server *binlog.Server) error {
	var problems []binlog.Problem
	tables, err := tablesSentOnce(ctx, cfg, server)
	if err == nil {
		problems, err = unsentCascades(ctx, server, tables)
	}
	if err != nil && ctx.Err() == nil {
		cfg.Log.Warn("the snapshot tables cannot be checked for cascading foreign keys", "cause", err.Error())
	}
	warnOfProblems(cfg.Log, "a copy of a --snapshot_once table can go wrong, since only --snapshot sends cascades", problems)
	return context.Cause(ctx)
}

// warnOfProblems logs a warning for each problem. Many of them share one line.
func warnOfProblems(log *slog.Logger, warning string, problems []binlog.Problem) {
	if len(problems) <= sumup.Few {
		for _, problem := range problems {
			log.Warn(warning, "cause", problem.String())
		}
		return
	}
	subjects := make([]string, len(problems))
	for i, problem := range problems {
		subjects[i] = problem.Subject
	}
	cause := fmt.Sprintf("%d %s: %s; heaviside doctor --all lists each with its fix", len(subjects), problems[0].Kind, sumup.Names(subjects))
	log.Warn(warning, "cause", cause)
}
