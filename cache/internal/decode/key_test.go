package decode

import (
	"encoding/json"
	"fmt"
	"testing"
	"time"

	"github.com/cockroachdb/apd/v3"
	"github.com/google/uuid"
	"pgregory.net/rapid"

	"heaviside/test/rowtest"
)

type lineKey struct{ Line, OrderID int }

func keyGives[K comparable](t *testing.T, key, record string, want K) {
	t.Helper()
	d := mustNew[K, struct{}](t)
	got, err := d.RecordKey([]byte(key), []byte(record))
	deleted, ok := d.DeletedKey([]byte(key))
	if err != nil || got != want || !ok || deleted != want {
		t.Errorf("%s gives %v, %v, and as a tombstone %v, %t; want %v", key, got, err, deleted, ok, want)
	}
}

func recordKeyError[K comparable](t *testing.T, key, record string) error {
	_, err := mustNew[K, struct{}](t).RecordKey([]byte(key), []byte(record))
	return err
}

func TestRecordKeys(t *testing.T) {
	keyGives(t, "7", "{}", 7)
	keyGives(t, "7.00", "{}", 7)
	keyGives(t, "18446744073709551615", "{}", ^uint64(0))
	for _, text := range []string{"", "007", "1E5", "null", `"a"`, "[1,2]"} {
		keyGives(t, text, "{}", text)
	}
	keyGives(t, "2024-03-09", "{}", time.Date(2024, 3, 9, 0, 0, 0, 0, time.UTC))
	keyGives(t, "08:00:00", "{}", 8*time.Hour)
	keyGives(t, "qwAAAAAAAAAAAAAAAAAAAQ==", "{}", uuid.UUID{0: 0xab, 15: 1})
	keyGives(t, "1234", "{}", [3]byte{0xd7, 0x6d, 0xf8})
	keyGives(t, "[1, 2]", "{}", [2]int{1, 2})
	keyGives(t, "[1,2]", `{"line":2,"order_id":1}`, lineKey{Line: 2, OrderID: 1})
	keyGives(t, "a<b", `{"sku":"a\u003cb"}`, struct{ SKU string }{"a<b"})

	refused(t, recordKeyError[int](t, "[1,2]", "{}"), "the key [1,2] does not fit key type int")
	refused(t, recordKeyError[int](t, "007", "{}"), "not a whole number")
	refused(t, recordKeyError[lineKey](t, "1", "{}"), "only one column")
	refused(t, recordKeyError[lineKey](t, "[1,2,3]", "{}"), "has 3 columns")
	refused(t, recordKeyError[lineKey](t, "[1,2]", `{"order_id":1,"n":2}`), "lineKey.Line", "(order_id, n)")
	refused(t, recordKeyError[lineKey](t, "[1,2]", `{"order_id":1,"n":2,"line":3}`), `"line", which is not in the primary key`)
}

func TestChangedKeyOrderIsRefusedUntilReset(t *testing.T) {
	d := mustNew[lineKey, struct{}](t)
	record := []byte(`{"order_id":1,"line":2}`)
	_, err := d.RecordKey([]byte("[1,2]"), record)
	must(t, err)
	_, err = d.RecordKey([]byte("[2,1]"), record)
	refused(t, err, "the primary key has changed")
	d.Reset()
	key, err := d.RecordKey([]byte("[2,1]"), record)
	must(t, err)
	equal(t, "key", key, lineKey{Line: 2, OrderID: 1})
}

// A compacted topic may begin with tombstones, and with keys whose values are equal and so do not show their order.
func TestKeyStructInAnyOrder(t *testing.T) {
	type key struct{ A, B, C int }
	rapid.Check(t, func(rt *rapid.T) {
		order := rapid.Permutation([]int{0, 1, 2}).Draw(rt, "primary key")
		d := mustNew[key, struct{}](t)
		got, want := map[key]bool{}, map[key]bool{}
		for range 12 {
			v := rapid.SliceOfN(rapid.IntRange(0, 2), 3, 3).Draw(rt, "values")
			text, _ := json.Marshal([]int{v[order[0]], v[order[1]], v[order[2]]})
			if rapid.Bool().Draw(rt, "tombstone") {
				delete(want, key{v[0], v[1], v[2]})
				if deleted, ok := d.DeletedKey(text); ok {
					delete(got, deleted)
				}
			} else {
				want[key{v[0], v[1], v[2]}] = true
				decoded, err := d.RecordKey(text, fmt.Appendf(nil, `{"a":%d,"b":%d,"c":%d}`, v[0], v[1], v[2]))
				if err != nil {
					rt.Fatal(err)
				}
				got[decoded] = true
			}
			if fmt.Sprint(got) != fmt.Sprint(want) {
				rt.Fatalf("the map is %v; want %v", got, want)
			}
		}
	})
}

func TestImageKeys(t *testing.T) {
	shape := table("line", "order_id", "row_end")
	shape.PrimaryKey = []int{1, 0, 2}
	shape.Columns[2].RowEnd = true

	key := lineKey{Line: 5}
	must(t, mustNew[lineKey, struct{}](t).ImageKey(shape, rowtest.Image(t, shape, rowtest.Absent{}, 1, 9), &key))
	equal(t, "from a partial image", key, lineKey{Line: 5, OrderID: 1})
	var array [2]int8
	must(t, mustNew[[2]int8, struct{}](t).ImageKey(shape, rowtest.Image(t, shape, 2, 1, 9), &array))
	equal(t, "array", array, [2]int8{1, 2})

	refused(t, mustNew[int, struct{}](t).Check(shape), "key type int does not fit the primary key (order_id, line)")
	refused(t, mustNew[struct{ A, Line int }, struct{}](t).Check(shape), "struct.A")
	refused(t, mustNew[struct{ LINE, Line int }, struct{}](t).Check(shape), `no field matches column "order_id"`)
	refused(t, mustNew[float32, struct{}](t).Check(table("id")), "rounding")
	refused(t, mustNew[int, struct{}](t).Check(rowtest.ShopTable("log", nil, rowtest.IntColumn("n"))), "no primary key")
}

func TestKeyTypesThatCannotWork(t *testing.T) {
	refused(t, newError[*int, struct{}](), "*int", "==")
	refused(t, newError[any, struct{}](), "==")
	refused(t, newError[struct{ Price apd.Decimal }, struct{}](), "use a string")
	refused(t, newError[struct{ a, b int }, struct{}](), "no exported field")
	refused(t, newError[struct{}, struct{}](), "0 parts")
}
