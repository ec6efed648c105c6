package cache_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"heaviside/binlog"
	"heaviside/cache"
	"heaviside/cache/live"
	"heaviside/internal/kafka"
	"heaviside/internal/progress"
	"heaviside/internal/rowlog"
	"heaviside/internal/topics"
	"heaviside/internal/writetoken"
	"heaviside/test/testenv"
)

// mirror is a fixture in which the test plays `heaviside mirror`.
type mirror struct{ *fixture }

func newMirror(t *testing.T, name string) mirror {
	client := testenv.KafkaClient(t, testenv.Kafka(t))
	if _, err := client.EnsureTopic(t.Context(), kafka.Topic{Name: topics.ProgressOf(name), Partitions: 1, Compacted: true}); err != nil {
		t.Fatal(err)
	}
	return mirror{newFixture(t, kafka.Topic{Name: name, Partitions: 1, Compacted: true})}
}

// end returns the output topic's id and end offset.
func (m mirror) end() (topicID string, offset int64) {
	info, err := m.client.Describe(m.t.Context(), m.topic.Name)
	m.must(err)
	ends, err := m.client.EndOffsets(m.t.Context(), m.topic.Name, 1)
	m.must(err)
	return info.ID, ends[0]
}

// announce writes a record to the progress topic.
func (m mirror) announce(key string, value any) {
	text, err := json.Marshal(value)
	m.must(err)
	m.must(m.client.Send(m.t.Context(), kafka.Record{Topic: topics.ProgressOf(m.topic.Name), Key: []byte(key), Value: text}))
}

func pointAt(offset uint64) binlog.Point {
	return binlog.Point{Server: "s", File: "binlog.000001", Offset: offset}
}

// report says, under each key, that the output topic covers a binlog offset.
func (m mirror) report(binlogOffset uint64, snapshot progress.SnapshotState, keys ...string) {
	report := progress.MirrorReport{Snapshot: snapshot, Report: progress.Report{
		Version: progress.Version, ClientID: "maxwell", Position: pointAt(binlogOffset), Time: time.Now().UnixMilli(),
	}}
	report.TopicID, report.Offset = m.end()
	for _, key := range keys {
		m.announce(key, report)
	}
}

func (m mirror) reportComplete(binlogOffset uint64) {
	m.report(binlogOffset, progress.SnapshotComplete, progress.ContentKey, progress.MirrorKey)
}

func TestReadyMeansLoaded(t *testing.T) {
	t.Parallel()
	name := testenv.Name("cache")
	cfg := (&fixture{t: t, kafka: kafka.Config{Brokers: testenv.Kafka(t)}, topic: kafka.Topic{Name: name}}).config()
	c := start(t, cfg)
	(&fixture{t: t}).awaitWaiting(c, "no such topic", nil)

	m := newMirror(t, name)
	m.commit("a=1")
	m.awaitWaiting(c, "first snapshot", nil)
	plain, partial := cfg, cfg
	plain.Mirror = cache.NoMirror
	partial.AllowIncomplete = true
	m.run(plain)

	m.report(10, progress.NoSnapshot, progress.MirrorKey)
	m.awaitWaiting(c, "--snapshot for this table", nil)
	m.run(partial)

	m.commit("b=2")
	m.reportComplete(20)
	if got := maps.Collect(awaitReady(t, c).View().All()); !maps.Equal(got, map[string]int{"a": 1, "b": 2}) {
		t.Fatalf("when ready, the cache has %v", got)
	}

	// Readers keep the old map until the mirror has filled the topic again.
	testenv.DeleteTopic(t, m.kafka.Brokers, name)
	m = newMirror(t, name)
	m.commit("c=3")
	m.awaitWaiting(c, "has not filled it", map[string]int{"a": 1, "b": 2})
	m.commit("d=4")
	m.reportComplete(30)
	m.await(c, map[string]int{"c": 3, "d": 4})
}

