package mirror

import (
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"heaviside/binlog"
	"heaviside/binlog/filter"
	"heaviside/internal/changes"
	"heaviside/internal/kafka"
	"heaviside/internal/loglimit"
	"heaviside/internal/marks"
	"heaviside/internal/progress"
	"heaviside/internal/rowlog"
	"heaviside/internal/topics"
	"heaviside/test/testenv"
)

func TestAStandbyTakesOver(t *testing.T) {
	t.Parallel()
	r := newKafkaRig(t, 1)
	stopLeader := r.run(r.newMirror("shop.a"))
	r.insert("a", 1)
	r.awaitKeys("a", "1.")
	standby := r.newMirror("shop.a")
	r.run(standby)
	testenv.Eventually(t, standby.Ready)
	r.insert("a", 2)
	stopLeader()
	r.insert("a", 3)
	r.awaitKeys("a", "1. 2. 3.")
}

func TestAMessageOfNoTableGoesToTheGroupsDeadLetters(t *testing.T) {
	t.Parallel()
	r := newKafkaRig(t, 1)
	var log testenv.LogBuffer
	r.cfg.Log = slog.New(slog.NewTextHandler(&log, nil))
	service := r.newMirror("shop.*")
	stop := r.run(service)
	for range 3 * loglimit.Burst {
		must(t, r.producer.Send(t.Context(), 0, &kafka.Record{Topic: r.cfg.ChangeTopic, Key: []byte("k"), Value: []byte("not JSON")}))
	}
	r.insert("a", 1)
	r.awaitKeys("a", "1.")
	if letters := r.latest(topics.DeadLettersOf(service.group)); string(letters["k"]) != "not JSON" {
		t.Errorf("the group's dead letters are %q", letters)
	}
	stop()
	if logged := strings.Count(log.String(), `msg="dead letter"`); logged >= 2*loglimit.Burst || !strings.Contains(log.String(), "left_out=") {
		t.Errorf("%d dead letters were logged, or the others were not counted", logged)
	}
}

func TestAnIdleMirrorKeepsItsOffsetsFromExpiring(t *testing.T) {
	t.Parallel()
	r := newKafkaRig(t, 1)
	registry := prometheus.NewRegistry()
	r.cfg.Metrics = registry
	service := r.newMirror("shop.a")
	service.offsetsRefreshInterval = time.Millisecond
	r.run(service)
	testenv.Eventually(t, func() error {
		families, err := registry.Gather()
		must(t, err)
		for _, family := range families {
			// Only the first commit, at the start, has another cause.
			if family.GetName() == "heaviside_listener_commits_total" && family.GetMetric()[0].GetCounter().GetValue() >= 4 {
				return nil
			}
		}
		return errors.New("the mirror has made fewer than 4 commits")
	})
}

func TestPartitionsAreMergedInTheTailersOrder(t *testing.T) {
	t.Parallel()
	r := newKafkaRig(t, 3)
	r.run(r.newMirror("shop.a"))
	want := []string{"0."}
	send := func(partition int32, isEnd bool) {
		id := len(want)
		order := marks.Order{N: uint64(id), End: isEnd}
		r.send(partition, "a", "insert", fmt.Sprintf(`{"id":%d}`, id),
			marks.Header, fmt.Sprintf("c 1 %d 1 end", id), marks.OrderHeader, string(order.Append(nil)))
		want = append(want, fmt.Sprint(id, map[bool]string{true: "."}[isEnd]))
	}

	// Another producer's open transaction hides the first message, while the second can be read.
	blocker, err := kafka.NewProducer(t.Context(), r.cfg.Kafka, testenv.Name("blocker"))
	must(t, err)
	defer blocker.Close()
	must(t, blocker.Send(t.Context(), 1, &kafka.Record{Topic: r.cfg.ChangeTopic, Value: []byte(`{"database":"x","table":"x"}`)}))
	testenv.Eventually(t, func() error {
		ends, err := r.client.EndOffsets(t.Context(), r.cfg.ChangeTopic, 2)
		if err == nil && ends[1] == 0 {
			err = fmt.Errorf("the partitions end at %v", ends)
		}
		return err
	})
	send(1, false)
	send(0, true)
	r.commit()
	// A later message that has no order does not wait, and shows that the mirror has fetched the second.
	r.send(2, "a", "insert", `{"id":0}`)
	r.commit()
	r.awaitKeys("a", "0.")
	must(t, blocker.Commit(t.Context()))
	r.awaitKeys("a", strings.Join(want, " "))

	// A message on a partition that the mirror does not know yet comes before one on a partition that it reads.
	testenv.GrowTopic(t, r.cfg.Kafka.Brokers, r.cfg.ChangeTopic, 4)
	r.producer.Close()
	r.producer, err = kafka.NewProducer(t.Context(), r.cfg.Kafka, r.cfg.ChangeTopic)
	must(t, err)
	defer r.producer.Close()
	send(3, false)
	send(0, true)
	r.commit()
	r.awaitKeys("a", strings.Join(want, " "))
}

func TestAMirrorThatStaysBehindReportsWhatItHasReached(t *testing.T) {
	t.Parallel()
	r := newKafkaRig(t, 1)
	// The mirror handles a row only when the test allows it.
	entered, allowed := make(chan struct{}, 2), make(chan struct{})
	defer close(allowed)
	r.cfg.Mapping = func(message *changes.Message, rows Rows) error {
		entered <- struct{}{}
		<-allowed
		rows.Set([]byte("key"), []byte("value"))
		return nil
	}
	r.report(1)
	r.run(r.newMirror("shop.a"))
	r.awaitRelayed("a", 1)
	r.insert("a", 1)
	r.report(2)
	<-entered
	if report := r.awaitRelayed("a", 1); report.Offset != 0 {
		t.Fatalf("the report is %+v before the row is published", report)
	}
	allowed <- struct{}{}
	if report := r.awaitRelayed("a", 2); report.Offset == 0 {
		t.Fatalf("the report is %+v after the row is published", report)
	}
}

