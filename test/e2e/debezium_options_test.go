package e2e

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"heaviside/internal/kafka"
	"heaviside/internal/topics"
	tailerstatus "heaviside/services/tailer/status"
	"heaviside/test/testenv"
)

func TestCommandsTakeAConnectorsFile(t *testing.T) {
	t.Parallel()
	db := testenv.MySQL(t)
	db.Exec(t, `CREATE DATABASE maxwell; CREATE DATABASE cdc; CREATE TABLE maxwell.bootstrap (id INT PRIMARY KEY); INSERT INTO maxwell.bootstrap VALUES (7);
		CREATE TABLE maxwell.beats (id INT PRIMARY KEY AUTO_INCREMENT, parent INT, FOREIGN KEY (parent) REFERENCES maxwell.bootstrap (id) ON DELETE CASCADE)`)
	brokers, prefix := testenv.Kafka(t), testenv.Name("dbz")
	connector, err := json.Marshal(map[string]any{"name": "orders", "config": map[string]any{
		"connector.class": "MySqlConnector", "topic.prefix": prefix, "database.include.list": "maxwell",
		"database.hostname": db.Host, "database.port": db.Port, "database.user": db.User, "database.password": db.Password,
		"heartbeat.interval.ms": 300, "heartbeat.action.query": "INSERT INTO maxwell.beats VALUES ()",
		"topic.creation.default.partitions": 2, "topic.creation.default.cleanup.policy": "compact",
		"topic.creation.groups": "beats", "topic.creation.beats.include": ".*beats", "topic.creation.beats.partitions": 1,
	}})
	must(t, err)
	file := filepath.Join(t.TempDir(), "connector.json")
	must(t, os.WriteFile(file, connector, 0o600))
	positions, rows, beats := prefix+"-positions", prefix+".maxwell.bootstrap", prefix+".maxwell.beats"
	options := []string{"--debezium", file, "--kafka.bootstrap.servers", brokers, "--position_topic", positions, "--debezium_offset", "none"}
	run := func(args ...string) commandResult { return runCommand(t, slices.Concat(args, options)...) }
	awaitRecords := func(topic, text string, count int) {
		testenv.Eventually(t, func() error {
			records := slices.DeleteFunc(testenv.ReadTopic(t, brokers, topic), func(r kafka.Record) bool { return !strings.Contains(string(r.Value), text) })
			if len(records) < count {
				return fmt.Errorf("%s has %d records with %s", topic, len(records), text)
			}
			return nil
		})
	}

	tailer := testenv.Start(t, append([]string{"tail"}, options...)...)
	tailer.WaitLog(t, "value.converter is JsonConverter with schemas.enable=true")
	awaitRecords(rows, `"after":{"id":7}`, 1)
	awaitRecords(beats, `"op":"c"`, 1)
	run("doctor").passes("captured tables: 2, of which with a snapshot: 2", rows, "is still in the binlog", "ON DELETE CASCADE").
		omits("kafka_topic", "--snapshot", "is compacted")
	client := testenv.KafkaClient(t, brokers)
	for topic, want := range map[string]string{rows: "2 compact", beats: "1 delete"} {
		info, err := client.Describe(t.Context(), topic)
		settings, settingsErr := client.TopicSettings(t.Context(), topic)
		must(t, errors.Join(err, settingsErr))
		if got := fmt.Sprint(info.Partitions, " ", settings["cleanup.policy"]); got != want {
			t.Errorf("%s has %s, want %s", topic, got, want)
		}
	}
	run("snapshot", "maxwell.bootstrap").passes()
	awaitRecords(rows, `"after":{"id":7}`, 2)
	run("pause").passes()
	awaitStatus(t, options, func(status *tailerstatus.Status) bool { return status.Phase == tailerstatus.PhasePaused })

	// A service learns of the format from the tailer's report or, for another program's topic, from the messages.
	const refusal = "Debezium's messages, and this service reads only Maxwell's"
	service := func(args ...string) commandResult {
		return runCommand(t, append(args, "--kafka", brokers, "--listen", "127.0.0.1:0")...)
	}
	service("mirror", "maxwell.*", "--maxwell-topic", prefix+".%{database}.%{table}", "--position-topic", positions).fails("the only tailer that writes", refusal)
	foreign := []string{"--maxwell-topic", rows, "--position-topic", prefix + "-none"}
	service(append([]string{"listener", "--currency-topic", prefix + "-currency"}, foreign...)...).fails("topic " + rows + " has " + refusal)
	service(append([]string{"history", "--mysql", db.DSN("cdc")}, foreign...)...).fails("topic " + rows + " has " + refusal)
	if letters := testenv.ReadTopic(t, brokers, topics.DeadLettersOf(prefix+"-currency")); len(letters) > 0 {
		t.Errorf("the listener has written %d dead letters", len(letters))
	}
	run("verify", "--table", "maxwell.bootstrap", "--").fails("which reads only Maxwell's")
}
