package kafka_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"heaviside/internal/kafka"
	"heaviside/internal/retry"
	"heaviside/test/testenv"
)

func TestPositionsPassMarkersAndAbortedRecords(t *testing.T) {
	t.Parallel()
	f := newFixture(t, 2, nil)
	consumer, err := kafka.NewConsumer(f.cfg, f.name, kafka.FromStart(2))
	f.must(err)
	defer consumer.Close()

	producer := f.newProducer()
	f.must(f.commit(producer, "a"))
	f.must(f.commit(producer, "b"))
	f.must(producer.Send(t.Context(), 0, f.record("aborted")))
	client := testenv.KafkaClient(t, f.cfg.Brokers)
	testenv.Eventually(t, func() error {
		if written, err := client.EndOffsets(t.Context(), f.name, 1); err != nil || written[0] < 5 {
			return fmt.Errorf("the topic ends at %v (%w)", written, err)
		}
		return nil
	})
	f.newProducer() // This aborts the open transaction.

	var values []string
	f.must(consumer.ReadTo(contextWithDeadline(t), []int64{6, 0}, func(record kafka.Record) error {
		values = append(values, string(record.Value))
		return nil
	}))
	positions := consumer.Positions()
	if !slices.Equal(values, []string{"a", "b"}) || !maps.Equal(positions, map[int32]int64{0: 6, 1: 0}) {
		t.Errorf("got %q, with the positions %v", values, positions)
	}
}

func TestAnOffsetThatIsNotOnTheTopicIsRefused(t *testing.T) {
	broker, cfg := startFakeBroker(t)
	record := kafka.Record{Topic: "topic", Value: []byte("x")}
	if err := testenv.KafkaClient(t, cfg.Brokers).Send(t.Context(), record, record); err != nil {
		t.Fatal(err)
	}
	if err := broker.DeleteRecords("topic", 0, 2); err != nil {
		t.Fatal(err)
	}
	for _, offset := range []int64{1, 3} {
		_, err := kafka.NewConsumer(cfg, "topic", map[int32]int64{0: offset})
		if err == nil || !strings.Contains(err.Error(), "is not on the topic") {
			t.Errorf("offset %d: got %v", offset, err)
		}
	}
	// The partition is empty, and does not start at zero.
	consumer, err := kafka.NewConsumer(cfg, "topic", kafka.FromStart(1))
	if err != nil {
		t.Fatal(err)
	}
	defer consumer.Close()
	if err := consumer.ReadTo(contextWithDeadline(t), []int64{2}, nil); err != nil {
		t.Error(err)
	}
}

func TestADeletedTopicEndsTheReading(t *testing.T) {
	t.Parallel()
	f := newFixture(t, 1, map[string]string{"fetch.wait.max.ms": "50"})
	f.must(f.commit(f.newProducer(), "a"))
	consumer, err := kafka.NewConsumer(f.cfg, f.name, kafka.FromStart(1))
	f.must(err)
	defer consumer.Close()
	ctx := contextWithDeadline(t)
	err = consumer.ReadTo(ctx, []int64{100}, func(kafka.Record) error {
		testenv.DeleteTopic(t, testenv.Kafka(t), f.name)
		return nil
	})
	if err == nil || ctx.Err() != nil || retry.Permanent(err) {
		t.Errorf("got %v, want an error that is worth a retry", err)
	}
}

// Topic ids are stored, and earlier releases got them from librdkafka, as Survey does.
func TestBothLibrariesSpellATopicIDAlike(t *testing.T) {
	broker, cfg := startFakeBroker(t)
	client := testenv.KafkaClient(t, cfg.Brokers)
	var names []string
	for i := range 30 { // About half of all ids have a character in which base64's alphabets differ.
		names = append(names, fmt.Sprint("topic", i))
		if err := broker.CreateTopic(names[i], 1, nil); err != nil {
			t.Fatal(err)
		}
	}
	surveys, err := client.Survey(t.Context(), names)
	if err != nil {
		t.Fatal(err)
	}
	for _, name := range names {
		if info, err := client.Describe(t.Context(), name); err != nil || info != surveys[name].TopicInfo {
			t.Errorf("got %v (%v), want %v", info, err, surveys[name].TopicInfo)
		}
	}
}
