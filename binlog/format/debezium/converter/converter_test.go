package converter_test

import (
	"errors"
	"math"
	"math/big"
	"strconv"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"heaviside/binlog/format/debezium/connect"
	"heaviside/binlog/format/debezium/converter"
	"heaviside/binlog/format/debezium/settings"
	"heaviside/binlog/format/debezium/settings/settingstest"
)

type (
	node  = connect.Node
	value = connect.Value
)

// properties takes "name=value" lines.
func properties(lines ...string) settings.Settings {
	values := map[string]string{}
	for _, line := range lines {
		name, text, _ := strings.Cut(line, "=")
		values[name] = text
	}
	return settings.New(values)
}

// read requires that all the properties are accepted.
func read(t testing.TB, lines ...string) *converter.Set {
	t.Helper()
	given := properties(lines...)
	set := converter.Read(given)
	if settingstest.FirstFault(given) != nil || len(given.Unread()) > 0 {
		t.Fatalf("error: %v; unread: %v", settingstest.FirstFault(given), given.Unread())
	}
	return set
}

func compile(t testing.TB, c connect.Converter, n *node) connect.Writer {
	t.Helper()
	writer, err := c.Compile("shop.item", n)
	if err != nil {
		t.Fatal(err)
	}
	return writer
}

// kafkaNull stands for a null key or value, which is not the same as an empty one.
const kafkaNull = "<null>"

func write(t testing.TB, writer connect.Writer) string {
	t.Helper()
	written, err := writer(nil)
	if err != nil {
		t.Fatal(err)
	}
	if written == nil {
		return kafkaNull
	}
	return string(written)
}

func expect(t testing.TB, got, want string) {
	t.Helper()
	if got != want {
		t.Errorf("got  %#q\nwant %#q", got, want)
	}
}

func expectError(t testing.TB, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("got the error %v; want %q in it", err, part)
		}
	}
}

// reading gives a schema a reader of the value.
func reading(schema node, v *value) *node {
	return schema.WithReader(func() (*value, error) { return v, nil })
}

// record takes names and nodes in turns.
func record(name string, fields ...any) *node {
	made := &node{Type: connect.Struct, Name: name}
	for i := 0; i < len(fields); i += 2 {
		made.Fields = append(made.Fields, connect.Field{Name: fields[i].(string), Node: fields[i+1].(*node)})
	}
	return made
}

func optional(schema node) node {
	schema.Optional = true
	return schema
}

func withDefault(schema node, v *value) node {
	schema.Default = v
	return schema
}

func decimal(scale int) node {
	return node{Type: connect.Bytes, Name: connect.DecimalName, Version: 1, Parameters: []connect.Parameter{{Name: "scale", Value: strconv.Itoa(scale)}}}
}

var (
	text      = node{Type: connect.String}
	long      = node{Type: connect.Int64}
	binary    = node{Type: connect.Bytes}
	single    = node{Type: connect.Float32}
	double    = node{Type: connect.Float64}
	date      = node{Type: connect.Int32, Name: connect.DateName, Version: 1}
	clock     = node{Type: connect.Int32, Name: connect.TimeName, Version: 1}
	timestamp = node{Type: connect.Int64, Name: connect.TimestampName, Version: 1}
	texts     = node{Type: connect.Array, Items: new(optional(text))}
	byText    = node{Type: connect.Map, Keys: &text, Items: new(optional(long))}
	byNumber  = node{Type: connect.Map, Keys: &long, Items: &text}
	point     = *record("geo.Point", "x", &double, "srid", new(optional(long)), "label", new(withDefault(optional(text), connect.Text("none"))))

	one, two = connect.Integer(1), connect.Integer(2)
	a, b     = connect.Text("a"), connect.Text("b")
)

const (
	schemaless  = "value.converter.schemas.enable=false"
	withStrings = "value.converter=org.apache.kafka.connect.storage.StringConverter"
)

