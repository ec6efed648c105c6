package randomddl

import (
	"fmt"
	"strings"

	"heaviside/internal/sqltext"
)

// alter runs an ALTER TABLE of up to four random clauses.
func (g *Generator) alter(table string) {
	clauses := []string{g.alterClause(table)}
	for len(clauses) < 4 && g.rand.IntN(3) == 0 {
		clauses = append(clauses, g.alterClause(table))
	}
	if g.rand.IntN(10) == 0 {
		clauses = []string{g.convertClause(table)}
	}
	statement := "ALTER TABLE " + g.spellTable(table) + " " + strings.Join(clauses, ", ")
	if g.tryDDL(statement) {
		return
	}
	// The rows may not fit the new types, so try again on an empty table.
	if g.tryExec("DELETE FROM " + sqltext.QuoteName(table)) {
		g.tryDDL(statement)
	}
}

// convertClause returns a CONVERT TO CHARACTER SET clause. The server does not convert the bytes of ENUM
// and SET labels, so for a table that has labels it picks only a conversion that leaves them valid.
func (g *Generator) convertClause(table string) string {
	charset := g.pick("latin1", "utf8mb4", "utf8", "cp1251", "utf16", "binary")
	for _, c := range g.columns(table) {
		isWide := c.charset == "utf16" || c.charset == "ucs2"
		if c.isEnumOrSet() && isWide {
			return "FORCE"
		}
		if c.isEnumOrSet() {
			charset = "latin1"
		}
	}
	clause := "CONVERT TO CHARACTER SET " + charset
	if g.mariaDB {
		clause += g.maybe(2, ","+g.defaultCharset())
	}
	return clause
}

// alterClause returns one random clause of ALTER TABLE.
func (g *Generator) alterClause(table string) string {
	columns := g.columns(table)
	someColumn := func() string { return g.spellName(columns[g.rand.IntN(len(columns))].name) }
	newColumn := func() string { return g.spellName(g.newColumnName()) }
	position := g.pick("", "", " FIRST", " AFTER "+someColumn())
	keyword := g.pick("COLUMN ", "")
	ifExists := ""
	if g.mariaDB {
		ifExists = g.maybe(4, "IF EXISTS ")
	}
	switch n := g.rand.IntN(20); {
	case n < 4 && len(columns) < 12:
		return "ADD " + keyword + newColumn() + " " + g.columnDefinition() + position
	case n < 7:
		return "DROP " + keyword + ifExists + someColumn() + g.maybe(6, " RESTRICT")
	case n < 10:
		return "MODIFY " + keyword + ifExists + someColumn() + " " + g.columnDefinition() + position
	case n < 12:
		return "CHANGE " + keyword + ifExists + someColumn() + " " + newColumn() + " " + g.columnDefinition() + position
	case n < 13:
		return "RENAME COLUMN " + ifExists + someColumn() + " TO " + newColumn()
	case n < 14:
		return fmt.Sprintf("RENAME COLUMN %[1]s TO %[2]s, RENAME COLUMN %[2]s TO %[1]s", someColumn(), someColumn())
	case n < 15:
		return "ADD (" + newColumn() + " " + g.columnDefinition() + ", " + newColumn() + " " + g.columnDefinition() + ")"
	case n < 16:
		return fmt.Sprintf("DROP %[1]s, ADD %[1]s %[2]s", someColumn(), g.columnDefinition()) + position
	case n < 17:
		ifNotExists := strings.Replace(ifExists, "IF", "IF NOT", 1)
		return g.pick(
			"DROP PRIMARY KEY",
			"ADD PRIMARY KEY "+ifNotExists+"("+someColumn()+")",
			"DROP PRIMARY KEY, ADD PRIMARY KEY ("+someColumn()+", "+someColumn()+")",
		)
	case n < 18:
		return g.defaultCharset()
	case g.mariaDB && n < 19:
		return "ADD COLUMN IF NOT EXISTS " + g.pick(someColumn(), newColumn()) + " " + g.columnDefinition() + position
	}
	return g.pick("FORCE", "ALGORITHM=COPY", "COMMENT='drop a, add b'", "ADD KEY ("+someColumn()+")", "ALTER "+someColumn()+" DROP DEFAULT")
}

// toggleIndex adds or drops an index of a kind for which the server may add a hidden column to the table.
func (g *Generator) toggleIndex(table string) {
	columns := g.columns(table)
	name := g.pick("i1", "i2")
	column := g.spellName(columns[g.rand.IntN(len(columns))].name)
	create := "CREATE INDEX " + name + " ON " + g.spellTable(table) + " ((" + column + " IS NULL))"
	if g.mariaDB || g.mysql57 {
		create = "CREATE UNIQUE INDEX " + name + " ON " + g.spellTable(table) + " (" + column + ") USING HASH"
	}
	if !g.tryDDL(create) {
		g.tryDDL("DROP INDEX " + name + " ON " + g.spellTable(table))
	}
}
