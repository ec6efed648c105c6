// Package rowtest builds tables and row images for tests that need no server.
package rowtest

import (
	"encoding/binary"
	"testing"

	"github.com/go-mysql-org/go-mysql/mysql"

	"heaviside/binlog/row"
)

// IntColumn returns an INT column.
func IntColumn(name string) row.Column { return row.Column{Name: name, Type: mysql.MYSQL_TYPE_LONG} }

// TextColumn returns a short VARCHAR column.
func TextColumn(name string) row.Column {
	return row.Column{Name: name, Type: mysql.MYSQL_TYPE_VARCHAR, Meta: 200, Charset: "utf8mb4"}
}

// ShopTable returns a table in the database "shop". key lists the indexes of the primary key's columns.
func ShopTable(name string, key []int, columns ...row.Column) *row.Table {
	return &row.Table{Database: "shop", Name: name, Columns: columns, PrimaryKey: key, Named: true}
}

// Absent stands for a column that a partial row image leaves out.
type Absent struct{}

// Raw encodes a row as the binlog does. A cell is an int, a string, raw bytes, nil or [Absent].
func Raw(cells ...any) (data, present []byte) {
	present = make([]byte, (len(cells)+7)/8)
	var nulls, values []byte
	logged := 0
	for i, cell := range cells {
		if _, skip := cell.(Absent); skip {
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

// Image returns a row of the table, from cells as [Raw] takes them. With no cells it returns nil.
func Image(tb testing.TB, table *row.Table, cells ...any) *row.Image {
	tb.Helper()
	if cells == nil {
		return nil
	}
	decoder, err := row.NewDecoder(table)
	if err != nil {
		tb.Fatal(err)
	}
	data, present := Raw(cells...)
	image := new(row.Image)
	rest, err := decoder.Read(image, data, present)
	if err != nil || len(rest) > 0 {
		tb.Fatalf("read %v: %v, %d bytes left", cells, err, len(rest))
	}
	return image
}
