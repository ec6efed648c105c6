package filter

import (
	"strings"
	"unicode"

	"heaviside/internal/javaregex"
)

// action is what a rule does with the rows that it matches.
type action uint8

const (
	include action = iota
	exclude
	blacklist
)

// rule is "action: database.table", or for a value rule "action: database.table.column = value".
type rule struct {
	// text is the rule as the user wrote it. It is empty for a rule that [Filter.Within] added.
	text            string
	action          action
	database, table pattern
	column          string
	value           pattern
	// list takes the place of the patterns, in a rule that is one of Debezium's lists.
	list *tableList
}

func (r *rule) isValueRule() bool { return r.column != "" }

// covers reports whether the rule's patterns match a table's name.
func (r *rule) covers(database, table string) (bool, error) {
	if r.list != nil {
		return r.list.covers(database, table)
	}
	if matched, err := r.database.match([]byte(database)); !matched {
		return false, err
	}
	return r.table.match([]byte(table))
}

// pattern matches a name or a value. It is the wildcard *, a regex, or else a literal.
type pattern struct {
	isWildcard bool
	regex      javaregex.Regex
	literal    string
}

func (p *pattern) match(text []byte) (bool, error) {
	switch {
	case p.isWildcard:
		return true, nil
	case p.regex != nil:
		return p.regex(text)
	default:
		return string(text) == p.literal, nil
	}
}

// Rule is one rule of a [Filter]. It lets a caller find the rules that match nothing on a server.
type Rule struct{ rule }

// Rules lists the rules that the user wrote.
func (f *Filter) Rules() []Rule {
	if f == nil {
		return nil
	}
	var rules []Rule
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
// To ask about a table, pass "" as the column. To ask about a database, pass "" as the table too.
func (r Rule) Names(database, table, column string) bool {
	if table == "" && !r.table.isWildcard && r.list == nil {
		return false
	}
	if r.isValueRule() && r.column != column {
		return false
	}
	covered, err := r.covers(database, table)
	return covered || err != nil // A regex that times out is reported later, with the table's first row.
}

// ExcludeRule returns the text of a rule that excludes one table.
func ExcludeRule(database, table string) string {
	return "exclude: " + quoteIfNeeded(database) + "." + quoteIfNeeded(table)
}

// BlacklistRule returns the text of a rule that blacklists one table.
func BlacklistRule(database, table string) string {
	return "blacklist: " + quoteIfNeeded(database) + "." + quoteIfNeeded(table)
}

// quoteIfNeeded writes a name in the filter language. Unlike SQL, that language escapes a quote with a backslash.
func quoteIfNeeded(name string) string {
	needsQuotes := func(r rune) bool { return r != '_' && !unicode.IsLetter(r) && !unicode.IsDigit(r) }
	if name != "" && !strings.ContainsFunc(name, needsQuotes) {
		return name
	}
	return "`" + strings.NewReplacer(`\`, `\\`, "`", "\\`").Replace(name) + "`"
}