func TestValuesAsText(t *testing.T) {
	plain, numeric := read(t, schemaless), read(t, schemaless, "value.converter.decimal.format=numeric")
	asString := read(t, withStrings).Value
	for _, test := range []struct {
		schema                   node
		value                    *value
		json, header, javaString string
	}{
		{long, connect.Integer(math.MinInt64), "-9223372036854775808", "-9223372036854775808", "-9223372036854775808"},
		{node{Type: connect.Boolean}, connect.Bool(true), "true", "true", "true"},
		{single, &value{Float: 123456789}, "1.23456792E8", "1.23456792E8", "1.23456792E8"},
		{double, &value{Float: math.Inf(-1)}, `"-Infinity"`, "-Infinity", "-Infinity"},
		{text, connect.Text(""), `""`, "", ""},
		{text, connect.Text("\"\\/\x01\n\x7fé😀"), `"\"\\/\u0001\n` + "\x7f" + `é\uD83D\uDE00"`, "\"\\/\x01\n\x7fé😀", "\"\\/\x01\n\x7fé😀"},
		{optional(text), connect.Null, "null", kafkaNull, kafkaNull},
		{withDefault(text, a), connect.Null, `"a"`, kafkaNull, kafkaNull},
		{decimal(2), connect.Text("\xff\x38"), `"/zg="`, "-2.00", "-2.00"},
		{date, connect.Integer(19782), "19782", "2024-02-29", "Thu Feb 29 00:00:00 UTC 2024"},
		{date, connect.Integer(-141428), "-141428", "00:00:00.000Z", "Thu Oct 04 00:00:00 UTC 1582"},
		{date, connect.Integer(-354285), "-354285", "00:00:00.000Z", "Wed Dec 27 00:00:00 UTC 999"},
		{clock, connect.Integer(3723004), "3723004", "01:02:03.004Z", "Thu Jan 01 01:02:03 UTC 1970"},
		{timestamp, connect.Integer(1709210096789), "1709210096789", "2024-02-29T12:34:56.789Z", "Thu Feb 29 12:34:56 UTC 2024"},
		{texts, connect.Composite(), "[]", "[]", "[]"},
		{texts, connect.Composite(connect.Text("\"\n\\"), connect.Null), `["\"\n\\",null]`, "[\"\\\"\n\\\\\",null]", "[\"\n\\, null]"},
		{byText, connect.Composite(a, one, b, connect.Null), `{"a":1,"b":null}`, `{"a":1,"b":null}`, "{a=1, b=null}"},
		{byNumber, connect.Composite(one, a, two, b), `[[1,"a"],[2,"b"]]`, `{1:"a",2:"b"}`, "{1=a, 2=b}"},
		{*record("Empty"), connect.Composite(), "{}", "{}", "Struct{}"},
		{point, connect.Composite(&value{Float: 1.5}, connect.Null, connect.Null),
			`{"x":1.5,"srid":null,"label":"none"}`, `{"x":1.5,"srid":null,"label":"none"}`, "Struct{x=1.5}"},
	} {
		for _, sourced := range []*node{reading(test.schema, test.value), test.schema.WithConstant(test.value)} {
			expect(t, write(t, compile(t, plain.Value, sourced)), test.json)
			expect(t, write(t, compile(t, plain.Header, sourced)), test.header)
			expect(t, write(t, compile(t, asString, sourced)), test.javaString)
		}
	}
	for _, c := range []connect.Converter{plain.Key, plain.Value, plain.Header, asString} {
		expect(t, write(t, compile(t, c, nil)), kafkaNull)
	}
	key := record("Key", "bin", reading(binary, connect.Text("\xff")), "price", reading(decimal(9), connect.Text("\x05")))
	expect(t, write(t, compile(t, plain.Header, key)), `{"bin":"/w==","price":5E-9}`)
	expect(t, write(t, compile(t, plain.Header, key.Field("bin"))), "/w==")
	expect(t, write(t, compile(t, numeric.Value, key)), `{"bin":"/w==","price":5E-9}`)
	_, err := compile(t, asString, key)(nil)
	expectError(t, err, "value.converter", "the field bin", "binary.handling.mode")
}