// TestReportEndsLargeGroup has a group with no last record, as when that was a tombstone which Kafka has removed.
func TestReportEndsLargeGroup(t *testing.T) {
	t.Parallel()
	m := newMirror(t, testenv.Name("cache"))
	m.commit("a=1")
	m.reportComplete(10)
	var reported atomic.Uint64
	cfg := m.config()
	cfg.OnProgress = func(p cache.Progress) { reported.Store(p.Position.Offset) }
	early := m.run(cfg)

	writer, err := kgo.NewClient(kgo.SeedBrokers(cfg.Brokers), kgo.TransactionalID(testenv.Name("old")))
	m.must(err)
	defer writer.Close()
	commitOldPart := func() {
		record := kgo.KeyStringRecord("c", "3")
		record.Topic, record.Timestamp = m.topic.Name, time.Now().Add(-2*topics.OutputCompactionLag)
		record.Headers = []kgo.RecordHeader{{Key: cache.GroupHeader, Value: []byte(cache.Part)}}
		m.must(writer.BeginTransaction())
		m.must(writer.ProduceSync(t.Context(), record).FirstErr())
		m.must(writer.EndTransaction(t.Context(), kgo.TryCommit))
	}
	// An aborted record leaves the same gap as a removed one.
	leaveGap := func() {
		_, before := m.end()
		m.send("gone last")
		testenv.Eventually(t, func() error {
			if _, end := m.end(); end == before {
				return errors.New("the record has not been written")
			}
			return nil
		})
		m.replaceProducer()
	}

	// Neither a gap after a recent part, nor a report just after an old one, shows that a record has been removed.
	for _, write := range []func(){func() { m.commit("b=2 part"); leaveGap() }, commitOldPart} {
		write()
		m.reportComplete(20)
		m.awaitWaiting(start(t, m.config()), "only part", nil)
		m.awaitWaiting(early, "only part", map[string]int{"a": 1})
	}
	if reported.Load() != 10 {
		t.Errorf("in the middle of the group, the cache claims the position %d", reported.Load())
	}

	leaveGap()
	m.reportComplete(30)
	for _, c := range []*cache.Cache[string, int]{early, start(t, m.config())} {
		m.await(c, map[string]int{"a": 1, "b": 2, "c": 3})
	}
}

func TestMirrorsRowsDecodeAsJSON(t *testing.T) {
	type item struct {
		InStock bool      `json:"in_stock"`
		Added   time.Time `json:"added"`
	}
	want := item{InStock: true, Added: time.Date(2024, 3, 9, 8, 5, 0, 0, time.UTC)}
	for _, text := range []string{`{"added":"2024-03-09 08:05:00","in_stock":1}`, `{"added":"2024-03-09T08:05:00Z","in_stock":true}`} {
		if got, err := cache.JSON[item]([]byte(text)); got != want || err != nil {
			t.Errorf("%s gives %v, %v", text, got, err)
		}
	}
}

// TestStartReadsOnlyTheLastReports puts a report that cannot be read where a start need not look.
func TestStartReadsOnlyTheLastReports(t *testing.T) {
	t.Parallel()
	m := newMirror(t, testenv.Name("cache"))
	fill := func() {
		filler := make([]kafka.Record, progress.MirrorTail)
		for i := range filler {
			filler[i] = kafka.Record{Topic: topics.ProgressOf(m.topic.Name), Key: []byte("unknown"), Value: []byte("?")}
		}
		m.must(m.client.Send(t.Context(), filler...))
	}
	m.commit("a=1")
	m.reportComplete(10)
	fill()
	m.report(20, progress.SnapshotComplete, progress.MirrorKey)
	m.run(m.config()) // The content report is not among the last records, so it takes the whole topic.

	m = newMirror(t, testenv.Name("cache"))
	m.announce(progress.MirrorKey, progress.Report{Version: progress.Version + 1})
	wantError(t, cache.New(m.config()).Run(t.Context()), "newer Heaviside")
	fill()
	m.reportComplete(30)
	m.run(m.config())
}

