package merge

import (
	"errors"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"heaviside/binlog"
	"heaviside/binlog/row"
	"heaviside/test/rowtest"
)

type item struct{ id, a, b int }

// change is a row change of the model. A zero item stands for a missing image.
type change struct{ before, after item }

// history is a table's life. Change i is a transaction that starts at point i, and leads from states[i] to states[i+1].
type history struct {
	t       *testing.T
	random  *rand.Rand
	table   *row.Table
	hasKey  bool
	minimal bool // images are logged as under binlog_row_image=MINIMAL
	changes []change
	states  [][]item
}

func point(i int) binlog.Point { return binlog.Point{File: "binlog.000001", Offset: uint64(10 * i)} }

func itemTable(key ...int) *row.Table {
	return rowtest.ShopTable("item", key, rowtest.IntColumn("id"), rowtest.IntColumn("a"), rowtest.IntColumn("b"))
}

// generate makes random changes to a few rows, so that each row is hit often, and a table with no key has many equal rows.
func (h *history) generate() {
	const ids = 12
	var rows []item
	newItem := func() item { return item{h.random.IntN(ids) + 1, h.random.IntN(2), h.random.IntN(2)} }
	for len(h.changes) < 60 {
		next := change{after: newItem()}
		index := h.random.IntN(len(rows) + 3)
		if index < len(rows) {
			next.before = rows[index]
			switch kind := h.random.IntN(5); {
			case kind == 0:
				next.after = item{}
			case kind > 1 || h.minimal:
				next.after.id = next.before.id
			}
		}
		isTaken := slices.ContainsFunc(rows, func(other item) bool { return other.id == next.after.id && other.id != next.before.id })
		if next.before == next.after || (h.hasKey && isTaken) {
			continue
		}
		h.states = append(h.states, slices.Clone(rows))
		h.changes = append(h.changes, next)
		if index < len(rows) {
			rows = slices.Delete(rows, index, index+1)
		}
		if next.after.id != 0 {
			rows = append(rows, next.after)
		}
	}
	h.states = append(h.states, rows)
}

func (h *history) image(of item) *row.Image {
	if of.id == 0 {
		return nil
	}
	return rowtest.Image(h.t, h.table, of.id, of.a, of.b)
}

// images returns what the binlog has of a change.
func (h *history) images(logged change) (before, after *row.Image) {
	if !h.minimal || logged.before.id == 0 {
		return h.image(logged.before), h.image(logged.after)
	}
	absent := rowtest.Absent{}
	before = h.image(logged.before)
	if h.hasKey {
		before = rowtest.Image(h.t, h.table, logged.before.id, absent, absent)
	}
	if logged.after.id == 0 {
		return before, nil
	}
	cells := []any{absent, absent, absent}
	if logged.after.a != logged.before.a {
		cells[1] = logged.after.a
	}
	if logged.after.b != logged.before.b {
		cells[2] = logged.after.b
	}
	return before, rowtest.Image(h.t, h.table, cells...)
}

func (h *history) rows(items []item) Rows {
	return func(use func(*row.Image) error) error {
		for _, next := range items {
			if err := use(h.image(next)); err != nil {
				return err
			}
		}
		return nil
	}
}

func (h *history) collect(rows Rows) (items []item) {
	h.t.Helper()
	err := rows(func(image *row.Image) error {
		id, idErr := image.Int(0)
		a, aErr := image.Int(1)
		b, bErr := image.Int(2)
		items = append(items, item{int(id), int(a), int(b)})
		return errors.Join(idErr, aErr, bErr)
	})
	if err != nil {
		h.t.Fatal(err)
	}
	return items
}

func eachHistory(t *testing.T, hasKey bool, check func(*history)) {
	for seed := range uint64(400) {
		h := &history{t: t, random: rand.New(rand.NewPCG(seed, 7)), table: itemTable(), hasKey: hasKey, minimal: seed%2 == 1}
		if hasKey {
			h.table = itemTable(0)
		}
		h.generate()
		check(h)
		if t.Failed() {
			t.Fatalf("with seed %d", seed)
		}
	}
}

func TestAWalkSendsRowsAsTheyAreAtTheStreamsPosition(t *testing.T) {
	eachHistory(t, true, func(h *history) {
		since := 10 + h.random.IntN(10)
		at := since + h.random.IntN(10)
		read := at + h.random.IntN(10)
		sent := read + h.random.IntN(10)

		merger := NewWalk([]string{"ID"}, point(since))
		// cameByStream has the keys whose present row a consumer has had from an insert, or from a change of key.
		cameByStream := map[int]bool{}
		for i := since; i < sent; i++ {
			before, after := h.images(h.changes[i])
			merger.Observe(point(i), h.table, before, after)
			if h.changes[i].after.id != h.changes[i].before.id {
				cameByStream[h.changes[i].after.id] = true
			}
			if i == read {
				merger.Forget(point(at))
			}
		}
		got := h.collect(merger.Current(h.table, point(at), h.rows(h.states[read])))
		for _, sentRow := range got {
			if !slices.Contains(h.states[sent], sentRow) {
				t.Errorf("%v was sent, and the table has %v", sentRow, h.states[sent])
			}
		}
		for _, present := range h.states[sent] {
			if !slices.Contains(got, present) && !cameByStream[present.id] {
				t.Errorf("%v was never sent", present)
			}
		}
	})
}

