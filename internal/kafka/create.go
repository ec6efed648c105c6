package kafka

import (
	"cmp"
	"context"
	"log/slog"
	"maps"
	"slices"

	confluent "github.com/confluentinc/confluent-kafka-go/v2/kafka"

	"heaviside/internal/retry"
)

// largerSegments are tried in turn on a broker that refuses small ones. The first is Confluent Cloud's least.
var largerSegments = []string{"52428800", "134217728"}

// create makes a topic. Its cleanup policy is required. Managed brokers refuse
// some of the other settings, and the topic is then made without those.
func (c *Client) create(ctx context.Context, t Topic) error {
	bare := confluent.TopicSpecification{
		Topic: t.Name, NumPartitions: cmp.Or(t.Partitions, c.cfg.Partitions, -1), ReplicationFactor: c.cfg.Replication, Config: settings{},
	}
	wanted := settings{}
	if t.Compacted {
		bare.Config["cleanup.policy"] = "compact"
		// Only closed segments are compacted, and readers scan the open one at each start.
		wanted["segment.bytes"] = "16777216"
	}
	maps.Copy(wanted, t.Settings)
	err := c.requestTopic(ctx, bare, wanted)
	if refusesSettings(err) && len(wanted) > 0 {
		err = c.createWithAllowed(ctx, bare, wanted)
	}
	switch {
	case err == nil:
		return nil
	case code(err) == confluent.ErrTopicAuthorizationFailed:
		return retry.Stopf("topic %s does not exist, and this Kafka user lacks Create on it; create it, or: %s",
			t.Name, c.cfg.GrantCommand("--topic "+t.Name, "Create"))
	case refusesSettings(err):
		return retry.Stopf("create topic %s: %w", t.Name, err)
	default:
		return c.explain("create topic "+t.Name, err)
	}
}

// createWithAllowed has the broker validate each wanted setting, and makes the topic with those that pass.
func (c *Client) createWithAllowed(ctx context.Context, bare confluent.TopicSpecification, wanted settings) error {
	allowed := settings{}
	for _, name := range slices.Sorted(maps.Keys(wanted)) {
		values := []string{wanted[name]}
		if name == "segment.bytes" {
			values = append(values, largerSegments...)
		}
		for _, value := range values {
			allowed[name] = value
			err := c.requestTopic(ctx, bare, allowed, confluent.SetAdminValidateOnly(true))
			if err == nil {
				break
			}
			if !refusesSettings(err) {
				return err
			}
			delete(allowed, name)
		}
	}
	err := c.requestTopic(ctx, bare, allowed)
	if refusesSettings(err) && len(allowed) > 0 { // the broker checks more when it creates than when it validates
		clear(allowed)
		err = c.requestTopic(ctx, bare, nil)
	}
	if err != nil {
		return err
	}
	for _, name := range slices.Sorted(maps.Keys(wanted)) {
		if allowed[name] != wanted[name] {
			slog.Warn("the broker refuses a setting of a new topic", "topic", bare.Topic, "setting", name,
				"refused", wanted[name], "used", cmp.Or(allowed[name], "the broker's default"))
		}
	}
	return nil
}

// requestTopic asks for a topic with more settings. One that exists already is no error.
func (c *Client) requestTopic(ctx context.Context, spec confluent.TopicSpecification, more settings, options ...confluent.CreateTopicsAdminOption) error {
	spec.Config = maps.Clone(spec.Config)
	maps.Copy(spec.Config, more)
	results, err := c.admin.CreateTopics(ctx, []confluent.TopicSpecification{spec}, options...)
	if err != nil {
		return err
	}
	if answer := results[0].Error; answer.Code() != confluent.ErrNoError && answer.Code() != confluent.ErrTopicAlreadyExists {
		return answer
	}
	return nil
}

func refusesSettings(err error) bool {
	return slices.Contains([]confluent.ErrorCode{confluent.ErrPolicyViolation, confluent.ErrInvalidConfig, confluent.ErrInvalidRequest}, code(err))
}