// TestPackedCopy announces copies that differ from the topic, so as to tell which of the two a cache has read.
func TestPackedCopy(t *testing.T) {
	t.Parallel()
	m := newMirror(t, testenv.Name("cache"))
	m.commit("topic=1", "gone=1")
	good := rowlog.Copy{Time: time.Now().UnixMilli(), Log: rowlog.Log{ID: 1, Blocks: 2}, End: 2}
	good.TopicID, good.Offset = m.end()
	m.commit("gone", "later=1")
	m.reportComplete(10)

	state := kafka.Topic{Name: topics.StateOf(m.topic.Name), Partitions: 1, Compacted: true}
	_, err := m.client.EnsureTopic(t.Context(), state)
	m.must(err)
	for block, key := range []string{"copy", "gone"} {
		value := rowlog.Append(nil, rowlog.Row, []byte(key), rowlog.AppendDetailed(nil, fmt.Sprint(block+1), []byte(" of "+key)))
		m.must(m.client.Send(t.Context(), kafka.Record{Topic: state.Name, Key: good.Log.Key(block), Value: value}))
	}
	fromTopic := map[string]string{"topic": "1", "later": "1"}
	for name, c := range map[string]struct {
		change func(*rowlog.Copy)
		want   map[string]string
	}{
		"usable":           {func(*rowlog.Copy) {}, map[string]string{"copy": "1 of copy", "later": "1"}},
		"of another topic": {func(c *rowlog.Copy) { c.TopicID = "other" }, fromTopic},
		"too old":          {func(c *rowlog.Copy) { c.Time -= (13 * time.Hour).Milliseconds() }, fromTopic},
		"beyond the end":   {func(c *rowlog.Copy) { c.Offset += 100 }, fromTopic},
		"damaged":          {func(c *rowlog.Copy) { c.Log.Blocks++ }, fromTopic},
	} {
		announced := good
		c.change(&announced)
		m.announce(rowlog.CopyKey, announced)
		keepsBytes := awaitReady(t, start(t, cache.Config[string, [2][]byte]{
			Brokers: m.kafka.Brokers, Topic: m.topic.Name, Key: cache.String,
			DetailedValue: func(value, detail []byte) ([2][]byte, error) { return [2][]byte{value, detail}, nil },
		}))
		got := map[string]string{}
		for key, value := range keepsBytes.View().All() {
			got[key] = string(value[0]) + string(value[1])
		}
		if !maps.Equal(got, c.want) {
			t.Errorf("with a copy that is %s, the cache has %v", name, got)
		}
	}
}

