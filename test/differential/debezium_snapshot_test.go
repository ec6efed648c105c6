//go:build peers

package differential

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"testing"

	"heaviside/test/testenv"
)

var snapshotSourceTime = regexp.MustCompile(`"ts_(ms|us|ns)":\d+`)

// TestDebeziumSnapshots compares the places of rows.
func TestDebeziumSnapshots(t *testing.T) {
	db := newServer(t, "--gtid-mode=ON", "--enforce-gtid-consistency=ON")
	db.Exec(t, "CREATE DATABASE shop")
	for table, rows := range map[string]int{"Z1": 1, "_x_old": 1, "a0": 0, "b1": 1, "c40": 40, "e3": 3, "g0": 0} {
		db.Exec(t, "CREATE TABLE shop."+table+" (id INT PRIMARY KEY)")
		for id := range rows {
			db.Exec(t, fmt.Sprintf("INSERT INTO shop.%s VALUES (%d)", table, id+1))
		}
	}
	db.Exec(t, "CREATE TABLE shop.d2 SELECT 1 id UNION ALL SELECT 2")
	worker := startWorker(t)
	readTime := difference{
		why:       "a snapshot's row has the time at which it was read, and in Debezium that at which the snapshot began",
		normalize: func(text string) string { return snapshotSourceTime.ReplaceAllString(text, "TIME") },
	}
	for _, c := range []struct {
		name    string
		rows    int
		changed properties
	}{
		{"one row", 1, properties{"snapshot.include.collection.list": "shop.B1"}},
		{"empty first and last tables", 44, properties{"snapshot.include.collection.list": "shop.[abceg][0-9]+", "snapshot.mode": "when_needed"}},
		{"order of the include list", 4, properties{
			"table.include.list": "shop.e3,steps.done,shop.b1,shop.Z1", "snapshot.mode": "always",
			"snapshot.include.collection.list":            "shop.*",
			"snapshot.select.statement.overrides":         "shop.e3",
			"snapshot.select.statement.overrides.shop.e3": "SELECT * FROM shop.e3 WHERE id > 1",
		}},
		{"all tables", 48, properties{"snapshot.include.collection.list": "shop.*"}},
	} {
		t.Run(c.name, func(t *testing.T) {
			pair := startConnectorPair(t, worker, db, schemaless, withoutNotices, c.changed)
			pair.heaviside.WaitLog(t, "the initial snapshot is complete") // a write would move the position that its rows show
			theirs, ours, err := pair.nextRecords(t)
			must(t, err)
			// The two may have read in the same second, so the difference need not occur.
			for _, records := range [][]record{theirs, ours} {
				for i := range records {
					records[i] = readTime.normalized(records[i])
				}
			}
			compare(t, theirs, ours, c.rows+1, nil)
		})
	}
	t.Run("killed", func(t *testing.T) { snapshotAcrossAKill(t, db) })
}

// snapshotAcrossAKill needs no Debezium, which would send the whole snapshot again.
func snapshotAcrossAKill(t *testing.T, db *testenv.Server) {
	const rows = 40 * 40 * 3
	db.Exec(t, "CREATE TABLE shop.big (id INT AUTO_INCREMENT PRIMARY KEY) SELECT NULL id FROM shop.c40 a, shop.c40 b, shop.e3")
	config := connectorConfig(t, db, schemaless, withoutNotices, properties{"table.include.list": "shop.big,shop.g0"})
	topics := watchTopics(t, config["topic.prefix"])
	awaitRows := func(count int) {
		testenv.Eventually(t, func() error {
			if got := len(topics.read()); got < count {
				return fmt.Errorf("%d of %d rows have come", got, count)
			}
			return nil
		})
	}
	heaviside := startAsConnector(t, config, "--snapshot_rate=500")
	awaitRows(rows / 10)
	heaviside.Kill()
	startAsConnector(t, config).WaitLog(t, "the initial snapshot is complete")
	awaitRows(rows)

	var ids []int
	places := map[string]int{}
	for _, r := range topics.read() {
		var value struct {
			After  struct{ ID int }
			Source struct{ Snapshot string }
		}
		must(t, json.Unmarshal([]byte(r.value), &value))
		ids = append(ids, value.After.ID)
		places[value.Source.Snapshot]++
	}
	slices.Sort(ids)
	if distinct := len(slices.Compact(ids)); distinct != rows || places["first"] != 1 || places["last"] != 1 || places["true"] != rows-2 {
		t.Errorf("%d distinct rows have come, with the places %v; want %d, each once", distinct, places, rows)
	}
}
