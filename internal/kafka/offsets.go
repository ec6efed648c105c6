package kafka

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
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

func (c *Client) listOffsets(ctx context.Context, topic string, partitions int, at int64) (offsets []int64, err error) {
	err = c.query(ctx, "list the offsets of "+topic, func(ctx context.Context) error {
		offsets, err = queryOffsets(ctx, c.queries, topic, partitions, at)
		if !errors.Is(err, kerr.UnknownTopicOrPartition) {
			return err
		}
		// This refreshes the leaders, and tells a missing topic from one that its leader has not yet heard of.
		_, describeErr := queryTopic(ctx, c.queries, topic)
		return cmp.Or(describeErr, err)
	})
	return offsets, err
}

// CommittedOffsets returns a group's committed offsets on a topic with so many partitions.
// The offset is negative for a partition on which the group has none. It does not wait for the group's open transactions.
func (c *Client) CommittedOffsets(ctx context.Context, group, topic string, partitions int) (offsets map[int32]int64, err error) {
	const requireStable = false
	numbers := slices.Sorted(maps.Keys(FromStart(partitions)))
	err = c.query(ctx, "read the offsets of group "+group, func(ctx context.Context) error {
		offsets, err = queryCommitted(ctx, c.queries, group, topic, numbers, requireStable)
		return err
	})
	return offsets, err
}
