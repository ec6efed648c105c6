//go:build peers

package differential

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"heaviside/test/bench/peer"
	"heaviside/test/testenv"
	"heaviside/test/testenv/fakeregistry"
)

// converterTables has a key of each kind of type, since a changed key also passes through the header converter.
const converterTables = `CREATE DATABASE shop; USE shop;
	CREATE TABLE item (
		id INT PRIMARY KEY, tiny TINYINT DEFAULT -3, small SMALLINT NOT NULL DEFAULT 7, big BIGINT DEFAULT 5, flag BIT(1) DEFAULT b'1',
		bits BIT(12) DEFAULT b'101', single FLOAT DEFAULT 1.1, wide DOUBLE DEFAULT 2e23, price DECIMAL(9,2) DEFAULT 1.50 COMMENT 'net "price"',
		name VARCHAR(30) DEFAULT 'é\t"', raw VARBINARY(9) DEFAULT 'ab', doc JSON, size ENUM('s','m') DEFAULT 'm', tags SET('x','y'),
		day DATE DEFAULT '2020-01-02', span TIME(3), stamp DATETIME(3), moment TIMESTAMP(6) NULL DEFAULT CURRENT_TIMESTAMP(6),
		here POINT, there POINT, area GEOMETRY, größe INT);
	CREATE TABLE keyed (
		n INT, name VARCHAR(30), price DECIMAL(65,30), single FLOAT, wide DOUBLE, day DATE, span TIME(3), stamp DATETIME(3), flag BIT(1),
		PRIMARY KEY (n, name, price, single, wide, day, span, stamp, flag));
	CREATE TABLE keyless (a INT);
	INSERT INTO steps.done VALUES ('first')`

const converterWrites = `USE shop;
	INSERT INTO item VALUES (1, -128, 32767, -9223372036854775808, 0, b'111100001111', 123456789, 1e23, -9999999.99,
		CONCAT('😀\\/"\n', CHAR(1, 127)), x'00ff', '{"a": [1, 2.5]}', 's', 'x,y', '1000-01-01', '23:59:59.999', '9999-12-31 23:59:59.999',
		'2024-02-29 12:00:00.5', POINT(1.5, -2), POINT(0, 1e-7), ST_GeomFromText('LINESTRING(0 0, 1 1)'), 300);
	INSERT INTO item VALUES (2, NULL, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL);
	UPDATE item SET name = '';
	DELETE FROM item WHERE id = 1;
	INSERT INTO keyed VALUES (1, '😀\\"\n', 0.00000012, 0.1, 1e-5, '1000-01-01', '01:02:03.004', '1969-12-31 23:59:59.999', 1),
		(3, '', -12345678901234567890123456789012345.5, 1e10, 2.82879384806159e17, '2024-02-29', '00:00:00', '2024-02-29 12:34:56.789', 0),
		(5, 'x', 0, 0, 0, '1970-01-01', '12:00:00', '2024-03-01', 0);
	UPDATE keyed SET n = n + 1;
	INSERT INTO keyless VALUES (1);
	ALTER TABLE item ADD later INT;
	INSERT INTO item (id, moment) VALUES (3, NULL)`

