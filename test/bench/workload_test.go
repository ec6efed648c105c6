//go:build peers

package bench

import (
	"bytes"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"os"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"heaviside/test/bench/peer"
	"heaviside/test/testenv"
)

// A workload is a backlog of writes in a server's binlog. Its rows are computed from their ids, so the output can be verified.
type workload struct {
	name string
	// dataName names the prepared MySQL data, which workloads can share.
	dataName string
	// size is the number of row changes at --scale 1.
	size int
	// batch is the number of rows in a transaction. Transactions write to the tables in turn.
	batch, tables int
	// passes, if not zero, makes the rows wide. The backlog is then that many updates of each row.
	passes int
	// snapshot asks for a snapshot of the table in place of its binlog.
	snapshot bool
	// withoutPeers is for a workload on which Heaviside is compared only with itself.
	withoutPeers bool
	// encoding, if it is set, has the tailer write Debezium's format. Its only peer is then a tuned Debezium.
	encoding encoding
}

var (
	narrow   = workload{name: "narrow", dataName: "narrow", size: 2_000_000, batch: 100, tables: 1}
	single   = workload{name: "single", dataName: "single", size: 500_000, batch: 1, tables: 1}
	wide     = workload{name: "wide", dataName: "wide", size: 400_000, batch: 100, tables: 1, passes: 10}
	snapshot = workload{name: "snapshot", dataName: "narrow", size: narrow.size, batch: 100, tables: 1, snapshot: true}
	tenth    = workload{name: "tenth", dataName: "tenth", size: narrow.size / 10, batch: 100, tables: 1, withoutPeers: true}
	tables   = workload{name: "tables", dataName: "tables", size: narrow.size / 2, batch: 100, tables: 1000, withoutPeers: true}
)

const (
	narrowColumns = `id BIGINT PRIMARY KEY, customer INT, email VARCHAR(80), status ENUM('new', 'paid', 'sent'),
		total DECIMAL(12,2), quantity SMALLINT, created DATETIME(3), note VARCHAR(100)`
	// narrowValues makes a row from its id.
	narrowValues = `id, id * 7919 % 100000, CONCAT('customer', id, '@example.com'), 1 + id % 3, id * 13.37, id % 50,
		TIMESTAMP'2024-03-09 08:05:00' + INTERVAL id * 1234567 MICROSECOND, CONCAT('Leave parcel ', id, ' next door')`

	wideColumns = narrowColumns + `, title VARCHAR(200), body TEXT, attributes JSON, price DECIMAL(18,4), tax DECIMAL(18,4),
		balance DECIMAL(30,10), weight DOUBLE, shipped DATE, changed TIMESTAMP(6) NULL, country CHAR(2), token VARCHAR(64), flags INT`
	wideValues = narrowValues + `, CONCAT('Café table no. ', id, ', "oak"'),
		CONCAT_WS(' ', REPEAT('Delivered in good order, and signed for at the door.\n', 8), SHA2(id, 512), SHA2(-id, 512)),
		JSON_OBJECT('sku', SHA1(id), 'tags', JSON_ARRAY('home', 'sale', id % 97), 'gift', id % 2 = 0,
			'size', JSON_OBJECT('width', id % 200, 'height', 72.5, 'unit', 'cm'), 'revision', 0),
		id * 1.0825, id * 0.19, id * 1234.5678901, id / 8, DATE'2024-01-01' + INTERVAL id % 365 DAY,
		FROM_UNIXTIME(1700000000 + id), 'DE', SHA2(id, 256), id % 256`
)

func (w workload) rows() int { return scaled(w.size) }

// preparedServer is a stock MySQL 8.4 server that holds a workload.
type preparedServer struct {
	*testenv.Server
	// from is where the backlog begins.
	from peer.Position
}

// prepare starts a server and loads the workload into it, unless an earlier run with --keep left the data.
func (w workload) prepare(t *testing.T) preparedServer {
	dir := resultsPath("mysql-" + w.dataName)
	data := filepath.Join(dir, "data")
	positionFile := filepath.Join(dir, "backlog.json") // written last, so it also shows that the data is complete
	if !*keep {
		t.Cleanup(func() { os.RemoveAll(dir) })
	}
	flags := []string{
		"--datadir=" + data, "--innodb-buffer-pool-size=1G", "--innodb-redo-log-capacity=256M", "--innodb-flush-log-at-trx-commit=0",
	}
	var db preparedServer
	if text, err := os.ReadFile(positionFile); err == nil {
		must(t, json.Unmarshal(text, &db.from))
		db.Server = testenv.MySQL(t, flags...)
		return db
	}
	// Move a fresh server's data to a folder that can outlast the test.
	db.Server = testenv.MySQL(t)
	db.Kill()
	must(t, os.RemoveAll(dir))
	must(t, os.CopyFS(data, os.DirFS(db.DataDir)))
	db.Start(t, flags...)
	db.from = w.load(t, db.Server)
	text, err := json.Marshal(db.from)
	must(t, err)
	must(t, os.WriteFile(positionFile, text, 0o600))
	return db
}

