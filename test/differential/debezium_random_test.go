//go:build peers

package differential

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"heaviside/test/bench/peer"
	"heaviside/test/testenv"
)

var withTransactions = properties{"include.schema.changes": "false", "provide.transaction.metadata": "true"}

// TestDebeziumRandomWrites compares random rows from a snapshot, and then random transactions with their metadata.
func TestDebeziumRandomWrites(t *testing.T) {
	onDebeziumServers(t, func(t *testing.T, worker *peer.Connect, db *testenv.Server) {
		createTables(t, db)
		writer := newRandomWriter(tables, columns)
		for range 60 {
			db.Exec(t, writer.transaction())
		}
		pair := startConnectorPair(t, worker, db, withTransactions)
		for range 250 {
			db.Exec(t, writer.transaction())
		}
		db.Exec(t, "BEGIN;"+writer.insert(tables[0].name, writer.newID())+"DO SLEEP(1); COMMIT")
		pair.expectSame(t, 1000, markerDifferences(t, db)...)
	})
}

// TestDebeziumXA shows that a two-phase transaction has the same rows in both programs, but at another moment.
func TestDebeziumXA(t *testing.T) {
	onDebeziumServers(t, func(t *testing.T, worker *peer.Connect, db *testenv.Server) {
		db.Exec(t, "CREATE DATABASE shop; CREATE TABLE shop.item (id INT PRIMARY KEY); CREATE TABLE shop.undone LIKE shop.item")
		pair := startConnectorPair(t, worker, db, withTransactions, schemaless, properties{"snapshot.mode": "no_data"})
		// step runs SQL, and checks how many messages about rows each program then sends.
		step := func(script string, wantTheirs, wantOurs int) (theirs, ours []record) {
			t.Helper()
			db.Exec(t, script)
			theirs, ours, err := pair.nextRecords(t)
			must(t, err)
			gotTheirs, gotOurs := len(onTopics(theirs, ".shop.")), len(onTopics(ours, ".shop."))
			if gotTheirs != wantTheirs || gotOurs != wantOurs {
				t.Errorf("after %s, Debezium sent %d rows and Heaviside %d; want %d and %d", script, gotTheirs, gotOurs, wantTheirs, wantOurs)
			}
			return theirs, ours
		}
		theirs, ours := step("XA START 'a'; INSERT INTO shop.item VALUES (1); DO SLEEP(1); XA END 'a'; XA COMMIT 'a' ONE PHASE", 1, 1)
		compare(t, theirs, ours, 6, markerDifferences(t, db))

		theirs, _ = step("XA START 'b'; INSERT INTO shop.item VALUES (2); UPDATE shop.item SET id = 3 WHERE id = 1; XA END 'b'; XA PREPARE 'b'", 4, 0)
		_, ours = step("XA COMMIT 'b'", 0, 4)
		if theirMarkers, ourMarkers := onTopics(theirs, ".transaction"), onTopics(ours, ".transaction"); len(theirMarkers) != len(ourMarkers) {
			t.Errorf("Debezium sent the markers %v, and Heaviside %v", theirMarkers, ourMarkers)
		}
		compare(t, onTopics(theirs, ".shop."), onTopics(ours, ".shop."), 4, xaDifferences(t, db))

		// Debezium sends a row that the table never has.
		step("XA START 'c'; INSERT INTO shop.undone VALUES (1); XA END 'c'; XA PREPARE 'c'; XA ROLLBACK 'c'", 1, 0)
	})
}

// xaDifferences returns the differences in the rows of a two-phase transaction. XA PREPARE and XA COMMIT each have a GTID.
func xaDifferences(t *testing.T, db *testenv.Server) []difference {
	gtid := ignoring("Debezium gives the GTID of the prepare, and Heaviside that of the commit", `"(gtid|id)":"[^"]*"`)
	if db.Flavor == testenv.MariaDB {
		return []difference{gtid}
	}
	if !hasMySQLGTIDs(t, db) {
		return nil
	}
	return []difference{gtid, ignoring("the time comes with the GTID", `"ts_(ms|us|ns)":\d+`)}
}

// TestDebeziumHeartbeats compares the heartbeats of a connector that has no row to send. Only their number and their times may differ:
// Debezium sends one only when a binlog event arrives, and Heaviside also when the server is idle.
func TestDebeziumHeartbeats(t *testing.T) {
	db := newServer(t)
	worker := startWorker(t)
	beatTime := regexp.MustCompile(`"ts_ms":\d{13}`)
	for name, config := range map[string]properties{
		"defaults":       {},
		"another prefix": {"topic.heartbeat.prefix": "beat", "extended.headers.enabled": "false"},
	} {
		t.Run(name, func(t *testing.T) {
			pair := startConnectorPair(t, worker, db, config,
				properties{"include.schema.changes": "false", "snapshot.mode": "no_data", "heartbeat.interval.ms": "200"})
			var theirs, ours []record
			testenv.Eventually(t, func() error {
				theirs, ours = pair.unread()
				if len(theirs) < 1 || len(ours) < 5 {
					return fmt.Errorf("Debezium has sent %d heartbeats and Heaviside %d", len(theirs), len(ours))
				}
				return nil
			})
			distinct := func(records []record) []record {
				for i := range records {
					records[i].value = beatTime.ReplaceAllString(records[i].value, "TIME")
				}
				return slices.Compact(withoutClocks(records))
			}
			compare(t, distinct(theirs), distinct(ours), 1, nil)
		})
	}
}

// onTopics returns the records whose topics have the text in their names.
func onTopics(records []record, text string) []record {
	return slices.DeleteFunc(slices.Clone(records), func(r record) bool { return !strings.Contains(r.topic, text) })
}
