package catalog

import (
	"context"
	"maps"
	"slices"
	"testing"

	"heaviside/binlog"
	"heaviside/test/testenv"
)

// unreadable adds a column in a way that the parser is not trusted with.
const unreadable = "ALTER TABLE t ADD e ENUM(x'41') CHARSET ucs2"

// scenarios each start with an empty database shop, which alone is captured, and with no catalogue.
var scenarios = map[string]func(*testing.T, *follower){
	"a backlog is read with the definitions of its time": func(_ *testing.T, f *follower) {
		f.run("CREATE TABLE t (a INT, b INT UNSIGNED, e ENUM('x', 'y'))")
		f.skipToEnd()
		f.start(Load)
		f.run("INSERT INTO t VALUES (-1, 4294967295, 'x')",
			"ALTER TABLE t CHANGE a b INT, CHANGE b a INT UNSIGNED, MODIFY e ENUM('y', 'x')",
			"INSERT INTO t VALUES (-2, 2, 'x')", "DROP TABLE t",
			"CREATE TABLE IF NOT EXISTS t (n INT)", "CREATE TABLE IF NOT EXISTS t (m INT)", "INSERT INTO t VALUES (3)", "DROP DATABASE shop")
		f.start(Load)
		f.expect(`t a=-1 b=4294967295 e="x"`, `t b=-2 a=2 e="x"`, "t n=3")
	},

	"an unreadable statement falls back on the server": func(t *testing.T, f *follower) {
		f.start(Load)
		f.run("CREATE TABLE t (a INT)", unreadable, "INSERT INTO t VALUES (1, 'A')",
			"CREATE INDEX i ON t (a)", "ALTER TABLE t COMMENT 'x', ADD KEY (e)", "CREATE TABLE IF NOT EXISTS t (b INT)", "CREATE TABLE u (a INT)")
		f.expect(`t a=1 e="A"`)
		equal(t, len(f.changes[1].New.Columns), 2)
	},

	"an unknown table stops only its rows, and recapturing fixes it": func(t *testing.T, f *follower) {
		f.start(Load)
		f.run("CREATE TABLE t (a INT)", "CREATE TABLE u (a INT)", unreadable, "INSERT INTO u VALUES (1)", "INSERT INTO t VALUES (2, 'A')",
			"ALTER TABLE t ADD z INT FIRST, CHANGE a b INT", "INSERT INTO t VALUES (3, 4, 'A')",
			"RENAME TABLE t TO v", "ALTER TABLE u CHANGE a c INT", "INSERT INTO u VALUES (5)")
		for range 2 {
			f.stopsWith(RemedyRecapture, unreadable, "shop.t")
			f.start(Load)
		}
		equal(t, f.rows, []string{"u a=1"})
		id := f.SchemaID()
		f.start(Recapture)
		f.start(Load) // one recapture is enough
		equal(t, f.SchemaID(), id+1)
		f.expect("u a=1", `t a=2 e="A"`, `t z=3 b=4 e="A"`, "u c=5")

		f.run("CREATE TABLE t (a INT)", unreadable, "INSERT INTO t VALUES (2, 'A')", "ALTER TABLE t ADD z INT")
		f.stopsWith(RemedyRecapture, unreadable) // a recapture does not cover later DDL
	},

	"where recapturing cannot help, the filter does": func(_ *testing.T, f *follower) {
		f.run("CREATE TABLE t (a INT, b INT)")
		f.skipToEnd()
		f.run("INSERT INTO t VALUES (1, 2)", "ALTER TABLE t MODIFY b INT FIRST")
		f.start(Recapture)
		f.stopsWith(RemedyExclude, "MODIFY b INT FIRST")
		all := f.cfg.Captured
		f.cfg.Captured = func(string, string) bool { return false }
		f.start(Load)
		f.expect()
		f.closeStream()
		f.cfg.Captured = all
		f.start(Load)
		f.run("INSERT INTO t VALUES (3, 4)", "DROP TABLE t")
		f.expect("t b=3 a=4")
	},

	"a capture far back trusts only what has not changed": func(_ *testing.T, f *follower) {
		f.run("CREATE TABLE same (a TEXT, UNIQUE u (a(9)))", "CREATE TABLE t (a INT)", "CREATE TABLE quiet (a INT)")
		f.skipToEnd()
		f.run("INSERT INTO same VALUES ('é')", "ALTER TABLE same DROP KEY u, CHARSET latin1", "ALTER DATABASE shop CHARSET latin1",
			"CREATE TABLE fresh (a TEXT)", "INSERT INTO fresh VALUES ('é')", "ALTER TABLE fresh ADD b INT",
			"ALTER TABLE quiet ADD b INT", "INSERT INTO quiet VALUES (1, 2)",
			"INSERT INTO t VALUES (1)", "CREATE TABLE _t_gho LIKE t", "ALTER TABLE _t_gho ADD b INT FIRST",
			"RENAME TABLE t TO _t_del, _t_gho TO t", "DROP TABLE _t_del", "INSERT INTO t VALUES (2, 3)")
		f.start(Load)
		f.stopsWith(RemedyRecapture, "RENAME TABLE t")
		f.start(Recapture)
		f.expect(`same a="é"`, `fresh a="é"`, "quiet a=1 b=2", "t a=1", "t b=2 a=3")
	},

	"a capture from before a database follows all of its tables": func(_ *testing.T, f *follower) {
		f.run("DROP DATABASE shop", "CREATE DATABASE shop")
		f.run("CREATE TABLE IF NOT EXISTS t (a TEXT)", "INSERT INTO t VALUES ('é')", "ALTER TABLE t CHANGE a b TEXT")
		f.start(Load)
		f.expect(`t a="é"`)
	},

	"a CREATE that fails leaves no definition behind": func(t *testing.T, f *follower) {
		f.start(Load)
		f.run("CREATE TABLE t (a INT)")
		if _, err := f.db.DB.Exec("CREATE OR REPLACE TABLE shop.t (b INT, KEY (absent))"); err == nil {
			t.Fatal("the server accepted a key on a missing column")
		}
		f.run("CREATE TABLE IF NOT EXISTS t (a INT)", "INSERT INTO t VALUES (1)")
		f.expect("t a=1")
	},

	"DDL that was not logged is noticed": func(_ *testing.T, f *follower) {
		f.start(Load)
		f.run("CREATE TABLE t (a BIGINT UNIQUE)", "SET sql_log_bin = 0", "ALTER TABLE t ADD b BIGINT FIRST", "SET sql_log_bin = 1",
			"INSERT INTO t VALUES (1, 2)")
		f.expect("t b=1 a=2")
		f.run("SET sql_log_bin = 0", "ALTER TABLE t MODIFY a CHAR(3)", "SET sql_log_bin = 1", "INSERT INTO t VALUES (3, 'x')", "DROP TABLE t")
		f.stopsWith(RemedyExclude, "column 2", "not logged")
	},

	"only captured tables and their copies are stored": func(t *testing.T, f *follower) {
		f.cfg.Captured = func(database, table string) bool { return database == "shop" && table == "t" }
		f.run("CREATE TABLE t (a INT)", "CREATE TABLE _t_gho (b INT)", "CREATE TABLE other (a INT)")
		f.skipToEnd()
		f.start(Load)
		f.run("ALTER TABLE other ADD e ENUM(x'41') CHARSET ucs2", "CREATE TABLE staging (c INT)", "CREATE TABLE twin LIKE t")
		f.expect()
		equal(t, f.storedTables(), []string{"_t_gho", "t", "twin"})
		equal(t, len(f.changes)+len(f.fallbacks), 0)
		f.run("ALTER TABLE _t_gho ADD z INT", "RENAME TABLE t TO _t_del, _t_gho TO t", "INSERT INTO t VALUES (1, 2)",
			"DROP TABLE t, _t_del, twin", "RENAME TABLE staging TO t", "INSERT INTO t VALUES (3)", "ALTER TABLE t ADD d INT")
		f.expect("t b=1 z=2", "t c=3")
		equal(t, f.storedTables(), []string{"t"})
	},

	"labels of four bytes are never read as question marks": func(_ *testing.T, f *follower) {
		f.run("CREATE TABLE t (e ENUM('😀', 'why?'), s SET('a', '🎉'))", "INSERT INTO t VALUES (1, 3), (2, 0)",
			"CREATE TABLE unused (e ENUM('why?'))")
		f.skipToEnd()
		f.start(Load)
		f.run("INSERT INTO t VALUES (1, 2)", "CREATE TABLE u (e ENUM('🎉'))", "INSERT INTO u VALUES (1)", "CREATE TABLE v SELECT * FROM u",
			"INSERT INTO unused VALUES (1)", "DROP TABLE t, u")
		f.expect(`t e="\uD83D\uDE00" s=["\uD83C\uDF89"]`, `u e="\uD83C\uDF89"`, `v e="\uD83C\uDF89"`, `unused e="why?"`)
	},

	"a label that nothing confirms needs a recapture": func(_ *testing.T, f *follower) {
		f.run("CREATE TABLE t (e ENUM('yes', 'why?'))")
		f.skipToEnd()
		f.start(Load)
		f.run("INSERT INTO t VALUES ('yes')")
		if f.newDescriber(nil).masksLabels {
			f.stopsWith(RemedyRecapture, "label")
			f.start(Recapture)
		}
		f.expect(`t e="yes"`)
	},

	"a table that the account cannot see needs a grant": func(t *testing.T, f *follower) {
		f.run("CREATE TABLE t (a INT)", "CREATE USER blind", "GRANT REPLICATION SLAVE, REPLICATION CLIENT ON *.* TO blind")
		f.cfg.Server = connect(t, &testenv.Server{Host: f.db.Host, Port: f.db.Port, User: "blind"})
		f.skipToEnd()
		f.start(Load)
		f.run("INSERT INTO t VALUES (1)")
		f.stopsWith(RemedyGrant, "shop.t")
		f.run("GRANT SELECT ON t TO blind")
		f.expect("t a=1")
	},

	"a transient error leaves the catalogue as it was": func(t *testing.T, f *follower) {
		f.start(Load)
		f.run("CREATE TABLE t (a INT)")
		f.expect()
		stored := maps.Clone(f.records)
		ctx, cancel := context.WithCancel(t.Context())
		cancel()
		if _, err := f.Apply(ctx, binlog.Statement{SQL: unreadable + ", RENAME u", Database: "shop", End: f.at}); err == nil {
			t.Fatal("Apply reached the server with a cancelled context")
		}
		f.store()
		equal(t, f.records, stored)
	},

	"changes are those of Maxwell": func(t *testing.T, f *follower) {
		f.start(Load)
		f.run("CREATE DATABASE IF NOT EXISTS shop", "ALTER DATABASE shop CHARSET latin1", "CREATE TABLE t (a INT)",
			"CREATE TABLE IF NOT EXISTS t (b INT)",
			"CREATE INDEX i ON t (a)", "TRUNCATE t", "ALTER TABLE t FORCE", "RENAME TABLE t TO u", "DROP TABLE IF EXISTS t, u",
			"DROP DATABASE IF EXISTS absent", "DROP DATABASE shop")
		f.expect()
		var got []string
		for _, c := range f.changes {
			got = append(got, string(c.Kind)+" "+c.Name.Table+">"+c.NewName.Table+" "+c.Charset)
		}
		equal(t, got, []string{"database-alter > latin1", "table-create t>t ", "table-alter t>t ", "table-alter t>u ",
			"table-drop u>u ", "database-drop > "})
		f.start(Load)
		equal(t, f.SchemaID(), 7)
	},
}

