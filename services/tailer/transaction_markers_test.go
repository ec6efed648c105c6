package tailer_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"heaviside/internal/kafka"
	"heaviside/test/testenv"
)

// useMarkers makes the tailer write Debezium's messages with transaction metadata, truncates and heartbeats.
func (r *rig) useMarkers() {
	r.useDebezium("provide.transaction.metadata", "true", "skipped.operations", "none", "extended.headers.enabled", "false",
		"heartbeat.interval.ms", "50", "topic.heartbeat.prefix", "beat")
	r.cfg.Bootstrapper = "none"
	r.cfg.Kafka.Partitions = 1
}

// wantNumbered waits until a topic has these messages, in a short form that shows their transaction metadata.
func (r *rig) wantNumbered(topic string, want ...string) {
	r.t.Helper()
	r.eventually(func() error {
		var got []string
		for _, record := range testenv.ReadTopics(r.t, r.cfg.Kafka.Brokers, topic, testenv.ReadCommitted) {
			got = append(got, r.numbered(record))
		}
		if !slices.Equal(got, want) {
			return fmt.Errorf("%s has %q; want %q", topic, got, want)
		}
		return nil
	})
}

func (r *rig) numbered(record kafka.Record) string {
	if len(record.Headers) > 0 {
		r.t.Fatalf("a record has the headers %s, which Debezium's has not", record.Headers)
	}
	var value struct {
		Op, Status  string
		Events      int `json:"event_count"`
		Source      struct{ Row int }
		Transaction struct {
			Total   int `json:"total_order"`
			OfTable int `json:"data_collection_order"`
		}
	}
	r.must(json.Unmarshal(record.Value, &value))
	if value.Status != "" {
		return fmt.Sprint(value.Status, " ", value.Events)
	}
	return fmt.Sprintf("%s %d/%d row %d", value.Op, value.Transaction.OfTable, value.Transaction.Total, value.Source.Row)
}

// markersAcrossRestart stops the tailer inside a transaction, with a row that is too large.
func markersAcrossRestart(r *rig) {
	r.exec("CREATE TABLE a (id INT PRIMARY KEY, v MEDIUMTEXT); CREATE TABLE b LIKE a")
	r.useMarkers()
	r.start()
	r.exec("BEGIN; INSERT INTO a VALUES (1, ''), (2, ''); INSERT INTO b VALUES (1, ''); " +
		"INSERT INTO a VALUES (3, REPEAT('x', 2000000)); INSERT INTO b VALUES (2, ''); COMMIT; TRUNCATE b")
	if text := r.wantStop("too large", "column rule"); strings.Contains(text, "dead_letter_topic") {
		r.t.Errorf("%q names an option that this format lacks", text)
	}
	r.wantNumbered(r.name+".transaction", "BEGIN 0")

	r.cfg.ExcludeColumns = []string{"v"}
	r.useMarkers()
	r.start()
	r.wantNumbered(r.name+"."+r.name+".b", "c 1/3 row 0", "c 2/5 row 0", "t 0/0 row 0")
	r.wantNumbered(r.name+"."+r.name+".a", "c 1/1 row 0", "c 2/2 row 1", "c 3/4 row 0")
	r.wantNumbered(r.name+".transaction", "BEGIN 0", "END 5")
	r.eventually(func() error {
		if beats := testenv.ReadTopics(r.t, r.cfg.Kafka.Brokers, "beat."+r.name, testenv.ReadCommitted); len(beats) < 5 {
			return fmt.Errorf("an idle tailer has sent only %d heartbeats", len(beats))
		}
		return nil
	})
}

// markersOfXA needs a server without GTIDs, on which a transaction's id is a position.
func markersOfXA(r *rig) {
	r.exec("CREATE TABLE t (id INT PRIMARY KEY)")
	r.useMarkers()
	r.start()
	before := r.end()
	commit, rollBack := r.prepareXA(1), r.prepareXA(2)
	rollBack("ROLLBACK")
	commit("COMMIT")
	topic := r.name + "." + r.name + ".t"
	r.wantNumbered(topic, "c 1/1 row 0")
	r.wantNumbered(r.name+".transaction", "BEGIN 0", "END 1")

	var xaStart uint64
	secondEvent := fmt.Sprintf("SHOW BINLOG EVENTS IN '%s' FROM %d LIMIT 1, 1", before.File, before.Offset)
	r.must(r.db.DB.QueryRow(secondEvent).Scan(new(any), &xaStart, new(any), new(any), new(any), new(any)))
	id := fmt.Sprintf(`"id":"file=%s,pos=%d"`, before.File, xaStart)
	if value := string(r.records(topic)[0].Value); !strings.Contains(value, id) || strings.Contains(value, `"thread":null`) {
		r.t.Errorf("the message is %s; want a thread, and %s", value, id)
	}
}
