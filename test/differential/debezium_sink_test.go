//go:build peers

package differential

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"heaviside/test/bench/peer"
	"heaviside/test/testenv"
)

// sinkColumns adds other types to those of the random writes. A FLOAT gets no more than the six digits that a snapshot keeps.
var sinkColumns = append(slices.DeleteFunc(slices.Clone(columns), func(c column) bool { return c.sqlType == "FLOAT" }), []column{
	{"weight", "FLOAT", formatted("%s / 8", between(-999, 999))},
	{"tiny_signed", "TINYINT", between(-128, 127)},
	{"small", "SMALLINT", between(-1<<15, 1<<15-1)},
	{"small_unsigned", "SMALLINT UNSIGNED", between(0, 1<<16-1)},
	{"medium_unsigned", "MEDIUMINT UNSIGNED", between(0, 1<<24-1)},
	{"int_unsigned", "INT UNSIGNED", between(0, 1<<32-1)},
	{"big_signed", "BIGINT", oneOf("-9223372036854775808", "-1", "9223372036854775807")},
	{"truth", "BOOL", between(0, 1)},
	{"bit", "BIT(1)", between(0, 1)},
	{"many_bits", "BIT(64)", func(r *rand.Rand) string { return fmt.Sprint(r.Uint64()) }},
	{"wide", "DECIMAL(38,20)", formatted("%s.00000000000000000007", between(-1e17, 1e17))},
	{"long_text", "LONGTEXT", randomText},
	{"fixed", "BINARY(4)", oneOf("''", "X'00ff'", "X'ff807f01'")},
	{"large", "BLOB", formatted("REPEAT(X'00fe27', %s)", between(0, 200))},
	{"seconds", "DATETIME", formatted("TIMESTAMP'1900-01-01 00:00:00' + INTERVAL %s SECOND", between(0, 9e9))},
	{"micros", "DATETIME(6)", formatted("TIMESTAMP'1900-01-01 00:00:00' + INTERVAL %s MICROSECOND", between(0, 9e15))},
	{"fine_stamp", "TIMESTAMP(6) NULL", formatted("FROM_UNIXTIME(%s * 0.000001)", between(1e6, 2e15))},
	{"fine_clock", "TIME(6)", formatted("SEC_TO_TIME(%s * 0.000001)", between(0, 86399e6))},
	{"place", "POINT", formatted("POINT(%s / 4, 2)", between(-999, 999))},
	{"shape", "GEOMETRY", formatted("ST_GeomFromText('LINESTRING(0 0, %s 1)', 3857)", between(-999, 999))},
}...)

// forTheSink is the source's configuration. Without the precise mode, half of all BIGINT UNSIGNED values would be negative.
var forTheSink = properties{
	"include.schema.changes": "false", "database.include.list": "shop,steps",
	"column.propagate.source.type": ".*", "bigint.unsigned.handling.mode": "precise",
}

// TestDebeziumSink has Debezium's JDBC sink rebuild tables from Heaviside's topics.
func TestDebeziumSink(t *testing.T) {
	db := newServer(t)
	db.Exec(t, "CREATE DATABASE shop; CREATE DATABASE rebuilt")
	worker := peer.StartConnect(t, "sink", peer.QuickJVM, testenv.Kafka(t), "offset.flush.interval.ms=200",
		"consumer.isolation.level=read_committed", "consumer.allow.auto.create.topics=false", "consumer.metadata.max.age.ms=500")
	t.Run("across kills", func(t *testing.T) { rebuildAcrossKills(t, worker, db) })
	t.Run("the sink's own limits", func(t *testing.T) { showSinkLimits(t, worker, db) })
}

