package takeover

import (
	"bytes"
	"context"
	"slices"

	"heaviside/binlog/format"
	"heaviside/internal/kafka"
)

const (
	// oldKeyHeader marks the last of the three messages for a change of key.
	oldKeyHeader = "__debezium.oldkey"
	// tailLength is how far back from a partition's end a connector's last message is looked for.
	tailLength = 100
)

// Unsent returns those of a row's messages that a connector has not sent, though its offset counts the row as done.
//
// A tombstone, and the create that ends a change of key, have the same offset as the delete before them.
// The connector can stop between them, and only the topics show whether it has.
func Unsent(ctx context.Context, cfg kafka.Config, messages []format.Message) ([]format.Message, error) {
	for i, message := range slices.Backward(messages) {
		followsDelete := message.Value == nil || oldKeyOf(&message) != nil
		if !followsDelete {
			return messages[i+1:], nil
		}
		if isSent, err := isLatestOfItsKey(ctx, cfg, &message); isSent || err != nil {
			return messages[i+1:], err
		}
	}
	return messages, nil
}

func oldKeyOf(message *format.Message) []byte {
	for _, header := range message.Headers {
		if header.Name == oldKeyHeader {
			return header.Value
		}
	}
	return nil
}

// isLatestOfItsKey reports whether a message like this one is the latest with its key, near the end of its topic.
// A topic that the Kafka user may not read has none, since a repeat is better than a gap.
func isLatestOfItsKey(ctx context.Context, cfg kafka.Config, message *format.Message) (isLatest bool, err error) {
	cluster, err := openCluster(ctx, cfg)
	if err != nil {
		return false, err
	}
	defer cluster.client.Close()
	err = cluster.readLast(ctx, message.Topic, tailLength, func(record *kafka.Record) error {
		if bytes.Equal(record.Key, message.Key) {
			isLatest = (record.Value == nil) == (message.Value == nil) && bytes.Equal(record.Header(oldKeyHeader), oldKeyOf(message))
		}
		return nil
	})
	if kafka.Denied(err) {
		return false, nil
	}
	return isLatest, err
}
