package maxwell

import (
	"bytes"
	"encoding/json"
	"regexp"
	"slices"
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
	first := format.Change{Op: format.Insert, Time: 1700000000, XID: 81, HasXID: true, After: rowtest.Image(t, itemTable, 7, 1)}
	expect(t, encode(t, itemTable, nil, first).Value,
		`{"database":"shop","table":"item","type":"insert","ts":1700000000,"xid":81,"xoffset":0,"data":{"id":7,"qty":1}}`)
	last := format.Change{Op: format.Update, Time: 1700000000, XID: 81, HasXID: true, Index: 1, Last: true, After: rowtest.Image(t, itemTable, 7, 2), Before: first.After}
	m := encode(t, itemTable, nil, last)
	expect(t, m.Value,
		`{"database":"shop","table":"item","type":"update","ts":1700000000,"xid":81,"commit":true,"data":{"id":7,"qty":2},"old":{"qty":1}}`)
	expect(t, m.Key, `{"database":"shop","table":"item","pk.id":7}`)
	expect(t, []byte(m.Topic), "maxwell")
}

func TestEnvelope(t *testing.T) {
	full := format.Change{
		Op: format.Delete, Time: 5, Before: rowtest.Image(t, regionTable, 7, "eu", nil), XID: 81, HasXID: true, Index: 3,
		File: "bin.000002", Offset: 1234, GTID: "0-1-9", ServerID: 1, ThreadID: 12, HasThreadID: true,
		Query: []byte("DELETE \"😀\"\n"), SchemaID: 4, Comment: "why",
	}
	const data = `"data":{"id":7,"Region":"eu","note":null}}`
	const key = `"primary_key":["eu",7],"primary_key_columns":["Region","id"],`
	for name, c := range map[string]struct {
		options func(*setup)
		event   func(*format.Change)
		want    string
	}{
		"every field": {everyField, nil, `"query":"DELETE \"\uD83D\uDE00\"\n","type":"delete","ts":5,"xid":81,"xoffset":3,` +
			`"position":"bin.000002:1234","gtid":"0-1-9","server_id":1,"thread_id":12,"schema_id":4,` + key + data},
		"nothing known": {
			everyField, func(ev *format.Change) { ev.Query, ev.GTID, ev.HasXID, ev.HasThreadID = nil, "", false, false },
			`"type":"delete","ts":5,"xoffset":3,"position":"bin.000002:1234","gtid":null,"server_id":1,"schema_id":4,` + key + data,
		},
		"no commit info": {func(o *setup) { o.OutputCommitInfo = false }, func(ev *format.Change) { ev.Last = true }, `"type":"delete","ts":5,` + data},
		"no xoffset":     {func(o *setup) { o.OutputXOffset = false }, nil, `"type":"delete","ts":5,"xid":81,` + data},
		"camel case": {
			func(o *setup) { everyField(o); o.NamingStrategy, o.RowQueryMaxLength = CamelCase, 3 }, nil,
			`"query":"DEL","type":"delete","ts":5,"xid":81,"xoffset":3,"position":"bin.000002:1234","gtid":"0-1-9",` +
				`"serverId":1,"threadId":12,"schemaId":4,"primaryKey":["eu",7],"primaryKeyColumns":["Region","id"],` + data,
		},
		"bootstrap row": {
			everyField, func(ev *format.Change) { ev.Op, ev.Before, ev.After = format.SnapshotRow, nil, ev.Before },
			`"type":"bootstrap-insert","ts":5,"schema_id":4,"comment":"why",` + key + data,
		},
		"bootstrap start": {
			everyField, func(ev *format.Change) { ev.Op, ev.Before = format.SnapshotStart, nil },
			`"type":"bootstrap-start","ts":5,"comment":"why","primary_key":[null,null],"primary_key_columns":["Region","id"],"data":{}}`,
		},
		"bootstrap end": {
			everyField, func(ev *format.Change) { ev.Op, ev.Before, ev.Comment = format.SnapshotEnd, nil, "" },
			`"type":"bootstrap-complete","ts":5,"primary_key":[],"primary_key_columns":[],"data":{}}`,
		},
	} {
		t.Run(name, func(t *testing.T) {
			ev := full
			if c.event != nil {
				c.event(&ev)
			}
			expect(t, encode(t, regionTable, c.options, ev).Value, `{"database":"shop","table":"item",`+c.want)
		})
	}
}

