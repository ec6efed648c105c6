package catalog

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"heaviside/binlog"
	"heaviside/binlog/catalog/schema"
	"heaviside/binlog/row"
)

// showDeclaredRows writes the declarations of a table of rows, as showDeclarations does. The lengths of INT are
// left out, since only some servers show them.
func showDeclaredRows(table *row.Table) string {
	definition := &schema.Table{Declared: table.Declared}
	for _, column := range table.Columns {
		definition.Columns = append(definition.Columns, schema.Column{Name: column.Name, Declared: column.Declared})
	}
	return strings.ReplaceAll(showDeclarations(definition), "INT(11)", "INT")
}

// expectDeclared catches up, and checks the declarations of the TABLE_MAPs since the last call.
func (f *follower) expectDeclared(want ...string) {
	f.t.Helper()
	check(f.t, f.catchUp())
	var got []string
	for _, table := range slices.Concat(f.nameless, f.named) {
		got = append(got, showDeclaredRows(table))
	}
	f.nameless, f.named = nil, nil
	equal(f.t, got, want)
}

// startDeclaring starts again from the stored records, with declarations.
func (f *follower) startDeclaring() {
	f.cfg.Declarations = true
	f.start(Load)
}

const insertDefaults = "INSERT INTO t () VALUES ()"

