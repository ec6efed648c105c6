package kafka_test

import (
	"errors"
	"fmt"
	"strconv"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"heaviside/internal/kafka"
	"heaviside/test/testenv"
)

func wantStateRetention(t *testing.T, brokers string, topic kafka.Topic, want time.Duration) {
	t.Helper()
	client := testenv.KafkaClient(t, brokers)
	if _, err := client.EnsureTopic(t.Context(), topic); err != nil {
		t.Fatal(err)
	}
	if got, err := client.ApplyStateRetention(t.Context(), topic.Name); got != want || err != nil {
		t.Fatalf("got %s (%v), want %s", got, err, want)
	}
	testenv.Eventually(t, func() error {
		settings, err := client.TopicSettings(t.Context(), topic.Name)
		if err == nil && settings["delete.retention.ms"] != strconv.FormatInt(want.Milliseconds(), 10) {
			return fmt.Errorf("the topic has delete.retention.ms=%s, want %s", settings["delete.retention.ms"], want)
		}
		return err
	})
}

func TestStateRetentionReplacesOnlyTheBrokersDefault(t *testing.T) {
	t.Parallel()
	released := kafka.Topic{Name: testenv.Name("released"), Compacted: true, Settings: kafka.SmallSegments()}
	wantStateRetention(t, testenv.Kafka(t), released, kafka.StateRetention)
	chosen := kafka.Topic{Name: testenv.Name("chosen"), Compacted: true, Settings: map[string]string{"delete.retention.ms": "7200000"}}
	wantStateRetention(t, testenv.Kafka(t), chosen, 2*time.Hour)
}

func TestARefusedStateRetentionIsNoError(t *testing.T) {
	broker, cfg := startFakeBroker(t)
	broker.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.IncrementalAlterConfigs}, Err: kerr.TopicAuthorizationFailed, Count: -1})
	wantStateRetention(t, cfg.Brokers, kafka.Topic{Name: testenv.Name("refused"), Compacted: true}, 24*time.Hour)
}

// This is what bounds a start on Apache Kafka. The topic's segments and its retention are cut to milliseconds.
func TestKafkaRemovesTheMarkersOfAStateTopic(t *testing.T) {
	t.Parallel()
	cfg := kafka.Config{Brokers: testenv.Kafka(t)}
	topic := kafka.Topic{Name: testenv.Name("state"), Partitions: 1, Compacted: true, Settings: map[string]string{
		"segment.ms": "50", "delete.retention.ms": "50",
	}}
	client := testenv.KafkaClient(t, cfg.Brokers)
	if _, err := client.EnsureTopic(t.Context(), topic); err != nil {
		t.Fatal(err)
	}
	producer, err := kafka.NewProducer(t.Context(), cfg, topic.Name)
	if err != nil {
		t.Fatal(err)
	}
	defer producer.Close()
	commit := func(key string) {
		record := &kafka.Record{Topic: topic.Name, Key: []byte(key), Value: []byte("value")}
		if err := errors.Join(producer.Send(t.Context(), 0, record), producer.Commit(t.Context())); err != nil {
			t.Fatal(err)
		}
	}
	commit("quiet")
	const commits = 20
	for range commits {
		commit("busy")
	}
	testenv.Eventually(t, func() error {
		commit("busy") // Kafka cleans only a topic that is being written.
		// The quiet key's record and marker have the first two offsets.
		if next := firstOffsetFrom(t, cfg.Brokers, topic.Name, 2); next < 2*commits {
			return fmt.Errorf("offset %d is still on the topic", next)
		}
		return nil
	})
	if records := testenv.ReadTopic(t, cfg.Brokers, topic.Name); string(records[0].Key) != "quiet" {
		t.Errorf("the topic begins with %q, want the quiet key", records[0].Key)
	}
}

// firstOffsetFrom returns the offset of a topic's first record or marker from an offset on.
func firstOffsetFrom(t *testing.T, brokers, topic string, from int64) int64 {
	t.Helper()
	start := map[string]map[int32]kgo.Offset{topic: {0: kgo.NewOffset().At(from)}}
	client, err := kgo.NewClient(kgo.SeedBrokers(brokers), kgo.KeepControlRecords(), kgo.ConsumePartitions(start))
	if err != nil {
		t.Fatal(err)
	}
	defer client.Close()
	fetches := client.PollRecords(t.Context(), 1)
	if err := fetches.Err(); err != nil {
		t.Fatal(err)
	}
	return fetches.Records()[0].Offset
}
