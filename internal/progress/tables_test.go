package progress

import (
	"testing"

	"heaviside/binlog"
	"heaviside/internal/kafka"
)

// step is a record of the position topic, and what the follower must make of it.
type step struct {
	name, key, value string
	// wantTime identifies the report that must be chosen after the step. It is 0 for none.
	wantTime int64
	want     SnapshotState
}

const running, complete = `{"snapshot":"running","topic":"shop.item"}`, `{"snapshot":"complete","topic":"shop.item"}`

// follow hands the steps to a follower of shop.item. A step's index is its offset, and an empty value is a tombstone.
func follow(t *testing.T, steps []step) {
	t.Helper()
	var watcher Watcher
	feed := watcher.Follow(binlog.TableName{Database: "shop", Table: "item"}, "shop.item")
	for offset, step := range steps {
		record := kafka.Record{Key: []byte(step.key), Offset: int64(offset)}
		if step.value != "" {
			record.Value = []byte(step.value)
		}
		if err := watcher.handle(record); err != nil {
			t.Fatalf("%s: %v", step.name, err)
		}
		var got TailerReport
		if feed.Report != nil {
			got = *feed.Report
		}
		if state := feed.Snapshot; got.Time != step.wantTime || state != step.want {
			t.Errorf("after %s, report %d says %q; want report %d and %q", step.name, got.Time, state, step.wantTime, step.want)
		}
	}
}

func TestFollowerMergesItsTablesRecord(t *testing.T) {
	follow(t, []step{
		0:  {"a report whose table's record was compacted", "a/progress", `{"client_id":"a","time":1}`, 0, NoSnapshot},
		1:  {"the record that replaced it", "a/progress/shop.item", running, 1, SnapshotRunning},
		2:  {"another table", "a/progress/shop.item2", complete, 1, SnapshotRunning},
		3:  {"another tailer's record", "b/progress/shop.item", `{"snapshot":"complete","topic":"other"}`, 1, SnapshotRunning},
		4:  {"that tailer's report", "b/progress", `{"client_id":"b","time":2}`, 1, SnapshotRunning},
		5:  {"the snapshot's end", "a/progress/shop.item", complete, 1, SnapshotComplete},
		6:  {"a later report", "a/progress", `{"client_id":"a","time":3}`, 3, SnapshotComplete},
		7:  {"a new leader's snapshot", "a/progress/shop.item", running, 3, SnapshotRunning},
		8:  {"its first report", "a/progress", `{"client_id":"a","time":4,"since":7}`, 4, SnapshotRunning},
		9:  {"the old leader's late report", "a/progress", `{"client_id":"a","time":5}`, 5, SnapshotRunning},
		10: {"a record that is then aborted", "a/progress/shop.item", complete, 5, SnapshotComplete},
		11: {"a session without the table", "a/progress", `{"client_id":"a","time":6,"since":11,"topic":"shop.item"}`, 6, NoSnapshot},
		12: {"a new snapshot", "a/progress/shop.item", running, 6, SnapshotRunning},
		13: {"its cancellation", "a/progress/shop.item", "", 6, SnapshotRunning},
		14: {"the report after that", "a/progress", `{"client_id":"a","time":7,"since":11,"topic":"shop.item"}`, 7, NoSnapshot},
	})
}

func TestFollowerKeepsATemplatesTopicWithoutItsRecord(t *testing.T) {
	const template = `"topic":"%{database}.%{table}"`
	follow(t, []step{
		0: {"a snapshot", "a/progress/shop.item", complete, 0, NoSnapshot},
		1: {"its report", "a/progress", `{"client_id":"a","time":1,` + template + `}`, 1, SnapshotComplete},
		2: {"the record's removal", "a/progress/shop.item", "", 1, SnapshotComplete},
		3: {"the report after that", "a/progress", `{"client_id":"a","time":2,` + template + `}`, 2, NoSnapshot},
		4: {"a new session", "a/progress", `{"client_id":"a","time":3,"since":4,` + template + `}`, 3, NoSnapshot},
		5: {"another template", "a/progress", `{"client_id":"a","time":5,"since":6,"topic":"%{table}"}`, 3, NoSnapshot},
	})
}
