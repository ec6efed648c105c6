package upgrade

import (
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"heaviside/test/testenv"
)

func tailArgs(db *testenv.Server, more ...string) []string {
	return append([]string{
		"tail", "--host", db.Host, "--port", fmt.Sprint(db.Port), "--user", db.User, "--password", db.Password, "--snapshot", "cdc.currency",
	}, more...)
}

// TestTailerAndMirrorOnApacheKafka upgrades a tailer and a mirror whose positions and state are in Kafka.
func TestTailerAndMirrorOnApacheKafka(t *testing.T) {
	t.Parallel()
	forEachRelease(t, func(t *testing.T, release testenv.Release) bool {
		db := testenv.MySQL(t)
		brokers := testenv.Kafka(t)
		changes := testenv.Name("maxwell")
		positions := testenv.Name("positions")
		mirrored := testenv.Name("mirror")
		tail := tailArgs(db, "--producer=kafka", "--kafka.bootstrap.servers="+brokers, "--kafka_topic="+changes,
			"--position_topic", positions, "--client_id", changes, "--listen", testenv.FreeAddr(t))
		mirror := []string{
			"mirror", "cdc.currency", "--kafka", brokers, "--maxwell-topic", changes,
			"--position-topic", positions, "--topic", mirrored, "--listen", testenv.FreeAddr(t),
		}
		client, err := kgo.NewClient(kgo.SeedBrokers(brokers))
		must(t, err)
		defer client.Close()

		w := newWorkload(t, db.DB)
		unlock := w.lockRow()
		oldTailer := testenv.StartCommand(t, release.Command(t, tail...))
		oldTailer.WaitLog(t, snapshotIsStuck)
		oldMirror := testenv.StartCommand(t, release.Command(t, mirror...))
		defer oldMirror.Kill()
		w.insert("BEFORE")
		testenv.Eventually(t, func() error { return hasInsert(readTopic(t, brokers, changes, 0, math.MaxInt64), "BEFORE") })
		stable, caught := killInTransaction(w, oldTailer, func() (int64, int64) {
			return endOffset(t, client, changes, readCommitted), endOffset(t, client, changes, readUncommitted)
		})
		if !caught || transactionState(t, client, "heaviside-tailer-"+changes) != "Ongoing" {
			return false
		}
		// The mirror is stopped with a part of the snapshot and a part of the transaction in its state.
		testenv.Eventually(t, func() error {
			offsets, err := testenv.KafkaClient(t, brokers).StableOffsets(t.Context(), "heaviside-listener-"+mirrored, changes, 1)
			if err == nil && offsets[0] < stable-1 {
				err = fmt.Errorf("the mirror is at offset %d of %d", offsets[0], stable)
			}
			return err
		})
		// The two store their state in different formats, so they must never run at the same time.
		testenv.Start(t, slices.Concat(mirror, []string{"--listen", testenv.FreeAddr(t)})...).WaitLog(t, "has a member of an older release")
		oldMirror.Kill()
		unlock()

		testenv.Start(t, tail...).WaitLog(t, "snapshot finished")
		w.expectInterrupted(readTopic(t, brokers, changes, 0, stable))
		w.insert("AFTER")
		w.expectEachSentOnce(func() parsedMessages { return readTopic(t, brokers, changes, 0, math.MaxInt64) })
		w.expectTable("the mirror", func() (map[string]float64, error) { return readMirror(t, brokers, mirrored), nil })
		return true
	})
}

// readMirror returns the mirror's rates. No row is ever updated, so a row that occurs twice fails the test.
func readMirror(t *testing.T, brokers, topic string) map[string]float64 {
	t.Helper()
	rates := map[string]float64{}
	for _, r := range testenv.ReadTopic(t, brokers, topic) {
		var row struct {
			Symbol string
			Rate   float64
		}
		must(t, json.Unmarshal(r.Value, &row))
		if _, repeated := rates[row.Symbol]; repeated {
			t.Fatalf("the mirror has %s twice", row.Symbol)
		}
		rates[row.Symbol] = row.Rate
	}
	return rates
}

// Kafka's isolation levels.
const (
	readUncommitted int8 = 0
	readCommitted   int8 = 1
)

// endOffset returns the last stable offset for readCommitted, and the high watermark for readUncommitted.
func endOffset(t *testing.T, client *kgo.Client, topic string, isolation int8) int64 {
	t.Helper()
	request := kmsg.NewPtrListOffsetsRequest()
	request.IsolationLevel = isolation
	latest := kmsg.ListOffsetsRequestTopicPartition{Timestamp: -1, CurrentLeaderEpoch: -1}
	request.Topics = []kmsg.ListOffsetsRequestTopic{{Topic: topic, Partitions: []kmsg.ListOffsetsRequestTopicPartition{latest}}}
	response, err := request.RequestWith(t.Context(), client)
	must(t, err)
	partition := response.Topics[0].Partitions[0]
	must(t, kerr.ErrorForCode(partition.ErrorCode))
	return partition.Offset
}

func transactionState(t *testing.T, client *kgo.Client, id string) string {
	t.Helper()
	request := kmsg.DescribeTransactionsRequest{TransactionalIDs: []string{id}}
	response, err := request.RequestWith(t.Context(), client)
	must(t, err)
	must(t, kerr.ErrorForCode(response.TransactionStates[0].ErrorCode))
	return response.TransactionStates[0].State
}
