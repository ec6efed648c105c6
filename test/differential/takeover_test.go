//go:build peers

package differential

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"heaviside/binlog"
	"heaviside/internal/topics"
	"heaviside/test/bench/peer"
	"heaviside/test/testenv"
)

// TestTakeOver switches from Maxwell to Heaviside and back on one topic, by the documented steps, while writes continue.
func TestTakeOver(t *testing.T) {
	db := newServer(t)
	output := newTopic(t, partitions)
	clientID := testenv.Name("maxwell")
	db.Exec(t, "CREATE DATABASE shop; CREATE TABLE shop.item (id INT PRIMARY KEY)")
	options := append(peer.Options(db, testenv.Kafka(t), output.name), "client_id="+clientID, "producer_partition_by=primary_key",
		"filter=exclude: maxwell.*") // this version of Maxwell fails on MySQL 8.4's name for the character set of Maxwell's own tables
	config := peer.Properties(t, options...)
	maxwell := peer.Maxwell(t, peer.QuickJVM, peer.End(t, db), options...)

	writing, stop := context.WithCancel(t.Context())
	defer stop()
	var writer errgroup.Group
	var written int
	writer.Go(func() (err error) {
		for ; writing.Err() == nil && err == nil; written += 3 {
			_, err = db.DB.Exec(fmt.Sprintf("INSERT INTO shop.item VALUES (%d), (%d), (%d)", written, written+1, written+2))
			time.Sleep(5 * time.Millisecond)
		}
		return err
	})
	awaitMoreRecords := func() {
		before := len(output.read())
		testenv.Eventually(t, func() error {
			if n := len(output.read()) - before; n < 600 {
				return fmt.Errorf("only %d more records", n)
			}
			return nil
		})
	}

	awaitMoreRecords()
	early := testenv.Start(t, "tail", "--config", config)
	if err := early.Wait(); err == nil || !strings.Contains(early.Stderr(), "is still running") {
		t.Fatalf("beside a running Maxwell, the tailer ended with %v", err)
	}
	awaitMoreRecords()
	_ = maxwell.Stop() // a JVM's status after SIGTERM is 143

	tailer := testenv.Start(t, "tail", "--config", config)
	tailer.WaitLog(t, "taking over from Maxwell")
	awaitMoreRecords()
	must(t, tailer.Stop())

	peer.Maxwell(t, peer.QuickJVM, storedPosition(t, clientID), options...)
	awaitMoreRecords()
	stop()
	must(t, writer.Wait())

	var repeats int
	testenv.Eventually(t, func() (err error) {
		repeats, err = allInOrder(output.read(), written)
		return err
	})
	t.Logf("%d rows, none lost, %d repeated", written, repeats)
}

// storedPosition returns the point up to which the tailer with this client id has sent changes.
func storedPosition(t *testing.T, clientID string) peer.Position {
	var checkpoint struct{ Position binlog.Position }
	for _, r := range testenv.ReadTopic(t, testenv.Kafka(t), topics.Positions) {
		if string(r.Key) == clientID {
			must(t, json.Unmarshal(r.Value, &checkpoint))
		}
	}
	return peer.Position{File: checkpoint.Position.Emitted.File, Offset: checkpoint.Position.Emitted.Offset}
}

// allInOrder requires every id below n. On each partition, the first occurrences of the ids must be in ascending order.
func allInOrder(records []record, n int) (repeats int, err error) {
	seen := map[int]bool{}
	latest := map[int32]int{}
	for _, r := range records {
		var message struct{ Data struct{ ID int } }
		if err := json.Unmarshal([]byte(r.value), &message); err != nil {
			return 0, err
		}
		switch id := message.Data.ID; {
		case seen[id]:
			repeats++
		case id < latest[r.partition]:
			return 0, fmt.Errorf("row %d came after row %d", id, latest[r.partition])
		default:
			seen[id] = true
			latest[r.partition] = id
		}
	}
	if len(seen) != n {
		return 0, fmt.Errorf("%d of %d rows are on the topic", len(seen), n)
	}
	return repeats, nil
}