func TestDataAndOld(t *testing.T) {
	type cells = []any
	var (
		noNulls   = func(o *setup) { o.OutputNulls = false }
		nullZero  = func(o *setup) { o.OutputNullZeroDates = true }
		excluding = func(names ...string) func(*setup) { return func(o *setup) { o.ExcludeColumns = names } }

		hidden = rowtest.ShopTable("t", nil, rowtest.IntColumn("id"), row.Column{Name: "!hidden!0", Type: mysql.MYSQL_TYPE_LONG, Hidden: true})
		snake  = rowtest.ShopTable("t", nil, rowtest.IntColumn("_unit__price_"), rowtest.IntColumn("a_é"))
		odd    = rowtest.ShopTable("t", nil,
			row.Column{Name: "day", Type: mysql.MYSQL_TYPE_DATE},
			row.Column{Name: "size", Type: mysql.MYSQL_TYPE_ENUM, Meta: 1, Labels: []string{"s"}, Charset: "utf8mb4"},
			row.Column{Name: "doc", Type: mysql.MYSQL_TYPE_JSON, Meta: 4})
		zeroDate, badEnum, jsonNull = []byte{0, 0, 0}, []byte{0}, []byte{2, 0, 0, 0, 4, 0}
	)
	for name, c := range map[string]struct {
		table     *row.Table
		options   func(*setup)
		data, old cells
		want      string
	}{
		"no difference":      {itemTable, nil, cells{7, 1}, cells{7, 1}, `{"id":7,"qty":1}`},
		"key change":         {itemTable, nil, cells{8, 1}, cells{7, 1}, `{"id":8,"qty":1},"old":{"id":7}`},
		"null to value":      {itemTable, nil, cells{7, 1}, cells{7, nil}, `{"id":7,"qty":1},"old":{"qty":null}`},
		"nulls off, to null": {itemTable, noNulls, cells{7, nil}, cells{7, 1}, `{"id":7},"old":{"qty":1}`},
		"nulls off, empty":   {itemTable, noNulls, cells{7, 1}, cells{7, nil}, `{"id":7,"qty":1},"old":{}`},
		"minimal":            {itemTable, nil, cells{rowtest.Absent{}, 2}, cells{7, rowtest.Absent{}}, `{"qty":2,"id":7}`},
		"minimal key change": {itemTable, nil, cells{8, rowtest.Absent{}}, cells{7, rowtest.Absent{}}, `{"id":8},"old":{"id":7}`},
		"minimal delete":     {itemTable, nil, cells{7, rowtest.Absent{}}, nil, `{"id":7}`},
		"excluded":           {itemTable, excluding("qty"), cells{7, 2}, cells{7, 1}, `{"id":7}`},
		"excluded by regex":  {itemTable, excluding("/i|q.*/", "IDs"), cells{7, 2}, nil, `{"id":7}`},
		"all excluded":       {itemTable, excluding("/(?!x).*/"), cells{7, 2}, nil, `{}`},
		"hidden":             {hidden, nil, cells{7, 2}, cells{7, 1}, `{"id":7}`},
		"same once decoded":  {logTable, nil, cells{"\xfe"}, cells{"\xff"}, "{\"line\":\"\uFFFD\"}"},
		"odd values":         {odd, nil, cells{zeroDate, badEnum, jsonNull}, nil, `{"day":"0000-00-00","size":null,"doc":null}`},
		"JSON null stays": {
			odd, func(o *setup) { noNulls(o); nullZero(o) }, cells{zeroDate, badEnum, jsonNull}, nil, `{"doc":null}`,
		},
		"one null to another": {
			odd, nullZero, cells{zeroDate, badEnum, jsonNull}, cells{nil, nil, nil}, `{"day":null,"size":null,"doc":null},"old":{"doc":null}`,
		},
		"camel case": {
			snake, func(o *setup) { o.NamingStrategy = CamelCase }, cells{1, 2}, cells{0, 2}, `{"unitPrice":1,"aÉ":2},"old":{"unitPrice":0}`,
		},
	} {
		t.Run(name, func(t *testing.T) {
			ev := format.Change{Op: format.Update, After: rowtest.Image(t, c.table, c.data...), Before: rowtest.Image(t, c.table, c.old...)}
			_, data, _ := bytes.Cut(encode(t, c.table, c.options, ev).Value, []byte(`"data":`))
			expect(t, data, c.want+"}")
		})
	}
}

