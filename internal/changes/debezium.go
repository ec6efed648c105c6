package changes

import (
	"bytes"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"heaviside/binlog"
	"heaviside/internal/kafka"
	"heaviside/internal/retry"
)

// IsDebezium reports whether a record is in Debezium's format, as JSON or as Avro, whichever program wrote it.
func IsDebezium(record *kafka.Record) bool {
	value := record.Value
	has := func(text string) bool { return bytes.Contains(value, []byte(text)) }
	switch {
	case bytes.HasPrefix(value, []byte(`{"database":`)):
		return false
	case slices.ContainsFunc(record.Headers, func(header kafka.Header) bool { return strings.HasPrefix(header.Key, "__debezium.") }):
		return true
	case len(value) > 0 && value[0] == 0: // Confluent's framing. Avro writes twice a string's length before it.
		return has("\x0amysql") || has("\x0emariadb")
	default:
		return has(`"source":{`) && (has(`"connector":"mysql"`) || has(`"connector":"mariadb"`))
	}
}

// FormatAdvice ends every error about a topic or a tailer that has Debezium's format.
const FormatAdvice = "run a tailer without --debezium and --format=debezium, under a client_id of its own, and read that one's topic"

// These limit the look at a topic's oldest records.
const (
	sampleRecords = 100
	sampleTimeout = 10 * time.Second
)

var errSampled = errors.New("enough records have been read")

// HasDebeziumFormat reports whether a topic's oldest records include some of Debezium's, and none of Maxwell's.
func HasDebeziumFormat(ctx context.Context, client *kafka.Client, cfg kafka.Config, topic string) (bool, error) {
	ends, err := client.AllEndOffsets(ctx, topic)
	if err != nil {
		return false, err
	}
	consumer, err := kafka.NewConsumer(cfg, topic, kafka.FromStart(len(ends)))
	if err != nil {
		return false, err
	}
	defer consumer.Close()
	sampling, cancel := context.WithTimeout(ctx, sampleTimeout) // an open transaction can keep the ends out of reach
	defer cancel()
	var message Message
	var count int
	var hasDebezium, hasMaxwell bool
	err = consumer.ReadTo(sampling, ends, func(record kafka.Record) error {
		count++
		hasDebezium = hasDebezium || IsDebezium(&record)
		hasMaxwell = errors.Is(message.Decode(&record, func(binlog.TableName) bool { return false }), ErrUnrelated)
		if hasMaxwell || count == sampleRecords {
			return errSampled
		}
		return nil
	})
	if errors.Is(err, errSampled) || (count > 0 && sampling.Err() != nil) {
		err = ctx.Err()
	}
	return hasDebezium && !hasMaxwell, err
}

// FormatGuard stops a consumer of Maxwell's messages that has been pointed at Debezium's. Its zero value is ready to use.
type FormatGuard struct {
	// isMaxwells has the topics on which a record of Debezium's is only a stray one.
	isMaxwells map[string]bool
}

// Check returns a permanent error if a record is Debezium's, and its topic has that format. It is quick for any other record.
func (g *FormatGuard) Check(ctx context.Context, client *kafka.Client, cfg kafka.Config, record *kafka.Record) error {
	if !IsDebezium(record) || g.isMaxwells[record.Topic] {
		return nil
	}
	isDebeziums, err := HasDebeziumFormat(ctx, client, cfg, record.Topic)
	if err != nil {
		return err
	}
	if isDebeziums {
		return retry.Stopf("topic %s has Debezium's messages, and this service reads only Maxwell's: %s", record.Topic, FormatAdvice)
	}
	if g.isMaxwells == nil {
		g.isMaxwells = map[string]bool{}
	}
	g.isMaxwells[record.Topic] = true
	return nil
}
