package tailer

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"heaviside/binlog"
	"heaviside/binlog/filter"
	"heaviside/internal/infoschema"
)

// TableSurvey says what a tailer's options mean for the tables that its account sees on a server. Each list of tables is sorted.
type TableSurvey struct {
	// Captured are the tables whose changes are sent, but for the server's own tables and the bootstrap table.
	Captured []binlog.TableName
	// Snapshots are the tables that --snapshot, --snapshot_once or a connector's snapshot.mode takes.
	Snapshots []binlog.TableName
	// Unseen are the names in those options that are not among the tables: they are missing, hidden or views.
	Unseen []binlog.TableName
	// IdlePatterns are the patterns in those options that take no table.
	IdlePatterns []string
}

// SurveyTables takes one query, however many tables there are.
func SurveyTables(ctx context.Context, cfg *Config, server *binlog.Server) (TableSurvey, error) {
	names, err := infoschema.BaseTables(ctx, server.DB)
	if err != nil {
		return TableSurvey{}, fmt.Errorf("list the tables: %w", err)
	}
	wanted := filter.Tables{Names: cfg.namedSnapshots(), Patterns: slices.Concat(cfg.Snapshot.Patterns, cfg.SnapshotOnce.Patterns)}
	if server.LowerCaseNames {
		wanted = wanted.Lowered()
	}
	unseen := map[binlog.TableName]bool{}
	for _, name := range wanted.Names {
		unseen[name] = true
	}
	patternIsUsed := make([]bool, len(wanted.Patterns))
	initial := modeTables{mode: cfg.snapshotMode(), captures: cfg.captures}

	var survey TableSurvey
	for _, name := range names {
		table := binlog.TableName{Database: name.Database, Table: name.Table}
		isSnapshot := unseen[table]
		delete(unseen, table)
		if !cfg.captures(table.Database, table.Table) {
			continue
		}
		for i, pattern := range wanted.Patterns {
			if pattern.Matches(table) {
				patternIsUsed[i] = true
				isSnapshot = true
			}
		}
		if _, isInitial := initial.Takes(table); isInitial && !infoschema.IsSystemSchema(table.Database) {
			isSnapshot = true
		}
		if isSnapshot {
			survey.Snapshots = append(survey.Snapshots, table)
		}
		isUsersOwn := !infoschema.IsSystemSchema(table.Database) && table.Database != cfg.SchemaDatabase
		if isSnapshot || isUsersOwn {
			survey.Captured = append(survey.Captured, table)
		}
	}
	for table := range unseen {
		survey.Unseen = append(survey.Unseen, table)
	}
	for i, pattern := range wanted.Patterns {
		if !patternIsUsed[i] {
			survey.IdlePatterns = append(survey.IdlePatterns, pattern.String())
		}
	}
	sortTables(survey.Captured)
	sortTables(survey.Snapshots)
	sortTables(survey.Unseen)
	return survey, nil
}

func sortTables(tables []binlog.TableName) {
	slices.SortFunc(tables, func(a, b binlog.TableName) int {
		return cmp.Or(strings.Compare(a.Database, b.Database), strings.Compare(a.Table, b.Table))
	})
}
