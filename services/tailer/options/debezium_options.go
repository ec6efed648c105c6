package options

import (
	"cmp"
	"maps"
	"slices"
	"strings"
)

// This file says how the tailer's options go with a connector's properties. An option overrides the property that
// means the same, but for the Kafka client's settings: see debezium_producer.go. An option that only Maxwell's format
// or Maxwell's way of choosing tables has is refused.

// sameAsOption has the properties that mean the same as an option.
var sameAsOption = map[string]string{
	"database.hostname":                         "host",
	"database.port":                             "port",
	"database.user":                             "user",
	"database.password":                         "password",
	"database.server.id":                        "replica_server_id",
	"database.ssl.mode":                         "ssl",
	"snapshot.max.threads":                      "snapshot_readers",
	"topic.creation.default.partitions":         "kafka_partitions",
	"topic.creation.default.replication.factor": "kafka_replication",
}

// optionFor returns the option that means the same as a property, or "".
func optionFor(property string) string {
	if setting, ok := strings.CutPrefix(property, producerPrefix); ok && setting != "" {
		return kafkaPrefix + setting
	}
	return sameAsOption[property]
}

// dropOverridden removes the properties whose options are given, before their placeholders have to be resolved.
func (c *connector) dropOverridden() {
	for _, name := range slices.Sorted(maps.Keys(c.given)) {
		if option := c.values.overrider(name); option != "" {
			c.values.remark("%s overrides %s", c.values.describe(option), c.describe(name))
			delete(c.given, name)
		}
	}
}

// overrider returns the option that is given in place of a property, or "".
func (v *values) overrider(property string) string {
	candidates := []string{sameAsOption[property]}
	switch {
	case property == "database.password" && v.boolean("rds_iam", false):
		return "rds_iam"
	case strings.HasPrefix(property, trustStoreProperty):
		candidates = []string{"ssl_ca"}
	case strings.HasPrefix(property, keyStoreProperty):
		candidates = []string{"ssl_cert"}
	}
	if i := slices.IndexFunc(candidates, v.has); i >= 0 {
		return candidates[i]
	}
	return ""
}

// describe returns a property's name for a message, in a form that tells the user where it was set.
func (c *connector) describe(name string) string {
	switch origin := c.given[name].origin; origin {
	case "":
		return withoutSecrets(name)
	case commandLine:
		return "--" + debeziumPrefix + withoutSecrets(name)
	default:
		return withoutSecrets(name) + " in " + origin
	}
}

// translateToOptions sets the option for each property that has one. The code that reads the options then serves both.
func (c *connector) translateToOptions() {
	for _, name := range c.properties.Names() {
		option := optionFor(name)
		if option == "" {
			continue
		}
		c.properties.Verbatim(name)
		if strings.HasPrefix(name, producerPrefix) && !c.overridesProducer(name) {
			continue
		}
		value := c.given[name]
		value.text, value.standsFor = c.optionText(name, value), c.describe(name)
		c.values.given[option] = value
	}
	c.defaultSSLMode()
	for _, name := range []string{"database.hostname", "database.user"} {
		if !c.values.has(optionFor(name)) {
			c.properties.Failf(name, "it is missing")
		}
	}
}

// optionText returns a property's value in the words of its option.
func (c *connector) optionText(name string, value rawValue) string {
	text := strings.TrimSpace(value.text)
	switch {
	case name == "database.password":
		return value.text
	case name == "database.ssl.mode":
		return cmp.Or(mariaDBSSLModes[strings.ToLower(text)], text)
	case strings.HasPrefix(name, "topic.creation.") && text == "-1":
		return "" // the broker's default
	}
	return text
}

// optionRefusal is the advice for options that cannot be honoured. A name that ends in * stands for all that start like it.
type optionRefusal struct{ names, advice string }

// besideDebeziumFormat has the options that shape Maxwell's messages.
var besideDebeziumFormat = []optionRefusal{
	{"output_ddl ddl_kafka_topic", "use the property include.schema.changes"},
	{"output_row_query", "use the property include.query"},
	{`output_commit_info output_xoffset output_null* output_binlog_position output_gtid_position output_server_id output_thread_id
		output_schema_id output_push_timestamp output_primary_key* output_naming_strategy row_query_max_length`, "it shapes Maxwell's messages"},
	{"kafka_topic", "the property topic.prefix names the topics"},
	{"kafka_key_format kafka_partition_hash producer_partition_*", "the key chooses the partition; see the property message.key.columns"},
	{"dead_letter_topic", "a row that is too large stops the tailer; raise kafka.max.request.size and the topic's max.message.bytes"},
}

// besideConnector adds the options whose work a connector's properties do.
var besideConnector = append([]optionRefusal{
	{"http_config", "use the properties table.include.list and table.exclude.list"},
	{"exclude_columns", "use the property column.exclude.list, or --columns"},
	{"snapshot snapshot_once", "use the property snapshot.mode, or heaviside snapshot"},
	{"bootstrapper schema_database", "there is no bootstrap table; use heaviside snapshot"},
	{"replication_host replication_port replication_user replication_password replication_ssl replication_rds_iam",
		"there is one server; use the property database.hostname and its like"},
	{containerOption, "the variables of Maxwell's image are not read"},
}, besideDebeziumFormat...)

// refuseOptions fails if any of the options is given, and names them all.
func (v *values) refuseOptions(refusals []optionRefusal) {
	var found []string
	for _, name := range slices.Sorted(maps.Keys(v.given)) {
		i := slices.IndexFunc(refusals, func(r optionRefusal) bool { return matchesAny(r.names, name) })
		if i >= 0 && v.has(name) {
			found = append(found, v.describe(name)+" ("+refusals[i].advice+")")
		}
	}
	if len(found) == 0 {
		return
	}
	cause := "--format=debezium"
	if v.hasConnector() {
		cause = "--debezium"
	}
	v.failf("%s cannot go with %s", cause, strings.Join(found, ", nor with "))
}

// matchesAny reports whether a name is in a list that has white space between its items. An item that ends in * is a prefix.
func matchesAny(list, name string) bool {
	for item := range strings.FieldsSeq(list) {
		if prefix, isPrefix := strings.CutSuffix(item, "*"); item == name || (isPrefix && strings.HasPrefix(name, prefix)) {
			return true
		}
	}
	return false
}
