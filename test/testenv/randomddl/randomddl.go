// Package randomddl runs seeded random DDL, mixed with writes, on a real server.
//
// The generator reads the server's tables before each statement, and carries on when the server
// rejects one. The same seed on the same kind of server gives the same history, so the order of
// the random draws must not change. Start reading at [Generator.Change].
package randomddl

import (
	"database/sql"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/go-sql-driver/mysql"

	"heaviside/internal/sqltext"
	"heaviside/test/testenv"
)

// Tables are the tables that get writes. Online migrations add copies of them
// for a while, under names that start with an underscore.
var Tables = []string{"orders", "Items", "odd `name.é"}

// Generator changes one database, on a connection of its own.
type Generator struct {
	// WillRun, if set, is called before each DDL statement.
	WillRun func()
	// Ran, if set, is called after each DDL statement that the server accepted.
	Ran func(statement string)
	// Skip, if set, says which statements are not run. They count as rejected by the server.
	Skip func(statement string) bool

	t           testing.TB
	conn        *sql.Conn
	rand        *rand.Rand
	database    string
	mariaDB     bool
	mysql57     bool
	sqlMode     string // the session's current sql_mode
	columnCount int    // numbers the generated column names
}

// New creates the database, which must not exist, and returns a generator for it.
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
	quoted := sqltext.QuoteName(database)
	if !g.tryExec("CREATE DATABASE "+quoted+g.maybe(2, g.defaultCharset())) || !g.tryExec("USE "+quoted) {
		t.Fatalf("cannot create database %s", database)
	}
	g.tryExec("CREATE SEQUENCE numbers") // for defaults, on MariaDB
	return g
}

// Change makes one schema change, which may take several statements, and returns the name of the table that it picked.
func (g *Generator) Change() (table string) {
	g.t.Helper()
	g.sqlMode = g.pick("", "", "STRICT_ALL_TABLES", "ANSI_QUOTES", "NO_BACKSLASH_ESCAPES", "REAL_AS_FLOAT", "ANSI")
	g.tryExec("SET sql_mode = '" + g.sqlMode + "'")
	g.tryExec("SET character_set_connection = " + g.pick("utf8mb4", "utf8mb4", "utf8mb4", "latin1", "cp1251"))
	defer g.tryExec("SET character_set_connection = utf8mb4")
	table, other := g.pick(Tables...), g.pick(Tables...)
	if g.columns(table) == nil {
		g.create(table, other)
		return table
	}
	switch g.rand.IntN(24) {
	case 0:
		g.tryDDL("DROP TABLE " + g.maybe(2, "IF EXISTS absent, ") + g.spellTable(table))
	case 1:
		g.migrate(table, "_gho", "_del")
	case 2:
		g.migrate(table, "_new", "_old")
	case 3:
		g.tryDDL(fmt.Sprintf("RENAME TABLE %[1]s TO spare, %[2]s TO %[1]s, spare TO %[2]s", g.spellTable(table), g.spellTable(other)))
	case 4:
		clause := g.alterClause(table) + ", "
		if g.mariaDB && strings.Contains(table, ".") {
			clause = "" // MariaDB 10.11 can leave such a table behind when it copies it to a new name
		}
		g.tryDDL("ALTER TABLE " + g.spellTable(table) + " " + clause + "RENAME " + g.pick("TO ", "AS ", "") + g.spellTable(other))
	case 5:
		g.tryDDL("ALTER DATABASE " + g.maybe(2, g.spellName(g.database)) + g.defaultCharset())
	case 6:
		g.create(table, other)
	case 7:
		g.toggleIndex(table)
	default:
		g.alter(table)
	}
	return table
}

