package kafka_test

import (
	"fmt"
	"maps"
	"strings"
	"testing"

	"heaviside/internal/kafka"
	"heaviside/test/testenv"
)

// The expected partitions were computed by BuiltInPartitioner.partitionForKey in kafka-clients 4.1.0.
func TestByKeyPicksTheJavaClientsPartition(t *testing.T) {
	t.Parallel()
	const maxwellKey = `{"database":"shop","table":"item","pk.id":7}`
	for partitions, want := range map[int]map[string]int32{
		7:  {"": 2, "a": 5, "21": 3, "EUR": 1, "shop": 0, "foobar": 0, "café": 6, "a-little-bit-long-string": 1, maxwellKey: 5},
		12: {"": 9, "a": 4, "21": 0, "EUR": 0, "shop": 0, "foobar": 6, "café": 6, "a-little-bit-long-string": 8, maxwellKey: 2},
	} {
		f := newFixture(t, partitions, nil)
		producer := f.newProducer()
		for key := range want {
			f.must(producer.Send(t.Context(), kafka.ByKey, &kafka.Record{Topic: f.name, Key: []byte(key)}))
		}
		f.must(producer.Commit(t.Context()))

		got := map[string]int32{}
		for _, record := range testenv.ReadTopic(t, f.cfg.Brokers, f.name) {
			got[string(record.Key)] = record.Partition
		}
		if !maps.Equal(got, want) {
			t.Errorf("with %d partitions: got %v, want %v", partitions, got, want)
		}
	}
}

func TestBothProducersPutAKeyOnOnePartition(t *testing.T) {
	t.Parallel()
	f := newFixture(t, 7, nil)
	records := []kafka.Record{{Topic: f.name, Key: []byte{}}}
	for i := range 200 {
		records = append(records, kafka.Record{Topic: f.name, Key: []byte(strings.Repeat("é", i%5) + fmt.Sprint(i))})
	}
	producer := f.newProducer()
	for i := range records {
		f.must(producer.Send(t.Context(), kafka.ByKey, &records[i]))
	}
	f.must(producer.Commit(t.Context()))
	f.must(testenv.KafkaClient(t, f.cfg.Brokers).Send(t.Context(), records...))

	partitionsByKey := map[string][]int32{}
	for _, record := range testenv.ReadTopic(t, f.cfg.Brokers, f.name) {
		partitionsByKey[string(record.Key)] = append(partitionsByKey[string(record.Key)], record.Partition)
	}
	for _, record := range records {
		if got := partitionsByKey[string(record.Key)]; len(got) != 2 || got[0] != got[1] {
			t.Errorf("key %q is on partitions %v", record.Key, got)
		}
	}
}
