package options

import (
	"regexp"
	"strings"

	"heaviside/binlog/filter"
	"heaviside/binlog/format/debezium/settings"
	"heaviside/services/tailer"
)

const selectOverrides = "snapshot.select.statement.overrides"

// renamedSnapshotModes has the values of snapshot.mode that Debezium 3.7 has dropped, and their successors.
var renamedSnapshotModes = map[string]string{"schema_only": "no_data", "schema_only_recovery": "recovery"}

// readConnectorSnapshots reads which of a connector's tables are sent whole, and when.
func readConnectorSnapshots(properties settings.Settings, cfg *tailer.Config) {
	old := strings.ToLower(properties.Text("snapshot.mode", ""))
	if current, isOld := renamedSnapshotModes[old]; isOld {
		properties.Failf("snapshot.mode", "%s is now called %s; use that", old, current)
	}
	var mode tailer.SnapshotMode
	switch properties.Choice("snapshot.mode", "initial", "no_data", "initial_only", "when_needed", "always", "recovery", "configuration_based") {
	case "no_data":
		mode.NoData = true
	case "initial_only":
		mode.NoChanges = true
	case "when_needed":
		mode.WhenNeeded = true
	case "always":
		mode.AtEachStart = true
	case "recovery":
		mode.NoData = true
		mode.NeedsPosition = true
		cfg.RecaptureSchema = true
	case "configuration_based":
		parts := properties.Under("snapshot.mode.configuration.based")
		mode.AtEachStart = parts.Bool("snapshot.data", false)
		mode.NoData = !mode.AtEachStart
		mode.NoChanges = !parts.Bool("start.stream", false)
		mode.WhenNeeded = parts.Bool("snapshot.on.data.error", false)
		cfg.RecaptureSchema = parts.Bool("snapshot.on.schema.error", false) || cfg.RecaptureSchema
		parts.Bool("snapshot.schema", false) // the definitions are read whenever none are stored
	}
	mode.Tables = properties.Patterns("snapshot.include.collection.list")
	mode.Order = properties.Patterns(filter.TableIncludeList)
	mode.Where = readSelectOverrides(properties)
	cfg.Connector.Snapshots = mode
}

// readSelectOverrides returns the condition of each table's statement.
func readSelectOverrides(properties settings.Settings) map[string]string {
	conditions := map[string]string{}
	for _, table := range properties.List(selectOverrides) {
		name := selectOverrides + "." + table
		statement := properties.Text(name, "")
		condition, ok := conditionOf(statement, table)
		switch {
		case statement == "":
			properties.Failf(name, "it is missing, although %s lists that table", selectOverrides)
		case !ok:
			properties.Failf(name, "only SELECT * FROM %s WHERE … is supported, with no ORDER BY or other clause after the condition. "+
				"To leave columns out, use column.exclude.list", table)
		}
		conditions[table] = condition
	}
	return conditions
}

var (
	wholeRowSelect = regexp.MustCompile("(?is)^SELECT\\s*\\*\\s*FROM\\s+((?:`[^`]+`|[^\\s`;])+)(?:\\s+WHERE\\b\\s*(.*?[^\\s;]))?[\\s;]*$")
	quotedSQL      = regexp.MustCompile(`(?s)'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|` + "`[^`]*`")
	innerBrackets  = regexp.MustCompile(`\([^()]*\)`)
	laterClause    = regexp.MustCompile(`(?i)[;()]|(?:^|[^\w.$])(?:ORDER|GROUP|HAVING|LIMIT|UNION|FOR|LOCK|INTO)(?:$|[^\w$])`)
)

// conditionOf returns the WHERE of a statement that selects whole rows of a table, and reports whether it is such a statement.
func conditionOf(statement, table string) (condition string, ok bool) {
	parts := wholeRowSelect.FindStringSubmatch(statement)
	if parts == nil {
		return "", false
	}
	from := strings.ReplaceAll(parts[1], "`", "")
	outermost := quotedSQL.ReplaceAllString(parts[2], " ")
	for innerBrackets.MatchString(outermost) {
		outermost = innerBrackets.ReplaceAllString(outermost, " ")
	}
	isThatTable := from == table || strings.HasSuffix(table, "."+from)
	return parts[2], isThatTable && !laterClause.MatchString(outermost)
}