// rebuildAcrossKills kills the leader twice in the initial snapshot and once after it. Random writes go on throughout.
func rebuildAcrossKills(t *testing.T, worker *peer.Connect, db *testenv.Server) {
	const rowsEach, writePause = 400, 150 * time.Millisecond
	keyed := tables[:2]
	writer := newRandomWriter(keyed, sinkColumns)
	for _, table := range keyed {
		script := table.create(sinkColumns) + "; BEGIN;"
		for range rowsEach {
			script += writer.insert(table.name, writer.newID())
		}
		db.Exec(t, script+"COMMIT")
	}
	config := connectorConfig(t, db, forTheSink)
	topics := watchTopics(t, config["topic.prefix"])
	// With the default header.converter, a key change stops the sink. See beyondTheSink.
	sink := startSink(t, worker, db, config["topic.prefix"], keyed, properties{"header.converter": "org.apache.kafka.connect.storage.StringConverter"})

	transactions := 0
	writeUntil := func(goal string, isReached func() bool) {
		testenv.Eventually(t, func() error {
			db.Exec(t, writer.transaction())
			transactions++
			time.Sleep(writePause)
			if !isReached() {
				return fmt.Errorf("still waiting for %s", goal)
			}
			return nil
		})
	}
	writeUntilMore := func(op string, count int) {
		sent := func() int { return countValues(topics, `"op":"`+op+`"`) }
		goal := sent() + count
		writeUntil("more messages with the op "+op, func() bool { return sent() >= goal })
	}
	writeUntilLog := func(process *testenv.Process, text string) {
		writeUntil(text, func() bool { return strings.Contains(process.Stderr(), text) })
	}
	// The first two leaders are too slow to finish the snapshot.
	leader := startAsConnector(t, config, "--snapshot_rate=10")
	writeUntilLog(leader, "streaming from")
	standby := startAsConnector(t, config, "--snapshot_rate=10")
	// killAfter has the standby take over once the leader has sent some more messages, and starts another standby.
	killAfter := func(op string, count int) {
		writeUntilLog(standby, "standing by")
		writeUntilMore(op, count)
		leader.Kill()
		if op == "r" && countValues(topics, `"snapshot":"last"`) > 0 {
			t.Fatal("the snapshot ended before the kill")
		}
		leader = standby
		writeUntilLog(leader, "streaming from")
		standby = startAsConnector(t, config, "--snapshot_rate=200")
	}

	killAfter("r", 20)
	added := column{"added", "VARCHAR(40)", randomText}
	for _, table := range keyed {
		db.Exec(t, "ALTER TABLE "+table.name+" ADD added VARCHAR(40) AFTER qty, ADD filled INT NOT NULL DEFAULT 7")
	}
	writer.columns = append(slices.Clone(sinkColumns), added)
	killAfter("r", 20)
	writeUntilLog(leader, "snapshot finished")
	writeUntilLog(leader, "the initial snapshot is complete")
	killAfter("u", 30)
	writeUntilMore("d", 10)

	db.Exec(t, "INSERT INTO steps.done VALUES ('the end')")
	testenv.Eventually(t, func() error {
		if !topics.contains("the end") {
			return errors.New("the last row has not come")
		}
		return nil
	})
	standby.Kill()
	must(t, leader.Stop())
	must(t, sink.awaitEnd(t))
	for _, table := range keyed {
		for _, difference := range sink.differences(t, table) {
			t.Errorf("%s: %s", table.name, difference)
		}
	}
	t.Logf("%d transactions and the snapshot gave %d messages, %d of them from the snapshot",
		transactions, len(topics.read()), countValues(topics, `"op":"r"`))
}

func countValues(topics *topic, text string) (count int) {
	for _, r := range topics.read() {
		if strings.Contains(r.value, text) {
			count++
		}
	}
	return count
}

// beyondTheSink has what does not reach the sink's table intact from the real Debezium either.
// Each case is a column v with a value in the snapshot, and then perhaps a change of the key. outcome is a part of what goes wrong.
var beyondTheSink = []struct{ name, sqlType, value, newKey, outcome string }{
	{"a FLOAT's seventh digit in a snapshot", "FLOAT", "1234.125", "", "the column v differs"},
	{"a DECIMAL of over 38 digits", "DECIMAL(65,30)", "1e12", "", "Out of range value"},
	{"a negative TIME", "TIME", "'-01:00:00'", "", "Invalid value for NanoOfDay"},
	{"a TIME of over a day", "TIME", "'25:00:00'", "", "Invalid value for NanoOfDay"},
	{"a change of a key that has two types", "INT", "1", "id = 2", "No schema defined for value of map field"},
}

func showSinkLimits(t *testing.T, worker *peer.Connect, db *testenv.Server) {
	var limits []table
	for i, limit := range beyondTheSink {
		limits = append(limits, table{fmt.Sprint("shop.limit", i), ", PRIMARY KEY (id, Region)"})
		db.Exec(t, limits[i].create([]column{{name: "v", sqlType: limit.sqlType}}))
		db.Exec(t, "INSERT INTO "+limits[i].name+" VALUES (1, 'eu', "+limit.value+")")
	}
	config := connectorConfig(t, db, forTheSink, properties{"table.include.list": "shop.limit.*"})
	topics := watchTopics(t, config["topic.prefix"])
	source := startWorker(t)
	createConnector(t, source, config)
	awaitStreaming(t, source, config)
	messages := len(limits)
	for i, limit := range beyondTheSink {
		if limit.newKey != "" {
			db.Exec(t, "UPDATE "+limits[i].name+" SET "+limit.newKey)
			messages += 3 // a delete, its tombstone and an insert
		}
	}
	testenv.Eventually(t, func() error {
		if count := len(topics.read()); count < messages {
			return fmt.Errorf("Debezium has sent %d of %d messages", count, messages)
		}
		return nil
	})
	for i, limit := range beyondTheSink {
		t.Run(limit.name, func(t *testing.T) {
			sink := startSink(t, worker, db, config["topic.prefix"], limits[i:i+1], nil)
			var outcome string
			if err := sink.awaitEnd(t); err != nil {
				outcome = err.Error()
			} else {
				outcome = strings.Join(sink.differences(t, limits[i]), "; ")
			}
			t.Log(outcome)
			if !strings.Contains(outcome, limit.outcome) {
				t.Errorf("the outcome is %q; want %q in it", outcome, limit.outcome)
			}
		})
	}
}
