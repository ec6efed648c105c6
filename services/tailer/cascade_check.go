package tailer

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"strings"

	"heaviside/binlog"
	"heaviside/binlog/catalog"
	"heaviside/internal/sumup"
	"heaviside/services/tailer/internal/snapshots"
)

// CascadeCheck says what cascading foreign keys mean for the tables that a tailer captures.
type CascadeCheck struct {
	// Followed are the tables of --snapshot whose cascades are sent.
	Followed []binlog.TableName
	// Faults are what keeps the copy of a snapshot table from staying equal to it.
	Faults []binlog.Problem
	// Advice is about the cascading keys of the other tables, and about those that send their table again.
	Advice []binlog.Problem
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
	check.Advice, err = unsentCascades(ctx, server, byMode[snapshots.Never])
	if cfg.Debezium != nil { // that format has no message for a cascade
		for i := range check.Advice {
			check.Advice[i].Fix = strings.TrimPrefix(check.Advice[i].Fix, cascadeMessagesFix)
		}
	}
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
	unsendable, err := unsendableCascades(ctx, cfg, server, check.Followed)
	check.Advice = append(check.Advice, unsendable...)
	return check, err
}

const cascadeMessagesFix = "put the table in --snapshot, and the tailer sends its cascades as messages. Or else: "

// unsentCascades returns a problem for each cascading key of tables that are not in --snapshot.
func unsentCascades(ctx context.Context, server *binlog.Server, tables []binlog.TableName) ([]binlog.Problem, error) {
	if len(tables) == 0 {
		return nil, nil
	}
	problems, err := server.Cascades(ctx, tables)
	for i := range problems {
		problems[i].Fix = cascadeMessagesFix + problems[i].Fix
	}
	return problems, err
}

// unsendableCascades returns a problem for each foreign key whose cascades the filter or the column options keep from being sent.
func unsendableCascades(ctx context.Context, cfg *Config, server *binlog.Server, tables []binlog.TableName) ([]binlog.Problem, error) {
	if len(tables) == 0 {
		return nil, nil
	}
	exclusions, err := newExclusions(cfg, server, new(checkpoint))
	if err != nil {
		return nil, err
	}
	rules := planner{cfg: cfg, exclusions: exclusions}
	keysOf, err := readKeysAbove(ctx, server, tables)
	if err != nil {
		return nil, err
	}
	definitions, err := readValueFilteredTables(ctx, cfg, server)
	if err != nil {
		return nil, err
	}
	var problems []binlog.Problem
	for _, table := range tables {
		for _, key := range keysOf[table] {
			if reason := rules.whyCascadesAreHidden(&key, keysOf, definitions); reason != "" {
				problems = append(problems, binlog.Problem{
					Found: fmt.Sprintf("a cascade through foreign key %s sends the whole table again, because %s", &key, reason),
					Fix:   "give the key's columns and all that they refer to a hash rule, and let no value rule test them",

					Kind:    "foreign keys send their whole table again at a cascade, because of the filter or the column rules",
					Subject: key.String(),
				})
			}
		}
	}
	return problems, nil
}

// readValueFilteredTables reads the present definitions of the captured tables that a value rule may test.
func readValueFilteredTables(ctx context.Context, cfg *Config, server *binlog.Server) (definitionOf, error) {
	end, err := server.End(ctx)
	if err != nil {
		return nil, err
	}
	isTested := func(database, table string) bool {
		return cfg.captures(database, table) && cfg.Filter.RowRules(database, table) != ""
	}
	tables, err := catalog.Capture(ctx, catalog.Config{Server: server, Captured: isTested, Log: cfg.Log}, end)
	if err != nil {
		return nil, err
	}
	return tables.Definition, nil
}

// cascadingTablesSentOnce returns the tables of --snapshot_once that have cascading keys, in order.
func cascadingTablesSentOnce(ctx context.Context, cfg *Config, server *binlog.Server) ([]binlog.TableName, error) {
	if cfg.SnapshotOnce.Empty() || server.LogsCascades() {
		return nil, nil
	}
	survey, err := SurveyTables(ctx, cfg, server)
	tables := slices.DeleteFunc(survey.Snapshots, cfg.selectionOn(server).FollowsCascades)
	if err != nil || len(tables) == 0 {
		return nil, err
	}
	keysOf, err := server.CascadingKeys(ctx, tables)
	return slices.DeleteFunc(tables, func(table binlog.TableName) bool { return len(keysOf[table]) == 0 }), err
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
