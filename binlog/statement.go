package binlog

import (
	"strings"

	"heaviside/internal/sqltext"
)

// words returns the statement's words, without MariaDB's prefix SET STATEMENT … FOR, which may be repeated.
func (s Statement) words() words {
	all := splitWords(s.SQL, s.SQLMode)
	for all.is("SET") && all.after(1).is("STATEMENT") {
		all = all.fromTopLevel("FOR").after(1)
	}
	return all
}

// Rewrites reports whether the statement may have changed a table's rows without logging row events, as TRUNCATE,
// DROP, RENAME and most forms of ALTER TABLE do. A copy of the table that was built from row events is then out of date.
// In doubt it says yes.
func (s Statement) Rewrites(table TableName) bool {
	if s.rewritesIn(sqltext.Dialect{Mode: s.SQLMode, MariaDB: true}, table) {
		return true
	}
	// A Statement does not say which server logged it. MySQL reads it differently only if it has this kind of comment.
	return strings.Contains(s.SQL, "/*M!") && s.rewritesIn(sqltext.Dialect{Mode: s.SQLMode}, table)
}

func (s Statement) rewritesIn(dialect sqltext.Dialect, table TableName) bool {
	for _, action := range sqltext.Classify(s.SQL, s.Database, dialect).Actions {
		if action.Rewrites(sqltext.Name(table)) {
			return true
		}
	}
	return false
}
