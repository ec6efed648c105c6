package transform

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"heaviside/binlog/format/debezium/connect"
	"heaviside/binlog/format/debezium/settings/settingstest"
)

func TestInvalidPropertiesAreRefusedByName(t *testing.T) {
	const router, unwrap, outbox = "t.type=ByLogicalTableRouter t.topic.regex=a t.topic.replacement=b ", "t.type=ExtractNewRecordState ", "t.type=EventRouter "
	for text, want := range map[string]string{
		"": "transforms.t.type: a value is required",
		"t.type=org.apache.kafka.connect.transforms.Cast$Value": `Cast$Value" is not supported; use one of io.debezium.transforms.ByLogicalTableRouter, `,
		unwrap + "transforms=t,t":                               `transforms: "t" is listed twice`,
		unwrap + "t.predicate=p":                                `transforms.t.predicate: "p" is not listed in predicates`,
		unwrap + "t.negate=true":                                "transforms.t.negate: there is nothing to negate",
		"predicates=p predicates.p.type=my.Own":                 `predicates.p.type: "my.Own" is not supported; use one of org.apache.kafka.`,
		"predicates=p predicates.p.type=HasHeaderKey":           "predicates.p.name: a value is required",

		"predicates=p predicates.p.type=TopicNameMatches predicates.p.pattern=(": "predicates.p.pattern: missing closing )",

		"t.type=RegexRouter t.regex=a":                  "transforms.t.replacement: a value is required",
		"t.type=RegexRouter t.regex=[ t.replacement=a":  "transforms.t.regex: missing closing ]",
		"t.type=RegexRouter t.regex=a t.replacement=$1": "transforms.t.replacement: invalid replacement: the regex has no group 1",
		router + "t.key.field.regex=a":                  "transforms.t.key.field.replacement: a value is required",
		router + "t.logical.table.cache.size=big":       "transforms.t.logical.table.cache.size:",
		router + "t.schema.name.adjustment.mode=x":      "transforms.t.schema.name.adjustment.mode:",

		unwrap + "t.delete.tombstone.handling.mode=none": "transforms.t.delete.tombstone.handling.mode:",
		unwrap + "t.drop.fields.header.name=same":        "transforms.t.drop.fields.header.name: this is not supported",
		unwrap + "t.add.fields=op:a:b":                   `transforms.t.add.fields: "op:a:b" is not of the form`,
		unwrap + "t.add.headers=sauce.db":                `transforms.t.add.headers: "sauce.db" is not of the form`,

		outbox + "t.route.topic.regex=(.*)":                             `transforms.t.route.topic.replacement: invalid replacement: the regex has no group named "routedByValue"`,
		outbox + "t.table.fields.additional.placement=type":             `placement: "type" is not of the form`,
		outbox + "t.table.fields.additional.placement=type:footer":      `placement: "type:footer" is not of the form`,
		outbox + "t.table.fields.additional.placement=payload:envelope": `placement: the envelope would have two fields named "payload"`,
	} {
		properties := parse(text)
		Read(properties)
		if err := settingstest.FirstFault(properties); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", text, err, want)
		}
	}
}

func TestUnlistedAliasesAndUnknownPropertiesStayUnread(t *testing.T) {
	properties := parse("t.type=EventRouter t.tracing.operation.name=x transforms.spare.type=RegexRouter predicates.p.type=RecordIsTombstone")
	Read(properties)
	want := []string{"predicates.p.type", "transforms.spare.type", "transforms.t.tracing.operation.name"}
	if got := properties.Unread(); !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestPredicates(t *testing.T) {
	items := newItems()
	keyChange := items.change("c")
	keyChange.Headers = []connect.Field{constant("__debezium.oldkey", "{}")}
	records := []*connect.Record{items.change("c"), keyChange, items.tombstone(), heartbeat()}
	for predicate, want := range map[string]string{
		`TopicNameMatches predicates.p.pattern=P\..*`:               "yyyn",
		`TopicNameMatches predicates.p.pattern=P\..* t.negate=true`: "nnny",
		"TopicNameMatches predicates.p.pattern=shop":                "nnnn",
		"HasHeaderKey predicates.p.name=__debezium.oldkey":          "nynn",
		"RecordIsTombstone": "nnyn",
	} {
		p := newPipeline(t, "t.type=RegexRouter t.regex=.+ t.replacement=y t.predicate=p predicates=p predicates.p.type="+predicate)
		var got string
		for _, record := range records {
			if p.plan(record).Topic == "y" {
				got += "y"
			} else {
				got += "n"
			}
		}
		if got != want {
			t.Errorf("%s: got %s, want %s", predicate, got, want)
		}
	}
}

func TestLaterTransformsSeeTheChosenPlan(t *testing.T) {
	p := newPipeline(t, schemaless+`transforms=t,empty,drop t.type=EventRouter
		predicates=null,audit predicates.null.type=RecordIsTombstone predicates.audit.type=TopicNameMatches predicates.audit.pattern=.*audit.empty
		transforms.empty.type=RegexRouter transforms.empty.regex=.* transforms.empty.replacement=$0.empty transforms.empty.predicate=null
		transforms.drop.type=ExtractNewRecordState transforms.drop.predicate=audit`)
	events := newEvents()
	plan := p.plan(events.change("c"))
	for range 2 {
		events.set(1, "order", "k", "text")
		expectEqual(t, p.write(plan), `outbox.event.order "k" "text" id=1`)
		events.set(2, "order", "k", nil)
		expectEqual(t, p.write(plan), `outbox.event.order.empty "k" null id=2`)
		events.set(3, "audit", "k", nil)
		expectEqual(t, p.write(plan), "dropped")
	}
}

func TestALaterTransformMayRefuseTheChosenPlan(t *testing.T) {
	p := newPipeline(t, "transforms=t,r t.type=ExtractNewRecordState t.route.by.field=name "+
		"transforms.r.type=ToLogicalTopicRouter transforms.r.topic.regex=clash transforms.r.topic.replacement=b transforms.r.key.field.name=id")
	p.expectError(newItems().set(1, "clash").change("c"), `transforms.r.key.field.name: P.shop.item.Key already has a field named "id"`)
}

func TestCacheIsBounded(t *testing.T) {
	var c cache[int]
	const keys = maxCacheEntries + maxCacheEntries/10
	hits := 0
	for i := range 3 * keys {
		key := fmt.Append(nil, i%keys)
		if value, known := c.get(key); known {
			expectEqual(t, value, i%keys)
			hits++
		} else {
			c.put(key, i%keys, 0)
		}
	}
	expectEqual(t, len(c.entries), maxCacheEntries)
	if hits < keys {
		t.Errorf("only %d of %d keys were found again", hits, 2*keys)
	}
	for _, key := range []string{"a", "b", "c"} {
		c.put([]byte(key), 0, maxCacheBytes/2)
		if _, known := c.get([]byte(key)); !known || c.bytes > maxCacheBytes {
			t.Errorf("after %s, the cache has %d bytes, and has the key: %v", key, c.bytes, known)
		}
	}
}
