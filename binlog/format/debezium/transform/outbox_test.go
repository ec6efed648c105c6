package transform

import (
	"strings"
	"testing"

	"heaviside/binlog/format/debezium/connect"
)

const eventRouting = "t.type=io.debezium.transforms.outbox.EventRouter "

func newEvents(more ...connect.Field) *table {
	return newTable("outbox", append([]connect.Field{
		field("id", connect.Node{Type: connect.Int32}),
		optional("aggregatetype", connect.String), optional("aggregateid", connect.String), optional("payload", connect.String),
	}, more...)...).set(1, "order", "k", "text")
}

func chosen(t *testing.T, plan *connect.Record) *connect.Record {
	t.Helper()
	record, err := plan.Choose()
	if err != nil {
		t.Fatal(err)
	}
	return record
}

func valueOf(t *testing.T, node *connect.Node) *connect.Value {
	t.Helper()
	value, err := node.Reader()()
	if err != nil {
		t.Fatal(err)
	}
	return value
}

func TestOutboxSendsOnlyInserts(t *testing.T) {
	log := captureLog(t)
	p, events := newPipeline(t, eventRouting+schemaless), newEvents()
	p.expect(events.change("c"), `outbox.event.order "k" "text" id=1`)
	p.expect(events.change("r"), `outbox.event.order "k" "text" id=1`)
	for _, record := range []*connect.Record{events.change("d"), events.tombstone(), events.change("t"), events.change("u")} {
		p.expect(record, "dropped")
	}
	p.expect(heartbeat(), schemalessHeartbeat)
	expectEqual(t, strings.Count(log.String(), `level=WARN msg="a row of an outbox was updated`), 1)

	newPipeline(t, eventRouting+"t.table.op.invalid.behavior=error").expect(events.change("u"), "dropped")
	expectEqual(t, strings.Count(log.String(), "level=ERROR"), 1)
	newPipeline(t, eventRouting+"t.table.op.invalid.behavior=fatal").
		expectError(events.change("u"), "transforms.t.table.op.invalid.behavior: a row of the outbox P.shop.outbox was updated")
}

func TestOutboxRoutesAndEmptyPayloads(t *testing.T) {
	const text = `{"schema":{"type":"string","optional":true},"payload":`
	p := newPipeline(t, eventRouting)
	p.expect(newEvents().set(2, "user", nil, nil).change("c"), "outbox.event.user "+text+"null} "+text+"null} id=2")
	p.expect(newEvents().set(3, nil, "k", " ").change("c"), "outbox.event. "+text+`"k"} `+text+`" "} id=3`)

	p = newPipeline(t, eventRouting+schemaless+`t.route.tombstone.on.empty.payload=true t.route.topic.regex=(\w+)-v\d t.route.topic.replacement=events.$1`)
	p.expect(newEvents().set(1, "user-v2", "k", nil).change("c"), `events.user "k" <null> id=1`)
	p.expect(newEvents().set(1, "user", "k", " \n").change("c"), `user "k" <null> id=1`)
	p.expect(newEvents().set(1, nil, "k", "a").change("c"), `P.shop.outbox "k" "a" id=1`)
}

func TestOutboxColumnsAndPlacements(t *testing.T) {
	events := newEvents(field("type", connect.Node{Type: connect.String, Optional: true, Default: connect.Text("made")}), optional("n", connect.Int32))
	events.set(1, "order", "k", "text", nil, 2)
	p := newPipeline(t, eventRouting+"key.converter.schemas.enable=false t.table.field.additional.missing=ignore "+
		"t.table.fields.additional.placement=type:envelope:kind,type:HEADER,n:partition,gone:envelope,gone:header")
	plan := p.plan(events.change("c"))
	expectEqual(t, p.write(plan), `outbox.event.order "k" {"schema":{"type":"struct","fields":[{"type":"string","optional":true,"field":"payload"},`+
		`{"type":"string","optional":true,"default":"made","field":"kind"}],"optional":false,"name":"P.shop.outbox.order.Value"},`+
		`"payload":{"payload":"text","kind":"made"}} id=1 type=made`)
	expectEqual(t, valueOf(t, chosen(t, plan).Partition).Int, 2)
	events.set(1, "order", "k", "text", nil, -1)
	expectEqual(t, valueOf(t, chosen(t, plan).Partition).Null, true)

	newPipeline(t, eventRouting+schemaless+"t.table.field.event.id=aggregateid t.table.field.event.key=id t.table.field.event.payload=n t.route.by.field=payload").
		expect(events.change("c"), "outbox.event.text 1 -1 id=k")
	for property, want := range map[string]string{
		"table.field.event.key=gone":                       `P.shop.outbox has no column "gone"`,
		"table.fields.additional.placement=gone:header":    `P.shop.outbox has no column "gone"`,
		"table.fields.additional.placement=type:partition": `the column "type" of P.shop.outbox has the type string, and must have the type int32`,
		"route.by.field=n":                                 `the column "n" of P.shop.outbox has the type int32, and must have the type string`,
		"table.field.event.timestamp=n":                    "the column must be a DATETIME or a TIMESTAMP",
	} {
		name, _, _ := strings.Cut(property, "=")
		newPipeline(t, eventRouting+"t."+property).expectError(events.change("c"), "transforms.t."+name+": "+want)
	}
}

