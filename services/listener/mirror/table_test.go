package mirror

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"heaviside/internal/marks"
)

func TestUnmarkedRowsArePublishedAtOnce(t *testing.T) {
	h := newHarness(t, mapPairs)
	h.expect("", "insert", pair("a", "1"), "a=1.")
	h.expect("", "insert", pair("b", "1"), "b=1.")
	h.expect("", "delete", pair("b", "1"), "b.")
	h.expect("", "bootstrap-start", noRow)
	h.expect("", "bootstrap-insert", pair("c", "1"), "c=1.")
	h.expect("", "bootstrap-complete", noRow) // Maxwell's bootstrap may have had a WHERE, so a stays
}

func TestPendingWriteDoesNotUndoAnUnmarkedRow(t *testing.T) {
	h := newHarness(t, mapPairs)
	h.expect("c 1 1 1", "insert", pair("a", "1"))
	h.expect("", "update", pair("a", "2"), "a=2.")
	h.expect("c 1 1 2 end", "insert", pair("b", "1"), "b=1.")

	h.expect("c 1 2 1", "insert", pair("c", "1"))
	h.expect("", "delete", pair("a", "2"), "a.")
	h.restart("topic-1")
	h.expect("c 1 2 2 end", "insert", pair("d", "1"), "c=1", "d=1.")
}

func TestUnreadableRowIsAppliedAndEndsItsTransaction(t *testing.T) {
	h := newHarness(t, mapPairs)
	h.expect("c 1 1 1 end", "insert", pair("a", "1"), "a=1.")
	h.expect("c 1 2 1", "insert", pair("b", "2"))
	err := h.send("c 1 2 2 end", "update", pair("a", ""))
	if got := h.output(); !errors.Is(err, errNoValue) || !slices.Equal(got, []string{"b=2", "a."}) {
		t.Errorf("got %q and %v", got, err)
	}
}

func TestRepeatsAreDropped(t *testing.T) {
	h := newHarness(t, mapPairs)
	h.expect("c 1 5 1 end", "insert", pair("a", "1"), "a=1.")
	h.expect("c 1 6 1 end", "update", pair("a", "2"), "a=2.")
	h.restart("topic-1")
	h.expect("c 1 5 1 end", "insert", pair("a", "1"))
	h.expect("c 1 6 1 end", "update", pair("a", "2"))
	h.expect("c 2 1 1 end", "update", pair("a", "3"), "a=3.")
}

func TestOnlyAWholeSnapshotDeletesStaleKeys(t *testing.T) {
	h := newHarness(t, mapPairs)
	h.expect("c 1 1 1", "insert", pair("a", "1"))
	h.expect("c 1 1 2 end", "insert", pair("b", "1"), "a=1", "b=1.")
	h.expect("s 1 1", "bootstrap-start", noRow)
	h.expect("s 1 1", "bootstrap-insert", pair("a", "1"))
	h.expect("s 1 1", "bootstrap-complete", noRow, "a=1.")

	h.expect("s 1 2 end", "bootstrap-complete", noRow) // this snapshot's start was never seen

	h.expect("s 1 3", "bootstrap-start", noRow)
	h.expect("s 1 3", "bootstrap-insert", pair("c", "1"))
	h.expect("s 1 4", "bootstrap-start", noRow) // a TRUNCATE cut snapshot 3 short
	h.expect("c 1 2 1 end", "insert", pair("d", "1"))
	h.restart("topic-1")
	h.expect("s 1 4", "bootstrap-insert", pair("a", "2"))
	h.expect("s 1 4 end", "bootstrap-complete", noRow, "c", "d=1", "a=2", "b.")

	h.restart("topic-2")
	if got := h.output(); !slices.Equal(got, []string{"a=2", "d=1."}) {
		t.Fatalf("a new topic gets %q", got)
	}
}

func TestGapPublishesPendingWritesAndAbandonsTheSnapshot(t *testing.T) {
	h := newHarness(t, mapPairs)
	h.expect("c 1 1 1 end", "insert", pair("a", "1"), "a=1.")
	h.expect("s 1 1", "bootstrap-start", noRow)
	h.expect("s 1 1", "bootstrap-insert", pair("b", "1"))
	h.table.loseTrack()
	h.publish()
	if got := h.output(); !slices.Equal(got, []string{"b=1."}) {
		t.Fatalf("the gap gives %q", got)
	}
	h.expect("s 1 1 end", "bootstrap-complete", noRow) // the row of a may have been lost, so a stays
}

// TestTopicMovesBetweenStatesOfTheTable runs transactions, snapshots, DDL and
// restarts at random. Whenever the mirror publishes, the topic must equal the table.
func TestTopicMovesBetweenStatesOfTheTable(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		h := newHarness(t, mapPairs)
		table, topic := map[string]string{}, map[string]string{}
		keys := []string{"a", "b", "c", "d"}
		var unread []string // the keys that the running snapshot has yet to read; nil if none is running
		var tx, snapshot int
		send := func(mark, messageType, members string) {
			if err := h.send(mark, messageType, members); err != nil {
				t.Fatalf("%v", err)
			}
			output := h.output()
			for _, text := range output {
				key, value, hasValue := strings.Cut(strings.TrimSuffix(text, "."), "=")
				if hasValue {
					topic[key] = value
				} else {
					delete(topic, key)
				}
			}
			consistent := unread == nil && strings.HasSuffix(mark, "end")
			if consistent && !maps.Equal(topic, table) {
				t.Fatalf("after %s %s the topic has %v and the table %v", mark, messageType, topic, table)
			}
			if !consistent && len(output) > 0 {
				t.Fatalf("%s %s published %q within a transaction or a snapshot", mark, messageType, output)
			}
			switch rapid.IntRange(0, 5).Draw(t, "restart") {
			case 0:
				h.restart("topic-1")
			case 1:
				h.replaceLog()
				h.restart("topic-1")
			}
		}
		t.Repeat(map[string]func(*rapid.T){
			"transaction": func(t *rapid.T) {
				tx++
				rows := rapid.IntRange(1, 3).Draw(t, "rows")
				for row := 1; row <= rows; row++ {
					key := rapid.SampledFrom(keys).Draw(t, "key")
					value := fmt.Sprint(10*tx + row)
					messageType := "insert"
					table[key] = value
					if rapid.Bool().Draw(t, "delete") {
						messageType = "delete"
						delete(table, key)
					}
					mark := marks.Mark{Epoch: 1, Tx: uint64(tx), Row: uint64(row), End: row == rows}
					send(string(new(marks.Writer).Text(mark)), messageType, pair(key, value))
				}
			},
			"ddl": func(t *rapid.T) {
				table = rapid.MapOf(rapid.SampledFrom(keys), rapid.Just("7")).Draw(t, "table")
				snapshot++
				unread = keys
				send(fmt.Sprint("s 1 ", snapshot), "bootstrap-start", noRow)
			},
			"chunk": func(t *rapid.T) {
				switch {
				case unread == nil:
					t.Skip("no snapshot is running")
				case len(unread) == 0:
					unread = nil
					send(fmt.Sprint("s 1 ", snapshot, " end"), "bootstrap-complete", noRow)
				default:
					if value, ok := table[unread[0]]; ok {
						send(fmt.Sprint("s 1 ", snapshot), "bootstrap-insert", pair(unread[0], value))
					}
					unread = unread[1:]
				}
			},
		})
	})
}