func TestAStartReadsOnlyTheLatestLog(t *testing.T) {
	t.Parallel()
	r := newKafkaRig(t, 1)
	service := r.newMirror("shop.a")
	service.minCommits = 5
	stop := r.run(service)
	var keys []string
	for id := range 12 {
		r.insert("a", id)
		keys = append(keys, fmt.Sprint(id, "."))
		r.awaitKeys("a", strings.Join(keys, " "))
	}
	r.report(1)
	r.awaitRelayed("a", 1)
	stop()

	// The copy and the records after it are the table.
	output, stateTopic := r.prefix+"a", topics.StateOf(r.prefix+"a")
	var announced rowlog.Copy
	must(t, json.Unmarshal(r.latest(topics.ProgressOf(output))[rowlog.CopyKey], &announced))
	rows := 0
	must(t, rowlog.ReadCopy(t.Context(), r.cfg.Kafka, output, announced, func(_, _, _ []byte) error { rows++; return nil }))
	inCopy := rows
	for _, record := range testenv.ReadTopic(t, r.cfg.Kafka.Brokers, output) {
		if record.Offset >= announced.Offset {
			rows++
		}
	}
	if inCopy < 6 || rows != 12 {
		t.Errorf("the copy has %d rows, and the topic %d more", inCopy, rows-inCopy)
	}

	state := r.latest(stateTopic)
	meta, err := decodeMetadata(stateTopic, state[metadataKey])
	must(t, err)
	delete(state, claimPrefix+service.group)
	if meta.Log.Offset == 0 || len(state) != meta.Log.Blocks+1+blocksOf(meta.Garbage) {
		t.Errorf("the state topic has %d keys, with the metadata %s", len(state), state[metadataKey])
	}

	// A new output topic gets every row from that log.
	testenv.DeleteTopic(t, r.cfg.Kafka.Brokers, output)
	stop = r.run(r.newMirror("shop.a"))
	r.awaitKeys("a", strings.ReplaceAll(strings.Join(keys, " "), ". ", " "))
	stop()

	// A second writer's block stops the mirror.
	meta, err = decodeMetadata(stateTopic, r.latest(stateTopic)[metadataKey])
	must(t, err)
	must(t, r.client.Send(t.Context(), kafka.Record{Topic: stateTopic, Key: meta.Log.Key(0), Value: []byte{0, 0, 0}}))
	if err := r.newMirror("shop.a").Run(t.Context()); err == nil || !strings.Contains(err.Error(), "delete the topics "+stateTopic) {
		t.Errorf("a damaged state gives %v", err)
	}
}

func blocksOf(logs []rowlog.Log) (blocks int) {
	for _, log := range logs {
		blocks += log.Blocks
	}
	return blocks
}

func TestUpdatesDoNotGrowTheState(t *testing.T) {
	t.Parallel()
	r := newKafkaRig(t, 1)
	const updates = 3 * minLogBytes / (100 << 10)
	for i := range updates {
		r.update("a", fmt.Sprintf(`{"id":1,"text":"%0102400d"}`, i))
	}
	r.commit()
	r.report(1)
	r.run(r.newMirror("shop.a"))
	r.awaitRelayed("a", 1)
	testenv.Eventually(t, func() error {
		if blocks := len(r.latest(topics.StateOf(r.prefix + "a"))); blocks*rowlog.BlockBytes > 3*minLogBytes/2 {
			return fmt.Errorf("the state has %d blocks", blocks)
		}
		return nil
	})
}

func TestTheContentStaysNearTheEndOfTheProgressTopic(t *testing.T) {
	var sent []string
	s := &session{tables: map[binlog.TableName]*table{testTable: {output: testOutputTopic}}}
	s.send = func(record *kafka.Record) error {
		sent = append(sent, string(record.Key))
		return nil
	}
	s.tables[testTable].meta.Copy = new(rowlog.Copy)
	s.tables[testTable].reports.Store(progress.MirrorTail/2 + 1)
	must(t, s.repeatContent(t.Context()))
	must(t, s.repeatContent(t.Context()))
	if fmt.Sprint(sent) != "[copy content]" {
		t.Errorf("the progress topic gets %v", sent)
	}
}

func TestBadConfigurationsAreRefused(t *testing.T) {
	for _, test := range []struct{ tables, output, input, cause string }{
		{"", "", "", "no table"},
		{"shop.*", "items", "", "cannot share the topic items"},
		{"shop.*", "", "%{database}.%{table}", "cannot be the output too"},
		{"shop.a", "shop.a", "%{database}.%{table}", "cannot be the output too"},
		{"shop.a", "", "%{table}.%{type}", "one topic for all its records"},
		{"shop.a", "%{tabel}", "", "unknown field"},
		{"a.item, b.item", "%{table}", "", "would share the topic item"},
		{"shop.a, shop.a_state", "", "", "would share the topic shop.a_state"},
	} {
		tables, err := filter.ParseTables(test.tables)
		must(t, err)
		_, err = New(Config{Tables: tables, OutputTopic: test.output, ChangeTopic: test.input})
		if err == nil || !strings.Contains(err.Error(), test.cause) {
			t.Errorf("%+v gives %v", test, err)
		}
	}
}

func TestStateFromANewerReleaseIsRefused(t *testing.T) {
	for text, cause := range map[string]string{`{"version":3}`: "newer Heaviside", `{`: "cannot be read", `{}`: "cannot be read"} {
		if _, err := decodeMetadata("state", []byte(text)); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("%s gives %v", text, err)
		}
	}
}
