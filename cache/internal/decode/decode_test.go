package decode

import (
	"encoding/json"
	"fmt"
	"testing"
	"time"

	"github.com/go-mysql-org/go-mysql/mysql"

	"heaviside/binlog/row"
	"heaviside/test/rowtest"
)

// table returns a table of INT columns, whose key is the first.
func table(names ...string) *row.Table {
	var columns []row.Column
	for _, name := range names {
		columns = append(columns, rowtest.IntColumn(name))
	}
	return rowtest.ShopTable("item", []int{0}, columns...)
}

// byBothRoutes checks that a row gives want, as an image and as a record.
func byBothRoutes[V any](t *testing.T, want V, shape *row.Table, cells ...any) {
	t.Helper()
	d := mustNew[int, V](t)
	img := rowtest.Image(t, shape, cells...)
	var fromImage, fromRecord V
	must(t, d.Image(shape, img, &fromImage))
	equal(t, "image", fromImage, want)
	must(t, d.Record(recordOf(t, shape, img), &fromRecord))
	equal(t, "record", fromRecord, want)
}

func newError[K comparable, V any]() error {
	_, err := New[K, V]()
	return err
}

type Base struct {
	ID     string
	UserID int
	*Base
}

func TestFieldsMatchColumns(t *testing.T) {
	type item struct {
		Base
		ID      int
		A       int `db:"Tagged" json:"other"`
		B       int `json:"camelCase,omitempty"`
		Other   int `json:"-"`
		Hash    int `json:"-" db:"secret"`
		Skipped int `db:"-"`
		RowID   int
		private int
	}
	shape := table("id", "user_id", "tagged", "other", "camel_case", "secret", "skipped", "row_id", "rowid", "private")
	want := item{Base: Base{UserID: 2}, ID: 1, A: 3, B: 5, Other: 4, Hash: 6, RowID: 9, private: 0}
	byBothRoutes(t, want, shape, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10)
	byBothRoutes(t, &want, shape, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10)
	byBothRoutes(t, struct{}{}, table("id"), 1)
	byBothRoutes(t, map[string]any{"id": int64(1), "n": nil}, table("id", "n"), 1, nil)

	refused(t, mustNew[int, struct{ RowID int }](t).Check(table("row_id", "r_owid")), `both column "row_id" and column "r_owid"`)
}

func TestTypesThatCannotBeFilled(t *testing.T) {
	refused(t, newError[int, string](), "row type string", "must be a struct")
	refused(t, newError[int, time.Time](), "must be a struct")
	refused(t, newError[int, struct{ id int }](), "no exported field")
	refused(t, newError[int, struct{ Done chan int }](), "struct.Done", "chan int", `db:"-"`)
	refused(t, newError[int, struct{ P **int }](), "pointer to a pointer")
	refused(t, newError[int, struct {
		A string `db:",json,text"`
	}](), "json beside")
	refused(t, newError[int, struct {
		A int `db:",nulzero"`
	}](), `"nulzero"`)
	refused(t, newError[int, struct {
		A []byte `db:",text,binary"`
	}](), "both")
	refused(t, newError[int, struct {
		a int `db:"a"`
	}](), "not exported")
}

func TestCheckRefusesWhatARecordWouldReadDifferently(t *testing.T) {
	with := func(column row.Column) *row.Table {
		column.Name = "c"
		return rowtest.ShopTable("item", []int{0}, rowtest.IntColumn("id"), column)
	}
	text := with(rowtest.TextColumn(""))
	binary := with(row.Column{Type: mysql.MYSQL_TYPE_VARCHAR, Meta: 8, Charset: "binary"})
	set := with(row.Column{Type: mysql.MYSQL_TYPE_SET, Meta: 1})
	refused(t, mustNew[int, struct{ C string }](t).Check(binary), `column "c", of type bytes`, "struct.C (string)", `db:",binary"`)
	refused(t, mustNew[int, struct{ C string }](t).Check(set), "[]string")
	refused(t, mustNew[int, struct{ C []byte }](t).Check(text), `db:",text"`)
	refused(t, mustNew[int, struct{ C json.RawMessage }](t).Check(text), `db:",text"`)
	refused(t, mustNew[int, struct{ C time.Time }](t).Check(table("c")), "use a number")
}

