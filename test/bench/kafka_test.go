//go:build peers

package bench

import (
	"context"
	"errors"
	"fmt"
	"os"
	"testing"
	"time"

	confluent "github.com/confluentinc/confluent-kafka-go/v2/kafka"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"golang.org/x/sync/errgroup"

	"heaviside/internal/kafka"
	"heaviside/test/testenv"
)

// startKafka starts a private broker, and warms it up with a million records.
func startKafka(t *testing.T) string {
	// testenv tunes a broker for a quick start. This one gets the compiler, heap and collector of Kafka's own start script.
	must(t, os.Setenv("_JAVA_OPTIONS", "-XX:TieredStopAtLevel=4 -Xms1g -XX:-UseSerialGC -XX:+UseG1GC -XX:MaxGCPauseMillis=20 "+
		"-XX:InitiatingHeapOccupancyPercent=35 -XX:+ExplicitGCInvokesConcurrent"))
	brokers := testenv.StartKafka(t, 1).Brokers
	must(t, os.Unsetenv("_JAVA_OPTIONS"))
	var filler recordBuffer
	for i := range scaled(1_000_000) {
		filler.add(&kgo.Record{Key: fmt.Append(nil, i), Value: narrow.appendRow(nil, i)})
	}
	produceFranz(t, newTopic(t, brokers, kafka.Topic{}), &filler)
	return brokers
}

// warmTransactions commits many small transactions, so that the broker's JVM compiles its transaction code.
// The warm-up in startKafka commits only one or two.
func warmTransactions(t *testing.T, brokers string) {
	const producers = 16
	output := newTopic(t, brokers, kafka.Topic{})
	var work errgroup.Group
	for range producers {
		producer := newConfluent(t, brokers)
		work.Go(func() (err error) {
			message := &confluent.Message{TopicPartition: confluent.TopicPartition{Topic: &output.name}, Value: []byte("warm")}
			for i := 0; err == nil && i < scaled(32_000)/producers; i++ {
				err = errors.Join(producer.BeginTransaction(), producer.Produce(message, nil), producer.CommitTransaction(t.Context()))
			}
			producer.Close()
			return err
		})
	}
	must(t, work.Wait())
}

// topic has one partition, and is deleted when its test ends.
type topic struct {
	brokers, name string
	client        *kgo.Client
}

// newTopic creates a topic of one partition. It generates a name if spec has none.
func newTopic(t *testing.T, brokers string, spec kafka.Topic) *topic {
	if spec.Name == "" {
		spec.Name = testenv.Name("bench")
	}
	spec.Partitions = 1
	_, err := testenv.KafkaClient(t, brokers).EnsureTopic(t.Context(), spec)
	must(t, err)
	created := &topic{brokers: brokers, name: spec.Name}
	created.client = created.newClient(t)
	t.Cleanup(func() {
		request := kmsg.NewPtrDeleteTopicsRequest()
		request.Topics = []kmsg.DeleteTopicsRequestTopic{{Topic: &created.name}}
		_, err := request.RequestWith(context.Background(), created.client)
		must(t, err)
	})
	return created
}

func (p *topic) newClient(t *testing.T, options ...kgo.Opt) *kgo.Client {
	client, err := kgo.NewClient(append(options, kgo.SeedBrokers(p.brokers), kgo.DefaultProduceTopic(p.name))...)
	must(t, err)
	t.Cleanup(client.Close)
	return client
}

// isolationLevel has the values of Kafka's protocol.
type isolationLevel int8

const (
	readUncommitted isolationLevel = 0
	readCommitted   isolationLevel = 1
)

// endOffset returns the offset after the last record that a consumer at this isolation level can read.
func (p *topic) endOffset(t *testing.T, level isolationLevel) int {
	partition := kmsg.NewListOffsetsRequestTopicPartition()
	partition.Timestamp = -1 // the latest offset
	request := kmsg.NewPtrListOffsetsRequest()
	request.Topics = []kmsg.ListOffsetsRequestTopic{{Topic: p.name, Partitions: []kmsg.ListOffsetsRequestTopicPartition{partition}}}
	request.IsolationLevel = int8(level)
	response, err := request.RequestWith(t.Context(), p.client)
	must(t, err)
	listed := response.Topics[0].Partitions[0]
	must(t, kerr.ErrorForCode(listed.ErrorCode))
	return int(listed.Offset)
}

// follow calls use with each committed record and each commit marker from the start of the topic, until use returns false.
func (p *topic) follow(ctx context.Context, use func(*kgo.Record) bool) error {
	client, err := kgo.NewClient(kgo.SeedBrokers(p.brokers), kgo.ConsumeTopics(p.name),
		kgo.FetchIsolationLevel(kgo.ReadCommitted()), kgo.KeepControlRecords())
	if err != nil {
		return err
	}
	defer client.Close()
	ctx, cancel := context.WithTimeout(ctx, waitTimeout)
	defer cancel()
	for {
		fetches := client.PollFetches(ctx)
		if err := fetches.Err(); err != nil {
			return fmt.Errorf("read %s: %w", p.name, err)
		}
		for record := range fetches.RecordsAll() {
			if !use(record) {
				return nil
			}
		}
	}
}

// eachCommitted calls use with every record that is committed now.
func (p *topic) eachCommitted(t *testing.T, use func(*kgo.Record)) {
	end := int64(p.endOffset(t, readCommitted))
	if end == 0 {
		return
	}
	must(t, p.follow(t.Context(), func(r *kgo.Record) bool {
		if !r.Attrs.IsControl() {
			use(r)
		}
		return r.Offset+1 < end
	}))
}

// pollFor returns the records that a consumer gets within the timeout, which may be none.
func pollFor(t *testing.T, consumer *kgo.Client, timeout time.Duration) kgo.Fetches {
	ctx, cancel := context.WithTimeout(t.Context(), timeout)
	defer cancel()
	fetches := consumer.PollFetches(ctx)
	if err := fetches.Err(); !errors.Is(err, context.DeadlineExceeded) {
		must(t, err)
	}
	return fetches
}
