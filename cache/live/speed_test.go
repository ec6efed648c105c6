package live_test

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"heaviside/cache/live"
)

type tinyRow struct{ Qty int64 }

// loadTiny returns a map of n rows, and a Go map of the same.
func loadTiny[K comparable](tb testing.TB, n int, keyOf func(int) K) (*live.Map[K, tinyRow], map[K]tinyRow) {
	plain := map[K]tinyRow{}
	db := live.New(newScript(func(s *script) {
		for i := range n {
			plain[keyOf(i)] = tinyRow{Qty: 1}
			must(s.Tables()[0].ApplyJSON(fmt.Append(nil, keyOf(i)), []byte(`{"qty":1}`)))
		}
		s.publishAll()
	}))
	m := live.Table[K, tinyRow](db, "shop.item")
	start(tb, db)
	return m, plain
}

func TestNoAllocationForARow(t *testing.T) {
	source := newScript((*script).publishAll)
	db := live.New(source)
	items := live.Table[int64, tinyRow](db, "shop.item")
	byQty := live.Index(items, func(r tinyRow) int64 { return r.Qty })
	start(t, db)
	table, key, value, img := source.Tables()[0], []byte("7"), []byte(`{"qty":1}`), image(t, 7, "bolt", 2)
	must(table.ApplyJSON(key, value))
	source.publishAll()
	for name, step := range map[string]func(){
		"Get":        func() { items.Get(7) },
		"Lookup.Get": func() { byQty.Get(1) },
		"ApplyJSON":  func() { must(table.ApplyJSON(key, value)) },
		"ApplyImage": func() { must(table.ApplyImage(itemShape, img, img)) },
	} {
		if allocations := testing.AllocsPerRun(100, step); allocations != 0 {
			t.Errorf("%s allocates %v times", name, allocations)
		}
	}
}

// BenchmarkGet reads random keys, and reports the time over that of a Go map with no lock.
func BenchmarkGet(b *testing.B) {
	for _, n := range []int{100, 10_000, 1_000_000} {
		b.Run(fmt.Sprint("int64/", n), func(b *testing.B) {
			m, plain := loadTiny(b, n, func(i int) int64 { return int64(i) })
			benchmarkGet(b, n, func(i int) int64 { return int64(i) },
				func(key int64) (tinyRow, bool) { return m.Get(key) },
				func(key int64) (row tinyRow, ok bool) { row, ok = plain[key]; return })
		})
		b.Run(fmt.Sprint("string/", n), func(b *testing.B) {
			keyOf := func(i int) string { return fmt.Sprint("sku-", i) }
			m, plain := loadTiny(b, n, keyOf)
			benchmarkGet(b, n, keyOf,
				func(key string) (tinyRow, bool) { return m.Get(key) },
				func(key string) (row tinyRow, ok bool) { row, ok = plain[key]; return })
		})
	}
}

// benchmarkGet times the two maps in turns, and keeps the fastest round of each, which other processes disturb least.
func benchmarkGet[K comparable](b *testing.B, n int, keyOf func(int) K, ours, plain func(K) (tinyRow, bool)) {
	for name, first := range map[string]int{"present": 0, "absent": n} {
		b.Run(name, func(b *testing.B) {
			random := rand.New(rand.NewPCG(1, 2))
			keys := make([]K, 1<<15)
			round := func(get func(K) (tinyRow, bool)) time.Duration {
				for i := range keys {
					keys[i] = keyOf(first + random.IntN(n))
				}
				began := time.Now()
				for _, key := range keys {
					get(key)
				}
				return time.Since(began)
			}
			oursBest, plainBest := time.Hour, time.Hour
			for b.Loop() {
				oursBest = min(oursBest, round(ours))
				plainBest = min(plainBest, round(plain))
			}
			b.ReportMetric(float64(oursBest)/float64(len(keys)), "ns/op")
			b.ReportMetric(float64(oursBest)/float64(plainBest), "x-map")
		})
	}
}
