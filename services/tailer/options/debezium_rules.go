package options

import (
	"strings"

	"heaviside/binlog/filter"
	"heaviside/binlog/format/debezium/settings"
	"heaviside/services/tailer"
)

// readConnectorRules reads a connector's lists and masks. cfg must already have the option filter, which the lists narrow.
func readConnectorRules(properties settings.Settings, cfg *tailer.Config) {
	readTableLists(properties, cfg)
	cfg.Connector.ColumnRules = readColumnProperties(properties)
}

func readTableLists(properties settings.Settings, cfg *tailer.Config) {
	var rules []string
	if own := strings.TrimSuffix(cfg.Filter.String(), ","); own != "" {
		rules = append(rules, own)
	}
	for _, twins := range [][2]string{
		{filter.DatabaseIncludeList, filter.DatabaseExcludeList},
		{filter.TableIncludeList, filter.TableExcludeList},
	} {
		if name := givenTwin(properties, twins[0], twins[1]); name != "" {
			rules = append(rules, filter.ListRule(name, properties.Text(name, "")))
		}
	}
	if properties.Bool(filter.IgnoreBuiltin, true) {
		rules = append(rules, filter.ListRule(filter.IgnoreBuiltin, "true"))
	}
	combined, err := filter.Parse(strings.Join(rules, ", "))
	if err != nil {
		properties.Failf("the lists of databases and tables", "%w", err)
		return
	}
	cfg.Filter = combined
}

// givenTwin returns the name of whichever of an include list and its exclude list has entries, or "".
func givenTwin(properties settings.Settings, include, exclude string) (given string) {
	for _, name := range []string{include, exclude} {
		if len(properties.Patterns(name)) == 0 {
			continue
		}
		if given != "" {
			properties.Failf(exclude, "it cannot be used together with %s; remove one of them", include)
		}
		given = name
	}
	return given
}
