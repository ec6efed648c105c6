// Package columns applies the option columns to tables whose names and definitions change.
//
// A rule names columns, and DDL changes names. So a [Tracker] records the earlier names of tables and columns, and
// gives a column the strictest treatment that the rules have for any of its names. It stores names and not treatments,
// so a change of the rules still reaches a renamed column.
//
// Start reading at tracker.go. ddl.go records the names, protection.go replaces the values, and check.go is the check at start.
// A Debezium connector's lists and masks have a tracker of their own: trackers.go joins the two, and connector.go replaces their values.
package columns

import (
	"log/slog"
	"slices"
	"strings"

	"heaviside/binlog"
	"heaviside/binlog/filter"
)

// State is what a [Tracker] keeps in the checkpoint.
type State struct {
	// Rules are the rules of the last start. Each matched a column when it was new.
	Rules []string `json:"column_rules,omitempty"`
	// Lineages has, by quoted name, the tables that the rules would protect less if they went by today's names alone.
	Lineages map[string]*lineage `json:"column_lineages,omitempty"`
	// Departed has those of them that have been dropped or renamed away, the oldest first.
	// A table that takes such a name, as when a dump is restored, is protected as the last one was.
	Departed []string `json:"column_lineages_departed,omitempty"`
	// Connector is the state for a Debezium connector's rules.
	Connector *State `json:"connector_columns,omitempty"`
}

// lineage has the earlier names of a table and of its columns.
type lineage struct {
	Tables []binlog.TableName `json:"tables,omitempty"`
	// Columns is keyed by today's name, in lower case.
	Columns map[string][]columnName `json:"columns,omitempty"`
	// Released lists the columns, in lower case, for which the names in Tables do not count. See [Tracker.release].
	Released []string `json:"released,omitempty"`
}

type columnName struct {
	binlog.TableName
	Column string `json:"column"`
}

func (c columnName) String() string { return c.TableName.String() + "." + c.Column }

func (c columnName) isMatchedBy(rule *filter.ColumnRule) bool {
	return rule.Matches(c.Database, c.Table, c.Column)
}

// Config is a tracker's set-up.
type Config struct {
	Rules   filter.ColumnRules
	HashKey string
	// ConnectorRules are a Debezium connector's. Only [Trackers] applies them.
	ConnectorRules filter.ColumnRules
	// Server is asked only for its flavor, and for how it spells names.
	Server *binlog.Server
	// Captures reports whether a table's changes are sent.
	Captures func(database, table string) bool
	// RequestTable is the bootstrap table.
	RequestTable binlog.TableName
	Log          *slog.Logger
}

// Tracker says how each column is treated at the stream's position. One goroutine uses it.
type Tracker struct {
	cfg    Config
	state  *State
	hasher *hasher
	// keyDigest changes with the hash key.
	keyDigest []byte
	shapes    shapes
	// hadSameRules is set if the rules are those of the last start.
	hadSameRules bool
	// isConnector is set if the rules are a Debezium connector's.
	isConnector bool
}

// NewTracker returns a tracker that keeps state up to date.
func NewTracker(cfg Config, state *State) (*Tracker, error) {
	keyDigest, err := deriveKey(cfg.HashKey, "fingerprint")
	if err != nil {
		return nil, err
	}
	t := &Tracker{cfg: cfg, state: state, hasher: newHasher(cfg.HashKey), keyDigest: keyDigest}
	t.shapes.byTable = map[binlog.TableName]shape{}
	var texts []string
	for _, rule := range cfg.Rules {
		texts = append(texts, rule.String())
	}
	t.releaseByNew(cfg.Rules, state.Rules)
	t.hadSameRules = slices.Equal(state.Rules, texts)
	state.Rules = texts
	return t, nil
}

// RulesAreNew reports whether there are rules, and the last start had others.
func (t *Tracker) RulesAreNew() bool { return t.HasRules() && !t.hadSameRules }

// releaseByNew calls release for each include rule that is not among the accepted ones.
func (t *Tracker) releaseByNew(rules filter.ColumnRules, accepted []string) {
	for _, rule := range rules {
		if rule.Treatment == filter.Keep && !slices.Contains(accepted, rule.String()) {
			t.release(rule)
		}
	}
}

