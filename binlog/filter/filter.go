// Package filter decides which tables, rows and columns are sent. It comes before the format, so every format obeys it.
//
// A [Filter] is a list of rules in Maxwell's filter language, such as
//
//	exclude: *.*, include: shop.*, exclude: shop.item.qty = 0
//
// A table rule picks tables by name. A value rule, like the last one above, picks rows by a column's value.
// Every row starts as included, and the last rule that matches the row decides. A blacklist rule is the exception:
// no other rule overrides it, and the definitions of its tables are not even tracked.
// [Filter.Table] matches the names once for each table, and returns a [RowFilter] that has only values left to test.
//
// A rule can also be one of Debezium's lists of databases or tables: see [ListRule].
//
// [Exclusions] are Maxwell's exclude_columns. They hide columns. [ColumnRules] can also mask or hash them.
//
// The text of an SQL statement can reveal what the rules and exclusions keep out. [QueryGuard] guards against that.
//
// Start reading at filter.go, and go on to rows.go.
package filter

import (
	"fmt"
	"slices"
	"strings"

	"heaviside/binlog/catalog/schema"
)

// Filter is the parsed value of the option filter. A nil Filter has no rules. A Filter is safe for concurrent use.
type Filter struct {
	text  string
	rules []rule
}

// String returns the text that the filter was parsed from. Checkpoints store it, so its form must not change.
func (f *Filter) String() string {
	if f == nil {
		return ""
	}
	return f.text
}

// Within returns a copy of the filter in which only one database's rows start as included.
func (f *Filter) Within(database string) *Filter {
	wildcard := pattern{isWildcard: true}
	firstRules := []rule{
		{action: exclude, database: wildcard, table: wildcard},
		{action: include, database: pattern{literal: database}, table: wildcard},
	}
	return &Filter{
		text:  fmt.Sprintf("exclude: *.*, include: `%s`.*, %s", database, f.text),
		rules: slices.Concat(firstRules, f.rules),
	}
}

// tableDecision is what the rules decide about a table from its name alone.
type tableDecision struct {
	// included is the answer for a row that none of the valueRules matches.
	included    bool
	blacklisted bool
	// valueRules are the table's value rules that come after its last table rule, and so can override included.
	valueRules []*rule
	// err is set if a regex timed out. [RowFilter.Match] reports the error. Until then
	// the table counts as included, so that no row is skipped silently.
	err error
}

// decide applies the rules to a table's name. With the table "", it decides about the database itself.
func (f *Filter) decide(database, table string) tableDecision {
	if isHeartbeatTable(database, table) {
		return tableDecision{blacklisted: true}
	}
	decision := tableDecision{included: true}
	if f == nil {
		return decision
	}
	for i := range f.rules {
		rule := &f.rules[i]
		covered, err := rule.covers(database, table)
		if err != nil {
			return tableDecision{included: true, err: err}
		}
		if !covered {
			continue
		}
		// A whole database is blacklisted only by *, and not by a regex that happens to match the empty name.
		canBlacklist := table != "" || rule.table.isWildcard
		switch {
		case rule.action == blacklist && canBlacklist:
			return tableDecision{blacklisted: true}
		case rule.isValueRule():
			decision.valueRules = append(decision.valueRules, rule)
		default:
			decision = tableDecision{included: rule.action == include}
		}
	}
	return decision
}

// isHeartbeatTable recognizes the tables in which hosted MySQL services, such as RDS, write their own health checks.
// Like Maxwell, the filter always blacklists them.
func isHeartbeatTable(database, table string) bool {
	if database != "mysql" {
		return false
	}
	return table == "ha_health_check" || strings.HasPrefix(table, "rds_heartbeat")
}

// MayInclude reports whether some row of the table could pass.
func (f *Filter) MayInclude(database, table string) bool {
	decision := f.decide(database, table)
	return decision.included || slices.ContainsFunc(decision.valueRules, func(r *rule) bool { return r.action == include })
}

// IncludesChange reports whether the DDL message about a change passes. For a rename, both names must pass.
func (f *Filter) IncludesChange(change schema.Change) bool {
	return f.includesDDL(change.Name.Database, change.Name.Table) && f.includesDDL(change.NewName.Database, change.NewName.Table)
}

// includesDDL reports whether DDL messages about the table pass. Value rules play no part.
// The table is "" for DDL on a database.
func (f *Filter) includesDDL(database, table string) bool {
	return f.decide(database, table).included
}

// Blacklisted reports whether the table is to be ignored completely: its rows are not sent, and its definition
// is not tracked. With the table "", it reports the same of the whole database.
func (f *Filter) Blacklisted(database, table string) bool {
	return f.decide(database, table).blacklisted
}

// IncludesNothing reports whether the rules let no row pass, whatever tables there are.
func (f *Filter) IncludesNothing() bool {
	if f == nil {
		return false
	}
	allExcluded := false
	for _, rule := range f.rules {
		coversEveryTable := rule.database.isWildcard && rule.table.isWildcard
		switch {
		case rule.action == include:
			allExcluded = false
		case coversEveryTable && rule.action == blacklist:
			return true
		case coversEveryTable && !rule.isValueRule():
			allExcluded = true
		}
	}
	return allExcluded
}
