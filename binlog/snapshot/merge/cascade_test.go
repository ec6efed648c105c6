package merge

import (
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"heaviside/binlog/row"
	"heaviside/test/rowtest"
)

// event is a row change, or else a cascade.
type event struct {
	change
	// columns are the foreign key's, which a cascade matches against before. Its after is zero for a delete.
	columns []int
}

func (i item) values() [3]int { return [3]int{i.id, i.a, i.b} }

// apply changes a copy of the table as a consumer would. An update of a row that the copy lacks adds it, if it was logged whole.
func (e event) apply(rows map[int]item, minimal bool) {
	if e.columns == nil {
		_, isHeld := rows[e.before.id]
		delete(rows, e.before.id)
		if e.after.id != 0 && (isHeld || e.before.id == 0 || !minimal) {
			rows[e.after.id] = e.after
		}
		return
	}
	for id, held := range rows {
		values := held.values()
		if slices.ContainsFunc(e.columns, func(i int) bool { return values[i] != e.before.values()[i] }) {
			continue
		}
		for _, i := range e.columns {
			values[i] = e.after.values()[i]
		}
		rows[id] = item{id, values[1], values[2]}
		if e.after.id == 0 {
			delete(rows, id)
		}
	}
}

// cascadeHistory is a history with cascades. Event i is a transaction that starts at point i.
type cascadeHistory struct {
	history
	events []event
}

func newCascadeHistory(t *testing.T, seed uint64) *cascadeHistory {
	h := &cascadeHistory{history: history{t: t, random: rand.New(rand.NewPCG(seed, 9)), table: itemTable(0), hasKey: true, minimal: seed%2 == 1}}
	keys := [][][]int{{{1}}, {{1}, {2}}, {{1, 2}}, {{1}, {1, 2}}}[seed/2%4]
	rows := map[int]item{}
	newItem := func() item { return item{h.random.IntN(10) + 1, h.random.IntN(3), h.random.IntN(3)} }
	for range 50 {
		next := event{change: change{after: newItem()}}
		next.before = rows[next.after.id]
		switch kind := h.random.IntN(10); {
		case kind < 3:
			next.before, next.columns = newItem(), keys[h.random.IntN(len(keys))]
			if kind == 0 {
				next.after = item{}
			}
		case kind == 3 && next.before.id != 0:
			next.after = item{}
		case kind == 4 && next.before.id == 0 && !h.minimal:
			next.before = rows[newItem().id]
		}
		h.states = append(h.states, slices.Collect(maps.Values(rows)))
		h.events = append(h.events, next)
		next.apply(rows, false)
	}
	h.states = append(h.states, slices.Collect(maps.Values(rows)))
	return h
}

func (h *cascadeHistory) cascade(of event) *Cascade {
	keyImage := func(values item) *row.Image {
		if values.id == 0 {
			return nil
		}
		cells := []any{rowtest.Absent{}, rowtest.Absent{}, rowtest.Absent{}}
		for _, i := range of.columns {
			cells[i] = values.values()[i]
		}
		return rowtest.Image(h.t, h.table, cells...)
	}
	cascade, err := NewCascade(h.table, keyImage(of.before), keyImage(of.after))
	if err != nil {
		h.t.Fatal(err)
	}
	return cascade
}

// eachCascadeHistory checks that a consumer ends up with the table. run returns its copy and
// the point that it has come to, or nil if the merger has refused the read.
func eachCascadeHistory(t *testing.T, run func(*cascadeHistory) (copied map[int]item, end int)) {
	const seeds = 800
	refused := 0
	for seed := range uint64(seeds) {
		h := newCascadeHistory(t, seed)
		copied, end := run(h)
		if copied == nil {
			refused++
			continue
		}
		want := map[int]item{}
		for _, present := range h.states[end] {
			want[present.id] = present
		}
		if !maps.Equal(copied, want) {
			t.Fatalf("with seed %d, the consumer has %v, and the table %v", seed, copied, want)
		}
	}
	if refused == 0 || refused > seeds/3 {
		t.Errorf("%d of %d reads were refused", refused, seeds)
	}
}

