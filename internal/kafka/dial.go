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

// dialer opens connections for franz-go, following librdkafka's socket and TLS settings.
type dialer struct {
	network   string
	timeout   time.Duration
	keepAlive bool
	noDelay   bool
	// A buffer size of zero leaves the operating system's default.
	sendBufferBytes    int
	receiveBufferBytes int
	// tlsConfig is nil if connections are not encrypted.
	tlsConfig func(host string) *tls.Config
}

// networksByAddressFamily maps the values of broker.address.family to Go's network names.
var networksByAddressFamily = map[string]string{"any": "tcp", "v4": "tcp4", "v6": "tcp6"}

func readDialer(reader *settingsReader, secure *security.Client) *dialer {
	return &dialer{
		network:            choiceOr(reader, "any", networksByAddressFamily, "broker.address.family"),
		timeout:            reader.durationOr(requestTimeout, "socket.connection.setup.timeout.ms"),
		keepAlive:          reader.boolOr(true, "socket.keepalive.enable"),
		noDelay:            reader.boolOr(true, "socket.nagle.disable"),
		sendBufferBytes:    reader.intOr(0, "socket.send.buffer.bytes"),
		receiveBufferBytes: reader.intOr(0, "socket.receive.buffer.bytes"),
		tlsConfig:          secure.TLS,
	}
}

func (d *dialer) dial(ctx context.Context, _, addr string) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, d.timeout)
	defer cancel()
	conn, err := new(net.Dialer).DialContext(ctx, d.network, addr)
	if err != nil {
		return nil, err
	}
	if err := d.setSocketOptions(conn.(*net.TCPConn)); err != nil {
		_ = conn.Close()
		return nil, err
	}
	if d.tlsConfig == nil {
		return conn, nil
	}
	host, _, _ := net.SplitHostPort(addr) // The address is well formed, since it has just been dialled.
	tlsConn := tls.Client(conn, d.tlsConfig(host))
	if err := tlsConn.HandshakeContext(ctx); err != nil {
		_ = tlsConn.Close()
		return nil, err
	}
	return tlsConn, nil
}

func (d *dialer) setSocketOptions(conn *net.TCPConn) error {
	err := errors.Join(conn.SetKeepAlive(d.keepAlive), conn.SetNoDelay(d.noDelay))
	if d.sendBufferBytes > 0 {
		err = errors.Join(err, conn.SetWriteBuffer(d.sendBufferBytes))
	}
	if d.receiveBufferBytes > 0 {
		err = errors.Join(err, conn.SetReadBuffer(d.receiveBufferBytes))
	}
	return err
}
