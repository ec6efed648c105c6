package kafka

import (
	"cmp"
	"context"
	"errors"

	confluent "github.com/confluentinc/confluent-kafka-go/v2/kafka"
)

// EndOffsets returns, for each of a topic's first n partitions, the offset after its
// last record. Records of open transactions count, so a reader that gets there
// has waited for those transactions to end.
func (c *Client) EndOffsets(ctx context.Context, topic string, n int) ([]int64, error) {
	return c.list(ctx, topic, n, confluent.LatestOffsetSpec)
}

// AllEndOffsets is [Client.EndOffsets] for every partition that the topic has now, and empty for a missing topic.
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

// StartOffsets returns the oldest offset of each of a topic's first n partitions.
func (c *Client) StartOffsets(ctx context.Context, topic string, n int) ([]int64, error) {
	return c.list(ctx, topic, n, confluent.EarliestOffsetSpec)
}

func (c *Client) list(ctx context.Context, topic string, n int, which confluent.OffsetSpec) ([]int64, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	ask := make(map[confluent.TopicPartition]confluent.OffsetSpec, n)
	for _, tp := range partitions(topic, n) {
		ask[tp] = which
	}
	result, err := c.admin.ListOffsets(ctx, ask, confluent.SetAdminIsolationLevel(confluent.IsolationLevelReadUncommitted))
	if err != nil {
		return nil, c.explain("list the offsets of "+topic, err)
	}
	offsets := make([]int64, n)
	for tp, info := range result.ResultInfos {
		if info.Error.Code() != confluent.ErrNoError {
			return nil, c.explain("list the offsets of "+topic, info.Error)
		}
		offsets[tp.Partition] = int64(info.Offset)
	}
	return offsets, nil
}

// CommittedOffsets returns a group's offsets on a topic's first n partitions, negative where it has none.
//
// It asks through a consumer that never joins the group. librdkafka's admin call
// crashes the process when the coordinator moves (confluentinc/librdkafka#5040).
func (c *Client) CommittedOffsets(ctx context.Context, group, topic string, n int) (map[int32]int64, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	c.askersMu.Lock()
	defer c.askersMu.Unlock()
	asker := c.askers[group]
	if asker == nil {
		var err error
		// Under read_committed the answer would wait for a pause between the group's transactions.
		if asker, err = newConsumer(c.cfg, topic, nil, settings{"group.id": group, "isolation.level": "read_uncommitted"}); err != nil {
			return nil, err
		}
		c.askers[group] = asker
	}
	list, err := asker.consumer.Committed(partitions(topic, n), int(requestTimeout.Milliseconds()))
	offsets := FromStart(n)
	for _, tp := range list {
		err, offsets[tp.Partition] = cmp.Or(err, tp.Error), int64(tp.Offset)
	}
	for asker.consumer.Poll(0) != nil { // connection faults would pile up
	}
	if err == nil || code(err) == confluent.ErrGroupIDNotFound {
		return offsets, nil
	}
	asker.Close()
	delete(c.askers, group)
	return nil, c.explain("read the offsets of group "+group, err)
}

func partitions(topic string, n int) []confluent.TopicPartition {
	all := make([]confluent.TopicPartition, n)
	for i := range all {
		all[i] = confluent.TopicPartition{Topic: &topic, Partition: int32(i)}
	}
	return all
}