// release drops the earlier names of the column that a new include rule spells out. That is how a user ends a protection
// that was inherited. A wider rule ends none, since its author may not know which columns have inherited one.
func (t *Tracker) release(rule *filter.ColumnRule) {
	database, table, column := rule.Literals()
	known := t.state.Lineages[binlog.TableName{Database: database, Table: table}.SQL()]
	if known == nil || column == "" {
		return
	}
	column = strings.ToLower(column)
	delete(known.Columns, column)
	if len(known.Tables) > 0 && !slices.Contains(known.Released, column) {
		known.Released = append(known.Released, column)
	}
}

// HasRules reports whether the tracker has a rule.
func (t *Tracker) HasRules() bool { return len(t.cfg.Rules) > 0 }

// isIdle reports whether there is neither a rule to apply nor a name to follow.
func (t *Tracker) isIdle() bool { return !t.HasRules() && len(t.state.Lineages) == 0 }

// Treatment returns what becomes of a column's values.
func (t *Tracker) Treatment(table binlog.TableName, column string) filter.Treatment {
	treatment, _ := t.decide(columnName{table, column})
	return treatment
}

// decide returns the strictest treatment that any of a column's names has, and the rule that gives it.
func (t *Tracker) decide(column columnName) (strictest filter.Treatment, decisive *filter.ColumnRule) {
	for _, name := range t.namesOfColumn(column) {
		treatment, rule := t.cfg.Rules.Decide(name.Database, name.Table, name.Column)
		if treatment > strictest || decisive == nil {
			strictest, decisive = treatment, rule
		}
	}
	return strictest, decisive
}

// hasOwnRule reports whether a rule is about a column under the name that it has today.
func (t *Tracker) hasOwnRule(column columnName) bool {
	return slices.ContainsFunc(t.namesOfTable(column.TableName), func(table binlog.TableName) bool {
		_, rule := t.cfg.Rules.Decide(table.Database, table.Table, column.Column)
		return rule != nil
	})
}

// namesOfColumn returns a column's own name, and then the others under which the rules apply to it.
func (t *Tracker) namesOfColumn(column columnName) []columnName {
	var names []columnName
	for _, table := range t.presentNamesOfTable(column.TableName) {
		names = append(names, columnName{table, column.Column})
	}
	key := strings.ToLower(column.Column)
	for _, known := range t.lineagesOf(column.TableName) {
		if !slices.Contains(known.Released, key) {
			for _, table := range known.Tables {
				names = append(names, columnName{table, column.Column})
			}
		}
		names = append(names, known.Columns[key]...)
	}
	return names
}

// namesOfTable returns a table's own name, and then the others under which the rules apply to it.
func (t *Tracker) namesOfTable(table binlog.TableName) []binlog.TableName {
	names := t.presentNamesOfTable(table)
	for _, known := range t.lineagesOf(table) {
		names = append(names, known.Tables...)
	}
	return names
}

// presentNamesOfTable is namesOfTable without the names that the table has inherited.
func (t *Tracker) presentNamesOfTable(table binlog.TableName) []binlog.TableName {
	names := []binlog.TableName{table}
	for _, original := range t.originalsOf(table) {
		// A rule for every table already covers the copy, and must not undo the exceptions for a table that only looks like one.
		isSingledOut := slices.ContainsFunc(t.cfg.Rules, func(rule *filter.ColumnRule) bool {
			return !rule.TakesEveryTable() && rule.Covers(original.Database, original.Table)
		})
		if isSingledOut {
			names = append(names, original)
		}
	}
	return names
}

// lineagesOf returns the lineage of a table, and those of the tables of which it may be a copy.
func (t *Tracker) lineagesOf(table binlog.TableName) []*lineage {
	if len(t.state.Lineages) == 0 {
		return nil
	}
	var lineages []*lineage
	for _, name := range append(t.originalsOf(table), table) {
		if known := t.state.Lineages[name.SQL()]; known != nil {
			lineages = append(lineages, known)
		}
	}
	return lineages
}
