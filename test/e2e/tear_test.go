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

// tear is a fault of one request, which must not cost or repeat a record.
type tear struct {
	kind   kmsg.Key
	action kafkaproxy.Action
	until  kafkaproxy.Moment
	// levels lists the values of transaction.version at which it is tried.
	levels []int
}

var bothLevels = []int{2, 0}

var tears = []tear{
	// The commit of one transaction reaches the broker in the middle of a later one: after
	// its connection was closed, or after the client has tired of waiting for the answer.
	{kmsg.EndTxn, kafkaproxy.Strand, kafkaproxy.BetweenWrites, bothLevels},
	{kmsg.EndTxn, kafkaproxy.Delay, kafkaproxy.BetweenWrites, bothLevels},
	{kmsg.EndTxn, kafkaproxy.Drop, kafkaproxy.OnRelease, bothLevels},
	{kmsg.EndTxn, kafkaproxy.DropAnswer, kafkaproxy.OnRelease, bothLevels},
	{kmsg.EndTxn, kafkaproxy.Repeat, kafkaproxy.OnRelease, bothLevels},

	{kmsg.Produce, kafkaproxy.Strand, kafkaproxy.BeforeCommit, bothLevels},
	{kmsg.Produce, kafkaproxy.Delay, kafkaproxy.BeforeCommit, []int{2}},
	{kmsg.Produce, kafkaproxy.DropAnswer, kafkaproxy.OnRelease, bothLevels},
	{kmsg.Produce, kafkaproxy.Replay, kafkaproxy.BeforeCommit, bothLevels},

	// Offsets have no sequence number, so old ones would replace those of the later transaction.
	{kmsg.TxnOffsetCommit, kafkaproxy.Strand, kafkaproxy.BeforeCommit, bothLevels},
	{kmsg.TxnOffsetCommit, kafkaproxy.Delay, kafkaproxy.BeforeCommit, []int{0}},
	{kmsg.TxnOffsetCommit, kafkaproxy.DropAnswer, kafkaproxy.OnRelease, bothLevels},

	// This one fences the producer that sent it.
	{kmsg.InitProducerID, kafkaproxy.Strand, kafkaproxy.BetweenWrites, bothLevels},

	// Under KIP-890 a client does not send these two.
	{kmsg.AddPartitionsToTxn, kafkaproxy.Strand, kafkaproxy.BetweenWrites, []int{0}},
	{kmsg.AddOffsetsToTxn, kafkaproxy.Strand, kafkaproxy.BetweenWrites, []int{0}},

	// A late copy of a request that was answered. No network makes one, and the client sees nothing
	// wrong. Without KIP-890 the broker cannot tell it from a request of the later transaction.
	{kmsg.EndTxn, kafkaproxy.Replay, kafkaproxy.BetweenWrites, []int{2}},
	{kmsg.TxnOffsetCommit, kafkaproxy.Replay, kafkaproxy.BeforeCommit, []int{2}},
}

func (c tear) rule() kafkaproxy.Rule {
	inTransaction := func(r kafkaproxy.Request) bool { return r.TransactionalID != "" }
	return kafkaproxy.Rule{Kind: c.kind, Match: inTransaction, Action: c.action, Until: c.until}
}

func (c tear) needsOffsets() bool {
	return c.kind == kmsg.TxnOffsetCommit || c.kind == kmsg.AddOffsetsToTxn
}

// TestTear has one process of each transactional service suffer the faults in turn.
func TestTear(t *testing.T) {
	t.Parallel()
	// The runs mostly wait for time-outs, so they all share this test's turn.
	var runs sync.WaitGroup
	for name, prepare := range map[string]func(*testing.T, *stage){"tailer": tailerStage, "listener": listenerStage, "text": textStage} {
		for _, level := range bothLevels {
			runs.Go(func() {
				t.Run(fmt.Sprintf("%s at level %d", name, level), func(t *testing.T) { tryTears(t, startStage(t, level, prepare), level) })
			})
		}
	}
	runs.Wait()
}

func tryTears(t *testing.T, s *stage, level int) {
	for _, c := range tears {
		if slices.Contains(c.levels, level) && (s.commitsOffsets || !c.needsOffsets()) {
			t.Run(c.rule().String(), func(t *testing.T) { c.try(t, s) })
		}
	}
}

func (c tear) try(t *testing.T, s *stage) {
	first := s.sent
	// With the header, a listener whose state was committed alone loses a record. Without it, one that reads old offsets repeats a record.
	s.marked = !c.needsOffsets()
	fault := s.proxy.Inject(c.rule())
	defer fault.Release()
	if c.kind == kmsg.InitProducerID {
		s.restart(t)
	}

	// The first transaction loses its request, and the second is the one in danger. A client that
	// sends a small transaction in one request leaves no gap between writes, so later ones are large.
	const mostTransactions = 10
	for n := 0; !fault.IsDone(); n++ {
		if n == mostTransactions {
			t.Fatalf("the fault found no moment in %d transactions", n)
		}
		last := s.feed(t, n >= 2)
		testenv.Eventually(t, func() error {
			// A tear may have lost the record. Late offsets lose none, and show only if no commit follows theirs.
			if fault.IsDone() && c.until != kafkaproxy.BeforeCommit {
				return nil
			}
			return s.hasSeen(last)
		})
	}
	outcome := fault.AwaitDone(t)
	t.Logf("the broker's answer: %v", outcome)
	if errors.Is(outcome, kafkaproxy.ErrNoAnswer) != (c.action == kafkaproxy.Drop) {
		t.Errorf("the proxy did not do its part: %v", outcome)
	}
	if c.until == kafkaproxy.BeforeCommit {
		s.restart(t) // a process goes by the stored position only when it starts
	}
	s.flow(t)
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

func tailerStage(t *testing.T, s *stage) {
	db := testenv.MySQL(t)
	db.Exec(t, "CREATE DATABASE cdc; CREATE TABLE cdc.notes (label VARCHAR(20) PRIMARY KEY, filler MEDIUMTEXT)")
	s.output, s.readyLog = testenv.Name("maxwell"), "streaming from"
	s.args = []string{
		"tail", "--host", db.Addr(), "--user", db.User, "--password", db.Password, "--client_id", s.output,
		"--producer=kafka", "--kafka.bootstrap.servers", s.proxy.Brokers, "--kafka_topic", s.output, "--position_topic", testenv.Name("positions"),
	}
	s.write = func(t *testing.T, labels []string, filler string) {
		var rows []string
		for _, label := range labels {
			rows = append(rows, fmt.Sprintf("('%s', '%s')", label, filler))
		}
		db.Exec(t, "INSERT INTO cdc.notes VALUES "+strings.Join(rows, ", "))
	}
}

func listenerStage(t *testing.T, s *stage) {
	input := testenv.Name("maxwell")
	s.output = testenv.Name("currency")
	s.args = []string{"listener", "--kafka", s.proxy.Brokers, "--maxwell-topic", input, "--currency-topic", s.output, "--position-topic", testenv.Name("positions")}
	s.consume(t, input, `{"database":"cdc","table":"currency","type":"insert","data":{"symbol":%q,"rate":803}}`)
}

func textStage(t *testing.T, s *stage) {
	prefix := testenv.Name("text") + "-"
	s.output = prefix + "uppercasetopic"
	s.args = []string{"text", "upper", "--kafka", s.proxy.Brokers, "--prefix", prefix}
	s.consume(t, prefix+"inputtopic", "%s")
}
