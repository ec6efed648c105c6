package kafka

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
)

// EndOffsets returns the offset after the last record of each partition, for a topic with so many partitions.
// The records of open transactions count, so a consumer reaches these offsets only after those transactions have ended.
func (c *Client) EndOffsets(ctx context.Context, topic string, partitions int) ([]int64, error) {
	return c.listOffsets(ctx, topic, partitions, newest)
}

// AllEndOffsets is like [Client.EndOffsets], but looks up the number of partitions.
// It returns an empty slice if the topic does not exist.
func (c *Client) AllEndOffsets(ctx context.Context, topic string) ([]int64, error) {
	info, err := c.Describe(ctx, topic)
	if errors.Is(err, ErrNoTopic) {
		return []int64{}, nil
	}
	if err != nil {
		return nil, err
	}
	return c.EndOffsets(ctx, topic, info.Partitions)
}

// StartOffsets returns the oldest offset of each partition, for a topic with so many partitions.
func (c *Client) StartOffsets(ctx context.Context, topic string, partitions int) ([]int64, error) {
	return c.listOffsets(ctx, topic, partitions, Oldest)
}

// OffsetsAt returns the offset of each partition's first record from a time on, for a topic with so many partitions.
// The offset is negative for a partition that has no such record.
func (c *Client) OffsetsAt(ctx context.Context, topic string, partitions int, at time.Time) ([]int64, error) {
	return c.listOffsets(ctx, topic, partitions, at.UnixMilli())
}

// EndsOf is [Client.EndOffsets] for the partitions of any topics, in one request to each broker.
func (c *Client) EndsOf(ctx context.Context, partitions []Partition) (Offsets, error) {
	return c.listOffsetsOf(ctx, partitions, newest)
}

// StartsOf is [Client.StartOffsets] for the partitions of any topics, in one request to each broker.
func (c *Client) StartsOf(ctx context.Context, partitions []Partition) (Offsets, error) {
	return c.listOffsetsOf(ctx, partitions, Oldest)
}

func (c *Client) listOffsets(ctx context.Context, topic string, partitions int, at int64) ([]int64, error) {
	offsets, err := c.listOffsetsOf(ctx, TopicInfo{Partitions: partitions}.PartitionsOf(topic), at)
	return offsets.list(), err
}

func (c *Client) listOffsetsOf(ctx context.Context, partitions []Partition, at int64) (offsets Offsets, err error) {
	topics := slices.Sorted(maps.Keys(byTopic(slices.Values(partitions))))
	err = c.query(ctx, "list the offsets of "+nameTopics(topics), func(ctx context.Context) error {
		offsets, err = queryOffsetsOf(ctx, c.queries, partitions, at)
		if !errors.Is(err, kerr.UnknownTopicOrPartition) {
			return err
		}
		// This refreshes the leaders, and tells a missing topic from one that its leader has not yet heard of.
		infos, describeErr := queryTopics(ctx, c.queries, topics)
		for _, topic := range topics {
			if _, exists := infos[topic]; !exists {
				return cmp.Or(describeErr, noTopicError(topic))
			}
		}
		return err
	})
	return offsets, err
}

// nameTopics names the subject of a request, for an error.
func nameTopics(topics []string) string {
	if len(topics) > 1 {
		return fmt.Sprintf("%s and %d more", topics[0], len(topics)-1)
	}
	return strings.Join(topics, "")
}
