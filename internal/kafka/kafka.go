// Package kafka is the one wrapper around the Kafka clients.
//
// A [Client] manages topics and sends outside transactions, a [Producer] sends
// inside them, and a [Consumer] reads. Errors that no retry can mend satisfy
// [retry.Permanent].
//
// Transactions, and the membership of the groups whose offsets they move, run on
// franz-go. Everything else runs on confluent-kafka-go, which wraps librdkafka.
package kafka

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"strconv"
	"time"

	confluent "github.com/confluentinc/confluent-kafka-go/v2/kafka"
	"github.com/twmb/franz-go/pkg/kerr"

	"heaviside/internal/kafka/security"
	"heaviside/internal/retry"
)

// requestTimeout bounds each call to a broker that has no deadline of its own.
const requestTimeout = 10 * time.Second

// Config says how to reach a Kafka cluster, and how to create topics there. Only Brokers is required.
type Config struct {
	// Brokers is a comma-separated list of host:port addresses.
	Brokers string
	// Settings are client settings under librdkafka's names, such as "security.protocol" or "linger.ms".
	// They override Heaviside's defaults. The settings on which exactly-once delivery depends,
	// such as "isolation.level" and "transactional.id", are refused.
	Settings map[string]string
	// Partitions is the number of partitions of a new topic, unless its [Topic] gives one. Zero means the broker's default.
	Partitions int
	// Replication is the replication factor of a new topic. Zero means the broker's default.
	Replication int
}

type settings = map[string]string

// guarded are the settings on which exactly-once delivery rests.
var guarded = []string{
	"transactional.id", "enable.idempotence", "isolation.level", "group.id", "group.protocol",
	"enable.auto.commit", "auto.offset.reset", "partition.assignment.strategy", "enable.partition.eof",
}

// build layers a client's settings: our tuning, then the user's, then what it relies on.
func (c Config) build(tuning, required settings) (*confluent.ConfigMap, error) {
	if c.Brokers == "" {
		return nil, retry.Stopf("no Kafka brokers were given")
	}
	if err := security.Validate(c.Settings); err != nil {
		return nil, retry.Stopf("Kafka settings: %w", err)
	}
	all := settings{
		"bootstrap.servers":        c.Brokers,
		"client.id":                "heaviside",
		"allow.auto.create.topics": "false",
		"socket.nagle.disable":     "true",
		"socket.keepalive.enable":  "true",
		"reconnect.backoff.max.ms": "1000",
		"retry.backoff.ms":         "10",
		"enable.metrics.push":      "false",
		// Faults come back as errors, which the services log. Even at level 0
		// librdkafka would print the fatal ones, so those go to a queue that nobody reads.
		"log_level": "0",
		"log.queue": "true",
	}
	maps.Copy(all, tuning)
	for _, name := range guarded {
		if _, set := c.Settings[name]; set {
			return nil, retry.Stopf("the Kafka setting %s cannot be changed: exactly-once delivery rests on it", name)
		}
	}
	if c.Settings["debug"] != "" {
		all["log_level"], all["log.queue"] = "7", "false"
	}
	maps.Copy(all, c.Settings)
	maps.Copy(all, required)
	conf := confluent.ConfigMap{}
	for name, value := range all {
		conf[name] = value
	}
	return &conf, nil
}

const (
	largestSetting = "message.max.bytes"
	queueSetting   = "queue.buffering.max.kbytes"
)

// sizes returns a producer's largest record, in bytes, and how many KiB may wait for
// a slow broker. The queue always holds that record, so a full queue is worth waiting for.
func (c Config) sizes() (largest, queue int, err error) {
	if largest, err = strconv.Atoi(cmp.Or(c.Settings[largestSetting], "1048576")); err == nil {
		queue, err = strconv.Atoi(cmp.Or(c.Settings[queueSetting], "4096"))
	}
	if err != nil {
		return 0, 0, retry.Stopf("Kafka settings: %s and %s must be whole numbers: %w", largestSetting, queueSetting, err)
	}
	return largest, max(queue, largest/1024+1), nil
}

// code returns the Kafka error code in either client's error.
func code(err error) confluent.ErrorCode {
	if answer, ok := errors.AsType[*kerr.Error](err); ok {
		return confluent.ErrorCode(answer.Code)
	}
	var e confluent.Error
	if errors.As(err, &e) {
		return e.Code()
	}
	return confluent.ErrNoError
}

// ErrTooLarge marks a record that is over the client's or the topic's limit.
var ErrTooLarge = errors.New("the record is too large for Kafka")

// explain names the failed step, and marks the errors that need a person.
func explain(step string, err error) error {
	switch code(err) {
	case confluent.ErrMsgSizeTooLarge, confluent.ErrRecordListTooLarge:
		return retry.Stopf("%s: %w (%w)", step, ErrTooLarge, err)
	case confluent.ErrTopicAuthorizationFailed:
		return retry.Stopf("%s: %w; grant this Kafka user Describe, DescribeConfigs, Read, Write and, for a new topic, Create on it", step, err)
	case confluent.ErrTransactionalIDAuthorizationFailed:
		return retry.Stopf("%s: %w; grant this Kafka user Describe and Write on the transactional id", step, err)
	case confluent.ErrGroupAuthorizationFailed:
		return retry.Stopf("%s: %w; grant this Kafka user Read on the group", step, err)
	case confluent.ErrClusterAuthorizationFailed, confluent.ErrAuthentication, confluent.ErrSaslAuthenticationFailed, confluent.ErrUnsupportedSaslMechanism,
		confluent.ErrInvalidArg, confluent.ErrTopicException, confluent.ErrInvalidConfig, confluent.ErrPolicyViolation,
		confluent.ErrInvalidPartitions, confluent.ErrInvalidRecord, confluent.ErrInvalidTransactionTimeout:
		return retry.Stopf("%s: %w", step, err)
	default:
		return fmt.Errorf("%s: %w", step, err)
	}
}
