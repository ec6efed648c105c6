package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"

	"heaviside/internal/kafka"
	"heaviside/test/testenv"
	"heaviside/test/testenv/kafkaproxy"
)

// TestConnectorKilledInsideATransaction kills the leader when one part of a transaction is committed to Kafka, and the next is sent but not committed.
func TestConnectorKilledInsideATransaction(t *testing.T) {
	t.Parallel()
	const rows, shift = 600, 1000 // their messages need at least three batches
	db := testenv.StartMySQL(t, testenv.MariaDB)
	db.Exec(t, fmt.Sprintf("CREATE DATABASE shop; USE shop; CREATE TABLE item (id INT PRIMARY KEY) SELECT seq id FROM seq_1_to_%d; CREATE TABLE note LIKE item", rows))
	brokers, prefix := testenv.Kafka(t), testenv.Name("dbz")
	connector, err := json.Marshal(map[string]any{"name": prefix, "config": map[string]any{
		"connector.class": "MariaDbConnector", "topic.prefix": prefix, "snapshot.mode": "no_data", "provide.transaction.metadata": true,
		"database.hostname": db.Host, "database.port": db.Port, "database.user": db.User, "database.password": db.Password,
		"topic.creation.default.partitions": 2, "include.schema.changes": false,
	}})
	must(t, err)
	file := filepath.Join(t.TempDir(), "connector.json")
	must(t, os.WriteFile(file, connector, 0o600))
	start := func(brokers string) *testenv.Process {
		return testenv.Start(t, "tail", "--debezium", file, "--kafka.bootstrap.servers", brokers, "--position_topic", prefix+"-positions", "--debezium_offset", "none")
	}
	committed := func() []string {
		return describeEvents(t, testenv.ReadTopics(t, brokers, prefix+".", testenv.ReadCommitted))
	}
	proxy := kafkaproxy.New(t, brokers)
	leader := start(proxy.Brokers)
	leader.WaitLog(t, "streaming from")
	start(brokers).WaitLog(t, "standing by")

	secondCommit := delaySecondLargeCommit(proxy)
	db.Exec(t, fmt.Sprintf("BEGIN; INSERT INTO shop.note VALUES (1); UPDATE shop.item SET id = id + %d ORDER BY id; DELETE FROM shop.note; COMMIT", shift))
	secondCommit.AwaitFired(t)
	leader.Kill()

	const events = 2*rows + 2
	want := []string{"BEGIN 0 []", "note 1 c 1/1", fmt.Sprint("note 1 d 2/", events), "note 1 tombstone",
		fmt.Sprintf("END %d [{shop.note 2} {shop.item %d}]", events, 2*rows)}
	for id := 1; id <= rows; id++ {
		want = append(want, fmt.Sprintf("item %d d %d/%d", id, 2*id-1, 2*id), fmt.Sprintf("item %d tombstone", id),
			fmt.Sprintf("item %d c %d/%d", id+shift, 2*id, 2*id+1))
	}
	slices.Sort(want)
	if count := len(committed()); count == 0 || count >= len(want) {
		t.Fatalf("the leader was not killed inside the transaction: %d of its %d messages were committed", count, len(want))
	}

	// A later transaction shows that the standby has sent all that it will of this one.
	db.Exec(t, "INSERT INTO shop.note VALUES (2)")
	want = append(want, "BEGIN 0 []", "note 2 c 1/1", "END 1 [{shop.note 1}]")
	slices.Sort(want)
	testenv.Eventually(t, func() error {
		if markers := testenv.ReadTopic(t, brokers, prefix+".transaction"); len(markers) < 4 {
			return fmt.Errorf("only %d markers have come", len(markers))
		}
		return nil
	})
	testenv.Eventually(t, func() error {
		got := committed()
		for i := range min(len(got), len(want)) {
			if got[i] != want[i] {
				return fmt.Errorf("of %d messages, number %d is %q; want %q", len(got), i, got[i], want[i])
			}
		}
		if len(got) != len(want) {
			return fmt.Errorf("there are %d messages; want %d", len(got), len(want))
		}
		return nil
	})
}

// delaySecondLargeCommit holds back the commit of the second batch that has more than a position in it.
func delaySecondLargeCommit(proxy *kafkaproxy.Proxy) *kafkaproxy.Fault {
	const largeBatchBytes = 4096
	var bytes, largeBatches int // the proxy's lock guards these
	proxy.Observe(func(request kafkaproxy.Request) {
		if produce, ok := request.Body.(*kmsg.ProduceRequest); ok {
			for _, topic := range produce.Topics {
				for _, partition := range topic.Partitions {
					bytes += len(partition.Records)
				}
			}
		}
	})
	return proxy.Inject(kafkaproxy.Rule{Kind: kmsg.EndTxn, Action: kafkaproxy.Delay, Match: func(kafkaproxy.Request) bool {
		if bytes > largeBatchBytes {
			largeBatches++
		}
		bytes = 0
		return largeBatches == 2
	}})
}

// describeEvents returns a sorted line for each of Debezium's messages, with its transaction metadata.
func describeEvents(t *testing.T, records []kafka.Record) (lines []string) {
	for _, record := range records {
		var key struct{ ID any }
		decodePayload(t, record.Key, &key)
		row := fmt.Sprint(record.Topic[strings.LastIndex(record.Topic, ".")+1:], " ", key.ID)
		if record.Value == nil {
			lines = append(lines, row+" tombstone")
			continue
		}
		var value struct {
			Op, Status string
			Events     int `json:"event_count"`
			Tables     []struct {
				Name   string `json:"data_collection"`
				Events int    `json:"event_count"`
			} `json:"data_collections"`
			Transaction struct {
				Total   int `json:"total_order"`
				OfTable int `json:"data_collection_order"`
			}
		}
		decodePayload(t, record.Value, &value)
		if value.Status != "" {
			lines = append(lines, fmt.Sprint(value.Status, " ", value.Events, " ", value.Tables))
		} else {
			lines = append(lines, fmt.Sprintf("%s %s %d/%d", row, value.Op, value.Transaction.OfTable, value.Transaction.Total))
		}
	}
	slices.Sort(lines)
	return lines
}

// decodePayload skips a message's schema, which is most of it.
func decodePayload(t *testing.T, message []byte, payload any) {
	_, text, _ := strings.Cut(string(message), `,"payload":`)
	must(t, json.Unmarshal([]byte(strings.TrimSuffix(text, "}")), payload))
}
