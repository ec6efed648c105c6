package progress

import (
	"encoding/json"
	"testing"
	"time"

	"heaviside/binlog"
	"heaviside/internal/kafka"
	"heaviside/internal/retry"
	"heaviside/test/testenv"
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

// An idle tailer's reports need no new look-up, but one that covers more changes must never get older offsets.
func TestFollowerReusesOffsetsOnlyWhileThePositionStays(t *testing.T) {
	t.Parallel()
	brokers := testenv.Kafka(t)
	client := testenv.KafkaClient(t, brokers)
	f := &Follower{Kafka: kafka.Config{Brokers: brokers}, PositionTopic: testenv.Name("positions"), ChangeTopic: testenv.Name("changes")}
	if _, err := client.EnsureTopic(t.Context(), kafka.Topic{Name: f.ChangeTopic, Partitions: 1}); err != nil {
		t.Fatal(err)
	}
	if err := f.Open(t.Context(), client); err != nil {
		t.Fatal(err)
	}
	defer f.Close()
	report := TailerReport{Report: Report{ClientID: "a"}, Topic: f.ChangeTopic}
	for _, step := range []struct {
		name   string
		change func()
		want   int64
	}{
		{"the first report", func() {}, 1},
		{"a later time", func() { f.lookedUpAt = time.Now().Add(time.Hour) }, 1},
		{"a later position", func() { report.Position.Offset++ }, 3},
		{"a new session", func() { report.Since++ }, 4},
		{"an old look-up", func() { f.lookedUpAt = time.Now().Add(-2 * reuseOffsetsFor) }, 5},
	} {
		step.change()
		report.Time++
		value, err := json.Marshal(report)
		if err != nil {
			t.Fatal(err)
		}
		reportRecord := kafka.Record{Topic: f.PositionTopic, Key: []byte("a" + TailerKeySuffix), Value: value}
		if err := client.Send(t.Context(), kafka.Record{Topic: f.ChangeTopic}, reportRecord); err != nil {
			t.Fatal(err)
		}
		if err := f.ReadToEnd(t.Context()); err != nil {
			t.Fatal(err)
		}
		if got := f.Latest(); got.Time != report.Time || got.Offsets[f.ChangeTopic][0] != step.want {
			t.Errorf("after %s, report %d has the offsets %v; want report %d and %d", step.name, got.Time, got.Offsets, report.Time, step.want)
		}
	}
}
