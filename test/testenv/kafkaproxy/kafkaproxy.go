// Package kafkaproxy stands between Kafka clients and a test cluster, and delays, repeats or drops single requests.
//
//	proxy := kafkaproxy.New(t, testenv.KafkaAt(t, 0))
//	// Point the client at proxy.Brokers.
//	fault := proxy.Inject(kafkaproxy.Rule{Kind: kmsg.EndTxn, Action: kafkaproxy.DelayPastClose, Until: kafkaproxy.BetweenWrites})
//	// Commit one transaction, and then one of two writes.
//	fault.AwaitDone(t)
//
// The proxy replaces the brokers' addresses in responses with its own, so the brokers need no special
// configuration and other tests can share them. It supports only plain text, without TLS or SASL.
//
// Start reading at [Rule] in fault.go. This file forwards requests, and wire.go parses them.
package kafkaproxy

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"io"
	"net"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"heaviside/test/testenv"
	"heaviside/test/testenv/tcpproxy"
)

// copyTimeout bounds the delivery of a request that the proxy sends on a connection of its own.
const copyTimeout = time.Minute

// Proxy forwards connections to every broker of one cluster.
type Proxy struct {
	// Brokers is the addresses for clients, joined by commas.
	Brokers string
	// Routes has the TCP proxy of each broker, for faults of whole connections.
	Routes []*tcpproxy.Proxy

	rewrites []addressRewrite
	closed   chan struct{} // closed when the test ends

	mu        sync.Mutex
	armed     []*Fault // faults that wait for a matching request
	waiting   []*Fault // faults that have fired, and wait for their Moment
	observers []func(Request)
}

// addressRewrite pairs a broker's address with the proxy's address for it, both as Kafka encodes them.
type addressRewrite struct{ broker, proxy []byte }

// New forwards to brokers, which is every broker's address joined by commas, until the test ends.
func New(t testing.TB, brokers string) *Proxy {
	t.Helper()
	p := &Proxy{closed: make(chan struct{})}
	t.Cleanup(func() { close(p.closed) })
	targets := strings.Split(brokers, ",")
	var addrs []string
	for _, target := range targets {
		addr := testenv.FreeAddr(t)
		addrs = append(addrs, addr)
		p.rewrites = append(p.rewrites, addressRewrite{broker: encodeAddress(t, target), proxy: encodeAddress(t, addr)})
	}
	for i, target := range targets {
		relay := func(client, server io.ReadWriteCloser) { p.relay(target, client, server) }
		p.Routes = append(p.Routes, tcpproxy.NewWithRelay(t, addrs[i], target, relay))
	}
	p.Brokers = strings.Join(addrs, ",")
	return p
}

// encodeAddress returns the host followed by a 32-bit port, which is how every response names a broker.
func encodeAddress(t testing.TB, addr string) []byte {
	t.Helper()
	parsed, err := netip.ParseAddrPort(addr)
	if err != nil || parsed.Addr().String() != "127.0.0.1" {
		t.Fatalf("the Kafka proxy needs brokers on 127.0.0.1, not %q", addr)
	}
	return binary.BigEndian.AppendUint32([]byte(parsed.Addr().String()), uint32(parsed.Port()))
}

// Observe calls observe with each request from now on, before any fault acts on the request.
// Calls do not overlap, and observe must not call the proxy.
func (p *Proxy) Observe(observe func(Request)) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.observers = append(p.observers, observe)
}

// connection is a client's connection to one broker.
type connection struct {
	proxy          *Proxy
	broker         string
	client, server io.ReadWriteCloser
	// responses carries the broker's frames. It is closed when the broker's connection ends.
	responses chan []byte
}

// relay forwards one request at a time, which is also how a broker serves a connection.
func (p *Proxy) relay(broker string, client, server io.ReadWriteCloser) {
	c := &connection{proxy: p, broker: broker, client: client, server: server, responses: make(chan []byte, 1)}
	go c.readResponses()
	requests := bufio.NewReaderSize(client, tcpproxy.MaxReadSize)
	for {
		frame, err := readFrame(requests)
		if err != nil {
			return
		}
		request, err := parseRequest(frame)
		if err != nil || !c.serve(request) {
			return
		}
	}
}

func (c *connection) readResponses() {
	defer c.client.Close()
	defer close(c.responses)
	responses := bufio.NewReaderSize(c.server, tcpproxy.MaxReadSize)
	for {
		frame, err := readFrame(responses)
		if err != nil {
			return
		}
		c.responses <- frame
	}
}

// serve handles one request, and reports whether the connection stays open.
func (c *connection) serve(request Request) (keepOpen bool) {
	if fault := c.proxy.matchFault(request); fault != nil {
		return fault.apply(c)
	}
	if !request.expectsResponse() {
		_, err := c.server.Write(request.frame)
		return err == nil
	}
	return c.reply(c.forward(request))
}

// forward is like exchange, but passes the request through each fault that waits for a Moment of the same producer.
func (c *connection) forward(request Request) []byte {
	c.proxy.mu.Lock()
	waiting := slices.Clone(c.proxy.waiting)
	c.proxy.mu.Unlock()
	send := func() []byte { return c.exchange(request) }
	for _, fault := range waiting {
		if request.TransactionalID == fault.request.TransactionalID {
			next := send
			send = func() []byte { return fault.forwardInOrder(request, next) }
		}
	}
	return send()
}

// exchange sends a request and returns the broker's response, or nil if the connection broke.
func (c *connection) exchange(request Request) []byte {
	if _, err := c.server.Write(request.frame); err != nil {
		return nil
	}
	return <-c.responses
}

// sendCopy is like exchange, but uses a new connection to the broker, which no other fault affects.
func (c *connection) sendCopy(request Request) []byte {
	conn, err := net.Dial("tcp", c.broker)
	if err != nil {
		return nil
	}
	defer conn.Close()
	_ = conn.SetDeadline(time.Now().Add(copyTimeout))
	if _, err := conn.Write(request.frame); err != nil {
		return nil
	}
	response, _ := readFrame(conn) // nil on an error
	return response
}

// reply writes a response to the client, and reports whether there was one. It ignores write errors:
// a client may disconnect while its earlier requests are still in flight, and those must reach the broker.
func (c *connection) reply(response []byte) bool {
	if response == nil {
		return false
	}
	for _, rewrite := range c.proxy.rewrites {
		if bytes.Contains(response, rewrite.broker) {
			response = bytes.ReplaceAll(response, rewrite.broker, rewrite.proxy)
		}
	}
	_, _ = c.client.Write(response)
	return true
}
