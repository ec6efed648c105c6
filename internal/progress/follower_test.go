package progress

import (
	"testing"

	"heaviside/binlog"
	"heaviside/internal/kafka"
	"heaviside/internal/retry"
)

func TestFollowerChoosesItsTailer(t *testing.T) {
	var watcher Watcher
	feed := watcher.Follow(binlog.TableName{Database: "shop", Table: "item"}, "changes")
	const writesTopic, snapshotsTable = `"offsets":{"changes":[1]}`, `"snapshots":{"shop.item":"complete"}`
	for _, step := range []struct {
		name, key, value string
		// wantTime identifies the report that must be the latest one after the step.
		wantTime int64
	}{
		{"the first report", "a/progress", `{"client_id":"a","time":1,` + writesTopic + `}`, 1},
		{"a checkpoint", "a", `not a report`, 1},
		{"a table definition", "a/schema/progress", `not a report`, 1},
		{"a tailer on another topic", "b/progress", `{"client_id":"b","time":2,"offsets":{"other":[1]},` + snapshotsTable + `}`, 1},
		{"a second tailer, while neither has a snapshot", "c/progress", `{"client_id":"c","time":3,` + writesTopic + `}`, 3},
		{"a tailer with the snapshot", "d/progress", `{"client_id":"d","time":4,` + writesTopic + `,` + snapshotsTable + `}`, 4},
		{"a tailer without the snapshot", "a/progress", `{"client_id":"a","time":5,` + writesTopic + `}`, 4},
		{"the followed tailer, which dropped the snapshot", "d/progress", `{"client_id":"d","time":6,` + writesTopic + `}`, 6},
	} {
		if err := watcher.handle(kafka.Record{Key: []byte(step.key), Value: []byte(step.value)}); err != nil {
			t.Fatalf("%s: %v", step.name, err)
		}
		if got := feed.Report.Time; got != step.wantTime {
			t.Errorf("after %s, the latest report is number %d; want %d", step.name, got, step.wantTime)
		}
	}
}

func TestFollowerStopsAtAnUnreadableReport(t *testing.T) {
	for _, value := range []string{`{`, `{"version":2}`} {
		err := new(Watcher).handle(kafka.Record{Key: []byte("a/progress"), Value: []byte(value)})
		if !retry.Permanent(err) {
			t.Errorf("%s gives %v; want a permanent error", value, err)
		}
	}
}
