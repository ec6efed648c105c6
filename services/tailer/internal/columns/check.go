package columns

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"heaviside/binlog"
	"heaviside/binlog/catalog/schema"
	"heaviside/binlog/filter"
	"heaviside/internal/spelling"
	"heaviside/internal/sqltext"
)

// maxSuggestions is how many of the nearest names an error gives.
const maxSuggestions = 3

// Check compares the rules with a server's tables. A fault must stop the tailer's start.
//
// The server is ahead of a tailer that has a backlog. So stored has the definitions at the tailer's position, and a rule
// may match those instead. A rule that an earlier start accepted is never refused: it may still be protecting a renamed column.
func Check(cfg Config, state State, stored map[schema.Name]*schema.Table, tables ServerTables) (faults, warnings []binlog.Problem, err error) {
	accepted := state.Rules
	if state.Connector != nil {
		accepted = slices.Concat(accepted, state.Connector.Rules)
	}
	ts, err := NewTrackers(cfg, &state)
	if err != nil {
		return nil, nil, err
	}
	for _, t := range []*Tracker{ts.own, ts.connector} {
		if t.HasRules() {
			ruleFaults, ruleWarnings := t.checkRules(accepted, stored, tables)
			faults, warnings = append(faults, ruleFaults...), append(warnings, ruleWarnings...)
		}
	}
	warnings = append(warnings, ts.checkUntrackedRules(tables.columns())...)
	for _, name := range slices.SortedFunc(maps.Keys(tables), binlog.TableName.Compare) {
		if !cfg.Captures(name.Database, name.Table) {
			continue
		}
		if ts.own.needsKey(name) {
			faults = append(faults, ts.own.CheckTable(name, tables[name])...)
		}
		tableFaults, tableWarnings := ts.checkConnectorTable(name, tables[name])
		faults, warnings = append(faults, tableFaults...), append(warnings, tableWarnings...)
	}
	return faults, warnings, nil
}

// checkRules finds the rules that match nothing, or that come too late for a backlog. accepted has the rules of the last start.
func (t *Tracker) checkRules(accepted []string, stored map[schema.Name]*schema.Table, tables ServerTables) (faults, warnings []binlog.Problem) {
	cfg, current := t.cfg, tables.columns()
	all := slices.Concat(current, t.earlierColumns(stored))
	var newRules filter.ColumnRules
	for _, rule := range cfg.Rules {
		isNew := !slices.ContainsFunc(accepted, func(text string) bool {
			return strings.HasSuffix(text, ": "+rule.Target()) || t.isConnector && strings.HasSuffix(text, "="+rule.Target())
		})
		if isNew {
			newRules = append(newRules, rule)
		}
		matches := func(c columnName) bool { return t.mayMean(rule, c) && c.isMatchedBy(rule) }
		matchesCaptured := func(c columnName) bool { return matches(c) && cfg.Captures(c.Database, c.Table) }
		switch {
		case slices.ContainsFunc(all, matchesCaptured):
			// The rule is in use.
		case slices.ContainsFunc(all, matches):
			warnings = append(warnings, binlog.Problem{
				Found: fmt.Sprintf("the column rule '%s' matches only columns of tables that the filter leaves out", rule),
				Fix:   "check its spelling, unless it is meant for such a table",
			})
		case isNew:
			fix := "correct the rule in --columns, or grant the account SELECT on the table"
			if t.isConnector {
				fix = "make it match the whole of database.table.column, or remove it, or grant the account SELECT on the table"
			}
			faults = append(faults, binlog.Problem{
				Found: fmt.Sprintf("the column rule '%s' matches no column that this account can see%s", rule, t.nearestNames(rule, current)),
				Fix:   fix,
			})
		default:
			warnings = append(warnings, binlog.Problem{
				Found: fmt.Sprintf("the column rule '%s' no longer matches a column", rule),
				Fix:   "if the column was renamed, add a rule for its new name; remove this rule only once the tailer has caught up",
			})
		}
	}
	return append(faults, t.checkBacklog(newRules, stored, tables)...), warnings
}

// mayMean is false for a column of the server's or the tailer's own, unless the rule spells out its database.
// Otherwise mysql.servers would vouch for *.*.password on a server whose passwords are in a column called passwd.
func (t *Tracker) mayMean(rule *filter.ColumnRule, column columnName) bool {
	database, _, _ := rule.Literals()
	return database != "" || !t.isInternal(column.Database) || t.isConnector && t.cfg.Captures(column.Database, column.Table)
}

// earlierColumns returns every name that a column has at the tailer's position.
func (t *Tracker) earlierColumns(stored map[schema.Name]*schema.Table) []columnName {
	var names []columnName
	for table, definition := range stored {
		for _, column := range definition.Columns {
			names = append(names, t.namesOfColumn(columnName{binlog.TableName(table), column.Name})...)
		}
	}
	return names
}

