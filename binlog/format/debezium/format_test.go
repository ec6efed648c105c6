package debezium

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"

	"heaviside/binlog/format"
	"heaviside/binlog/format/debezium/settings"
	"heaviside/binlog/format/debezium/settings/settingstest"
	"heaviside/binlog/row"
	"heaviside/test/rowtest"
)

// The expected texts are those of Debezium 3.7.1.

type properties = map[string]string

var (
	itemTable = rowtest.ShopTable("item", []int{0}, rowtest.IntColumn("id"), rowtest.TextColumn("name"))
	logTable  = rowtest.ShopTable("log", nil, rowtest.IntColumn("a"), rowtest.IntColumn("b"))
)

// terse leaves out the schemas and the context headers.
var terse = properties{"key.converter.schemas.enable": "false", "value.converter.schemas.enable": "false", "extended.headers.enabled": "false"}

func readOptions(given ...properties) (*Options, error) {
	values := properties{"topic.prefix": "P"}
	for _, more := range given {
		maps.Copy(values, more)
	}
	all := settings.New(values)
	return ReadOptions(all), settingstest.FirstFault(all)
}

// rig collects what a format emits.
type rig struct {
	testing.TB
	*Format
	lines []string
}

func newRig(tb testing.TB, given ...properties) *rig {
	tb.Helper()
	r := &rig{TB: tb}
	opts, err := readOptions(given...)
	r.must(err)
	r.Format, err = New(opts)
	r.must(err)
	return r
}