// fullMetadataScenarios are those that MySQL 5.7 cannot run.
var fullMetadataScenarios = map[string]func(*testing.T, *follower){
	"full metadata never stops, and updates the catalogue": func(_ *testing.T, f *follower) {
		f.start(Load)
		f.logMetadata(fullMetadata)
		f.run("CREATE TABLE t (a INT UNSIGNED PRIMARY KEY)", unreadable, "INSERT INTO t VALUES (4294967295, 'A')")
		f.logMetadata(defaultMetadata)
		f.run("INSERT INTO t VALUES (4294967294, 'A')", "ALTER TABLE t ADD b INT FIRST", "INSERT INTO t VALUES (1, 2, 'A')", "DROP TABLE t")
		f.expect(`t a=4294967295 e="A"`, `t a=4294967294 e="A"`, `t b=1 a=2 e="A"`)
	},

	"JSON is embedded under any metadata": func(_ *testing.T, f *follower) {
		f.logMetadata(fullMetadata)
		f.run("CREATE TABLE t (j JSON)")
		f.skipToEnd()
		f.run("INSERT INTO t VALUES ('[1]')", "ALTER TABLE t ADD a INT", "INSERT INTO t VALUES ('[2]', 2)")
		f.logMetadata(defaultMetadata)
		f.run("INSERT INTO t VALUES ('[3]', 3)")
		f.start(Load)
		f.expect("t j=[1]", "t j=[2] a=2", "t j=[3] a=3")
	},

	"the end of a row's period is marked": func(t *testing.T, f *follower) {
		f.start(Load)
		f.run("CREATE TABLE plain (row_end INT)")
		want := map[string]string{"plain": ""}
		if f.server.MariaDB {
			const period = "s TIMESTAMP(6) AS ROW START, e TIMESTAMP(6) AS ROW END, PERIOD FOR SYSTEM_TIME (s, e)"
			f.run("CREATE TABLE implicit (a INT) WITH SYSTEM VERSIONING", "CREATE TABLE explicit ("+period+", a INT) WITH SYSTEM VERSIONING")
			want["implicit"], want["explicit"] = "row_end", "e"
		}
		for _, metadata := range []rowMetadata{fullMetadata, defaultMetadata} {
			f.logMetadata(metadata)
			for table := range want {
				f.run("INSERT INTO " + table + " VALUES ()")
			}
		}
		f.run("DROP DATABASE shop")
		check(t, f.catchUp())
		equal(t, len(f.named)+len(f.nameless), 2*len(want))
		for _, table := range slices.Concat(f.named, f.nameless) {
			for _, c := range table.Columns {
				equal(t, c.RowEnd, c.Name == want[table.Name])
			}
		}
	},
}

func (f *follower) storedTables() (tables []string) {
	for key := range f.records {
		if name := nameOfKey(key); name.Table != "" {
			tables = append(tables, name.Table)
		}
	}
	slices.Sort(tables)
	return tables
}
