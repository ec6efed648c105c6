package takeover

import (
	"context"
	"maps"
	"math"
	"slices"
	"strings"

	"heaviside/internal/kafka"
)

// cluster reads a Kafka cluster's topics.
type cluster struct {
	cfg    kafka.Config
	client *kafka.Client
	// partitions has the number of partitions of each topic that the Kafka user can see.
	partitions map[string]int
}

// openCluster returns a cluster whose client the caller must close.
func openCluster(ctx context.Context, cfg kafka.Config) (*cluster, error) {
	client, err := kafka.NewClient(cfg)
	if err != nil {
		return nil, err
	}
	partitions, err := client.PartitionCounts(ctx)
	if err != nil {
		client.Close()
		return nil, err
	}
	return &cluster{cfg: cfg, client: client, partitions: partitions}, nil
}

// span is the offsets between which a partition has records.
type span struct{ start, end int64 }

// spans returns those partitions of the topics that are not empty. A topic that does not exist has none.
func (c *cluster) spans(ctx context.Context, topics ...string) (map[kafka.Partition]span, error) {
	var partitions []kafka.Partition
	for _, topic := range topics {
		partitions = append(partitions, kafka.TopicInfo{Partitions: c.partitions[topic]}.PartitionsOf(topic)...)
	}
	if len(partitions) == 0 {
		return nil, nil
	}
	starts, err := c.client.StartsOf(ctx, partitions)
	if err != nil {
		return nil, err
	}
	ends, err := c.client.EndsOf(ctx, partitions)
	spans := map[kafka.Partition]span{}
	for partition, end := range ends {
		if end > starts[partition] {
			spans[partition] = span{starts[partition], end}
		}
	}
	return spans, err
}

// read calls use with each committed record of a topic, one partition after another.
func (c *cluster) read(ctx context.Context, topic string, use func(*kafka.Record) error) error {
	return c.readLast(ctx, topic, math.MaxInt64, use)
}

// readLast is read for the last so many offsets of each partition.
func (c *cluster) readLast(ctx context.Context, topic string, offsets int64, use func(*kafka.Record) error) error {
	spans, err := c.spans(ctx, topic)
	if err != nil {
		return err
	}
	for partition, span := range spans {
		if err := kafka.ReadRange(ctx, c.cfg, partition, max(span.start, span.end-offsets), span.end, use); err != nil {
			return err
		}
	}
	return nil
}

// workerTopics returns the topics that a Connect worker may have for a purpose: the compacted ones with that word in their names.
func (c *cluster) workerTopics(ctx context.Context, word string) ([]string, error) {
	names := slices.DeleteFunc(slices.Sorted(maps.Keys(c.partitions)), func(name string) bool {
		isAnothers := name == "__consumer_offsets" || strings.Contains(name, "offset-syncs") // the second is MirrorMaker's
		return isAnothers || !strings.Contains(strings.ToLower(name), word)
	})
	surveys, err := c.client.Survey(ctx, names)
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(names, func(name string) bool {
		survey := surveys[name]
		// A user who may read a topic need not be allowed to see its settings.
		mayBeCompacted := survey.Settings == nil || strings.Contains(survey.Settings["cleanup.policy"], "compact")
		return survey.Err != nil || !mayBeCompacted || len(survey.MissingRights(kafka.Read)) > 0
	}), nil
}
