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

// guard sits between a transactional franz-go client and its sockets. It keeps the client's own retries and
// error recovery from tearing a transaction, which means committing only a part of it.
//
// # How a transaction can tear
//
// A request does not name its transaction. It has only a producer id and an epoch, and the broker applies it to
// whichever transaction is open under those. Without KIP-890, all of a producer's transactions have the same
// epoch. So an ordinary retry can do this (KAFKA-17754):
//
//  1. The client sends EndTxn to commit transaction A, and the network delays the request.
//  2. The client times out and sends EndTxn again on a new connection. A is committed.
//  3. The client sends half of transaction B.
//  4. The first EndTxn arrives, and commits that half of B.
//
// # Why ours cannot
//
// A producer never begins a transaction while a request that could change it may still be in flight from an
// earlier one. If it cannot be sure of that, it fails permanently. Its replacement starts with InitProducerId, which
// ends the open transaction and raises the epoch, and the broker refuses every late request with the old epoch.
//
// To keep that promise whatever franz-go does, three kinds of request are written only when the [Producer] allows it:
//
//   - EndTxn is allowed once for each commit, after every record has been acknowledged.
//     If no response comes, the producer fails, so steps 2 and 3 above never happen.
//   - TxnOffsetCommit is allowed once, and again only after the coordinator has responded that it is busy or has moved.
//     A late copy would put old offsets into the next transaction.
//   - InitProducerId is allowed only while the producer starts. franz-go also sends it to recover from some errors.
//     That aborts the open transaction, whose remaining records would then be committed without the earlier ones.
//     On some brokers it would also fence the producer that has replaced this one.
//
// If the client tries to write one of these at any other time, the guard blocks it and stops the client.
//
// Other requests are safe to retry. The broker recognises a repeated Produce by its sequence number,
// and a repeated AddPartitionsToTxn or AddOffsetsToTxn adds no data.
//
// The guard also counts the requests in flight, because an abort is safe only when there are none: see [Producer.Close].
//
// The rules apply on every broker. Without KIP-890 they rely on TCP delivering each request at most once.
type guard struct {
	// clientCtx is the franz-go client's context. It ends when the guard blocks a request, or the producer is closed.
	clientCtx  context.Context
	stopClient context.CancelCauseFunc

	mu sync.Mutex
	// allowed has the number of requests that may still be written, for each of the three restricted kinds.
	allowed map[kmsg.Key]int
	// inFlight counts the requests that change a transaction, and have been written but not answered.
	// A request whose connection broke is counted for ever, since it may still reach the broker.
	inFlight int
}

// newGuard returns a guard that allows none of the restricted requests yet.
func newGuard() *guard {
	g := &guard{allowed: map[kmsg.Key]int{kmsg.InitProducerID: 0, kmsg.TxnOffsetCommit: 0, kmsg.EndTxn: 0}}
	g.clientCtx, g.stopClient = context.WithCancelCause(context.Background())
	return g
}

// allowOnce lets the client write exactly one more request of a restricted kind.
func (g *guard) allowOnce(kind kmsg.Key) { g.setAllowed(kind, 1) }

// allowUnlimited lets the client write requests of a restricted kind until forbid is called.
func (g *guard) allowUnlimited(kind kmsg.Key) { g.setAllowed(kind, math.MaxInt) }

// forbid lets the client write no more requests of a restricted kind.
func (g *guard) forbid(kind kmsg.Key) { g.setAllowed(kind, 0) }

func (g *guard) setAllowed(kind kmsg.Key, count int) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.allowed[kind] = count
}

// beforeWrite counts a request that is about to be written, or returns an error if it must not be written.
// After one such error it refuses every request.
func (g *guard) beforeWrite(kind kmsg.Key) error {
	g.mu.Lock()
	defer g.mu.Unlock()
	remaining, restricted := g.allowed[kind]
	if restricted && remaining == 0 {
		g.stopClient(fmt.Errorf("the producer is being replaced, since a second %s request could tear a transaction", kind.Name()))
	}
	if g.clientCtx.Err() != nil {
		return context.Cause(g.clientCtx)
	}
	if restricted {
		g.allowed[kind]--
	}
	if changesTransaction(kind) {
		g.inFlight++
	}
	return nil
}

// OnBrokerRead implements [kgo.HookBrokerRead]. franz-go calls it for each response, before it acts on that response.
func (g *guard) OnBrokerRead(_ kgo.BrokerMetadata, key int16, _ int, _, _ time.Duration, err error) {
	if err != nil || !changesTransaction(kmsg.Key(key)) {
		return
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	g.inFlight--
}

// hasRequestsInFlight reports whether a request that changes a transaction may still reach a broker.
func (g *guard) hasRequestsInFlight() bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.inFlight != 0
}

func changesTransaction(kind kmsg.Key) bool {
	switch kind {
	case kmsg.Produce, kmsg.AddPartitionsToTxn, kmsg.AddOffsetsToTxn, kmsg.TxnOffsetCommit, kmsg.EndTxn:
		return true
	default:
		return false
	}
}

// clientOptions returns the options that put a client behind the guard. They must come after any other dialer option.
func (g *guard) clientOptions(dial dialFunc) []kgo.Opt {
	return []kgo.Opt{
		kgo.WithContext(g.clientCtx),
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

// guardedConn is a connection that checks each request with the guard before it writes any of its bytes.
type guardedConn struct {
	net.Conn
	guard *guard
}

// Write expects exactly one request, which begins with its length and its API key. That is how franz-go writes.
// Anything else is refused, so that a change in franz-go cannot let a request past the guard.
func (c *guardedConn) Write(request []byte) (int, error) {
	const lengthBytes, keyBytes = 4, 2
	isOneRequest := len(request) >= lengthBytes+keyBytes && int(binary.BigEndian.Uint32(request)) == len(request)-lengthBytes
	if !isOneRequest {
		return 0, fmt.Errorf("the Kafka client wrote %d bytes that are not one whole request", len(request))
	}
	kind := kmsg.Key(binary.BigEndian.Uint16(request[lengthBytes:]))
	if err := c.guard.beforeWrite(kind); err != nil {
		return 0, err
	}
	return c.Conn.Write(request)
}
