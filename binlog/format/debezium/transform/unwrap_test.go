package transform

import (
	"strings"
	"testing"
)

const unwrapping = "t.type=io.debezium.transforms.ExtractNewRecordState "

func TestUnwrapDeleteModes(t *testing.T) {
	const start = `P.shop.item {"id":1} `
	for mode, want := range map[string]struct{ insert, remove, tombstone string }{
		"tombstone":           {`{"id":1,"name":"x"}`, start + "null __op=d __table=item", "dropped"},
		"delete-to-tombstone": {`{"id":1,"name":"x"}`, start + "<null> __op=d __table=item", "dropped"},
		"drop":                {`{"id":1,"name":"x"}`, "dropped", "dropped"},
		"rewrite":             {`{"id":1,"name":"x","__deleted":"false"}`, start + `{"id":1,"name":"x","__deleted":"true"} __op=d __table=item`, "dropped"},
		"rewrite-with-tombstone": {
			`{"id":1,"name":"x","__deleted":"false"}`, start + `{"id":1,"name":"x","__deleted":"true"} __op=d __table=item`, start + "<null> __op=d",
		},
	} {
		p, items := newPipeline(t, unwrapping+schemaless+"t.add.headers=op,table t.delete.tombstone.handling.mode="+mode), newItems()
		for _, op := range []string{"c", "u", "r"} {
			p.expect(items.change(op), start+want.insert+" __op="+op+" __table=item")
		}
		p.expect(items.change("d"), want.remove)
		p.expect(items.tombstone(), want.tombstone)
		p.expect(items.change("t"), "dropped")
		p.expect(heartbeat(), schemalessHeartbeat)
	}
}

func TestATombstoneHasItsDeletesHeadersUnlessAnEarlierTransformMadeACopy(t *testing.T) {
	const router = "transforms.r.type=RegexRouter transforms.r.replacement=$0 transforms.r.regex="
	for properties, want := range map[string]string{
		"":                                  "__op=d __table=item __op=d",
		router + ".* transforms=t,r":        "__op=d __table=item __op=d",
		router + "elsewhere transforms=r,t": "__op=d __table=item __op=d",
		router + ".* transforms=r,t":        "__op=d",
		"predicates=p predicates.p.type=RecordIsTombstone t.predicate=p t.negate=true": "__op=d __table=item",
	} {
		p := newPipeline(t, unwrapping+schemaless+"t.add.headers=op,table t.delete.tombstone.handling.mode=rewrite-with-tombstone "+properties)
		tombstone := newItems().tombstone()
		tombstone.Delete = newItems().change("d")
		p.expect(tombstone, `P.shop.item {"id":1} <null> `+want)
		expectEqual(t, len(tombstone.Headers)+len(tombstone.Delete.Headers), 0)
	}
}

func TestUnwrapSchemas(t *testing.T) {
	p := newPipeline(t, unwrapping+"key.converter.schemas.enable=false t.add.fields=op,source.db:d,before.name,id,lsn t.add.headers=before.name,after")
	const start = `P.shop.item {"id":1} {"schema":{"type":"struct","fields":[{"type":"int32","optional":false,"field":"id"},` +
		`{"type":"string","optional":true,"default":"x","field":"name"}`
	p.expect(newItems().change("u"), start+`,{"type":"string","optional":true,"field":"__op"},{"type":"string","optional":true,"field":"__d"},`+
		`{"type":"string","optional":true,"field":"__before_name"},{"type":"string","optional":true,"field":"__id"}],"optional":false,"name":"P.shop.item.Value"},`+
		`"payload":{"id":1,"name":"x","__op":"u","__d":"shop","__before_name":null,"__id":null}} __before_name=<null> __after={"id":1,"name":"x"}`)
	p.expect(newItems().set(1, "b").change("d"), start+`],"optional":true,"name":"P.shop.item.Value"},"payload":null} __before_name=b __after=<null>`)
}

func TestUnwrapPrefixes(t *testing.T) {
	p := newPipeline(t, unwrapping+schemaless+"t.add.fields=ts_ms,source.table t.add.fields.prefix= t.add.headers=db:Schema t.add.headers.prefix=cdc-")
	p.expect(newItems().change("c"), `P.shop.item {"id":1} {"id":1,"name":"x","ts_ms":1700000000123,"source_table":"item"} cdc-Schema=shop`)

	p = newPipeline(t, unwrapping+"t.add.fields=table:name t.add.fields.prefix=")
	p.expectError(newItems().change("c"), `transforms.t.add.fields: P.shop.item.Value already has a field named "name"`)
}

func TestUnwrapPutsInDefaultsOnlyWhenItRewrites(t *testing.T) {
	for properties, want := range map[string]string{
		"": `{"id":1,"name":null}`,
		"t.delete.tombstone.handling.mode=rewrite":                                   `{"id":1,"name":"x","__deleted":"false"}`,
		"t.delete.tombstone.handling.mode=rewrite t.replace.null.with.default=false": `{"id":1,"name":null,"__deleted":"false"}`,
	} {
		p := newPipeline(t, unwrapping+schemaless+"value.converter.replace.null.with.default=false "+properties)
		p.expect(newItems().change("c"), `P.shop.item {"id":1} `+want)
	}
}

func TestUnwrapRoutesByField(t *testing.T) {
	log := captureLog(t)
	p, items := newPipeline(t, unwrapping+"t.route.by.field=name"), newItems()
	for _, op := range []string{"c", "d"} {
		plan := p.plan(items.change(op))
		for name, want := range map[any]string{"north": "north", "south": "south", nil: "P.shop.item", " ": "P.shop.item", "far east": "far_east"} {
			items.set(1, name)
			topic, _, _ := strings.Cut(p.write(plan), " ")
			expectEqual(t, topic, want)
		}
	}
	expectEqual(t, strings.Count(log.String(), "topic=far_east"), 2)

	newPipeline(t, unwrapping+"t.route.by.field=region").expectError(items.change("c"), `transforms.t.route.by.field: P.shop.item has no column "region"`)
	newPipeline(t, unwrapping+"t.route.by.field=id").expectError(items.change("c"), `transforms.t.route.by.field: the column "id" of P.shop.item has the type int32`)
}

func TestUnwrapWarnsOfRemovedProperties(t *testing.T) {
	log := captureLog(t)
	p := newPipeline(t, unwrapping+schemaless+"t.drop.tombstones=false t.delete.handling.mode=rewrite")
	p.expect(newItems().tombstone(), "dropped")
	p.expect(newItems().change("c"), `P.shop.item {"id":1} {"id":1,"name":"x"}`)
	for _, property := range []string{"transforms.t.drop.tombstones", "transforms.t.delete.handling.mode"} {
		expectEqual(t, strings.Count(log.String(), "property="+property), 1)
	}
}