func (r *rig) must(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

var clockFields = regexp.MustCompile(`("op":"\w"),"ts_ms":\d{13},"ts_us":\d{16},"ts_ns":\d{19}`)

func (r *rig) keep(message *format.Message) error {
	line := fmt.Sprintf("%s %s %s", message.Topic, orNull(message.Key), clockFields.ReplaceAllString(orNull(message.Value), "$1"))
	for _, header := range message.Headers {
		line += fmt.Sprintf(" %s=%s", header.Name, header.Value)
	}
	r.lines = append(r.lines, line)
	return nil
}

func orNull(text []byte) string {
	if text == nil {
		return "NULL"
	}
	return string(text)
}

func (r *rig) encoderOf(table *row.Table) format.Encoder {
	r.Helper()
	encoder, err := r.Plan(r.Context(), table)
	r.must(err)
	return encoder
}

func (r *rig) change(table *row.Table, op format.Op, before, after []any) *format.Change {
	return &format.Change{
		Op: op, Before: rowtest.Image(r, table, before...), After: rowtest.Image(r, table, after...),
		Time: 1700000000, File: "binlog.000001", Offset: 1483, RowInEvent: 2, ServerID: 1, ThreadID: 21, HasThreadID: true,
	}
}

func (r *rig) encode(table *row.Table, op format.Op, before, after []any) {
	r.Helper()
	r.must(r.encoderOf(table).Encode(r.change(table, op, before, after), r.keep))
}

var sourceField = regexp.MustCompile(`"source":\{[^}]*\},("transaction":null,)?`)

// want compares the messages since the last call, without their source blocks.
func (r *rig) want(lines ...string) {
	r.Helper()
	got := sourceField.ReplaceAllString(strings.Join(r.lines, "\n"), "")
	if want := strings.Join(lines, "\n"); got != want {
		r.Errorf("got:\n%s\nwant:\n%s", got, want)
	}
	r.lines = nil
}

func TestEachKindOfChange(t *testing.T) {
	r := newRig(t, terse)
	r.encode(itemTable, format.Insert, nil, []any{1, "a"})
	r.encode(itemTable, format.Update, []any{1, "a"}, []any{1, nil})
	r.encode(itemTable, format.Update, []any{1, nil}, []any{3, nil})
	r.encode(itemTable, format.Delete, []any{3, nil}, nil)
	r.encode(itemTable, format.Truncate, nil, nil)
	r.encode(logTable, format.Delete, []any{1, 2}, nil)
	r.want(
		`P.shop.item {"id":1} {"before":null,"after":{"id":1,"name":"a"},"op":"c"}`,
		`P.shop.item {"id":1} {"before":{"id":1,"name":"a"},"after":{"id":1,"name":null},"op":"u"}`,
		`P.shop.item {"id":1} {"before":{"id":1,"name":null},"after":null,"op":"d"} __debezium.newkey={"id":3}`,
		`P.shop.item {"id":1} NULL __debezium.newkey={"id":3}`,
		`P.shop.item {"id":3} {"before":null,"after":{"id":3,"name":null},"op":"c"} __debezium.oldkey={"id":1}`,
		`P.shop.item {"id":3} {"before":{"id":3,"name":null},"after":null,"op":"d"}`,
		`P.shop.item {"id":3} NULL`,
		`P.shop.item NULL {"before":null,"after":null,"op":"t"}`,
		`P.shop.log NULL {"before":{"a":1,"b":2},"after":null,"op":"d"}`,
		`P.shop.log NULL NULL`,
	)
}

func TestDefaultsGiveSchemasAndContextHeaders(t *testing.T) {
	r := newRig(t)
	change := r.change(itemTable, format.Insert, nil, []any{1, "a"})
	change.GTID, change.CommitMicros = "96977e70-085c-11f2-baf7-02fc00000001:6", 1700000000583171
	r.must(r.encoderOf(itemTable).Encode(change, r.keep))
	for _, part := range []string{
		`P.shop.item {"schema":{"type":"struct","fields":[{"type":"int32","optional":false,"field":"id"}],"optional":false,` +
			`"name":"P.shop.item.Key"},"payload":{"id":1}} `,
		`"optional":true,"name":"P.shop.item.Value","field":"before"}`,
		`"optional":false,"name":"io.debezium.connector.mysql.Source","version":1,"field":"source"}`,
		`"optional":true,"name":"event.block","version":1,"field":"transaction"}`,
		`"optional":false,"name":"P.shop.item.Envelope","version":2},"payload":`,
		`"source":{"version":"3.7.1.Final","connector":"mysql","name":"P","ts_ms":1700000000583,"snapshot":"false","db":"shop",` +
			`"sequence":null,"ts_us":1700000000583171,"ts_ns":1700000000583171000,"table":"item","server_id":1,` +
			`"gtid":"96977e70-085c-11f2-baf7-02fc00000001:6","file":"binlog.000001","pos":1483,"row":2,"thread":21,"query":null},` +
			`"transaction":null,"op":"c"}}`,
		" __debezium.context.connectorLogicalName=P __debezium.context.taskId=0 __debezium.context.connectorName=mysql __debezium.context.runId=",
	} {
		if !strings.Contains(r.lines[0], part) {
			t.Errorf("%s\nlacks %s", r.lines[0], part)
		}
	}
}

func TestSkipping(t *testing.T) {
	r := newRig(t, terse, properties{"skipped.operations": "c, d", "tombstones.on.delete": "false", "skip.messages.without.change": "true"})
	table := itemTable.Clone()
	table.Columns[1].Hidden = true
	r.encode(table, format.Insert, nil, []any{1, "a"})
	r.encode(table, format.Update, []any{1, "a"}, []any{1, "b"})
	r.encode(table, format.Update, []any{1, "b"}, []any{2, "b"})
	r.encode(table, format.Delete, []any{2, "b"}, nil)
	r.encode(logTable, format.Update, []any{1, 2}, []any{1, nil})
	r.want(
		`P.shop.item {"id":1} {"before":{"id":1},"after":null,"op":"d"} __debezium.newkey={"id":2}`,
		`P.shop.item {"id":2} {"before":null,"after":{"id":2},"op":"c"} __debezium.oldkey={"id":1}`,
		`P.shop.log NULL {"before":{"a":1,"b":2},"after":{"a":1,"b":null},"op":"u"}`,
	)
}

func TestChosenKeys(t *testing.T) {
	r := newRig(t, terse, properties{"message.key.columns": "other.log:a; (.*).LOG:b,a", "topic.delimiter": "_"})
	r.encode(logTable, format.Insert, nil, []any{1, 2})
	r.encode(itemTable, format.Insert, nil, []any{1, "a"})
	r.want(
		`P_shop_log {"b":2,"a":1} {"before":null,"after":{"a":1,"b":2},"op":"c"}`,
		`P_shop_item {"id":1} {"before":null,"after":{"id":1,"name":"a"},"op":"c"}`,
	)
}

func TestTransactionMetadata(t *testing.T) {
	r := newRig(t, terse, properties{"provide.transaction.metadata": "true", "tombstones.on.delete": "false"})
	marker := &format.Change{File: "binlog.000001", Offset: 2436, Time: 1700000000}
	r.must(r.EncodeBegin(marker, r.keep))
	r.encode(logTable, format.Insert, nil, []any{1, 2})

	// A change that the destination refuses is passed again, and must keep its numbers.
	refusal := errors.New("too large")
	keyChange := r.change(itemTable, format.Update, []any{1, nil}, []any{2, nil})
	if err := r.encoderOf(itemTable).Encode(keyChange, func(*format.Message) error { return refusal }); !errors.Is(err, refusal) {
		t.Fatalf("got %v; want the destination's error", err)
	}
	r.must(r.encoderOf(itemTable).Encode(keyChange, r.keep))
	r.must(r.EncodeEnd(marker, r.keep))

	const id = `"id":"file=binlog.000001,pos=2436"`
	block := func(total, ofTable int) string {
		return fmt.Sprintf(`"transaction":{%s,"total_order":%d,"data_collection_order":%d}`, id, total, ofTable)
	}
	r.want(
		`P.transaction {`+id+`} {"status":"BEGIN",`+id+`,"event_count":null,"data_collections":null,"ts_ms":1700000000000}`,
		`P.shop.log NULL {"before":null,"after":{"a":1,"b":2},`+block(1, 1)+`,"op":"c"}`,
		`P.shop.item {"id":1} {"before":{"id":1,"name":null},"after":null,`+block(2, 1)+`,"op":"d"} __debezium.newkey={"id":2}`,
		`P.shop.item {"id":2} {"before":null,"after":{"id":2,"name":null},`+block(3, 2)+`,"op":"c"} __debezium.oldkey={"id":1}`,
		`P.transaction {`+id+`} {"status":"END",`+id+`,"event_count":3,"data_collections":[`+
			`{"data_collection":"shop.log","event_count":1},{"data_collection":"shop.item","event_count":2}],"ts_ms":1700000000000}`,
	)
}

func TestTablesAreListedInDebeziumsOrder(t *testing.T) {
	collections := []collectionCount{{name: "my-shop.n"}, {name: "my-shop.k"}, {name: "my-shop.1 it_em"}}
	sortAsJavaHashMap(collections, func(collection collectionCount) string { return collection.name })
	if want := []collectionCount{{name: "my-shop.k"}, {name: "my-shop.1 it_em"}, {name: "my-shop.n"}}; !slices.Equal(collections, want) {
		t.Errorf("got %v; want %v", collections, want)
	}
}

func TestAdjustedNames(t *testing.T) {
	table := rowtest.ShopTable("1 it_em", nil, rowtest.IntColumn("2a-b_é"))
	for mode, want := range map[string][2]string{
		"none":         {"my-P.shop.1_it_em.Value", "2a-b_é"},
		"avro":         {"my_P.shop.1_it_em.Value", "_2a_b__"},
		"avro_unicode": {"my_u002dP.shop.1_u005fit_u005fem.Value", "_u0032a_u002db_u005f_u00e9"},
	} {
		r := newRig(t, properties{"topic.prefix": "my-P", "schema.name.adjustment.mode": mode, "field.name.adjustment.mode": mode})
		r.encode(table, format.Insert, nil, []any{1})
		if part := fmt.Sprintf(`"field":"%s"}],"optional":true,"name":"%s"`, want[1], want[0]); !strings.Contains(r.lines[0], part) {
			t.Errorf("%s: %.300s lacks %s", mode, r.lines[0], part)
		}
	}
}

func TestPlansThatAreRefused(t *testing.T) {
	hiddenKey := itemTable.Clone()
	hiddenKey.Columns[0].Hidden = true
	for want, table := range map[string]*row.Table{
		`two columns the name "a_b"`:        rowtest.ShopTable("twins", nil, rowtest.IntColumn("a-b"), rowtest.IntColumn("a b")),
		`"id" is in the messages' key, but`: hiddenKey,
	} {
		_, err := newRig(t, properties{"field.name.adjustment.mode": "avro"}).Plan(t.Context(), table)
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v; want %q in it", err, want)
		}
	}
}

