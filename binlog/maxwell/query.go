package maxwell

import (
	"regexp"
	"strings"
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

// ExcludesColumns reports whether exclude_columns takes a column from this table.
// The statement that changed such a table may hold that column's values.
func (e *Encoder) ExcludesColumns() bool { return e.excludesColumns }

// MayQuote reports whether a statement that changed this table can go into the
// field "query" without giving away a value of an excluded column. In doubt it says no.
//
// The statement must write to this very table, since a trigger's rows are logged with the statement
// that fired it. It must also name no excluded column, as a join or a subquery could.
func (e *Encoder) MayQuote(statement []byte) bool {
	if len(e.exclusions) == 0 {
		return true
	}
	target := writeTarget.FindSubmatch(statement)
	if e.excludesColumns || target == nil || !e.isNamed(string(target[1])) {
		return false
	}
	// The text is not parsed, since the session's quoting rules are not known. Whatever could be a name counts as one.
	text := string(statement)
	for _, names := range [][]string{sqlWord.FindAllString(text, -1), strings.Split(text, "`"), strings.Split(text, `"`)} {
		for _, name := range names {
			if e.isExcludedAnywhere(name) {
				return false
			}
		}
	}
	return true
}

// isNamed reports whether a table's name in a statement is this table's.
func (e *Encoder) isNamed(name string) bool {
	parts := splitName(strings.ReplaceAll(name, `"`, "`"))
	return parts[len(parts)-1] == e.table && (len(parts) == 1 || parts[0] == e.database)
}

// isExcludedAnywhere reports whether some table's column of this name is excluded.
func (e *Encoder) isExcludedAnywhere(name string) bool {
	for _, x := range e.exclusions {
		if x.regex == nil && x.names[2] == "*" { // every column of a table: look for the table
			if matchesName(x.names[1], name) {
				return true
			}
		} else if ok, err := x.matchesColumn(name); ok || err != nil || strings.EqualFold(x.text, name) {
			return true
		}
	}
	return false
}
