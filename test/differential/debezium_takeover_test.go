//go:build peers

package differential

import (
	"encoding/json"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"heaviside/test/bench/peer"
	"heaviside/test/testenv"
)

// TestDebeziumTakeOver switches from a connector to Heaviside inside a large transaction, and later back, by the documented steps.
// The topics must then be the same as those of a second connector, which has never stopped.
func TestDebeziumTakeOver(t *testing.T) {
	cluster := testenv.Name("connect")
	lines := []string{"group.id=" + cluster, "offset.storage.partitions=3", "status.storage.partitions=1"}
	for _, store := range []string{"offset", "status", "config"} {
		lines = append(lines, store+".storage.topic="+cluster+"-"+store, store+".storage.replication.factor=1")
	}
	worker := startWorker(t, lines...)

	t.Run("MySQL with GTIDs, by topic", func(t *testing.T) {
		db := newServer(t, "--gtid-mode=ON", "--enforce-gtid-consistency=ON", "--binlog-rows-query-log-events=ON")
		newSwitchOver(t, worker, db, "provide.transaction.metadata").run(false)
	})
	t.Run("MySQL without GTIDs, by JSON", func(t *testing.T) {
		newSwitchOver(t, worker, newServer(t, "--binlog-transaction-compression=ON"), "provide.transaction.metadata").run(true)
	})
	t.Run("MariaDB, by topic", func(t *testing.T) {
		newSwitchOver(t, worker, newServerOf(t, testenv.MariaDB), "include.query").run(false)
	})
}

// switchOver is a connector that Heaviside replaces for a while, beside one that runs throughout.
type switchOver struct {
	t      *testing.T
	worker *peer.Connect
	db     *testenv.Server
	config properties
	topics *topic
}

// bulkRows is the number of rows whose keys the large transaction changes. It must last until the connector has stopped.
const bulkRows = 6000

// newSwitchOver starts both connectors, with a property set to true.
func newSwitchOver(t *testing.T, worker *peer.Connect, db *testenv.Server, property string) *switchOver {
	createTables(t, db)
	db.Exec(t, "CREATE TABLE shop.bulk (id INT PRIMARY KEY)")
	s := &switchOver{t: t, worker: worker, db: db}
	s.config = connectorConfig(t, db, schemaless, properties{
		property: "true", "include.schema.changes": "false",
		"schema.history.internal":                         "io.debezium.storage.kafka.history.KafkaSchemaHistory",
		"schema.history.internal.kafka.bootstrap.servers": testenv.Kafka(t),
		"schema.history.internal.kafka.topic":             testenv.Name("history"),
		// Small batches slow the connector down, and most of them end between two messages of one row.
		"max.batch.size": "7", "max.queue.size": "8",
	})
	s.topics = watchTopics(t, s.config["topic.prefix"])
	reference := besideHeaviside(s.config)
	reference["name"] += "_reference"
	reference["custom.metric.tags"] = "role=reference" // a worker cannot have two connectors with the same metrics
	reference["schema.history.internal.kafka.topic"] = testenv.Name("history")
	delete(reference, "max.batch.size")
	delete(reference, "max.queue.size")
	db.Exec(t, "INSERT INTO shop.bulk VALUES (-1)") // so that the snapshot has a last row
	for _, config := range []properties{s.config, reference} {
		createConnector(t, worker, config)
		awaitStreaming(t, worker, config)
	}
	return s
}

func (s *switchOver) run(byJSON bool) {
	t := s.t
	// Only the schema history shows that this column is a boolean.
	s.db.Exec(t, "ALTER TABLE shop.bulk ADD flag BOOL")
	s.write(60)
	s.awaitMarker()
	early := startAsConnector(t, s.config)
	if err := early.Wait(); err == nil || !strings.Contains(early.Stderr(), "is still running") {
		t.Fatalf("beside a running connector, the tailer ended with %v: %s", err, early.Stderr())
	}

	offsets := s.stopInLargeTransaction()
	s.write(60)
	s.db.Exec(t, "ALTER TABLE shop.bulk DROP flag; INSERT INTO shop.bulk VALUES (-2)")
	var flags []string
	if byJSON {
		flags = []string{"--debezium_offset", offsets}
	}
	tailer := startAsConnector(t, s.config, flags...)
	tailer.WaitLog(t, "taking over from the connector")
	s.db.Exec(t, "BEGIN; INSERT INTO shop.bulk VALUES (-5); DO SLEEP(1.1); COMMIT") // its row and its commit have different times
	s.write(60)
	s.awaitMarker()
	must(t, tailer.Stop())
	t.Log(regexp.MustCompile(`.*the connector.*`).FindAllString(tailer.Stderr(), -1))

	s.write(30)
	s.goBack()
	s.write(30)
	s.awaitMarker()
	s.expectSameAsReference()
}

