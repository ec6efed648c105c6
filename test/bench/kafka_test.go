//go:build peers

package bench

import (
	"context"
	"errors"
	"fmt"
	"os"
	"testing"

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
	// The tests' broker is set to start soon. This one gets the compiler, heap and collector of Kafka's own start script.
	check(t, os.Setenv("_JAVA_OPTIONS", "-XX:TieredStopAtLevel=4 -Xms1g -XX:-UseSerialGC -XX:+UseG1GC -XX:MaxGCPauseMillis=20 "+
		"-XX:InitiatingHeapOccupancyPercent=35 -XX:+ExplicitGCInvokesConcurrent"))
	brokers := testenv.StartKafka(t, 1).Brokers
	check(t, os.Unsetenv("_JAVA_OPTIONS"))
	var filler tape
	for i := range scaled(1_000_000) {
		filler.add(&kgo.Record{Key: fmt.Append(nil, i), Value: narrow.appendRow(nil, i)})
	}
	produceFranz(t, newTopic(t, brokers, kafka.Topic{}), &filler)
	return brokers
}

// warmTransactions has the broker compile its code for transactions, which a million records in one or two do not.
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
	check(t, work.Wait())
}

// topic has one partition, and is deleted when its test ends.
type topic struct {
	brokers, name string
	client        *kgo.Client
}

// newTopic makes up a name if spec has none.
func newTopic(t *testing.T, brokers string, spec kafka.Topic) *topic {
	if spec.Name == "" {
		spec.Name = testenv.Name("bench")
	}
	spec.Partitions = 1
	_, err := testenv.KafkaClient(t, brokers).EnsureTopic(t.Context(), spec)
	check(t, err)
	p := &topic{brokers: brokers, name: spec.Name}
	p.client = p.newClient(t)
	t.Cleanup(func() {
		request := kmsg.NewPtrDeleteTopicsRequest()
		request.Topics = []kmsg.DeleteTopicsRequestTopic{{Topic: &p.name}}
		_, err := request.RequestWith(context.Background(), p.client)
		check(t, err)
	})
	return p
}

func (p *topic) newClient(t *testing.T, options ...kgo.Opt) *kgo.Client {
	client, err := kgo.NewClient(append(options, kgo.SeedBrokers(p.brokers), kgo.DefaultProduceTopic(p.name))...)
	check(t, err)
	t.Cleanup(client.Close)
	return client
}

// end is the offset after the last record, or after the last that a read_committed consumer may have.
func (p *topic) end(t *testing.T, committed bool) int {
	partition := kmsg.NewListOffsetsRequestTopicPartition()
	partition.Timestamp = -1
	request := kmsg.NewPtrListOffsetsRequest()
	request.Topics = []kmsg.ListOffsetsRequestTopic{{Topic: p.name, Partitions: []kmsg.ListOffsetsRequestTopicPartition{partition}}}
	if committed {
		request.IsolationLevel = 1
	}
	response, err := request.RequestWith(t.Context(), p.client)
	check(t, err)
	answer := response.Topics[0].Partitions[0]
	check(t, kerr.ErrorForCode(answer.ErrorCode))
	return int(answer.Offset)
}

// follow gives use each committed record and commit marker from the start, until it returns false.
func (p *topic) follow(ctx context.Context, use func(*kgo.Record) bool) error {
	client, err := kgo.NewClient(kgo.SeedBrokers(p.brokers), kgo.ConsumeTopics(p.name),
		kgo.FetchIsolationLevel(kgo.ReadCommitted()), kgo.KeepControlRecords())
	if err != nil {
		return err
	}
	defer client.Close()
	ctx, cancel := context.WithTimeout(ctx, patience)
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

// each gives use every record that is committed now.
func (p *topic) each(t *testing.T, use func(*kgo.Record)) {
	end := int64(p.end(t, true))
	if end == 0 {
		return
	}
	check(t, p.follow(t.Context(), func(r *kgo.Record) bool {
		if !r.Attrs.IsControl() {
			use(r)
		}
		return r.Offset+1 < end
	}))
}
