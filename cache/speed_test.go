package cache

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"sync"
	"testing"

	"heaviside/cache/internal/store"
)

const recordBytes = 16

func filledEditor(n int) (*store.Editor[string, int], []string) {
	edit := store.NewEditor[string, int]()
	keys := make([]string, n)
	for i := range keys {
		keys[i] = fmt.Sprint("key", i)
		edit.Set(keys[i], i, recordBytes)
	}
	return edit, keys
}

func TestGetDoesNotAllocate(t *testing.T) {
	edit, keys := filledEditor(1000)
	c := New(Config[string, int]{})
	c.view.Store(edit.View())
	allocations := testing.AllocsPerRun(100, func() {
		if value, _ := c.Get(keys[7]); value != 7 {
			t.Fatalf("got %d", value)
		}
	})
	if allocations != 0 {
		t.Fatalf("Get allocates %v times", allocations)
	}
}

// BenchmarkGet compares the cache with a Go map behind a lock. Run it with -cpu 1,2.
func BenchmarkGet(b *testing.B) {
	edit, keys := filledEditor(1024)
	c := New(Config[string, int]{})
	c.view.Store(edit.View())
	var mu sync.RWMutex
	plain := maps.Collect(c.View().All())
	for name, get := range map[string]func(string) (int, bool){
		"cache": c.Get,
		"locked map": func(key string) (int, bool) {
			mu.RLock()
			defer mu.RUnlock()
			value, ok := plain[key]
			return value, ok
		},
	} {
		b.Run(name, func(b *testing.B) {
			b.RunParallel(func(pb *testing.PB) {
				for i := 0; pb.Next(); i++ {
					get(keys[i&1023])
				}
			})
		})
	}
}

// BenchmarkUpdate publishes a view after each write. Two variants separate the cost of the algorithm
// from that of the processor's cache misses: one writes to only a thousand of the keys,
// and the other uses a plain Go map, which has no views and no readers.
func BenchmarkUpdate(b *testing.B) {
	for _, n := range []int{1_000, 32_000, 1_000_000} {
		b.Run(fmt.Sprint(n, " keys"), func(b *testing.B) { benchmarkUpdate(b, n, n) })
		b.Run(fmt.Sprint(n, " keys in a plain map"), func(b *testing.B) {
			edit, keys := filledEditor(n)
			plain := maps.Collect(edit.View().All())
			key := randomPicker(keys)
			for i := 0; b.Loop(); i++ {
				plain[key()] = i
			}
		})
	}
	b.Run("1000 of 1000000 keys", func(b *testing.B) { benchmarkUpdate(b, 1_000, 1_000_000) })
}

func benchmarkUpdate(b *testing.B, writtenKeys, totalKeys int) {
	edit, keys := filledEditor(totalKeys)
	c := New(Config[string, int]{})
	key := randomPicker(keys[:writtenKeys])
	for i := 0; b.Loop(); i++ {
		edit.Set(key(), i, recordBytes)
		c.view.Store(edit.View())
	}
}

// randomPicker returns a function that picks one of keys at random.
// Taking the keys in order would read the log sequentially, which is unrealistically fast.
func randomPicker(keys []string) func() string {
	random := rand.New(rand.NewPCG(1, 2))
	return func() string { return keys[random.IntN(len(keys))] }
}
