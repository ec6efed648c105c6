package kafka

import (
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"
)

func TestAPartitionIsPausedWhileItsQueueTakesMuchMemory(t *testing.T) {
	reader, err := NewReader(Config{Brokers: "127.0.0.1:1"})
	if err != nil {
		t.Fatal(err)
	}
	defer reader.Close()
	queue := reader.Add(Offsets{{Topic: "changes"}: 0})[0]
	value := make([]byte, maxQueued/3)
	queue.push([]*kgo.Record{{Value: value}, {Value: value}, {Value: value}})
	for _, wantPaused := range []bool{true, true, false} {
		reader.pauseLongQueues()
		if paused := reader.client.PauseFetchPartitions(nil); (len(paused) > 0) != wantPaused {
			t.Errorf("with %d records queued, the paused partitions are %v", len(queue.records), paused)
		}
		queue.Pop()
	}
}