// create creates the workload's tables, named t0, t1 and so on, and a table of the numbers 1 to 100.
func (w workload) create(t *testing.T, db *testenv.Server) {
	db.Exec(t, `CREATE DATABASE bench; CREATE DATABASE scratch;
		CREATE TABLE scratch.numbers (n INT PRIMARY KEY);
		INSERT INTO scratch.numbers WITH RECURSIVE s(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM s WHERE n < 100) SELECT n FROM s`)
	columns := narrowColumns
	if w.passes > 0 {
		columns = wideColumns
	}
	for i := range w.tables {
		db.Exec(t, fmt.Sprintf("CREATE TABLE bench.t%d (%s)", i, columns))
	}
}

// insert writes the rows with ids from first+1 to last, in one transaction for each batch.
func (w workload) insert(t *testing.T, db *testenv.Server, first, last int) {
	values := narrowValues
	if w.passes > 0 {
		values = wideValues
	}
	var script []byte
	for id := first; id < last; id += w.batch {
		source := fmt.Sprintf("SELECT %d + n AS id FROM scratch.numbers WHERE n <= %d ORDER BY n", id, w.batch)
		if w.batch == 1 {
			source = fmt.Sprintf("SELECT %d AS id", id+1)
		}
		script = fmt.Appendf(script, "INSERT INTO bench.t%d SELECT %s FROM (%s) ids;", id/w.batch%w.tables, values, source)
		if len(script) > 1<<15 || id+w.batch >= last {
			db.Exec(t, string(script))
			script = script[:0]
		}
	}
}

// load writes the backlog, and returns the position at which it begins.
func (w workload) load(t *testing.T, db *testenv.Server) peer.Position {
	w.create(t, db)
	from := peer.End(t, db)
	ids := w.rows() / max(w.passes, 1)
	w.insert(t, db, 0, ids)
	if w.passes > 0 {
		from = peer.End(t, db)
		for i := 0; i < w.rows(); i += w.batch {
			db.Exec(t, fmt.Sprintf(`UPDATE bench.t0 SET customer = customer + 1, balance = balance - price,
				attributes = JSON_SET(attributes, '$.revision', %d) WHERE id BETWEEN %d AND %d`, i/ids+1, i%ids+1, i%ids+w.batch))
		}
	}
	// The server is stopped with SIGKILL, and must find all of this data at its next start.
	db.Exec(t, "FLUSH LOGS")
	return from
}

// checkedColumns are the columns whose JSON is the same from every contestant.
var checkedColumns = [][]byte{[]byte(`"id":`), []byte(`"customer":`), []byte(`"email":`), []byte(`"quantity":`), []byte(`"note":`)}

// appendRow appends the expected values of the checked columns, for the i-th row of the backlog.
func (w workload) appendRow(dst []byte, i int) []byte {
	id := int64(i + 1)
	var updates int64
	if w.passes > 0 {
		ids := w.rows() / w.passes
		id = int64(i%ids + 1)
		updates = int64(i/ids + 1)
	}
	dst = strconv.AppendInt(dst, id, 10)
	dst = strconv.AppendInt(dst, id*7919%100000+updates, 10)
	dst = strconv.AppendInt(append(dst, `"customer`...), id, 10)
	dst = strconv.AppendInt(append(dst, `@example.com"`...), id%50, 10)
	dst = strconv.AppendInt(append(dst, `"Leave parcel `...), id, 10)
	return append(dst, ` next door"`...)
}

// A rowReader appends the values of the checked columns from a message. It reports false for one that holds no row of a workload.
type rowReader func(dst, message []byte) ([]byte, bool)

// appendMessage is the rowReader of JSON, in Maxwell's or Debezium's format.
func appendMessage(dst, message []byte) ([]byte, bool) {
	_, rest, found := bytes.Cut(message, []byte(`"data":{`))
	if !found {
		_, rest, _ = bytes.Cut(message, []byte(`"after":{`))
	}
	for _, name := range checkedColumns {
		_, rest, found = bytes.Cut(rest, name)
		if !found {
			return dst, false
		}
		dst = append(dst, rest[:max(bytes.IndexAny(rest, ",}"), 0)]...)
	}
	return dst, true
}

// addToChecksum makes a checksum that depends on the order of the rows, except for a snapshot, which several readers may share.
func (w workload) addToChecksum(checksum uint32, row []byte) uint32 {
	if w.snapshot {
		return checksum + crc32.ChecksumIEEE(row)
	}
	return crc32.Update(checksum, crc32.IEEETable, row)
}

// verify checks that the job's topic holds a prefix of the backlog, in order, of at least atLeast rows.
func (w workload) verify(t *testing.T, j job, atLeast int) {
	readRow := appendMessage
	if j.encoding == avroBinary {
		readRow = avroRowReader(t, j.registry)
	}
	var got, want uint32
	var count int
	var row []byte
	j.output.eachCommitted(t, func(record *kgo.Record) {
		var isRow bool
		row, isRow = readRow(row[:0], record.Value)
		if !isRow {
			return
		}
		got = w.addToChecksum(got, row)
		row = w.appendRow(row[:0], count)
		want = w.addToChecksum(want, row)
		count++
	})
	atMost := max(w.rows(), atLeast)
	if count < atLeast || count > atMost || got != want {
		t.Fatalf("%d rows with checksum %08x; want %d to %d with %08x", count, got, atLeast, atMost, want)
	}
}
