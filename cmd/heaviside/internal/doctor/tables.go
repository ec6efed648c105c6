package doctor

import (
	"context"
	"fmt"
	"slices"

	"heaviside/binlog"
	"heaviside/internal/sqlrows"
	"heaviside/internal/sqltext"
	"heaviside/services/tailer"
)

func setOf(tables []binlog.TableName) map[binlog.TableName]bool {
	set := make(map[binlog.TableName]bool, len(tables))
	for _, table := range tables {
		set[table] = true
	}
	return set
}

// surveyTables finds the tables that the options take. It returns those that the check of the server must try: the names
// that are no tables, the snapshot tables that the account may not read, and one snapshot table of each database.
func (c *checker) surveyTables(ctx context.Context, server *binlog.Server) []binlog.TableName {
	var err error
	c.tables, err = tailer.SurveyTables(ctx, c.tailer, server)
	if err != nil {
		c.couldNotCheck(err)
		return nil
	}
	unreadable, err := server.Unreadable(ctx, c.tables.Snapshots)
	if err != nil {
		c.couldNotCheck(err)
	}
	return slices.Concat(c.tables.Unseen, firstOfEachDatabase(unreadable), firstOfEachDatabase(c.tables.Snapshots))
}

// firstOfEachDatabase takes a sorted list.
func firstOfEachDatabase(tables []binlog.TableName) []binlog.TableName {
	return slices.CompactFunc(slices.Clone(tables), func(a, b binlog.TableName) bool { return a.Database == b.Database })
}

// checkTables checks the tables that the tailer would read. Without the filter, only the snapshot tables are known.
func (c *checker) checkTables(ctx context.Context, server *binlog.Server) {
	c.checkSnapshotOptions(ctx, server)
	tables := c.tables.Snapshots
	if c.cfg.Form == TailerForm {
		tables = c.tables.Captured
		c.checkCapturedTables(ctx, server)
		c.checkRules(ctx, server)
	}
	if len(tables) > 0 {
		c.checkKeys(ctx, server, tables)
		c.checkCascades(ctx, server, tables)
	}
}

// checkSnapshotOptions reports each name and pattern that takes no table.
func (c *checker) checkSnapshotOptions(ctx context.Context, server *binlog.Server) {
	for _, table := range c.tables.Unseen {
		if _, err := server.DB.ExecContext(ctx, "SELECT 1 FROM "+table.SQL()+" LIMIT 0"); binlog.Missing(err) {
			c.add(Finding{
				Level: Advice,
				Found: "table " + table.String() + " does not exist, so it counts as empty",
				Fix:   "check the name, unless the table is yet to be created",

				Kind:    "snapshot tables do not exist, so they count as empty",
				Subject: table.String(),
			})
		}
	}
	for _, pattern := range c.tables.IdlePatterns {
		c.add(Finding{
			Level: Advice,
			Found: "the snapshot pattern " + pattern + " matches no table that this account can see and the filter includes",
			Fix:   "check its spelling and letter case, the filter, and that the account has SELECT on the tables; a pattern passes over views",

			Kind:    "snapshot patterns match no table that this account can see and the filter includes",
			Subject: pattern,
		})
	}
}

func (c *checker) checkCapturedTables(ctx context.Context, server *binlog.Server) {
	if len(c.tables.Captured) == 0 {
		c.advise("the filter includes no table that this account can see", "check the filter, and that the account has SELECT on the tables")
		return
	}
	c.okf("captured tables: %d, of which with a snapshot: %d", len(c.tables.Captured), len(c.tables.Snapshots))
	if server.Settings["binlog_row_metadata"] == "FULL" {
		return // the binlog describes each table by itself
	}
	unreadable, err := server.Unreadable(ctx, c.withoutSnapshots(c.tables.Captured))
	if err != nil {
		c.couldNotCheck(err)
	}
	for _, table := range unreadable {
		c.add(Finding{
			Level: Advice,
			Found: "the account lacks SELECT on " + table.String() + ", so the tailer may not see all of its columns",
			Fix:   "grant it SELECT on " + sqltext.QuoteName(table.Database) + ".*, or leave the table out with the filter",

			Kind:    "captured tables lack a grant of SELECT, so the tailer may not see all of their columns",
			Subject: table.String(),
		})
	}
}

