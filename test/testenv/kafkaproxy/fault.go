package kafkaproxy

import (
	"fmt"
	"slices"
	"sync"
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"

	"heaviside/test/testenv"
)

// Action is what the proxy does to a request.
type Action string

// A real network can cause all of these except Repeat and Replay, because TCP never delivers the same bytes twice.
const (
	// Delay holds back the request until it is released. The connection stays open, and its later requests wait.
	Delay Action = "delay"
	// DelayPastClose holds back the request and closes the client's connection. The broker gets the request when it is released.
	DelayPastClose Action = "strand"
	// Drop discards the request and closes the connection.
	Drop Action = "drop"
	// DropResponse delivers the request, discards the response and closes the connection.
	DropResponse Action = "drop the answer to"
	// Repeat delivers the request twice, and then forwards the first response.
	Repeat Action = "repeat"
	// Replay forwards the request and its response, and delivers a copy of the request when it is released.
	Replay Action = "replay"
)

// Moment says when the proxy releases a request automatically. The moment lies in a later
// transaction of the same transactional id, which is where a late request can do harm.
type Moment int

const (
	// OnRelease means that the request is released only by a call to [Fault.Release].
	OnRelease Moment = iota
	// BetweenWrites is after the broker has accepted one Produce or TxnOffsetCommit of the transaction, and before it gets the next.
	// A transaction of a single write has no such moment.
	BetweenWrites
	// BeforeCommit is after the transaction's writes, and before the broker gets its EndTxn.
	BeforeCommit
)

// Rule picks one request, and says what to do to it.
type Rule struct {
	Kind kmsg.Key
	// TransactionalID, ClientID and Match narrow the choice of request, when they are set. Match must not call the proxy.
	TransactionalID, ClientID string
	Match                     func(Request) bool

	Action Action
	Until  Moment
}

func (r Rule) String() string { return fmt.Sprintf("%s %s", r.Action, r.Kind.Name()) }

func (r Rule) matches(request Request) bool {
	if request.Kind != r.Kind || !request.expectsResponse() {
		return false
	}
	if r.TransactionalID != "" && r.TransactionalID != request.TransactionalID {
		return false
	}
	if r.ClientID != "" && r.ClientID != request.ClientID {
		return false
	}
	return r.Match == nil || r.Match(request)
}

// Fault is one application of a [Rule]. It fires once, on the first request that matches.
type Fault struct {
	rule  Rule
	proxy *Proxy

	fired    chan struct{} // closed when a request has matched
	released chan struct{} // closed when the request that is held back may be delivered
	done     chan struct{} // closed when the action is complete
	request  Request       // set before fired is closed
	outcome  error         // set before done is closed

	// forwardMu lets the producer's requests through one at a time while the fault waits for its Moment.
	// It guards the two fields below.
	forwardMu sync.Mutex
	// inLaterTransaction is set once the transaction of the matched request has ended.
	inLaterTransaction bool
	// hasWritten is set once the broker has accepted a write of the current transaction.
	hasWritten bool
}

// Inject applies the rule to the next request that it matches.
func (p *Proxy) Inject(rule Rule) *Fault {
	fault := &Fault{rule: rule, proxy: p, fired: make(chan struct{}), released: make(chan struct{}), done: make(chan struct{})}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.armed = append(p.armed, fault)
	return fault
}

// matchFault shows the request to the observers. It then fires and returns the first armed fault that matches, or returns nil.
func (p *Proxy) matchFault(request Request) *Fault {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, observe := range p.observers {
		observe(request)
	}
	i := slices.IndexFunc(p.armed, func(f *Fault) bool { return f.rule.matches(request) })
	if i < 0 {
		return nil
	}
	fault := p.armed[i]
	p.armed = slices.Delete(p.armed, i, i+1)
	if fault.rule.Until != OnRelease {
		p.waiting = append(p.waiting, fault)
	}
	fault.request = request
	close(fault.fired)
	return fault
}

