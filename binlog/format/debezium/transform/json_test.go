package transform

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"heaviside/binlog/format/debezium/connect"
)

const expanding = eventRouting + schemaless + "t.table.expand.json.payload=true "

// sketch writes an inferred schema briefly. A ! marks one that is not optional.
func sketch(node *connect.Node) string {
	text := node.Type.String()
	switch node.Type {
	case connect.Array:
		text = "[" + sketch(node.Items) + "]"
	case connect.Struct:
		var fields []string
		for _, f := range node.Fields {
			fields = append(fields, f.Name+":"+sketch(f.Node))
		}
		text = node.Name + "{" + strings.Join(fields, " ") + "}"
	}
	if !node.Optional {
		text += "!"
	}
	return text
}

type expansion struct{ payload, schema, value string }

// expectExpansions sends the payloads through one plan twice, so that the second round finds what the first has cached.
func expectExpansions(t *testing.T, properties string, cases []expansion) {
	p, events := newPipeline(t, properties), newEvents()
	plan := p.plan(events.change("c"))
	for _, c := range append(cases, cases...) {
		events.set(1, "order", "k", c.payload)
		value := chosen(t, plan).Value
		expectEqual(t, sketch(value), c.schema)
		expectEqual(t, p.convert(p.converters.Value, value), c.value)
	}
}

const everyType = `{"a":1,"b":3000000000,"c":1.50,"d":"é\n","e":true,"f":null,"g":[],"h":{"i":[1,null]},"a-b":2}`

func TestExpandedPayloads(t *testing.T) {
	expectExpansions(t, expanding, []expansion{
		{everyType, "payload{a:int32 b:int64 c:double d:string e:boolean h:payload.h{i:[int32]} a-b:int32}",
			`{"a":1,"b":3000000000,"c":1.5,"d":"é\n","e":true,"h":{"i":[1,null]},"a-b":2}`},
		{`{}`, "payload{}", `{}`},
		{`{"a":1,"b":2,"a":"x"} tail`, "payload{a:string b:int32}", `{"a":"x","b":2}`},
		{`{"a":1e999,"b":-0,"c":-0.0}`, "payload{a:double b:int32 c:double}", `{"a":"Infinity","b":0,"c":-0.0}`},
		{`{"a": -2147483648 ,"b":2147483648}`, "payload{a:int32 b:int64}", `{"a":-2147483648,"b":2147483648}`},
		{`{"l":[{"a":1},null,{"a":2}]}`, "payload{l:[payload.l{a:int32}]}", `{"l":[{"a":1},null,{"a":2}]}`},
		{`{"l":[{"a":1},{"a":null}]}`, "payload{l:[payload.l{a:int32}!]}", `{"l":[{"a":1},{"a":null}]}`},
		{`{"l":[{"a":1},{"a":2,"b":"x"}]}`, "payload{l:[payload.l{a:int32 b:string}!]}", `{"l":[{"a":1,"b":null},{"a":2,"b":"x"}]}`},
		{`{"l":[[{"a":{"b":1}}],[{"c":1}]]}`, "payload{l:[[{a:a{b:int32}}]]}", `{"l":[[{"a":{"b":1}}],[{"a":null}]]}`},
		// Debezium loses x or y, by chance.
		{`{"l":[{"a":{"x":1}},{"a":{"y":2}}]}`, "payload{l:[payload.l{a:payload.l.a{x:int32 y:int32}}!]}",
			`{"l":[{"a":{"x":1,"y":null}},{"a":{"x":null,"y":2}}]}`},
	})
}

