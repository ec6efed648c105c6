package tailer_test

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"heaviside/binlog"
	"heaviside/binlog/format/maxwell"
	"heaviside/internal/kafka"
	"heaviside/internal/marks"
	"heaviside/test/testenv"
)

func TestKafka(t *testing.T) {
	db := testenv.MySQL(t)
	for name, run := range map[string]func(*rig){
		"marks": markHeaders, "order": orderHeaders, "partitions and templates": partitionsAndTemplates, "too large": tooLarge,
		"ddl": ddlMessages, "another server never fences": anotherServerNeverFences, "replay never fences": replayNeverFences,
		"transaction markers across a restart": markersAcrossRestart,
		"notices across restarts":              noticesAcrossRestarts,
		"avro registry":                        avroRegistry,
		"transaction markers of XA":            markersOfXA,
		"outbox snapshot in avro":              outboxSnapshotInAvro,
	} {
		t.Run(name, func(t *testing.T) { run(newRig(t, db).useKafka()) })
	}
}

func (m message) mark(r *rig) marks.Mark {
	mark, err := marks.Parse(m.record.Header(marks.Header))
	r.must(err)
	return mark
}

func markHeaders(r *rig) {
	r.exec("CREATE TABLE a (id INT PRIMARY KEY); CREATE TABLE b (id INT PRIMARY KEY)")
	r.start()
	r.exec("BEGIN; INSERT INTO a VALUES (1), (2); INSERT INTO b VALUES (1); INSERT INTO a VALUES (3); COMMIT")
	got := r.messages()
	r.must(r.stop())
	r.exec("DELETE FROM b")
	r.start()
	got = append(got, r.messages()...)
	var latest marks.Mark
	for i, end := range []bool{false, false, true, true, true} {
		mark := got[i].mark(r)
		if mark.End != end || mark.Repeats(latest) || mark.Epoch != got[0].mark(r).Epoch {
			r.t.Errorf("%s has mark %+v after %+v", got[i], mark, latest)
		}
		latest = mark
		if order := got[i].record.Header(marks.OrderHeader); order != nil {
			r.t.Errorf("%s is on one partition, but has the order %s", got[i], order)
		}
	}
	if key, want := string(got[0].record.Key), `{"database":"`+r.name+`","table":"a","pk.id":1}`; key != want {
		r.t.Errorf("the key is %s, not %s", key, want)
	}
}

func (m message) order(r *rig) marks.Order {
	order, err := marks.ParseOrder(m.record.Header(marks.OrderHeader))
	r.must(err)
	return order
}

// merged waits until the topics have count messages between them, and returns those in the order of their order headers.
func (r *rig) merged(count int, topics ...string) (messages []message) {
	r.t.Helper()
	r.eventually(func() error {
		messages = nil
		for _, topic := range topics {
			for _, record := range r.records(topic) {
				m := message{record: record}
				r.must(json.Unmarshal(record.Value, &m))
				messages = append(messages, m)
			}
		}
		if len(messages) != count {
			return fmt.Errorf("there are %d messages, not %d: %v", len(messages), count, messages)
		}
		return nil
	})
	slices.SortFunc(messages, func(a, b message) int { return cmp.Compare(a.order(r).N, b.order(r).N) })
	return messages
}

func orderHeaders(r *rig) {
	r.cfg.Kafka.Partitions, r.cfg.Output.PartitionBy = 2, maxwell.ByPrimaryKey
	r.cfg.Snapshot.Names = []binlog.TableName{r.table("a")}
	r.exec("CREATE TABLE a (id INT PRIMARY KEY); CREATE TABLE b LIKE a; INSERT INTO a VALUES (9)")
	r.start()
	r.merged(5, r.cfg.Output.Topic)
	r.must(r.stop())
	r.exec("BEGIN; INSERT INTO a VALUES (1), (2); INSERT INTO b VALUES (1); INSERT INTO a VALUES (3); COMMIT")
	r.start()
	got := r.merged(9, r.cfg.Output.Topic)
	r.same(got, "bootstrap-start a {}", "bootstrap-start a {}", `bootstrap-insert a {"id":9}`, "bootstrap-complete a {}", "bootstrap-complete a {}",
		`insert a {"id":1}`, `insert a {"id":2}`, `insert b {"id":1}`, `insert a {"id":3} commit`)
	var latest uint64
	for i, m := range got {
		order := m.order(r)
		if order.N <= latest || order.End != (i >= 7) || (m.Type == "insert" && !m.mark(r).End) {
			r.t.Errorf("%s has the order %+v after %d, and the mark %+v", m, order, latest, m.mark(r))
		}
		latest = order.N
	}
}

func partitionsAndTemplates(r *rig) {
	prefix := r.cfg.Output.Topic
	r.cfg.Kafka.Partitions, r.cfg.Output.PartitionBy, r.cfg.Output.Topic = 12, maxwell.ByPrimaryKey, prefix+".%{table}"
	r.exec("CREATE TABLE t (id VARCHAR(20) PRIMARY KEY)")
	r.start()
	r.exec("INSERT INTO t VALUES ('shop'), ('inventory')")
	r.eventually(func() error {
		got := map[int32]string{}
		for _, record := range r.records(prefix + ".t") {
			got[record.Partition] = string(record.Key)
		}
		if len(got) != 2 || !strings.Contains(got[10], "shop") || !strings.Contains(got[4], "inventory") {
			return fmt.Errorf("the partitions have %v", got)
		}
		return nil
	})
}

