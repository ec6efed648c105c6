package catalog

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"testing"

	"heaviside/binlog/catalog/schema"
	"heaviside/test/testenv"
)

// misleading creates a table with the label a\\b. It is logged with the sql_mode of
// its execution, under which the label reads as a\b, so no parser can get it right.
var misleading = []string{
	"SET sql_mode = NO_BACKSLASH_ESCAPES", `PREPARE p FROM 'CREATE TABLE t (e ENUM(''a\\b''))'`, "SET sql_mode = ''", "EXECUTE p",
}

const misleadingRow = `t e="a\\\\b"`

// checkScenarios are about the check against the server. They start as [scenarios] do.
var checkScenarios = map[string]func(*testing.T, *follower){
	"the server corrects the parser": func(t *testing.T, f *follower) {
		f.start(Load)
		f.run(misleading...)
		f.run("INSERT INTO t VALUES (1)", "CREATE INDEX i ON t (e)")
		f.expect(misleadingRow)
		equal(t, len(f.corrected), 1)
		equal(t, f.changes[0].New.Columns[0].Labels, []string{`a\\b`})

		f.run("INSERT INTO t VALUES (1)", "DROP TABLE t")
		f.start(Load)
		f.expect(misleadingRow)
	},

	"a correction at the end of the binlog needs no look-ahead": func(t *testing.T, f *follower) {
		f.start(Load)
		f.run(misleading...)
		f.expect()
		equal(t, []int{len(f.corrected), f.lookAheads}, []int{1, 0})
	},

	"a backlog of DDL is read ahead once": func(t *testing.T, f *follower) {
		f.start(Load)
		f.run("CREATE TABLE t (c0 INT)")
		var want []string
		for i := range 20 {
			f.run("INSERT INTO t VALUES (1)", fmt.Sprintf("ALTER TABLE t CHANGE c%d c%d INT", i, i+1))
			want = append(want, fmt.Sprintf("t c%d=1", i))
		}
		f.expect(want...)
		equal(t, []int{len(f.corrected), f.lookAheads}, []int{0, 1})
	},

	"a migration that stays a statement ahead is read ahead once": func(t *testing.T, f *follower) {
		f.start(Load)
		const sameSecond = "SET timestamp = 1700000000"
		f.run(sameSecond, "CREATE TABLE t (c0 INT)")
		for i := range 10 {
			before, err := f.server.End(t.Context())
			check(t, err)
			f.run(sameSecond, fmt.Sprintf("ALTER TABLE t CHANGE c%d c%d INT", i, i+1))
			check(t, f.readTo(before))
		}
		f.expect()
		equal(t, []int{len(f.corrected), f.lookAheads}, []int{0, 1})

		// The check that is put off takes place at the next row, even after a restart.
		f.run(append([]string{sameSecond, "DROP TABLE t"}, misleading...)...)
		created, err := f.server.End(t.Context())
		check(t, err)
		f.run("INSERT INTO t VALUES (1)")
		check(t, f.readTo(created))
		equal(t, f.corrected, nil)
		f.start(Load)
		f.expect(misleadingRow)
	},

	"a definition that was stored unchecked is corrected at the start": func(t *testing.T, f *follower) {
		f.run("CREATE TABLE t (größe INT, e ENUM('é?', '😀'))", "INSERT INTO t VALUES (0, 1), (0, 2)", "CREATE TABLE u (a INT)",
			"CREATE VIEW v AS SELECT 1")
		f.skipToEnd()
		f.records = map[string][]byte{
			"/":      []byte(`{"version":1,"catalog":{"schema_id":3}}`),
			"shop/":  []byte(`{"version":1,"database":{"charset":"utf8mb4"}}`),
			"shop/u": []byte(`{"version":1,"table":{"definition":{"charset":"utf8mb4","columns":[{"name":"a","type":"int"}]}}}`),
			"shop/t": []byte(`{"version":1,"table":{"definition":{"charset":"utf8mb4","columns":[{"name":"grÃ¶ÃŸe","type":"int"},` +
				`{"name":"e","type":"enum","charset":"utf8mb4","labels":["éщ","😀"]}]}}}`),
		}
		f.run("INSERT INTO u VALUES (1)", "ALTER TABLE u CHANGE a b INT", "CREATE TABLE IF NOT EXISTS v (a INT)")
		f.start(Load)
		equal(t, len(f.corrected), 1)
		f.run("INSERT INTO t VALUES (1, 1), (2, 2)", "DROP TABLE t")
		f.start(Load)
		f.expect("u a=1", `t größe=1 e="é?"`, `t größe=2 e="\uD83D\uDE00"`)
		equal(t, f.storedTables(), []string{"u"})
	},

	"rows from before DDL that was not logged keep their definition": func(_ *testing.T, f *follower) {
		f.start(Load)
		f.run("CREATE TABLE t (a INT)", "INSERT INTO t VALUES (1)", "SET sql_log_bin = 0", "ALTER TABLE t ADD b INT FIRST",
			"SET sql_log_bin = 1", "INSERT INTO t VALUES (2, 3)")
		f.expect("t a=1", "t b=2 a=3")
	},

	"an account that sees only some columns corrects nothing": func(t *testing.T, f *follower) {
		f.run("CREATE TABLE t (a INT, b INT)", "CREATE TABLE u LIKE t")
		f.skipToEnd()
		f.start(Load)
		f.run("CREATE USER partial", "GRANT REPLICATION SLAVE, REPLICATION CLIENT ON *.* TO partial",
			"GRANT SELECT (a) ON t TO partial", "GRANT SELECT (a), DELETE ON u TO partial")
		f.cfg.Server = connect(t, &testenv.Server{Host: f.db.Host, Port: f.db.Port, User: "partial"})
		f.start(Load)
		f.run("ALTER TABLE t ADD c INT", "ALTER TABLE u ADD c INT", "INSERT INTO t VALUES (1, 2, 3)", "INSERT INTO u VALUES (1, 2, 3)")
		f.expect("t a=1 b=2 c=3", "u a=1 b=2 c=3")
		equal(t, f.corrected, nil)

		f.run(unreadable, "INSERT INTO t VALUES (1, 2, 3, 'A')", "ALTER TABLE t ADD z INT")
		f.stopsWith(RemedyGrant, "shop.t")
	},

	"a server that refuses the check stops nothing": func(t *testing.T, f *follower) {
		f.start(Load)
		f.run(misleading...)
		f.server = connect(t, f.db)
		f.server.Close()
		f.expect()
		f.run("INSERT INTO t VALUES (1)")
		f.start(Load)
		f.expect(misleadingRow)
	},

	"a wait is announced before the statement has any effect": func(t *testing.T, f *follower) {
		f.run("CREATE TABLE t (a INT)")
		f.skipToEnd()
		f.start(Load)
		refusal := errors.New("not now")
		f.cfg.BeforeWait = func(context.Context) error {
			f.store()
			return refusal
		}
		f.start(Load)
		stored := maps.Clone(f.records)
		f.run("RENAME TABLE t TO u")
		equal(t, errors.Is(f.catchUp(), refusal), true)
		equal(t, maps.EqualFunc(f.records, stored, bytes.Equal), true)
		refusal = nil
		f.expect()
		equal(t, f.storedTables(), []string{"u"})
	},

	"a CREATE TABLE IF NOT EXISTS over a view gives no change": func(t *testing.T, f *follower) {
		f.run("CREATE VIEW before_start AS SELECT 1")
		f.skipToEnd()
		f.start(Load)
		f.run("CREATE VIEW v AS SELECT 1", "CREATE TABLE IF NOT EXISTS v (x INT)", "CREATE TABLE IF NOT EXISTS before_start (x INT)")
		f.expect()
		equal(t, f.changes, []schema.Change(nil))
	},

	"a view that was gone at the start leaves no table behind": func(_ *testing.T, f *follower) {
		f.run("CREATE VIEW t AS SELECT 1")
		f.skipToEnd()
		f.run("CREATE TABLE IF NOT EXISTS t (x INT)", "DROP VIEW t")
		f.start(Load)
		f.run("CREATE TABLE IF NOT EXISTS t (y INT)", "INSERT INTO t VALUES (1)", "ALTER TABLE t ADD z INT")
		f.expect("t y=1")
	},

	"a DROP that fails for one table does not forget it": func(_ *testing.T, f *follower) {
		f.start(Load)
		f.run("CREATE TABLE t (y INT PRIMARY KEY)", "CREATE TABLE child (y INT, FOREIGN KEY (y) REFERENCES t (y))", "CREATE TABLE u (a INT)")
		_, err := f.db.DB.Exec("DROP TABLE shop.u, shop.t")
		equal(f.t, err != nil, true)
		f.expect()
		f.run("CREATE TABLE IF NOT EXISTS t (x INT)", "INSERT INTO t VALUES (1)", "ALTER TABLE t ADD z INT")
		f.expect("t y=1")
	},
}
