package binlog

import (
	"fmt"
	"strings"
	"testing"
)

func describeDDL(change ddl) string {
	var parts []string
	for _, dropped := range change.dropped {
		parts = append(parts, "drop "+dropped.String())
	}
	for _, renamed := range change.renamed {
		parts = append(parts, fmt.Sprintf("rename %s to %s", renamed.from.name, renamed.to.name))
	}
	if change.created != (object{}) {
		parts = append(parts, "create "+change.created.String())
	}
	if change.definition.isView {
		parts = append(parts, fmt.Sprint("view of ", change.definition.baseTables))
	}
	if change.created.kind == triggerKind {
		parts = append(parts, "on "+change.trigger.table.String())
	}
	for _, body := range []effects{change.definition.body, change.trigger.body} {
		for _, written := range body.writes {
			parts = append(parts, "writes "+written.table.String())
		}
	}
	if change.conditional {
		parts = append(parts, "conditional")
	}
	if change.isDropTable {
		parts = append(parts, "never a view")
	}
	return strings.Join(parts, "; ")
}

func TestParseDDL(t *testing.T) {
	const viewOptions = "ALGORITHM=UNDEFINED DEFINER=`u`@`h` SQL SECURITY DEFINER"
	server := &Server{MariaDB: true, LowerCaseNames: true}
	for _, test := range []struct{ sql, want string }{
		{"RENAME TABLE a WAIT 1 TO x.b, C TO a", "rename d.a to x.b; rename d.c to d.a"},
		{"ALTER TABLE t ADD a INT, RENAME AS u", "rename d.t to d.u"},
		{"ALTER TABLE t NOWAIT RENAME u", "rename d.t to d.u"},
		{"ALTER TABLE t WAIT 5 RENAME TO u", "rename d.t to d.u"},
		{"ALTER TABLE t RENAME = u", "rename d.t to d.u"},
		{"ALTER TABLE t CONVERT TABLE u TO PARTITION p VALUES IN (1)", "drop table d.u; never a view"},
		{"ALTER TABLE t CONVERT PARTITION p TO TABLE u", "create table d.u"},

		{"CREATE TABLE IF NOT EXISTS t (a INT)", "create table d.t; conditional"},
		{"CREATE OR REPLACE TABLE t LIKE u", "drop table d.t; create table d.t"},
		{"DROP TABLE IF EXISTS a, x.b RESTRICT", "drop table d.a; drop table x.b; conditional; never a view"},
		{"CREATE OR REPLACE DATABASE X", "drop database x.; create database x."},
		{"DROP SCHEMA IF EXISTS x", "drop database x.; conditional"},

		{"CREATE " + viewOptions + " VIEW x.v (a) AS SELECT 'FROM u' FROM t", "create table x.v; view of [d.t]"},
		{"CREATE OR REPLACE " + viewOptions + " VIEW v AS SELECT a FROM t", "drop table d.v; create table d.v; view of [d.t]"},
		{"ALTER " + viewOptions + " VIEW v AS SELECT a FROM t", "drop table d.v; create table d.v; view of [d.t]"},
		{"DROP VIEW v, w", "drop table d.v; drop table d.w"},

		{
			"CREATE DEFINER=`u`@`h` TRIGGER g AFTER INSERT ON x.t FOR EACH ROW DELETE FROM u",
			"create trigger x.g; on x.t; writes x.u",
		},
		{"CREATE OR REPLACE PROCEDURE p(a INT) DELETE FROM u", "drop procedure d.p; create procedure d.p; writes d.u"},
		{"CREATE AGGREGATE FUNCTION IF NOT EXISTS f() RETURNS INT RETURN 1", "create function d.f; conditional"},
		{"DROP TRIGGER IF EXISTS x.g", "drop trigger x.g; conditional"},

		{"ALTER TABLE t RENAME COLUMN a TO b", ""},
		{"ALTER DATABASE x CHARSET latin1", ""},
		{"ALTER FUNCTION f COMMENT 'a'", ""},
		{"CREATE OR REPLACE INDEX i ON t (a)", ""},
		{"CREATE OR REPLACE TEMPORARY TABLE t (a INT)", ""},
		{"DROP TEMPORARY TABLE t", ""},
		{"CREATE DEFINER=`u`@`h` EVENT e ON SCHEDULE EVERY 1 DAY DO DROP PROCEDURE p", ""},
		{"TRUNCATE t", ""},
		{"RENAME USER a TO b", ""},
	} {
		change, isDDL := server.parseDDL(Statement{SQL: test.sql, Database: "d"})
		if got := describeDDL(change); got != test.want || isDDL != (test.want != "") {
			t.Errorf("%s\n got %s (DDL: %t)\nwant %s", test.sql, got, isDDL, test.want)
		}
	}
}

// A table that an unreadable statement names may have been replaced, and may just as well still exist with its triggers.
func TestUnreadableDDLLeavesItsTablesInDoubt(t *testing.T) {
	history := ddlHistory{server: &Server{}}
	point := func(offset int) Point { return Point{File: "binlog.000001", Offset: uint64(offset)} }
	for i, sql := range []string{"CREATE TABLE t (a INT)", "RENAME TABLE u SOMEHOW WITH t", "CREATE TABLE IF NOT EXISTS t (a INT)"} {
		change, _ := history.server.parseDDL(Statement{SQL: sql, Database: "d", End: point(i + 1)})
		history.entries = append(history.entries, change)
	}
	table := object{tableKind, TableName{"d", "t"}}
	if later := history.changesSince(table, point(1)); !later.dropped || later.wasTable {
		t.Errorf("got later changes %+v, want only that it may have been dropped", later)
	}
	if _, complete := history.replay(table, point(1)); !complete {
		t.Error("the definition before the statement is not known")
	}
	if _, complete := history.replay(table, point(3)); complete {
		t.Error("the definition after the statement counts as known")
	}
}

func TestListedDDLThatDependsOnSQLMode(t *testing.T) {
	server := &Server{MariaDB: true}
	for sql, want := range map[string]bool{"DROP TABLE `t`": false, `DROP TABLE "t"`: true, "DROP TABLE [t]": true} {
		statement := Statement{SQL: sql, Database: "d"}
		change, _ := server.parseDDL(statement)
		if got := server.dependsOnSQLMode(statement, change); got != want {
			t.Errorf("%s: got %t", sql, got)
		}
	}
}

func TestListedAlterInDoubleQuotes(t *testing.T) {
	server := &Server{}
	for sql, want := range map[string]bool{
		`ALTER TABLE "t" ADD a INT`:  true,
		`CREATE INDEX i ON "t" (a)`:  true,
		`ALTER TABLE "t" RENAME "u"`: false,
		`DROP TABLE "t"`:             false,
	} {
		statement := Statement{SQL: sql, Database: "d"}
		change, _ := server.parseDDL(statement)
		if got := server.onlyAltersQuotedTable(statement, change); got != want {
			t.Errorf("%s: got %t", sql, got)
		}
	}
}
