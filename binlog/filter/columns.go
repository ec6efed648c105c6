package filter

import (
	"fmt"
	"slices"
	"strings"

	"heaviside/internal/javaregex"
)

// Treatment is what becomes of a column's values. A greater one reveals less.
type Treatment uint8

// The treatments.
const (
	Keep Treatment = iota
	Hash
	Mask
	Exclude
)

var treatmentNames = []string{Keep: "include", Hash: "hash", Mask: "mask", Exclude: "exclude"}

// String returns the keyword of the rules that give the treatment.
func (t Treatment) String() string { return treatmentNames[t] }

// ColumnRules is the parsed value of the option columns. It is safe for concurrent use.
//
// The last rule that matches a column decides. An include rule is an exception if an earlier rule of another kind can match
// the same column. Any other include rule makes an allow-list: in its tables, the columns that no rule matches are excluded.
//
// Every doubt is settled so that less is revealed. Letter case matters only in the database and table of an include
// rule, and a regex that times out matches unless it is an include rule's.
type ColumnRules []*ColumnRule

// ColumnRule is "treatment: database.table.column", or one regex in a property of a Debezium connector.
type ColumnRule struct {
	Treatment      Treatment
	parts          [3]rulePart
	makesAllowList bool

	// Property and Entry are set only in a connector's rule. See [ColumnProperty.Rules].
	Property *ColumnProperty
	Entry    javaregex.Entry
}

// The indexes of a column rule's parts.
const (
	databasePart = iota
	tablePart
	columnPart
)

// String returns the rule's text. Checkpoints store it, so its form must not change.
func (r *ColumnRule) String() string {
	if r.Property != nil {
		return r.Property.Name + "=" + r.Target()
	}
	return r.Treatment.String() + ": " + r.Target()
}

// Target returns the rule's patterns as they were written.
func (r *ColumnRule) Target() string {
	if r.Property != nil {
		return r.Entry.Text
	}
	return r.parts[databasePart].text + "." + r.parts[tablePart].text + "." + r.parts[columnPart].text
}

// Literals returns the names that the rule spells out, with "" for a * or a regex.
func (r *ColumnRule) Literals() (database, table, column string) {
	return r.parts[databasePart].literal, r.parts[tablePart].literal, r.parts[columnPart].literal
}

// TakesEveryTable reports whether the rule's table is *.
func (r *ColumnRule) TakesEveryTable() bool { return r.parts[tablePart].isWildcard }

// TakesEveryColumn reports whether the rule's column is *.
func (r *ColumnRule) TakesEveryColumn() bool { return r.parts[columnPart].isWildcard }

// Restricts reports whether the rule can keep a value out of the messages.
func (r *ColumnRule) Restricts() bool { return r.Treatment != Keep || r.makesAllowList }

// Covers reports whether the rule is about a table, in any letter case.
func (r *ColumnRule) Covers(database, table string) bool {
	mayMatch := func(part int, name string) bool {
		matched, err := r.parts[part].matchAnyCase(name)
		return matched || err != nil
	}
	return r.Property != nil || mayMatch(databasePart, database) && mayMatch(tablePart, table)
}

// Matches reports whether the rule applies to a column.
func (r *ColumnRule) Matches(database, table, column string) bool {
	if r.Property != nil {
		matched, err := r.Entry.Regex([]byte(database + "." + table + "." + column))
		return matched || err != nil && r.Treatment != Keep
	}
	matched, err := r.parts[columnPart].matchAnyCase(column)
	if r.Treatment != Keep {
		return (matched || err != nil) && r.Covers(database, table)
	}
	isDatabase, _ := r.parts[databasePart].match([]byte(database))
	isTable, _ := r.parts[tablePart].match([]byte(table))
	return matched && isDatabase && isTable
}

// Effect returns a text that changes with what the rule does to a table that it covers.
// Checkpoints store a digest of it, so its form must not change.
func (r *ColumnRule) Effect() string {
	column := &r.parts[columnPart]
	name := column.text
	if column.isLiteral() {
		name = "=" + strings.ToLower(column.literal)
	}
	return fmt.Sprintf("%s %t %q", r.Treatment, r.makesAllowList, name)
}

// Covering returns the rules that are about a table.
func (rules ColumnRules) Covering(database, table string) ColumnRules {
	var covering ColumnRules
	for _, rule := range rules {
		if rule.Covers(database, table) {
			covering = append(covering, rule)
		}
	}
	return covering
}

// Hashes reports whether there is a hash rule.
func (rules ColumnRules) Hashes() bool {
	return slices.ContainsFunc(rules, func(rule *ColumnRule) bool { return rule.Treatment == Hash })
}

// Decide returns a column's treatment, and the rule that gives it. The rule is nil if none has a say.
func (rules ColumnRules) Decide(database, table, column string) (Treatment, *ColumnRule) {
	for _, rule := range slices.Backward(rules) {
		if rule.Matches(database, table, column) {
			return rule.Treatment, rule
		}
	}
	for _, rule := range rules {
		if rule.makesAllowList && rule.Covers(database, table) {
			return Exclude, rule
		}
	}
	return Keep, nil
}

// ColumnRuleText returns the text of a rule for one column.
func ColumnRuleText(treatment Treatment, database, table, column string) string {
	return fmt.Sprintf("%s: %s.%s.%s", treatment, quoteIfNeeded(database), quoteIfNeeded(table), quoteIfNeeded(column))
}
