package filter

import (
	"regexp"
	"slices"
	"strings"

	"heaviside/binlog/row"
)

const (
	sqlName = "(?:`(?:[^`]|``)*`|\"(?:[^\"]|\"\")*\"|[\\w$\\x{80}-\\x{10FFFF}]+)"
	// sqlGap is white space and comments. A comment that starts with /*! or /*M! is code.
	sqlGap = `(?:\s|/\*(?:[^!M*](?:[^*]|\*+[^*/])*)?\*+/|(?:#|--\s)[^\n]*\n)`
)

var (
	// writeTarget captures the first table that an INSERT, REPLACE, UPDATE or DELETE names.
	writeTarget = regexp.MustCompile(`(?i)\A` + sqlGap + `*(?:INSERT|REPLACE|UPDATE|DELETE)\b` +
		`(?:` + sqlGap + `+(?:LOW_PRIORITY|HIGH_PRIORITY|DELAYED|QUICK|IGNORE|INTO|FROM)\b)*` +
		sqlGap + `*(` + sqlName + `(?:\.` + sqlName + `)?)(?:\s*[(,;]|\s+[\w` + "`" + `]|\s*\z)`)
	sqlWord = regexp.MustCompile(`[\w$\x{80}-\x{10FFFF}]+`)
)

// MayQuote reports whether a statement can go into a message about one of the rows that it changed, without revealing
// what is excluded of other tables. The caller must already know that nothing is excluded of the changed table itself.
//
// The rows that a trigger writes are logged with the statement that fired the trigger, and that statement may hold
// another table's values. So the statement must not write to a table that the filter keeps out.
// If there are exclusions, it must write to the changed table itself, and name no excluded column.
func MayQuote(statement []byte, changed *row.Table, filter *Filter, exclusions Exclusions) bool {
	if len(exclusions) == 0 && filter.String() == "" {
		return true
	}
	database, table := targetOf(statement, changed.Database)
	if table != "" && !filter.includesEveryRow(database, table) {
		return false
	}
	if len(exclusions) == 0 {
		return true
	}
	if database != changed.Database || table != changed.Name {
		return false
	}
	return !slices.ContainsFunc(possibleNames(string(statement)), exclusions.isExcludedAnywhere)
}

// possibleNames returns every piece of a statement that could be a name: each word, and whatever lies between two quotes.
// It does not use a lexer, because where a string ends depends on the session's sql_mode, which is not known here.
// A lexer that guessed wrong would take an excluded column's name for part of a string.
func possibleNames(statement string) []string {
	return slices.Concat(sqlWord.FindAllString(statement, -1), strings.Split(statement, "`"), strings.Split(statement, `"`))
}

// targetOf returns the first table that a statement writes to, or "" if that is not plain to see.
// The session's database is not known, so a bare name is taken to be in defaultDatabase.
func targetOf(statement []byte, defaultDatabase string) (database, table string) {
	target := writeTarget.FindSubmatch(statement)
	if target == nil {
		return "", ""
	}
	parts := append([]string{defaultDatabase}, splitName(strings.ReplaceAll(string(target[1]), `"`, "`"))...)
	return parts[len(parts)-2], parts[len(parts)-1]
}

// includesEveryRow reports whether the filter passes all of a table's rows. It disregards a value rule whose table is *,
// because such a rule is only about the tables that have its column.
func (f *Filter) includesEveryRow(database, table string) bool {
	decision := f.decide(database, table)
	return decision.included && !slices.ContainsFunc(decision.valueRules, func(r *rule) bool { return !r.table.isWildcard })
}

// isExcludedAnywhere reports whether a name may be that of an excluded column, in any table.
func (xs Exclusions) isExcludedAnywhere(name string) bool {
	return slices.ContainsFunc(xs, func(exclusion Exclusion) bool {
		if exclusion.column == "*" {
			// Every column of a table is excluded. Their names are not known here, so look for the table's name.
			return matchesName(exclusion.table, name)
		}
		matches, err := exclusion.matchesColumn(name)
		timedOut := err != nil
		return matches || timedOut || strings.EqualFold(exclusion.text, name)
	})
}
