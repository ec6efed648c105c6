package catalog

import "testing"

// escapeScenarios have a label with a backslash in a backlog, where later DDL has changed its table.
var escapeScenarios = map[string]func(*testing.T, *follower){
	"a misread label is corrected while later DDL leaves its column alone": func(t *testing.T, f *follower) {
		f.start(Load)
		f.run(misleading...)
		f.run("INSERT INTO t VALUES (1)", "ALTER TABLE t ADD z INT FIRST", "INSERT INTO t VALUES (2, 1)", "RENAME TABLE t TO u")
		f.expect(misleadingRow, `t z=2 e="a\\\\b"`)
		equal(t, f.changes[0].New.Columns[0].Labels, []string{`a\\b`})
	},

	"a label that is prepared with escapes and executed without is corrected": func(_ *testing.T, f *follower) {
		f.start(Load)
		f.run("CREATE TABLE t (a INT)", "ALTER TABLE t ADD b INT")
		f.run(`PREPARE p FROM 'ALTER TABLE t ADD s SET(''x'', ''a\\tb'')'`, "SET sql_mode = NO_BACKSLASH_ESCAPES", "EXECUTE p")
		f.run("INSERT INTO t VALUES (1, 2, 2)", "ALTER TABLE t DROP a")
		f.expect(`t a=1 b=2 s=["a\tb"]`)
	},

	"a label with a backslash stands if its column is redefined or dropped": func(t *testing.T, f *follower) {
		f.start(Load)
		f.run(`CREATE TABLE t (e ENUM('a\\b'), f ENUM('c\\d'), g ENUM('é\\')) CHARSET utf8`, "INSERT INTO t VALUES (1, 1, 1)", "DELETE FROM t",
			"ALTER TABLE t MODIFY e ENUM('x'), DROP f", "ALTER TABLE t ADD f ENUM('y')", "ALTER TABLE t CONVERT TO CHARSET latin1")
		f.run(`CREATE TABLE u (e ENUM('a\\b'))`, "INSERT INTO u VALUES (1)", "DROP TABLE u", "CREATE TABLE u (e ENUM('x'))")
		f.expect(`t e="a\\b" f="c\\d" g="é\\"`, "t", `u e="a\\b"`)
		equal(t, f.corrected, nil)
	},
}
