package kafka_test

import (
	"fmt"
	"strconv"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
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
