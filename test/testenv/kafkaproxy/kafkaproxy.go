// Package kafkaproxy stands between Kafka clients and a test cluster, and delays, repeats or drops single requests.
//
//	proxy := kafkaproxy.New(t, testenv.KafkaAt(t, 0))
//	// Point the client at proxy.Brokers.
//	fault := proxy.Inject(kafkaproxy.Rule{Kind: kmsg.EndTxn, Action: kafkaproxy.Strand, Until: kafkaproxy.BetweenWrites})
//	// Commit one transaction, and then one of two writes.
//	fault.AwaitDone(t)
//
// The proxy puts its own addresses in the brokers' answers, so it works in front of a broker that other tests share.
// It speaks plain text only, without TLS or SASL.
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

// Proxy is one way to a cluster.
type Proxy struct {
	// Brokers is the addresses for clients, joined by commas.
	Brokers string
	// Routes has the TCP proxy of each broker, for faults of whole connections.
	Routes []*tcpproxy.Proxy

	// addresses pairs each broker's address with the proxy's, as Kafka encodes them.
	addresses [][2][]byte
	closed    chan struct{}

	mu sync.Mutex
	// armed faults wait for their request. Those in waiting have it, and wait for their moment.
	armed, waiting []*Fault
	observers      []func(Request)
}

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
		p.addresses = append(p.addresses, [2][]byte{encodeAddress(t, target), encodeAddress(t, addr)})
	}
	for i, target := range targets {
		relay := func(client, server io.ReadWriteCloser) { p.relay(target, client, server) }
		p.Routes = append(p.Routes, tcpproxy.NewWithRelay(t, addrs[i], target, relay))
	}
	p.Brokers = strings.Join(addrs, ",")
	return p
}

// encodeAddress returns a host and a 32-bit port. Every answer that names a broker has them side by side.
func encodeAddress(t testing.TB, addr string) []byte {
	t.Helper()
	parsed, err := netip.ParseAddrPort(addr)
	if err != nil || parsed.Addr().String() != "127.0.0.1" {
		t.Fatalf("the Kafka proxy needs brokers on 127.0.0.1, not %q", addr)
	}
	return binary.BigEndian.AppendUint32([]byte(parsed.Addr().String()), uint32(parsed.Port()))
}

// Observe calls see with each request from now on, before any fault acts on it. Calls do not overlap, and see must not call the proxy.
func (p *Proxy) Observe(see func(Request)) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.observers = append(p.observers, see)
}

// connection is a client's connection to one broker.
type connection struct {
	proxy          *Proxy
	broker         string
	client, server io.ReadWriteCloser
	// answers is closed when the broker's side ends.
	answers chan []byte
}

// relay passes on one request at a time, which is also how a broker serves a connection.
func (p *Proxy) relay(broker string, client, server io.ReadWriteCloser) {
	c := &connection{proxy: p, broker: broker, client: client, server: server, answers: make(chan []byte, 1)}
	go c.readAnswers()
	requests := bufio.NewReaderSize(client, tcpproxy.PieceSize)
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

func (c *connection) readAnswers() {
	defer c.client.Close()
	defer close(c.answers)
	answers := bufio.NewReaderSize(c.server, tcpproxy.PieceSize)
	for {
		frame, err := readFrame(answers)
		if err != nil {
			return
		}
		c.answers <- frame
	}
}

// serve handles one request, and reports whether the connection goes on.
func (c *connection) serve(request Request) bool {
	if fault := c.proxy.catch(request); fault != nil {
		return fault.strike(c)
	}
	if !request.expectsAnswer() {
		_, err := c.server.Write(request.frame)
		return err == nil
	}
	return c.reply(c.forward(request))
}

// forward is exchange, in view of the faults that wait for a moment in this request's transaction.
func (c *connection) forward(request Request) []byte {
	c.proxy.mu.Lock()
	waiting := slices.Clone(c.proxy.waiting)
	c.proxy.mu.Unlock()
	send := func() []byte { return c.exchange(request) }
	for _, fault := range waiting {
		if request.TransactionalID == fault.request.TransactionalID {
			next := send
			send = func() []byte { return fault.follow(request, next) }
		}
	}
	return send()
}

// exchange sends a request and returns the broker's answer, or nil if the connection broke.
func (c *connection) exchange(request Request) []byte {
	if _, err := c.server.Write(request.frame); err != nil {
		return nil
	}
	return <-c.answers
}

// sendCopy is exchange on a new connection, which no other fault touches.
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
	answer, _ := readFrame(conn) // nil on an error
	return answer
}

// reply hands an answer to the client, and reports whether there was one. A client that has hung up
// is no reason to stop, since the requests that it sent before are still on their way.
func (c *connection) reply(answer []byte) bool {
	if answer == nil {
		return false
	}
	for _, pair := range c.proxy.addresses {
		if bytes.Contains(answer, pair[0]) {
			answer = bytes.ReplaceAll(answer, pair[0], pair[1])
		}
	}
	_, _ = c.client.Write(answer)
	return true
}
