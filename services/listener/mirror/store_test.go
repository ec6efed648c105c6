package mirror

import (
	"fmt"
	"math"
	"runtime"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"heaviside/internal/rowlog"
)

func TestStoreEqualsAMap(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var s store
		model := map[string]string{}
		for range 20 {
			first, count := rapid.IntRange(0, 600).Draw(t, "first"), rapid.IntRange(1, 300).Draw(t, "count")
			value := strings.Repeat("v", rapid.SampledFrom([]int{0, 0, 1, 9, 200}).Draw(t, "size"))
			for i := range count {
				key := strings.TrimPrefix(fmt.Sprint(first+i), "0") // One key is empty.
				s.Set([]byte(key), []byte(value))
				model[key] = value
			}
			if rapid.Bool().Draw(t, "publish") {
				s.record(rowlog.PublishedAll, nil)
			}
		}
		s.record(rowlog.PublishedAll, nil)
		count, bytes := 0, 0
		for key, value := range model {
			if got := s.Get([]byte(key)); string(got) != value {
				t.Fatalf("key %q has %q; want %q", key, got, value)
			}
			if value != "" {
				count++
				bytes += len(key) + len(value)
			}
		}
		if s.count != count || s.bytes != bytes || s.pendingCount != 0 {
			t.Fatalf("the store counts %d rows, %d bytes and %d pending; want %d and %d", s.count, s.bytes, s.pendingCount, count, bytes)
		}
	})
}

func TestKeysWithOneHashStayApart(t *testing.T) {
	var a, b []byte
	for seen, i := map[uint32][]byte{}, 0; b == nil; i++ {
		a = fmt.Append(nil, i)
		b = seen[hashOf(a)]
		seen[hashOf(a)] = a
	}
	for _, deleted := range [][2][]byte{{a, b}, {b, a}} {
		var s store
		s.Set(a, a)
		s.Set(b, b)
		s.Set(deleted[0], nil)
		s.record(rowlog.PublishedAll, nil)
		if gone, kept := s.Get(deleted[0]), s.Get(deleted[1]); gone != nil || string(kept) != string(deleted[1]) {
			t.Errorf("after a delete of %s, it has %q and %s has %q", deleted[0], gone, deleted[1], kept)
		}
	}
}

func TestStoreMemoryFollowsItsRows(t *testing.T) {
	const rows = 50_000
	heap := func() int {
		runtime.GC()
		var stats runtime.MemStats
		runtime.ReadMemStats(&stats)
		return int(stats.HeapAlloc)
	}
	before := heap()
	var s store
	for _, size := range []int{100, 110, 120, 130} {
		value := make([]byte, size)
		for i := range rows {
			s.Set(fmt.Append(nil, i), value)
		}
		s.record(rowlog.PublishedAll, nil)
		s.unsaved, s.written = nil, nil
	}
	if perRow := (heap() - before) / rows; perRow > 230 {
		t.Errorf("a row of 130 bytes takes %d", perRow)
	}
	runtime.KeepAlive(&s)
}

func TestARowStaysStaleWhenGenerationsWrapAround(t *testing.T) {
	var s store
	s.Set([]byte("old"), []byte("1"))
	for range math.MaxUint16 {
		s.record(rowlog.BeginSnapshot, nil)
	}
	s.Set([]byte("new"), []byte("1"))
	s.record(rowlog.DeleteStale, nil)
	if old, fresh := s.Get([]byte("old")), s.Get([]byte("new")); len(old) > 0 || len(fresh) == 0 {
		t.Errorf("the old row has %q, and the new one %q", old, fresh)
	}
}