// create runs CREATE TABLE, with random columns or as a copy of the table other.
func (g *Generator) create(table, other string) {
	opening := "CREATE TABLE " + g.maybe(3, "IF NOT EXISTS ")
	// CREATE TABLE IF NOT EXISTS does nothing while a view has the name.
	if g.rand.IntN(8) == 0 && g.tryExec("CREATE VIEW "+g.spellTable(table)+" AS SELECT 1") {
		g.tryExec("CREATE TABLE IF NOT EXISTS " + g.spellTable(table) + " (idle INT)")
		g.tryExec("DROP VIEW " + g.spellTable(table))
	}
	if g.mariaDB && g.rand.IntN(4) == 0 {
		opening = "CREATE OR REPLACE TABLE "
	}
	if table != other && g.rand.IntN(4) == 0 {
		g.tryDDL(opening + g.spellTable(table) + " LIKE " + g.spellTable(other))
		return
	}
	first, second := g.spellName(g.newColumnName()), g.spellName(g.newColumnName())
	elements := []string{first + " INT" + g.maybe(2, " UNSIGNED"), second + " VARCHAR(20)"}
	for range g.rand.IntN(6) {
		elements = append(elements, g.spellName(g.newColumnName())+" "+g.columnDefinition())
	}
	switch g.rand.IntN(4) {
	case 0:
		elements[0] += g.pick(" PRIMARY KEY", " KEY")
	case 1:
		elements = append(elements, g.maybe(2, "CONSTRAINT pk ")+"PRIMARY KEY ("+second+"(8), "+first+")")
	}
	statement := opening + g.spellTable(table) + " (" + strings.Join(elements, ",\n") + ")"
	statement += g.maybe(3, g.pick(" ENGINE=InnoDB", " ENGINE InnoDB MAX_ROWS 9,  ROW_FORMAT DYNAMIC"))
	statement += g.maybe(2, g.defaultCharset())
	statement += g.maybe(4, " COMMENT 'charset latin1, collate x'")
	g.tryDDL(statement)
}

// migrate alters a copy of the table and swaps it in, as gh-ost ("_gho") and pt-online-schema-change ("_new") do.
func (g *Generator) migrate(table, copySuffix, oldSuffix string) {
	shadow, old := "_"+table+copySuffix, "_"+table+oldSuffix
	if copySuffix == "_gho" {
		g.tryDDL("create /* gh-ost */ table " + g.spellTable(shadow) + " like " + g.spellTable(table))
	} else {
		var name, definition string
		g.tryExec("SET sql_mode = ''")
		g.sqlMode = ""
		if err := g.conn.QueryRowContext(g.t.Context(), "SHOW CREATE TABLE "+sqltext.QuoteName(table)).Scan(&name, &definition); err != nil {
			g.t.Fatal(err)
		}
		definition = strings.Replace(definition, sqltext.QuoteName(table), sqltext.QuoteName(g.database)+"."+sqltext.QuoteName(shadow), 1)
		// MySQL 5.7 logs such text for CREATE TABLE … SELECT too, so its labels must read the same either way.
		if g.mysql57 {
			g.tryExec("SET character_set_connection = utf8mb4")
		}
		hasLostCharacters := g.mysql57 && strings.Contains(definition, "?")
		if hasLostCharacters || !g.tryDDL(definition) {
			return
		}
	}
	if g.columns(shadow) == nil {
		return
	}
	g.alter(shadow)
	g.Write(table)
	g.tryDDL(fmt.Sprintf("RENAME TABLE %[1]s TO %[2]s, %[3]s TO %[1]s", g.spellTable(table), g.spellTable(old), g.spellTable(shadow)))
	g.tryDDL("DROP TABLE IF EXISTS " + g.spellTable(old))
}

// tryDDL is tryExec for a statement that [Generator.Ran] is told of.
func (g *Generator) tryDDL(statement string) bool {
	g.t.Helper()
	if g.WillRun != nil {
		g.WillRun()
	}
	ok := g.tryExec(statement)
	if ok && g.Ran != nil {
		g.Ran(statement)
	}
	return ok
}

// tryExec runs a statement, and reports whether the server accepted it. Any other error fails the test.
func (g *Generator) tryExec(statement string) bool {
	g.t.Helper()
	if g.Skip != nil && g.Skip(statement) {
		return false
	}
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

// newColumnName usually returns a fresh name, and sometimes a keyword or a name that needs quoting.
func (g *Generator) newColumnName() string {
	g.columnCount++
	if g.rand.IntN(6) == 0 {
		return g.pick("system", "vector", "end", "next", "point", "invisible", "uuid", "comment", "charset", "ascii", "after", "text",
			"period", "a b", "名前", "x`y")
	}
	return fmt.Sprint(g.pick("c", "Col"), g.columnCount)
}

// spellTable writes a table's name, sometimes with its database.
func (g *Generator) spellTable(name string) string {
	return g.maybe(3, g.spellName(g.database)+".") + g.spellName(name)
}

// spellName writes an identifier bare or quoted, in one of the ways that the session's sql_mode allows.
func (g *Generator) spellName(spellName string) string {
	switch {
	case !strings.ContainsAny(spellName, " `.") && g.rand.IntN(2) == 0:
		return spellName
	case strings.HasPrefix(g.sqlMode, "ANSI"):
		return `"` + spellName + `"`
	}
	return sqltext.QuoteName(spellName)
}
