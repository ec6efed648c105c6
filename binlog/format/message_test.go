package format

import (
	"math"
	"testing"
)

func TestPartition(t *testing.T) {
	for _, test := range []struct {
		hash  int32
		count int
		want  int32
	}{
		{7, 3, 1},
		{-7, 3, 1},
		{math.MinInt32, 3, 2}, // This hash has no absolute value in 32 bits.
		{7, 1, 0},
		{7, 0, 0},
	} {
		message := Message{Hash: test.hash}
		if got := message.Partition(test.count); got != test.want {
			t.Errorf("hash %d, %d partitions: got %d, want %d", test.hash, test.count, got, test.want)
		}
	}
}