func TestNumericDecimals(t *testing.T) {
	numeric := read(t, schemaless, "value.converter.decimal.format=NUMERIC").Value
	spell := func(t testing.TB, unscaled *big.Int, scale int) string {
		size := unscaled.BitLen()/8 + 1
		complement := new(big.Int).Mod(unscaled, new(big.Int).Lsh(big.NewInt(1), uint(8*size)))
		return write(t, compile(t, numeric, reading(decimal(scale), &value{Bytes: complement.FillBytes(make([]byte, size))})))
	}
	for want, number := range map[string][2]int{
		"0": {0, 0}, "0.00": {0, 2}, "0E-10": {0, 10}, "-0.05": {-5, 2}, "0.000001": {1, 6}, "1E-7": {1, 7},
		"0.00000120": {120, 8}, "-1.20E-7": {-120, 9}, "-128": {-128, 0}, "-25.6": {-256, 1}, "1.2E+3": {12, -2},
	} {
		expect(t, spell(t, big.NewInt(int64(number[0])), number[1]), want)
	}
	rapid.Check(t, func(r *rapid.T) {
		want := rapid.StringMatching(`-?[1-9][0-9]{0,30}0{0,40}[0-9]{0,9}`).Draw(r, "number")
		unscaled, _ := new(big.Int).SetString(want, 10)
		if got := spell(t, unscaled, 0); got != want {
			r.Fatalf("got %s", got)
		}
	})
}

func TestJSONWithSchemas(t *testing.T) {
	price := withDefault(optional(decimal(1)), connect.Text("\x0f"))
	price.Doc = "net"
	row := record("shop.Value", "price", reading(price, connect.Null), "tags", texts.WithConstant(connect.Composite(a)),
		"counts", reading(optional(byText), connect.Null))
	const schema = `{"schema":{"type":"struct","fields":[{"type":"bytes","optional":true,"name":"org.apache.kafka.connect.data.Decimal",` +
		`"version":1,"doc":"net","parameters":{"scale":"1"},"default":"Dw==","field":"price"},` +
		`{"type":"array","items":{"type":"string","optional":true},"optional":false,"field":"tags"},` +
		`{"type":"map","keys":{"type":"string","optional":false},"values":{"type":"int64","optional":true},"optional":true,"field":"counts"}],` +
		`"optional":false,"name":"shop.Value"},"payload":`
	expect(t, write(t, compile(t, read(t).Value, row)), schema+`{"price":"Dw==","tags":["a"],"counts":null}}`)
	expect(t, write(t, compile(t, read(t, "value.converter.replace.null.with.default=false").Value, row)),
		schema+`{"price":null,"tags":["a"],"counts":null}}`)
	expect(t, write(t, compile(t, read(t, "header.converter=Json").Header, reading(optional(text), connect.Null))),
		`{"schema":{"type":"string","optional":true},"payload":null}`)
}

func TestErrorsOfARow(t *testing.T) {
	set := read(t, schemaless)
	for want, after := range map[string]*node{
		"the field after.id is null":      record("Value", "id", reading(long, connect.Null)),
		"the field after.name is null":    record("Value", "name", text.WithConstant(connect.Null)),
		"the field after.where.x is null": record("Value", "where", reading(point, connect.Composite(connect.Null, one, a))),
		"a bad cell":                      long.WithReader(func() (*value, error) { return nil, errors.New("a bad cell") }),
	} {
		for _, c := range []connect.Converter{set.Value, set.Header} {
			_, err := compile(t, c, record("Envelope", "after", after))(nil)
			expectError(t, err, want)
		}
	}
}

func TestFieldsAreReadOnceForEachRevision(t *testing.T) {
	var revision uint64
	var reads int64
	var failure error
	counted := long.WithReader(func() (*value, error) {
		reads++
		return connect.Integer(reads), failure
	})
	steady := *counted
	steady.Revision = &revision
	writer := compile(t, read(t, schemaless).Value, record("Source", "a", &steady, "b", text.WithConstant(b), "c", &steady, "d", counted))
	expect(t, write(t, writer), `{"a":1,"b":"b","c":2,"d":3}`)
	expect(t, write(t, writer), `{"a":1,"b":"b","c":2,"d":4}`)
	revision++
	failure = errors.New("a bad cell")
	_, err := writer(nil)
	expectError(t, err, "a bad cell")
	failure = nil
	written, err := writer([]byte("before"))
	if err != nil {
		t.Fatal(err)
	}
	expect(t, string(written), `before{"a":6,"b":"b","c":7,"d":8}`)
	expect(t, write(t, writer), `{"a":6,"b":"b","c":7,"d":9}`)
}

