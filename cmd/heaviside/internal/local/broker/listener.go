package broker

import (
	"net"
	"sync"
)

// listener hands kfake connections that call beforeWrite ahead of each response.
// Closing it closes them too.
type listener struct {
	net.Listener
	beforeWrite func()
	opened      chan struct{}
	// open lets the first connection through. kfake starts to accept before its hooks can be set.
	open func()

	mu    sync.Mutex
	conns map[*conn]struct{} // nil once closed
}

func newListener(socket net.Listener, beforeWrite func()) *listener {
	l := &listener{Listener: socket, beforeWrite: beforeWrite, opened: make(chan struct{}), conns: map[*conn]struct{}{}}
	l.open = sync.OnceFunc(func() { close(l.opened) })
	return l
}

func (l *listener) Accept() (net.Conn, error) {
	<-l.opened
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
	c := &conn{socket, l}
	l.conns[c] = struct{}{}
	return c, nil
}

func (l *listener) Close() error {
	defer l.open()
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
