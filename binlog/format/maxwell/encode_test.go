package maxwell

import (
	"bytes"
	"encoding/json"
	"regexp"
	"strings"
	"testing"

	"github.com/go-mysql-org/go-mysql/mysql"
	"pgregory.net/rapid"

	"heaviside/binlog/filter"
	"heaviside/binlog/format"
	"heaviside/binlog/row"
	"heaviside/test/rowtest"
)

func TestDefaultTransaction(t *testing.T) {
	inserted := rowtest.Image(t, itemTable, 7, 1)
	updated := rowtest.Image(t, itemTable, 7, 2)
	first := format.Change{Op: format.Insert, Time: 1700000000, XID: 81, HasXID: true, After: inserted}
	expect(t, encode(t, itemTable, nil, first).Value,
		`{"database":"shop","table":"item","type":"insert","ts":1700000000,"xid":81,"xoffset":0,"data":{"id":7,"qty":1}}`)
	last := format.Change{Op: format.Update, Time: 1700000000, XID: 81, HasXID: true, Index: 1, Last: true, Before: inserted, After: updated}
	message := encode(t, itemTable, nil, last)
	expect(t, message.Value,
		`{"database":"shop","table":"item","type":"update","ts":1700000000,"xid":81,"commit":true,"data":{"id":7,"qty":2},"old":{"qty":1}}`)
	expect(t, message.Key, `{"database":"shop","table":"item","pk.id":7}`)
	expect(t, []byte(message.Topic), "maxwell")
}

func TestEnvelope(t *testing.T) {
	full := format.Change{
		Op: format.Delete, Time: 5, Before: rowtest.Image(t, regionTable, 7, "eu", nil), XID: 81, HasXID: true, Index: 3,
		File: "bin.000002", Offset: 1234, GTID: "0-1-9", ServerID: 1, ThreadID: 12, HasThreadID: true,
		Query: []byte("DELETE \"😀\"\n"), SchemaID: 4, Comment: "why",
	}
	const data = `"data":{"id":7,"Region":"eu","note":null}}`
	const key = `"primary_key":["eu",7],"primary_key_columns":["Region","id"],`
	for name, test := range map[string]struct {
		options func(*testOptions)
		edit    func(*format.Change)
		want    string
	}{
		"every field": {enableEveryField, nil, `"query":"DELETE \"\uD83D\uDE00\"\n","type":"delete","ts":5,"xid":81,"xoffset":3,` +
			`"position":"bin.000002:1234","gtid":"0-1-9","server_id":1,"thread_id":12,"schema_id":4,` + key + data},
		"nothing known": {
			enableEveryField,
			func(change *format.Change) {
				change.Query = nil
				change.GTID = ""
				change.HasXID = false
				change.HasThreadID = false
			},
			`"type":"delete","ts":5,"xoffset":3,"position":"bin.000002:1234","gtid":null,"server_id":1,"schema_id":4,` + key + data,
		},
		"no commit info": {
			func(o *testOptions) { o.OutputCommitInfo = false }, func(change *format.Change) { change.Last = true },
			`"type":"delete","ts":5,` + data,
		},
		"no xoffset": {func(o *testOptions) { o.OutputXOffset = false }, nil, `"type":"delete","ts":5,"xid":81,` + data},
		"camel case": {
			func(o *testOptions) {
				enableEveryField(o)
				o.NamingStrategy = CamelCase
				o.RowQueryMaxLength = 3
			},
			nil,
			`"query":"DEL","type":"delete","ts":5,"xid":81,"xoffset":3,"position":"bin.000002:1234","gtid":"0-1-9",` +
				`"serverId":1,"threadId":12,"schemaId":4,"primaryKey":["eu",7],"primaryKeyColumns":["Region","id"],` + data,
		},
		"bootstrap row": {
			enableEveryField,
			func(change *format.Change) {
				change.Op = format.SnapshotRow
				change.After = change.Before
				change.Before = nil
			},
			`"type":"bootstrap-insert","ts":5,"schema_id":4,"comment":"why",` + key + data,
		},
		"bootstrap start": {
			enableEveryField,
			func(change *format.Change) {
				change.Op = format.SnapshotStart
				change.Before = nil
			},
			`"type":"bootstrap-start","ts":5,"comment":"why","primary_key":[null,null],"primary_key_columns":["Region","id"],"data":{}}`,
		},
		"bootstrap end": {
			enableEveryField,
			func(change *format.Change) {
				change.Op = format.SnapshotEnd
				change.Before = nil
				change.Comment = ""
			},
			`"type":"bootstrap-complete","ts":5,"primary_key":[],"primary_key_columns":[],"data":{}}`,
		},
	} {
		t.Run(name, func(t *testing.T) {
			change := full
			if test.edit != nil {
				test.edit(&change)
			}
			expect(t, encode(t, regionTable, test.options, change).Value, `{"database":"shop","table":"item",`+test.want)
		})
	}
}

