//go:build peers

package bench

import (
	"fmt"
	"testing"

	"heaviside/internal/kafka"
	"heaviside/test/bench/peer"
	"heaviside/test/testenv"
)

// A sourceTable is a table that is kept in step with a topic or a map. Its rows are computed from the numbers 1 to tableRows.
type sourceTable struct {
	name, columns string
	// values makes a row from its number, n.
	values string
	// keyColumn has the value fmt.Sprintf(keyFormat, n), in SQL, in row n.
	keyColumn, keyFormat string
	// change is the SET clause of an update.
	change string
	// record is the SQL for a row's record on the output topic: its key followed by its value.
	record string
}

var (
	// The JSON of an item takes about 130 bytes.
	items = sourceTable{
		name:      "bench.item",
		columns:   "id BIGINT PRIMARY KEY, sku VARCHAR(20), name VARCHAR(60), price DECIMAL(12,2), qty INT, active BOOL, created DATETIME",
		values:    "n, CONCAT('SKU-', n), CONCAT('Oak table no. ', n), n % 100000 * 0.37, n % 50, n % 2, TIMESTAMP'2024-03-09 08:05:00' + INTERVAL n SECOND",
		keyColumn: "id", keyFormat: "%d",
		change: "qty = qty + 1",
		record: `CONCAT(id, '{"active":', active, ',"created":"', created, '","id":', id, ',"name":"', name,
			'","price":', price, ',"qty":', qty, ',"sku":"', sku, '"}')`,
	}
	rates = sourceTable{
		name:      "bench.currency",
		columns:   "symbol VARCHAR(12) CHARACTER SET ascii PRIMARY KEY, rate DECIMAL(30,9) NOT NULL",
		values:    "CONCAT('S', LPAD(n, 9, '0')), n * 1000 + 803",
		keyColumn: "symbol", keyFormat: "'S%09d'",
		change: "rate = rate + 1000",
		record: "CONCAT(symbol, rate DIV 1000, '.803')",
	}
)

func tableRows() int { return scaled(1_000_000) }

// create starts a stock MySQL server, and fills the table with so many rows, in whole thousands.
func (s sourceTable) create(t *testing.T, rows int) *testenv.Server {
	db := testenv.MySQL(t, "--innodb-buffer-pool-size=2G", "--innodb-redo-log-capacity=256M", "--innodb-flush-log-at-trx-commit=0")
	db.Exec(t, fmt.Sprintf("CREATE DATABASE bench; CREATE TABLE %s (%s)", s.name, s.columns))
	for first := 1; first < rows; first += 1000 {
		db.Exec(t, fmt.Sprintf("INSERT INTO %s WITH RECURSIVE s(n) AS (SELECT %d UNION ALL SELECT n + 1 FROM s WHERE n < %d) SELECT %s FROM s",
			s.name, first, first+999, s.values))
	}
	return db
}

// insert adds row n in a transaction of its own.
func (s sourceTable) insert(t *testing.T, db *testenv.Server, n int) {
	db.Exec(t, fmt.Sprintf("INSERT INTO %s SELECT %s FROM (SELECT %d AS n) s", s.name, s.values, n))
}

// update changes the rows from first to last in one transaction.
func (s sourceTable) update(t *testing.T, db *testenv.Server, first, last int) {
	db.Exec(t, fmt.Sprintf("UPDATE %s SET %s WHERE %s BETWEEN "+s.keyFormat+" AND "+s.keyFormat, s.name, s.change, s.keyColumn, first, last))
}

// updateAll changes every row once, in order, in transactions of 100.
func (s sourceTable) updateAll(t *testing.T, db *testenv.Server) {
	const batch = 100
	for first := 1; first < tableRows(); first += batch {
		s.update(t, db, first, first+batch-1)
	}
}

// checksum has MySQL add up the CRC-32 of each row's record.
func (s sourceTable) checksum(t *testing.T, db *testenv.Server) (sum uint64) {
	must(t, db.DB.QueryRow(fmt.Sprintf("SELECT SUM(CRC32(%s)) FROM %s", s.record, s.name)).Scan(&sum))
	return sum
}

// A kafkaRoute is the topics and the commands that take one table to a compacted topic.
type kafkaRoute struct {
	changes, output *topic
	// tailArgs are the tailer's arguments, and sharedArgs those that the mirror and the listener both take.
	tailArgs, sharedArgs []string
}

func (b *bench) newKafkaRoute(t *testing.T, db *testenv.Server, table sourceTable) kafkaRoute {
	changes := newTopic(t, b.brokers, kafka.Topic{})
	positions := testenv.Name("positions")
	return kafkaRoute{
		changes: changes,
		output:  newTopic(t, b.brokers, kafka.Topic{Compacted: true}),
		tailArgs: []string{
			"tail", "--config", peer.Properties(t, peer.Options(db, b.brokers, changes.name)...),
			"--position_topic", positions, "--snapshot", table.name,
		},
		sharedArgs: []string{"--kafka", b.brokers, "--maxwell-topic", changes.name, "--position-topic", positions, "--listen", testenv.FreeAddr(t)},
	}
}

func (r kafkaRoute) mirrorArgs() []string {
	return append([]string{"mirror", items.name, "--topic", r.output.name}, r.sharedArgs...)
}

func (r kafkaRoute) listenerArgs() []string {
	return append([]string{"listener", "--database", "bench", "--currency-topic", r.output.name}, r.sharedArgs...)
}
