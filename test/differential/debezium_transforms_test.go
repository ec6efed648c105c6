//go:build peers

package differential

import (
	"maps"
	"slices"
	"strings"
	"testing"
)

// transform returns the properties of a chain of one transform, whose own properties are given in pairs.
func transform(alias, class string, pairs ...string) properties {
	config := properties{"transforms": alias, "transforms." + alias + ".type": class}
	for pair := range slices.Chunk(pairs, 2) {
		config["transforms."+alias+"."+pair[0]] = pair[1]
	}
	return config
}

const (
	unwrapClass      = "io.debezium.transforms.ExtractNewRecordState"
	regexRouterClass = "org.apache.kafka.connect.transforms.RegexRouter"
	predicatePackage = "org.apache.kafka.connect.transforms.predicates."
)

// compareTransforms runs a pair for each configuration, all on the same changes.
func compareTransforms(t *testing.T, setup, changes string, atLeast int, configs map[string][]properties) {
	db, worker := newServer(t, "--gtid-mode=ON", "--enforce-gtid-consistency=ON"), startWorker(t)
	db.Exec(t, setup)
	pairs := map[string]*connectorPair{}
	for name, config := range configs {
		pairs[name] = startConnectorPair(t, worker, db, append([]properties{{"include.schema.changes": "false"}}, config...)...)
	}
	db.Exec(t, changes)
	for _, name := range slices.Sorted(maps.Keys(pairs)) {
		t.Run(name, func(t *testing.T) {
			theirs, ours, err := pairs[name].nextRecords(t)
			must(t, err)
			compare(t, withOneHeartbeat(theirs), withOneHeartbeat(ours), atLeast, nil)
		})
	}
}

// withOneHeartbeat keeps the first heartbeat, without its time. How many there are is a matter of timing.
func withOneHeartbeat(records []record) []record {
	isHeartbeat := func(r record) bool { return strings.Contains(r.key, "serverName") }
	first := slices.IndexFunc(records, isHeartbeat)
	if first < 0 {
		return records
	}
	heartbeat := ignoring("the time", `"ts_ms":\d+`).normalized(records[first])
	return append(slices.DeleteFunc(records, isHeartbeat), heartbeat)
}

const itemSetup = `CREATE DATABASE east; CREATE DATABASE west;
		CREATE TABLE east.item (id INT PRIMARY KEY, name VARCHAR(9) DEFAULT 'none', price DECIMAL(6,2), target VARCHAR(9));
		CREATE TABLE west.item LIKE east.item;
		CREATE TABLE west.log (name VARCHAR(9), target VARCHAR(9));
		INSERT INTO east.item VALUES (1, 'old', 1.50, 'a'), (2, NULL, NULL, 'b')`

const itemChanges = `INSERT INTO east.item VALUES (3, NULL, 2, 'a'), (4, 'é', 3, NULL), (5, 'e', 4, ' ');
		BEGIN; INSERT INTO west.item VALUES (3, 'w', 5, 'b'); UPDATE east.item SET name = 'new' WHERE id = 3; COMMIT;
		UPDATE east.item SET id = 9 WHERE id = 1; DELETE FROM east.item WHERE id IN (2, 4);
		INSERT INTO west.log VALUES ('l', 'a'); DELETE FROM west.log; TRUNCATE west.item;
		ALTER TABLE east.item ADD n INT DEFAULT 7; INSERT INTO east.item VALUES (10, 'n', 1, 'a', NULL)`

const deleteMode = "delete.tombstone.handling.mode"

var keepNulls = properties{"value.converter": schemaless["value.converter"], "value.converter.replace.null.with.default": "false"}

func TestDebeziumUnwrap(t *testing.T) {
	compareTransforms(t, itemSetup, itemChanges, 10, map[string][]properties{
		"unwrap": {{"skipped.operations": "none"}, transform("u", unwrapClass, "drop.tombstones", "false", "delete.handling.mode", "rewrite",
			"add.fields", "op,table,snapshot,source.db:d,before.name,after.price,id,lsn", "add.headers", "op,snapshot,after.price,before")},
		"unwrap without schemas": {schemaless, keepNulls, transform("u", unwrapClass, "add.fields", "table", "add.fields.prefix", "",
			"add.headers", "op,db", "predicate", "null", "negate", "true"),
			{"extended.headers.enabled": "false", "predicates": "null", "predicates.null.type": predicatePackage + "RecordIsTombstone"}},
		"unwrap among markers and heartbeats": {
			{"provide.transaction.metadata": "true", "heartbeat.interval.ms": "500", "snapshot.mode": "no_data"}, keepNulls,
			transform("u", unwrapClass, deleteMode, "rewrite-with-tombstone", "add.fields", "id,total_order,source.ts_ms", "add.headers", "op:o,table,before.name", "add.headers.prefix", "x-"),
			transform("r", "io.debezium.transforms.ToLogicalTopicRouter", "topic.regex", `.*(heartbeat|transaction).*`, "topic.replacement", "$0.moved"),
			{"transforms": "u,r"},
		},
	})
}

