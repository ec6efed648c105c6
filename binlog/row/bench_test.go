package row

import (
	"encoding/json"
	"slices"
	"testing"
	"time"

	"github.com/go-mysql-org/go-mysql/replication"

	"heaviside/test/testenv"
)

// ordersScript writes a thousand rows of a typical table.
const ordersScript = `
	CREATE TABLE t (id BIGINT UNSIGNED PRIMARY KEY, customer INT, email VARCHAR(80), status ENUM('new', 'paid', 'sent'),
		total DECIMAL(12,2), weight DOUBLE, created DATETIME(3), note TEXT);
	CREATE VIEW digits AS SELECT 0 d UNION SELECT 1 UNION SELECT 2 UNION SELECT 3 UNION SELECT 4
		UNION SELECT 5 UNION SELECT 6 UNION SELECT 7 UNION SELECT 8 UNION SELECT 9;
	INSERT INTO t
	SELECT 1000000 + n, n * 7919 % 100000, CONCAT('customer', n, '@example.com'), 1 + n % 3, n * 13.37, n / 8,
		'2024-03-09 08:05:00' + INTERVAL n * 1234567 MICROSECOND, CONCAT('Leave parcel ', n, ' at the café next door, please')
	FROM (SELECT 1 + a.d + 10 * b.d + 100 * c.d AS n FROM digits a, digits b, digits c) s ORDER BY n`

// rowWriter writes rows as objects, the way a message encoder does.
type rowWriter struct {
	names [][]byte
	img   Image
	out   []byte
}

func newRowWriter(table *Table) *rowWriter {
	writer := &rowWriter{}
	for _, column := range table.Columns {
		writer.names = append(writer.names, append(AppendString([]byte{','}, column.Name), ':'))
	}
	writer.names[0][0] = '{'
	return writer
}

// write replaces w.out by the JSON of w.img.
func (w *rowWriter) write() (err error) {
	w.out = w.out[:0]
	for i, name := range w.names {
		w.out, err = w.img.AppendJSON(append(w.out, name...), i)
		if err != nil {
			return err
		}
	}
	w.out = append(w.out, '}')
	return nil
}

// eachRow reads inserted rows into w.img and calls visit for each.
func (w *rowWriter) eachRow(decoder *Decoder, events []rowsEvent, visit func() error) (err error) {
	for _, event := range events {
		for rest := event.rows; len(rest) > 0; {
			rest, err = decoder.Read(&w.img, rest, event.present)
			if err != nil {
				return err
			}
			if err := visit(); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s *server) testNoAllocation(t *testing.T) {
	events := s.run(t, ordersScript+`; TRUNCATE t;
		ALTER TABLE t ADD a TINYINT DEFAULT -1, ADD b BIT(9) DEFAULT 3, ADD c YEAR DEFAULT 2000, ADD d FLOAT DEFAULT 1e-9,
			ADD e DECIMAL(65,30) DEFAULT 0.00000001, ADD f DATE DEFAULT '2024-01-02', ADD g TIME(2) DEFAULT '-1:00',
			ADD h TIMESTAMP(6) DEFAULT NOW(6), ADD i SET('x', 'y') DEFAULT 'x,y', ADD j CHAR(9) DEFAULT '"', ADD k JSON,
			ADD l VARCHAR(9) CHARACTER SET latin1 DEFAULT 'é', ADD m VARBINARY(9) DEFAULT 'x', ADD n BINARY(16) DEFAULT 'x';
		INSERT INTO t (id, customer, email, status, total, weight, created, note, k)
		VALUES (1, 2, 'a', 'new', 1.5, 0.1, NOW(), '😀\n', '{"a": [1, 2.5, "x"]}')`)
	events = events[len(events)-1:]
	table, err := ParseTableMap(events[0].tableMap, s.mariadb())
	check(t, err)
	if !table.Named {
		complete(table, s.describe(t)[0])
	}
	decoder, err := NewDecoder(table)
	check(t, err)
	selected, err := NewSelectDecoder(s.describe(t)[0])
	check(t, err)
	_, cells := s.selectRows(t, selected.table, "")
	writer := newRowWriter(table)
	if n := testing.AllocsPerRun(200, func() { check(t, writer.eachRow(decoder, events, writer.write)) }); n != 0 {
		t.Errorf("%v allocations for a binlog row", n)
	}
	writer.names = slices.Delete(writer.names, len(writer.names)-4, len(writer.names)) // up to the UTF-8 text
	writeSelected := func() {
		selected.Read(&writer.img, cells[0])
		check(t, writer.write())
	}
	if n := testing.AllocsPerRun(200, writeSelected); n != 0 {
		t.Errorf("%v allocations for a selected row", n)
	}
}

// BenchmarkRows times the same rows from MySQL on each path. The last result is for the usual way, with
// go-mysql's parser, a map and encoding/json, and says how many times slower that is than this package.
func BenchmarkRows(b *testing.B) {
	const rows = 1000
	s := startServer(b, testenv.MySQL84)
	events := s.run(b, ordersScript)
	table, err := ParseTableMap(events[0].tableMap, false)
	check(b, err)
	decoder, err := NewDecoder(table)
	check(b, err)
	selected, err := NewSelectDecoder(s.describe(b)[0])
	check(b, err)
	_, cells := s.selectRows(b, selected.table, "")
	writer := newRowWriter(table)
	parser := replication.NewBinlogParser()
	for _, e := range []*replication.BinlogEvent{s.format, events[0].mapEvent} {
		_, err = parser.Parse(e.RawData)
		check(b, err)
	}

	run := func(name string, ours *time.Duration, pass func() error) (perPass time.Duration) {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				check(b, pass())
			}
			perPass = b.Elapsed() / time.Duration(b.N)
			b.ReportMetric(float64(perPass)/rows, "ns/row")
			if ours != nil {
				b.ReportMetric(float64(perPass)/float64(*ours), "x-slower")
			}
		})
		return perPass
	}
	run("split", nil, func() error { return writer.eachRow(decoder, events, func() error { return nil }) })
	ours := run("binlog", nil, func() error { return writer.eachRow(decoder, events, writer.write) })
	run("snapshot", nil, func() (err error) {
		for i := 0; i < len(cells) && err == nil; i++ {
			selected.Read(&writer.img, cells[i])
			err = writer.write()
		}
		return err
	})
	run("go-mysql+map+json", &ours, func() error { return marshalRows(parser, table, events) })
}

func marshalRows(parser *replication.BinlogParser, table *Table, events []rowsEvent) error {
	for _, event := range events {
		// The parser forgets the table after a statement's last event.
		if _, err := parser.Parse(event.mapEvent.RawData); err != nil {
			return err
		}
		parsed, err := parser.Parse(event.event.RawData)
		if err != nil {
			return err
		}
		for _, values := range parsed.Event.(*replication.RowsEvent).Rows {
			data := make(map[string]any, len(values))
			for i, v := range values {
				data[table.Columns[i].Name] = v
			}
			if _, err := json.Marshal(data); err != nil {
				return err
			}
		}
	}
	return nil
}