func tooLarge(r *rig) {
	_, err := testenv.KafkaClient(r.t, r.cfg.Kafka.Brokers).EnsureTopic(r.t.Context(),
		kafka.Topic{Name: r.cfg.Output.Topic, Settings: map[string]string{"max.message.bytes": "50000"}})
	r.must(err)
	r.cfg.Snapshot.Names = append(r.cfg.Snapshot.Names, r.table("t"))
	r.exec("CREATE TABLE t (id INT PRIMARY KEY, v MEDIUMTEXT, n INT); CREATE TABLE u LIKE t")
	r.start()
	r.wantSnapshot()
	r.exec("BEGIN; INSERT INTO u VALUES (1, 'a', 0), (2, REPEAT('x', 60000), 0), (3, 'c', 0); INSERT INTO t VALUES (4, REPEAT('x', 2000000), 7); COMMIT")
	r.wantStop("at binlog.", "too large", "--dead_letter_topic")

	r.cfg.DeadLetterTopic = testenv.Name("dead")
	r.start()
	// A cache may follow t, so its row comes without the large column.
	r.want(`insert u {"id":1,"v":"a","n":0}`, `insert u {"id":3,"v":"c","n":0}`, `insert t {"id":4,"n":7} commit`)
	dead := r.records(r.cfg.DeadLetterTopic)
	if want := `{"database":"` + r.name + `","table":"u","type":"insert","reason":"RecordTooLargeException","data":{"id":2}}`; len(dead) != 2 || string(dead[0].Value) != want {
		r.t.Fatalf("the dead letters are %v", dead)
	}
	r.eventually(func() error { // a consumer can see a commit before the tailer has counted it
		if stats := r.service.Stats(); stats.DeadLetters != 2 {
			return fmt.Errorf("the stats are %+v", stats)
		}
		return nil
	})
}

func ddlMessages(r *rig) {
	r.cfg.Output.OutputDDL, r.cfg.Output.DDLTopic = true, testenv.Name("ddl")
	r.filter("exclude: DB.quiet")
	r.start()
	r.exec("create table tag(id int primary key)", "CREATE TABLE quiet (id INT)", "TRUNCATE tag", "DROP TABLE tag")
	r.want()
	var got []string
	for _, record := range r.records(r.cfg.Output.DDLTopic) {
		got = append(got, regexp.MustCompile(`"ts":\d+000,`).ReplaceAllString(strings.ReplaceAll(string(record.Value), r.name, "shop"), ""))
	}
	want := `{"type":"table-create","database":"shop","table":"tag","def":{"database":"shop","charset":"utf8mb4","table":"tag",` +
		`"columns":[{"type":"int","name":"id","signed":true}],"primary-key":["id"]},"sql":"create table tag(id int primary key)"}`
	if len(got) != 2 || got[0] != want || !strings.HasPrefix(got[1], `{"type":"table-drop"`) {
		r.t.Fatalf("got %q", got)
	}
}

// secondTailer returns a rig for a second tailer with the same settings.
func (r *rig) secondTailer() *rig {
	second := &rig{t: r.t, db: r.db, name: r.name, cfg: r.cfg}
	r.t.Cleanup(func() { _ = second.stop() })
	return second
}

// wantUndisturbed checks that the tailer sends its next row and has never had to try again.
func (r *rig) wantUndisturbed() {
	r.t.Helper()
	r.want()
	if r.warnings.Load() != 0 {
		r.t.Fatal("the running tailer was disturbed")
	}
}

func anotherServerNeverFences(r *rig) {
	r.start()
	other, second := testenv.MySQL(r.t), r.secondTailer()
	second.cfg.Source.Addrs, second.cfg.Source.Password = []string{other.Addr()}, other.Password
	second.launch()
	second.wantStop("--client_id")
	r.wantUndisturbed()
}

func replayNeverFences(r *rig) {
	from := r.end()
	r.start()
	r.want()
	second := r.secondTailer()
	second.cfg.Replay, second.cfg.InitPosition = true, binlog.Point{File: from.File, Offset: from.Offset}
	second.cfg.Output.Topic = testenv.Name("replayed")
	second.start()
	second.same(second.until(func(message) bool { return true }), `insert fence {"n":1} commit`)
	r.wantUndisturbed()
}

func TestStandby(t *testing.T) {
	r := newRig(t, testenv.MySQL(t)).useKafka()
	r.start()
	second := r.secondTailer()
	second.launch()
	second.eventually(second.service.Ready)
	if !r.service.Stats().Leader || second.service.Stats().Leader {
		t.Fatal("the first tailer should lead, and only it")
	}
	r.wantUndisturbed()
	r.must(r.stop())
	second.eventually(func() error {
		if !second.service.Stats().Leader {
			return errors.New("the standby has not taken over")
		}
		return nil
	})
	r.want()
}