func TestPropertiesThatAreRefused(t *testing.T) {
	for name, value := range (properties{
		"topic.prefix": "a b", "topic.delimiter": "/", "topic.naming.strategy": "com.example.Mine", "skipped.operations": "none,t",
		"connector.class": "io.debezium.connector.postgresql.PostgresConnector", "message.key.columns": "shop.item",
		"heartbeat.interval.ms": "-1", "tombstones.on.delete": "no", "field.name.adjustment.mode": "unicode",
	}) {
		if _, err := readOptions(properties{name: value}); err == nil || !strings.HasPrefix(err.Error(), name+": ") {
			t.Errorf("%s=%s: got %v; want an error that names the property", name, value, err)
		}
	}
}

func TestRowsDoNotAllocate(t *testing.T) {
	r := newRig(t, properties{"provide.transaction.metadata": "true", "skip.messages.without.change": "true", "include.query": "true"})
	encoder := r.encoderOf(itemTable)
	changes := []*format.Change{
		r.change(itemTable, format.Insert, nil, []any{1, "a"}),
		r.change(itemTable, format.Update, []any{1, "a"}, []any{1, "b"}),
		r.change(itemTable, format.Update, []any{1, "a"}, []any{2, "a"}),
		r.change(itemTable, format.Delete, []any{1, "a"}, nil),
	}
	discard := func(*format.Message) error { return nil }
	allocations := testing.AllocsPerRun(100, func() {
		r.must(r.EncodeBegin(changes[0], discard))
		for _, change := range changes {
			change.Offset++
			r.must(encoder.Encode(change, discard))
		}
		r.must(r.EncodeEnd(changes[0], discard))
	})
	if allocations > 0 {
		t.Errorf("a transaction makes %v allocations", allocations)
	}
}

