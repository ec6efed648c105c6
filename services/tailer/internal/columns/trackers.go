package columns

import (
	"iter"
	"slices"

	"heaviside/binlog"
	"heaviside/binlog/catalog/schema"
	"heaviside/binlog/filter"
	"heaviside/binlog/format"
	"heaviside/binlog/row"
)

// connectorKeySuffix is added to the key under which the connector's tracker stores its departed tables.
const connectorKeySuffix = "/connector"

// Trackers has a [Tracker] for the option columns, and one for a Debezium connector's lists and masks.
// Each follows names by itself, since only the first has a say about a message's key.
type Trackers struct {
	own       *Tracker
	connector *Tracker
	// connectorRules are all of the connector's rules. Its tracker has only those that protect what they match.
	connectorRules filter.ColumnRules
}

// NewTrackers returns trackers that keep state up to date.
func NewTrackers(cfg Config, state *State) (*Trackers, error) {
	accepted := state.Rules
	own, err := NewTracker(cfg, state)
	if err != nil {
		return nil, err
	}
	connectorConfig := cfg
	connectorConfig.Rules, connectorConfig.HashKey = cfg.ConnectorRules.Protective(), ""
	connectorState := state.Connector
	if connectorState == nil {
		connectorState = new(State)
	}
	if len(connectorConfig.Rules) > 0 {
		state.Connector = connectorState
	}
	connector, err := NewTracker(connectorConfig, connectorState)
	if err != nil {
		return nil, err
	}
	connector.isConnector = true
	connector.releaseByNew(cfg.Rules, accepted)
	return &Trackers{own: own, connector: connector, connectorRules: cfg.ConnectorRules}, nil
}

// HasRules reports whether a tracker has a rule to follow.
func (ts *Trackers) HasRules() bool { return ts.own.HasRules() || ts.connector.HasRules() }

// RulesAreNew is [Tracker.RulesAreNew].
func (ts *Trackers) RulesAreNew() bool { return ts.own.RulesAreNew() || ts.connector.RulesAreNew() }

// Start is [Tracker.Start]. First it restores the departed tables, which [Trackers.SaveDeparted] has put into saved under key.
func (ts *Trackers) Start(saved map[string][]byte, key string, stored, current map[schema.Name]*schema.Table) error {
	for key, t := range ts.byKey(key) {
		if !t.HasRules() {
			continue
		}
		if err := t.RestoreDeparted(saved[key]); err != nil {
			return err
		}
		t.Start(stored, current)
	}
	return nil
}

// SaveDeparted is [Tracker.SaveDeparted].
func (ts *Trackers) SaveDeparted(changes map[string][]byte, key string) error {
	for key, t := range ts.byKey(key) {
		if err := t.SaveDeparted(changes, key); err != nil {
			return err
		}
	}
	return nil
}

// byKey yields each tracker with the key of its departed tables.
func (ts *Trackers) byKey(key string) iter.Seq2[string, *Tracker] {
	return func(yield func(string, *Tracker) bool) {
		_ = yield(key, ts.own) && yield(key+connectorKeySuffix, ts.connector)
	}
}

// Follow is [Tracker.Follow].
func (ts *Trackers) Follow(statement binlog.Statement, changes []schema.Change) {
	ts.own.Follow(statement, changes)
	ts.connector.Follow(statement, changes)
}

// NoteColumns is [Tracker.NoteColumns].
func (ts *Trackers) NoteColumns(table *row.Table) {
	ts.own.NoteColumns(table)
	ts.connector.NoteColumns(table)
}

// Treatment returns the strictest treatment that a column's values get.
func (ts *Trackers) Treatment(table binlog.TableName, column string) filter.Treatment {
	if ts.isUnlisted(columnName{table, column}) {
		return filter.Exclude
	}
	return max(ts.own.Treatment(table, column), ts.connector.Treatment(table, column))
}

// isUnlisted reports whether column.include.list leaves a column out. That goes by today's name alone:
// the list calls no column a secret, and one that is renamed to a listed name is wanted.
func (ts *Trackers) isUnlisted(column columnName) bool {
	lists := func(rule *filter.ColumnRule) bool { return rule.IsIncludeList() && column.isMatchedBy(rule) }
	return slices.ContainsFunc(ts.connectorRules, (*filter.ColumnRule).IsIncludeList) && !slices.ContainsFunc(ts.connectorRules, lists)
}

// Fingerprint is [Tracker.Fingerprint]. As in Debezium, a change of the connector's rules sends no table again.
func (ts *Trackers) Fingerprint(table binlog.TableName, definition *schema.Table) string {
	return ts.own.Fingerprint(table, definition)
}

// CheckTable is [Tracker.CheckTable].
func (ts *Trackers) CheckTable(name binlog.TableName, table ServerTable) []binlog.Problem {
	faults, _ := ts.checkConnectorTable(name, table)
	return append(ts.own.CheckTable(name, table), faults...)
}

// ProtectSchemaChange is [Tracker.ProtectSchemaChange].
//
// Debezium's messages show a column's default and labels whatever its rules are. So for a connector's rules,
// the literals are masked only if a check or a partition's bound may give values of a protected column.
func (ts *Trackers) ProtectSchemaChange(change *format.SchemaChange, statement binlog.Statement) {
	ts.own.ProtectSchemaChange(change, statement)
	ts.connector.maskBounds(change, statement)
}