func TestMirrorsFeedTypedMaps(t *testing.T) {
	t.Parallel()
	type order struct {
		Paid bool
		Typo *string
		Note *string
	}
	type lineKey struct{ Number, OrderID int }
	type line struct{ Qty int8 }

	prefix := testenv.Name("cache")
	logFile, err := os.Create(filepath.Join(t.TempDir(), "log"))
	if err != nil {
		t.Fatal(err)
	}
	defer logFile.Close()
	source := cache.Mirrors{Brokers: testenv.Kafka(t), Topic: prefix + "-%{table}", Log: slog.New(slog.NewTextHandler(logFile, nil))}
	orderMirror, lineMirror := newMirror(t, prefix+"-order"), newMirror(t, prefix+"-line")
	orderMirror.commit(`7={"paid":null}`, `7={"note":null,"paid":1}`)
	orderMirror.reportComplete(10)
	lineMirror.commit(`[7,1]={"number":1,"order_id":7,"qty":3}`)

	db := live.New(source)
	orders := live.Table[int64, order](db, "shop.order")
	lines := live.Table[lineKey, line](db, "shop.line")
	failed := make(chan error, 1)
	db.OnFailure(func(err error) { failed <- err })
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	started := make(chan error)
	go func() { started <- db.Start(ctx) }()
	defer db.Close()
	testenv.Eventually(t, func() error {
		if status := lines.Status(); !orders.Status().Loaded || !strings.Contains(status.Waiting, "first snapshot") {
			return fmt.Errorf("the lines have the status %+v", status)
		}
		return nil
	})
	lineMirror.reportComplete(10)
	lineMirror.must(<-started)
	logged, _ := os.ReadFile(logFile.Name())
	paid, _ := orders.Get(7)
	if status := lines.Status(); !paid.Paid || !status.Complete || status.Age > time.Hour || !strings.Contains(string(logged), "Typo") {
		t.Errorf("got %v and %+v, with the log %s", paid, status, logged)
	}

	lineMirror.commit(`[7,2]={"number":2,"order_id":7,"qty":4} more`, `[7,1] last`)
	lineMirror.report(20, progress.SnapshotComplete, progress.MirrorKey)
	orderMirror.report(20, progress.SnapshotComplete, progress.MirrorKey)
	lineMirror.must(db.Wait(ctx, writetoken.Encode(pointAt(20))))
	want := map[lineKey]line{{OrderID: 7, Number: 2}: {Qty: 4}}
	if got := maps.Collect(lines.All()); !maps.Equal(got, want) {
		t.Errorf("after the wait, the lines are %v", got)
	}

	// One topic is replaced, while the client that it shares goes on reading the other.
	testenv.DeleteTopic(t, source.Brokers, prefix+"-order")
	lineMirror.report(30, progress.SnapshotComplete, progress.MirrorKey)
	// A topic that would have failed the start is only waited out.
	testenv.CreateTopic(t, source.Brokers, prefix+"-order", 1)
	testenv.Eventually(t, func() error {
		if status := orders.Status(); !strings.Contains(status.Waiting, "cleanup.policy=delete") || status.Err != nil {
			return fmt.Errorf("the orders have the status %+v", status)
		}
		return nil
	})
	testenv.DeleteTopic(t, source.Brokers, prefix+"-order")
	orderMirror = newMirror(t, prefix+"-order")
	orderMirror.commit(`8={"paid":0}`)
	orderMirror.reportComplete(30)
	orderMirror.must(db.Wait(ctx, writetoken.Encode(pointAt(30))))
	if got := maps.Collect(orders.All()); !maps.Equal(got, map[int64]order{8: {}}) {
		t.Errorf("from the new topic, the orders are %v", got)
	}
	if later, _ := os.ReadFile(logFile.Name()); strings.Contains(string(logged), "order.Note") || !strings.Contains(string(later), "order.Note") {
		t.Errorf("the field Note should be logged only once its column is gone: %s", later)
	}

	lineMirror.commit(`[7,2]={"number":2,"order_id":7,"qty":300}`)
	wantError(t, <-failed, "table shop.line", "key [7,2]", `column "qty"`)
	if got := maps.Collect(lines.All()); !maps.Equal(got, want) {
		t.Errorf("after the failure, the lines are %v", got)
	}
}

func TestMirrorsRefusesBadSettings(t *testing.T) {
	for want, source := range map[string]cache.Mirrors{
		"for both shop.order and shop.line": {Brokers: "127.0.0.1:1", Topic: "%{database}"},
		"%{tabel}":                          {Brokers: "127.0.0.1:1", Topic: "%{tabel}"},
		"no Kafka brokers":                  {},
	} {
		db := live.New(source)
		live.Table[int, map[string]any](db, "shop.order")
		live.Table[int, map[string]any](db, "shop.line")
		wantError(t, db.Start(t.Context()), want)
	}
}

func TestDebeziumsTopicIsNotAwaited(t *testing.T) {
	t.Parallel()
	f := newFixture(t, kafka.Topic{Name: testenv.Name("cache"), Partitions: 1})
	f.must(f.client.Send(t.Context(), kafka.Record{Topic: f.topic.Name, Value: []byte(`{"after":{},"source":{"connector":"mysql"}}`)}))
	cfg := f.config()
	cfg.Mirror = cache.RequireMirror
	if err := cache.New(cfg).Run(t.Context()); err == nil || !strings.Contains(err.Error(), "has Debezium's messages, and is not a mirror's") {
		t.Errorf("got %v", err)
	}
}