func TestDataAndOld(t *testing.T) {
	var (
		noNulls   = func(o *testOptions) { o.OutputNulls = false }
		nullZero  = func(o *testOptions) { o.OutputNullZeroDates = true }
		excluding = func(names ...string) func(*testOptions) { return func(o *testOptions) { o.ExcludeColumns = names } }

		hidden = rowtest.ShopTable("t", nil, rowtest.IntColumn("id"),
			row.Column{Name: "!hidden!0", Type: mysql.MYSQL_TYPE_LONG, Hidden: true})
		snake = rowtest.ShopTable("t", nil, rowtest.IntColumn("_unit__price_"), rowtest.IntColumn("a_é"))
		odd   = rowtest.ShopTable("t", nil,
			row.Column{Name: "day", Type: mysql.MYSQL_TYPE_DATE},
			row.Column{Name: "size", Type: mysql.MYSQL_TYPE_ENUM, Meta: 1, Labels: []string{"s"}, Charset: "utf8mb4"},
			row.Column{Name: "doc", Type: mysql.MYSQL_TYPE_JSON, Meta: 4})

		// These are values as the binlog has them.
		zeroDate = []byte{0, 0, 0}
		badEnum  = []byte{0}
		jsonNull = []byte{2, 0, 0, 0, 4, 0}
	)
	for name, test := range map[string]struct {
		table     *row.Table
		options   func(*testOptions)
		data, old cells
		want      string
	}{
		"no difference":      {itemTable, nil, cells{7, 1}, cells{7, 1}, `{"id":7,"qty":1}`},
		"key change":         {itemTable, nil, cells{8, 1}, cells{7, 1}, `{"id":8,"qty":1},"old":{"id":7}`},
		"null to value":      {itemTable, nil, cells{7, 1}, cells{7, nil}, `{"id":7,"qty":1},"old":{"qty":null}`},
		"nulls off, to null": {itemTable, noNulls, cells{7, nil}, cells{7, 1}, `{"id":7},"old":{"qty":1}`},
		"nulls off, empty":   {itemTable, noNulls, cells{7, 1}, cells{7, nil}, `{"id":7,"qty":1},"old":{}`},
		"minimal":            {itemTable, nil, cells{absent, 2}, cells{7, absent}, `{"qty":2,"id":7}`},
		"minimal key change": {itemTable, nil, cells{8, absent}, cells{7, absent}, `{"id":8},"old":{"id":7}`},
		"minimal delete":     {itemTable, nil, cells{7, absent}, nil, `{"id":7}`},
		"excluded":           {itemTable, excluding("qty"), cells{7, 2}, cells{7, 1}, `{"id":7}`},
		"excluded by regex":  {itemTable, excluding("/i|q.*/", "IDs"), cells{7, 2}, nil, `{"id":7}`},
		"all excluded":       {itemTable, excluding("/(?!x).*/"), cells{7, 2}, nil, `{}`},
		"hidden":             {hidden, nil, cells{7, 2}, cells{7, 1}, `{"id":7}`},
		"same once decoded":  {logTable, nil, cells{"\xfe"}, cells{"\xff"}, "{\"line\":\"\uFFFD\"}"},
		"odd values":         {odd, nil, cells{zeroDate, badEnum, jsonNull}, nil, `{"day":"0000-00-00","size":null,"doc":null}`},
		"JSON null stays": {
			odd, func(o *testOptions) { noNulls(o); nullZero(o) }, cells{zeroDate, badEnum, jsonNull}, nil, `{"doc":null}`,
		},
		"one null to another": {
			odd, nullZero, cells{zeroDate, badEnum, jsonNull}, cells{nil, nil, nil}, `{"day":null,"size":null,"doc":null},"old":{"doc":null}`,
		},
		"camel case": {
			snake, func(o *testOptions) { o.NamingStrategy = CamelCase }, cells{1, 2}, cells{0, 2},
			`{"unitPrice":1,"aÉ":2},"old":{"unitPrice":0}`,
		},
	} {
		t.Run(name, func(t *testing.T) {
			change := update(t, test.table, test.old, test.data)
			_, data, _ := bytes.Cut(encode(t, test.table, test.options, change).Value, []byte(`"data":`))
			expect(t, data, test.want+"}")
		})
	}
}