func TestKeys(t *testing.T) {
	const uuid = `"_uuid":"[0-9a-f]{8}-[0-9a-f]{4}-4[0-9a-f]{3}-[89ab][0-9a-f]{3}-[0-9a-f]{12}"`
	keyed, missing := rowtest.Image(t, regionTable, 7, "eu", ""), &row.Table{Database: "shop", Name: "gone"}
	for name, c := range map[string]struct {
		table       *row.Table
		event       format.Change
		hash, array string
	}{
		"key order": {regionTable, format.Change{After: keyed}, `"item","pk.region":"eu","pk.id":7`, `"item",[{"region":"eu"},{"id":7}]`},
		"minimal": {
			itemTable, format.Change{Op: format.Update, After: rowtest.Image(t, itemTable, rowtest.Absent{}, 2), Before: rowtest.Image(t, itemTable, 7, rowtest.Absent{})},
			`"item","pk.id":7`, `"item",[{"id":7}]`,
		},
		"no key":        {logTable, format.Change{After: rowtest.Image(t, logTable, "x")}, `"log",UUID`, `"log",[]`},
		"start":         {itemTable, format.Change{Op: format.SnapshotStart}, `"item","pk.id":null`, `"item",[{"id":null}]`},
		"complete":      {itemTable, format.Change{Op: format.SnapshotEnd}, `"item",UUID`, `"item",[]`},
		"missing table": {missing, format.Change{Op: format.SnapshotStart}, `"gone",UUID`, `"gone",[]`},
	} {
		t.Run(name, func(t *testing.T) {
			// Neither option may touch the key.
			options := func(o *setup) { o.ExcludeColumns, o.NamingStrategy = []string{"id"}, CamelCase }
			key := encode(t, c.table, options, c.event).Key
			expect(t, regexp.MustCompile(uuid).ReplaceAll(key, []byte("UUID")), `{"database":"shop","table":`+c.hash+`}`)
			if again := encode(t, c.table, options, c.event).Key; strings.Contains(c.hash, "UUID") && bytes.Equal(key, again) {
				t.Errorf("the key %s came twice", key)
			}
			expect(t, encode(t, c.table, func(o *setup) { o.KeyFormat = KeyArray }, c.event).Key, `["shop",`+c.array+`]`)
		})
	}
}

func TestDeadLetter(t *testing.T) {
	var m format.Message
	ev := format.Change{Op: format.Update, After: rowtest.Image(t, regionTable, 7, "eu", "long")}
	if err := plan(t, regionTable, nil).EncodeDeadLetter(&ev, "dead.%{table}", into(&m)); err != nil {
		t.Fatal(err)
	}
	expect(t, m.Value, `{"database":"shop","table":"item","type":"update","reason":"RecordTooLargeException","data":{"Region":"eu","id":7}}`)
	expect(t, m.Key, `{"database":"shop","table":"item","pk.region":"eu","pk.id":7}`)
	expect(t, []byte(m.Topic), "dead.item")
	if !m.PartitionByKey {
		t.Error("a dead letter is not partitioned by its key")
	}
}