// declarationScenarios start as [scenarios] do.
var declarationScenarios = map[string]func(*testing.T, *follower){
	"declarations come from the server and then from statements": func(t *testing.T, f *follower) {
		f.run(`CREATE TABLE t (a BOOL, s CHAR(4) NOT NULL DEFAULT 'a''\\' COMMENT 'c', f FLOAT(5,2), p POINT, UNIQUE (s))`)
		f.skipToEnd()
		f.startDeclaring()
		const rest = `s CHAR(4) required =string:a''\\ #c, f FLOAT(5,2), p POINT`
		f.run(insertDefaults, "DELETE FROM t", "ALTER TABLE t MODIFY a BOOL DEFAULT TRUE", insertDefaults)
		f.expectDeclared("[s] a TINYINT(1), "+rest, "[s] a BOOL =number:1, "+rest)
		equal(t, f.corrected, nil)

		f.start(Load)
		described, err := row.Describe(t.Context(), f.server.DB, "shop", "t")
		check(t, err)
		declared := f.Declare(described[0])
		equal(t, showDeclaredRows(declared), "[s] a BOOL =number:1, "+rest)
		equal(t, []bool{described[0].Declared == nil, f.Declare(declared) == declared}, []bool{true, true})

		f.run("ALTER TABLE t MODIFY a INT, DROP s, ADD id INT NOT NULL PRIMARY KEY")
		described, err = row.Describe(t.Context(), f.server.DB, "shop", "t")
		check(t, err)
		equal(t, showDeclaredRows(f.Declare(described[0])), "[id] a INT estimated, f FLOAT(5,2), p POINT, id INT required estimated")
	},

	"a correction keeps the declarations that it does not concern": func(t *testing.T, f *follower) {
		f.startDeclaring()
		f.run("CREATE TABLE t (a BOOL UNIQUE)", "SET sql_log_bin = 0", "ALTER TABLE t ADD b DATE", "SET sql_log_bin = 1", insertDefaults)
		f.expectDeclared("[a] a BOOL, b DATE")
		equal(t, len(f.corrected), 1)
	},

	"a column that can hold NULL is nullable": func(_ *testing.T, f *follower) {
		f.startDeclaring()
		f.run("CREATE TABLE t (a DATE NOT NULL)", "SET sql_log_bin = 0", "ALTER TABLE t MODIFY a DATE", "SET sql_log_bin = 1", insertDefaults)
		f.expectDeclared("[] a DATE")
	},

	"later defaults and unique keys do not hold in a backlog": func(_ *testing.T, f *follower) {
		f.run("CREATE TABLE t (a CHAR(1) NOT NULL, b CHAR(1) DEFAULT 'b')")
		f.skipToEnd()
		f.run("INSERT INTO t (a) VALUES (1)", "ALTER TABLE t ALTER a SET DEFAULT 'x'", "CREATE UNIQUE INDEX i ON t (a)", insertDefaults)
		f.startDeclaring()
		f.expectDeclared("[] a CHAR(1) required, b CHAR(1) =string:b", "[a] a CHAR(1) required =string:x, b CHAR(1) =string:b")
	},

	"a unique key that was dropped later is in doubt": func(t *testing.T, f *follower) {
		f.run("CREATE TABLE t (a CHAR(1) NOT NULL DEFAULT 'a', UNIQUE i (a))")
		f.skipToEnd()
		f.run(insertDefaults, "DROP INDEX i ON t")
		f.startDeclaring()
		f.expectDeclared("[] a CHAR(1) required =string:a")
		equal(t, len(f.warnedOfKey), 1)
	},

	"a stored catalogue gains and loses declarations": func(t *testing.T, f *follower) {
		f.run("CREATE TABLE t (a CHAR(1) NOT NULL DEFAULT 'a', b DATE, UNIQUE (a))", "CREATE TABLE u (c CHAR(1) DEFAULT 'c')")
		f.skipToEnd()
		f.start(Load)
		plain := maps.Clone(f.records)
		equal(t, bytes.Contains(plain["shop/t"], []byte("declared")), false)
		f.startDeclaring()
		equal(t, bytes.Contains(f.records["shop/t"], []byte("declared")), true)
		f.cfg.Declarations = false
		f.start(Load)
		equal(t, f.records, plain)

		f.run("ALTER TABLE u ALTER c SET DEFAULT 'd'")
		check(t, f.catchUp())
		f.run(insertDefaults, "INSERT INTO u () VALUES ()", "ALTER TABLE t MODIFY b DATETIME DEFAULT '2020-01-02 00:00:00'")
		f.startDeclaring()
		f.expectDeclared("[a] a CHAR(1) required =string:a, b DATE estimated", "[] c CHAR(1) =string:d")
	},

	"a history defines tables that have changed since": func(t *testing.T, f *follower) {
		const create = "CREATE TABLE t (a BOOL, b CHAR(1) NOT NULL DEFAULT 'b')"
		f.run(create, "CREATE UNIQUE INDEX i ON t (b)", "CREATE TABLE absent (c DATE)", "CREATE TABLE stale (a BOOL, renamed DATE)")
		f.skipToEnd()
		f.run(insertDefaults, "INSERT INTO absent () VALUES ()", "INSERT INTO stale () VALUES ()", "ALTER TABLE t DROP a", "DELETE FROM t")
		history := historyOf("shop", "SET character_set_server=utf8mb4, collation_server=utf8mb4_bin", "DROP TABLE IF EXISTS `shop`.`t`",
			"DROP DATABASE IF EXISTS `shop`", "CREATE DATABASE `shop`", "USE `shop`", create, "UNIQUE INDEX i ON t (b)",
			"CREATE TABLE stale (a BOOL, b DATE)", "CREATE TABLE gone (a INT)")
		f.cfg.Declarations = true
		f.start(func(ctx context.Context, cfg Config, at binlog.Point, _ map[string][]byte) (*Catalog, error) {
			return FromHistory(ctx, cfg, at, history)
		})
		f.start(Load)
		const b = "b CHAR(1) required =string:b"
		f.expectDeclared("[b] a BOOL, "+b, "[] c DATE", "[] a BOOL, renamed DATE", "[b] "+b)
		equal(t, f.mayExist(schema.Name{Database: "shop", Table: "gone"}), false)
	},

	"random declarations equal the server's": testRandomDeclarations,
}

