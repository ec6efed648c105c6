package transform

import (
	"strings"
	"testing"

	"heaviside/binlog/format/debezium/connect"
)

func TestLogicalRouterRenamesSchemas(t *testing.T) {
	p := newPipeline(t, `t.type=io.debezium.transforms.ToLogicalTopicRouter t.topic.regex=(.*)\.shop\.(.*) t.topic.replacement=$1.all-$2 t.schema.name.adjustment.mode=avro`)
	const key = `P.all-item {"schema":{"type":"struct","fields":[{"type":"int32","optional":false,"field":"id"},` +
		`{"type":"string","optional":false,"field":"__dbz__sourceIdentifier"}],"optional":false,"name":"P.all_item.Key"},` +
		`"payload":{"id":1,"__dbz__sourceIdentifier":"P.shop.item"}} `
	p.expect(newItems().tombstone(), key+"<null>")

	insert := newItems().change("c")
	original := p.convert(p.converters.Value, insert.Value)
	p.expect(insert, key+strings.ReplaceAll(original, "P.shop.item.", "P.all_item."))
	expectEqual(t, p.convert(p.converters.Value, insert.Value), original)
	expectEqual(t, len(insert.Key.Fields), 1)

	if truncate := p.plan(newItems().change("t")); truncate.Key != nil || truncate.Topic != "P.all-item" {
		t.Errorf("a truncate became %+v", truncate)
	}
	beat := heartbeat()
	expectEqual(t, p.plan(beat).Key, beat.Key)
}

func TestLogicalRouterKeyField(t *testing.T) {
	const router = schemaless + "t.type=io.debezium.transforms.ByLogicalTableRouter t.topic.regex=.+ t.topic.replacement=all "
	for properties, want := range map[string]string{
		"":                               `{"id":1,"__dbz__physicalTableIdentifier":"P.shop.item"}`,
		"t.key.enforce.uniqueness=false": `{"id":1}`,
		`t.key.field.name=shard t.key.field.regex=P\.(\w+).* t.key.field.replacement=$1`: `{"id":1,"shard":"shop"}`,
		`t.key.field.name=shard t.key.field.regex=shop t.key.field.replacement=x`:        `{"id":1,"shard":"P.shop.item"}`,
	} {
		newPipeline(t, router+properties).expect(newItems().tombstone(), "all "+want+" <null>")
	}

	p, beat := newPipeline(t, router+"t.key.field.name=from"), heartbeat()
	p.expect(beat, `all {"serverName":"P","from":"beat.P"} {"ts_ms":5}`)
	beat.Key = beat.Value
	p.expect(beat, `all {"ts_ms":5,"from":"beat.P"} {"ts_ms":5}`)
	beat.Key = &connect.Node{Type: connect.String, Constant: connect.Text("plain")}
	p.expect(beat, `all "plain" {"ts_ms":5}`)
}

func TestRegexRouterChangesOnlyTheTopic(t *testing.T) {
	p := newPipeline(t, `t.type=org.apache.kafka.connect.transforms.RegexRouter t.regex=([^.]+)\.([^.]+)\.([^.]+) t.replacement=$3`)
	insert := newItems().change("c")
	routed := p.plan(insert)
	if routed.Topic != "item" || routed.Key != insert.Key || routed.Value != insert.Value || insert.Topic != "P.shop.item" {
		t.Errorf("%+v became %+v", insert, routed)
	}
	expectEqual(t, p.plan(heartbeat()).Topic, "beat.P")
}
