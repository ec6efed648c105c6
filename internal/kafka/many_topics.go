package kafka

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	confluent "github.com/confluentinc/confluent-kafka-go/v2/kafka"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// PartitionCounts returns the number of partitions of every topic that the Kafka user may describe, in one request.
//
// It uses a client of its own, because a client remembers the topics that it has been told of.
func (c *Client) PartitionCounts(ctx context.Context) (map[string]int, error) {
	client, err := c.config.newClient()
	if err != nil {
		return nil, err
	}
	defer client.Close()
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	response, err := kmsg.NewPtrMetadataRequest().RequestWith(ctx, client)
	if err != nil {
		return nil, wrapError("list the topics", c.config.addConnectionError(err))
	}
	counts := make(map[string]int, len(response.Topics))
	for _, topic := range response.Topics {
		if topic.ErrorCode == 0 && topic.Topic != nil {
			counts[*topic.Topic] = len(topic.Partitions)
		}
	}
	return counts, nil
}

// TryToCreate asks for many topics in one request. It does not say which of them the broker has refused.
func (c *Client) TryToCreate(ctx context.Context, names []string) error {
	var specs []confluent.TopicSpecification
	for _, name := range names {
		specs = append(specs, c.specOf(Topic{Name: name}))
	}
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	_, err := withAdmin(c.admin, func(admin *confluent.AdminClient) ([]confluent.TopicResult, error) {
		return admin.CreateTopics(ctx, specs)
	})
	return err
}

// EnsureNewTopic is [Client.EnsureTopic] with fewer requests, for one of many topics that [Client.PartitionCounts] did not list.
func (c *Client) EnsureNewTopic(ctx context.Context, topic Topic) (TopicInfo, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	// Someone else may have created the topic since, for a Kafka user who may not.
	_, err := c.Describe(ctx, topic.Name)
	if !errors.Is(err, ErrNoTopic) {
		return c.EnsureTopic(ctx, topic)
	}
	info, err := c.createAndDescribe(ctx, topic)
	if errorCode(err) == confluent.ErrTopicException && strings.Contains(err.Error(), "collides") {
		return info, fmt.Errorf("%w. Kafka refuses two topics whose names differ only in '.' and '_': "+
			"put a '-' between the fields of the topic's template, or exclude one of the two tables", err)
	}
	return info, err
}

// DefaultMessageLimit returns the max.message.bytes that the brokers give to a new topic, or 0 if that is unknown.
// It reads it from the settings of an existing topic, since the brokers' own settings need a right on the whole cluster.
func (c *Client) DefaultMessageLimit(ctx context.Context, existingTopic string) (int, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	results, err := withAdmin(c.admin, func(admin *confluent.AdminClient) ([]confluent.ConfigResourceResult, error) {
		return admin.DescribeConfigs(ctx, []confluent.ConfigResource{{Type: confluent.ResourceTopic, Name: existingTopic}})
	})
	if err != nil {
		return 0, c.wrapError("read the settings of topic "+existingTopic, err)
	}
	entry := results[0].Config["max.message.bytes"]
	if entry.Source == confluent.ConfigSourceDynamicTopic {
		return 0, nil
	}
	limit, _ := strconv.Atoi(entry.Value)
	return limit, nil
}
