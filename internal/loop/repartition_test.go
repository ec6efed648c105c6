package loop

import (
	"maps"
	"strconv"
	"testing"

	"pgregory.net/rapid"

	"heaviside/internal/kafka"
)

func TestRepartitionTotalsAreExactInAnyBatches(t *testing.T) {
	sums := &Repartition[int]{
		Topic:  "by-key",
		Merge:  func(a, b int) int { return a + b },
		Encode: func(n int) []byte { return []byte(strconv.Itoa(n)) },
		Decode: func(b []byte) (int, error) { return strconv.Atoi(string(b)) },
	}
	fold := sums.Fold("group", "state", "dead", kafka.Topic{Name: "out"})
	rapid.Check(t, func(t *rapid.T) {
		first, second := NewTask[None](0), NewTask[int](0)
		want, got := map[string]int{}, map[string]int{}
		for _, batch := range rapid.SliceOf(rapid.SliceOf(rapid.StringMatching(`[a-e]`))).Draw(t, "batches") {
			distinct := map[string]bool{}
			for i, key := range batch {
				sums.Add(first, []byte(key), i)
				want[key] += i
				distinct[key] = true
			}
			sums.Flush(first)
			sent := first.Emitted()
			for _, record := range sent {
				in, err := fold.Decode(record)
				if err != nil || fold.Handle(second, in) != nil {
					t.Fatalf("the fold refused %q: %v", record.Value, err)
				}
			}
			fold.Flush(second)
			clear(second.dirty)
			totals := second.Emitted()
			if len(sent) != len(distinct) || len(totals) != len(distinct) {
				t.Fatalf("%d keys gave %d records and %d totals", len(distinct), len(sent), len(totals))
			}
			for _, record := range totals {
				got[string(record.Key)], _ = sums.Decode(record.Value)
			}
		}
		if !maps.Equal(got, want) {
			t.Fatalf("totals are %v, want %v", got, want)
		}
	})
}
