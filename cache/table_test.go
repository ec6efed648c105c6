package cache

import (
	"fmt"
	"maps"
	"math/bits"
	"math/rand/v2"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"weak"

	"pgregory.net/rapid"
)

// TestViews compares the editor with a Go map, and checks that no write changes an earlier view.
func TestViews(t *testing.T) {
	hashes := map[string]func(int) uint32{
		"spread":    hashOf[int],
		"colliding": func(key int) uint32 { return ^(uint32(key%3) << 30) }, // These probes also wrap around the end of the slots.
	}
	for name, hash := range hashes {
		t.Run(name, rapid.MakeCheck(func(t *rapid.T) {
			edit := newEditor[int, int]()
			want := map[int]int{}
			frozen := map[*View[int, int]]map[int]int{}
			keys := rapid.SampledFrom([]int{1, 5, 120}).Draw(t, "keys")
			for i := range rapid.SampledFrom([]int{0, 10, 100, 500}).Draw(t, "edits") {
				key := rapid.IntRange(0, keys-1).Draw(t, "key")
				switch rapid.IntRange(0, 9).Draw(t, "kind") {
				case 0:
					frozen[edit.view()] = maps.Clone(want)
				case 1, 2, 3:
					edit.write(hash(key), key, 0, deleteWeight)
					delete(want, key)
				default:
					edit.write(hash(key), key, i, weightOf(rapid.IntRange(0, minDeadWeight/8).Draw(t, "bytes")))
					want[key] = i
				}
			}
			frozen[edit.view()] = want
			for view, want := range frozen {
				if got := maps.Collect(view.All()); !maps.Equal(got, want) || view.Len() != len(want) {
					t.Fatalf("a view of %d has %v; want %v", view.Len(), got, want)
				}
				for key := range keys + 1 {
					wantValue, wantOK := want[key]
					if value, ok := view.get(hash(key), key); value != wantValue || ok != wantOK {
						t.Fatalf("key %d gives %d, %t", key, value, ok)
					}
				}
			}
		}))
	}
}

// In each round of TestReadsDuringWrites, the map holds the keys from round to round+width-1, and every value is round.
// So a reader can tell from any one value what the whole view must hold.
func TestReadsDuringWrites(t *testing.T) {
	const width, rounds = 20, 5000
	var latest atomic.Pointer[View[int, int]]
	// check returns the round that a view is from, or the final round if the view is wrong.
	check := func(view *View[int, int]) (round int) {
		got := maps.Collect(view.All())
		for _, round = range got {
			break
		}
		for key := round - 1; key <= round+width && view != nil; key++ {
			value, ok := view.Get(key)
			wantOK := key >= round && key < round+width
			wrongValue := ok && value != round
			if ok != wantOK || wrongValue || got[key] != value || len(got) != width {
				t.Errorf("in round %d, key %d gives %d, %t, among %v", round, key, value, ok, got)
				return rounds
			}
		}
		return round
	}
	var readers sync.WaitGroup
	for range 3 {
		readers.Go(func() {
			for view := latest.Load(); check(view) < rounds; {
				old := view
				view = latest.Load()
				check(old)
			}
		})
	}
	edit := newEditor[int, int]()
	for round := range rounds + 1 {
		edit.delete(round - 1)
		for key := range width {
			edit.set(round+key, round, 0)
		}
		latest.Store(edit.view())
	}
	readers.Wait()
}

func TestOldViewsOfBusyKey(t *testing.T) {
	const writes = 10_000
	edit, keys := filledEditor(2 * writes)
	edit.compact()
	views := make([]*View[string, int], writes)
	for i := range views {
		edit.set(keys[0], i, 0)
		views[i] = edit.view()
	}
	for i, view := range views {
		if value, _ := view.Get(keys[0]); value != i {
			t.Fatalf("view %d gives %d", i, value)
		}
	}
	steps := 0
	for index := edit.latest.end - 1; index != 0; index = edit.latest.table.log[index].skip {
		steps++
	}
	if steps > 2*bits.Len(writes) {
		t.Fatalf("it takes %d skips to get past %d writes", steps, writes)
	}
}

// TestReplacedValuesAreFreed keeps an early view alive while one key, among many with small values, is given large values.
func TestReplacedValuesAreFreed(t *testing.T) {
	type large [minDeadWeight]byte
	const keys = 10_000
	edit := newEditor[int, *large]()
	for key := range keys {
		edit.set(key, nil, 0)
	}
	early := edit.view()
	values := make([]weak.Pointer[large], 500)
	for i := range values {
		value := new(large)
		values[i] = weak.Make(value)
		edit.set(0, value, len(value))
	}
	runtime.GC()
	values = slices.DeleteFunc(values, func(p weak.Pointer[large]) bool { return p.Value() == nil })
	if perTable := keys*entryOverhead/minDeadWeight + 3; len(values) > 2*perTable || early.Len() != keys {
		t.Fatalf("%d values are still in memory", len(values))
	}
	for key := range keys {
		edit.delete(key)
	}
	if room := len(edit.latest.table.log); room > keys/2 {
		t.Fatalf("an emptied map has room for %d entries", room)
	}
}

const recordBytes = 16

func filledEditor(n int) (*editor[string, int], []string) {
	edit := newEditor[string, int]()
	keys := make([]string, n)
	for i := range keys {
		keys[i] = fmt.Sprint("key", i)
		edit.set(keys[i], i, recordBytes)
	}
	return edit, keys
}

func TestGetDoesNotAllocate(t *testing.T) {
	edit, keys := filledEditor(1000)
	c := New(Config[string, int]{})
	c.view.Store(edit.view())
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
	c.view.Store(edit.view())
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
			plain := maps.Collect(edit.view().All())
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
		edit.set(key(), i, recordBytes)
		c.view.Store(edit.view())
	}
}

// randomPicker returns a function that picks one of keys at random.
// Taking the keys in order would read the log sequentially, which is unrealistically fast.
func randomPicker(keys []string) func() string {
	random := rand.New(rand.NewPCG(1, 2))
	return func() string { return keys[random.IntN(len(keys))] }
}
