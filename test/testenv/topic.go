package testenv

import (
	"fmt"
	"testing"
	"time"

	confluent "github.com/confluentinc/confluent-kafka-go/v2/kafka"

	"heaviside/internal/kafka"
)

// KafkaClient returns a client that is closed when the test ends.
func KafkaClient(t testing.TB, brokers string) *kafka.Client {
	t.Helper()
	client, err := kafka.NewClient(kafka.Config{Brokers: brokers})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(client.Close)
	return client
}

// ReadTopic returns a topic's committed records, in order within each partition.
// It waits for the transactions that are open now to end. A missing topic has no records.
func ReadTopic(t testing.TB, brokers, topic string) (records []kafka.Record) {
	t.Helper()
	cfg := kafka.Config{Brokers: brokers, Settings: map[string]string{"fetch.wait.max.ms": "20"}}
	Eventually(t, func() error {
		client, err := kafka.NewClient(cfg)
		if err != nil {
			return err
		}
		defer client.Close()
		ends, err := client.AllEndOffsets(t.Context(), topic)
		if err != nil || len(ends) == 0 {
			return err
		}
		consumer, err := kafka.NewConsumer(cfg, topic, kafka.FromStart(len(ends)))
		if err != nil {
			return err
		}
		defer consumer.Close()
		records = nil
		return consumer.ReadTo(t.Context(), ends, func(r kafka.Record) error {
			records = append(records, r)
			return nil
		})
	})
	return records
}

func kafkaAdmin(t testing.TB, brokers string) *confluent.AdminClient {
	t.Helper()
	admin, err := confluent.NewAdminClient(&confluent.ConfigMap{"bootstrap.servers": brokers, "log_level": 0})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(admin.Close)
	return admin
}

// DeleteTopic deletes a topic.
func DeleteTopic(t testing.TB, brokers, topic string) {
	t.Helper()
	results, err := kafkaAdmin(t, brokers).DeleteTopics(t.Context(), []string{topic}, confluent.SetAdminOperationTimeout(time.Minute))
	if err != nil || results[0].Error.Code() != confluent.ErrNoError {
		t.Fatalf("delete %s: %v %v", topic, results, err)
	}
}

// GrowTopic raises a topic's number of partitions, and waits until the broker reports the new number.
func GrowTopic(t testing.TB, brokers, topic string, partitions int) {
	t.Helper()
	spec := confluent.PartitionsSpecification{Topic: topic, IncreaseTo: partitions}
	results, err := kafkaAdmin(t, brokers).CreatePartitions(t.Context(), []confluent.PartitionsSpecification{spec})
	if err != nil || results[0].Error.Code() != confluent.ErrNoError {
		t.Fatalf("add partitions to %s: %v %v", topic, results, err)
	}
	client := KafkaClient(t, brokers)
	Eventually(t, func() error {
		ends, err := client.AllEndOffsets(t.Context(), topic)
		if err == nil && len(ends) != partitions {
			err = fmt.Errorf("topic %s has %d partitions, want %d", topic, len(ends), partitions)
		}
		return err
	})
}

// ExpireRecords deletes every record of a topic's first partition, as retention would.
func ExpireRecords(t testing.TB, brokers, topic string) {
	t.Helper()
	upToEnd := confluent.TopicPartition{Topic: &topic, Offset: confluent.OffsetEnd}
	results, err := kafkaAdmin(t, brokers).DeleteRecords(t.Context(), []confluent.TopicPartition{upToEnd})
	if err != nil || results.DeleteRecordsResults[0].TopicPartition.Error != nil {
		t.Fatalf("expire the records of %s: %v %v", topic, results, err)
	}
}

// CreateTopic creates a topic with the cluster's default count of replicas.
func CreateTopic(t testing.TB, brokers, topic string, partitions int) {
	t.Helper()
	spec := confluent.TopicSpecification{Topic: topic, NumPartitions: partitions, ReplicationFactor: -1}
	timeout := confluent.SetAdminOperationTimeout(time.Minute)
	results, err := kafkaAdmin(t, brokers).CreateTopics(t.Context(), []confluent.TopicSpecification{spec}, timeout)
	if err != nil || results[0].Error.Code() != confluent.ErrNoError {
		t.Fatalf("create %s: %v %v", topic, results, err)
	}
}
