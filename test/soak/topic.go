package soak

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"heaviside/test/soak/check"
)

// newKafkaClient returns a franz-go client. The product consumes through librdkafka, so the two cannot share a consumer's bug.
func newKafkaClient(brokers string, options ...kgo.Opt) (*kgo.Client, error) {
	return kgo.NewClient(append(options, kgo.SeedBrokers(strings.Split(brokers, ",")...))...)
}

// EachChange calls use with each committed change on a topic of one partition.
func EachChange(t testing.TB, brokers, topic string, use func(check.Change)) {
	t.Helper()
	eachChangeInPartition(t, brokers, topic, 0, use)
}

// eachChangeInPartition calls use with each committed change in a partition. It finds the partition's end by
// writing a record of its own, so it also waits for the transactions that are open now.
func eachChangeInPartition(t testing.TB, brokers, topic string, partition int32, use func(check.Change)) {
	t.Helper()
	client, err := newKafkaClient(brokers, kgo.FetchIsolationLevel(kgo.ReadCommitted()), kgo.FetchMaxWait(100*time.Millisecond),
		kgo.RecordPartitioner(kgo.ManualPartitioner()),
		kgo.ConsumePartitions(map[string]map[int32]kgo.Offset{topic: {partition: kgo.NewOffset().AtStart()}}))
	must(t, err)
	defer client.Close()
	ctx, cancel := context.WithTimeout(t.Context(), 15*time.Minute)
	defer cancel()
	marker := &kgo.Record{Topic: topic, Partition: partition, Value: []byte(`{"database":"none","type":"bootstrap-start"}`)}
	end, err := client.ProduceSync(ctx, marker).First()
	must(t, err)
	for {
		fetches := client.PollFetches(ctx)
		must(t, fetches.Err())
		for record := range fetches.RecordsAll() {
			if record.Offset >= end.Offset {
				return
			}
			change, ok, err := check.ParseMessage(record.Value)
			must(t, err)
			if ok {
				use(change)
			}
		}
	}
}

// checkReplicasInSync returns nil when every partition has all its replicas in sync.
func checkReplicasInSync(ctx context.Context, brokers string) error {
	client, err := newKafkaClient(brokers)
	if err != nil {
		return err
	}
	defer client.Close()
	response, err := kmsg.NewPtrMetadataRequest().RequestWith(ctx, client)
	if err != nil {
		return err
	}
	for _, topic := range response.Topics {
		for _, p := range topic.Partitions {
			if len(p.ISR) < len(p.Replicas) {
				return fmt.Errorf("partition %d of %s has only replicas %v in sync", p.Partition, *topic.Topic, p.ISR)
			}
		}
	}
	return nil
}
