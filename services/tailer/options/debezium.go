package options

import (
	"maps"
	"net/url"
	"slices"
	"strings"

	"heaviside/binlog/format/debezium"
	"heaviside/binlog/format/debezium/settings"
	"heaviside/services/tailer"
)

// This file leads to the two ways of asking for Debezium's messages:
//
//   - --debezium FILE takes a connector's whole configuration, in place of Maxwell's options.
//   - --format=debezium keeps Maxwell's options, and takes only the properties that shape the messages.
//
// In both, --debezium.NAME sets the property NAME. Each part of the program reads its own properties, and
// debezium_unread.go decides about those that are left.

const (
	// connectorOption names the file with a connector's configuration.
	connectorOption = "debezium"
	// debeziumPrefix starts the name of an option that sets one of the connector's properties.
	debeziumPrefix = "debezium."

	formatMaxwell  = "maxwell"
	formatDebezium = "debezium"
)

// connector holds a connector's properties while they are read.
type connector struct {
	values *values
	// given has the properties from the file and the options, with their placeholders resolved.
	given source
	// properties is the typed view of given, which records what has been read.
	properties settings.Settings
	// file has the properties as the connector's file gives them.
	file source
	// historyFault is the error of a placeholder in a property that leads to the schema history.
	historyFault error
}

// hasConnector reports whether a connector's configuration takes the place of Maxwell's options.
func (v *values) hasConnector() bool { return v.has(connectorOption) }

// messageFormat returns the format that the options ask for, and refuses those that belong to the other one.
func (v *values) messageFormat() string {
	if _, isGiven := v.given[connectorOption]; isGiven && !v.hasConnector() {
		v.failf("%s is empty; name the connector's file", v.describe(connectorOption))
	}
	if v.hasConnector() {
		if v.choice("format", formatDebezium, formatMaxwell, formatDebezium) == formatMaxwell {
			v.failf("%s contradicts %s; keep one", v.describe("format"), v.describe(connectorOption))
		}
		return formatDebezium
	}
	chosen := v.choice("format", formatMaxwell, formatMaxwell, formatDebezium)
	if names := slices.Sorted(maps.Keys(v.debeziumOptions())); chosen == formatMaxwell && len(names) > 0 {
		v.failf("%s needs --debezium FILE or --format=debezium", v.describe(debeziumPrefix+withoutSecrets(names[0])))
	}
	return chosen
}

// debeziumOptions returns the properties that are given as debezium.NAME.
func (v *values) debeziumOptions() source {
	properties := source{}
	for optionName, value := range v.given {
		if name, ok := strings.CutPrefix(optionName, debeziumPrefix); ok {
			properties[name] = value
		}
	}
	return properties
}

// loadConnector merges the connector's file, if there is one, with the debezium.NAME options.
func (v *values) loadConnector(environ []string) *connector {
	c := &connector{values: v, given: source{}}
	if v.hasConnector() {
		var err error
		c.file, err = readConnectorFile(v.text(connectorOption))
		v.fail(err)
		maps.Copy(c.given, c.file)
	}
	maps.Copy(c.given, v.debeziumOptions())
	if v.hasConnector() {
		c.dropOverridden()
	}
	c.resolvePlaceholders(environ)
	texts := map[string]string{}
	for name, value := range c.given {
		texts[name] = value.text
	}
	c.properties = settings.New(texts)
	return c
}

// readConnector reads the configuration of a tailer that takes the place of a connector.
func (v *values) readConnector(cfg *tailer.Config, environ []string) {
	v.refuseOptions(besideConnector)
	c := v.loadConnector(environ)
	if v.err != nil {
		return // More faults would only follow from the first.
	}
	cfg.Connector = new(tailer.Connector)
	cfg.Producer, cfg.Bootstrapper, cfg.SchemaDatabase = tailer.ProducerKafka, tailer.BootstrapNone, ""
	cfg.ClientID = c.clientID()
	cfg.SnapshotReaders = 1 // the default of snapshot.max.threads
	c.translateToOptions()
	v.refusePartitioners()
	if !v.has("producer") && !v.has(brokersOption) && !v.has(kafkaPrefix+"metadata.broker.list") {
		v.failf("name the brokers, which are in the worker's bootstrap.servers, as in --%s=kafka:9092; or try --producer=stdout", brokersOption)
	}
	v.readProducer(cfg)
	v.checkUnsupported(cfg.Producer)
	v.readServers(cfg)
	c.readStores(&cfg.Source)
	c.readTopicCreation(cfg)
	c.readFailureModes(cfg)
	v.readStream(cfg)
	readConnectorRules(c.properties, cfg)
	readConnectorSnapshots(c.properties, cfg)
	v.readConnectorTakeover(c.properties, cfg)
	if c.historyFault != nil {
		cfg.Connector.Predecessor.History.Unreadable = c.historyFault
	}
	c.readFormat(cfg)
	c.readHeartbeatQuery(cfg)
	c.finish()
}

// readDebeziumFormat reads the properties of --format=debezium, after the options that it shares with Maxwell's format.
func (v *values) readDebeziumFormat(cfg *tailer.Config, environ []string) {
	v.refuseOptions(besideDebeziumFormat)
	c := v.loadConnector(environ)
	if v.err != nil {
		return
	}
	c.readFormat(cfg)
	c.finish()
}

// readFormat reads the properties that shape the messages.
func (c *connector) readFormat(cfg *tailer.Config) {
	for _, name := range []string{"key.converter", "value.converter", "header.converter"} {
		c.checkConverterSources(name)
	}
	cfg.Debezium = debezium.ReadOptions(c.properties)
	c.remarkOnConverter("key.converter")
	c.remarkOnConverter("value.converter")
}

// readFailureModes reads the properties about delivery and failures. The tailer never drops a change, whatever they say.
func (c *connector) readFailureModes(cfg *tailer.Config) {
	for _, name := range slices.Sorted(maps.Keys(failureModes)) {
		if mode := c.properties.Choice(name, failureModes[name]...); mode != failureModes[name][0] {
			c.values.note("%s=%s is overridden: the tailer stops at a change that it cannot send, and never skips one", name, mode)
		}
	}
	const exactlyOnce = "exactly.once.support"
	if c.properties.Choice(exactlyOnce, "requested", "required") == "required" && cfg.Producer != tailer.ProducerKafka {
		c.values.note("%s is not met: only producer=kafka sends each message exactly once", exactlyOnce)
	}
}

func (c *connector) readHeartbeatQuery(cfg *tailer.Config) {
	const name = "heartbeat.action.query"
	query := tailer.HeartbeatQuery{SQL: c.properties.Text(name, ""), Every: cfg.Debezium.HeartbeatEvery}
	if query.Every > 0 {
		cfg.Connector.HeartbeatQuery = query
	} else if query.SQL != "" {
		c.values.note("%s is ignored: it needs heartbeat.interval.ms", name)
	}
}

// clientID returns the default client_id. Kafka Connect keeps an offset for each pair of a name and a topic.prefix, and so does this.
// Two connectors that share only the prefix must not be taken for a leader and its standby.
func (c *connector) clientID() string {
	prefix := c.properties.Text("topic.prefix", "")
	id := debeziumPrefix + prefix
	if name := c.properties.Text("name", prefix); name != prefix {
		id += "." + url.PathEscape(name)
	}
	return id
}