func TestAWalkDoesNotUndoACascade(t *testing.T) {
	eachCascadeHistory(t, func(h *cascadeHistory) (map[int]item, int) {
		since := 15 + h.random.IntN(5)
		at := since + h.random.IntN(6)
		read := at + h.random.IntN(6)
		newest := read + h.random.IntN(4)
		sent := newest + h.random.IntN(10)
		forgets := h.random.IntN(2) == 0

		merger := NewWalk([]string{"id"}, point(since))
		copied := map[int]item{}
		for i := since; i < sent; i++ {
			next := h.events[i]
			if next.columns != nil {
				merger.ObserveCascade(point(i), h.cascade(next))
			} else {
				before, after := h.images(next.change)
				merger.Observe(point(i), h.table, before, after)
			}
			next.apply(copied, h.minimal)
			if i == newest && forgets {
				merger.Forget(point(at))
			}
		}
		if !merger.CanMerge(point(at), point(newest)) {
			return nil, 0
		}
		for _, sentRow := range h.collect(merger.Current(h.table, point(at), h.rows(h.states[read]))) {
			copied[sentRow.id] = sentRow
		}
		return copied, sent
	})
}

func TestAScanDoesNotUndoACascade(t *testing.T) {
	spillDir := t.TempDir()
	eachCascadeHistory(t, func(h *cascadeHistory) (map[int]item, int) {
		marker := 15 + h.random.IntN(5)
		at := marker + h.random.IntN(6)
		view := at + h.random.IntN(4)
		newest := view + h.random.IntN(4)
		merger := NewScan(h.table, []string{"id"}, nil, spillDir)
		defer merger.Close()

		copied := map[int]item{}
		unread := h.states[view]
		sendPage := func(size int) {
			for _, sent := range h.page(merger, unread[:size]) {
				copied[sent.id] = sent
			}
			unread = unread[size:]
		}
		for i := marker; i < len(h.events); i++ {
			var err error
			if i == newest {
				if !merger.CanMerge(point(at), point(newest)) {
					return nil, 0
				}
				err = merger.Begin(point(at), point(newest))
			}
			if err != nil {
				t.Fatal(err)
			}
			if merger.begun && h.random.IntN(4) == 0 {
				sendPage(min(1, len(unread)))
			}
			h.observeInScan(merger, i, copied)
		}
		sendPage(len(unread))
		return copied, len(h.events)
	})
}

func (h *cascadeHistory) observeInScan(merger *Scan, i int, copied map[int]item) {
	next := h.events[i]
	var err error
	if next.columns != nil {
		err = merger.ObserveCascade(point(i), h.cascade(next))
	} else {
		before, after := h.images(next.change)
		_, err = merger.Observe(point(i), h.table, before, after)
	}
	if err != nil {
		h.t.Fatal(err)
	}
	next.apply(copied, h.minimal)
}

func TestMergersGiveUpRatherThanKeepEveryCascade(t *testing.T) {
	table := itemTable(0)
	large := func() *Cascade { return &Cascade{columns: []string{"a"}, where: string(make([]byte, maxPatchBytes))} }
	walk := NewWalk([]string{"id"}, point(1))
	walk.ObserveCascade(point(2), large())
	if walk.CanMerge(point(2), point(3)) || !walk.CanMerge(point(3), point(3)) || walk.cascades.bytes != 0 {
		t.Errorf("a walk merges chunks from %v on, and keeps %d bytes", walk.Since(), walk.cascades.bytes)
	}
	scan := NewScan(table, []string{"id"}, nil, t.TempDir())
	defer scan.Close()
	for count := 0; scan.ObserveCascade(point(2), large()) == nil; count++ {
		if count > maxScanCascadeBytes/maxPatchBytes {
			t.Fatalf("a scan keeps %d bytes", scan.cascades.bytes)
		}
	}
}