func TestAWalkGivesUpItsChunksRatherThanGrow(t *testing.T) {
	table := rowtest.ShopTable("item", []int{0}, rowtest.IntColumn("id"), rowtest.TextColumn("text"))
	merger := NewWalk([]string{"id"}, point(1))
	for id := 0; merger.Since() == point(1); id++ {
		if merger.bytes > maxPatchBytes {
			t.Fatalf("the patches take %d bytes", merger.bytes)
		}
		image := rowtest.Image(t, table, id, strings.Repeat("x", 200))
		merger.Observe(point(2), table, image, image)
	}
	if merger.Since().Compare(point(2)) <= 0 || merger.Since().Compare(point(3)) > 0 || merger.bytes != 0 {
		t.Errorf("chunks from %v on would do, and %d bytes are kept", merger.Since(), merger.bytes)
	}
}

// consumer is strict: it fails if it is told to remove a row that it lacks, or is given a key twice.
type consumer struct {
	*history
	rows map[item]int
}

func (c consumer) add(added item) {
	for held, count := range c.rows {
		if c.hasKey && held.id == added.id && count > 0 {
			c.t.Errorf("%v came while %v was held", added, held)
		}
	}
	c.rows[added]++
}

func (c consumer) apply(next change) {
	if next.before.id != 0 {
		if c.rows[next.before] == 0 {
			// A row that was logged in part cannot be sent first. Its change means nothing to the consumer yet.
			if !c.minimal || !c.hasKey {
				c.t.Errorf("%v is changed before it was sent", next.before)
			}
			return
		}
		c.rows[next.before]--
	}
	if next.after.id != 0 {
		c.add(next.after)
	}
}

func TestAScanLeavesAConsumerWithTheTable(t *testing.T) {
	check := func(h *history) {
		marker := 10 + h.random.IntN(10)
		at := marker + h.random.IntN(6)
		view := at + h.random.IntN(3)
		newest := view + h.random.IntN(3)
		var key []string
		if h.hasKey {
			key = []string{"id"}
		}
		merger := NewScan(h.table, key, nil, t.TempDir())
		merger.ledger.held.maxRecent = 8
		merger.unwanted.maxRecent = 16
		expectAt := marker + h.random.IntN(newest-marker+1)
		defer merger.Close()

		copied := consumer{h, map[item]int{}}
		unread := h.states[view]
		sendPage := func(size int) {
			size = min(size, len(unread))
			for _, sent := range h.page(merger, unread[:size]) {
				copied.add(sent)
			}
			unread = unread[size:]
		}
		for i := marker; i < len(h.changes); i++ {
			if i == expectAt {
				merger.Expect(point(at))
			}
			if i == newest {
				if merger.Ambiguous(point(at), point(newest)) != (!h.hasKey && at != newest) {
					t.Errorf("wrong about a view between %d and %d", at, newest)
				}
				if !h.hasKey {
					at, newest = view, view // as after another try
				}
				if err := merger.Begin(point(at), point(newest)); err != nil {
					t.Fatal(err)
				}
			}
			if merger.begun && h.random.IntN(3) == 0 {
				sendPage(1)
			}
			before, after := h.images(h.changes[i])
			sendBefore, err := merger.Observe(point(i), h.table, before, after)
			if err != nil {
				t.Fatal(err)
			}
			if sendBefore {
				copied.add(h.changes[i].before)
			}
			copied.apply(h.changes[i])
		}
		sendPage(len(unread))

		want := map[item]int{}
		for _, present := range h.states[len(h.changes)] {
			want[present]++
		}
		maps.DeleteFunc(copied.rows, func(_ item, count int) bool { return count == 0 })
		if !maps.Equal(copied.rows, want) {
			t.Errorf("the consumer has %v, and the table %v", copied.rows, want)
		}
	}
	eachHistory(t, true, check)
	eachHistory(t, false, check)
}

func TestAScanRefusesWhatItCannotFollow(t *testing.T) {
	table := itemTable(0)
	absent := rowtest.Absent{}
	for cause, images := range map[string][2]*row.Image{
		"changed its key":         {rowtest.Image(t, table, 1, absent, absent), rowtest.Image(t, table, 2, absent, absent)},
		`without its column "id"`: {rowtest.Image(t, table, absent, 1, absent), nil},
	} {
		merger := NewScan(table, []string{"id"}, nil, t.TempDir())
		if _, err := merger.Observe(point(1), table, images[0], images[1]); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("got %v, want %q", err, cause)
		}
		merger.Close()
	}
}
