package kafka

import (
	"cmp"
	"maps"
	"strconv"
	"time"

	confluent "github.com/confluentinc/confluent-kafka-go/v2/kafka"

	"heaviside/internal/kafka/security"
	"heaviside/internal/retry"
)

// Config says how to reach a Kafka cluster, and how to create topics there. Only Brokers is required.
type Config struct {
	// Brokers is a comma-separated list of host:port addresses.
	Brokers string
	// Settings are client settings under librdkafka's names, such as "security.protocol" or "linger.ms".
	// They override Heaviside's defaults. The settings on which exactly-once delivery depends,
	// such as "isolation.level" and "transactional.id", are refused. The Java client's settings for a password,
	// OIDC or Amazon MSK's IAM login, such as "sasl.jaas.config", work too.
	Settings map[string]string
	// Partitions is the number of partitions of a new topic, unless its [Topic] gives one. Zero means the broker's default.
	Partitions int
	// Replication is the replication factor of a new topic. Zero means the broker's default.
	Replication int
	// LayoutOf, if it is not nil, says more about a new topic. It may be called from any goroutine.
	LayoutOf func(topic string) Layout
}

// Layout is what a user has chosen for one new topic.
type Layout struct {
	// Partitions and Replication take the place of those in [Config], unless they are zero. They may be [BrokerDefault].
	Partitions, Replication int
	// Settings are topic settings, such as "cleanup.policy". If the broker refuses one, the topic is not created.
	Settings map[string]string
}

// BrokerDefault leaves the number of a new topic's partitions or replicas to the broker.
const BrokerDefault = -1

// These defaults apply to both client libraries.
const (
	// requestTimeout bounds each call to a broker that has no deadline of its own.
	requestTimeout = 10 * time.Second

	defaultClientID     = "heaviside"
	defaultCompression  = "lz4"
	defaultRetryBackoff = 10 * time.Millisecond

	// With these values a group detects a dead member as soon as a broker with default settings allows.
	defaultSessionTimeout    = 6 * time.Second
	defaultHeartbeatInterval = 500 * time.Millisecond
)

// settings holds client or topic settings by name.
type settings = map[string]string

// reservedSettings are those that a user may not set, because exactly-once delivery depends on them.
var reservedSettings = []string{
	"transactional.id", "enable.idempotence", "isolation.level", "group.id", "group.protocol",
	"enable.auto.commit", "auto.offset.reset", "partition.assignment.strategy", "enable.partition.eof",
}

// confluentConfig returns the settings for a librdkafka client.
// The user's settings override defaults, and required overrides the user's settings.
func (c Config) confluentConfig(defaults, required settings) (confluent.ConfigMap, error) {
	if c.Brokers == "" {
		return nil, retry.Stopf("no Kafka brokers were given")
	}
	c, err := c.translated()
	if err != nil {
		return nil, err
	}
	if err := security.Validate(c.Settings); err != nil {
		return nil, invalidSettings(err)
	}
	for _, name := range reservedSettings {
		if _, isSet := c.Settings[name]; isSet {
			return nil, retry.Stopf("the Kafka setting %s cannot be changed: exactly-once delivery rests on it", name)
		}
	}

	merged := settings{
		"bootstrap.servers":        c.Brokers,
		"client.id":                defaultClientID,
		"allow.auto.create.topics": "false",
		"socket.nagle.disable":     "true",
		"socket.keepalive.enable":  "true",
		// librdkafka replaces a half-open connection only when a request on it times out.
		"socket.timeout.ms":        milliseconds(requestTimeout),
		"reconnect.backoff.max.ms": "1000",
		"retry.backoff.ms":         milliseconds(defaultRetryBackoff),
		"enable.metrics.push":      "false",
		// Failures are returned as errors, which the services log. Even at level 0 librdkafka
		// would print fatal errors, so its log goes to a queue that is never read.
		"log_level": "0",
		"log.queue": "true",
	}
	maps.Copy(merged, defaults)
	if c.Settings["debug"] != "" {
		merged["log_level"] = "7"
		merged["log.queue"] = "false"
	}
	maps.Copy(merged, security.Settings(c.Settings).ForLibrdkafka())
	maps.Copy(merged, required)

	config := confluent.ConfigMap{}
	for name, value := range merged {
		config[name] = value
	}
	if merged["log.queue"] == "false" { // librdkafka would write to standard error by itself, past the log and its format.
		config["go.logs.channel.enable"] = true
		config["go.logs.channel"] = librdkafkaLog()
	}
	return config, nil
}

// milliseconds formats a duration as the value of a setting whose name ends in ".ms".
func milliseconds(d time.Duration) string { return strconv.FormatInt(d.Milliseconds(), 10) }

const (
	maxRecordSetting = "message.max.bytes"
	queueSizeSetting = "queue.buffering.max.kbytes"
)

// producerLimits are the size limits of a producer, in either client library.
type producerLimits struct {
	maxRecordBytes int
	// queueKiB is how much data may wait for a slow broker. The queue always has room for the
	// largest record, so a sender that finds it full only has to wait.
	queueKiB int
}

func (c Config) producerLimits() (producerLimits, error) {
	notANumber := func(err error) error {
		return retry.Stopf("Kafka settings: %s and %s must be whole numbers: %w", maxRecordSetting, queueSizeSetting, err)
	}
	maxRecordBytes, err := strconv.Atoi(cmp.Or(c.Settings[maxRecordSetting], "1048576"))
	if err != nil {
		return producerLimits{}, notANumber(err)
	}
	queueKiB, err := strconv.Atoi(cmp.Or(c.Settings[queueSizeSetting], "4096"))
	if err != nil {
		return producerLimits{}, notANumber(err)
	}
	return producerLimits{maxRecordBytes: maxRecordBytes, queueKiB: max(queueKiB, maxRecordBytes/1024+1)}, nil
}
