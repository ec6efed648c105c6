//go:build peers

package differential

import (
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	confluent "github.com/confluentinc/confluent-kafka-go/v2/kafka"

	"heaviside/test/bench/peer"
	"heaviside/test/testenv"
)

// consumerReport is what testdata/Consume.java prints. LagByRecord is the lag that a consumer would compute from
// the last record's offset. LagByPosition is the lag of the offset that commitSync() stores.
type consumerReport struct{ Records, Keys, Gaps, LagByRecord, LagByPosition int }

// TestJavaConsumer shows what Kafka's Java consumer sees after a tailer was killed in a transaction:
// repeats with the default isolation level, and none with read_committed.
func TestJavaConsumer(t *testing.T) {
	const rows = 200_000
	db := newServer(t)
	brokers := testenv.Kafka(t)
	output := newTopic(t, 1)
	db.Exec(t, "CREATE DATABASE shop; CREATE TABLE shop.item (id INT PRIMARY KEY)")
	config := peer.Properties(t, append(peer.Options(db, brokers, output.name), "client_id="+output.name)...)
	client := testenv.KafkaClient(t, brokers)
	end := func() int64 {
		ends, err := client.EndOffsets(t.Context(), output.name, 1)
		must(t, err)
		return ends[0]
	}

	// The tailer is killed as soon as records of an open Kafka transaction are on the topic.
	tailer := testenv.Start(t, "tail", "--config", config)
	tailer.WaitLog(t, "streaming from")
	db.Exec(t, fmt.Sprintf(`SET cte_max_recursion_depth = %[1]d;
		INSERT INTO shop.item WITH RECURSIVE s(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM s WHERE n < %[1]d) SELECT n FROM s`, rows))
	committed, err := confluent.NewConsumer(&confluent.ConfigMap{
		"bootstrap.servers": brokers, "group.id": output.name, "isolation.level": "read_committed",
	})
	must(t, err)
	defer committed.Close()
	var seen int64
	for {
		for end() == seen && !tailer.Exited() {
			// Poll without a pause, to freeze the tailer right after its next write.
		}
		must(t, syscall.Kill(tailer.Pid(), syscall.SIGSTOP))
		time.Sleep(time.Second) // let a commit that is in flight complete
		_, stable, err := committed.QueryWatermarkOffsets(output.name, 0, 10_000)
		must(t, err)
		if stable < end() {
			break
		}
		seen = stable
		if seen >= rows {
			t.Fatal("the tailer was never caught in a transaction")
		}
		must(t, syscall.Kill(tailer.Pid(), syscall.SIGCONT))
	}
	tailer.Kill()

	tailer = testenv.Start(t, "tail", "--config", config)
	for _, id := range []int{-1, -2} { // in two Kafka transactions, with a marker between
		db.Exec(t, "INSERT INTO shop.item VALUES (?)", id)
		testenv.Eventually(t, func() error {
			if !output.contains(fmt.Sprintf(`"id":%d}`, id)) {
				return errors.New("the last row has not come")
			}
			return nil
		})
	}
	must(t, tailer.Stop())

	consume := func(settings ...string) (report consumerReport) {
		source, err := filepath.Abs("testdata/Consume.java")
		must(t, err)
		consumer := peer.Java(t, "consumer", append([]string{source, brokers, output.name}, settings...)...)
		must(t, consumer.Wait())
		must(t, json.Unmarshal([]byte(consumer.Stdout()), &report))
		t.Logf("%v: %+v", settings, report)
		if report.Keys != rows+2 || report.Gaps == 0 || report.LagByRecord != 1 || report.LagByPosition != 0 {
			t.Errorf("want all %d rows, gaps between offsets, and a lag of 1 by record and 0 by position", rows+2)
		}
		return report
	}
	if report := consume(); report.Records <= report.Keys {
		t.Error("a default consumer saw no repeat")
	}
	if report := consume("isolation.level=read_committed"); report.Records != report.Keys {
		t.Error("a read_committed consumer saw repeats")
	}
}
