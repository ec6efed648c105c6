package kafka

import (
	"context"
	"errors"
	"fmt"
	"time"

	confluent "github.com/confluentinc/confluent-kafka-go/v2/kafka"

	"heaviside/internal/retry"
)

// ErrNoTopic marks a topic that does not exist.
var ErrNoTopic = errors.New("no such topic")

// Topic describes a topic that a service needs. The topic is created if it is missing.
// An existing topic is never altered, and is refused if it does not match Partitions or Compacted.
type Topic struct {
	Name string
	// Partitions is the number of partitions that the topic must have. Zero accepts any number,
	// and gives a new topic the number in [Config].
	Partitions int
	// Compacted requires cleanup.policy=compact, under which Kafka keeps each key's latest record for ever.
	Compacted bool
	// Settings are topic settings, such as "retention.ms", for a new topic.
	// A setting that the broker refuses is left out, with a warning in the log.
	Settings map[string]string
	// Rights lists the ACL operations ("Read", "Write" or "DescribeConfigs") that the Kafka user needs on the topic.
	// They are checked at the start, so that a missing ACL is reported before the first record.
	Rights []Right
}

// SmallSegments is for a compacted topic that gets many records under few keys.
// Small segments are compacted soon, which keeps a scan of the topic short.
func SmallSegments() map[string]string { return settings{"segment.bytes": "4194304"} }

// TopicInfo is what the cluster says of a topic.
type TopicInfo struct {
	// ID changes when a topic is deleted and created again.
	ID         string
	Partitions int
}

// EnsureTopic creates t if it is missing, and refuses an existing topic that
// has the wrong partition count or would drop what t must keep.
func (c *Client) EnsureTopic(ctx context.Context, t Topic) (TopicInfo, error) {
	if err := c.Ping(ctx); err != nil {
		return TopicInfo{}, err
	}
	// A caller that makes topics is likely to send, and a producer takes a while to get its id.
	sender, err := c.useSender()
	if err != nil {
		return TopicInfo{}, err
	}
	sender.users.Done()
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	if err := c.require(ctx, t); err != nil {
		return TopicInfo{}, err
	}
	info, err := c.Describe(ctx, t.Name)
	if errors.Is(err, ErrNoTopic) {
		if err := c.create(ctx, t); err != nil {
			return info, err
		}
		// A new topic takes a moment to reach every broker's metadata.
		for errors.Is(err, ErrNoTopic) && retry.Sleep(ctx, 10*time.Millisecond) {
			info, err = c.Describe(ctx, t.Name)
		}
		if err == nil {
			err = c.require(ctx, t)
		}
	}
	if err != nil {
		return info, err
	}
	return info, c.CheckTopic(ctx, t, info)
}

// CheckTopic compares an existing topic with what t needs.
func (c *Client) CheckTopic(ctx context.Context, t Topic, info TopicInfo) error {
	if t.Partitions != 0 && info.Partitions != t.Partitions {
		return retry.Stopf("topic %s has %d partitions and needs exactly %d: delete it, or name another topic",
			t.Name, info.Partitions, t.Partitions)
	}
	if !t.Compacted {
		return nil
	}
	found, err := c.TopicSettings(ctx, t.Name)
	if err != nil {
		return err
	}
	if policy := found["cleanup.policy"]; policy != "compact" {
		return retry.Stopf("topic %[1]s has cleanup.policy=%[2]s, so Kafka would drop keys that are quiet; it must be compacted: "+
			"kafka-configs.sh --bootstrap-server %[3]s --alter --topic %[1]s --add-config cleanup.policy=compact",
			t.Name, policy, c.cfg.Brokers)
	}
	return nil
}

// Describe returns what the cluster says of a topic, or [ErrNoTopic].
func (c *Client) Describe(ctx context.Context, topic string) (TopicInfo, error) {
	d, err := c.describe(ctx, topic)
	if err != nil {
		return TopicInfo{}, err
	}
	return TopicInfo{ID: d.TopicID.String(), Partitions: len(d.Partitions)}, nil
}

// Replicas returns the fewest copies that a partition of the topic has, and the fewest that are in sync.
func (c *Client) Replicas(ctx context.Context, topic string) (copies, inSync int, err error) {
	d, err := c.describe(ctx, topic)
	for i, p := range d.Partitions {
		if i == 0 {
			copies, inSync = len(p.Replicas), len(p.Isr)
		}
		copies, inSync = min(copies, len(p.Replicas)), min(inSync, len(p.Isr))
	}
	return copies, inSync, err
}

func (c *Client) describe(ctx context.Context, topic string, options ...confluent.DescribeTopicsAdminOption) (confluent.TopicDescription, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	result, err := c.admin.DescribeTopics(ctx, confluent.NewTopicCollectionOfTopicNames([]string{topic}), options...)
	if err == nil {
		d := result.TopicDescriptions[0]
		switch d.Error.Code() {
		case confluent.ErrNoError:
			return d, nil
		case confluent.ErrUnknownTopicOrPart:
			return confluent.TopicDescription{}, fmt.Errorf("%w: %s", ErrNoTopic, topic)
		default:
			err = d.Error
		}
	}
	return confluent.TopicDescription{}, c.explain("describe topic "+topic, err)
}

// TopicSettings returns a topic's configuration.
func (c *Client) TopicSettings(ctx context.Context, topic string) (map[string]string, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	results, err := c.admin.DescribeConfigs(ctx, []confluent.ConfigResource{{Type: confluent.ResourceTopic, Name: topic}})
	if err == nil && results[0].Error.Code() != confluent.ErrNoError {
		err = results[0].Error
	}
	if Denied(err) {
		return nil, retry.Stopf("read the settings of topic %s: %w; to mend it: %s", topic, err, c.cfg.GrantCommand("--topic "+topic, string(DescribeConfigs)))
	}
	if err != nil {
		return nil, c.explain("read the settings of topic "+topic, err)
	}
	found := settings{}
	for name, entry := range results[0].Config {
		found[name] = entry.Value
	}
	return found, nil
}
