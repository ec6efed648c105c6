package decode

import (
	"encoding/json"
	"testing"
	"time"

	"github.com/go-mysql-org/go-mysql/mysql"

	"heaviside/binlog/row"
	"heaviside/test/rowtest"
)

type benchItem struct {
	ID      int64
	SKU     string
	Name    string
	Price   float64
	Qty     int32
	Active  bool
	Created time.Time
	Wait    time.Duration
}

// routes returns a function for each route, which decodes a key of two columns and a row of eight.
func routes(t testing.TB) map[string]func() error {
	shape := rowtest.ShopTable("item", []int{0, 4}, rowtest.IntColumn("id"), rowtest.TextColumn("sku"), rowtest.TextColumn("name"),
		row.Column{Name: "price", Type: mysql.MYSQL_TYPE_NEWDECIMAL, Meta: 4<<8 | 2}, rowtest.IntColumn("qty"), rowtest.IntColumn("active"),
		row.Column{Name: "created", Type: mysql.MYSQL_TYPE_DATETIME2}, row.Column{Name: "wait", Type: mysql.MYSQL_TYPE_TIME2})
	img := rowtest.Image(t, shape, 123456, "SKU-123456", "Oak table no. 123456", []byte{0x80 | 12, 50}, 6, 1,
		[]byte{0x99, 0xb2, 0xd2, 0x81, 0x40}, []byte{0x80, 0x10, 0x05})
	record, recordKey := recordOf(t, shape, img), []byte("[123456,6]")

	type key struct{ Qty, ID int }
	d := mustNew[key, benchItem](t)
	k, v := new(key), new(benchItem)
	return map[string]func() error{
		"image": func() error {
			*v = benchItem{}
			if err := d.ImageKey(shape, img, k); err != nil {
				return err
			}
			return d.Image(shape, img, v)
		},
		"record": func() error {
			if _, err := d.RecordKey(recordKey, record); err != nil {
				return err
			}
			return d.Record(record, v)
		},
	}
}

func TestOnlyTheStringsAreAllocated(t *testing.T) {
	for name, decode := range routes(t) {
		equal(t, name, testing.AllocsPerRun(100, func() { must(t, decode()) }), 2.0)
	}
}

func BenchmarkDecode(b *testing.B) {
	all := routes(b)
	// This is the nearest row that encoding/json accepts.
	standard := []byte(`{"active":true,"created":"2024-03-09T08:05:00Z","id":123456,"name":"Oak table no. 123456","price":12.50,"qty":6,"sku":"SKU-123456","wait":5}`)
	fromMySQL := []byte(`{"active":1,"created":"2024-03-09 08:05:00","id":123456,"name":"Oak table no. 123456","price":12.50,"qty":6,"sku":"SKU-123456","wait":5}`)
	all["encoding/json"] = func() error { return json.Unmarshal(standard, new(benchItem)) }
	all["JSON"] = func() error {
		_, err := JSON[benchItem](fromMySQL)
		return err
	}
	for name, decode := range all {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				if err := decode(); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
