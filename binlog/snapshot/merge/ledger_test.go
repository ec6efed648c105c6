package merge

import (
	"errors"
	"maps"
	"slices"
	"testing"

	"heaviside/test/rowtest"
)

// ledgerRun is a snapshot that begins at some point of a history, and whose table is read later.
type ledgerRun struct {
	consumer
	ledger *Ledger
	next   int
}

func newLedgerRun(h *history) *ledgerRun {
	var key []string
	if h.hasKey {
		key = []string{"id"}
	}
	ledgers := new(Ledgers)
	maxRecent := maxCountsInMemory
	if h.random.IntN(10) == 0 { // files are slow
		ledgers.SpillDir, maxRecent = h.t.TempDir(), 4
	}
	r := &ledgerRun{consumer: consumer{h, map[item]int{}}, ledger: ledgers.New(h.table, key, nil), next: 10 + h.random.IntN(10)}
	r.ledger.held.maxRecent = maxRecent
	return r
}

// eachWholeHistory leaves out the histories with minimal images, which an initial snapshot's format refuses.
func eachWholeHistory(t *testing.T, hasKey bool, check func(*history)) {
	eachHistory(t, hasKey, func(h *history) {
		if !h.minimal {
			check(h)
		}
	})
}

// advance sends so many changes, and shows each to the scan or, if that is nil, to the ledger.
func (r *ledgerRun) advance(changes int, scan *Scan) {
	for end := min(r.next+changes, len(r.changes)); r.next < end; r.next++ {
		next := r.changes[r.next]
		before, after := r.images(next)
		var sendBefore bool
		var err error
		if scan != nil {
			sendBefore, err = scan.Observe(point(r.next), r.table, before, after)
		} else {
			sendBefore, err = r.ledger.Observe(r.table, before, after)
		}
		if err != nil {
			r.t.Fatal(err)
		}
		if sendBefore {
			r.add(next.before)
		}
		if r.hasKey && next.before.id != 0 && r.rows[next.before] == 0 {
			if next.before.id == next.after.id {
				continue // the snapshot still owes this row
			}
			next.before = item{}
		}
		r.apply(next)
	}
}

func (r *ledgerRun) wantTable() {
	want := map[item]int{}
	for _, present := range r.states[r.next] {
		want[present]++
	}
	maps.DeleteFunc(r.rows, func(_ item, count int) bool { return count == 0 })
	if !maps.Equal(r.rows, want) {
		r.t.Errorf("the consumer has %v, and the table %v", r.rows, want)
	}
}

// The first scan is given up midway, so the second must also leave out what that one has sent.
func TestScansWithALedgerSendNoRowThatTheConsumerHas(t *testing.T) {
	check := func(h *history) {
		r := newLedgerRun(h)
		defer r.ledger.Close()
		for _, isLast := range []bool{false, true} {
			r.advance(h.random.IntN(10), nil)
			scan := r.ledger.NewScan(h.hasKey)
			r.advance(h.random.IntN(3), scan)
			view := r.next
			r.advance(h.random.IntN(3), scan)
			if err := scan.Begin(point(view), point(view)); err != nil {
				t.Fatal(err)
			}
			for unread := h.states[view]; len(unread) > 0 && (isLast || h.random.IntN(4) > 0); unread = unread[1:] {
				for _, sent := range h.page(scan, unread[:1]) {
					r.add(sent)
				}
				r.advance(h.random.IntN(2), scan)
			}
			scan.Close()
		}
		r.wantTable()
	}
	eachWholeHistory(t, true, check)
	eachWholeHistory(t, false, check)
}

func TestAWalkWithALedgerSendsNoRowThatTheConsumerHas(t *testing.T) {
	eachWholeHistory(t, true, func(h *history) {
		r := newLedgerRun(h)
		defer r.ledger.Close()
		for _, upTo := range []int{4, 8, 12} {
			r.advance(h.random.IntN(8), nil)
			at := r.next
			r.advance(h.random.IntN(4), nil)
			chunk := slices.DeleteFunc(slices.Clone(h.states[r.next]), func(read item) bool { return read.id <= upTo-4 || read.id > upTo })
			r.advance(h.random.IntN(4), nil)
			walk := NewWalk([]string{"id"}, point(at))
			for i := at; i < r.next; i++ {
				before, after := h.images(h.changes[i])
				walk.Observe(point(i), h.table, before, after)
			}
			for _, sent := range h.collect(r.ledger.Unsent(h.table, walk.Current(h.table, point(at), h.rows(chunk)))) {
				r.add(sent)
			}
		}
		r.wantTable()
	})
}

func TestALedgerKeepsNothingOfAnOutbox(t *testing.T) {
	table := itemTable(0)
	ledger := new(Ledgers).New(table, []string{"id"}, nil)
	defer ledger.Close()
	event := rowtest.Image(t, table, 1, 2, 3)
	_, insertErr := ledger.Observe(table, nil, event)
	_, deleteErr := ledger.Observe(table, event, nil)
	if err := errors.Join(insertErr, deleteErr); err != nil || !ledger.IsEmpty() {
		t.Errorf("%d counts are kept: %v", len(ledger.held.recent), err)
	}
}

func TestLedgersShareALimitOnTheirMemory(t *testing.T) {
	const others = maxCountsOfAllLedgers - 10
	ledgers := &Ledgers{SpillDir: t.TempDir(), inMemory: others}
	ledger := ledgers.New(itemTable(0), []string{"id"}, nil)
	for hash := range uint64(minCountsToSpill + 1) {
		if err := ledger.count(hash, 1); err != nil {
			t.Fatal(err)
		}
	}
	if count, err := ledger.held.count(0); count != 1 || err != nil || ledgers.inMemory != others+1 {
		t.Errorf("%d counts are in memory, and the first is %d: %v", ledgers.inMemory-others, count, err)
	}
	ledger.Close()
	if ledgers.inMemory != others {
		t.Errorf("a closed ledger still takes %d counts", ledgers.inMemory-others)
	}
}

func TestALedgerScansOnlyRowsThatItCanTell(t *testing.T) {
	table := itemTable()
	keyed, keyless := new(Ledgers).New(table, []string{"id"}, nil), new(Ledgers).New(table, nil, []string{"b"})
	narrow := rowtest.ShopTable("item", nil, rowtest.IntColumn("id"))
	got := []bool{
		keyed.CanScan(table, []string{"ID"}, nil), keyed.CanScan(table, nil, nil),
		keyless.CanScan(table, []string{"id"}, []string{"b"}), keyless.CanScan(table, nil, []string{"a"}), keyless.CanScan(narrow, nil, nil),
	}
	if want := []bool{true, false, true, false, false}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}
