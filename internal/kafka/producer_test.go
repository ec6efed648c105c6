package kafka_test

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"runtime"
	"testing"

	"heaviside/internal/kafka"
	"heaviside/test/testenv"
)

// formatRecord returns a record's content as text in which nil and empty differ.
func formatRecord(record kafka.Record) string {
	text := fmt.Sprintf("%t %q %t %q", record.Key == nil, record.Key, record.Value == nil, record.Value)
	for _, h := range record.Headers {
		text += fmt.Sprintf(" %s: %t %q", h.Key, h.Value == nil, h.Value)
	}
	return text
}

// randomRecord returns a record whose bytes depend on n, and whose value has one of the given sizes. A size of -1 means nil.
func randomRecord(random *rand.Rand, n int, sizes ...int) kafka.Record {
	part := func(sizes ...int) []byte {
		size := sizes[random.IntN(len(sizes))]
		if size < 0 {
			return nil
		}
		return bytes.Repeat([]byte{byte(n), byte(n >> 8), 0}, size)[:size]
	}
	record := kafka.Record{Key: part(-1, 0, 9), Value: part(sizes...)}
	for i := range random.IntN(3) {
		record.Headers = append(record.Headers, kafka.Header{Key: fmt.Sprint("h", i), Value: part(-1, 0, 20)})
	}
	return record
}

// Small records share slabs and large ones get their own. The send buffer is so small that it is often full.
func TestProducerKeepsRecordsWholeAndInOrder(t *testing.T) {
	for _, limit := range []int{1000, 60_000} {
		t.Run(fmt.Sprint("limit ", limit), func(t *testing.T) {
			t.Parallel()
			cfg := kafka.Config{Brokers: testenv.Kafka(t), Settings: map[string]string{
				"message.max.bytes":            fmt.Sprint(limit),
				"queue.buffering.max.kbytes":   "1",
				"queue.buffering.max.messages": "50",
				"linger.ms":                    "0",
			}}
			topics := []string{testenv.Name("runs"), testenv.Name("runs")}
			for _, topic := range topics {
				client := testenv.KafkaClient(t, cfg.Brokers)
				if _, err := client.EnsureTopic(t.Context(), kafka.Topic{Name: topic, Partitions: 1}); err != nil {
					t.Fatal(err)
				}
			}
			producer, err := kafka.NewProducer(t.Context(), cfg, topics[0])
			if err != nil {
				t.Fatal(err)
			}
			defer producer.Close()

			random := rand.New(rand.NewPCG(1, uint64(limit)))
			want := map[string][]string{}
			const count = 1000
			for n := 1; n <= count; n++ {
				record := randomRecord(random, n, -1, 0, 1, 100)
				if n%20 == 0 {
					record = randomRecord(random, n, limit/2, limit-200, limit+1)
				}
				record.Topic = topics[random.IntN(2)]
				err := producer.Send(t.Context(), kafka.ByKey, &record)
				var wantErr error
				if len(record.Value) > limit {
					wantErr = kafka.ErrTooLarge
				}
				if !errors.Is(err, wantErr) {
					t.Fatalf("record %d, of %d bytes: got %v, want %v", n, len(record.Value), err, wantErr)
				}
				if err == nil {
					want[record.Topic] = append(want[record.Topic], formatRecord(record))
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
					for i, record := range got {
						if formatRecord(record) != want[topic][i] {
							t.Fatalf("record %d is %.200s, want %.200s", i, formatRecord(record), want[topic][i])
						}
					}
					return nil
				})
			}
		})
	}
}

func TestSendAllocatesNothingForARecord(t *testing.T) {
	f := &fixture{t: t, cfg: kafka.Config{Brokers: testenv.Kafka(t)}, name: testenv.Name("allocations")}
	testenv.CreateTopic(t, f.cfg.Brokers, f.name, 1)
	producer := f.newProducer()
	record := f.record("value")
	record.Key = []byte("key")
	record.Headers = []kafka.Header{{Key: "header", Value: []byte("mark")}}
	const count = 50_000
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	for range count {
		if err := producer.Send(t.Context(), 0, record); err != nil {
			t.Fatal(err)
		}
	}
	f.must(producer.Commit(t.Context()))
	runtime.ReadMemStats(&after)
	if n := after.Mallocs - before.Mallocs; n > count/2 {
		t.Errorf("%d records took %d allocations", count, n)
	}
}