func TestDebeziumRouters(t *testing.T) {
	merge := transform("r", "io.debezium.transforms.ByLogicalTableRouter", "topic.regex", `(.*)\.(east|west)\.(.*)`, "topic.replacement", "$1.all-$3")
	compareTransforms(t, itemSetup, itemChanges, 10, map[string][]properties{
		"route by field": {schemaless, transform("u", unwrapClass, deleteMode, "delete-to-tombstone", "route.by.field", "target", "predicate", "steps", "negate", "true"),
			transform("r", regexRouterClass, "regex", `\w`, "replacement", "${prefix}.to.$0"),
			{"transforms": "u,r", "predicates": "steps", "predicates.steps.type": predicatePackage + "TopicNameMatches", "predicates.steps.pattern": ".*done"},
		},
		"merge": {merge, keepNulls, {"skipped.operations": "none"}},
		"merge and unwrap": {merge, keepNulls, transform("u", unwrapClass, deleteMode, "rewrite-with-tombstone", "replace.null.with.default", "false", "add.headers", "op,db"),
			transform("k", regexRouterClass, "regex", ".*", "replacement", "$0.moved", "predicate", "moved"), {
				"transforms": "r,u,k", "transforms.r.schema.name.adjustment.mode": "avro", "transforms.r.key.field.name": "shard",
				"transforms.r.key.field.regex": `.*\.(?<side>east)\..*`, "transforms.r.key.field.replacement": "${side}",
				"predicates": "moved", "predicates.moved.type": predicatePackage + "HasHeaderKey", "predicates.moved.name": "__debezium.oldkey",
			}},
	})
}

func TestDebeziumOutbox(t *testing.T) {
	const setup = `CREATE DATABASE shop;
		CREATE TABLE shop.outbox (id INT AUTO_INCREMENT PRIMARY KEY, aggregatetype VARCHAR(20) NOT NULL, aggregateid VARCHAR(20), payload TEXT,
			type VARCHAR(20) DEFAULT 'made', version INT, part INT, at DATETIME(6) DEFAULT '2021-02-03 04:05:06.789123', doc JSON);
		INSERT INTO shop.outbox (aggregatetype, aggregateid, payload) VALUES ('order', 'o0', '{"early":true}')`
	changes := `INSERT INTO shop.outbox (aggregatetype, aggregateid, payload, type, version, part, doc) VALUES
			('user', NULL, NULL, NULL, 1, 2, '{"k": [1.5, 2.5], "s": "é"}'), ('order', 'o1', ' ', 'blank', 1, 0, '"text"'), ('user', 'u1', 'plain', 't', 2, 1, NULL);
		UPDATE shop.outbox SET type = 'changed' WHERE id = 1; UPDATE shop.outbox SET id = 100 WHERE id = 1; DELETE FROM shop.outbox`
	for _, payload := range []string{
		`{"a":1,"b":3000000000,"c":1.50,"d":"é\\n\\u20ac\\ud83d\\ude00","e":true,"f":null,"g":[],"h":{"i":[1,null]},"a-b":{"c d":2}}`,
		`{}`, `[1]`, `{"a":`, `{"a":01}`, ` {"a":1}`, `{"a":1,"b":2,"a":"x"} tail`, `{"a":[1,2.5]}`, `{"a":[1,3000000000]}`, `{"a":99999999999999999999}`,
		`{"a":1e999,"b":-0,"c":-0.0,"d":1E2,"e":1e-7,"f":123456789.125}`, `{"a":[null]}`, `{"a":[[],[1]]}`, `{"a":[[1],[]]}`, `{"a":[[1],["x"]]}`,
		`{"l":[{"a":1},{"a":2,"b":"x"}]}`, `{"l":[{"a":1},null,{"a":2}]}`, `{"l":[{"a":1},null,{"a":null}]}`, `{"l":[{"a":null},{"a":1}]}`,
		`{"l":[{"a":1},{"a":1.5}]}`, `{"l":[[{"a":{"b":1}}],[{"c":1}]]}`, `{"l":[{"m":[{"x":1}]},{"m":[{"x":2}]}]}`, `{"":1}`, `{"":null," ":{"x":{}}}`,
	} {
		changes += `; INSERT INTO shop.outbox (aggregatetype, aggregateid, payload) VALUES ('order', 'o2', '` + payload + `')`
	}
	outbox := func(pairs ...string) properties {
		config := transform("o", "io.debezium.transforms.outbox.EventRouter",
			append(pairs, "predicate", "outbox", "route.topic.replacement", "${prefix}.event.${routedByValue}")...)
		maps.Copy(config, properties{"predicates": "outbox", "predicates.outbox.type": predicatePackage + "TopicNameMatches", "predicates.outbox.pattern": ".*outbox"})
		return config
	}
	const expand, placement = "table.expand.json.payload", "table.fields.additional.placement"
	const stringConverter = "org.apache.kafka.connect.storage.StringConverter"
	compareTransforms(t, setup, changes, 30, map[string][]properties{
		"strings": {outbox(placement, "type:header:eventType,at:header,part:partition", "table.field.event.timestamp", "at"), schemaless,
			{"key.converter": stringConverter}},
		"versions": {outbox(placement, "type:envelope,gone:envelope", "table.field.additional.missing", "ignore", "table.field.event.schema.version", "version",
			"table.field.event.key", "id")},
		"expanded": {outbox(expand, "true"), transform("r", regexRouterClass, "regex", ".*", "replacement", "$0.null", "predicate", "null"),
			{"transforms": "o,r", "predicates": "outbox,null", "predicates.null.type": predicatePackage + "RecordIsTombstone"}},
		"expanded in an envelope": {outbox(expand, "true", placement, "type:envelope:kind", "route.tombstone.on.empty.payload", "true",
			"table.json.payload.null.behavior", "optional_bytes", "table.json.payload.empty.array.behavior", "optional_string", "field.name.adjustment.mode", "avro")},
		"a JSON column without schemas": {outbox(expand, "true", "table.field.event.payload", "doc"), schemaless},
	})
}