// nearestNames returns the end of a sentence that suggests what a rule may have meant, or "".
func (t *Tracker) nearestNames(rule *filter.ColumnRule, columns []columnName) string {
	database, table, column := guessLiterals(rule)
	distance := func(literal, name string) int {
		if literal == "" {
			return 0
		}
		return spelling.Distance(strings.ToLower(literal), strings.ToLower(name))
	}
	type candidate struct {
		name     string
		distance int
	}
	var nearest []candidate
	for _, c := range columns {
		if !t.mayMean(rule, c) {
			continue
		}
		nearest = append(nearest, candidate{c.String(), distance(database, c.Database) + distance(table, c.Table) + distance(column, c.Column)})
		slices.SortFunc(nearest, func(a, b candidate) int { return cmp.Or(a.distance-b.distance, cmp.Compare(a.name, b.name)) })
		nearest = nearest[:min(len(nearest), maxSuggestions)]
	}
	if len(nearest) == 0 || database+table+column == "" {
		return ""
	}
	var names []string
	for _, c := range nearest {
		names = append(names, c.name)
	}
	return " (the nearest are " + strings.Join(names, ", ") + ")"
}

// checkBacklog finds the unprotected columns that a backlog may rename to a name that a new rule protects.
// The rows before that rename would be sent in clear.
func (t *Tracker) checkBacklog(newRules filter.ColumnRules, stored map[schema.Name]*schema.Table, tables ServerTables) []binlog.Problem {
	// added has the columns that a new rule protects and that the tailer has not seen yet.
	var added []columnName
	for _, column := range tables.columns() {
		treatment, rule := t.decide(column)
		definition := stored[schema.Name(column.TableName)]
		isSeen := definition != nil && containsFold(namesIn(definition), column.Column)
		if treatment != filter.Keep && slices.Contains(newRules, rule) && !isSeen {
			added = append(added, column)
		}
	}
	var faults []binlog.Problem
	for name, definition := range stored {
		table := binlog.TableName(name)
		today, stillExists := tables[table]
		for _, gone := range without(namesIn(definition), today.Columns) {
			successor := slices.IndexFunc(added, func(c columnName) bool {
				isInNewTable := stored[schema.Name(c.TableName)] == nil && t.cfg.Captures(c.Database, c.Table)
				return c.TableName == table || !stillExists && isInNewTable && strings.EqualFold(c.Column, gone)
			})
			if _, rule := t.decide(columnName{table, gone}); successor < 0 || rule != nil {
				continue
			}
			next := added[successor]
			treatment, rule := t.decide(next)
			faults = append(faults, binlog.Problem{
				Found: fmt.Sprintf("%s is not protected, and changes that are still to be sent may rename it to %s, which is",
					columnName{table, gone}, next),
				Fix: remedyFor(columnName{table, gone}, rule, treatment) + " until the tailer has caught up",
			})
		}
	}
	return faults
}

// CheckTable returns the reasons why a table's rows must not be sent under the rules. [Check] covers the captured tables.
func (t *Tracker) CheckTable(name binlog.TableName, table ServerTable) []binlog.Problem {
	var faults []binlog.Problem
	for _, column := range table.Key {
		if problem, found := t.unusableKey(columnName{name, column}); found {
			faults = append(faults, problem)
		}
	}
	for _, column := range table.Columns {
		if problem, found := t.revealingColumn(columnName{name, column}, table); found {
			faults = append(faults, problem)
		}
	}
	return faults
}

// unusableKey reports a column of a primary key whose treatment would leave rows with nothing to tell them apart.
func (t *Tracker) unusableKey(column columnName) (problem binlog.Problem, found bool) {
	treatment, rule := t.decide(column)
	if treatment <= filter.Hash {
		return binlog.Problem{}, false
	}
	problem = binlog.Problem{
		Found:   fmt.Sprintf("%s is part of the primary key, which identifies each message, so '%s' cannot %s it", column, rule, treatment),
		Kind:    "columns of primary keys are masked or excluded",
		Subject: column.String(),
	}
	// The remedy must name the column as the rule does, which may be by an earlier name.
	names := t.namesOfColumn(column)
	name := names[slices.IndexFunc(names, func(name columnName) bool {
		_, decisive := t.cfg.Rules.Decide(name.Database, name.Table, name.Column)
		return decisive == rule
	})]
	problem.Fix = fmt.Sprintf("use '%s' in its place or after it, with --hash_key; or include the column, if it is no secret",
		filter.ColumnRuleText(filter.Hash, name.Database, name.Table, name.Column))
	return problem, true
}

// revealingColumn reports a generated column that no rule is about, and whose expression reads a protected column.
func (t *Tracker) revealingColumn(column columnName, table ServerTable) (problem binlog.Problem, found bool) {
	expression := table.Expressions[column.Column]
	if expression == "" {
		return binlog.Problem{}, false
	}
	if _, rule := t.decide(column); rule != nil {
		return binlog.Problem{}, false
	}
	for _, source := range namesReadBy(sqltext.Fragment(expression)) {
		treatment, rule := t.decide(columnName{column.TableName, source})
		if treatment == filter.Keep || !containsFold(table.Columns, source) {
			continue
		}
		return binlog.Problem{
			Found:   fmt.Sprintf("%s is generated from the protected column %s, and has no rule", column, source),
			Fix:     remedyFor(column, rule, treatment),
			Kind:    "generated columns would reveal protected ones",
			Subject: column.String(),
		}, true
	}
	return binlog.Problem{}, false
}
