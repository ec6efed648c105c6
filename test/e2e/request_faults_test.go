package e2e

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"

	"heaviside/test/testenv"
	"heaviside/test/testenv/kafkaproxy"
)

// requestFault is a fault of one Kafka request, which must not lose or repeat a record.
type requestFault struct {
	kind   kmsg.Key
	action kafkaproxy.Action
	until  kafkaproxy.Moment
	// levels lists the values of transaction.version at which it is tried.
	levels []int
}

var bothLevels = []int{2, 0}

var requestFaults = []requestFault{
	// The commit of one transaction reaches the broker in the middle of a later one: after
	// its connection was closed, or after the client has timed out waiting for the response.
	{kmsg.EndTxn, kafkaproxy.DelayPastClose, kafkaproxy.BetweenWrites, bothLevels},
	{kmsg.EndTxn, kafkaproxy.Delay, kafkaproxy.BetweenWrites, bothLevels},
	{kmsg.EndTxn, kafkaproxy.Drop, kafkaproxy.OnRelease, bothLevels},
	{kmsg.EndTxn, kafkaproxy.DropResponse, kafkaproxy.OnRelease, bothLevels},
	{kmsg.EndTxn, kafkaproxy.Repeat, kafkaproxy.OnRelease, bothLevels},

	{kmsg.Produce, kafkaproxy.DelayPastClose, kafkaproxy.BeforeCommit, bothLevels},
	{kmsg.Produce, kafkaproxy.Delay, kafkaproxy.BeforeCommit, []int{2}},
	{kmsg.Produce, kafkaproxy.DropResponse, kafkaproxy.OnRelease, bothLevels},
	{kmsg.Produce, kafkaproxy.Replay, kafkaproxy.BeforeCommit, bothLevels},

	// Offsets have no sequence number, so old ones would replace those of the later transaction.
	{kmsg.TxnOffsetCommit, kafkaproxy.DelayPastClose, kafkaproxy.BeforeCommit, bothLevels},
	{kmsg.TxnOffsetCommit, kafkaproxy.Delay, kafkaproxy.BeforeCommit, []int{0}},
	{kmsg.TxnOffsetCommit, kafkaproxy.DropResponse, kafkaproxy.OnRelease, bothLevels},

	// A late InitProducerID fences the producer that sent it.
	{kmsg.InitProducerID, kafkaproxy.DelayPastClose, kafkaproxy.BetweenWrites, bothLevels},

	// Under KIP-890, which is level 2, a client does not send these two requests.
	{kmsg.AddPartitionsToTxn, kafkaproxy.DelayPastClose, kafkaproxy.BetweenWrites, []int{0}},
	{kmsg.AddOffsetsToTxn, kafkaproxy.DelayPastClose, kafkaproxy.BetweenWrites, []int{0}},

	// These are late copies of a request that the broker has answered. No network causes one, and the client sees
	// nothing wrong. Without KIP-890 the broker cannot tell the copy from a request of the later transaction.
	{kmsg.EndTxn, kafkaproxy.Replay, kafkaproxy.BetweenWrites, []int{2}},
	{kmsg.TxnOffsetCommit, kafkaproxy.Replay, kafkaproxy.BeforeCommit, []int{2}},
}

func (f requestFault) rule() kafkaproxy.Rule {
	inTransaction := func(r kafkaproxy.Request) bool { return r.TransactionalID != "" }
	return kafkaproxy.Rule{Kind: f.kind, Match: inTransaction, Action: f.action, Until: f.until}
}

func (f requestFault) needsOffsets() bool {
	return f.kind == kmsg.TxnOffsetCommit || f.kind == kmsg.AddOffsetsToTxn
}

// TestTransactionalRequestFaults applies each fault in turn to each service that writes Kafka transactions.
func TestTransactionalRequestFaults(t *testing.T) {
	t.Parallel()
	// The runs mostly wait for time-outs, so they are goroutines: as parallel subtests, -parallel would limit them.
	var runs sync.WaitGroup
	services := map[string]func(*testing.T, *proxiedService){"tailer": prepareTailer, "listener": prepareListener, "text": prepareText}
	for name, prepare := range services {
		for _, level := range bothLevels {
			runs.Go(func() {
				t.Run(fmt.Sprintf("%s at level %d", name, level), func(t *testing.T) {
					runRequestFaults(t, startProxiedService(t, level, prepare), level)
				})
			})
		}
	}
	runs.Wait()
}

