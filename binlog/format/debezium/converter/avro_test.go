package converter_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"testing"

	"github.com/confluentinc/confluent-kafka-go/v2/schemaregistry"
	"github.com/confluentinc/confluent-kafka-go/v2/schemaregistry/serde"
	"github.com/confluentinc/confluent-kafka-go/v2/schemaregistry/serde/avrov2"

	"heaviside/binlog/format"
	"heaviside/binlog/format/debezium/connect"
	"heaviside/binlog/format/debezium/converter"
	"heaviside/test/testenv/fakeregistry"
)

// readAvro returns converters that write keys and values as Avro, with a registry of their own. The properties are the value converter's.
func readAvro(t testing.TB, valueProperties ...string) (*converter.Set, *fakeregistry.Registry) {
	registry := fakeregistry.Start(t, fakeregistry.Options{})
	var lines []string
	for _, name := range []string{"key.converter", "value.converter"} {
		lines = append(lines, name+"=io.confluent.connect.avro.AvroConverter", name+".schema.registry.url="+registry.URL)
	}
	for _, line := range valueProperties {
		lines = append(lines, "value.converter."+line)
	}
	return read(t, lines...), registry
}

func prepare(t testing.TB, set *converter.Set) {
	t.Helper()
	if err := set.Prepare(t.Context()); err != nil {
		t.Fatal(err)
	}
}

// asAvro returns what is registered for a node, and its message.
func asAvro(t *testing.T, n *node, valueProperties ...string) (fakeregistry.Registration, string) {
	t.Helper()
	set, registry := readAvro(t, valueProperties...)
	writer := compile(t, set.Value, n)
	prepare(t, set)
	return registry.Registrations()[0], write(t, writer)
}

// firstSchema starts a message whose schema has the id 1.
const firstSchema = "\x00\x00\x00\x00\x01"

func TestAvroFields(t *testing.T) {
	price := withDefault(decimal(2), connect.Text("\x00\x96"))
	price.Parameters = append(price.Parameters, connect.Parameter{Name: "connect.decimal.precision", Value: "5"})
	for _, test := range []struct {
		schema       node
		value        *value
		field, bytes string
	}{
		{long, connect.Integer(-65), `"long"`, "\x81\x01"},
		{optional(text), a, `["null","string"],"default":null`, "\x02\x02a"},
		{optional(text), connect.Null, `["null","string"],"default":null`, "\x00"},
		{withDefault(optional(text), connect.Text("😀\n")), connect.Null,
			`[{"type":"string","connect.default":"😀\n"},"null"],"default":"😀\n"`, "\x00\x0a😀\n"},
		{node{Type: connect.Int16, Doc: "stock"}, one, `{"type":"int","connect.doc":"stock","connect.type":"int16"}`, "\x02"},
		{node{Type: connect.Boolean}, one, `"boolean"`, "\x01"},
		{withDefault(single, &value{Float: 1.1}), &value{Float: 1}, `{"type":"float","connect.default":1.1},"default":1.1`, "\x00\x00\x80\x3f"},
		{price, connect.Text("\xff"), `{"type":"bytes","scale":2,"precision":5,"connect.version":1,` +
			`"connect.parameters":{"scale":"2","connect.decimal.precision":"5"},"connect.default":"\u0000` + "\u0096" + `",` +
			`"connect.name":"org.apache.kafka.connect.data.Decimal","logicalType":"decimal"},"default":"\u0000` + "\u0096" + `"`, "\x02\xff"},
		{date, two, `{"type":"int","connect.version":1,"connect.name":"org.apache.kafka.connect.data.Date","logicalType":"date"}`, "\x04"},
		{texts, connect.Composite(), `{"type":"array","items":["null","string"]}`, "\x00"},
		{byText, connect.Composite(a, one), `{"type":"map","values":["null","long"]}`, "\x02\x02a\x02\x02\x00"},
		{byNumber, connect.Composite(one, a, two, b), `{"type":"array","items":{"type":"record","name":"MapEntry","namespace":"io.confluent.connect.avro",` +
			`"fields":[{"name":"key","type":"long"},{"name":"value","type":"string"}]}}`, "\x04\x02\x02a\x04\x02b\x00"},
	} {
		registered, message := asAvro(t, record("Row", "f", reading(test.schema, test.value)))
		expect(t, registered.Schema, `{"type":"record","name":"Row","fields":[{"name":"f","type":`+test.field+`}],"connect.name":"Row"}`)
		expect(t, message, firstSchema+test.bytes)
	}
}

