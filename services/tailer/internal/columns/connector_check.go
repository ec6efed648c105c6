package columns

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"heaviside/binlog"
	"heaviside/binlog/filter"
)

// maskableTypes are the types of the columns that Debezium masks and hashes. It sends any other in clear.
var maskableTypes = []string{"char", "varchar", "tinytext", "text", "mediumtext", "longtext", "enum", "set"}

// checkUntrackedRules warns of each entry that lists or truncates no captured column. Such a slip reveals nothing.
func (ts *Trackers) checkUntrackedRules(columns []columnName) (warnings []binlog.Problem) {
	for _, rule := range ts.connectorRules {
		matches := func(c columnName) bool { return c.isMatchedBy(rule) && ts.connector.cfg.Captures(c.Database, c.Table) }
		if rule.Treatment == filter.Keep && !slices.ContainsFunc(columns, matches) {
			warnings = append(warnings, binlog.Problem{
				Found: fmt.Sprintf("the column rule '%s' matches no column of a captured table", rule),
				Fix:   "check its spelling; it must match the whole of database.table.column",
			})
		}
	}
	return warnings
}

// checkConnectorTable compares the connector's rules with one table.
func (ts *Trackers) checkConnectorTable(name binlog.TableName, table ServerTable) (faults, warnings []binlog.Problem) {
	if len(ts.connectorRules) == 0 {
		return nil, nil
	}
	for _, text := range table.Columns {
		column := columnName{name, text}
		treatment, rule := ts.connector.decide(column)
		if treatment == filter.Exclude || ts.isUnlisted(column) {
			continue
		}
		// The option columns may have left the column out, or made text of it.
		isText := slices.Contains(maskableTypes, table.Types[text]) || ts.own.Treatment(name, text) != filter.Keep
		if treatment != filter.Keep && !isText && column.isMatchedBy(rule) {
			faults = append(faults, unmaskable(column, rule))
		}
		if problem, found := ts.contestedColumn(column); found {
			warnings = append(warnings, problem)
		}
		// Debezium sends such a column, and it may well be meant to: a generated one often picks the harmless part of another.
		if problem, found := ts.connector.revealingColumn(column, table); found {
			warnings = append(warnings, problem)
		}
	}
	return faults, warnings
}

func unmaskable(column columnName, rule *filter.ColumnRule) binlog.Problem {
	return binlog.Problem{
		Found:   fmt.Sprintf("'%s' matches %s, which is not text, so Debezium would send it in clear", rule, column),
		Fix:     "narrow that regex to send the column, or leave the column out with column.exclude.list or column.include.list",
		Kind:    "masks match columns that are not text",
		Subject: column.String(),
	}
}

// contestedColumn reports a column that two properties mask, hash or truncate, if Debezium may apply another one than we do.
// It puts truncation before a mask, and has no fixed order for two properties of one kind.
func (ts *Trackers) contestedColumn(column columnName) (problem binlog.Problem, found bool) {
	var applied *filter.ColumnProperty
	for _, rule := range slices.Backward(ts.connectorRules) {
		if rule.IsIncludeList() || rule.Property == applied || !column.isMatchedBy(rule) {
			continue
		}
		if applied == nil {
			applied = rule.Property
			continue
		}
		if rule.Truncates() || rule.Treatment == applied.Treatment && rule.Property.Serialized == applied.Serialized {
			return binlog.Problem{
				Found:   fmt.Sprintf("%s is in both %s and %s; the first applies, where Debezium may apply the second", column, applied.Name, rule.Property.Name),
				Fix:     "keep the column in only one of them",
				Kind:    "columns are in two masks or truncations",
				Subject: column.String(),
			}, true
		}
	}
	return binlog.Problem{}, false
}

// remedyFor says how to give a column the treatment that a rule gives.
func remedyFor(column columnName, rule *filter.ColumnRule, treatment filter.Treatment) string {
	if rule.Property != nil {
		return fmt.Sprintf("add %s to %s", regexp.QuoteMeta(column.String()), rule.Property.Name)
	}
	return fmt.Sprintf("add '%s' to --columns", filter.ColumnRuleText(treatment, column.Database, column.Table, column.Column))
}

// guessLiterals is [filter.ColumnRule.Literals], but it also takes a connector's regex for three names, if it looks like that.
func guessLiterals(rule *filter.ColumnRule) (database, table, column string) {
	if names := strings.Split(strings.ReplaceAll(rule.Entry.Text, `\.`, "."), "."); len(names) == 3 {
		return names[0], names[1], names[2]
	}
	return rule.Literals()
}