func TestOutboxNamesAWrapperAfterTheFirstRoute(t *testing.T) {
	const wrapping = eventRouting + "t.table.fields.additional.placement=id:envelope "
	events := newEvents(optional("v", connect.Int32))
	plain := newPipeline(t, wrapping).plan(events.change("c"))
	versioned := newPipeline(t, wrapping+"t.table.field.event.schema.version=v").plan(events.change("c"))
	for _, c := range []struct {
		route         string
		version       int
		versionedName string
	}{{"order", 1, "order"}, {"user", 1, "order"}, {"user", 2, "user"}, {"order", 2, "user"}} {
		events.set(1, c.route, "k", "text", c.version)
		expectEqual(t, chosen(t, plain).Value.Name, "P.shop.outbox.order.Value")
		expectEqual(t, chosen(t, versioned).Value.Name, "P.shop.outbox."+c.versionedName+".Value")
		expectEqual(t, chosen(t, versioned).Value.Version, c.version)
	}
}

func TestOutboxTimestamp(t *testing.T) {
	expectEqual(t, valueOf(t, chosen(t, newPipeline(t, eventRouting).plan(newEvents().change("c"))).Timestamp).Int, sentAt)
	for _, c := range []struct {
		logicalType string
		value       any
		want        int64
	}{
		{"Timestamp", 86400123, 86400123},
		{"MicroTimestamp", 86400123999, 86400123},
		{"NanoTimestamp", 86400123999999, 86400123},
		{"ZonedTimestamp", "1970-01-02T00:00:00.1239Z", 86400123},
		{"Timestamp", nil, sentAt},
		{"Timestamp", -5000, sentAt},
	} {
		events := newEvents(field("at", connect.Node{Type: connect.Int64, Name: "io.debezium.time." + c.logicalType})).set(1, "a", "k", "", c.value)
		plan := newPipeline(t, eventRouting+"t.table.field.event.timestamp=at").plan(events.change("c"))
		expectEqual(t, valueOf(t, chosen(t, plan).Timestamp).Int, c.want)
	}
}

func TestChoosingAKnownPlanDoesNotAllocate(t *testing.T) {
	events := newEvents(field("at", connect.Node{Type: connect.String, Name: "io.debezium.time.ZonedTimestamp"}))
	events.set(1, "order", "k", `{"n":12345,"price":1.5,"note":"a\nb","lines":[{"sku":"a"},{"sku":"b","gift":true}],"none":null}`, "2024-01-02T03:04:05.678Z")
	for _, properties := range []string{
		unwrapping + "t.route.by.field=aggregatetype",
		eventRouting,
		eventRouting + "t.table.expand.json.payload=true t.table.fields.additional.placement=id:envelope t.table.field.event.timestamp=at",
	} {
		plan := newPipeline(t, properties).plan(events.change("c"))
		first := chosen(t, plan)
		readers := []connect.Reader{first.Value.Reader()}
		if first.Timestamp != nil {
			readers = append(readers, first.Timestamp.Reader())
		}
		allocations := testing.AllocsPerRun(20, func() {
			if again, _ := plan.Choose(); again != first {
				t.Fatal("the same row got another plan")
			}
			for _, read := range readers {
				_, _ = read()
			}
		})
		expectEqual(t, allocations, 0)
	}
}