func TestUndecodableValueNamesItsColumn(t *testing.T) {
	table := rowtest.ShopTable("t", nil, row.Column{Name: "doc", Type: mysql.MYSQL_TYPE_JSON, Meta: 4})
	err := plan(t, table, nil).Encode(&format.Change{After: rowtest.Image(t, table, []byte{1, 0, 0, 0, 0x7f})}, into(new(format.Message)))
	if err == nil || !strings.Contains(err.Error(), `"doc"`) {
		t.Errorf("got %v", err)
	}
}

func TestPushTimestamp(t *testing.T) {
	for micros, want := range map[int64]string{17e14: "1700000000", 17e14 + 500000: "1700000000.5", 17e14 + 10: "1700000000.00001"} {
		expect(t, appendSeconds(nil, micros), want)
	}
	value := encode(t, itemTable, func(o *setup) { o.OutputPushTimestamp = true }, format.Change{Op: format.SnapshotStart}).Value
	if !regexp.MustCompile(`"ts":0,"push_ts":\d{10}(\.\d{1,6})?,"data"`).Match(value) {
		t.Errorf("got %s", value)
	}
}

func TestQueryIsCutBetweenCharacters(t *testing.T) {
	for limit, want := range []string{"é😀z", "é", "é", "é😀", "é😀z", "é😀z"} {
		expect(t, cutUTF16([]byte("é😀z"), limit), want)
	}
}

// Whatever the names and values, data with old laid over it is the row before.
func TestOldRestoresTheRow(t *testing.T) {
	var m format.Message
	rapid.Check(t, func(rt *rapid.T) {
		names := rapid.SliceOfNDistinct(rapid.String(), 1, 12, rapid.ID).Draw(rt, "names")
		value := rapid.OneOf(rapid.Just[any](nil), rapid.Just[any]("null"), rapid.StringN(0, 2, 8).AsAny())
		table := rowtest.ShopTable(names[0], []int{0})
		var before, after []any
		for _, name := range names {
			table.Columns = append(table.Columns, rowtest.TextColumn(name))
			before, after = append(before, value.Draw(rt, "before")), append(after, value.Draw(rt, "after"))
		}
		ev := format.Change{Op: format.Update, After: rowtest.Image(t, table, after...), Before: rowtest.Image(t, table, before...)}
		var got struct{ Data, Old map[string]any }
		if err := plan(t, table, everyField).Encode(&ev, into(&m)); err != nil || json.Unmarshal(m.Value, &got) != nil || !json.Valid(m.Key) {
			rt.Fatalf("%v: %s %s", err, m.Key, m.Value)
		}
		for i, name := range names {
			old, changed := got.Old[name]
			if got.Data[name] != after[i] || changed != (before[i] != after[i]) || changed && old != before[i] {
				rt.Fatalf("column %q: %s", name, m.Value)
			}
		}
	})
}

func TestNoAllocationPerRow(t *testing.T) {
	events := map[*row.Table]*format.Change{
		regionTable: {Op: format.Update, After: rowtest.Image(t, regionTable, 7, "eu", "new"), Before: rowtest.Image(t, regionTable, 7, "eu", "old")},
		logTable:    {Op: format.Insert, After: rowtest.Image(t, logTable, "x")},
	}
	for _, mode := range []PartitionBy{ByDatabase, ByPrimaryKey, ByColumn, ByTransactionID, ByRandom} {
		for table, ev := range events {
			ev.Query, ev.GTID = bytes.Repeat([]byte("long "), 50), "0-1-9"
			e := plan(t, table, func(o *setup) {
				everyField(o)
				o.OutputPushTimestamp, o.Topic, o.PartitionHash = true, "%{table}.%{type}", HashMurmur3
				o.PartitionBy, o.PartitionColumns, o.PartitionFallback = mode, []string{"note"}, ByPrimaryKey
			})
			rules, err := filter.Parse("exclude: shop.item.note = secret")
			if err != nil {
				t.Fatal(err)
			}
			rowFilter, emit := rules.Table(table), into(new(format.Message))
			allocations := testing.AllocsPerRun(100, func() {
				if ok, err := rowFilter.Match(ev); !ok || err != nil || e.Encode(ev, emit) != nil {
					t.Fatal("the row did not pass")
				}
			})
			if allocations != 0 {
				t.Errorf("%s by %s: %v allocations a row", table.Name, mode, allocations)
			}
		}
	}
}

