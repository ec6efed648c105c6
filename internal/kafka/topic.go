package kafka

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	confluent "github.com/confluentinc/confluent-kafka-go/v2/kafka"

	"heaviside/internal/retry"
)

// Topic describes a topic that a service needs. The topic is created if it is missing.
// An existing topic is not altered, and is refused if it does not match Partitions or Compacted.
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

// SmallSegments returns [Topic.Settings] for a compacted topic that gets many records under few keys.
// Kafka compacts small segments sooner, which keeps a scan of the topic short.
func SmallSegments() map[string]string { return settings{"segment.bytes": "4194304"} }

// TopicInfo describes a topic that exists.
type TopicInfo struct {
	// ID changes when a topic is deleted and created again.
	ID         string
	Partitions int
}

// EnsureTopic creates a topic if it does not exist. It returns a permanent error
// if the Kafka user lacks one of topic.Rights, or the topic fails [Client.CheckTopic].
func (c *Client) EnsureTopic(ctx context.Context, topic Topic) (TopicInfo, error) {
	if err := c.Ping(ctx); err != nil {
		return TopicInfo{}, err
	}
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	if err := c.requireRights(ctx, topic); err != nil {
		return TopicInfo{}, err
	}
	info, err := c.Describe(ctx, topic.Name)
	if errors.Is(err, ErrNoTopic) {
		info, err = c.createAndDescribe(ctx, topic)
	}
	if err != nil {
		return info, err
	}
	return info, c.CheckTopic(ctx, topic, info)
}

func (c *Client) createAndDescribe(ctx context.Context, topic Topic) (TopicInfo, error) {
	if err := c.createTopic(ctx, topic); err != nil {
		return TopicInfo{}, err
	}
	// A new topic takes a moment to appear in every broker's metadata.
	for retry.Sleep(ctx, 10*time.Millisecond) {
		info, err := c.Describe(ctx, topic.Name)
		if errors.Is(err, ErrNoTopic) {
			continue
		}
		if err != nil {
			return TopicInfo{}, err
		}
		// The rights could not be checked while the topic did not exist.
		return info, c.requireRights(ctx, topic)
	}
	return TopicInfo{}, noTopicError(topic.Name)
}

// CheckTopic returns a permanent error if an existing topic has the wrong number of partitions,
// or should be compacted and is not.
func (c *Client) CheckTopic(ctx context.Context, topic Topic, info TopicInfo) error {
	if problem := PartitionCountProblem(topic, info); problem != "" {
		return retry.Stopf("%s: delete it, or name another topic", problem)
	}
	if !topic.Compacted {
		return nil
	}
	actual, err := c.TopicSettings(ctx, topic.Name)
	if err != nil {
		return err
	}
	if problem := CleanupPolicyProblem(topic, actual); problem != "" {
		return retry.Stopf("%s; it must be compacted: %s", problem, c.AlterTopicCommand(topic.Name, "cleanup.policy", "compact"))
	}
	return nil
}

// PartitionCountProblem describes how an existing topic differs from topic.Partitions, or returns "" if it does not.
func PartitionCountProblem(topic Topic, actual TopicInfo) string {
	if topic.Partitions == 0 || actual.Partitions == topic.Partitions {
		return ""
	}
	return fmt.Sprintf("topic %s has %d partitions and needs exactly %d", topic.Name, actual.Partitions, topic.Partitions)
}

// CleanupPolicyProblem describes how an existing topic's settings conflict with topic.Compacted, or returns "" if they do not.
// The policy "compact,delete" is a problem too, since it deletes a key that has not been written for a while.
func CleanupPolicyProblem(topic Topic, actual map[string]string) string {
	policy := actual["cleanup.policy"]
	if !topic.Compacted || policy == "compact" {
		return ""
	}
	return fmt.Sprintf("topic %s has cleanup.policy=%s, so Kafka would drop keys that are quiet", topic.Name, policy)
}

// AlterTopicCommand returns the kafka-configs.sh command that changes one setting of a topic.
func (c *Client) AlterTopicCommand(topic, setting, value string) string {
	return fmt.Sprintf("kafka-configs.sh --bootstrap-server %s --alter --topic %s --add-config %s=%s", c.cfg.Brokers, topic, setting, value)
}

// Describe returns a topic's id and number of partitions, or [ErrNoTopic].
func (c *Client) Describe(ctx context.Context, topic string) (info TopicInfo, err error) {
	err = c.query(ctx, "describe topic "+topic, func(ctx context.Context) error {
		info, err = queryTopic(ctx, c.queries, topic)
		return err
	})
	return info, err
}

// DescribeAll is [Client.Describe] for several topics, in one request. The result leaves out those that do not exist.
func (c *Client) DescribeAll(ctx context.Context, topics []string) (infos map[string]TopicInfo, err error) {
	if len(topics) == 0 {
		return nil, nil
	}
	topics = slices.Compact(slices.Sorted(slices.Values(topics)))
	err = c.query(ctx, "describe topic "+nameTopics(topics), func(ctx context.Context) error {
		infos, err = queryTopics(ctx, c.queries, topics)
		return err
	})
	return infos, err
}

func (c *Client) describeTopic(
	ctx context.Context, topic string, options ...confluent.DescribeTopicsAdminOption,
) (confluent.TopicDescription, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	result, err := withAdmin(c.admin, func(admin *confluent.AdminClient) (confluent.DescribeTopicsResult, error) {
		return admin.DescribeTopics(ctx, confluent.NewTopicCollectionOfTopicNames([]string{topic}), options...)
	})
	if err != nil {
		return confluent.TopicDescription{}, c.wrapError("describe topic "+topic, err)
	}
	switch description := result.TopicDescriptions[0]; description.Error.Code() {
	case confluent.ErrNoError:
		return description, nil
	case confluent.ErrUnknownTopicOrPart:
		return confluent.TopicDescription{}, noTopicError(topic)
	default:
		return confluent.TopicDescription{}, c.wrapError("describe topic "+topic, description.Error)
	}
}

func noTopicError(topic string) error { return fmt.Errorf("%w: %s", ErrNoTopic, topic) }

// TopicSettings returns all of a topic's settings, including those that have the broker's default.
func (c *Client) TopicSettings(ctx context.Context, topic string) (map[string]string, error) {
	entries, err := c.topicConfig(ctx, topic)
	if err != nil {
		return nil, err
	}
	values := settings{}
	for name, entry := range entries {
		values[name] = entry.Value
	}
	return values, nil
}

func (c *Client) topicConfig(ctx context.Context, topic string) (map[string]confluent.ConfigEntryResult, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	results, err := withAdmin(c.admin, func(admin *confluent.AdminClient) ([]confluent.ConfigResourceResult, error) {
		return admin.DescribeConfigs(ctx, []confluent.ConfigResource{{Type: confluent.ResourceTopic, Name: topic}})
	})
	if err == nil && results[0].Error.Code() != confluent.ErrNoError {
		err = results[0].Error
	}
	if Denied(err) {
		grant := c.cfg.GrantCommand("--topic "+topic, string(DescribeConfigs))
		return nil, retry.Stopf("read the settings of topic %s: %w; to fix it: %s", topic, err, grant)
	}
	if err != nil {
		return nil, c.wrapError("read the settings of topic "+topic, err)
	}
	return results[0].Config, nil
}
