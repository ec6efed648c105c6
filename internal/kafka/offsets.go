package kafka

import (
	"context"
	"errors"

	confluent "github.com/confluentinc/confluent-kafka-go/v2/kafka"
)

// EndOffsets returns the offset after the last record of each partition, for a topic with so many partitions.
// The records of open transactions count, so a consumer reaches these offsets only after those transactions have ended.
func (c *Client) EndOffsets(ctx context.Context, topic string, partitions int) ([]int64, error) {
	return c.listOffsets(ctx, topic, partitions, confluent.LatestOffsetSpec)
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
	return c.listOffsets(ctx, topic, partitions, confluent.EarliestOffsetSpec)
}

func (c *Client) listOffsets(ctx context.Context, topic string, partitions int, spec confluent.OffsetSpec) ([]int64, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	request := make(map[confluent.TopicPartition]confluent.OffsetSpec, partitions)
	for _, partition := range firstPartitions(topic, partitions) {
		request[partition] = spec
	}
	result, err := c.admin.ListOffsets(ctx, request, confluent.SetAdminIsolationLevel(confluent.IsolationLevelReadUncommitted))
	if err != nil {
		return nil, c.wrapError("list the offsets of "+topic, err)
	}
	offsets := make([]int64, partitions)
	for item, info := range result.ResultInfos {
		if info.Error.Code() != confluent.ErrNoError {
			return nil, c.wrapError("list the offsets of "+topic, info.Error)
		}
		offsets[item.Partition] = int64(info.Offset)
	}
	return offsets, nil
}

// CommittedOffsets returns a group's committed offsets on a topic with so many partitions.
// The offset is negative for a partition on which the group has none.
//
// It asks through a consumer that never joins the group, because librdkafka's admin call
// crashes the process when the group's coordinator moves (confluentinc/librdkafka#5040).
func (c *Client) CommittedOffsets(ctx context.Context, group, topic string, partitions int) (map[int32]int64, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	c.offsetReadersMu.Lock()
	defer c.offsetReadersMu.Unlock()
	reader, err := c.offsetReader(group, topic)
	if err != nil {
		return nil, err
	}

	list, err := reader.client.Committed(firstPartitions(topic, partitions), int(requestTimeout.Milliseconds()))
	offsets := FromStart(partitions)
	for _, item := range list {
		offsets[item.Partition] = int64(item.Offset)
		if err == nil {
			err = item.Error
		}
	}
	// Nothing else polls this consumer, so its connection errors would pile up in memory.
	for reader.client.Poll(0) != nil {
	}
	if err != nil && errorCode(err) != confluent.ErrGroupIDNotFound {
		reader.Close()
		delete(c.offsetReaders, group)
		return nil, c.wrapError("read the offsets of group "+group, err)
	}
	return offsets, nil
}

// offsetReader returns the consumer that reads a group's offsets, and starts it if there is none.
// The caller must hold c.offsetReadersMu.
func (c *Client) offsetReader(group, topic string) (*Consumer, error) {
	if reader := c.offsetReaders[group]; reader != nil {
		return reader, nil
	}
	// Under read_committed the broker would respond only in a pause between the group's transactions.
	reader, err := newUnassignedConsumer(c.cfg, topic, nil, settings{"group.id": group, "isolation.level": "read_uncommitted"})
	if err != nil {
		return nil, err
	}
	c.offsetReaders[group] = reader
	return reader, nil
}

// firstPartitions lists a topic's partitions from 0 to count-1.
func firstPartitions(topic string, count int) []confluent.TopicPartition {
	list := make([]confluent.TopicPartition, count)
	for i := range list {
		list[i] = confluent.TopicPartition{Topic: &topic, Partition: int32(i)}
	}
	return list
}