// BenchmarkEncode goes from a raw image of eight columns to a message, and for
// scale gives ready-made values to encoding/json.
func BenchmarkEncode(b *testing.B) {
	table := rowtest.ShopTable("orders", []int{0}, rowtest.IntColumn("id"), rowtest.IntColumn("customer"), rowtest.IntColumn("qty"), rowtest.IntColumn("cents"),
		rowtest.TextColumn("sku"), rowtest.TextColumn("status"), rowtest.TextColumn("email"), rowtest.TextColumn("note"))
	cells := []any{1234567, 48213, 3, 129900, "SKU-000123-XL", "shipped", "someone@example.com", "Leave the parcel with a neighbour if nobody is at home."}
	decoder, err := row.NewDecoder(table)
	if err != nil {
		b.Fatal(err)
	}
	data, present := rowtest.Raw(cells...)
	before := rowtest.Image(b, table, append([]any{1234567, 48213, 2, 86600}, cells[4:]...)...)
	for _, ev := range []format.Change{{Op: format.Insert}, {Op: format.Update, Before: before}} {
		b.Run(typeNames[ev.Op], func(b *testing.B) {
			e, emit := plan(b, table, nil), into(new(format.Message))
			ev.After, ev.Time, ev.XID, ev.HasXID = new(row.Image), 1700000000, 81, true
			b.ReportAllocs()
			for b.Loop() {
				if _, err := decoder.Read(ev.After, data, present); err != nil || e.Encode(&ev, emit) != nil {
					b.Fatal("the row was not encoded")
				}
			}
		})
	}
	b.Run("insert by encoding-json", func(b *testing.B) {
		b.ReportAllocs()
		for b.Loop() {
			values := map[string]any{}
			for i, c := range table.Columns {
				values[c.Name] = cells[i]
			}
			message := map[string]any{"database": "shop", "table": "orders", "type": "insert", "ts": 1700000000, "xid": 81, "xoffset": 0, "data": values}
			if _, err := json.Marshal(message); err != nil {
				b.Fatal(err)
			}
		}
	})
}

func TestSmallerMessages(t *testing.T) {
	table := rowtest.ShopTable("t", []int{0}, rowtest.TextColumn("id"), rowtest.TextColumn("big_body"), rowtest.IntColumn("n"))
	long := strings.Repeat(`"`, 200) // 402 bytes as JSON
	ev := format.Change{Op: format.Update, After: rowtest.Image(t, table, long, "short", 2), Before: rowtest.Image(t, table, long, long, 1)}
	var got []string
	for smaller := range plan(t, table, func(o *setup) { o.NamingStrategy = CamelCase }).Smaller(&ev) {
		var m format.Message
		if err := smaller.Encode(&ev, into(&m)); err != nil {
			t.Fatal(err)
		}
		_, rest, _ := strings.Cut(string(m.Value), `\""`)
		got = append(got, rest)
	}
	want := []string{
		`,"bigBody":"short","n":2},"old":{"n":1},"omitted":{"data":[],"old":["bigBody"]}}`,
		`,"n":2},"old":{"n":1},"omitted":{"data":["bigBody"],"old":["bigBody"]}}`,
		`},"omitted":{"data":["bigBody","n"],"old":["bigBody","n"]}}`,
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}
