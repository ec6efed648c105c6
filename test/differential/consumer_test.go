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

// view is what testdata/Consume.java saw. Lag by record is what is left after
// the last record's offset, and lag by position what is left after commitSync().
type view struct{ Records, Keys, Gaps, LagByRecord, LagByPosition int }

func TestJavaConsumer(t *testing.T) {
	const rows = 200_000
	db, brokers, output := newServer(t), testenv.Kafka(t), newTopic(t, 1)
	db.Exec(t, "CREATE DATABASE shop; CREATE TABLE shop.item (id INT PRIMARY KEY)")
	config := peer.Properties(t, append(peer.Options(db, brokers, output.name), "client_id="+output.name)...)
	client := testenv.KafkaClient(t, brokers)
	end := func() int64 {
		ends, err := client.EndOffsets(t.Context(), output.name, 1)
		check(t, err)
		return ends[0]
	}

	// The tailer is killed as soon as records of an open Kafka transaction are on the topic.
	tailer := testenv.Start(t, "tail", "--config", config)
	tailer.WaitLog(t, "streaming from")
	db.Exec(t, fmt.Sprintf(`SET cte_max_recursion_depth = %[1]d;
		INSERT INTO shop.item WITH RECURSIVE s(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM s WHERE n < %[1]d) SELECT n FROM s`, rows))
	committed, err := confluent.NewConsumer(&confluent.ConfigMap{"bootstrap.servers": brokers, "group.id": output.name, "isolation.level": "read_committed"})
	check(t, err)
	defer committed.Close()
	for seen := int64(0); ; check(t, syscall.Kill(tailer.Pid(), syscall.SIGCONT)) {
		for end() == seen && !tailer.Exited() {
		}
		check(t, syscall.Kill(tailer.Pid(), syscall.SIGSTOP))
		time.Sleep(time.Second) // a commit that was on its way lands
		_, stable, err := committed.QueryWatermarkOffsets(output.name, 0, 10_000)
		if check(t, err); stable < end() {
			break
		}
		if seen = stable; seen >= rows {
			t.Fatal("the tailer was never caught in a transaction")
		}
	}
	tailer.Kill()

	tailer = testenv.Start(t, "tail", "--config", config)
	for _, id := range []int{-1, -2} { // in two Kafka transactions, with a marker between
		db.Exec(t, "INSERT INTO shop.item VALUES (?)", id)
		testenv.Eventually(t, func() error {
			if !output.has(fmt.Sprintf(`"id":%d}`, id)) {
				return errors.New("the last row has not come")
			}
			return nil
		})
	}
	check(t, tailer.Stop())

	consume := func(settings ...string) (v view) {
		program, err := filepath.Abs("testdata/Consume.java")
		check(t, err)
		p := peer.Java(t, "consumer", append([]string{program, brokers, output.name}, settings...)...)
		check(t, p.Wait())
		check(t, json.Unmarshal([]byte(p.Stdout()), &v))
		t.Logf("%v: %+v", settings, v)
		if v.Keys != rows+2 || v.Gaps == 0 || v.LagByRecord != 1 || v.LagByPosition != 0 {
			t.Errorf("want all %d rows, gaps between offsets, and a lag of 1 by record and 0 by position", rows+2)
		}
		return v
	}
	if v := consume(); v.Records <= v.Keys {
		t.Error("a default consumer saw no repeat")
	}
	if v := consume("isolation.level=read_committed"); v.Records != v.Keys {
		t.Error("a read_committed consumer saw repeats")
	}
}
