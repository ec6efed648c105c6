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

// The harness reads Kafka through franz-go, and the product through librdkafka.

func connect(brokers string, options ...kgo.Opt) (*kgo.Client, error) {
	return kgo.NewClient(append(options, kgo.SeedBrokers(strings.Split(brokers, ",")...))...)
}

// EachChange hands over the committed messages of a one-partition topic.
func EachChange(t testing.TB, brokers, topic string, use func(check.Change)) {
	t.Helper()
	eachChangeOf(t, brokers, topic, 0, use)
}

// eachChangeOf adds a record of its own to find the partition's end, so it also waits for transactions that are open now.
func eachChangeOf(t testing.TB, brokers, topic string, partition int32, use func(check.Change)) {
	t.Helper()
	client, err := connect(brokers, kgo.FetchIsolationLevel(kgo.ReadCommitted()), kgo.FetchMaxWait(100*time.Millisecond),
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
			change, ok, err := check.ReadMessage(record.Value)
			must(t, err)
			if ok {
				use(change)
			}
		}
	}
}

// inStep returns nil when every partition has all its replicas in sync.
func inStep(ctx context.Context, brokers string) error {
	client, err := connect(brokers)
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
