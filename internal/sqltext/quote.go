package sqltext

import "strings"

// QuoteName returns an identifier in backquotes, ready for a statement.
func QuoteName(name string) string {
	return "`" + strings.ReplaceAll(name, "`", "``") + "`"
}
