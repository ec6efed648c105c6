package mirror

import (
	"errors"
	"fmt"
	"testing"

	"heaviside/cache"
)

func TestALargeGroupGoesInPartsAndSurvivesRestarts(t *testing.T) {
	const rows = 2*maxRecords + 7
	h := newHarness(t, mapPairs)
	h.expect("s 1 1", "bootstrap-start", noRow)
	for i := range rows {
		h.table.store.Set(fmt.Append(nil, i), []byte("v"))
	}
	must(t, h.handle("s 1 1 end", "bootstrap-complete", noRow))

	for part := 1; part <= 2; part++ {
		if err := h.table.publish(h.receive); !errors.Is(err, errUnfinished) || len(h.published) != part*maxRecords {
			t.Fatalf("part %d gives %v, after %d records", part, err, len(h.published))
		}
		h.expectComplete(false)
		h.reopen("topic-1")
	}
	h.publish()
	h.expectComplete(true)

	keys, headers := map[string]bool{}, map[string]int{}
	for _, record := range h.published {
		keys[string(record.Key)] = true
		headers[string(record.Header(cache.GroupHeader))]++
	}
	if want := (map[string]int{cache.Part: 2 * maxRecords, cache.More: 6, cache.Last: 1}); len(keys) != rows || fmt.Sprint(headers) != fmt.Sprint(want) {
		t.Errorf("%d keys were sent, with the headers %v", len(keys), headers)
	}
}

func TestAGroupOfLargeRowsGoesInParts(t *testing.T) {
	h := newHarness(t, mapPairs)
	for _, key := range []string{"a", "b", "c"} {
		h.table.store.Set([]byte(key), make([]byte, maxBytes/2))
	}
	h.table.due = allDue
	if err := h.table.publish(h.receive); !errors.Is(err, errUnfinished) || len(h.published) != 2 {
		t.Errorf("the first part gives %v, after %d records", err, len(h.published))
	}
}

func TestANewOutputTopicWaitsForTheEndOfATransaction(t *testing.T) {
	h := newHarness(t, mapPairs)
	h.expect("c 1 1 1 end", "insert", pair("a", "1"), "a=1.")
	h.expect("c 1 2 1", "insert", pair("b", "1"))
	h.restart("topic-2")
	h.restart("topic-2")
	if got := h.output(); got != nil || h.content.TopicID == "topic-2" {
		t.Fatalf("within a transaction, the new topic gets %q and the report %+v", got, h.content)
	}
	h.expect("c 1 2 2 end", "insert", pair("c", "1"), "b=1", "a=1", "c=1.")
	if h.content.TopicID != "topic-2" {
		t.Errorf("the report is %+v", h.content)
	}

	// A crash between the first commit and the refill leaves it due.
	h.reopen("topic-3")
	h.restart("topic-3")
	if got := h.output(); len(got) != 3 {
		t.Errorf("the third topic gets %q", got)
	}
}