// checkRules compares the filter, exclude_columns and the column rules with the server's tables.
func (c *checker) checkRules(ctx context.Context, server *binlog.Server) {
	faults, warnings, err := tailer.CheckRules(ctx, c.tailer, server)
	c.reportProblems(Fault, withKind(faults, "faults in the column rules"), err)
	c.reportProblems(Advice, withKind(warnings, "warnings about the filter and the column rules"), nil)
	if c.tailer.Columns != "" && len(faults) == 0 && err == nil {
		c.okf("the column rules fit the tables")
	}
}

// withKind lets the problems that have no kind of their own be summed up together.
func withKind(problems []binlog.Problem, kind string) []binlog.Problem {
	for i, problem := range problems {
		if problem.Kind == "" {
			problems[i].Kind = kind
			problems[i].Subject = "[" + problem.Found + "]"
		}
	}
	return problems
}

func (c *checker) withoutSnapshots(tables []binlog.TableName) []binlog.TableName {
	hasSnapshot := setOf(c.tables.Snapshots)
	return slices.DeleteFunc(slices.Clone(tables), func(table binlog.TableName) bool { return hasSnapshot[table] })
}

// checkKeys reports the tables that have neither a primary key nor a unique index on columns that are NOT NULL.
func (c *checker) checkKeys(ctx context.Context, server *binlog.Server, tables []binlog.TableName) {
	type index struct {
		table binlog.TableName
		name  string
	}
	allowsNull := map[index]bool{}
	databases, args := binlog.DatabaseList(tables)
	err := sqlrows.EachText(ctx, server.DB, `SELECT TABLE_SCHEMA, TABLE_NAME, INDEX_NAME, NULLABLE FROM information_schema.STATISTICS
		WHERE NON_UNIQUE = 0 AND TABLE_SCHEMA IN `+databases, args, func(row []string) {
		unique := index{table: binlog.TableName{Database: row[0], Table: row[1]}, name: row[2]}
		allowsNull[unique] = allowsNull[unique] || row[3] == "YES"
	})
	if err != nil {
		c.couldNotCheck(fmt.Errorf("list the tables' keys: %w", err))
		return
	}
	hasKey := map[binlog.TableName]bool{}
	for unique, nullable := range allowsNull {
		hasKey[unique.table] = hasKey[unique.table] || !nullable
	}

	const consequence = "so no key identifies a row, and a snapshot starts over after a crash"
	for _, table := range tables {
		if !hasKey[table] {
			c.add(Finding{
				Level: Advice,
				Found: "table " + table.String() + " has no primary key, " + consequence,
				Fix:   "add a primary key",

				Kind:    "tables have no primary key, " + consequence,
				Subject: table.String(),
			})
		}
	}
}

// checkCascades looks for foreign keys that change a table without a row event in the binlog.
// That is a fault for a snapshot table, whose copy is meant to stay equal to it, unless the tailer sends those changes.
func (c *checker) checkCascades(ctx context.Context, server *binlog.Server, tables []binlog.TableName) {
	findingsBefore := len(c.findings)
	check, err := tailer.CheckCascades(ctx, c.tailer, server, tables)
	c.reportProblems(Fault, check.Faults, err)
	c.reportProblems(Advice, check.Advice, nil)
	c.cascading = check.Followed
	if len(check.Followed) > 0 {
		c.okf("--snapshot tables whose cascades the tailer sends: %d", len(check.Followed))
	}
	if len(c.findings) == findingsBefore {
		c.okf("no cascading foreign key changes a table behind the binlog")
	}
}
