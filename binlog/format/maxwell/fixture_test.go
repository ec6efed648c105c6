package maxwell

import (
	"encoding/binary"
	"testing"

	"github.com/go-mysql-org/go-mysql/mysql"

	"heaviside/binlog/row"
)

func intColumn(name string) row.Column { return row.Column{Name: name, Type: mysql.MYSQL_TYPE_LONG} }

func textColumn(name string) row.Column {
	return row.Column{Name: name, Type: mysql.MYSQL_TYPE_VARCHAR, Meta: 200, Charset: "utf8mb4"}
}

func shopTable(name string, key []int, columns ...row.Column) *row.Table {
	return &row.Table{Database: "shop", Name: name, Columns: columns, PrimaryKey: key, Named: true}
}

var (
	itemTable = shopTable("item", []int{0}, intColumn("id"), intColumn("qty"))
	// regionTable has a key in another order than its columns.
	regionTable = shopTable("item", []int{1, 0}, intColumn("id"), textColumn("Region"), textColumn("note"))
	logTable    = shopTable("log", nil, textColumn("line"))
)

// absent marks a column that a partial image leaves out.
type absent struct{}

// rawRow encodes a binlog row image of ints, strings, raw cells, nil and absent.
func rawRow(cells ...any) (data, present []byte) {
	present = make([]byte, (len(cells)+7)/8)
	var nulls, values []byte
	logged := 0
	for i, cell := range cells {
		if _, skip := cell.(absent); skip {
			continue
		}
		present[i/8] |= 1 << (i % 8)
		if logged%8 == 0 {
			nulls = append(nulls, 0)
		}
		switch v := cell.(type) {
		case nil:
			nulls[logged/8] |= 1 << (logged % 8)
		case int:
			values = binary.LittleEndian.AppendUint32(values, uint32(v))
		case string:
			values = append(append(values, byte(len(v))), v...)
		case []byte:
			values = append(values, v...)
		}
		logged++
	}
	return append(nulls, values...), present
}

func image(tb testing.TB, table *row.Table, cells ...any) *row.Image {
	tb.Helper()
	if cells == nil {
		return nil
	}
	decoder, err := row.NewDecoder(table)
	if err != nil {
		tb.Fatal(err)
	}
	data, present := rawRow(cells...)
	img := new(row.Image)
	if rest, err := decoder.Read(img, data, present); err != nil || len(rest) > 0 {
		tb.Fatalf("read %v: %v, %d bytes left", cells, err, len(rest))
	}
	return img
}

func encoder(tb testing.TB, table *row.Table, change func(*Options)) *Encoder {
	tb.Helper()
	o := DefaultOptions()
	if change != nil {
		change(&o)
	}
	e, err := NewEncoder(table, &o)
	if err != nil {
		tb.Fatal(err)
	}
	return e
}

func encode(tb testing.TB, table *row.Table, change func(*Options), ev Event) *Message {
	tb.Helper()
	m := new(Message)
	if err := encoder(tb, table, change).Encode(m, &ev); err != nil {
		tb.Fatal(err)
	}
	return m
}

func expect(tb testing.TB, got []byte, want string) {
	tb.Helper()
	if string(got) != want {
		tb.Errorf("\n got %s\nwant %s", got, want)
	}
}

func everyField(o *Options) {
	o.OutputRowQuery, o.OutputBinlogPosition, o.OutputGTIDPosition = true, true, true
	o.OutputServerID, o.OutputThreadID, o.OutputSchemaID = true, true, true
	o.OutputPrimaryKeys, o.OutputPrimaryKeyColumns = true, true
}