func TestDebeziumAvro(t *testing.T) {
	const flatten = "io.debezium.transforms.ExtractNewRecordState"
	configs := map[string]properties{
		"defaults": {"provide.transaction.metadata": "true"},
		"connect's types": {
			"time.precision.mode": "connect", "include.schema.comments": "true", "value.converter.ignore.default.for.nullables": "true",
		},
		"no metadata": {"key.converter.connect.meta.data": "false", "value.converter.connect.meta.data": "false", "value.converter.scrub.invalid.names": "true"},
		"flattened":   {"transforms": "flatten", "transforms.flatten.type": flatten},
	}
	worker := peer.StartConnect(t, "debezium", peer.WithAvro(t, "debezium", peer.QuickJVM), testenv.Kafka(t), "offset.flush.interval.ms=200")
	db := newServerOf(t, testenv.MySQL84, "--gtid-mode=ON", "--enforce-gtid-consistency=ON")
	db.Exec(t, converterTables)
	pairs, registries := map[string]*connectorPair{}, map[string]*fakeregistry.Registry{}
	for name, config := range configs {
		registries[name] = fakeregistry.Start(t, fakeregistry.Options{})
		pairs[name] = startConnectorPair(t, worker, db, withoutNotices, peer.AvroProperties(registries[name].URL), config)
	}
	db.Exec(t, converterWrites)
	for name, pair := range pairs {
		t.Run(name, func(t *testing.T) {
			theirs, ours, err := pair.nextRecords(t)
			must(t, err)
			expectSameSchemas(t, registries[name])
			// A snapshot's row has the time at which it was read, in the middle of its bytes.
			isFromSnapshot := func(r record) bool { return strings.HasSuffix(r.key, "first") }
			theirs, ours = slices.DeleteFunc(theirs, isFromSnapshot), slices.DeleteFunc(ours, isFromSnapshot)
			if name != "flattened" {
				theirs, ours = withoutAvroClocks(theirs), withoutAvroClocks(ours)
			}
			compare(t, theirs, ours, 16, nil)
		})
	}
}

// expectSameSchemas requires that both programs have sent the registry the same texts for each subject, in the same order.
func expectSameSchemas(t *testing.T, registry *fakeregistry.Registry) {
	theirs, ours := map[string][]string{}, map[string][]string{}
	for _, request := range registry.Registrations() {
		subject, isTheirs := strings.CutPrefix(request.Subject, theirTopics)
		texts := ours
		if isTheirs {
			texts = theirs
		}
		if !slices.Contains(texts[subject], request.Schema) {
			texts[subject] = append(texts[subject], request.Schema)
		}
	}
	if len(theirs) == 0 || len(theirs) != len(ours) {
		t.Errorf("Debezium has the subjects %v, and Heaviside %v", slices.Sorted(maps.Keys(theirs)), slices.Sorted(maps.Keys(ours)))
	}
	for subject := range theirs {
		their, our := record{topic: subject, value: strings.Join(theirs[subject], "\n")}, record{topic: subject, value: strings.Join(ours[subject], "\n")}
		if their != our {
			t.Errorf("the schemas differ\ntheirs: %s\nours:   %s", their.excerpt(our), our.excerpt(their))
		}
	}
}

// withoutAvroClocks drops the last three fields of each envelope, which say when it was made. Each is a union's index and a number.
func withoutAvroClocks(records []record) []record {
	for i, r := range records {
		if r.value == nullBytes || strings.HasSuffix(r.topic, ".transaction") {
			continue
		}
		end := len(r.value)
		for range 3 * 2 {
			end-- // Only the last byte of a number has its high bit clear.
			for r.value[end-1] >= 0x80 {
				end--
			}
		}
		records[i].value = r.value[:end]
	}
	return records
}

func TestDebeziumTextConverters(t *testing.T) {
	const asString = "org.apache.kafka.connect.storage.StringConverter"
	configs := map[string]properties{
		"defaults": {},
		"numbers and nulls": {
			"time.precision.mode": "connect", "key.converter": asString, "value.converter": peer.JSONConverter,
			"value.converter.decimal.format": "NUMERIC", "value.converter.replace.null.with.default": "false",
		},
		"JSON headers":   {"header.converter": peer.JSONConverter, "extended.headers.enabled": "false"},
		"string headers": {"header.converter": asString},
	}
	worker := startWorker(t)
	db := newServerOf(t, testenv.MySQL84)
	db.Exec(t, converterTables)
	pairs := map[string]*connectorPair{}
	for name, config := range configs {
		pairs[name] = startConnectorPair(t, worker, db, withoutNotices, config)
	}
	db.Exec(t, converterWrites)
	for name, pair := range pairs {
		t.Run(name, func(t *testing.T) { pair.expectSame(t, 16) })
	}
}
