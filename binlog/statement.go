package binlog

import (
	"slices"
	"strings"
)

func (s Statement) words() words {
	w := splitWords(s.SQL, s.SQLMode)
	if w.is("SET") && w.after(1).is("STATEMENT") { // MariaDB's prefix
		return w.from("FOR").after(1)
	}
	return w
}

// Rewrites reports whether the statement may have changed a table's rows with
// no row events, as TRUNCATE, DROP, RENAME and most of ALTER do. In doubt it says yes.
func (s Statement) Rewrites(table TableName) bool {
	same := func(other TableName) bool {
		return strings.EqualFold(other.Database, table.Database) && strings.EqualFold(other.Table, table.Table)
	}
	w := s.words()
	object := w.after(1).skip("OR", "REPLACE", "ONLINE", "IGNORE", "NO_WRITE_TO_BINLOG", "LOCAL")
	rest := object.after(1).skip("IF", "NOT", "EXISTS")
	first, clauses := rest.table(s.Database)
	switch {
	case w.is("TRUNCATE"):
		name, _ := object.skip("TABLE").table(s.Database)
		return same(name)
	case w.is("DELETE"): // only a MEMORY table's emptying at start-up comes here
		return same(first)
	case object.is("DATABASE", "SCHEMA"):
		return (w.is("DROP") || w.after(1).is("OR")) && strings.EqualFold(first.Table, table.Database)
	case !object.is("TABLE", "TABLES"):
		return false
	case w.is("CREATE"):
		// IF NOT EXISTS changes nothing, or makes an empty table where a missing one counted as empty.
		return same(first) && !object.after(1).is("IF")
	case w.is("DROP", "RENAME", "REPAIR"):
		return slices.ContainsFunc(rest.tables(s.Database), same)
	case w.is("ALTER") && same(first):
		return w.after(1).is("IGNORE") || slices.ContainsFunc(clauses.clauses(), func(c words) bool { return !keepsRows(c) })
	case w.is("ALTER"): // another table may take its name, or swap a partition with it
		return slices.ContainsFunc(clauses.clauses(), func(c words) bool {
			name, _ := c.from("TABLE").after(1).table(s.Database)
			if c.is("RENAME") {
				name, _ = c.after(1).skip("TO", "AS").table(s.Database)
			}
			return same(name)
		})
	default:
		return false
	}
}

// keepsRows reports whether a clause of ALTER TABLE leaves every row as it was.
func keepsRows(c words) bool {
	if c.is("ADD", "DROP", "RENAME") {
		return c.after(1).is("INDEX", "KEY", "UNIQUE", "FULLTEXT", "SPATIAL", "FOREIGN", "CHECK", "CONSTRAINT") && len(c.from("PRIMARY")) == 0
	}
	return c.is("ALGORITHM", "LOCK", "COMMENT", "AUTO_INCREMENT", "FORCE", "ENABLE", "DISABLE", "ALTER", "ROW_FORMAT", "ANALYZE", "OPTIMIZE")
}