// Fired returns a channel that is closed when a request has matched.
func (f *Fault) Fired() <-chan struct{} { return f.fired }

// Done returns a channel that is closed when the action is complete, including any late delivery.
func (f *Fault) Done() <-chan struct{} { return f.done }

// IsDone reports whether Done is closed.
func (f *Fault) IsDone() bool { return isClosed(f.done) }

// AwaitFired waits until a request has matched, and returns that request.
func (f *Fault) AwaitFired(t testing.TB) Request {
	t.Helper()
	f.await(t, f.fired, "has caught no request")
	return f.request
}

// AwaitDone waits until the action is complete. It returns the error in the broker's response to the last
// copy of the request: nil if the broker accepted it, and [ErrNoResponse] if there was no response.
func (f *Fault) AwaitDone(t testing.TB) error {
	t.Helper()
	f.AwaitFired(t)
	f.await(t, f.done, "has not been released")
	return f.outcome
}

func (f *Fault) await(t testing.TB, event <-chan struct{}, complaint string) {
	t.Helper()
	testenv.Eventually(t, func() error {
		if !isClosed(event) {
			return fmt.Errorf("the fault %q %s", f.rule, complaint)
		}
		return nil
	})
}

// Release delivers the request that is held back, and waits for the broker's response. It cancels a fault that has not fired.
func (f *Fault) Release() {
	f.proxy.mu.Lock()
	isThis := func(other *Fault) bool { return other == f }
	f.proxy.armed = slices.DeleteFunc(f.proxy.armed, isThis)
	f.proxy.waiting = slices.DeleteFunc(f.proxy.waiting, isThis)
	if !isClosed(f.released) {
		close(f.released)
	}
	f.proxy.mu.Unlock()
	if isClosed(f.fired) {
		<-f.done
	}
}

// apply carries out the rule's action, and reports whether the connection stays open.
func (f *Fault) apply(c *connection) (keepOpen bool) {
	switch f.rule.Action {
	case Delay:
		return c.reply(f.deliverOnRelease(c.exchange))
	case DelayPastClose:
		go f.deliverOnRelease(c.sendCopy)
	case Drop:
		f.finish(nil)
	case DropResponse:
		f.finish(c.forward(f.request))
	case Repeat:
		response := c.forward(f.request)
		f.finish(c.sendCopy(f.request))
		return c.reply(response)
	case Replay:
		go f.deliverOnRelease(c.sendCopy)
		return c.reply(c.forward(f.request))
	default:
		panic("kafkaproxy: unknown action " + f.rule.Action)
	}
	return false
}

// deliverOnRelease waits for the release, delivers the request and returns the response. It returns nil if the test ends first.
func (f *Fault) deliverOnRelease(deliver func(Request) []byte) (response []byte) {
	select {
	case <-f.released:
		response = deliver(f.request)
	case <-f.proxy.closed:
	}
	f.finish(response)
	return response
}

func (f *Fault) finish(response []byte) {
	f.outcome = f.request.responseError(response)
	close(f.done)
}

// forwardInOrder sends a later request of the same producer, and tracks the producer's transactions.
// If the fault's Moment has come, it first releases the request that is held back.
func (f *Fault) forwardInOrder(request Request, send func() []byte) []byte {
	f.forwardMu.Lock()
	defer f.forwardMu.Unlock()
	isMoment := request.isWrite()
	if f.rule.Until == BeforeCommit {
		isMoment = request.Kind == kmsg.EndTxn
	}
	if f.inLaterTransaction && f.hasWritten && isMoment {
		f.Release()
	}
	response := send()
	if request.responseError(response) != nil {
		return response
	}
	if request.Kind == kmsg.EndTxn || request.Kind == kmsg.InitProducerID {
		f.inLaterTransaction = true
		f.hasWritten = false
	}
	if request.isWrite() {
		f.hasWritten = true
	}
	return response
}

func isClosed(event <-chan struct{}) bool {
	select {
	case <-event:
		return true
	default:
		return false
	}
}
