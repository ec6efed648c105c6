package transform

import (
	"fmt"
	"log/slog"
	"strings"
	"testing"

	"heaviside/binlog/format/debezium/connect"
	"heaviside/binlog/format/debezium/converter"
	"heaviside/binlog/format/debezium/settings"
	"heaviside/binlog/format/debezium/settings/settingstest"
)

// parse returns the properties in a text, which has name=value between spaces. "t." is short for "transforms.t.".
func parse(text string) settings.Settings {
	values := map[string]string{"transforms": "t"}
	for _, property := range strings.Fields(text) {
		name, value, _ := strings.Cut(property, "=")
		if strings.HasPrefix(name, "t.") {
			name = "transforms." + name
		}
		values[name] = value
	}
	return settings.New(values)
}

// pipeline is a chain of transforms and the converters after it.
type pipeline struct {
	t          *testing.T
	plan       connect.Transform
	converters *converter.Set
}

const schemaless = " key.converter.schemas.enable=false value.converter.schemas.enable=false "

func newPipeline(t *testing.T, text string) *pipeline {
	t.Helper()
	properties := parse(text)
	p := &pipeline{t: t, plan: Read(properties), converters: converter.Read(properties)}
	if err := settingstest.FirstFault(properties); err != nil || len(properties.Unread()) > 0 {
		t.Fatalf("%s: the error is %v, and %v are unread", text, err, properties.Unread())
	}
	return p
}

// write returns the message that a plan gives for the current row, as "topic key value headers". It may also be "dropped", or an error.
func (p *pipeline) write(plan *connect.Record) string {
	p.t.Helper()
	if plan != nil && plan.Choose != nil {
		var err error
		plan, err = plan.Choose()
		if err != nil {
			return "error: " + err.Error()
		}
	}
	if plan == nil {
		return "dropped"
	}
	parts := []string{plan.Topic, p.convert(p.converters.Key, plan.Key), p.convert(p.converters.Value, plan.Value)}
	for _, header := range plan.Headers {
		parts = append(parts, header.Name+"="+p.convert(p.converters.Header, header.Node))
	}
	return strings.Join(parts, " ")
}

func (p *pipeline) convert(with connect.Converter, node *connect.Node) string {
	p.t.Helper()
	write, err := with.Compile("topic", node)
	if err != nil {
		p.t.Fatal(err)
	}
	written, err := write([]byte{})
	if err != nil {
		p.t.Fatal(err)
	}
	if written == nil {
		return "<null>"
	}
	return string(written)
}

func (p *pipeline) expect(record *connect.Record, want string) {
	p.t.Helper()
	expectEqual(p.t, p.write(p.plan(record)), want)
}

func (p *pipeline) expectError(record *connect.Record, want string) {
	p.t.Helper()
	if got := p.write(p.plan(record)); !strings.HasPrefix(got, "error: "+want) {
		p.t.Errorf("got %s, want the error %s", got, want)
	}
}

func expectEqual[T comparable](t *testing.T, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("\ngot  %v\nwant %v", got, want)
	}
}

// captureLog collects the log until the test ends.
func captureLog(t *testing.T) *strings.Builder {
	text := new(strings.Builder)
	log := slog.New(slog.NewTextHandler(text, nil))
	oldDefault, oldRowLog := slog.Default(), rowLog
	t.Cleanup(func() {
		slog.SetDefault(oldDefault)
		rowLog = oldRowLog
	})
	slog.SetDefault(log)
	rowLog = func() *slog.Logger { return log }
	return text
}

// table makes the records of a table whose first column is its key. Both images of a change hold the current row.
type table struct {
	name    string
	columns []connect.Field
	row     []connect.Value
}

func newTable(name string, columns ...connect.Field) *table {
	t := &table{name: name, row: make([]connect.Value, len(columns))}
	for i, c := range columns {
		t.columns = append(t.columns, connect.Field{Name: c.Name, Node: c.WithReader(func() (*connect.Value, error) { return &t.row[i], nil })})
	}
	return t
}

func field(name string, node connect.Node) connect.Field {
	return connect.Field{Name: name, Node: &node}
}

func optional(name string, kind connect.Type) connect.Field {
	return field(name, connect.Node{Type: kind, Optional: true})
}

func constant(name, text string) connect.Field {
	return field(name, connect.Node{Type: connect.String, Constant: connect.Text(text)})
}

// newItems returns a table that holds the row (1, NULL). Its second column has a default.
func newItems() *table {
	return newTable("item",
		field("id", connect.Node{Type: connect.Int32}),
		field("name", connect.Node{Type: connect.String, Optional: true, Default: connect.Text("x")}),
	).set(1, nil)
}

// set sets the first columns of the current row.
func (t *table) set(values ...any) *table {
	for i, value := range values {
		switch value := value.(type) {
		case nil:
			t.row[i] = *connect.Null
		case int:
			t.row[i] = *connect.Integer(int64(value))
		default:
			t.row[i] = *connect.Text(fmt.Sprint(value))
		}
	}
	return t
}

func (t *table) tombstone() *connect.Record {
	topic := "P.shop." + t.name
	return &connect.Record{Topic: topic, Key: &connect.Node{Type: connect.Struct, Name: topic + ".Key", Fields: t.columns[:1]}}
}

const sentAt = 1700000000123

func (t *table) change(op string) *connect.Record {
	record := t.tombstone()
	image := func(name, ops string) connect.Field {
		row := field(name, connect.Node{Type: connect.Struct, Optional: true, Name: record.Topic + ".Value", Fields: t.columns})
		if !strings.Contains(ops, op) {
			row.Constant = connect.Null
		}
		return row
	}
	record.Value = &connect.Node{Type: connect.Struct, Name: record.Topic + ".Envelope", Version: 2, Fields: []connect.Field{
		image("before", "ud"),
		image("after", "cur"),
		field("source", connect.Node{Type: connect.Struct, Name: "Source", Fields: []connect.Field{constant("db", "shop"), constant("table", t.name)}}),
		field("transaction", connect.Node{
			Type: connect.Struct, Optional: true, Constant: connect.Null, Fields: []connect.Field{field("id", connect.Node{Type: connect.String})},
		}),
		constant("op", op),
		field("ts_ms", connect.Node{Type: connect.Int64, Optional: true, Constant: connect.Integer(sentAt)}),
	}}
	if op == "t" {
		record.Key = nil
	}
	return record
}

// heartbeat has one struct that is a constant, and one that is read whole.
func heartbeat() *connect.Record {
	key := connect.Node{Type: connect.Struct, Name: "ServerNameKey", Fields: []connect.Field{optional("serverName", connect.String)}}
	value := connect.Node{Type: connect.Struct, Name: "Heartbeat", Fields: []connect.Field{optional("ts_ms", connect.Int64)}}
	return &connect.Record{
		Topic: "beat.P",
		Key:   key.WithConstant(connect.Composite(connect.Text("P"))),
		Value: value.WithReader(func() (*connect.Value, error) { return connect.Composite(connect.Integer(5)), nil }),
	}
}

const schemalessHeartbeat = `beat.P {"serverName":"P"} {"ts_ms":5}`