// write runs random transactions. Each call starts from empty tables, since it uses the same keys.
func (s *switchOver) write(transactions int) {
	for _, table := range tables {
		s.db.Exec(s.t, "DELETE FROM "+table.name)
	}
	writeRandomly(s.t, s.db, transactions)
}

// records returns the reference's records, and those of the connector and Heaviside.
func (s *switchOver) records() (reference, ours []record) {
	return (&connectorPair{topics: s.topics}).unread()
}

func (s *switchOver) awaitMarker() {
	name := testenv.Name("step")
	s.db.Exec(s.t, "INSERT INTO steps.done VALUES ('"+name+"')")
	isMarker := func(r record) bool { return strings.Contains(r.key, name) }
	testenv.Eventually(s.t, func() error {
		if trace := s.worker.Failure(s.config["name"]); trace != "" {
			s.t.Fatalf("Debezium stopped: %.3000s", trace)
		}
		if reference, ours := s.records(); !slices.ContainsFunc(reference, isMarker) || !slices.ContainsFunc(ours, isMarker) {
			return fmt.Errorf("%s has not come on both topics", name)
		}
		return nil
	})
}

// stopInLargeTransaction stops the connector among the changes of keys in one transaction, and returns its offsets.
func (s *switchOver) stopInLargeTransaction() string {
	t, path := s.t, "/"+s.config["name"]
	values := make([]string, bulkRows)
	for i := range values {
		values[i] = fmt.Sprintf("(%d, %d)", i, i%2)
	}
	s.db.Exec(t, "SET sql_log_bin = 0; INSERT INTO shop.bulk VALUES "+strings.Join(values, ",")) // these inserts would only take time
	s.db.Exec(t, `BEGIN; INSERT INTO shop.bulk VALUES (-3, 1), (-4, 0); INSERT INTO steps.done VALUES ('bulk');
		UPDATE shop.bulk SET id = id + 1000000 WHERE id >= 0; INSERT INTO steps.done VALUES ('end of bulk'); COMMIT`)
	hasSent := func(text string) bool {
		_, ours := s.records()
		return slices.ContainsFunc(ours, func(r record) bool { return strings.Contains(r.key, text) })
	}
	testenv.Eventually(t, func() error {
		if !hasSent(`{"id":1000000}`) {
			return fmt.Errorf("the connector has changed no key yet")
		}
		return nil
	})
	s.worker.Call(t, http.MethodPut, path+"/stop", nil)
	testenv.Eventually(t, func() error {
		if status := string(s.worker.Call(t, http.MethodGet, path+"/status", nil)); !strings.Contains(status, `"tasks":[]`) {
			return fmt.Errorf("the connector has the status %s", status)
		}
		return nil
	})
	offsets := string(s.worker.Call(t, http.MethodGet, path+"/offsets", nil))
	if hasSent("end of bulk") || !strings.Contains(offsets, `"row"`) {
		t.Fatalf("the connector has not stopped inside the transaction: %s", offsets)
	}
	return offsets
}

// goBack gives the connector the tailer's position and a new schema history, and resumes it.
func (s *switchOver) goBack() {
	t, path := s.t, "/"+s.config["name"]
	status := testenv.Start(t, append([]string{"status", "--connect_offsets"}, connectorFlags(t, s.config)...)...)
	if err := status.Wait(); err != nil {
		t.Fatalf("%v: %s", err, status.Stderr())
	}
	s.worker.Call(t, http.MethodPatch, path+"/offsets", json.RawMessage(status.Stdout()))
	s.config["snapshot.mode"], s.config["schema.history.internal.kafka.topic"] = "recovery", testenv.Name("history")
	s.worker.Call(t, http.MethodPut, path+"/config", s.config)
	s.worker.Call(t, http.MethodPut, path+"/resume", nil)
}

func (s *switchOver) expectSameAsReference() {
	var reference, ours []record
	for deadline := time.Now().Add(10 * time.Second); time.Now().Before(deadline); time.Sleep(time.Second) {
		count := len(ours)
		reference, ours = s.records()
		if len(ours) == count && len(reference) == count {
			break
		}
	}
	isSnapshot := func(r record) bool { return strings.Contains(r.value, `"op":"r"`) } // each connector has read it at its own time
	reference, ours = withoutClocks(slices.DeleteFunc(reference, isSnapshot)), withoutClocks(slices.DeleteFunc(ours, isSnapshot))
	compare(s.t, reference, ours, 3*bulkRows, nil)
}
