package mirror

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"testing"

	"pgregory.net/rapid"
)

// TestCascadesEqualAModel has a key of which one column is a foreign key, and a second foreign key that can be NULL.
func TestCascadesEqualAModel(t *testing.T) {
	type line struct {
		ID    int  `json:"id"`
		Order int  `json:"order"`
		Part  *int `json:"part"`
	}
	small := rapid.IntRange(1, 3)
	rapid.Check(t, func(t *rapid.T) {
		h := newHarness(t, nil)
		h.kafkaKey = `{"pk.order":0,"pk.id":0}`
		table, topic := map[string]line{}, map[string]string{}
		keyOf := func(l line) string { return fmt.Sprintf("[%d,%d]", l.Order, l.ID) }
		tx := 0
		send := func(messageType, members string, change func(*line) (keep bool)) {
			tx++
			must(t, h.send(fmt.Sprint("c 1 ", tx, " 1 end"), messageType, members))
			next, want := map[string]line{}, map[string]string{}
			for _, l := range table {
				if change(&l) {
					next[keyOf(l)] = l
					text, _ := json.Marshal(l)
					want[keyOf(l)] = string(text)
				}
			}
			table = next
			for _, record := range h.published {
				topic[string(record.Key)] = string(record.Value)
			}
			h.published = nil
			maps.DeleteFunc(topic, func(_, value string) bool { return value == "" })
			if !maps.Equal(topic, want) {
				t.Fatalf("after %s %s the topic has %v; want %v", messageType, members, topic, want)
			}
		}
		insert := func(t *rapid.T) {
			l := line{ID: small.Draw(t, "id"), Order: small.Draw(t, "order"), Part: rapid.Ptr(small, true).Draw(t, "part")}
			table[keyOf(l)] = l
			send("insert", `"data":`+string(mustJSON(l)), func(*line) bool { return true })
		}
		insert(t)
		t.Repeat(map[string]func(*rapid.T){
			"insert":       insert,
			"insert again": insert,
			"restart":      func(*rapid.T) { h.restart("topic-1") },
			"delete order": func(t *rapid.T) {
				order := small.Draw(t, "order")
				send("cascade-delete", fmt.Sprintf(`"data":{"order":%d}`, order), func(l *line) bool { return l.Order != order })
			},
			"renumber order": func(t *rapid.T) {
				from, to := small.Draw(t, "from"), 10+tx
				send("cascade-update", fmt.Sprintf(`"data":{"order":%d},"old":{"order":%d}`, to, from), func(l *line) bool {
					if l.Order == from {
						l.Order = to
					}
					return true
				})
			},
			"set null": func(t *rapid.T) {
				part := small.Draw(t, "part")
				send("cascade-update", fmt.Sprintf(`"data":{"part":null},"old":{"part":%d}`, part), func(l *line) bool {
					if l.Part != nil && *l.Part == part {
						l.Part = nil
					}
					return true
				})
			},
		})
	})
}

func TestCascadeReachesAWithheldRowAndEscapedText(t *testing.T) {
	h := newHarness(t, nil)
	h.kafkaKey = `{"pk.id":0}`
	h.expect("", "insert", `"data":{"id":1,"tag":"a&b"}`, `1={"id":1,"tag":"a\u0026b"}.`)
	_ = h.send("", "insert", `"data":{"id":2,"tag":"a&b"},"omitted":{"data":["body"]}`)
	h.output()
	h.expect("c 1 1 1 end", "cascade-update", `"data":{"tag":"c"},"old":{"tag":"a&b"}`, "2", `1={"id":1,"tag":"c"}.`)
	h.expect("", "update", `"data":{"id":2,"body":""}`, `2={"body":"","id":2,"tag":"c"}.`)
}

func TestALargeCascadeIsResumedAfterARestart(t *testing.T) {
	const rows = maxRecords + 5
	h := newHarness(t, nil)
	for i := range rows {
		h.table.store.Set(fmt.Append(nil, i), []byte(`{"order":7}`))
	}
	h.table.due = allDue
	h.publish()
	h.published = nil
	expectCommit := func(pending int) {
		t.Helper()
		err := h.send("c 1 1 1 end", "cascade-delete", `"data":{"order":7}`)
		if !errors.Is(err, errUnfinished) || len(h.published) > 0 || h.table.store.pendingCount != pending {
			t.Fatalf("the call gives %v, %d records and %d pending rows", err, len(h.published), h.table.store.pendingCount)
		}
	}
	expectCommit(0) // The index is built outside a Kafka transaction.
	expectCommit(maxRecords)
	h.restart("topic-1")
	expectCommit(maxRecords)
	must(t, h.send("c 1 1 1 end", "cascade-delete", `"data":{"order":7}`))
	if len(h.published) != rows || h.table.store.count != 0 {
		t.Errorf("%d records were sent, and %d rows are left", len(h.published), h.table.store.count)
	}
}

func TestACascadeThatCannotBeAppliedMakesTheTableIncomplete(t *testing.T) {
	for name, mapping := range map[string]Mapping{"a mapping": mapPairs, "no values": nil} {
		h := newHarness(t, mapping)
		h.expect("s 1 1", "bootstrap-start", noRow)
		h.expect("s 1 1 end", "bootstrap-complete", noRow)
		h.expectComplete(true)
		if err := h.send("c 1 1 1 end", "cascade-delete", noRow); err == nil {
			t.Errorf("%s: the cascade is accepted", name)
		}
		h.expectComplete(false)
	}
}

func TestACascadeKeepsNoRowThatASnapshotLacks(t *testing.T) {
	const renumber = `"data":{"p":8},"old":{"p":7}`
	start := func(kafkaKey string) *harness {
		h := newHarness(t, nil)
		h.kafkaKey = kafkaKey
		must(t, h.send("c 1 1 1 end", "insert", `"data":{"id":1,"p":7,"v":"old"}`))
		h.output()
		h.expect("s 1 1", "bootstrap-start", noRow)
		return h
	}
	t.Run("the row is gone", func(t *testing.T) {
		h := start(`{"pk.id":0}`)
		h.expect("c 1 2 1 end", "cascade-update", renumber)
		h.restart("topic-1")
		h.expect("s 1 1 end", "bootstrap-complete", noRow, "1.")
	})
	t.Run("the snapshot is of a part", func(t *testing.T) {
		h := start(`{"pk.id":0}`)
		h.expect("c 1 2 1 end", "cascade-update", renumber)
		h.expect("s 1 1", "bootstrap-complete", noRow, `1={"id":1,"p":8,"v":"old"}.`)
	})
	t.Run("another row has its new key", func(t *testing.T) {
		h := start(`{"pk.p":0}`)
		h.expect("s 1 1", "bootstrap-insert", `"data":{"id":2,"p":8,"v":"new"}`)
		h.expect("c 1 2 1 end", "cascade-update", renumber)
		h.expect("s 1 1 end", "bootstrap-complete", noRow, `8={"id":2,"p":8,"v":"new"}`, "7.")
	})
	t.Run("the key has other columns", func(t *testing.T) {
		h := start(`{"pk.id":0}`)
		h.kafkaKey = `{"pk.code":0}`
		h.expect("s 1 1", "bootstrap-insert", `"data":{"code":5,"p":7}`)
		h.expect("c 1 2 1 end", "cascade-update", renumber)
		h.expect("s 1 1 end", "bootstrap-complete", noRow, `5={"code":5,"p":8}`, "1.")
	})
}
