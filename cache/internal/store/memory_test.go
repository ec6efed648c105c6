package store

import (
	"fmt"
	"math/rand/v2"
	"runtime"
	"strconv"
	"strings"
	"testing"
)

type tinyRow struct{ N int64 }

type textRow struct {
	ID   int64
	Name string
}

// heapOf returns the bytes of heap that the results of build keep alive, each. Small results are built many times over.
func heapOf(copies int, build func() any) float64 {
	heap := func() float64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return float64(stats.HeapAlloc)
	}
	kept := make([]any, copies)
	before := heap()
	for i := range kept {
		kept[i] = build()
	}
	after := heap()
	runtime.KeepAlive(kept)
	return (after - before) / float64(copies)
}

// history leaves an editor with the keys from 0 to n-1. It makes a view after every few writes.
type history func(n int, set, remove func(key int), view func())

var histories = map[string]history{
	"loaded": func(n int, set, _ func(int), _ func()) { each(0, n, set, func() {}) },
	"grown":  func(n int, set, _ func(int), view func()) { each(0, n, set, view) },
	// The updates stop just before a compaction, when the most replaced values are in memory.
	"churned": func(n int, set, _ func(int), view func()) {
		each(0, n, set, func() {})
		view()
		each(0, 2*n+n/4-n/50, func(i int) { set(i * 7919 % n) }, view)
	},
	"shrunk by a tenth": func(n int, set, remove func(int), view func()) {
		each(0, n+n/10, set, func() {})
		view()
		each(n, n+n/10, remove, view)
	},
	"shrunk to a third": func(n int, set, remove func(int), view func()) {
		each(0, 3*n, set, func() {})
		view()
		each(n, 3*n, remove, view)
	},
}

func each(from, to int, write func(int), view func()) {
	for i := from; i < to; i++ {
		write(i)
		if i%5 == 0 {
			view()
		}
	}
}

// memoryRatio returns the memory of an editor after a history, over that of a new Go map with the same n rows.
func memoryRatio[K comparable, V any](n int, run history, row func(int) (K, V, int)) float64 {
	copies := 1 + 5000/n
	plain := heapOf(copies, func() any {
		m := map[K]V{}
		for i := range n {
			key, value, _ := row(i)
			m[key] = value
		}
		return m
	})
	return heapOf(copies, func() any {
		edit := NewEditor[K, V]()
		remove := func(i int) {
			key, _, _ := row(i)
			edit.Delete(key)
		}
		run(n, func(i int) { edit.Set(row(i)) }, remove, func() { edit.View() })
		edit.View()
		return edit
	}) / plain
}

var rowKinds = map[string]func(n int, run history) float64{
	"int32 to int32": func(n int, run history) float64 {
		return memoryRatio(n, run, func(i int) (int32, int32, int) { return int32(i), 0, 8 })
	},
	"int64 to int64": func(n int, run history) float64 {
		return memoryRatio(n, run, func(i int) (int64, tinyRow, int) { return int64(i), tinyRow{}, 16 })
	},
	"int64 to text": func(n int, run history) float64 {
		return memoryRatio(n, run, func(i int) (int64, textRow, int) { return int64(i), textRow{Name: strings.Repeat("x", 100)}, 116 })
	},
	"string to int64": func(n int, run history) float64 {
		return memoryRatio(n, run, func(i int) (string, tinyRow, int) { return "sku-" + strconv.Itoa(i), tinyRow{}, 18 })
	},
	"composite to text": func(n int, run history) float64 {
		return memoryRatio(n, run, func(i int) ([2]int, textRow, int) { return [2]int{i, i}, textRow{Name: strings.Repeat("x", 100)}, 124 })
	},
}

// TestMemory uses sizes at which a Go map is at its fullest, and so at its smallest for each row.
// Below them, a few hundred bytes that every editor has would decide the ratio.
func TestMemory(t *testing.T) {
	for kind, ratio := range rowKinds {
		for name, run := range histories {
			for _, n := range []int{224, 896, 6800} {
				if got := ratio(n, run); got > 2 {
					t.Errorf("%d rows of %s, %s: %.2f times the memory of a Go map", n, kind, name, got)
				}
			}
		}
	}
}

// BenchmarkMemory reports the ratio to a Go map, at the worst of many sizes and on average. Run it with -benchtime 1x.
func BenchmarkMemory(b *testing.B) {
	sizes := []int{224, 448, 896, 110_000}
	random := rand.New(rand.NewPCG(1, 2))
	for n := 200; n < 20_000; n += n/8 + random.IntN(n/4) {
		sizes = append(sizes, n)
	}
	for kind, ratio := range rowKinds {
		for name, run := range histories {
			b.Run(fmt.Sprint(kind, "/", name), func(b *testing.B) {
				var worst, sum float64
				for _, n := range sizes {
					got := ratio(n, run)
					worst = max(worst, got)
					sum += got
				}
				b.ReportMetric(worst, "worst-x-map")
				b.ReportMetric(sum/float64(len(sizes)), "mean-x-map")
				b.ReportMetric(0, "ns/op")
			})
		}
	}
}
