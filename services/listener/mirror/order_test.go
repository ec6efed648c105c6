package mirror

import (
	"errors"
	"testing"

	"heaviside/internal/kafka"
	"heaviside/internal/marks"
)

// on makes the next messages come from a partition of three. order is their header's value, or "" for none.
func (h *harness) on(partition int32, order string) *harness {
	h.partition = partition
	h.headers = nil
	if order != "" {
		h.headers = []kafka.Header{{Key: marks.OrderHeader, Value: []byte(order)}, {Key: marks.SpreadHeader, Value: []byte("3 random")}}
	}
	return h
}

func TestOrderedPartitionsGiveWholeTransactionsAndSnapshots(t *testing.T) {
	h := newHarness(t, mapPairs)
	h.on(0, "1").expect("c 1 1 1 end", "insert", pair("a", "1"))
	h.on(2, "2 end").expect("c 1 1 2 end", "insert", pair("b", "1"), "a=1", "b=1.")

	// Kafka has deleted one partition's copy of this start.
	h.on(0, "3").expect("s 1 1", "bootstrap-start", noRow)
	h.on(1, "4").expect("s 1 1", "bootstrap-start", noRow)
	h.on(0, "6").expect("s 1 1 end", "bootstrap-complete", noRow)
	h.expectComplete(false)

	h.on(0, "10").expect("s 1 2", "bootstrap-start", noRow)
	h.on(1, "11").expect("s 1 2", "bootstrap-start", noRow)
	h.restart("topic-1")
	h.on(2, "12").expect("s 1 2", "bootstrap-start", noRow)
	h.on(1, "13").expect("s 1 2", "bootstrap-insert", pair("a", "2"))
	h.on(0, "14").expect("s 1 2 end", "bootstrap-complete", noRow, "a=2", "b.")
	h.on(1, "15").expect("s 1 2 end", "bootstrap-complete", noRow)
	h.expectComplete(true)

	if err := h.on(2, "9 end").send("c 1 2 1 end", "insert", pair("c", "1")); !errors.Is(err, errOutOfOrder) {
		t.Errorf("an older message gives %v", err)
	}
	h.expectComplete(false)
}

func TestASnapshotInNoOrderDeletesNothing(t *testing.T) {
	h := newHarness(t, mapPairs)
	h.on(1, "").expect("s 1 1", "bootstrap-insert", pair("a", "1"))
	if err := h.on(0, "").send("s 1 1", "bootstrap-start", noRow); !errors.Is(err, errScattered) {
		t.Errorf("a start that comes after its row gives %v", err)
	}
	h.output()
	h.expect("s 1 1", "bootstrap-insert", pair("b", "1"), "b=1.")
	h.expect("s 1 1 end", "bootstrap-complete", noRow)
	h.expectComplete(false)
}

func TestATableThatMovesToAnotherPartitionIsIncompleteUntilItsSnapshot(t *testing.T) {
	h := newHarness(t, mapPairs)
	h.expect("s 1 1", "bootstrap-start", noRow)
	h.expect("s 1 1 end", "bootstrap-complete", noRow)
	h.expectComplete(true)
	if err := h.on(1, "").send("c 1 1 1 end", "insert", pair("a", "1")); !errors.Is(err, errScattered) || len(h.output()) != 1 {
		t.Errorf("the first message on the new partition gives %v", err)
	}
	h.expectComplete(false)
	h.expect("s 1 2", "bootstrap-start", noRow)
	h.expect("s 1 2 end", "bootstrap-complete", noRow, "a.")
	h.expectComplete(true)
}
