// Package tcpproxy forwards loopback connections to a server, and breaks them as a network would.
package tcpproxy

import (
	"io"
	"net"
	"sync"
	"testing"
	"time"

	"heaviside/test/testenv"
)

// PieceSize is the most that one read of a connection returns.
const PieceSize = 32 << 10

// Proxy forwards connections to one server.
type Proxy struct {
	Addr string

	relay   Relay
	mu      sync.Mutex
	changed sync.Cond
	target  string
	links   map[*link]struct{}
	// While held, nothing is forwarded.
	held  bool
	delay time.Duration
}

// Relay carries the traffic of one connection. The proxy's faults act on its reads, and both sides are closed when it returns.
type Relay func(client, server io.ReadWriteCloser)

// link is one forwarded connection.
type link struct {
	client, server net.Conn
	// A dead link forwards nothing more, not even a close.
	dead bool
}

// New forwards bytes to target until the test ends.
func New(t testing.TB, target string) *Proxy {
	t.Helper()
	return NewWithRelay(t, testenv.FreeAddr(t), target, copyBothWays)
}

// NewWithRelay is New for a caller that knows the protocol. It listens on addr.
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

func (p *Proxy) change(f func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	f()
	p.changed.Broadcast()
}

// Cut closes every open connection.
func (p *Proxy) Cut() {
	p.change(func() {
		for l := range p.links {
			l.close()
		}
	})
}

// Hold keeps back all traffic, of new connections too, until Release.
func (p *Proxy) Hold() { p.change(func() { p.held = true }) }

// Release delivers what was held, late, even where its sender has since hung up.
func (p *Proxy) Release() { p.change(func() { p.held = false }) }

// Abandon leaves every open connection half-open for good: its client hears nothing, ever.
func (p *Proxy) Abandon() {
	p.change(func() {
		for l := range p.links {
			l.dead = true
			_ = l.server.Close()
		}
	})
}

// Move sends new connections to another server.
func (p *Proxy) Move(target string) { p.change(func() { p.target = target }) }

// Slow pauses before each piece that it forwards.
func (p *Proxy) Slow(pause time.Duration) { p.change(func() { p.delay = pause }) }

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
	p.change(func() { p.links[l] = struct{}{} })
	p.relay(side{p, l, client}, side{p, l, server})
	if p.isDead(l) {
		_, _ = io.Copy(io.Discard, client) // until the client gives up
	}
	l.close()
	p.change(func() { delete(p.links, l) })
}

func copyBothWays(client, server io.ReadWriteCloser) {
	go func() {
		pump(client, server)
		_ = client.Close()
	}()
	pump(server, client)
}

// pump copies until from ends.
func pump(to io.Writer, from io.Reader) {
	buffer := make([]byte, PieceSize)
	for {
		n, err := from.Read(buffer)
		if err != nil {
			return
		}
		_, _ = to.Write(buffer[:n]) // a broken side also fails its own read
	}
}

func (p *Proxy) isDead(l *link) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return l.dead
}

// admit waits until traffic may pass.
func (p *Proxy) admit() {
	p.mu.Lock()
	for p.held {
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

// side is one end of a link, as a relay sees it.
type side struct {
	proxy *Proxy
	link  *link
	conn  net.Conn
}

func (s side) Read(buffer []byte) (int, error) {
	n, err := s.conn.Read(buffer[:min(len(buffer), PieceSize)])
	s.proxy.admit()
	if s.proxy.isDead(s.link) {
		return 0, net.ErrClosed
	}
	return n, err
}

func (s side) Write(data []byte) (int, error) { return s.conn.Write(data) }

func (s side) Close() error {
	if s.proxy.isDead(s.link) {
		return nil
	}
	return s.conn.Close()
}
