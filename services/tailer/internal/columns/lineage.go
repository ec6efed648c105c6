package columns

import (
	"maps"
	"slices"
	"strings"

	"heaviside/binlog"
	"heaviside/binlog/filter"
	"heaviside/internal/onlineddl"
)

// maxDeparted is for how many tables that no longer exist the lineage, and the columns, are remembered.
const maxDeparted = 100

// lineageToExtend returns a table's lineage, which it creates if need be.
func (t *Tracker) lineageToExtend(table binlog.TableName) *lineage {
	if t.state.Lineages == nil {
		t.state.Lineages = map[string]*lineage{}
	}
	if t.state.Lineages[table.SQL()] == nil {
		t.state.Lineages[table.SQL()] = &lineage{}
	}
	return t.state.Lineages[table.SQL()]
}

// namesToInherit returns the names that a column hands on when it is renamed.
// In a copy, those include its names in the tables that the copy may replace.
func (t *Tracker) namesToInherit(column columnName) []columnName {
	names := t.namesOfColumn(column)
	for _, original := range t.replaceable(column.TableName) {
		names = append(names, t.namesOfColumn(columnName{original, column.Column})...)
	}
	return names
}

// inheritColumn records those of a column's earlier names that protect it better than it is protected already.
func (t *Tracker) inheritColumn(column columnName, earlier []columnName) {
	for _, name := range earlier {
		treatment, rule := t.cfg.Rules.Decide(name.Database, name.Table, name.Column)
		assured := t.Treatment(column.TableName, column.Column)
		if name.TableName != column.TableName {
			// A wide rule may hide all of a copy, but only until the copy takes its original's name.
			for _, original := range t.replaceable(column.TableName) {
				assured = min(assured, t.Treatment(original, column.Column))
			}
		}
		if treatment <= assured {
			continue
		}
		if isNew := t.addColumnName(column, name); isNew {
			t.cfg.Log.Info("a column rule follows a column to a new name", "rule", rule.String(), "from", name.String(), "to", column.String())
		}
	}
}

func (t *Tracker) addColumnName(column, earlier columnName) (isNew bool) {
	known := t.lineageToExtend(column.TableName)
	key := strings.ToLower(column.Column)
	if slices.Contains(known.Columns[key], earlier) {
		return false
	}
	if known.Columns == nil {
		known.Columns = map[string][]columnName{}
	}
	known.Columns[key] = append(known.Columns[key], earlier)
	return true
}

// inheritTable protects a table as the one that it was renamed from, or created LIKE.
func (t *Tracker) inheritTable(table, source binlog.TableName) {
	for _, name := range t.namesOfTable(source) {
		isOwnCopy := slices.Contains(possibleOriginals(name), table)
		if isOwnCopy || !t.protectsBetter(name, table, t.shapes.byTable[source]) {
			continue
		}
		known := t.lineageToExtend(table)
		known.Tables = append(known.Tables, name)
		t.cfg.Log.Info("column rules follow a table to a new name", "from", name.String(), "to", table.String())
	}
	for _, known := range t.lineagesOf(source) {
		for column, names := range maps.Clone(known.Columns) {
			for _, name := range names {
				if !t.isExceptedAgain(name, table) {
					t.addColumnName(columnName{table, column}, name)
				}
			}
		}
	}
}

// isExceptedAgain reports whether a column of a table's copy was protected only by a wide rule from which the table has an exception.
func (t *Tracker) isExceptedAgain(inCopy columnName, table binlog.TableName) bool {
	_, rule := t.cfg.Rules.Decide(inCopy.Database, inCopy.Table, inCopy.Column)
	isWide := rule != nil && rule.Matches(table.Database, table.Table, inCopy.Column)
	return isWide && t.shapes.byTable[inCopy.TableName].like == table && t.Treatment(table, inCopy.Column) == filter.Keep
}

// protectsBetter reports whether the rules for an earlier name add to a table's protection. incoming is the shape that it brings.
func (t *Tracker) protectsBetter(earlier, table binlog.TableName, incoming shape) bool {
	names := t.namesOfTable(table)
	if slices.Contains(names, earlier) {
		return false
	}
	rules := t.cfg.Rules.Covering(earlier.Database, earlier.Table)
	isStricter := func(column string) bool {
		treatment, _ := rules.Decide(earlier.Database, earlier.Table, column)
		return treatment > t.Treatment(table, column)
	}
	losesProtection := slices.ContainsFunc(incoming.columns, isStricter)
	if t.isConnector { // its rules have no exceptions, and do not say which tables they are about
		return losesProtection || incoming.columns == nil && len(rules) > 0 && t.cfg.Captures(table.Database, table.Table)
	}
	// The new name may have an exception from a rule that covers both. It holds only for a copy of that very table.
	if losesProtection && incoming.like != table {
		return true
	}
	return slices.ContainsFunc(rules, func(rule *filter.ColumnRule) bool {
		stillCovers := slices.ContainsFunc(names, func(name binlog.TableName) bool { return rule.Covers(name.Database, name.Table) })
		if stillCovers || !rule.Restricts() {
			return false
		}
		// A rule for every table of a database has nothing to follow in a table that it leaves alone.
		return !rule.TakesEveryTable() || incoming.columns == nil || losesProtection
	})
}

// noteDeparture records that no table has this name any more.
func (t *Tracker) noteDeparture(table binlog.TableName) {
	key := table.SQL()
	if onlineddl.IsShadow(table.Table) { // the next migration uses the name for an unrelated table
		delete(t.shapes.byTable, table)
		delete(t.state.Lineages, key)
		return
	}
	t.shapes.noteDeparture(table)
	if t.state.Lineages[key] == nil || slices.Contains(t.state.Departed, key) {
		return
	}
	t.state.Departed = append(t.state.Departed, key)
	if len(t.state.Departed) > maxDeparted {
		delete(t.state.Lineages, t.state.Departed[0])
		t.state.Departed = t.state.Departed[1:]
	}
}

// noteArrival records that a table has this name. source is the table that it was renamed from, if there is one.
func (t *Tracker) noteArrival(table, source binlog.TableName) {
	t.shapes.noteArrival(table)
	i := slices.Index(t.state.Departed, table.SQL())
	if i < 0 {
		return
	}
	t.state.Departed = slices.Delete(t.state.Departed, i, i+1)
	if isMigration := slices.Contains(t.replaceable(source), table); !isMigration {
		t.state.Lineages[table.SQL()].Released = nil // they were columns of another table
	}
}