func runRequestFaults(t *testing.T, s *proxiedService, level int) {
	for _, fault := range requestFaults {
		serviceSendsRequest := s.commitsOffsets || !fault.needsOffsets()
		if serviceSendsRequest && slices.Contains(fault.levels, level) {
			t.Run(fault.rule().String(), func(t *testing.T) { fault.run(t, s) })
		}
	}
}

func (f requestFault) run(t *testing.T, s *proxiedService) {
	first := s.sent
	// Each choice exposes one kind of bug. With the header, a listener whose state was committed without its output
	// loses a record. Without the header, a listener that resumes from stale offsets repeats a record.
	s.withMarkHeader = !f.needsOffsets()
	fault := s.proxy.Inject(f.rule())
	defer fault.Release()
	if f.kind == kmsg.InitProducerID {
		s.restart(t)
	}

	// The fault takes a request of the first transaction, and a late delivery endangers the second. A client that sends a
	// small transaction in one request leaves no gap between writes, so the transactions after those two are large.
	const mostTransactions = 10
	for n := 0; !fault.IsDone(); n++ {
		if n == mostTransactions {
			t.Fatalf("the fault found no moment in %d transactions", n)
		}
		size := oneSmallRecord
		if n >= 2 {
			size = threeLargeRecords
		}
		last := s.feed(t, size)
		testenv.Eventually(t, func() error {
			// Once the fault is done it may have lost the record, so stop waiting. Late offsets are different:
			// they lose no record, and do harm only if no later commit overwrites them.
			if fault.IsDone() && f.until != kafkaproxy.BeforeCommit {
				return nil
			}
			return s.hasSeen(last)
		})
	}
	outcome := fault.AwaitDone(t)
	t.Logf("the broker's answer: %v", outcome)
	wantNoResponse := f.action == kafkaproxy.Drop
	if errors.Is(outcome, kafkaproxy.ErrNoResponse) != wantNoResponse {
		t.Errorf("the proxy did not do its part: %v", outcome)
	}
	if f.until == kafkaproxy.BeforeCommit {
		s.restart(t) // a process reads its stored position only when it starts
	}
	s.feedAndAwait(t)
	if got, want := s.seenSince(first), sequence(first, s.sent); !slices.Equal(got, want) {
		t.Errorf("a read_committed consumer got the records %v, want %v", got, want)
	}
}

func sequence(from, to int) (numbers []int) {
	for n := from; n < to; n++ {
		numbers = append(numbers, n)
	}
	return numbers
}

func prepareTailer(t *testing.T, s *proxiedService) {
	db := testenv.MySQL(t)
	db.Exec(t, "CREATE DATABASE cdc; CREATE TABLE cdc.notes (label VARCHAR(20) PRIMARY KEY, filler MEDIUMTEXT)")
	s.output = testenv.Name("maxwell")
	s.readyLog = "streaming from"
	s.args = []string{
		"tail", "--host", db.Addr(), "--user", db.User, "--password", db.Password, "--client_id", s.output,
		"--producer=kafka", "--kafka.bootstrap.servers", s.proxy.Brokers, "--kafka_topic", s.output,
		"--position_topic", testenv.Name("positions"),
	}
	s.write = func(t *testing.T, labels []string, filler string) {
		var rows []string
		for _, label := range labels {
			rows = append(rows, fmt.Sprintf("('%s', '%s')", label, filler))
		}
		db.Exec(t, "INSERT INTO cdc.notes VALUES "+strings.Join(rows, ", "))
	}
}

func prepareListener(t *testing.T, s *proxiedService) {
	input := testenv.Name("maxwell")
	s.output = testenv.Name("currency")
	s.args = []string{
		"listener", "--kafka", s.proxy.Brokers, "--maxwell-topic", input, "--currency-topic", s.output,
		"--position-topic", testenv.Name("positions"),
	}
	s.consumeFrom(t, input, `{"database":"cdc","table":"currency","type":"insert","data":{"symbol":%q,"rate":803}}`)
}

func prepareText(t *testing.T, s *proxiedService) {
	prefix := testenv.Name("text") + "-"
	s.output = prefix + "uppercasetopic"
	s.args = []string{"text", "upper", "--kafka", s.proxy.Brokers, "--prefix", prefix}
	s.consumeFrom(t, prefix+"inputtopic", "%s")
}
