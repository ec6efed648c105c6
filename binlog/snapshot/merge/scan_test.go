package merge

import (
	"errors"
	"slices"
	"testing"

	"heaviside/test/rowtest"
)

func TestAScanKeepsFewChangesWhileItWaitsForItsView(t *testing.T) {
	table := itemTable()
	image := rowtest.Image(t, table, 1, 2, 3)
	merger := NewScan(table, nil, nil, t.TempDir())
	defer merger.Close()

	merger.Expect(point(2))
	if _, err := merger.Observe(point(1), table, nil, image); err != nil || len(merger.early) > 0 {
		t.Errorf("%d steps are kept of a change that the scan includes: %v", len(merger.early), err)
	}
	merger.early = make([]step, maxEarlySteps)
	if _, err := merger.Observe(point(2), table, nil, image); !errors.Is(err, errTooManyChanges) {
		t.Errorf("got %v", err)
	}
}

func TestAnAmbiguousScanNoticesEqualRows(t *testing.T) {
	h := &history{t: t, table: itemTable()}
	inserted, other := item{1, 1, 1}, item{2, 2, 2}
	for _, test := range []struct {
		scanned []item
		want    bool
	}{
		{[]item{other, other}, false},
		{[]item{inserted, other}, false},
		{[]item{inserted, inserted}, true}, // the insert may have added the second of these, or a third
	} {
		merger := NewScan(h.table, nil, nil, t.TempDir())
		_, err := merger.Observe(point(1), h.table, nil, h.image(inserted))
		if err := errors.Join(err, merger.Begin(point(1), point(2))); err != nil {
			t.Fatal(err)
		}
		h.collect(merger.Current(h.table, h.rows(test.scanned)))
		if merger.Miscounted() != test.want {
			t.Errorf("Miscounted is %t after %v", !test.want, test.scanned)
		}
		merger.Close()
	}
}

// page returns the rows that a scan sends for a page. A preview of its two halves must have shown the same.
func (h *history) page(merger *Scan, rows []item) []item {
	preview, half := merger.Preview(), len(rows)/2
	shown := slices.Concat(h.collect(preview(h.table, h.rows(rows[:half]))), h.collect(preview(h.table, h.rows(rows[half:]))))
	sent := h.collect(merger.Current(h.table, h.rows(rows)))
	if !slices.Equal(shown, sent) {
		h.t.Fatalf("the preview had %v, and the page %v", shown, sent)
	}
	return sent
}
