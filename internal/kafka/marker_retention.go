package kafka

import (
	"context"
	"log/slog"
	"strconv"
	"sync"
	"time"

	confluent "github.com/confluentinc/confluent-kafka-go/v2/kafka"
)

// StateRetention is the delete.retention.ms of a compacted topic that holds a service's state, and is read whole at each start.
//
// Kafka keeps each transaction's commit marker for that long after compaction has removed its records. With its default
// of a day, a start would read millions of markers. Tombstones go after the same time, so a scan must not take longer.
const StateRetention = time.Hour

const deleteRetentionSetting = "delete.retention.ms"

// StateSettings returns [Topic.Settings] for a topic that is to have [StateRetention].
func StateSettings() map[string]string {
	return settings{deleteRetentionSetting: milliseconds(StateRetention)}
}

// topicsWarnedOf holds the names of the topics for which ApplyStateRetention has logged a warning.
var topicsWarnedOf sync.Map

// ApplyStateRetention lowers an existing topic's delete.retention.ms to [StateRetention], unless someone has set it for
// that topic. It returns the retention in force. If Kafka refuses the change, it only logs the command that makes it.
func (c *Client) ApplyStateRetention(ctx context.Context, topic string) (time.Duration, error) {
	entries, err := c.topicConfig(ctx, topic)
	if err != nil {
		return 0, err
	}
	entry := entries[deleteRetentionSetting]
	// ParseInt clamps a larger value to 32 bits, which is about 25 days, so the Duration cannot overflow.
	millis, _ := strconv.ParseInt(entry.Value, 10, 32)
	retention := time.Duration(millis) * time.Millisecond
	if entry.Source == confluent.ConfigSourceDynamicTopic || retention <= StateRetention {
		return retention, nil
	}
	if _, wasRefused := topicsWarnedOf.Load(topic); wasRefused {
		return retention, nil
	}
	if err := c.alterTopic(ctx, topic, deleteRetentionSetting, milliseconds(StateRetention)); err != nil {
		topicsWarnedOf.Store(topic, true)
		slog.Warn("a topic keeps commit markers for so long that they can slow a start", "topic", topic, "cause", err.Error(),
			"fix", c.AlterTopicCommand(topic, deleteRetentionSetting, milliseconds(StateRetention)))
		return retention, ctx.Err()
	}
	slog.Info("lowered the time for which a topic keeps commit markers", "topic", topic, deleteRetentionSetting, StateRetention.Milliseconds())
	return StateRetention, nil
}

// alterTopic changes one setting of a topic.
func (c *Client) alterTopic(ctx context.Context, topic, name, value string) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	change := confluent.ConfigEntry{Name: name, Value: value, IncrementalOperation: confluent.AlterConfigOpTypeSet}
	resource := confluent.ConfigResource{Type: confluent.ResourceTopic, Name: topic, Config: []confluent.ConfigEntry{change}}
	results, err := withAdmin(c.admin, func(admin *confluent.AdminClient) ([]confluent.ConfigResourceResult, error) {
		return admin.IncrementalAlterConfigs(ctx, []confluent.ConfigResource{resource})
	})
	if err == nil && results[0].Error.Code() != confluent.ErrNoError {
		return results[0].Error
	}
	return err
}
