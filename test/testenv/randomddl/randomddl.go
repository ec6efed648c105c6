// Package randomddl runs seeded random DDL, mixed with writes, on a real server.
//
// It looks at the server's tables before each statement and goes on when the
// server refuses one, so the same seed on the same kind of server gives the
// same history.
package randomddl

import (
	"database/sql"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/go-sql-driver/mysql"

	"heaviside/test/testenv"
)

// Tables are the tables that get writes. Online migrations add copies of them
// for a while, under names that start with an underscore.
var Tables = []string{"orders", "Items", "odd `name.é"}

// Generator changes one database, on a connection of its own.
type Generator struct {
	// Ran, if set, is called after each DDL statement that the server accepted.
	Ran func(statement string)

	t        testing.TB
	conn     *sql.Conn
	rand     *rand.Rand
	database string
	mariaDB  bool
	mysql57  bool
	mode     string
	serial   int
}

// New creates the database, which must not exist.
func New(t testing.TB, server *testenv.Server, database string, seed uint64) *Generator {
	t.Helper()
	conn, err := server.DB.Conn(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = conn.Close() })
	g := &Generator{
		t: t, conn: conn, database: database, mariaDB: server.Flavor == testenv.MariaDB, mysql57: server.Flavor == testenv.MySQL57,
		rand: rand.New(rand.NewPCG(seed, 0)), //nolint:gosec // has to be repeatable
	}
	if !g.try("CREATE DATABASE "+quote(database)+g.maybe(2, g.charset())) || !g.try("USE "+quote(database)) {
		t.Fatalf("cannot create database %s", database)
	}
	g.try("CREATE SEQUENCE numbers") // for defaults, on MariaDB
	return g
}

// Change makes one change, which may take several statements, and returns the table that it left.
func (g *Generator) Change() (table string) {
	g.t.Helper()
	g.mode = g.pick("", "", "STRICT_ALL_TABLES", "ANSI_QUOTES", "NO_BACKSLASH_ESCAPES", "REAL_AS_FLOAT", "ANSI")
	g.try("SET sql_mode = '" + g.mode + "'")
	g.try("SET character_set_connection = " + g.pick("utf8mb4", "utf8mb4", "utf8mb4", "latin1", "cp1251"))
	defer g.try("SET character_set_connection = utf8mb4")
	table, other := g.pick(Tables...), g.pick(Tables...)
	if g.columns(table) == nil {
		g.create(table, other)
		return table
	}
	switch g.rand.IntN(24) {
	case 0:
		g.ddl("DROP TABLE " + g.maybe(2, "IF EXISTS absent, ") + g.table(table))
	case 1:
		g.migrate(table, "_gho", "_del")
	case 2:
		g.migrate(table, "_new", "_old")
	case 3:
		g.ddl(fmt.Sprintf("RENAME TABLE %[1]s TO spare, %[2]s TO %[1]s, spare TO %[2]s", g.table(table), g.table(other)))
	case 4:
		clause := g.clause(table) + ", "
		if g.mariaDB && strings.Contains(table, ".") {
			clause = "" // MariaDB 10.11 can leave such a table behind when it copies it to a new name
		}
		g.ddl("ALTER TABLE " + g.table(table) + " " + clause + "RENAME " + g.pick("TO ", "AS ", "") + g.table(other))
	case 5:
		g.ddl("ALTER DATABASE " + g.maybe(2, g.name(g.database)) + g.charset())
	case 6:
		g.create(table, other)
	case 7:
		g.index(table)
	default:
		g.alter(table)
	}
	return table
}

