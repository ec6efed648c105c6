package upgrade

import (
	"errors"
	"syscall"
	"testing"
	"time"

	"heaviside/test/testenv"
)

// snapshotIsStuck is in a release's log once it has sent a chunk and met the locked row.
const snapshotIsStuck = "the snapshot waits for locked rows"

// freezeWhen lets a frozen process run a moment at a time, and leaves it frozen when reached returns true.
func freezeWhen(t *testing.T, p *testenv.Process, reached func() bool) {
	t.Helper()
	for deadline := time.Now().Add(90 * time.Second); !reached(); {
		if p.Exited() || time.Now().After(deadline) {
			t.Fatal("the release does not send the transaction")
		}
		p.Signal(syscall.SIGCONT)
		time.Sleep(2 * time.Millisecond)
		p.Signal(syscall.SIGSTOP)
	}
}

// killInTransaction writes the large transaction, and kills the process when it has committed a part
// to Kafka and has a Kafka transaction open. offsets gives the topic's last stable offset and its end.
// It returns that last stable offset, which is where the release's committed messages end.
func killInTransaction(w *workload, p *testenv.Process, offsets func() (stable, end int64)) (stable int64, caught bool) {
	w.t.Helper()
	var start int64
	testenv.Eventually(w.t, func() error {
		stable, end := offsets()
		if start = end; stable != end {
			return errors.New("a Kafka transaction is open")
		}
		return nil
	})
	p.Signal(syscall.SIGSTOP)
	w.writeLargeTransaction()
	freezeWhen(w.t, p, func() bool {
		stable, end := offsets()
		return start < stable && stable < end || end >= start+transactionRows
	})
	p.Kill()
	stable, end := offsets()
	return stable, start < stable && stable < end
}

// readTopic parses the committed messages from one offset up to another.
func readTopic(t *testing.T, brokers, topic string, from, to int64) output {
	t.Helper()
	var messages []string
	for _, r := range testenv.ReadTopic(t, brokers, topic) {
		if from <= r.Offset && r.Offset < to {
			messages = append(messages, string(r.Value))
		}
	}
	return parseOutput(t, messages)
}
