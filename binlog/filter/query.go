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

// MayQuote reports whether a statement that changed a table, which has no excluded column itself,
// can go into the field "query" without giving away what is excluded of other tables.
//
// A trigger's rows are logged with the statement that fired it. So the statement must not write to a table
// that the filter keeps out. With exclude_columns it must write to this very table, and name no excluded column.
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
	// The text is not parsed, since the session's quoting rules are not known. Whatever could be a name counts as one.
	text := string(statement)
	for _, names := range [][]string{sqlWord.FindAllString(text, -1), strings.Split(text, "`"), strings.Split(text, `"`)} {
		for _, name := range names {
			if exclusions.isExcludedAnywhere(name) {
				return false
			}
		}
	}
	return true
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

// includesEveryRow disregards the column rules for *, which are about only those tables that have the column.
func (f *Filter) includesEveryRow(database, table string) bool {
	v := f.judge(database, table)
	return v.included && !slices.ContainsFunc(v.valueRules, func(r *rule) bool { return !r.table.any })
}

// isExcludedAnywhere reports whether some table's column of this name is excluded.
func (xs Exclusions) isExcludedAnywhere(name string) bool {
	for _, x := range xs {
		if x.column == "*" { // every column of a table: look for the table
			if matchesName(x.table, name) {
				return true
			}
		} else if ok, err := x.matchesColumn(name); ok || err != nil || strings.EqualFold(x.text, name) {
			return true
		}
	}
	return false
}