func TestExpandedNullsEmptyArraysAndNames(t *testing.T) {
	expectExpansions(t, expanding+"t.table.json.payload.null.behavior=optional_bytes t.table.json.payload.empty.array.behavior=optional_string "+
		"t.field.name.adjustment.mode=avro", []expansion{
		{everyType, "payload{a:int32 b:int64 c:double d:string e:boolean f:bytes g:[string] h:payload.h{i:[int32]} a_b:int32}",
			`{"a":1,"b":3000000000,"c":1.5,"d":"é\n","e":true,"f":null,"g":[],"h":{"i":[1,null]},"a_b":null}`},
		{`{"a":[null]}`, "payload{a:[bytes]}", `{"a":[null]}`},
		{`{"l":[{"a":null},{"a":1}]}`, "payload{l:[payload.l{a:int32}!]}", `{"l":[{"a":null},{"a":1}]}`},
	})
}

func TestAPayloadThatCannotBeExpandedIsSentAsText(t *testing.T) {
	log := captureLog(t)
	p, events := newPipeline(t, expanding), newEvents()
	plan := p.plan(events.change("c"))
	for payload, cause := range map[string]error{
		`[1]`: errNotObject, ` {"a":1}`: errNotObject,
		`{"secret":`: errNotJSON, `{"a":01}`: errNotJSON, `{"a":1,}`: errNotJSON, `{"a":[1,]}`: errNotJSON, `{"a":nul}`: errNotJSON, `{"a":1.}`: errNotJSON,
		`{"a":99999999999999999999}`: errHugeInteger,
		`{"a":[1,2.5]}`:              errMixedTypes, `{"l":[{"a":1},{"a":"x"}]}`: errMixedTypes, `{"l":[{"a":1},null,{"a":null}]}`: errMixedTypes,
		`{"a":[null]}`: errUntypedItem, `{"a":[[],[1]]}`: errUntypedItem,
		`{"":1}`: errEmptyName,
	} {
		log.Reset()
		events.set(1, "order", "k", payload)
		expectEqual(t, p.write(plan), fmt.Sprintf(`outbox.event.order "k" %q id=1`, payload))
		if !strings.Contains(log.String(), cause.Error()) || strings.Contains(log.String(), "secret") {
			t.Errorf("%s: the log has %s; want %v", payload, log, cause)
		}
	}
}

func TestPayloadsWithOneSchemaShareAPlan(t *testing.T) {
	events := newEvents()
	plan := newPipeline(t, expanding).plan(events.change("c"))
	planOf := func(payload string) *connect.Record {
		events.set(1, "order", "k", payload)
		return chosen(t, plan)
	}
	expectEqual(t, planOf(`{"a":[1]}`), planOf(`{"b":null,"a":[2,null,3]}`))
}

func TestExpansionIsBounded(t *testing.T) {
	defer func(usual int) { maxJSONValues = usual }(maxJSONValues)
	maxJSONValues = maxKeptValues
	repeat := func(format string, count int) string {
		var text strings.Builder
		for i := range count {
			fmt.Fprintf(&text, format+",", i)
		}
		return strings.TrimSuffix(text.String(), ",")
	}
	nested := func(depth int) string { return strings.Repeat(`{"a":`, depth) + "1" + strings.Repeat("}", depth) }
	for name, c := range map[string]struct {
		payload string
		want    error
	}{
		"deep":           {nested(maxJSONDepth), nil},
		"too deep":       {nested(maxJSONDepth + 1), errTooDeep},
		"long array":     {`{"l":[` + strings.Repeat("1,", maxJSONValues) + "1]}", errTooManyValues},
		"unlike objects": {`{"l":[` + repeat(`{"%d":1}`, 300) + "]}", errTooManyValues},
		"long paths":     {`{"` + strings.Repeat("x", 50000) + `":{` + repeat(`"%d":{}`, 100) + "}}", errSchemaTooLarge},
	} {
		e := &expander{inference: readInference(parse("")), rootName: "payload"}
		if _, err := e.expand([]byte(c.payload)); !errors.Is(err, c.want) {
			t.Errorf("%s: got %v, want %v", name, err, c.want)
		}
		if _, err := e.expand([]byte(`{"a":1}`)); err != nil || cap(e.pool) > maxKeptValues {
			t.Errorf("after %s: got %v, and room for %d values is kept", name, err, cap(e.pool))
		}
	}
}
