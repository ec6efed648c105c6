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

// maxRequestDelay is how long a delayed request waits for a later transaction before it is delivered anyway.
const maxRequestDelay = 8 * time.Second

// requestFault acts on the next Kafka request of one kind that a tailer or a listener sends in a transaction.
type requestFault struct {
	rule kafkaproxy.Rule
	// maxDelay is the longest that the proxy holds back the request.
	maxDelay time.Duration
}

// planRequestFaults returns a round of faults of single requests, in a seeded order.
//
// The round has no replay of an EndTxn or a TxnOffsetCommit that the broker has already answered. No network
// causes one, and without KIP-890 neither the client nor the broker could detect it.
func planRequestFaults(random *rand.Rand) (round []requestFault) {
	add := func(role string, kind kmsg.Key, action kafkaproxy.Action, until kafkaproxy.Moment) {
		fromRole := func(r kafkaproxy.Request) bool { return strings.HasPrefix(r.TransactionalID, "heaviside-"+role) }
		rule := kafkaproxy.Rule{Kind: kind, Match: fromRole, Action: action, Until: until}
		maxDelay := maxRequestDelay
		if until == kafkaproxy.OnRelease {
			maxDelay = shortPause(random)
		}
		round = append(round, requestFault{rule: rule, maxDelay: maxDelay})
	}
	eitherRole := func() string { return []string{"tailer", "listener"}[random.IntN(2)] }
	for _, action := range []kafkaproxy.Action{kafkaproxy.Delay, kafkaproxy.Drop, kafkaproxy.DropResponse, kafkaproxy.Repeat} {
		add(eitherRole(), kmsg.EndTxn, action, kafkaproxy.OnRelease)
		add(eitherRole(), kmsg.Produce, action, kafkaproxy.OnRelease)
		add("listener", kmsg.TxnOffsetCommit, action, kafkaproxy.OnRelease)
	}
	add("tailer", kmsg.EndTxn, kafkaproxy.DelayPastClose, kafkaproxy.BetweenWrites)
	add("listener", kmsg.EndTxn, kafkaproxy.DelayPastClose, kafkaproxy.BetweenWrites)
	add("listener", kmsg.TxnOffsetCommit, kafkaproxy.DelayPastClose, kafkaproxy.BeforeCommit)
	add(eitherRole(), kmsg.Produce, kafkaproxy.DelayPastClose, kafkaproxy.BeforeCommit)
	add(eitherRole(), kmsg.Produce, kafkaproxy.Replay, kafkaproxy.BeforeCommit)
	random.Shuffle(len(round), func(i, j int) { round[i], round[j] = round[j], round[i] })
	return round
}

// runRequestFaults injects one fault after another, concurrently with the round's other faults. Those can
// stall the stream, so the time-out for a matching request starts only once otherFaultsDone is closed.
func (h *harness) runRequestFaults(round []requestFault, otherFaultsDone <-chan struct{}) {
	for _, f := range round {
		time.Sleep(minGap)
		h.injectRequestFault(f, otherFaultsDone)
		h.report.countFired(f.rule.String())
	}
}

// injectRequestFault sets the rule at both sites, because either may run the active producer.
// When the rule fires at one site, it is cancelled at the other.
func (h *harness) injectRequestFault(f requestFault, otherFaultsDone <-chan struct{}) {
	first := h.sites[0].kafkaProxy.Inject(f.rule)
	second := h.sites[1].kafkaProxy.Inject(f.rule)
	defer first.Release()
	defer second.Release()
	select {
	case <-first.Fired():
	case <-second.Fired():
	case <-otherFaultsDone:
	}
	var fired *kafkaproxy.Fault
	testenv.Eventually(h.t, func() error {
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
	h.logf("%s (%s)", f.rule, fired.AwaitFired(h.t).TransactionalID)
	select {
	case <-fired.Done():
		if f.rule.Until != kafkaproxy.OnRelease {
			h.report.updatePhase(func(p *phase) { p.lateDeliveries++ })
		}
	case <-time.After(f.maxDelay):
	}
}
