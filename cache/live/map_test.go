package live_test

import (
	"errors"
	"maps"
	"math"
	"sync"
	"testing"

	"pgregory.net/rapid"

	"heaviside/cache/internal/feed"
	"heaviside/cache/live"
	"heaviside/internal/retry"
	"heaviside/test/rowtest"
)

// TestAgainstAGoMap checks every snapshot's rows and look-ups after all later writes, and replays the announced changes.
func TestAgainstAGoMap(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		source := newScript(func(s *script) {
			s.put(item{1, "a", 1})
			s.publishAll()
		})
		db := live.New(source)
		items := live.Table[int64, item](db, "shop.item")
		byName := live.Index(items, func(i item) string { return i.Name })
		replayed := map[int64]item{}
		var replayErr error
		items.OnChange(func(changes []live.Change[int64, item]) {
			replayErr = errors.Join(replayErr, replay(replayed, changes))
		})
		must(db.Start(t.Context()))
		defer db.Close()

		names := []string{"a", "b", "c", "d"}
		want := map[int64]item{1: {1, "a", 1}}
		published := map[*live.Snapshot]map[int64]item{db.Snapshot(): maps.Clone(want)}
		ids := rapid.Int64Range(0, rapid.SampledFrom([]int64{2, 6, 40}).Draw(t, "keys"))
		for range rapid.SampledFrom([]int{10, 150}).Draw(t, "steps") {
			switch id, kind := ids.Draw(t, "id"), rapid.IntRange(0, 40).Draw(t, "kind"); {
			case kind == 23:
				source.Tables()[0].Reset()
				clear(want)
			case kind%5 == 1:
				source.publishAll()
				published[db.Snapshot()] = maps.Clone(want)
				if !maps.Equal(replayed, want) || replayErr != nil {
					t.Fatalf("the changes give %v; want %v (%v)", replayed, want, replayErr)
				}
			case kind%5 == 2:
				source.remove(id)
				delete(want, id)
			default:
				want[id] = item{id, rapid.SampledFrom(names).Draw(t, "name"), kind % 2}
				source.put(want[id])
			}
		}
		for snapshot, want := range published {
			if got := maps.Collect(items.In(snapshot).All()); !maps.Equal(got, want) {
				t.Fatalf("a snapshot has %v; want %v", got, want)
			}
			for _, name := range names {
				checkLookup(t, byName.In(snapshot), name, want)
			}
		}
	})
}

func replay(rows map[int64]item, changes []live.Change[int64, item]) error {
	for _, change := range changes {
		old, existed := rows[change.Key]
		if existed != (change.Old != nil) || existed && old != *change.Old {
			return errors.New("a change has the wrong old row")
		}
		if change.New == nil && !existed || change.New != nil && existed && *change.New == old {
			return errors.New("a change changes nothing")
		}
		delete(rows, change.Key)
		if change.New != nil {
			rows[change.Key] = *change.New
		}
	}
	return nil
}

func checkLookup(t *rapid.T, view *live.IndexView[string, int64, item], name string, rows map[int64]item) {
	want := maps.Clone(rows)
	maps.DeleteFunc(want, func(_ int64, i item) bool { return i.Name != name })
	if got := maps.Collect(view.All(name)); !maps.Equal(got, want) || view.Count(name) != len(want) {
		t.Fatalf("%q finds %d rows, %v; want %v", name, view.Count(name), got, want)
	}
	if one, ok := view.Get(name); ok != (len(want) > 0) || one != want[one.ID] {
		t.Fatalf("%q gives %v, %t; want one of %v", name, one, ok, want)
	}
}