func testDeclarationsWithFullMetadata(_ *testing.T, f *follower) {
	f.logMetadata(fullMetadata)
	defer f.logMetadata(defaultMetadata)
	f.run("CREATE TABLE t (id CHAR(1) DEFAULT 'i' PRIMARY KEY, a CHAR(1) NOT NULL DEFAULT 'a', b CHAR(1), p POINT)",
		"CREATE TABLE u (a DATE NOT NULL, UNIQUE i (a))")
	f.skipToEnd()
	f.run(insertDefaults, "ALTER TABLE t ALTER b SET DEFAULT 'b'", "ALTER TABLE t MODIFY a CHAR(2), RENAME COLUMN b TO c", "DELETE FROM t",
		"INSERT INTO u VALUES ('2020-01-02')", "DROP INDEX i ON u")
	f.startDeclaring()
	check(f.t, f.catchUp())
	equal(f.t, showDeclaredRows(f.named[0]), "[id] id CHAR(1) required =string:i, a CHAR(1) required estimated, b CHAR(1), p POINT")
	equal(f.t, f.named[1].Columns[1].Declared, &schema.Declaration{TypeName: "CHAR", Length: new(2), Nullable: true})
	equal(f.t, showDeclaredRows(f.named[2]), "[a] a DATE required")
}

// testRandomDeclarations writes its DDL in the server's own spelling, in which the two sources must agree exactly.
func testRandomDeclarations(t *testing.T, f *follower) {
	for seed := range uint64(*seeds) {
		random := rand.New(rand.NewPCG(seed, 0))
		pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
		definition := func() string {
			return pick("CHAR(3)", "VARCHAR(20)", "VARCHAR(9) CHARACTER SET latin1") + pick("", " NULL", " NOT NULL") +
				pick("", " DEFAULT 'a'", " DEFAULT ''''", ` DEFAULT '\\'`, " DEFAULT 'é'")
		}
		f.run("DROP TABLE IF EXISTS t", "CREATE TABLE t (id TINYINT(1) NOT NULL, a CHAR(1), b CHAR(1), c CHAR(1))")
		f.startDeclaring()
		name := schema.Name{Database: "shop", Table: "t"}
		for i := range *changes / 5 {
			check(t, f.catchUp())
			table := f.knownDefinition(name)
			column := table.Columns[1+random.IntN(len(table.Columns)-1)].Name
			key := "ADD PRIMARY KEY (id)"
			if len(table.PrimaryKey) > 0 {
				key = "DROP PRIMARY KEY"
			}
			statement := "ALTER TABLE t " + pick(key,
				fmt.Sprint("ADD n", i, " ", definition(), pick("", " AFTER id")),
				fmt.Sprint("DROP ", column, ", ADD n", i, " ", definition()),
				fmt.Sprint("CHANGE ", column, " n", i, " ", definition()),
				"MODIFY "+column+" "+definition(),
				"ALTER "+column+pick(" SET DEFAULT 'z'", " DROP DEFAULT"))
			f.run(statement)
			check(t, f.catchUp())
			today, err := f.fetchDefinitions(t.Context(), name)
			check(t, err)
			if got, want := showDeclarations(f.knownDefinition(name)), showDeclarations(today[name].definition); got != want {
				t.Fatalf("seed %d, after %s\n got %s\nwant %s", seed, statement, got, want)
			}
		}
	}
	equal(t, len(f.corrected)+len(f.fallbacks), 0)
}

// checkDeclarations checks what holds of a table's declarations in any spelling of its DDL.
func (f *follower) checkDeclarations(name schema.Name) {
	f.t.Helper()
	ours := f.knownDefinition(name)
	if ours == nil {
		return
	}
	today, err := f.fetchDefinitions(f.t.Context(), name)
	check(f.t, err)
	theirs := today[name].definition
	agree := hasColumns(ours, ours.Declared.Key) && (len(ours.PrimaryKey) == 0 || slices.Equal(ours.Declared.Key, theirs.Declared.Key))
	for i, column := range ours.Columns {
		got, want := column.Declared, theirs.Columns[i].Declared
		agree = agree && !got.Estimated && (got.Nullable || !want.Nullable) && (got.Default == nil) == (want.Default == nil)
	}
	if !agree {
		f.t.Fatalf("\n got %s\nwant %s", showDeclarations(ours), showDeclarations(theirs))
	}
}
