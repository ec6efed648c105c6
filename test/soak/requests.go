package soak

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"heaviside/test/testenv"
	"heaviside/test/testenv/kafkaproxy"
)

// longestKeep is how long a kept request waits for a later transaction before it is delivered anyway.
const longestKeep = 8 * time.Second

// requestFault acts on the next Kafka request of one kind that a tailer or a listener sends in a transaction.
type requestFault struct {
	rule kafkaproxy.Rule
	// keep is the longest that the request or its answer is kept.
	keep time.Duration
}

// dealRequestFaults returns a round of faults of single requests, in a seeded order.
//
// It has no late copy of an EndTxn or a TxnOffsetCommit that was answered. No network
// makes one, and without KIP-890 neither the client nor the broker could notice it.
func dealRequestFaults(random *rand.Rand) (round []requestFault) {
	add := func(role string, kind kmsg.Key, action kafkaproxy.Action, until kafkaproxy.Moment) {
		fromRole := func(r kafkaproxy.Request) bool { return strings.HasPrefix(r.TransactionalID, "heaviside-"+role) }
		f := requestFault{kafkaproxy.Rule{Kind: kind, Match: fromRole, Action: action, Until: until}, longestKeep}
		if until == kafkaproxy.OnRelease {
			f.keep = shortPause(random)
		}
		round = append(round, f)
	}
	either := func() string { return []string{"tailer", "listener"}[random.IntN(2)] }
	for _, action := range []kafkaproxy.Action{kafkaproxy.Delay, kafkaproxy.Drop, kafkaproxy.DropAnswer, kafkaproxy.Repeat} {
		add(either(), kmsg.EndTxn, action, kafkaproxy.OnRelease)
		add(either(), kmsg.Produce, action, kafkaproxy.OnRelease)
		add("listener", kmsg.TxnOffsetCommit, action, kafkaproxy.OnRelease)
	}
	add("tailer", kmsg.EndTxn, kafkaproxy.Strand, kafkaproxy.BetweenWrites)
	add("listener", kmsg.EndTxn, kafkaproxy.Strand, kafkaproxy.BetweenWrites)
	add("listener", kmsg.TxnOffsetCommit, kafkaproxy.Strand, kafkaproxy.BeforeCommit)
	add(either(), kmsg.Produce, kafkaproxy.Strand, kafkaproxy.BeforeCommit)
	add(either(), kmsg.Produce, kafkaproxy.Replay, kafkaproxy.BeforeCommit)
	random.Shuffle(len(round), func(i, j int) { round[i], round[j] = round[j], round[i] })
	return round
}

// playRequestFaults strikes with one fault after another, beside the round's other faults. Those can stall
// the stream, so a fault fails the run for want of a request only once healed is closed.
func (r *rig) playRequestFaults(round []requestFault, healed <-chan struct{}) {
	for _, f := range round {
		time.Sleep(leastGap)
		r.strikeRequest(f, healed)
		r.report.noteFired(f.rule.String())
	}
}

// strikeRequest sets the rule at both sites, since either may have the producer.
func (r *rig) strikeRequest(f requestFault, healed <-chan struct{}) {
	first, second := r.sites[0].toKafka.Inject(f.rule), r.sites[1].toKafka.Inject(f.rule)
	defer first.Release()
	defer second.Release()
	select {
	case <-first.Fired():
	case <-second.Fired():
	case <-healed:
	}
	var fired *kafkaproxy.Fault
	testenv.Eventually(r.t, func() error {
		select {
		case <-first.Fired():
			fired = first
			second.Release()
		case <-second.Fired():
			fired = second
			first.Release()
		default:
			return fmt.Errorf("the fault %q has caught no request", f.rule)
		}
		return nil
	})
	r.logf("%s (%s)", f.rule, fired.AwaitFired(r.t).TransactionalID)
	select {
	case <-fired.Done():
		if f.rule.Until != kafkaproxy.OnRelease {
			r.report.note(func(p *part) { p.late++ })
		}
	case <-time.After(f.keep):
	}
}
