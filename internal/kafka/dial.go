package kafka

import (
	"context"
	"crypto/tls"
	"errors"
	"net"
	"time"

	"heaviside/internal/kafka/security"
)

type dialFunc = func(ctx context.Context, network, addr string) (net.Conn, error)

// dialer opens franz-go's connections as librdkafka's socket settings say.
type dialer struct {
	network                   string
	timeout                   time.Duration
	keepAlive, noDelay        bool
	sendBuffer, receiveBuffer int
	// tls is nil for a connection in the clear.
	tls func(host string) *tls.Config
}

func readDialer(r *settingsReader, secure *security.Client) *dialer {
	return &dialer{
		network:       choose(r, "any", map[string]string{"any": "tcp", "v4": "tcp4", "v6": "tcp6"}, "broker.address.family"),
		timeout:       r.duration(requestTimeout, "socket.connection.setup.timeout.ms"),
		keepAlive:     r.flag(true, "socket.keepalive.enable"),
		noDelay:       r.flag(true, "socket.nagle.disable"),
		sendBuffer:    r.number(0, "socket.send.buffer.bytes"),
		receiveBuffer: r.number(0, "socket.receive.buffer.bytes"),
		tls:           secure.TLS,
	}
}

func (d *dialer) dial(ctx context.Context, _, addr string) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, d.timeout)
	defer cancel()
	conn, err := new(net.Dialer).DialContext(ctx, d.network, addr)
	if err != nil {
		return nil, err
	}
	err = d.tune(conn.(*net.TCPConn))
	if err == nil && d.tls != nil {
		host, _, _ := net.SplitHostPort(addr) // it has just been dialled
		secured := tls.Client(conn, d.tls(host))
		conn, err = secured, secured.HandshakeContext(ctx)
	}
	if err != nil {
		_ = conn.Close()
		return nil, err
	}
	return conn, nil
}

func (d *dialer) tune(conn *net.TCPConn) error {
	err := errors.Join(conn.SetKeepAlive(d.keepAlive), conn.SetNoDelay(d.noDelay))
	if d.sendBuffer > 0 {
		err = errors.Join(err, conn.SetWriteBuffer(d.sendBuffer))
	}
	if d.receiveBuffer > 0 {
		err = errors.Join(err, conn.SetReadBuffer(d.receiveBuffer))
	}
	return err
}