func TestKeys(t *testing.T) {
	const uuid = `"_uuid":"[0-9a-f]{8}-[0-9a-f]{4}-4[0-9a-f]{3}-[89ab][0-9a-f]{3}-[0-9a-f]{12}"`
	keyed := rowtest.Image(t, regionTable, 7, "eu", "")
	missing := &row.Table{Database: "shop", Name: "gone"}
	for name, test := range map[string]struct {
		table       *row.Table
		change      format.Change
		hash, array string
	}{
		"key order": {regionTable, format.Change{After: keyed}, `"item","pk.region":"eu","pk.id":7`, `"item",[{"region":"eu"},{"id":7}]`},
		"minimal": {
			itemTable, update(t, itemTable, cells{7, absent}, cells{absent, 2}),
			`"item","pk.id":7`, `"item",[{"id":7}]`,
		},
		"no key":        {logTable, format.Change{After: rowtest.Image(t, logTable, "x")}, `"log",UUID`, `"log",[]`},
		"start":         {itemTable, format.Change{Op: format.SnapshotStart}, `"item","pk.id":null`, `"item",[{"id":null}]`},
		"complete":      {itemTable, format.Change{Op: format.SnapshotEnd}, `"item",UUID`, `"item",[]`},
		"missing table": {missing, format.Change{Op: format.SnapshotStart}, `"gone",UUID`, `"gone",[]`},
	} {
		t.Run(name, func(t *testing.T) {
			// Neither of these options may change the key.
			options := func(o *testOptions) {
				o.ExcludeColumns = []string{"id"}
				o.NamingStrategy = CamelCase
			}
			key := encode(t, test.table, options, test.change).Key
			expect(t, regexp.MustCompile(uuid).ReplaceAll(key, []byte("UUID")), `{"database":"shop","table":`+test.hash+`}`)
			if again := encode(t, test.table, options, test.change).Key; strings.Contains(test.hash, "UUID") && bytes.Equal(key, again) {
				t.Errorf("the key %s came twice", key)
			}
			expect(t, encode(t, test.table, func(o *testOptions) { o.KeyFormat = KeyArray }, test.change).Key, `["shop",`+test.array+`]`)
		})
	}
}

func TestUndecodableValueNamesItsColumn(t *testing.T) {
	table := rowtest.ShopTable("t", nil, row.Column{Name: "doc", Type: mysql.MYSQL_TYPE_JSON, Meta: 4})
	corrupt := rowtest.Image(t, table, []byte{1, 0, 0, 0, 0x7f})
	err := plan(t, table, nil).Encode(&format.Change{After: corrupt}, captureInto(new(format.Message)))
	if err == nil || !strings.Contains(err.Error(), `"doc"`) {
		t.Errorf("got %v", err)
	}
}

func TestPushTimestamp(t *testing.T) {
	for micros, want := range map[int64]string{17e14: "1700000000", 17e14 + 500000: "1700000000.5", 17e14 + 10: "1700000000.00001"} {
		expect(t, appendSeconds(nil, micros), want)
	}
	value := encode(t, itemTable, func(o *testOptions) { o.OutputPushTimestamp = true }, format.Change{Op: format.SnapshotStart}).Value
	if !regexp.MustCompile(`"ts":0,"push_ts":\d{10}(\.\d{1,6})?,"data"`).Match(value) {
		t.Errorf("got %s", value)
	}
}

func TestQueryIsTruncatedBetweenCharacters(t *testing.T) {
	for limit, want := range []string{"é😀z", "é", "é", "é😀", "é😀z", "é😀z"} {
		expect(t, truncateUTF16([]byte("é😀z"), limit), want)
	}
}

