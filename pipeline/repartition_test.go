package pipeline

import (
	"maps"
	"testing"

	"pgregory.net/rapid"
)

func TestRepartitionTotalsAreExactInAnyBatches(t *testing.T) {
	sums := Repartition[int]{Topic: "by-key", Merge: func(a, b int) int { return a + b }, Codec: JSON[int]()}
	totalsPipeline := sums.Totals("group", "state", Topic{Name: "out"})
	rapid.Check(t, func(t *rapid.T) {
		must := func(err error) {
			t.Helper()
			if err != nil {
				t.Fatal(err)
			}
		}
		combinerTask := NewTask[string](0) // The first pipeline may have state of its own.
		combiner := sums.NewCombiner(combinerTask)
		totalsTask := NewTask[int](0)
		handler, err := totalsPipeline.NewHandler(t.Context(), totalsTask)
		must(err)

		want := map[string]int{}
		got := map[string]int{}
		for _, batch := range rapid.SliceOf(rapid.SliceOf(rapid.StringMatching(`[a-e]`))).Draw(t, "batches") {
			distinct := map[string]bool{}
			for i, key := range batch {
				combiner.Add([]byte(key), i)
				want[key] += i
				distinct[key] = true
			}
			must(combiner.Flush())
			sent := combinerTask.Emitted()
			for _, record := range sent {
				input, err := totalsPipeline.Decode(record)
				must(err)
				must(handler.Handle(input))
			}
			must(handler.Flush())
			clear(totalsTask.changed) // as a commit does
			totals := totalsTask.Emitted()
			if len(sent) != len(distinct) || len(totals) != len(distinct) {
				t.Fatalf("%d keys gave %d records and %d totals", len(distinct), len(sent), len(totals))
			}
			for _, record := range totals {
				got[string(record.Key)], err = sums.Codec.Decode(record.Value)
				must(err)
			}
		}
		if !maps.Equal(got, want) {
			t.Fatalf("totals are %v, want %v", got, want)
		}
	})
}
