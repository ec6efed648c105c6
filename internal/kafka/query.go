package kafka

// This file has the requests that services repeat for as long as they run. They go through franz-go, because
// each blocking call into librdkafka makes Go's scheduler poll for about a millisecond.

import (
	"context"
	"encoding/base64"
	"errors"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"heaviside/internal/retry"
)

// newest stands for the end of a partition, as [Oldest] does for its start.
const newest int64 = -1

// retryQuery calls query until it succeeds, Kafka refuses it for good, or requestTimeout has passed.
// If diagnose is set, it is called when no broker could be asked, and a permanent error from it ends the attempts.
func retryQuery(ctx context.Context, diagnose, query func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	var lastErr error
	for backoff := defaultRetryBackoff; ; backoff = min(2*backoff, time.Second) {
		err := query(ctx)
		if err == nil || errors.Is(err, ErrNoTopic) {
			return err
		}
		if lastErr == nil || ctx.Err() == nil {
			lastErr = err
		}
		_, fromBroker := errors.AsType[*kerr.Error](err)
		unreachable := !fromBroker || errors.Is(err, kerr.SaslAuthenticationFailed)
		if unreachable && diagnose != nil && ctx.Err() == nil {
			if err := diagnose(ctx); retry.Permanent(err) {
				return err
			}
		}
		if !unreachable && !kerr.IsRetriable(err) {
			return err
		}
		if !retry.Sleep(ctx, backoff) {
			return lastErr
		}
	}
}

// query is [retryQuery] for one step of a client.
func (c *Client) query(ctx context.Context, step string, query func(context.Context) error) error {
	err := retryQuery(ctx, c.Ping, query)
	switch {
	case err == nil || errors.Is(err, ErrNoTopic) || retry.Permanent(err):
		return err
	case ctx.Err() != nil:
		return c.wrapError(step, ctx.Err())
	default:
		return c.wrapError(step, err)
	}
}

// queryTopic returns a topic's id and number of partitions, or [ErrNoTopic].
func queryTopic(ctx context.Context, client *kgo.Client, topic string) (TopicInfo, error) {
	infos, err := queryTopics(ctx, client, []string{topic})
	info, exists := infos[topic]
	if err == nil && !exists {
		err = noTopicError(topic)
	}
	return info, err
}

// queryTopics describes those of the topics that exist. There must be at least one to ask about.
func queryTopics(ctx context.Context, client *kgo.Client, topics []string) (map[string]TopicInfo, error) {
	request := kmsg.NewPtrMetadataRequest()
	for i := range topics {
		request.Topics = append(request.Topics, kmsg.MetadataRequestTopic{Topic: &topics[i]})
	}
	response, err := request.RequestWith(ctx, client)
	if err != nil {
		return nil, err
	}
	infos := make(map[string]TopicInfo, len(topics))
	for _, found := range response.Topics {
		if found.ErrorCode == kerr.UnknownTopicOrPartition.Code {
			continue
		}
		if err := kerr.ErrorForCode(found.ErrorCode); err != nil {
			return nil, err
		}
		// Ids are stored, so their spelling must stay that of librdkafka.
		infos[*found.Topic] = TopicInfo{ID: base64.RawStdEncoding.EncodeToString(found.TopicID[:]), Partitions: len(found.Partitions)}
	}
	return infos, nil
}

// queryOffsetsOf returns an offset for each of the partitions. at is [Oldest], newest, or a time in Unix milliseconds.
func queryOffsetsOf(ctx context.Context, client *kgo.Client, partitions []Partition, at int64) (Offsets, error) {
	offsets := make(Offsets, len(partitions))
	if len(partitions) == 0 {
		return offsets, nil
	}
	request := kmsg.NewPtrListOffsetsRequest()
	for topic, numbers := range byTopic(slices.Values(partitions)) {
		asked := kmsg.ListOffsetsRequestTopic{Topic: topic}
		for _, number := range numbers {
			item := kmsg.NewListOffsetsRequestTopicPartition()
			item.Partition = number
			item.Timestamp = at
			asked.Partitions = append(asked.Partitions, item)
		}
		request.Topics = append(request.Topics, asked)
	}
	response, err := request.RequestWith(ctx, client)
	if err != nil {
		return nil, err
	}
	for _, answered := range response.Topics {
		for _, item := range answered.Partitions {
			if err := kerr.ErrorForCode(item.ErrorCode); err != nil {
				return nil, err
			}
			offsets[Partition{answered.Topic, item.Partition}] = item.Offset
		}
	}
	return offsets, nil
}

// queryCommitted returns a group's offsets on some partitions of a topic, with [Oldest] where it has none.
// While a transaction is committing them, it fails with an error that is worth a retry.
func queryCommitted(ctx context.Context, client *kgo.Client, group, topic string, partitions []int32) (map[int32]int64, error) {
	asked := kmsg.NewOffsetFetchRequestGroup()
	asked.Group = group
	asked.Topics = []kmsg.OffsetFetchRequestGroupTopic{{Topic: topic, Partitions: partitions}}
	request := kmsg.NewPtrOffsetFetchRequest()
	request.Groups = []kmsg.OffsetFetchRequestGroup{asked}
	request.RequireStable = true
	response, err := request.RequestWith(ctx, client)
	if err != nil {
		return nil, err
	}
	offsets := make(map[int32]int64, len(partitions))
	for _, partition := range partitions {
		offsets[partition] = Oldest
	}
	for _, answered := range response.Groups {
		if err := kerr.ErrorForCode(answered.ErrorCode); err != nil && !errors.Is(err, kerr.GroupIDNotFound) {
			return nil, err
		}
		for _, answeredTopic := range answered.Topics {
			for _, item := range answeredTopic.Partitions {
				if err := kerr.ErrorForCode(item.ErrorCode); err != nil {
					return nil, err
				}
				if item.Offset >= 0 {
					offsets[item.Partition] = item.Offset
				}
			}
		}
	}
	return offsets, nil
}
