package options

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"

	"heaviside/binlog/format/debezium/settings"
)

// checkConverterSources catches the cases in which Kafka Connect would have used another converter than the tailer.
//
// Connect takes a converter whole: from the connector if that names the class, and otherwise from the worker.
func (c *connector) checkConverterSources(converter string) {
	options := c.values.debeziumOptions()
	isNamedInFile := strings.TrimSpace(c.file[converter].text) != ""
	var ignoredByConnect []string
	for _, name := range slices.Sorted(maps.Keys(c.given)) {
		if !strings.HasPrefix(name+".", converter+".") || matchesAny(withoutEffect, name) {
			continue
		}
		option, isOption := options[name]
		switch inFile := strings.TrimSpace(c.file[name].text); {
		case !isNamedInFile && !isOption && inFile != "":
			ignoredByConnect = append(ignoredByConnect, name)
		case isNamedInFile && isOption && strings.TrimSpace(option.text) != inFile:
			c.values.note("%s changes the connector's own %s, to which a worker's settings do not apply", c.describe(name), converter)
		}
	}
	if len(ignoredByConnect) > 0 {
		c.properties.Failf(converter, "the file names no class, so Kafka Connect uses the worker's converter, and ignores %s; "+
			"to keep its messages, remove that, and give the worker's settings as --%s%s and so on; or name the class in the file",
			strings.Join(ignoredByConnect, " and "), debeziumPrefix, converter)
	}
}

// converterProperty captures the property that names a converter's class, and the name of one of that converter's properties.
var converterProperty = regexp.MustCompile(`^((?:key|value|header)\.converter(?:\.delegate\.converter\.type)*)\.(.+)`)

// avroConverterOf returns the property that names the converter, if the given property is for Avro's. Otherwise it returns "".
func avroConverterOf(name string) string {
	if parts := converterProperty.FindStringSubmatch(name); parts != nil && matchesAny(onlyForAvro, parts[2]) {
		return parts[1]
	}
	return ""
}

// isLeftFromAvro reports whether a property is for Avro's converter, while another class is named.
func (c *connector) isLeftFromAvro(name string) bool {
	converter := avroConverterOf(name)
	class := strings.TrimSpace(c.given[converter].text)
	return converter != "" && class != "" && !strings.Contains(class, "Avro") && !placeholder.MatchString(class)
}

// remarkOnConverter says which converter is in force. It is often set in the worker's file, which a user may forget.
func (c *connector) remarkOnConverter(name string) {
	class := c.properties.Text(name, "")
	converter := cmp.Or(settings.SimpleName(class), "JsonConverter")
	var defaulted []string
	if class == "" {
		defaulted = append(defaulted, name)
	}
	if schemas := name + ".schemas.enable"; strings.HasPrefix(converter, "Json") {
		converter += " with schemas.enable=" + c.properties.Text(schemas, "true")
		if c.properties.Text(schemas, "") == "" {
			defaulted = append(defaulted, schemas)
		}
	}
	if len(defaulted) > 0 && c.values.hasConnector() {
		converter += "; if Kafka Connect's worker had other settings, give them as --debezium." + strings.Join(defaulted, " and --debezium.")
	}
	c.values.remark("%s is %s", name, converter)
}
