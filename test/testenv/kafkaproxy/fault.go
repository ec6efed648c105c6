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

// A network can do all of these but the last two: TCP never delivers the same bytes twice.
const (
	// Delay keeps the request until it is released. The connection stays open, and its later requests wait.
	Delay Action = "delay"
	// DelayAnswer delivers the request, and keeps the answer until it is released.
	DelayAnswer Action = "delay the answer to"
	// Strand keeps the request and closes the client's side. The broker gets it when it is released.
	Strand Action = "strand"
	// Drop discards the request and closes the connection.
	Drop Action = "drop"
	// DropAnswer delivers the request, and closes the connection in place of the answer.
	DropAnswer Action = "drop the answer to"
	// Repeat delivers the request twice, and then passes on the first answer.
	Repeat Action = "repeat"
	// Replay passes on the request and its answer, and delivers a copy when it is released.
	Replay Action = "replay"
)

// Moment says when the proxy releases a request by itself. It lies in a later transaction of the same transactional id.
type Moment int

const (
	// OnRelease leaves it to [Fault.Release].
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
	// TransactionalID, ClientID and Match narrow the choice, when they are set. Match must not call the proxy.
	TransactionalID, ClientID string
	Match                     func(Request) bool

	Action Action
	Until  Moment
}

func (r Rule) String() string { return fmt.Sprintf("%s %s", r.Action, r.Kind.Name()) }

func (r Rule) matches(request Request) bool {
	return request.Kind == r.Kind && request.expectsAnswer() &&
		(r.TransactionalID == "" || r.TransactionalID == request.TransactionalID) &&
		(r.ClientID == "" || r.ClientID == request.ClientID) &&
		(r.Match == nil || r.Match(request))
}

// Fault is a rule that strikes once.
type Fault struct {
	rule  Rule
	proxy *Proxy
	// request is set before fired is closed, and outcome before done.
	request               Request
	outcome               error
	fired, released, done chan struct{}

	// turn lets the producer's requests through one at a time while the fault waits for its moment.
	turn sync.Mutex
	// later is set once the request's own transaction has ended, and written while a later one holds a write.
	later, written bool
}

// Inject applies the rule to the next request that it matches.
func (p *Proxy) Inject(rule Rule) *Fault {
	f := &Fault{rule: rule, proxy: p, fired: make(chan struct{}), released: make(chan struct{}), done: make(chan struct{})}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.armed = append(p.armed, f)
	return f
}

// catch returns the fault that takes this request, if there is one.
func (p *Proxy) catch(request Request) *Fault {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, see := range p.observers {
		see(request)
	}
	i := slices.IndexFunc(p.armed, func(f *Fault) bool { return f.rule.matches(request) })
	if i < 0 {
		return nil
	}
	f := p.armed[i]
	p.armed = slices.Delete(p.armed, i, i+1)
	if f.rule.Until != OnRelease {
		p.waiting = append(p.waiting, f)
	}
	f.request = request
	close(f.fired)
	return f
}

// Fired is closed when the fault has caught its request.
func (f *Fault) Fired() <-chan struct{} { return f.fired }

// Done is closed when the fault has done all that it does, a late delivery included.
func (f *Fault) Done() <-chan struct{} { return f.done }

// IsDone reports whether Done is closed.
func (f *Fault) IsDone() bool { return isClosed(f.done) }

// AwaitFired waits until the fault has caught a request, and returns it.
func (f *Fault) AwaitFired(t testing.TB) Request {
	t.Helper()
	f.await(t, f.fired, "has caught no request")
	return f.request
}

// AwaitDone waits until the fault is done. It returns the broker's error for the last copy of the
// request that it got, which is nil if it accepted it, or else [ErrNoAnswer].
func (f *Fault) AwaitDone(t testing.TB) error {
	t.Helper()
	f.AwaitFired(t)
	f.await(t, f.done, "has not been released")
	return f.outcome
}

func (f *Fault) await(t testing.TB, event <-chan struct{}, otherwise string) {
	t.Helper()
	testenv.Eventually(t, func() error {
		if !isClosed(event) {
			return fmt.Errorf("the fault %q %s", f.rule, otherwise)
		}
		return nil
	})
}

// Release delivers what the fault keeps, and waits for the broker's answer. A fault that has not fired is withdrawn.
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

// strike does the rule's action, and reports whether the connection goes on.
func (f *Fault) strike(c *connection) bool {
	switch f.rule.Action {
	case Delay:
		return c.reply(f.onRelease(c.exchange))
	case DelayAnswer:
		answer := c.forward(f.request)
		return c.reply(f.onRelease(func(Request) []byte { return answer }))
	case Strand:
		go f.onRelease(c.sendCopy)
	case Drop:
		f.finish(nil)
	case DropAnswer:
		f.finish(c.forward(f.request))
	case Repeat:
		answer := c.forward(f.request)
		f.finish(c.sendCopy(f.request))
		return c.reply(answer)
	case Replay:
		go f.onRelease(c.sendCopy)
		return c.reply(c.forward(f.request))
	default:
		panic("kafkaproxy: unknown action " + f.rule.Action)
	}
	return false
}

// onRelease delivers the request when it is released, unless the test ends first, and returns the answer.
func (f *Fault) onRelease(deliver func(Request) []byte) (answer []byte) {
	select {
	case <-f.released:
		answer = deliver(f.request)
	case <-f.proxy.closed:
	}
	f.finish(answer)
	return answer
}

func (f *Fault) finish(answer []byte) {
	f.outcome = f.request.outcome(answer)
	close(f.done)
}

// follow sends another request of the same producer, and releases the fault first if this is its moment.
func (f *Fault) follow(request Request, send func() []byte) []byte {
	f.turn.Lock()
	defer f.turn.Unlock()
	isMoment := request.isWrite()
	if f.rule.Until == BeforeCommit {
		isMoment = request.Kind == kmsg.EndTxn
	}
	if f.later && f.written && isMoment {
		f.Release()
	}
	answer := send()
	if request.outcome(answer) != nil {
		return answer
	}
	if request.Kind == kmsg.EndTxn || request.Kind == kmsg.InitProducerID {
		f.later, f.written = true, false
	}
	if request.isWrite() {
		f.written = true
	}
	return answer
}

func isClosed(event <-chan struct{}) bool {
	select {
	case <-event:
		return true
	default:
		return false
	}
}
