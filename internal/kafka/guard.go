package kafka

import (
	"context"
	"encoding/binary"
	"fmt"
	"math"
	"net"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// guard stands between a transactional client and its sockets, so that no retry
// or recovery inside franz-go can tear a transaction.
//
// Three requests are written only with a permit from the [Producer]:
//
//   - EndTxn. Without KIP-890, a late first copy would end the next transaction halfway.
//   - TxnOffsetCommit. A late first copy would put old offsets into the next transaction.
//   - InitProducerId. It aborts the open transaction, whose remaining records would
//     then be committed alone, and on some brokers it fences a successor.
//
// A repeated Produce is dropped by its sequence number, and a repeated
// AddPartitionsToTxn or AddOffsetsToTxn adds no data, so those may be retried.
type guard struct {
	// ctx is the client's context. It ends when the guard refuses a request.
	ctx  context.Context
	stop context.CancelCauseFunc

	mu      sync.Mutex
	permits map[kmsg.Key]int
	// unanswered counts the transactional requests that may still be on their way.
	unanswered int
}

// unlimited, as a count of permits, allows any number of requests.
const unlimited = math.MaxInt

func newGuard() *guard {
	g := &guard{permits: map[kmsg.Key]int{kmsg.InitProducerID: 0, kmsg.TxnOffsetCommit: 0, kmsg.EndTxn: 0}}
	g.ctx, g.stop = context.WithCancelCause(context.Background())
	return g
}

// permit sets how many requests of a kind may be written from now on.
func (g *guard) permit(kind kmsg.Key, count int) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.permits[kind] = count
}

// admit accounts for a request that is about to be written, or refuses it and stops the client.
func (g *guard) admit(kind kmsg.Key) error {
	g.mu.Lock()
	defer g.mu.Unlock()
	left, guarded := g.permits[kind]
	if guarded && left == 0 {
		g.stop(fmt.Errorf("the producer is being replaced, since a second %s request could tear a transaction", kind.Name()))
	}
	if g.ctx.Err() != nil {
		return context.Cause(g.ctx)
	}
	if guarded {
		g.permits[kind]--
	}
	if changesTransaction(kind) {
		g.unanswered++
	}
	return nil
}

// OnBrokerRead implements [kgo.HookBrokerRead]. The client calls it before it acts on the answer.
func (g *guard) OnBrokerRead(_ kgo.BrokerMetadata, key int16, _ int, _, _ time.Duration, err error) {
	if err != nil || !changesTransaction(kmsg.Key(key)) {
		return
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	g.unanswered--
}

// allAnswered reports whether no transactional request can still reach a broker.
func (g *guard) allAnswered() bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.unanswered == 0
}

func changesTransaction(kind kmsg.Key) bool {
	switch kind {
	case kmsg.Produce, kmsg.AddPartitionsToTxn, kmsg.AddOffsetsToTxn, kmsg.TxnOffsetCommit, kmsg.EndTxn:
		return true
	default:
		return false
	}
}

// options put a client behind the guard.
func (g *guard) options(dial dialFunc) []kgo.Opt {
	return []kgo.Opt{
		kgo.WithContext(g.ctx),
		kgo.WithHooks(g),
		kgo.Dialer(func(ctx context.Context, network, addr string) (net.Conn, error) {
			conn, err := dial(ctx, network, addr)
			if err != nil {
				return nil, err
			}
			return &guardedConn{Conn: conn, guard: g}, nil
		}),
	}
}

// guardedConn shows the guard each request before any of its bytes are written.
type guardedConn struct {
	net.Conn
	guard *guard
}

// Write takes one whole request, which starts with its length and its kind.
func (c *guardedConn) Write(request []byte) (int, error) {
	const lengthBytes, kindBytes = 4, 2
	if len(request) < lengthBytes+kindBytes || int(binary.BigEndian.Uint32(request)) != len(request)-lengthBytes {
		return 0, fmt.Errorf("the Kafka client wrote %d bytes that are not one whole request", len(request))
	}
	if err := c.guard.admit(kmsg.Key(binary.BigEndian.Uint16(request[lengthBytes:]))); err != nil {
		return 0, err
	}
	return c.Conn.Write(request)
}
