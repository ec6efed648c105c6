package sqltext

import "strings"

// QuoteName returns an identifier in backquotes, ready for a statement.
func QuoteName(name string) string {
	return "`" + strings.ReplaceAll(name, "`", "``") + "`"
}

// SingleQuoted puts a string literal that is in double quotes into single ones.
// It returns any other text unchanged, and also a literal in which more than the single quotes would have to be rewritten.
func SingleQuoted(literal string) string {
	if len(literal) < 2 || literal[0] != '"' {
		return literal
	}
	inside := literal[1 : len(literal)-1]
	if strings.Contains(inside, `""`) || strings.Contains(inside, `\'`) {
		return literal
	}
	return "'" + strings.ReplaceAll(inside, "'", "''") + "'"
}
