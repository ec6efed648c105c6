package randomddl

import (
	"fmt"
	"strings"
)

func (g *Generator) alter(table string) {
	clauses := []string{g.clause(table)}
	for len(clauses) < 4 && g.rand.IntN(3) == 0 {
		clauses = append(clauses, g.clause(table))
	}
	if g.rand.IntN(10) == 0 {
		clauses = []string{g.conversion(table)}
	}
	statement := "ALTER TABLE " + g.table(table) + " " + strings.Join(clauses, ", ")
	if !g.ddl(statement) && g.try("DELETE FROM "+quote(table)) { // the rows may not fit the new types
		g.ddl(statement)
	}
}

// conversion keeps the bytes of labels, so it is drawn only where they go on meaning something.
func (g *Generator) conversion(table string) string {
	charset := g.pick("latin1", "utf8mb4", "utf8", "cp1251", "utf16", "binary")
	for _, c := range g.columns(table) {
		if c.labelled() && (c.charset == "utf16" || c.charset == "ucs2") {
			return "FORCE"
		}
		if c.labelled() {
			charset = "latin1"
		}
	}
	clause := "CONVERT TO CHARACTER SET " + charset
	if g.mariaDB {
		clause += g.maybe(2, ","+g.charset())
	}
	return clause
}

func (g *Generator) clause(table string) string {
	columns := g.columns(table)
	some := func() string { return g.name(columns[g.rand.IntN(len(columns))].name) }
	place := g.pick("", "", " FIRST", " AFTER "+some())
	word, ifExists := g.pick("COLUMN ", ""), ""
	if g.mariaDB {
		ifExists = g.maybe(4, "IF EXISTS ")
	}
	switch n := g.rand.IntN(20); {
	case n < 4 && len(columns) < 12:
		return "ADD " + word + g.name(g.newName()) + " " + g.definition() + place
	case n < 7:
		return "DROP " + word + ifExists + some() + g.maybe(6, " RESTRICT")
	case n < 10:
		return "MODIFY " + word + ifExists + some() + " " + g.definition() + place
	case n < 12:
		return "CHANGE " + word + ifExists + some() + " " + g.name(g.newName()) + " " + g.definition() + place
	case n < 13:
		return "RENAME COLUMN " + ifExists + some() + " TO " + g.name(g.newName())
	case n < 14:
		return fmt.Sprintf("RENAME COLUMN %[1]s TO %[2]s, RENAME COLUMN %[2]s TO %[1]s", some(), some())
	case n < 15:
		return "ADD (" + g.name(g.newName()) + " " + g.definition() + ", " + g.name(g.newName()) + " " + g.definition() + ")"
	case n < 16:
		return fmt.Sprintf("DROP %[1]s, ADD %[1]s %[2]s", some(), g.definition()) + place
	case n < 17:
		return g.pick("DROP PRIMARY KEY", "ADD PRIMARY KEY "+strings.Replace(ifExists, "IF", "IF NOT", 1)+"("+some()+")", "DROP PRIMARY KEY, ADD PRIMARY KEY ("+some()+", "+some()+")")
	case n < 18:
		return g.charset()
	case g.mariaDB && n < 19:
		return "ADD COLUMN IF NOT EXISTS " + g.pick(some(), g.name(g.newName())) + " " + g.definition() + place
	}
	return g.pick("FORCE", "ALGORITHM=COPY", "COMMENT='drop a, add b'", "ADD KEY ("+some()+")", "ALTER "+some()+" DROP DEFAULT")
}

// index adds or drops an index that may have a hidden column.
func (g *Generator) index(table string) {
	columns := g.columns(table)
	name, column := g.pick("i1", "i2"), g.name(columns[g.rand.IntN(len(columns))].name)
	create := "CREATE INDEX " + name + " ON " + g.table(table) + " ((" + column + " IS NULL))"
	if g.mariaDB || g.mysql57 {
		create = "CREATE UNIQUE INDEX " + name + " ON " + g.table(table) + " (" + column + ") USING HASH"
	}
	if !g.ddl(create) {
		g.ddl("DROP INDEX " + name + " ON " + g.table(table))
	}
}