func TestImages(t *testing.T) {
	source := newScript((*script).publishAll)
	db := live.New(source)
	items := live.Table[int64, item](db, "shop.item")
	names := live.Table[int32, *struct{ Name string }](db, "shop.item")
	start(t, db)
	if len(source.Tables()) != 1 {
		t.Fatalf("the source has %d tables to fill", len(source.Tables()))
	}
	table := source.Tables()[0]
	absent := rowtest.Absent{}

	must(table.ApplyImage(itemShape, nil, image(t, 1, "bolt", 5)))
	must(table.ApplyImage(itemShape, nil, image(t, 2, "nut", 6)))
	must(table.ApplyImage(itemShape, image(t, 1, absent, absent), image(t, absent, absent, 9)))
	must(table.ApplyImage(itemShape, image(t, 1, absent, absent), image(t, 3, absent, absent)))
	must(table.ApplyImage(itemShape, image(t, 2, absent, absent), nil))
	must(table.ApplyImage(itemShape, image(t, 4, "pin", 1), image(t, 4, "pin", 2)))
	if items.Len() != 0 {
		t.Error("writes are visible before they are published")
	}
	source.publishAll()
	if got := maps.Collect(items.All()); !maps.Equal(got, map[int64]item{3: {3, "bolt", 9}, 4: {4, "pin", 2}}) {
		t.Errorf("the map has %v", got)
	}
	if got, _ := names.Get(3); got.Name != "bolt" || names.Len() != 2 {
		t.Errorf("the second map has %v among %d", got, names.Len())
	}

	err := table.ApplyImage(itemShape, image(t, 8, absent, absent), image(t, absent, absent, 1))
	if !errors.Is(err, feed.ErrMissingRow) || retry.Permanent(err) {
		t.Errorf("a partial update of a missing row gives %v", err)
	}
	err = table.ApplyImage(itemShape, nil, image(t, 7, "washer", nil))
	wantError(t, err, "shop.item", "key 7", `"qty"`)
	if !retry.Permanent(err) {
		t.Errorf("%v is not permanent", err)
	}
	wantError(t, table.Check(rowtest.ShopTable("item", []int{0}, rowtest.IntColumn("id"))), "shop.item", "Name")
}

// TestSnapshotSpansTables has a writer that keeps the same quantity in two tables.
func TestSnapshotSpansTables(t *testing.T) {
	const rounds = 2000
	write := func(s *script, qty int) {
		for _, table := range s.Tables() {
			must(table.ApplyImage(itemShape, nil, image(t, 1, "a", qty)))
		}
		s.publishAll()
	}
	source := newScript(func(s *script) { write(s, 0) })
	db := live.New(source)
	parents := live.Table[int64, item](db, "shop.parent")
	children := live.Table[int64, item](db, "shop.child")
	start(t, db)
	var reader sync.WaitGroup
	reader.Go(func() {
		for parent := (item{}); parent.Qty < rounds; {
			snapshot := db.Snapshot()
			parent, _ = parents.In(snapshot).Get(1)
			child, _ := children.In(snapshot).Get(1)
			later, _ := children.Get(1)
			if child != parent || later.Qty < parent.Qty {
				t.Errorf("the parent is %v, and the child %v and then %v", parent, child, later)
				return
			}
		}
	})
	for qty := range rounds + 1 {
		write(source, qty)
	}
	reader.Wait()
}

func TestLargeLoadIsAnnouncedInBatches(t *testing.T) {
	const rows = 10_000
	db := live.New(newScript(func(s *script) {
		for id := range int64(rows) {
			s.put(item{ID: id})
		}
		s.publishAll()
	}))
	items := live.Table[int64, item](db, "shop.item")
	byQty := live.Index(items, func(i item) int { return i.Qty })
	byNaN := live.Index(items, func(item) float64 { return math.NaN() })
	var calls, announced int
	items.OnChange(func(changes []live.Change[int64, item]) {
		calls++
		announced += len(changes)
	})
	start(t, db)
	if announced != rows || calls < 2 || byQty.Count(0) != rows || byNaN.Count(math.NaN()) != 0 {
		t.Errorf("%d calls announced %d rows, of which %d share a value", calls, announced, byQty.Count(0))
	}
}

// TestChangesOfATableThatLoadedFirst has a table with unpublished writes at the moment when another completes the load.
func TestChangesOfATableThatLoadedFirst(t *testing.T) {
	for name, c := range map[string]struct {
		before func(*script)
		want   map[int64]item
	}{
		"an insert": {func(*script) {}, map[int64]item{1: {ID: 1}, 2: {ID: 2}}},
		"a reload":  {func(s *script) { s.Tables()[0].Reset() }, map[int64]item{2: {ID: 2}}},
	} {
		source := newScript(func(s *script) {
			s.put(item{ID: 1})
			s.Publish(s.Tables()[0])
			c.before(s)
			s.put(item{ID: 2})
			s.Publish(s.Tables()[1])
		})
		db := live.New(source)
		replayed := map[int64]item{}
		live.Table[int64, item](db, "shop.first").OnChange(func(changes []live.Change[int64, item]) { must(replay(replayed, changes)) })
		live.Table[int64, item](db, "shop.second")
		start(t, db)
		source.Publish(source.Tables()[0])
		if !maps.Equal(replayed, c.want) {
			t.Errorf("after %s, the changes give %v", name, replayed)
		}
	}
}
