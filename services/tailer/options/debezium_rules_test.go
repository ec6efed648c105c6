package options

import (
	"strings"
	"testing"

	"heaviside/binlog/filter"
	"heaviside/binlog/format/debezium/settings"
	"heaviside/binlog/format/debezium/settings/settingstest"
	"heaviside/services/tailer"
)

// connectorRules reads properties that are written as NAME=VALUE, with spaces between them.
func connectorRules(t *testing.T, ownFilter, text string) (*tailer.Config, error) {
	values := map[string]string{}
	for property := range strings.FieldsSeq(text) {
		name, value, _ := strings.Cut(property, "=")
		values[name] = value
	}
	own, err := filter.Parse(ownFilter)
	expectEqual(t, err, nil)
	properties, cfg := settings.New(values), &tailer.Config{Filter: own, Connector: new(tailer.Connector)}
	readConnectorRules(properties, cfg)
	expectEqual(t, len(properties.Unread()), 0)
	return cfg, settingstest.FirstFault(properties)
}

func TestAConnectorsListsNarrowTheFilter(t *testing.T) {
	for properties, want := range map[string]string{
		`table.exclude.list= table.include.list=shop\.a`:      `exclude: a.b, table.include.list: "shop\\.a", table.ignore.builtin: "true"`,
		"database.exclude.list=hr table.ignore.builtin=false": `exclude: a.b, database.exclude.list: "hr"`,
	} {
		cfg, err := connectorRules(t, "exclude: a.b,", properties)
		expectEqual(t, err, nil)
		expectEqual(t, cfg.Filter.String(), want)
	}
}

func TestThePrecedenceOfAConnectorsColumnRules(t *testing.T) {
	cfg, err := connectorRules(t, "", "column.exclude.list=d.t.a column.mask.with.3.chars=d.t.[ab] column.truncate.to.2.chars=.* "+
		"column.mask.hash.md5.with.salt.pep.per=d.t.[a-c] column.mask.hash.v2.SHA3-256.with.salt.pepper=d.t.[a-d]")
	expectEqual(t, err, nil)
	for column, want := range map[string]string{
		"a": "column.exclude.list=d.t.a",
		"B": "column.mask.with.3.chars=d.t.[ab]",
		"c": "column.mask.hash.md5.with.salt.…=d.t.[a-c]",
		"d": "column.mask.hash.v2.SHA3-256.with.salt.…=d.t.[a-d]",
		"e": "column.truncate.to.2.chars=.*",
	} {
		_, rule := cfg.Connector.ColumnRules.Decide("d", "t", column)
		expectEqual(t, rule.String(), want)
		expectEqual(t, rule.Property.Serialized, column == "c")
		expectEqual(t, string(rule.Property.Salt), map[string]string{"c": "pep.per", "d": "pepper"}[column])
	}
}

func TestBadConnectorRules(t *testing.T) {
	for properties, want := range map[string]string{
		"database.include.list=a database.exclude.list=b": "database.exclude.list: it cannot be used together with database.include.list",
		"table.include.list=a table.exclude.list=b":       "table.exclude.list: it cannot be used together",
		"column.include.list=a column.exclude.list=b":     "column.exclude.list: it cannot be used together",
		"table.include.list=a(":                           `table.include.list: "a(" is not a regex`,
		"column.mask.with.99999999999999999999.chars=a":   "at most 1048576",
		"column.mask.hash.MD2.with.salt.pepper=a":         "the algorithm is not supported",
		"column.mask.hash.MD5.with.salt.pepper=a(":        "is not a regex",
		"column.mask.hash.MD5.salted.pepper=a":            "the name must be",
	} {
		_, err := connectorRules(t, "", properties)
		expectError(t, err, want)
		if err != nil && strings.Contains(err.Error(), "pepper") {
			t.Errorf("the error has the salt: %v", err)
		}
	}
}