// For any names and values, "data" is the row after an update, and overwriting it with "old" gives the row before.
func TestOldRestoresTheRow(t *testing.T) {
	var message format.Message
	rapid.Check(t, func(rt *rapid.T) {
		names := rapid.SliceOfNDistinct(rapid.String(), 1, 12, rapid.ID).Draw(rt, "names")
		value := rapid.OneOf(rapid.Just[any](nil), rapid.Just[any]("null"), rapid.StringN(0, 2, 8).AsAny())
		table := rowtest.ShopTable(names[0], []int{0})
		var before, after []any
		for _, name := range names {
			table.Columns = append(table.Columns, rowtest.TextColumn(name))
			before = append(before, value.Draw(rt, "before"))
			after = append(after, value.Draw(rt, "after"))
		}
		change := update(t, table, before, after)
		var got struct{ Data, Old map[string]any }
		err := plan(t, table, enableEveryField).Encode(&change, captureInto(&message))
		if err != nil || json.Unmarshal(message.Value, &got) != nil || !json.Valid(message.Key) {
			rt.Fatalf("%v: %s %s", err, message.Key, message.Value)
		}
		for i, name := range names {
			old, inOld := got.Old[name]
			changed := before[i] != after[i]
			wrongOld := inOld && old != before[i]
			if got.Data[name] != after[i] || inOld != changed || wrongOld {
				rt.Fatalf("column %q: %s", name, message.Value)
			}
		}
	})
}

func TestNoAllocationPerRow(t *testing.T) {
	changes := map[*row.Table]*format.Change{
		regionTable: new(update(t, regionTable, cells{7, "eu", "old"}, cells{7, "eu", "new"})),
		logTable:    {Op: format.Insert, After: rowtest.Image(t, logTable, "x")},
	}
	for _, mode := range []PartitionBy{ByDatabase, ByPrimaryKey, ByColumn, ByTransactionID, ByRandom} {
		for table, change := range changes {
			change.Query = bytes.Repeat([]byte("long "), 50)
			change.GTID = "0-1-9"
			planned := plan(t, table, func(o *testOptions) {
				enableEveryField(o)
				o.OutputPushTimestamp = true
				o.Topic = "%{table}.%{type}"
				o.PartitionHash = HashMurmur3
				o.PartitionBy = mode
				o.PartitionColumns = []string{"note"}
				o.PartitionFallback = ByPrimaryKey
			})
			rules, err := filter.Parse("exclude: shop.item.note = secret")
			if err != nil {
				t.Fatal(err)
			}
			rowFilter := rules.Table(table)
			emit := captureInto(new(format.Message))
			allocations := testing.AllocsPerRun(100, func() {
				if ok, err := rowFilter.Match(change); !ok || err != nil || planned.Encode(change, emit) != nil {
					t.Fatal("the row did not pass")
				}
			})
			if allocations != 0 {
				t.Errorf("%s by %s: %v allocations a row", table.Name, mode, allocations)
			}
		}
	}
}

// BenchmarkEncode measures decoding a row of eight columns and writing its message.
// For comparison, it also measures encoding/json on values that are already decoded.
func BenchmarkEncode(b *testing.B) {
	table := rowtest.ShopTable("orders", []int{0},
		rowtest.IntColumn("id"), rowtest.IntColumn("customer"), rowtest.IntColumn("qty"), rowtest.IntColumn("cents"),
		rowtest.TextColumn("sku"), rowtest.TextColumn("status"), rowtest.TextColumn("email"), rowtest.TextColumn("note"))
	values := cells{
		1234567, 48213, 3, 129900,
		"SKU-000123-XL", "shipped", "someone@example.com", "Leave the parcel with a neighbour if nobody is at home.",
	}
	decoder, err := row.NewDecoder(table)
	if err != nil {
		b.Fatal(err)
	}
	data, present := rowtest.Raw(values...)
	before := rowtest.Image(b, table, append(cells{1234567, 48213, 2, 86600}, values[4:]...)...)
	for _, change := range []format.Change{{Op: format.Insert}, {Op: format.Update, Before: before}} {
		b.Run(typeNames[change.Op], func(b *testing.B) {
			planned := plan(b, table, nil)
			emit := captureInto(new(format.Message))
			change.After = new(row.Image)
			change.Time = 1700000000
			change.XID, change.HasXID = 81, true
			b.ReportAllocs()
			for b.Loop() {
				if _, err := decoder.Read(change.After, data, present); err != nil || planned.Encode(&change, emit) != nil {
					b.Fatal("the row was not encoded")
				}
			}
		})
	}
	b.Run("insert by encoding-json", func(b *testing.B) {
		b.ReportAllocs()
		for b.Loop() {
			fields := map[string]any{}
			for i, definition := range table.Columns {
				fields[definition.Name] = values[i]
			}
			message := map[string]any{
				"database": "shop", "table": "orders", "type": "insert", "ts": 1700000000, "xid": 81, "xoffset": 0, "data": fields,
			}
			if _, err := json.Marshal(message); err != nil {
				b.Fatal(err)
			}
		}
	})
}