func (g *Generator) create(table, other string) {
	opening := "CREATE TABLE " + g.maybe(3, "IF NOT EXISTS ")
	if g.rand.IntN(8) == 0 && g.try("CREATE VIEW "+g.table(table)+" AS SELECT 1") {
		g.try("CREATE TABLE IF NOT EXISTS " + g.table(table) + " (idle INT)")
		g.try("DROP VIEW " + g.table(table))
	}
	if g.mariaDB && g.rand.IntN(4) == 0 {
		opening = "CREATE OR REPLACE TABLE "
	}
	if table != other && g.rand.IntN(4) == 0 {
		g.ddl(opening + g.table(table) + " LIKE " + g.table(other))
		return
	}
	first, second := g.name(g.newName()), g.name(g.newName())
	elements := []string{first + " INT" + g.maybe(2, " UNSIGNED"), second + " VARCHAR(20)"}
	for range g.rand.IntN(6) {
		elements = append(elements, g.name(g.newName())+" "+g.definition())
	}
	switch g.rand.IntN(4) {
	case 0:
		elements[0] += g.pick(" PRIMARY KEY", " KEY")
	case 1:
		elements = append(elements, g.maybe(2, "CONSTRAINT pk ")+"PRIMARY KEY ("+second+"(8), "+first+")")
	}
	g.ddl(opening + g.table(table) + " (" + strings.Join(elements, ",\n") + ")" + g.maybe(3, g.pick(" ENGINE=InnoDB", " ENGINE InnoDB MAX_ROWS 9,  ROW_FORMAT DYNAMIC")) + g.maybe(2, g.charset()) +
		g.maybe(4, " COMMENT 'charset latin1, collate x'"))
}

// migrate does what gh-ost and pt-online-schema-change do.
func (g *Generator) migrate(table, copySuffix, oldSuffix string) {
	shadow, old := "_"+table+copySuffix, "_"+table+oldSuffix
	if copySuffix == "_gho" {
		g.ddl("create /* gh-ost */ table " + g.table(shadow) + " like " + g.table(table))
	} else {
		var name, definition string
		g.try("SET sql_mode = ''")
		g.mode = ""
		if err := g.conn.QueryRowContext(g.t.Context(), "SHOW CREATE TABLE "+quote(table)).Scan(&name, &definition); err != nil {
			g.t.Fatal(err)
		}
		definition = strings.Replace(definition, quote(table), quote(g.database)+"."+quote(shadow), 1)
		// MySQL 5.7 logs such text for CREATE TABLE … SELECT too, so its labels must read the same either way.
		if g.mysql57 {
			g.try("SET character_set_connection = utf8mb4")
		}
		if g.mysql57 && strings.Contains(definition, "?") || !g.ddl(definition) {
			return
		}
	}
	g.alter(shadow)
	g.Write(table)
	g.ddl(fmt.Sprintf("RENAME TABLE %[1]s TO %[2]s, %[3]s TO %[1]s", g.table(table), g.table(old), g.table(shadow)))
	g.ddl("DROP TABLE IF EXISTS " + g.table(old))
}

func (g *Generator) ddl(statement string) bool {
	g.t.Helper()
	ok := g.try(statement)
	if ok && g.Ran != nil {
		g.Ran(statement)
	}
	return ok
}

// try reports whether the server accepted a statement.
func (g *Generator) try(statement string) bool {
	g.t.Helper()
	_, err := g.conn.ExecContext(g.t.Context(), statement)
	if _, refused := errors.AsType[*mysql.MySQLError](err); err != nil && !refused {
		g.t.Fatalf("%s: %v", statement, err)
	}
	return err == nil
}

func (g *Generator) pick(choices ...string) string { return choices[g.rand.IntN(len(choices))] }

// maybe returns text one time in n.
func (g *Generator) maybe(n int, text string) string {
	if g.rand.IntN(n) == 0 {
		return text
	}
	return ""
}

func (g *Generator) newName() string {
	if g.serial++; g.rand.IntN(6) == 0 {
		return g.pick("system", "vector", "end", "next", "point", "invisible", "uuid", "comment", "charset", "ascii", "after", "text", "period", "a b", "名前", "x`y")
	}
	return fmt.Sprint(g.pick("c", "Col"), g.serial)
}

func (g *Generator) table(name string) string {
	return g.maybe(3, g.name(g.database)+".") + g.name(name)
}

// name writes a name in one of the ways that the session allows.
func (g *Generator) name(name string) string {
	switch {
	case !strings.ContainsAny(name, " `.") && g.rand.IntN(2) == 0:
		return name
	case strings.HasPrefix(g.mode, "ANSI"):
		return `"` + name + `"`
	}
	return quote(name)
}

func quote(name string) string { return "`" + strings.ReplaceAll(name, "`", "``") + "`" }
