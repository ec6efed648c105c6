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

// fallbackSegmentSizes are tried in turn as segment.bytes if the broker refuses a smaller value.
// The first is Confluent Cloud's minimum.
var fallbackSegmentSizes = []string{"52428800", "134217728"}

// createTopic creates a topic. The cleanup policy is required. The other settings are optional,
// because managed brokers refuse some of them.
func (c *Client) createTopic(ctx context.Context, topic Topic) error {
	spec := c.specOf(topic)
	optional := settings{}
	if topic.Compacted {
		spec.Config["cleanup.policy"] = "compact"
		// Kafka compacts only closed segments, so readers scan all of the open segment each time they start.
		optional["segment.bytes"] = "16777216"
	}
	maps.Copy(optional, topic.Settings)

	err := c.sendCreateTopic(ctx, spec, optional)
	if isSettingRefused(err) && len(optional) > 0 {
		err = c.createWithAllowedSettings(ctx, spec, optional)
	}
	switch {
	case err == nil:
		return nil
	case errorCode(err) == confluent.ErrTopicAuthorizationFailed:
		return retry.Stopf("topic %s does not exist, and this Kafka user lacks Create on it; create it, or: %s",
			topic.Name, c.cfg.GrantCommand("--topic "+topic.Name, "Create"))
	case isSettingRefused(err):
		return retry.Stopf("create topic %s: %w", topic.Name, err)
	default:
		return c.wrapError("create topic "+topic.Name, err)
	}
}

// specOf returns a topic's name and sizes, and the settings that the user requires.
func (c *Client) specOf(topic Topic) confluent.TopicSpecification {
	var layout Layout
	if c.cfg.LayoutOf != nil {
		layout = c.cfg.LayoutOf(topic.Name)
	}
	spec := confluent.TopicSpecification{
		Topic:         topic.Name,
		NumPartitions: cmp.Or(topic.Partitions, layout.Partitions, c.cfg.Partitions, BrokerDefault),
		// The client takes zero for the broker's default.
		ReplicationFactor: max(cmp.Or(layout.Replication, c.cfg.Replication), 0),
		Config:            settings{},
	}
	maps.Copy(spec.Config, layout.Settings)
	return spec
}

// createWithAllowedSettings creates a topic with those of the wanted settings that the broker allows, and logs the others.
func (c *Client) createWithAllowedSettings(ctx context.Context, spec confluent.TopicSpecification, wanted settings) error {
	allowed, err := c.allowedSettings(ctx, spec, wanted)
	if err != nil {
		return err
	}
	err = c.sendCreateTopic(ctx, spec, allowed)
	if isSettingRefused(err) && len(allowed) > 0 {
		// A broker checks more when it creates a topic than when it only validates the request.
		allowed = nil
		err = c.sendCreateTopic(ctx, spec, nil)
	}
	if err != nil {
		return err
	}
	for _, name := range slices.Sorted(maps.Keys(wanted)) {
		if allowed[name] != wanted[name] {
			slog.Warn("the broker refuses a setting of a new topic", "topic", spec.Topic, "setting", name,
				"refused", wanted[name], "used", cmp.Or(allowed[name], "the broker's default"))
		}
	}
	return nil
}

// allowedSettings has the broker validate the wanted settings one by one, and returns those that pass.
func (c *Client) allowedSettings(ctx context.Context, spec confluent.TopicSpecification, wanted settings) (settings, error) {
	allowed := settings{}
	for _, name := range slices.Sorted(maps.Keys(wanted)) {
		candidates := []string{wanted[name]}
		if name == "segment.bytes" {
			candidates = append(candidates, fallbackSegmentSizes...)
		}
		for _, value := range candidates {
			allowed[name] = value
			err := c.sendCreateTopic(ctx, spec, allowed, confluent.SetAdminValidateOnly(true))
			if err == nil {
				break
			}
			if !isSettingRefused(err) {
				return nil, err
			}
			delete(allowed, name)
		}
	}
	return allowed, nil
}

// sendCreateTopic sends one CreateTopics request, with extra added to the settings in spec.
// It is not an error if the topic already exists.
func (c *Client) sendCreateTopic(
	ctx context.Context, spec confluent.TopicSpecification, extra settings, options ...confluent.CreateTopicsAdminOption,
) error {
	spec.Config = maps.Clone(spec.Config)
	maps.Copy(spec.Config, extra)
	results, err := withAdmin(c.admin, func(admin *confluent.AdminClient) ([]confluent.TopicResult, error) {
		return admin.CreateTopics(ctx, []confluent.TopicSpecification{spec}, options...)
	})
	if err != nil {
		return err
	}
	switch topicErr := results[0].Error; topicErr.Code() {
	case confluent.ErrNoError, confluent.ErrTopicAlreadyExists:
		return nil
	default:
		return topicErr
	}
}

// isSettingRefused reports whether err is one of the errors with which brokers refuse a new topic's settings.
func isSettingRefused(err error) bool {
	code := errorCode(err)
	return code == confluent.ErrPolicyViolation || code == confluent.ErrInvalidConfig || code == confluent.ErrInvalidRequest
}