func TestFieldWithoutAColumn(t *testing.T) {
	type item struct {
		Qty   int
		Note  *int
		Nmae  *int
		Later int `db:",optional"`
	}
	d := mustNew[int, item](t)
	refused(t, d.Check(table("qty", "note", "name")), "item.Nmae", "(qty, note, name)")
	must(t, d.Check(table("qty", "note", "nmae")))
	hidden := table("qty", "note", "nmae")
	hidden.Columns[2].Hidden = true
	refused(t, d.Check(hidden), "item.Nmae", "(qty, note)")

	equal(t, "unmatched before any record", d.Unmatched(), []string(nil))
	var got item
	must(t, d.Record([]byte(`{"qty":1,"note":2,"name":3}`), &got))
	equal(t, "unmatched", d.Unmatched(), []string{"item.Nmae"})
	must(t, d.Record([]byte(`{"qty":4}`), &got))
	equal(t, "a record without its NULLs", got, item{Qty: 4})
	equal(t, "unmatched", d.Unmatched(), []string{"item.Note", "item.Nmae"})
	refused(t, d.Record([]byte(`{"note":2}`), &got), "item.Qty (int), which cannot be NULL", "(note)")
}

func TestMalformedRecords(t *testing.T) {
	d := mustNew[int, map[string]any](t)
	for _, record := range []string{"", "7", "[1]", "null", `{"a":1`, `{"a":}`, `{"a":1}x`, `{"a":1}{}`, `{"a":01}`, `{"a":1,}`} {
		refused(t, d.Record([]byte(record), new(map[string]any)), "not a row in JSON")
	}
	var got map[string]any
	must(t, d.Record([]byte(" { \"\\u0061\" : 1 , \"b\" : \"x\" }\n"), &got))
	equal(t, "white space", got, map[string]any{"a": int64(1), "b": "x"})
}

func TestPartialImageLeavesTheOldRowAlone(t *testing.T) {
	type counts struct{ Sold, Kept int }
	type item struct {
		*counts
		Qty  *int
		Tags []string
		Size map[string]int
		Body []byte `db:",text"`
	}
	shape := table("sold", "kept", "qty")
	shape.Columns = append(shape.Columns, rowtest.TextColumn("tags"), rowtest.TextColumn("size"), rowtest.TextColumn("body"))
	first := rowtest.Image(t, shape, 1, 2, 3, `["a"]`, `{"w":1}`, "x")
	second := rowtest.Image(t, shape, 10, rowtest.Absent{}, 30, `["b"]`, `{"h":2}`, "y")

	d := mustNew[int, *item](t)
	var old *item
	must(t, d.Image(shape, first, &old))
	updated := old
	must(t, d.Image(shape, second, &updated))
	equal(t, "old", old, &item{&counts{1, 2}, new(3), []string{"a"}, map[string]int{"w": 1}, []byte("x")})
	equal(t, "updated", updated, &item{&counts{10, 2}, new(30), []string{"b"}, map[string]int{"h": 2}, []byte("y")})

	maps := mustNew[int, map[string]any](t)
	var oldMap map[string]any
	must(t, maps.Image(shape, first, &oldMap))
	updatedMap := oldMap
	must(t, maps.Image(shape, second, &updatedMap))
	equal(t, "maps", []any{oldMap["sold"], updatedMap["sold"], updatedMap["kept"]}, []any{int64(1), int64(10), int64(2)})
}

func TestPlansAreBounded(t *testing.T) {
	d := mustNew[int, struct{ ID int }](t)
	for i := range 3 * maxPlans {
		var got struct{ ID int }
		must(t, d.Check(table("id")))
		must(t, d.Record(fmt.Appendf(nil, `{"c%d":0,"id":%[1]d}`, i), &got))
		equal(t, "id", got.ID, i)
	}
	if len(d.shapes) > maxPlans || len(d.records.plans) > maxPlans {
		t.Errorf("%d shapes and %d record plans are kept", len(d.shapes), len(d.records.plans))
	}
}
