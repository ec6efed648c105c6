package e2e

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"testing"

	"heaviside/internal/sqlrows"
	"heaviside/internal/topics"
	"heaviside/test/testenv"
)

// relatedTables has two levels of deletes, two levels of updates that change primary keys, and a key that is set to NULL.
const relatedTables = `
	CREATE TABLE customer (id INT PRIMARY KEY, referrer INT, FOREIGN KEY (referrer) REFERENCES customer (id) ON DELETE SET NULL);
	CREATE TABLE orders (customer INT, n INT, PRIMARY KEY (customer, n),
		FOREIGN KEY (customer) REFERENCES customer (id) ON DELETE CASCADE ON UPDATE CASCADE);
	CREATE TABLE line (customer INT, n INT, place INT, PRIMARY KEY (customer, n, place),
		FOREIGN KEY (customer, n) REFERENCES orders (customer, n) ON DELETE CASCADE ON UPDATE CASCADE);
	INSERT INTO customer VALUES (1, NULL), (2, 1), (3, 1), (4, NULL), (5, NULL), (6, NULL);
	INSERT INTO orders SELECT a.id, b.id FROM customer a, customer b;
	INSERT INTO line SELECT customer, n, id FROM orders, customer WHERE id < 3`

// rowQueries give each table's rows as the key and the value of their records.
var rowQueries = map[string]string{
	"customer": "SELECT id, JSON_OBJECT('id', id, 'referrer', referrer)",
	"orders":   "SELECT JSON_ARRAY(customer, n), JSON_OBJECT('customer', customer, 'n', n)",
	"line":     "SELECT JSON_ARRAY(customer, n, place), JSON_OBJECT('customer', customer, 'n', n, 'place', place)",
	"note":     "SELECT id, JSON_OBJECT('id', id, 'customer', customer)",
}

func TestMirrorOfRelatedTables(t *testing.T) {
	t.Parallel()
	db := testenv.MySQL(t)
	for name, layout := range map[string]struct {
		topicSuffix string
		tailerFlags []string
	}{
		"one topic":       {tailerFlags: []string{"--replica_server_id=101"}},
		"a topic a table": {topicSuffix: ".%{database}.%{table}", tailerFlags: []string{"--replica_server_id=102"}},
		"by primary key":  {tailerFlags: []string{"--replica_server_id=103", "--producer_partition_by=primary_key", "--kafka_partitions=3"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newMirroredDatabase(t, db, layout.topicSuffix, layout.tailerFlags)
			s.exec(relatedTables)
			s.start("mirror")
			s.await("mirror", "/readyz", http.StatusServiceUnavailable, s.database+".* has never been seen")
			s.start("tail")
			s.awaitEqual("customer", "orders", "line")
			s.awaitReady("mirror")

			s.exec(`DELETE FROM customer WHERE id = 1; UPDATE orders SET n = 9 WHERE customer = 2 AND n = 1;
				BEGIN; UPDATE customer SET id = 7 WHERE id = 4; UPDATE customer SET id = 4 WHERE id = 5; INSERT INTO line VALUES (4, 1, 8); COMMIT`)
			s.awaitEqual("customer", "orders", "line")
			if log := s.processes["tail"].Stderr(); strings.Contains(log, "sent again") {
				t.Errorf("a cascade cost a snapshot:\n%s", log)
			}
			for _, record := range testenv.ReadTopic(t, s.brokers, topics.DeadLettersOf(s.outputOf("line"))) {
				t.Errorf("a dead letter: %s", record.Value)
			}

			s.exec(`CREATE TABLE note (id INT PRIMARY KEY, customer INT,
					FOREIGN KEY (customer) REFERENCES customer (id) ON DELETE SET NULL ON UPDATE CASCADE);
				INSERT INTO note SELECT id, id FROM customer`)
			s.awaitEqual("note")

			// With both stopped, the tailer cannot tell which orders a cascade reached, and the mirror must restore its rows.
			must(t, s.processes["mirror"].Stop())
			must(t, s.processes["tail"].Stop())
			s.exec("DELETE FROM customer WHERE id = 2; UPDATE customer SET id = 2 WHERE id = 6")
			s.start("tail", "mirror")
			s.awaitEqual("customer", "orders", "line", "note")
		})
	}
}

// mirroredDatabase is a stack whose mirror takes every table of a database of its own.
type mirroredDatabase struct {
	*stack
	database string
}

func newMirroredDatabase(t *testing.T, db *testenv.Server, topicSuffix string, tailerFlags []string) *mirroredDatabase {
	s := &mirroredDatabase{stack: newStack(t, db), database: testenv.Name("shop")}
	db.Exec(t, "CREATE DATABASE "+s.database)
	tables := s.database + ".*"
	s.setFlag("tail", "--snapshot", tables)
	s.args["tail"][slices.Index(s.args["tail"], "--kafka_topic="+s.changeTopic)] += topicSuffix
	s.args["tail"] = slices.Concat(s.args["tail"], tailerFlags, []string{"--filter=exclude: *.*, include: " + tables})
	s.args["mirror"] = []string{
		tables, "--kafka", s.brokers, "--maxwell-topic", s.changeTopic + topicSuffix, "--position-topic", s.positionTopic,
		"--topic", s.outputOf("%{table}"),
	}
	return s
}

func (s *mirroredDatabase) outputOf(table string) string { return s.currencyTopic + "." + table }

func (s *mirroredDatabase) exec(statements string) { s.db.Exec(s.t, "USE "+s.database+"; "+statements) }

// awaitEqual waits until each table's topic has exactly its rows.
func (s *mirroredDatabase) awaitEqual(tables ...string) {
	s.t.Helper()
	for _, table := range tables {
		want := map[string]string{}
		must(s.t, sqlrows.EachText(s.t.Context(), s.db.DB, rowQueries[table]+" FROM "+s.database+"."+table, nil, func(row []string) {
			want[s.normalJSON([]byte(row[0]))] = s.normalJSON([]byte(row[1]))
		}))
		testenv.Eventually(s.t, func() error {
			got := map[string]string{}
			for _, record := range testenv.ReadTopic(s.t, s.brokers, s.outputOf(table)) {
				got[string(record.Key)] = string(record.Value)
			}
			maps.DeleteFunc(got, func(_, value string) bool { return value == "" })
			if !maps.Equal(got, want) {
				return fmt.Errorf("the mirror of %s has %v; want %v", table, got, want)
			}
			return nil
		})
	}
}

// normalJSON spells a value as a mirror does: with no spaces, and with its members sorted.
func (s *mirroredDatabase) normalJSON(text []byte) string {
	var value any
	must(s.t, json.Unmarshal(text, &value))
	normal, err := json.Marshal(value)
	must(s.t, err)
	return string(normal)
}
