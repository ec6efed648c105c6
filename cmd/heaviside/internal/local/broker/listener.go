package broker

import (
	"net"
	"sync"
)

// listener gives kfake connections that call beforeWrite before each response is written.
// Closing the listener also closes its connections.
type listener struct {
	net.Listener
	beforeWrite func()
	// Accept waits until startAccepting has closed accepting. kfake calls Accept as soon as
	// it starts, and no request may be served until the broker has installed its hooks.
	accepting      chan struct{}
	startAccepting func()

	mu sync.Mutex
	// conns is nil once the listener is closed.
	conns map[*conn]struct{}
}

func newListener(socket net.Listener, beforeWrite func()) *listener {
	l := &listener{Listener: socket, beforeWrite: beforeWrite, accepting: make(chan struct{}), conns: map[*conn]struct{}{}}
	l.startAccepting = sync.OnceFunc(func() { close(l.accepting) })
	return l
}

func (l *listener) Accept() (net.Conn, error) {
	<-l.accepting
	socket, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.conns == nil {
		_ = socket.Close()
		return nil, net.ErrClosed
	}
	c := &conn{Conn: socket, listener: l}
	l.conns[c] = struct{}{}
	return c, nil
}

func (l *listener) Close() error {
	defer l.startAccepting() // This lets a waiting Accept return its error.
	l.mu.Lock()
	defer l.mu.Unlock()
	for c := range l.conns {
		_ = c.Conn.Close()
	}
	l.conns = nil
	return l.Listener.Close()
}

type conn struct {
	net.Conn
	listener *listener
}

func (c *conn) Write(response []byte) (int, error) {
	c.listener.beforeWrite()
	return c.Conn.Write(response)
}

func (c *conn) Close() error {
	c.listener.mu.Lock()
	defer c.listener.mu.Unlock()
	delete(c.listener.conns, c)
	return c.Conn.Close()
}
