package kafka_test

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"testing"

	"heaviside/internal/kafka"
	"heaviside/test/testenv"
)

// spell tells a null from an empty part.
func spell(r kafka.Record) string {
	text := fmt.Sprintf("%t %q %t %q", r.Key == nil, r.Key, r.Value == nil, r.Value)
	for _, h := range r.Headers {
		text += fmt.Sprintf(" %s: %t %q", h.Key, h.Value == nil, h.Value)
	}
	return text
}

func randomRecord(random *rand.Rand, n int, sizes ...int) kafka.Record {
	part := func(sizes ...int) []byte {
		size := sizes[random.IntN(len(sizes))]
		if size < 0 {
			return nil
		}
		return bytes.Repeat([]byte{byte(n), byte(n >> 8), 0}, size)[:size]
	}
	r := kafka.Record{Key: part(-1, 0, 9), Value: part(sizes...)}
	for i := range random.IntN(3) {
		r.Headers = append(r.Headers, kafka.Header{Key: fmt.Sprint("h", i), Value: part(-1, 0, 20)})
	}
	return r
}

// Small records are handed to the client in runs and large ones alone, through a queue that is often full.
func TestProducerKeepsRecordsWholeAndInOrder(t *testing.T) {
	for _, limit := range []int{1000, 60_000} {
		t.Run(fmt.Sprint("limit ", limit), func(t *testing.T) {
			t.Parallel()
			cfg := kafka.Config{Brokers: testenv.Kafka(t), Settings: map[string]string{
				"message.max.bytes": fmt.Sprint(limit), "queue.buffering.max.kbytes": "1", "queue.buffering.max.messages": "50", "linger.ms": "0",
			}}
			topics := []string{testenv.Name("runs"), testenv.Name("runs")}
			for _, topic := range topics {
				if _, err := testenv.KafkaClient(t, cfg.Brokers).EnsureTopic(t.Context(), kafka.Topic{Name: topic, Partitions: 1}); err != nil {
					t.Fatal(err)
				}
			}
			producer, err := kafka.NewProducer(t.Context(), cfg, topics[0])
			if err != nil {
				t.Fatal(err)
			}
			defer producer.Close()

			random, want := rand.New(rand.NewPCG(1, uint64(limit))), map[string][]string{}
			const count = 1000
			for n := 1; n <= count; n++ {
				r := randomRecord(random, n, -1, 0, 1, 100)
				if n%20 == 0 {
					r = randomRecord(random, n, limit/2, limit-200, limit+1)
				}
				r.Topic = topics[random.IntN(2)]
				err := producer.Send(t.Context(), kafka.ByKey, &r)
				if tooLarge := len(r.Value) > limit; tooLarge != errors.Is(err, kafka.ErrTooLarge) || !tooLarge && err != nil {
					t.Fatalf("record %d, of %d bytes: %v", n, len(r.Value), err)
				} else if !tooLarge {
					want[r.Topic] = append(want[r.Topic], spell(r))
				}
				if n%(count/4) == 0 {
					if err := producer.Commit(t.Context()); err != nil {
						t.Fatal(err)
					}
				}
			}
			for _, topic := range topics {
				testenv.Eventually(t, func() error {
					got := testenv.ReadTopic(t, cfg.Brokers, topic)
					if len(got) != len(want[topic]) {
						return fmt.Errorf("%d records, want %d", len(got), len(want[topic]))
					}
					for i, r := range got {
						if spell(r) != want[topic][i] {
							t.Fatalf("record %d is %.200s, want %.200s", i, spell(r), want[topic][i])
						}
					}
					return nil
				})
			}
		})
	}
}
