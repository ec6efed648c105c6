package upgrade

import (
	"errors"
	"syscall"
	"testing"
	"time"

	"heaviside/test/testenv"
)

// snapshotIsStuck is what a release logs once it has sent a chunk and reached the locked row.
// The text belongs to the release, so it stays as it is when the current code's message changes.
const snapshotIsStuck = "the snapshot waits for locked rows"

// freezeWhen lets a frozen process run for 2 ms at a time, and leaves it frozen when reached returns true.
func freezeWhen(t *testing.T, process *testenv.Process, reached func() bool) {
	t.Helper()
	for deadline := time.Now().Add(90 * time.Second); !reached(); {
		if process.Exited() || time.Now().After(deadline) {
			t.Fatal("the release does not send the transaction")
		}
		process.Signal(syscall.SIGCONT)
		time.Sleep(2 * time.Millisecond)
		process.Signal(syscall.SIGSTOP)
	}
}

// killInTransaction writes the large MySQL transaction. It kills the process when that has committed a part of
// the rows to Kafka, and has another Kafka transaction open. offsets returns the topic's last stable offset and its end.
//
// It returns the last stable offset, where the release's committed messages end. caught is false if the kill came too late.
func killInTransaction(w *workload, process *testenv.Process, offsets func() (stable, end int64)) (stable int64, caught bool) {
	w.t.Helper()
	var start int64
	testenv.Eventually(w.t, func() error {
		stable, end := offsets()
		if stable != end {
			return errors.New("a Kafka transaction is open")
		}
		start = end
		return nil
	})
	isPartlyCommitted := func(stable, end int64) bool { return start < stable && stable < end }
	process.Signal(syscall.SIGSTOP)
	w.writeLargeTransaction()
	freezeWhen(w.t, process, func() bool {
		stable, end := offsets()
		return isPartlyCommitted(stable, end) || end >= start+transactionRows
	})
	process.Kill()
	stable, end := offsets()
	return stable, isPartlyCommitted(stable, end)
}

// readTopic parses the committed messages whose offsets are at least from and below to.
func readTopic(t *testing.T, brokers, topic string, from, to int64) parsedMessages {
	t.Helper()
	var messages []string
	for _, r := range testenv.ReadTopic(t, brokers, topic) {
		if from <= r.Offset && r.Offset < to {
			messages = append(messages, string(r.Value))
		}
	}
	return parseMessages(t, messages)
}