func TestBytes(t *testing.T) {
	const binaryData = "value.converter=io.debezium.converters.BinaryDataConverter"
	payload, heartbeat := reading(binary, connect.Text("\x00\xff")), record("Heartbeat", "ts_ms", reading(long, one))
	delegating := read(t, binaryData, "value.converter.delegate.converter.type=org.apache.kafka.connect.json.JsonConverter",
		"value.converter.delegate.converter.type.schemas.enable=false")
	expect(t, write(t, compile(t, delegating.Value, heartbeat)), `{"ts_ms":1}`)
	for remedy, set := range map[string]*converter.Set{
		"":                               delegating,
		"choose another value.converter": read(t, "value.converter=ByteArrayConverter"),
		"set value.converter.delegate.converter.type": read(t, binaryData),
	} {
		expect(t, write(t, compile(t, set.Value, payload)), "\x00\xff")
		expect(t, write(t, compile(t, set.Value, reading(binary, &value{}))), "")
		expect(t, write(t, compile(t, set.Value, reading(optional(binary), connect.Null))), kafkaNull)
		if !set.NeedKafka() {
			t.Error("bytes are taken for text")
		}
		if remedy != "" {
			_, err := compile(t, set.Value, heartbeat)(nil)
			expectError(t, err, "shop.item", "struct", remedy)
		}
	}
	if !read(t, "key.converter=AvroConverter", "key.converter.schema.registry.url=http://127.0.0.1:1").NeedKafka() {
		t.Error("Avro keys are taken for text")
	}
	if read(t).NeedKafka() || read(t, withStrings).NeedKafka() {
		t.Error("text is taken for binary")
	}
}

func TestUnsupportedConverters(t *testing.T) {
	for line, want := range map[string]string{
		"value.converter=io.confluent.connect.protobuf.ProtobufConverter":  `value.converter: "io.confluent.connect.protobuf.ProtobufConverter" is not supported`,
		"key.converter=io.apicurio.registry.utils.converter.AvroConverter": "/apis/ccompat/v7",
		"key.converter=SimpleHeaderConverter":                              `key.converter: "SimpleHeaderConverter" is not supported`,
		"header.converter=io.confluent.connect.avro.AvroConverter":         "header.converter: ",
		"value.converter=io.confluent.connect.avro.AvroConverter":          "value.converter.schema.registry.url: ",
		"key.converter.decimal.format=hex":                                 "BASE64, NUMERIC",
	} {
		given := properties(line)
		converter.Read(given)
		expectError(t, settingstest.FirstFault(given), want)
	}
}

// wideRow has a field of each type that a writer treats in its own way.
func wideRow() *node {
	return record("shop.item.Value",
		"id", reading(long, connect.Integer(1234567)), "name", reading(optional(text), connect.Text("Ångström \"5\"")),
		"note", reading(optional(text), connect.Null), "price", reading(decimal(2), connect.Text("\x01\x02\x03\x04\x05\x06\x07\x08\x09\x0a")),
		"weight", reading(single, &value{Float: 0.25}), "ratio", reading(double, &value{Float: 1.0 / 3}),
		"made", reading(timestamp, connect.Integer(1709210096789)), "tags", reading(texts, connect.Composite(a, b)),
		"place", reading(optional(point), connect.Composite(&value{Float: 51.5}, connect.Null, connect.Null)))
}

// wideWriters returns a writer of [wideRow] from each converter.
func wideWriters(t testing.TB) map[string]connect.Writer {
	avro, _ := readAvro(t)
	writers := map[string]connect.Writer{}
	for name, c := range map[string]connect.Converter{
		"JSON": read(t).Value, "schemaless JSON": read(t, schemaless, "value.converter.decimal.format=NUMERIC").Value,
		"header": read(t).Header, "string": read(t, withStrings).Value, "Avro": avro.Value,
	} {
		writers[name] = compile(t, c, wideRow())
	}
	prepare(t, avro)
	return writers
}

func TestWritersDoNotAllocate(t *testing.T) {
	buffer := make([]byte, 0, 4096)
	for name, writer := range wideWriters(t) {
		write(t, writer)
		if count := testing.AllocsPerRun(20, func() { _, _ = writer(buffer) }); count > 0 {
			t.Errorf("%s: %v allocations for a row", name, count)
		}
	}
}

func BenchmarkWriters(b *testing.B) {
	buffer := make([]byte, 0, 4096)
	for name, writer := range wideWriters(b) {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				_, _ = writer(buffer)
			}
		})
	}
}
