package filter

import (
	"strings"
	"unicode"
)

// Rule is one rule of a [Filter], for checking its names against a server.
type Rule struct{ rule }

// Rules lists the rules that the user wrote.
func (f *Filter) Rules() (rules []Rule) {
	if f == nil {
		return nil
	}
	for _, r := range f.rules {
		if r.text != "" {
			rules = append(rules, Rule{r})
		}
	}
	return rules
}

// String returns the rule as it was written.
func (r Rule) String() string { return r.text }

// Names reports whether the rule is about this database, table or column.
// The column is "" for a table, and the table too for a database.
func (r Rule) Names(database, table, column string) bool {
	if table == "" && !r.table.any || r.column != "" && r.column != column {
		return false
	}
	covered, err := r.covers(database, table)
	return covered || err != nil // a regex that gives up is reported with the table's first row
}

// ExcludeRule returns the text of a rule that excludes one table.
func ExcludeRule(database, table string) string {
	return "exclude: " + filterName(database) + "." + filterName(table)
}

func filterName(name string) string {
	needsQuotes := func(r rune) bool { return r != '_' && !unicode.IsLetter(r) && !unicode.IsDigit(r) }
	if name != "" && !strings.ContainsFunc(name, needsQuotes) {
		return name
	}
	return "`" + strings.NewReplacer(`\`, `\\`, "`", "\\`").Replace(name) + "`"
}
