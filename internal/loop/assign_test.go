package loop

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"testing"

	confluent "github.com/confluentinc/confluent-kafka-go/v2/kafka"

	"heaviside/internal/kafka"
	"heaviside/test/testenv"
)

// setOffset puts a group that has no members at an offset.
func setOffset(t *testing.T, brokers, group, topic string, offset int64) {
	t.Helper()
	consumer, err := confluent.NewConsumer(&confluent.ConfigMap{"bootstrap.servers": brokers, "group.id": group})
	if err != nil {
		t.Fatal(err)
	}
	defer consumer.Close()
	testenv.Eventually(t, func() error {
		_, err := consumer.CommitOffsets([]confluent.TopicPartition{{Topic: &topic, Offset: confluent.Offset(offset)}})
		return err
	})
}

// A log that has lost its tail ends before the group's offset.
func TestRecordsAfterATruncationAreHandled(t *testing.T) {
	for name, left := range map[string][]string{"some records are left": {"a", "b"}, "none is left": nil} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			cfg, topic := kafka.Config{Brokers: testenv.Kafka(t)}, testenv.Name("truncated")
			client := testenv.KafkaClient(t, cfg.Brokers)
			send := func(values ...string) {
				for _, value := range values {
					if err := client.Send(t.Context(), kafka.Record{Topic: topic, Value: []byte(value)}); err != nil {
						t.Fatal(err)
					}
				}
			}
			if _, err := client.EnsureTopic(t.Context(), kafka.Topic{Name: topic, Partitions: 1}); err != nil {
				t.Fatal(err)
			}
			send(left...)
			setOffset(t, cfg.Brokers, topic, topic, 100)

			l := New(Step[[]byte, None]{
				Group: topic, Input: kafka.Topic{Name: topic}, Outputs: []kafka.Topic{{Name: topic + ".out"}}, DeadLetters: topic + ".dead",
				Decode: func(r kafka.Record) ([]byte, error) { return r.Value, nil },
				Handle: func(task *Task[None], value []byte) error {
					task.Emit(kafka.Record{Topic: topic + ".out", Value: value})
					return nil
				},
				OnGap: func(*Task[None]) error { return nil },
			})
			ctx, stop := context.WithCancel(t.Context())
			ended := make(chan error)
			go func() {
				ended <- l.Run(ctx, Env{Kafka: cfg, Client: client, Log: slog.New(slog.NewTextHandler(t.Output(), nil)), Metrics: NewMetrics(nil, "test")})
			}()
			defer func() {
				stop()
				if err := <-ended; err != nil {
					t.Error(err)
				}
			}()

			awaitOutput := func(want []string) {
				testenv.Eventually(t, func() error {
					var got []string
					for _, r := range testenv.ReadTopic(t, cfg.Brokers, topic+".out") {
						got = append(got, string(r.Value))
					}
					if !slices.Equal(got, want) {
						return fmt.Errorf("the output is %q, want %q", got, want)
					}
					return nil
				})
			}
			awaitOutput(left)
			// If the old offset stayed in Kafka, a restart after the log has grown past it would skip records.
			testenv.Eventually(t, func() error {
				offsets, err := client.CommittedOffsets(t.Context(), topic, topic, 1)
				if err == nil && offsets[0] != int64(len(left)) {
					err = fmt.Errorf("the group is at offset %d, want %d", offsets[0], len(left))
				}
				return err
			})
			send("c")
			awaitOutput(append(slices.Clone(left), "c"))
		})
	}
}