func TestAvroNames(t *testing.T) {
	row, source := optional(*record("shop.item.Value", "größe", reading(long, one))), record("io.Source")
	envelope := record("shop.item.Envelope", "before", row.WithConstant(connect.Null), "after", &row, "source", source, "again", source,
		"first", record("", "n", reading(long, two)), "second", record(""), "bare", record("Bare"))
	registered, message := asAvro(t, envelope, "connect.meta.data=false")
	expect(t, registered.Schema, `{"type":"record","name":"Envelope","namespace":"shop.item","fields":[`+
		`{"name":"before","type":["null",{"type":"record","name":"Value","fields":[{"name":"größe","type":"long"}]}],"default":null},`+
		`{"name":"after","type":["null","Value"],"default":null},`+
		`{"name":"source","type":{"type":"record","name":"Source","namespace":"io","fields":[]}},{"name":"again","type":"io.Source"},`+
		`{"name":"first","type":{"type":"record","name":"ConnectDefault","namespace":"io.confluent.connect.avro","fields":[{"name":"n","type":"long"}]}},`+
		`{"name":"second","type":{"type":"record","name":"ConnectDefault2","namespace":"io.confluent.connect.avro","fields":[]}},`+
		`{"name":"bare","type":{"type":"record","name":"Bare","namespace":"","fields":[]}}]}`)
	expect(t, message, firstSchema+"\x00\x02\x02\x04")

	registered, _ = asAvro(t, record("my-shop.2024.Key", "é b$", reading(long, one)), "scrub.invalid.names=true")
	expect(t, registered.Schema, `{"type":"record","name":"Key","namespace":"my_shop.x2024",`+
		`"fields":[{"name":"_C3_A9_b_24","type":"long"}],"connect.name":"my-shop.2024.Key"}`)

	// A namespace is for the registry to judge, and this one is strict.
	set, strict := readAvro(t)
	_, err := set.Value.Compile("shop.item", record("my-shop.Key"))
	if err != nil {
		t.Fatal(err)
	}
	expectError(t, set.Prepare(t.Context()), "HTTP 422", "schema.name.adjustment.mode=avro")
	expect(t, strict.Registrations()[0].Schema, `{"type":"record","name":"Key","namespace":"my-shop","fields":[],"connect.name":"my-shop.Key"}`)

	id := reading(long, one)
	set, _ = readAvro(t)
	for want, invalid := range map[string]*node{
		`"shop.my-key" is not valid; set schema.name.adjustment.mode=avro`: record("shop.my-key"),
		`"unit price" is not valid; set field.name.adjustment.mode=avro`:   record("Key", "unit price", id),
		`two fields of Key have the name "a_b"`:                            record("Key", "a_b", id, "a_b", id),
		"two different structs have the name Value":                        record("Envelope", "before", record("Value"), "after", record("Value", "id", id)),
	} {
		_, err := set.Value.Compile("shop.item", invalid)
		expectError(t, err, "shop.item", want)
	}
	if set.Unprepared() {
		t.Error("an invalid schema is pending")
	}
}

func TestAvroNulls(t *testing.T) {
	row := record("Row", "f", reading(withDefault(optional(text), a), connect.Null))
	_, message := asAvro(t, row, "ignore.default.for.nullables=true")
	expect(t, message, firstSchema+"\x02")
	_, message = asAvro(t, reading(optional(*row), connect.Null))
	expect(t, message, kafkaNull)
	_, message = asAvro(t, reading(optional(text), a))
	expect(t, message, firstSchema+"\x02\x02a")
	_, message = asAvro(t, reading(binary, a))
	expect(t, message, firstSchema+"a")

	set, _ := readAvro(t)
	writer := compile(t, set.Value, reading(text, connect.Null))
	prepare(t, set)
	_, err := writer(nil)
	expectError(t, err, "the value is null")
	expect(t, write(t, compile(t, set.Value, nil)), kafkaNull)
}

func TestAvroSubjects(t *testing.T) {
	const strategy = "value.subject.name.strategy=io.confluent.kafka.serializers.subject."
	for name, want := range map[string]string{
		"TopicNameStrategy": "shop.item-value", "RecordNameStrategy": "shop.item.Value", "TopicRecordNameStrategy": "shop.item-shop.item.Value",
	} {
		registered, _ := asAvro(t, wideRow(), strategy+name)
		expect(t, registered.Subject, want)
	}
	set, _ := readAvro(t, strategy+"RecordNameStrategy")
	_, err := set.Value.Compile("outbox", reading(text, a))
	expectError(t, err, "value.converter.value.subject.name.strategy", "outbox", "not a struct")
}

func TestAvroSchemasAreRegisteredOnce(t *testing.T) {
	set, registry := readAvro(t)
	key := record("Key", "id", reading(long, one))
	writer := compile(t, set.Key, key)
	compile(t, set.Key, key)
	compile(t, set.Value, wideRow())
	if _, err := writer(nil); !errors.Is(err, format.ErrUnprepared) || !set.Unprepared() || len(registry.Registrations()) > 0 {
		t.Fatalf("before Prepare: error %v, unprepared %v, requests %v", err, set.Unprepared(), registry.Registrations())
	}
	prepare(t, set)
	expect(t, write(t, writer), firstSchema+"\x02")
	expect(t, write(t, compile(t, set.Key, key)), firstSchema+"\x02")
	if set.Unprepared() || !set.NeedKafka() {
		t.Errorf("unprepared %v, binary %v", set.Unprepared(), set.NeedKafka())
	}
	prepare(t, set)
	var subjects []string
	for _, registration := range registry.Registrations() {
		subjects = append(subjects, registration.Subject)
	}
	expect(t, fmt.Sprint(subjects), "[shop.item-key shop.item-value]")
}

func TestConfluentsDeserializerReadsAvro(t *testing.T) {
	set, registry := readAvro(t)
	writer := compile(t, set.Value, wideRow())
	prepare(t, set)
	client, err := schemaregistry.NewClient(schemaregistry.NewConfig(registry.URL))
	if err != nil {
		t.Fatal(err)
	}
	defer client.Close()
	deserializer, err := avrov2.NewDeserializer(client, serde.ValueSerde, avrov2.NewDeserializerConfig())
	if err != nil {
		t.Fatal(err)
	}
	var row map[string]any
	if err := deserializer.DeserializeInto("shop.item", []byte(write(t, writer)), &row); err != nil {
		t.Fatal(err)
	}
	got, err := json.Marshal(row)
	if err != nil {
		t.Fatal(err)
	}
	expect(t, string(got), `{"id":1234567,"made":"2024-02-29T12:34:56.789Z","name":{"string":"Ångström \"5\""},"note":null,`+
		`"place":{"geo.Point":{"label":{"string":"none"},"srid":null,"x":51.5}},"price":"475947727522253085313/10",`+
		`"ratio":0.3333333333333333,"tags":["a","b"],"weight":0.25}`)
}
