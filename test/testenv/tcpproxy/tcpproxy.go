// Package tcpproxy forwards loopback connections to a server, and breaks them as a network would:
// it can close them ([Proxy.Cut]), stall them ([Proxy.Stall]), leave them half-open ([Proxy.LeaveHalfOpen]),
// slow them down ([Proxy.Slow]) and send new ones to another server ([Proxy.Redirect]).
package tcpproxy

import (
	"io"
	"net"
	"sync"
	"testing"
	"time"

	"heaviside/test/testenv"
)

// MaxReadSize is the most bytes that one read of a connection returns.
const MaxReadSize = 32 << 10

// Proxy forwards connections to one server.
type Proxy struct {
	// Addr is the address for clients.
	Addr string

	relay Relay

	mu      sync.Mutex
	changed sync.Cond // broadcast after every update of the fields below
	target  string
	links   map[*link]struct{}
	paused  bool          // while set, nothing is forwarded
	delay   time.Duration // added to each read
}

// Relay copies the traffic of one connection. The proxy's faults take effect in the relay's reads.
// The proxy closes both sides when the relay returns.
type Relay func(client, server io.ReadWriteCloser)

// link is one forwarded connection.
type link struct {
	client, server net.Conn
	// An abandoned link forwards nothing more, not even a close.
	abandoned bool
}

// New forwards bytes to target until the test ends.
func New(t testing.TB, target string) *Proxy {
	t.Helper()
	return NewWithRelay(t, testenv.FreeAddr(t), target, copyBothWays)
}

// NewWithRelay is like [New], for a caller that parses the protocol in its own relay. The proxy listens on addr.
func NewWithRelay(t testing.TB, addr, target string, relay Relay) *Proxy {
	t.Helper()
	p := &Proxy{Addr: addr, relay: relay, target: target, links: map[*link]struct{}{}}
	p.changed.L = &p.mu
	listener, err := net.Listen("tcp", addr)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		_ = listener.Close()
		p.Release()
		p.Cut()
	})
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			go p.serve(client)
		}
	}()
	return p
}

// update runs change under the lock, and wakes the reads that wait.
func (p *Proxy) update(change func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	change()
	p.changed.Broadcast()
}

// Cut closes every open connection.
func (p *Proxy) Cut() {
	p.update(func() {
		for l := range p.links {
			l.close()
		}
	})
}

// Stall stalls all traffic, including that of new connections, until Release.
func (p *Proxy) Stall() { p.update(func() { p.paused = true }) }

// Release ends a [Proxy.Stall]. The stalled traffic is delivered late, even if its sender has since disconnected.
func (p *Proxy) Release() { p.update(func() { p.paused = false }) }

// LeaveHalfOpen makes every open connection half-open: the server's side is closed, and the client never receives anything again.
func (p *Proxy) LeaveHalfOpen() {
	p.update(func() {
		for l := range p.links {
			l.abandoned = true
			_ = l.server.Close()
		}
	})
}

// Redirect sends new connections to another server.
func (p *Proxy) Redirect(target string) { p.update(func() { p.target = target }) }

// Slow adds a pause to each read of up to [MaxReadSize] bytes.
func (p *Proxy) Slow(pause time.Duration) { p.update(func() { p.delay = pause }) }

func (p *Proxy) serve(client net.Conn) {
	p.mu.Lock()
	target := p.target
	p.mu.Unlock()
	server, err := net.Dial("tcp", target)
	if err != nil {
		_ = client.Close()
		return
	}
	l := &link{client: client, server: server}
	p.update(func() { p.links[l] = struct{}{} })
	p.relay(endpoint{p, l, client}, endpoint{p, l, server})
	if p.isAbandoned(l) {
		_, _ = io.Copy(io.Discard, client) // until the client disconnects
	}
	l.close()
	p.update(func() { delete(p.links, l) })
}

func copyBothWays(client, server io.ReadWriteCloser) {
	go func() {
		copyUntilReadFails(client, server)
		_ = client.Close()
	}()
	copyUntilReadFails(server, client)
}

// copyUntilReadFails differs from io.Copy in that it carries on after a write error.
func copyUntilReadFails(to io.Writer, from io.Reader) {
	buffer := make([]byte, MaxReadSize)
	for {
		n, err := from.Read(buffer)
		if err != nil {
			return
		}
		_, _ = to.Write(buffer[:n]) // a broken side also fails its own read
	}
}

func (p *Proxy) isAbandoned(l *link) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return l.abandoned
}

// waitToForward blocks during a [Proxy.Stall], and then for the pause that Slow has set.
func (p *Proxy) waitToForward() {
	p.mu.Lock()
	for p.paused {
		p.changed.Wait()
	}
	delay := p.delay
	p.mu.Unlock()
	time.Sleep(delay)
}

func (l *link) close() {
	_ = l.client.Close()
	_ = l.server.Close()
}

// endpoint is one side of a link, as a relay sees it. Its reads are subject to the proxy's faults.
type endpoint struct {
	proxy *Proxy
	link  *link
	conn  net.Conn
}

func (s endpoint) Read(buffer []byte) (int, error) {
	n, err := s.conn.Read(buffer[:min(len(buffer), MaxReadSize)])
	s.proxy.waitToForward()
	if s.proxy.isAbandoned(s.link) {
		return 0, net.ErrClosed
	}
	return n, err
}

func (s endpoint) Write(data []byte) (int, error) { return s.conn.Write(data) }

func (s endpoint) Close() error {
	if s.proxy.isAbandoned(s.link) {
		return nil
	}
	return s.conn.Close()
}
