package maxwell

import (
	"bytes"
	"encoding/json"
	"regexp"
	"strings"
	"testing"

	"github.com/go-mysql-org/go-mysql/mysql"
	"pgregory.net/rapid"

	"heaviside/binlog/row"
)

func TestDefaultTransaction(t *testing.T) {
	first := Event{Type: Insert, Time: 1700000000, XID: 81, HasXID: true, Data: image(t, itemTable, 7, 1)}
	expect(t, encode(t, itemTable, nil, first).Value,
		`{"database":"shop","table":"item","type":"insert","ts":1700000000,"xid":81,"xoffset":0,"data":{"id":7,"qty":1}}`)
	last := Event{Type: Update, Time: 1700000000, XID: 81, HasXID: true, XOffset: 1, Commit: true, Data: image(t, itemTable, 7, 2), Old: first.Data}
	m := encode(t, itemTable, nil, last)
	expect(t, m.Value,
		`{"database":"shop","table":"item","type":"update","ts":1700000000,"xid":81,"commit":true,"data":{"id":7,"qty":2},"old":{"qty":1}}`)
	expect(t, m.Key, `{"database":"shop","table":"item","pk.id":7}`)
	expect(t, []byte(m.Topic), "maxwell")
}

func TestEnvelope(t *testing.T) {
	full := Event{
		Type: Delete, Time: 5, Data: image(t, regionTable, 7, "eu", nil), XID: 81, HasXID: true, XOffset: 3,
		File: "bin.000002", Offset: 1234, GTID: "0-1-9", ServerID: 1, ThreadID: 12, HasThreadID: true,
		Query: []byte("DELETE \"😀\"\n"), SchemaID: 4, Comment: "why",
	}
	const data = `"data":{"id":7,"Region":"eu","note":null}}`
	const key = `"primary_key":["eu",7],"primary_key_columns":["Region","id"],`
	for name, c := range map[string]struct {
		options func(*Options)
		event   func(*Event)
		want    string
	}{
		"every field": {everyField, nil, `"query":"DELETE \"\uD83D\uDE00\"\n","type":"delete","ts":5,"xid":81,"xoffset":3,` +
			`"position":"bin.000002:1234","gtid":"0-1-9","server_id":1,"thread_id":12,"schema_id":4,` + key + data},
		"nothing known": {
			everyField, func(ev *Event) { ev.Query, ev.GTID, ev.HasXID, ev.HasThreadID = nil, "", false, false },
			`"type":"delete","ts":5,"xoffset":3,"position":"bin.000002:1234","gtid":null,"server_id":1,"schema_id":4,` + key + data,
		},
		"no commit info": {func(o *Options) { o.OutputCommitInfo = false }, func(ev *Event) { ev.Commit = true }, `"type":"delete","ts":5,` + data},
		"no xoffset":     {func(o *Options) { o.OutputXOffset = false }, nil, `"type":"delete","ts":5,"xid":81,` + data},
		"camel case": {
			func(o *Options) { everyField(o); o.NamingStrategy, o.RowQueryMaxLength = CamelCase, 3 }, nil,
			`"query":"DEL","type":"delete","ts":5,"xid":81,"xoffset":3,"position":"bin.000002:1234","gtid":"0-1-9",` +
				`"serverId":1,"threadId":12,"schemaId":4,"primaryKey":["eu",7],"primaryKeyColumns":["Region","id"],` + data,
		},
		"bootstrap row": {
			everyField, func(ev *Event) { ev.Type = BootstrapInsert },
			`"type":"bootstrap-insert","ts":5,"schema_id":4,"comment":"why",` + key + data,
		},
		"bootstrap start": {
			everyField, func(ev *Event) { ev.Type, ev.Data = BootstrapStart, nil },
			`"type":"bootstrap-start","ts":5,"comment":"why","primary_key":[null,null],"primary_key_columns":["Region","id"],"data":{}}`,
		},
		"bootstrap end": {
			everyField, func(ev *Event) { ev.Type, ev.Data, ev.Comment = BootstrapComplete, nil, "" },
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
		noNulls   = func(o *Options) { o.OutputNulls = false }
		nullZero  = func(o *Options) { o.OutputNullZeroDates = true }
		excluding = func(names ...string) func(*Options) { return func(o *Options) { o.ExcludeColumns = names } }

		hidden = shopTable("t", nil, intColumn("id"), row.Column{Name: "!hidden!0", Type: mysql.MYSQL_TYPE_LONG, Hidden: true})
		snake  = shopTable("t", nil, intColumn("_unit__price_"), intColumn("a_é"))
		odd    = shopTable("t", nil,
			row.Column{Name: "day", Type: mysql.MYSQL_TYPE_DATE},
			row.Column{Name: "size", Type: mysql.MYSQL_TYPE_ENUM, Meta: 1, Labels: []string{"s"}, Charset: "utf8mb4"},
			row.Column{Name: "doc", Type: mysql.MYSQL_TYPE_JSON, Meta: 4})
		zeroDate, badEnum, jsonNull = []byte{0, 0, 0}, []byte{0}, []byte{2, 0, 0, 0, 4, 0}
	)
	for name, c := range map[string]struct {
		table     *row.Table
		options   func(*Options)
		data, old cells
		want      string
	}{
		"no difference":      {itemTable, nil, cells{7, 1}, cells{7, 1}, `{"id":7,"qty":1}`},
		"key change":         {itemTable, nil, cells{8, 1}, cells{7, 1}, `{"id":8,"qty":1},"old":{"id":7}`},
		"null to value":      {itemTable, nil, cells{7, 1}, cells{7, nil}, `{"id":7,"qty":1},"old":{"qty":null}`},
		"nulls off, to null": {itemTable, noNulls, cells{7, nil}, cells{7, 1}, `{"id":7},"old":{"qty":1}`},
		"nulls off, empty":   {itemTable, noNulls, cells{7, 1}, cells{7, nil}, `{"id":7,"qty":1},"old":{}`},
		"minimal":            {itemTable, nil, cells{absent{}, 2}, cells{7, absent{}}, `{"qty":2,"id":7}`},
		"minimal key change": {itemTable, nil, cells{8, absent{}}, cells{7, absent{}}, `{"id":8},"old":{"id":7}`},
		"minimal delete":     {itemTable, nil, cells{7, absent{}}, nil, `{"id":7}`},
		"excluded":           {itemTable, excluding("qty"), cells{7, 2}, cells{7, 1}, `{"id":7}`},
		"excluded by regex":  {itemTable, excluding("/i|q.*/", "IDs"), cells{7, 2}, nil, `{"id":7}`},
		"all excluded":       {itemTable, excluding("/(?!x).*/"), cells{7, 2}, nil, `{}`},
		"hidden":             {hidden, nil, cells{7, 2}, cells{7, 1}, `{"id":7}`},
		"same once decoded":  {logTable, nil, cells{"\xfe"}, cells{"\xff"}, "{\"line\":\"\uFFFD\"}"},
		"odd values":         {odd, nil, cells{zeroDate, badEnum, jsonNull}, nil, `{"day":"0000-00-00","size":null,"doc":null}`},
		"JSON null stays": {
			odd, func(o *Options) { noNulls(o); nullZero(o) }, cells{zeroDate, badEnum, jsonNull}, nil, `{"doc":null}`,
		},
		"one null to another": {
			odd, nullZero, cells{zeroDate, badEnum, jsonNull}, cells{nil, nil, nil}, `{"day":null,"size":null,"doc":null},"old":{"doc":null}`,
		},
		"camel case": {
			snake, func(o *Options) { o.NamingStrategy = CamelCase }, cells{1, 2}, cells{0, 2}, `{"unitPrice":1,"aÉ":2},"old":{"unitPrice":0}`,
		},
	} {
		t.Run(name, func(t *testing.T) {
			ev := Event{Type: Update, Data: image(t, c.table, c.data...), Old: image(t, c.table, c.old...)}
			_, data, _ := bytes.Cut(encode(t, c.table, c.options, ev).Value, []byte(`"data":`))
			expect(t, data, c.want+"}")
		})
	}
}

func TestKeys(t *testing.T) {
	const uuid = `"_uuid":"[0-9a-f]{8}-[0-9a-f]{4}-4[0-9a-f]{3}-[89ab][0-9a-f]{3}-[0-9a-f]{12}"`
	keyed, missing := image(t, regionTable, 7, "eu", ""), &row.Table{Database: "shop", Name: "gone"}
	for name, c := range map[string]struct {
		table       *row.Table
		event       Event
		hash, array string
	}{
		"key order": {regionTable, Event{Data: keyed}, `"item","pk.region":"eu","pk.id":7`, `"item",[{"region":"eu"},{"id":7}]`},
		"minimal": {
			itemTable, Event{Type: Update, Data: image(t, itemTable, absent{}, 2), Old: image(t, itemTable, 7, absent{})},
			`"item","pk.id":7`, `"item",[{"id":7}]`,
		},
		"no key":        {logTable, Event{Data: image(t, logTable, "x")}, `"log",UUID`, `"log",[]`},
		"start":         {itemTable, Event{Type: BootstrapStart}, `"item","pk.id":null`, `"item",[{"id":null}]`},
		"complete":      {itemTable, Event{Type: BootstrapComplete}, `"item",UUID`, `"item",[]`},
		"missing table": {missing, Event{Type: BootstrapStart}, `"gone",UUID`, `"gone",[]`},
	} {
		t.Run(name, func(t *testing.T) {
			// Neither option may touch the key.
			options := func(o *Options) { o.ExcludeColumns, o.NamingStrategy = []string{"id"}, CamelCase }
			key := encode(t, c.table, options, c.event).Key
			expect(t, regexp.MustCompile(uuid).ReplaceAll(key, []byte("UUID")), `{"database":"shop","table":`+c.hash+`}`)
			if again := encode(t, c.table, options, c.event).Key; strings.Contains(c.hash, "UUID") && bytes.Equal(key, again) {
				t.Errorf("the key %s came twice", key)
			}
			expect(t, encode(t, c.table, func(o *Options) { o.KeyFormat = KeyArray }, c.event).Key, `["shop",`+c.array+`]`)
		})
	}
}

func TestStub(t *testing.T) {
	var m Message
	ev := Event{Type: Update, Data: image(t, regionTable, 7, "eu", "long")}
	if err := encoder(t, regionTable, nil).EncodeStub(&m, &ev, "dead.%{table}", "RecordTooLargeException"); err != nil {
		t.Fatal(err)
	}
	expect(t, m.Value, `{"database":"shop","table":"item","type":"update","reason":"RecordTooLargeException","data":{"Region":"eu","id":7}}`)
	expect(t, m.Key, `{"database":"shop","table":"item","pk.region":"eu","pk.id":7}`)
	expect(t, []byte(m.Topic), "dead.item")
}

func TestUndecodableValueNamesItsColumn(t *testing.T) {
	table := shopTable("t", nil, row.Column{Name: "doc", Type: mysql.MYSQL_TYPE_JSON, Meta: 4})
	err := encoder(t, table, nil).Encode(new(Message), &Event{Data: image(t, table, []byte{1, 0, 0, 0, 0x7f})})
	if err == nil || !strings.Contains(err.Error(), `"doc"`) {
		t.Errorf("got %v", err)
	}
}

func TestPushTimestamp(t *testing.T) {
	for micros, want := range map[int64]string{17e14: "1700000000", 17e14 + 500000: "1700000000.5", 17e14 + 10: "1700000000.00001"} {
		expect(t, appendSeconds(nil, micros), want)
	}
	value := encode(t, itemTable, func(o *Options) { o.OutputPushTimestamp = true }, Event{Type: BootstrapStart}).Value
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
	var m Message // reused, as the tailer does
	rapid.Check(t, func(rt *rapid.T) {
		names := rapid.SliceOfNDistinct(rapid.String(), 1, 12, rapid.ID).Draw(rt, "names")
		value := rapid.OneOf(rapid.Just[any](nil), rapid.Just[any]("null"), rapid.StringN(0, 2, 8).AsAny())
		table := shopTable(names[0], []int{0})
		var before, after []any
		for _, name := range names {
			table.Columns = append(table.Columns, textColumn(name))
			before, after = append(before, value.Draw(rt, "before")), append(after, value.Draw(rt, "after"))
		}
		ev := Event{Type: Update, Data: image(t, table, after...), Old: image(t, table, before...)}
		var got struct{ Data, Old map[string]any }
		if err := encoder(t, table, everyField).Encode(&m, &ev); err != nil || json.Unmarshal(m.Value, &got) != nil || !json.Valid(m.Key) {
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
	events := map[*row.Table]*Event{
		regionTable: {Type: Update, Data: image(t, regionTable, 7, "eu", "new"), Old: image(t, regionTable, 7, "eu", "old")},
		logTable:    {Type: Insert, Data: image(t, logTable, "x")},
	}
	for _, mode := range []PartitionBy{ByDatabase, ByPrimaryKey, ByColumn, ByTransactionID, ByRandom} {
		for table, ev := range events {
			ev.Query, ev.GTID = bytes.Repeat([]byte("long "), 50), "0-1-9"
			e := encoder(t, table, func(o *Options) {
				everyField(o)
				o.OutputPushTimestamp, o.Topic, o.PartitionHash = true, "%{table}.%{type}", HashMurmur3
				o.PartitionBy, o.PartitionColumns, o.PartitionFallback = mode, []string{"note"}, ByPrimaryKey
			})
			filter := mustParse(t, "exclude: shop.item.note = secret").Table(table)
			var m Message
			allocations := testing.AllocsPerRun(100, func() {
				if ok, err := filter.Match(ev); !ok || err != nil || e.Encode(&m, ev) != nil {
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
	table := shopTable("orders", []int{0}, intColumn("id"), intColumn("customer"), intColumn("qty"), intColumn("cents"),
		textColumn("sku"), textColumn("status"), textColumn("email"), textColumn("note"))
	cells := []any{1234567, 48213, 3, 129900, "SKU-000123-XL", "shipped", "someone@example.com", "Leave the parcel with a neighbour if nobody is at home."}
	decoder, err := row.NewDecoder(table)
	if err != nil {
		b.Fatal(err)
	}
	data, present := rawRow(cells...)
	before := image(b, table, append([]any{1234567, 48213, 2, 86600}, cells[4:]...)...)
	for _, ev := range []Event{{Type: Insert}, {Type: Update, Old: before}} {
		b.Run(ev.Type.String(), func(b *testing.B) {
			e, m := encoder(b, table, nil), new(Message)
			ev.Data, ev.Time, ev.XID, ev.HasXID = new(row.Image), 1700000000, 81, true
			b.ReportAllocs()
			for b.Loop() {
				if _, err := decoder.Read(ev.Data, data, present); err != nil || e.Encode(m, &ev) != nil {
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