func TestMessagesHaveTheTimeOfTheirEnvelope(t *testing.T) {
	r := newRig(t, terse, properties{"provide.transaction.metadata": "true"})
	var last format.Message
	keep := func(message *format.Message) error {
		last = *message
		return nil
	}
	insert := r.change(itemTable, format.Insert, nil, []any{1, "a"})
	r.must(r.encoderOf(itemTable).Encode(insert, keep))
	if want := fmt.Sprintf(`"op":"c","ts_ms":%d,`, last.Timestamp); !strings.Contains(string(last.Value), want) {
		t.Errorf("no %s in %s", want, last.Value)
	}
	r.must(r.EncodeEnd(insert, keep))
	if last.Timestamp != 0 {
		t.Errorf("a marker has the timestamp %d of an earlier message", last.Timestamp)
	}
}

func TestTopicIsKnownUnlessATransformRoutes(t *testing.T) {
	unwrap := properties{"transforms": "a", "transforms.a.type": "io.debezium.transforms.ExtractNewRecordState"}
	if got := newRig(t, unwrap).TopicOf("shop", "a b"); got != "P.shop.a_b" {
		t.Errorf("got %q; want the table's own topic", got)
	}
	if got := newRig(t, unwrap, properties{"transforms.a.route.by.field": "name"}).TopicOf("shop", "item"); got != "" {
		t.Errorf("got %q for a topic that each row chooses", got)
	}
}
