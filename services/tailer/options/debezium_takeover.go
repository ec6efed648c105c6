package options

import (
	"cmp"
	"fmt"
	"strings"

	"heaviside/binlog/format/debezium/settings"
	"heaviside/internal/kafka"
	"heaviside/services/tailer"
	"heaviside/services/tailer/internal/takeover"
)

const historyProperty = "schema.history.internal"

// readConnectorTakeover reads the properties and flags that say where a connector has left its offset and its schema history.
func (v *values) readConnectorTakeover(properties settings.Settings, cfg *tailer.Config) {
	connector := &cfg.Connector.Predecessor
	connector.Name = properties.Text("name", "")
	connector.TopicPrefix = properties.Text("topic.prefix", "")
	// The first is the connector's property, and the second the worker's.
	connector.OffsetsTopic = cmp.Or(properties.Text("offsets.storage.topic", ""), properties.Text("offset.storage.topic", ""))
	connector.History = readSchemaHistory(properties, cfg.Kafka)

	const flag = "debezium_offset"
	switch given := v.text(flag); {
	case given == "":
	case given == "none":
		connector.StartsAfresh = true
	case strings.HasPrefix(given, "{"):
		connector.GivenOffsets = []byte(given)
	default:
		var err error
		connector.GivenOffsets, err = readSmallFile(given)
		if err != nil {
			v.failf("%s: %w", v.describe(flag), err)
		}
	}
}

// readSchemaHistory reads the properties schema.history.internal.*. A history serves only the take-over,
// so one that cannot be read is no error. own is how the tailer reaches Kafka.
func readSchemaHistory(properties settings.Settings, own kafka.Config) takeover.History {
	stored := properties.Under(historyProperty)
	for _, property := range stored.Names() {
		stored.Verbatim(property) // most of them say how the history is written, which a tailer never does
	}
	class := properties.Text(historyProperty, "KafkaSchemaHistory")
	switch settings.SimpleName(class) {
	case "KafkaSchemaHistory":
		history := takeover.History{Topic: stored.Text("kafka.topic", "")}
		if history.Topic != "" {
			history.Kafka, history.Unreadable = historyCluster(stored, own)
		}
		return history
	case "FileSchemaHistory":
		return takeover.History{File: stored.Text("file.filename", "")}
	default:
		return takeover.History{Unreadable: fmt.Errorf("%s is %s, and only a Kafka topic or a file can be read", historyProperty, class)}
	}
}

// historyCluster translates the settings of the Java client with which a connector reads its schema history.
func historyCluster(stored settings.Settings, own kafka.Config) (kafka.Config, error) {
	consumer := stored.Under("consumer")
	origin := consumer.FullName("*")
	client := values{given: source{}}
	client.given[kafkaPrefix+"bootstrap.servers"] = rawValue{text: stored.Text("kafka.bootstrap.servers", own.Brokers), origin: origin}
	for _, name := range consumer.Names() {
		// The other settings only tune a consumer.
		if area, _, _ := strings.Cut(name, "."); area == "bootstrap" || area == "security" || area == "sasl" || area == "ssl" {
			text, _ := consumer.Verbatim(name)
			client.given[kafkaPrefix+name] = rawValue{text: text, origin: origin}
		}
	}
	var cluster kafka.Config
	cluster.Brokers, cluster.Settings = client.kafkaClientSettings()
	if cluster.Brokers == own.Brokers && len(cluster.Settings) == 0 {
		return own, nil
	}
	return cluster, client.err
}
