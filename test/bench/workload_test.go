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

// A workload is a server's history, and so the messages that it must give.
type workload struct {
	name string
	// data names the prepared server, which workloads can share.
	data string
	size int
	// batch is the rows in a transaction. Transactions take the tables in turn.
	batch, tables int
	// passes, if not zero, makes the rows wide, and the backlog that many updates of each.
	passes   int
	snapshot bool
	// alone leaves the peers out.
	alone bool
}

var (
	narrow   = workload{name: "narrow", data: "narrow", size: 2_000_000, batch: 100, tables: 1}
	single   = workload{name: "single", data: "single", size: 500_000, batch: 1, tables: 1}
	wide     = workload{name: "wide", data: "wide", size: 400_000, batch: 100, tables: 1, passes: 10}
	snapshot = workload{name: "snapshot", data: "narrow", size: narrow.size, batch: 100, tables: 1, snapshot: true}
	tenth    = workload{name: "tenth", data: "tenth", size: narrow.size / 10, batch: 100, tables: 1, alone: true}
	tables   = workload{name: "tables", data: "tables", size: narrow.size / 2, batch: 100, tables: 1000, alone: true}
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

// prepared is a stock MySQL 8.4 server that holds a workload.
type prepared struct {
	*testenv.Server
	// from is where the backlog begins.
	from peer.Position
}

// prepare loads the workload, unless an earlier command kept it.
func (w workload) prepare(t *testing.T) prepared {
	dir := folder("mysql-" + w.data)
	data, note := filepath.Join(dir, "data"), filepath.Join(dir, "backlog.json")
	if !*keep {
		t.Cleanup(func() { os.RemoveAll(dir) })
	}
	flags := []string{"--datadir=" + data, "--innodb-buffer-pool-size=1G", "--innodb-redo-log-capacity=256M", "--innodb-flush-log-at-trx-commit=0"}
	var db prepared
	if text, err := os.ReadFile(note); err == nil {
		check(t, json.Unmarshal(text, &db.from))
		db.Server = testenv.MySQL(t, flags...)
	} else {
		db.Server = testenv.MySQL(t)
		db.Kill()
		check(t, os.RemoveAll(dir))
		check(t, os.CopyFS(data, os.DirFS(db.DataDir)))
		db.Start(t, flags...)
		db.from = w.load(t, db.Server)
		text, err = json.Marshal(db.from)
		check(t, err)
		check(t, os.WriteFile(note, text, 0o600))
	}
	return db
}

// create makes the workload's tables, t0 and on, and a table of the numbers 1 to 100.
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

// insert writes the rows after the id first, up to last, a transaction for each batch.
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

func (w workload) load(t *testing.T, db *testenv.Server) peer.Position {
	w.create(t, db)
	from, ids := peer.End(t, db), w.rows()/max(w.passes, 1)
	w.insert(t, db, 0, ids)
	if w.passes > 0 {
		from = peer.End(t, db)
		for i := 0; i < w.rows(); i += w.batch {
			db.Exec(t, fmt.Sprintf(`UPDATE bench.t0 SET customer = customer + 1, balance = balance - price,
				attributes = JSON_SET(attributes, '$.revision', %d) WHERE id BETWEEN %d AND %d`, i/ids+1, i%ids+1, i%ids+w.batch))
		}
	}
	// The server ends by SIGKILL, and must find all of this at its next start.
	db.Exec(t, "FLUSH LOGS")
	return from
}

// checkedColumns are those that every contestant spells alike.
var checkedColumns = [][]byte{[]byte(`"id":`), []byte(`"customer":`), []byte(`"email":`), []byte(`"quantity":`), []byte(`"note":`)}

// appendRow appends the checked columns of the backlog's row i.
func (w workload) appendRow(dst []byte, i int) []byte {
	id, updates := int64(i+1), int64(0)
	if w.passes > 0 {
		ids := w.rows() / w.passes
		id, updates = int64(i%ids+1), int64(i/ids+1)
	}
	dst = strconv.AppendInt(dst, id, 10)
	dst = strconv.AppendInt(dst, id*7919%100000+updates, 10)
	dst = strconv.AppendInt(append(dst, `"customer`...), id, 10)
	dst = strconv.AppendInt(append(dst, `@example.com"`...), id%50, 10)
	dst = strconv.AppendInt(append(dst, `"Leave parcel `...), id, 10)
	return append(dst, ` next door"`...)
}

// appendMessage appends the same columns from a message of Maxwell's or
// Debezium's form. It reports false for one that holds no row of a workload.
func appendMessage(dst, message []byte) ([]byte, bool) {
	_, rest, found := bytes.Cut(message, []byte(`"data":{`))
	if !found {
		_, rest, _ = bytes.Cut(message, []byte(`"after":{`))
	}
	for _, name := range checkedColumns {
		if _, rest, found = bytes.Cut(rest, name); !found {
			return dst, false
		}
		dst = append(dst, rest[:max(bytes.IndexAny(rest, ",}"), 0)]...)
	}
	return dst, true
}

// verify checks that the topic holds the backlog's first rows, in order, and at least so many.
func (w workload) verify(t *testing.T, output *topic, atLeast int) {
	var got, want uint32
	var n int
	var row []byte
	output.each(t, func(r *kgo.Record) {
		var ok bool
		if row, ok = appendMessage(row[:0], r.Value); ok {
			got = crc32.Update(got, crc32.IEEETable, row)
			row = w.appendRow(row[:0], n)
			want = crc32.Update(want, crc32.IEEETable, row)
			n++
		}
	})
	if most := max(w.rows(), atLeast); n < atLeast || n > most || got != want {
		t.Fatalf("%d rows with checksum %08x; want %d to %d with %08x", n, got, atLeast, most, want)
	}
}
