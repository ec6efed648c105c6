package store

import (
	"fmt"
	"maps"
	"math/bits"
	"runtime"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"weak"

	"pgregory.net/rapid"
)

// TestViews compares the editor with a Go map, and checks that no write changes an earlier view.
func TestViews(t *testing.T) {
	t.Run("integers", rapid.MakeCheck(func(t *rapid.T) { checkViews(t, NewEditor[int, int](), func(i int) int { return i }) }))
	t.Run("small integers", rapid.MakeCheck(func(t *rapid.T) { checkViews(t, NewEditor[int32, int](), func(i int) int32 { return int32(-i) }) }))
	t.Run("strings", rapid.MakeCheck(func(t *rapid.T) { checkViews(t, NewEditor[string, int](), strconv.Itoa) }))
	t.Run("colliding", func(t *testing.T) {
		// These keys have the same tag, and start in the last bucket, so their probes also wrap around.
		h := newHasher[int]()
		var keys []int
		for key := 0; len(keys) <= maxTestKeys; key++ {
			if hash := h.hash(key); hash>>58 == 63 && tagOf(hash) == 0x80 {
				keys = append(keys, key)
			}
		}
		rapid.Check(t, func(t *rapid.T) {
			edit := NewEditor[int, int]()
			edit.latest.table.hasher = h
			checkViews(t, edit, func(i int) int { return keys[i] })
		})
	})
}

const maxTestKeys = 120

func checkViews[K comparable](t *rapid.T, edit *Editor[K, int], keyOf func(int) K) {
	want := map[K]int{}
	frozen := map[*View[K, int]]map[K]int{}
	keys := rapid.SampledFrom([]int{1, 5, maxTestKeys}).Draw(t, "keys")
	for i := range rapid.SampledFrom([]int{0, 10, 100, 500}).Draw(t, "edits") {
		key := keyOf(rapid.IntRange(0, keys-1).Draw(t, "key"))
		switch rapid.IntRange(0, 9).Draw(t, "kind") {
		case 0, 1:
			frozen[edit.View()] = maps.Clone(want)
		case 2, 3, 4:
			edit.Delete(key)
			delete(want, key)
		default:
			edit.Set(key, i, rapid.IntRange(0, minDeadWeight/2).Draw(t, "bytes"))
			want[key] = i
		}
	}
	frozen[edit.View()] = want
	for view, want := range frozen {
		count := 0
		for range view.All() {
			count++
		}
		if got := maps.Collect(view.All()); !maps.Equal(got, want) || view.Len() != len(want) || count != len(want) {
			t.Fatalf("a view of %d yields %d, which are %v; want %v", view.Len(), count, got, want)
		}
		for i := range keys + 1 {
			wantValue, wantOK := want[keyOf(i)]
			if value, ok := view.Get(keyOf(i)); value != wantValue || ok != wantOK {
				t.Fatalf("key %v gives %d, %t", keyOf(i), value, ok)
			}
		}
	}
}

// TestStridedKeysSpread checks the integer hash on keys such as those of auto_increment_increment, or with a time in their high bits.
func TestStridedKeysSpread(t *testing.T) {
	const keys = 7000
	for _, stride := range []int64{1, 10, 1000, 1 << 16, 1 << 32, 1 << 48} {
		table := newTable[int64, int](newHasher[int64](), keys)
		homes := map[int]int{}
		for i := range int64(keys) {
			homes[home(table.hasher.hash(i*stride), table.buckets)]++
		}
		if fullest := slices.Max(slices.Collect(maps.Values(homes))); fullest > 30 {
			t.Errorf("with a stride of %d, %d keys start in one bucket", stride, fullest)
		}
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
	edit := NewEditor[int, int]()
	for round := range rounds + 1 {
		edit.Delete(round - 1)
		for key := range width {
			edit.Set(round+key, round, 0)
		}
		latest.Store(edit.View())
	}
	readers.Wait()
}

func TestOldViewsOfBusyKey(t *testing.T) {
	const writes = 10_000
	edit, keys := filledEditor(8 * writes)
	edit.compact(writes + 1)
	edit.View()
	views := make([]*View[string, int], writes)
	for i := range views {
		edit.Set(keys[0], i, recordBytes)
		views[i] = edit.View()
	}
	for i, view := range views {
		if value, _ := view.Get(keys[0]); value != i {
			t.Fatalf("view %d gives %d", i, value)
		}
	}
	steps := 0
	for r := refTo(edit.latest.end - 1); r != 0; r = edit.latest.table.linkOf(r).skip {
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
	edit := NewEditor[int, *large]()
	for key := range keys {
		edit.Set(key, nil, 0)
	}
	early := edit.View()
	values := make([]weak.Pointer[large], 500)
	for i := range values {
		value := new(large)
		values[i] = weak.Make(value)
		edit.Set(0, value, len(value))
		edit.View()
	}
	runtime.GC()
	values = slices.DeleteFunc(values, func(p weak.Pointer[large]) bool { return p.Value() == nil })
	if perTable := keys*minWeight/minDeadWeight + 3; len(values) > 2*perTable || early.Len() != keys {
		t.Fatalf("%d values are still in memory", len(values))
	}
	for key := range keys {
		edit.Delete(key)
	}
	if room := len(edit.View().table.log); room > 2*minSpare {
		t.Fatalf("an emptied map has room for %d entries", room)
	}
}

const recordBytes = 16

func filledEditor(n int) (*Editor[string, int], []string) {
	edit := NewEditor[string, int]()
	keys := make([]string, n)
	for i := range keys {
		keys[i] = fmt.Sprint("key", i)
		edit.Set(keys[i], i, recordBytes)
	}
	return edit, keys
}
