package live_test

import (
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"
	"time"

	"heaviside/cache/live"
)

type tinyRow struct{ Qty int64 }

type pairKey [2]int64

// loadTiny returns a map of n rows, and a Go map of the same. With churn, a fifth of the rows are then updated, one in each step.
func loadTiny[K comparable](tb testing.TB, n int, churn bool, keyOf func(int) K) (*live.Map[K, tinyRow], map[K]tinyRow) {
	plain := map[K]tinyRow{}
	put := func(s *script, i int) {
		plain[keyOf(i)] = tinyRow{Qty: 1}
		key := strings.ReplaceAll(fmt.Sprint(keyOf(i)), " ", ",")
		must(s.Tables()[0].ApplyJSON([]byte(key), []byte(`{"qty":1}`)))
	}
	source := newScript(func(s *script) {
		for i := range n {
			put(s, i)
		}
		s.publishAll()
	})
	db := live.New(source)
	m := live.Table[K, tinyRow](db, "shop.item")
	start(tb, db)
	for i := 0; churn && i < n; i += 5 {
		put(source, i)
		source.publishAll()
	}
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
	for _, n := range []int{5, 100, 10_000, 1_000_000} {
		for state, churn := range map[string]bool{"loaded": false, "churned": true} {
			// The closures are written out for each type, so that both maps are called as a program would call them.
			b.Run(fmt.Sprint("int64/", n, "/", state), func(b *testing.B) {
				keyOf := func(i int) int64 { return int64(i) }
				m, plain := loadTiny(b, n, churn, keyOf)
				benchmarkGet(b, n, keyOf,
					func(key int64) (tinyRow, bool) { return m.Get(key) },
					func(key int64) (row tinyRow, ok bool) { row, ok = plain[key]; return })
			})
			b.Run(fmt.Sprint("string/", n, "/", state), func(b *testing.B) {
				keyOf := func(i int) string { return "sku-" + strconv.Itoa(i) }
				m, plain := loadTiny(b, n, churn, keyOf)
				benchmarkGet(b, n, keyOf,
					func(key string) (tinyRow, bool) { return m.Get(key) },
					func(key string) (row tinyRow, ok bool) { row, ok = plain[key]; return })
			})
			b.Run(fmt.Sprint("composite/", n, "/", state), func(b *testing.B) {
				keyOf := func(i int) pairKey { return pairKey{int64(i / 4), int64(i % 4)} }
				m, plain := loadTiny(b, n, churn, keyOf)
				benchmarkGet(b, n, keyOf,
					func(key pairKey) (tinyRow, bool) { return m.Get(key) },
					func(key pairKey) (row tinyRow, ok bool) { row, ok = plain[key]; return })
			})
		}
	}
}

// benchmarkGet times the two maps in turns, and keeps the fastest round of each, which other processes disturb least.
func benchmarkGet[K comparable](b *testing.B, n int, keyOf func(int) K, ours, plain func(K) (tinyRow, bool)) {
	for name, first := range map[string]int{"present": 0, "absent": n} {
		b.Run(name, func(b *testing.B) {
			random := rand.New(rand.NewPCG(1, 2))
			keys := make([]K, 1<<13)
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
