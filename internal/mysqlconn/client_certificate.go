package mysqlconn

import (
	"context"
	"database/sql/driver"
	"errors"
	"fmt"
	"net"
	"strings"
	"sync/atomic"
	"syscall"

	"github.com/go-sql-driver/mysql"
)

// ClientCertificateError means that the server refused the client's TLS certificate.
type ClientCertificateError struct {
	// Alert is the TLS alert that the server sent.
	Alert error
}

func (e *ClientCertificateError) Error() string {
	return fmt.Sprintf("the server refused the client certificate (%v); "+
		"ssl_cert must be in date, and signed by an authority in the server's own ssl_ca", e.Alert)
}

func (e *ClientCertificateError) Unwrap() error { return e.Alert }

// Permanent tells package retry that connecting again will not help.
func (*ClientCertificateError) Permanent() bool { return true }

// certificateConnector connects with a client certificate, and reports it if the server refuses that certificate.
//
// Under TLS 1.3 the server's alert arrives after the handshake. The driver only logs the alert, and returns
// [mysql.ErrInvalidConn] as for any broken connection. So the connector looks for the alert in the driver's log.
type certificateConnector struct {
	driver.Connector
	config *mysql.Config
}

func (c certificateConnector) Connect(ctx context.Context) (driver.Conn, error) {
	recorder := &alertRecorder{next: c.config.Logger}
	var loginEnded atomic.Bool
	config := c.config.Clone()
	config.Logger = recorder
	config.DialFunc = func(ctx context.Context, network, addr string) (net.Conn, error) {
		conn, err := new(net.Dialer).DialContext(ctx, network, addr)
		if err != nil {
			return nil, err
		}
		return loginSocket{socket: conn.(socket), loginEnded: &loginEnded}, nil
	}
	connector, err := mysql.NewConnector(config)
	if err != nil {
		return nil, err
	}
	conn, err := connector.Connect(ctx)
	loginEnded.Store(true)
	if err == nil {
		return conn, nil
	}
	recorder.record(err)
	if alert := recorder.alert.Load(); alert != nil {
		return nil, &ClientCertificateError{Alert: alert}
	}
	return nil, err
}

// socket includes syscall.Conn, which the driver needs to check an idle connection before it reuses it.
type socket interface {
	net.Conn
	syscall.Conn
}

// loginSocket ignores a write that fails during the login because the server has closed the connection.
// The driver then goes on to read the server's alert, where the failed write would have stopped it first.
type loginSocket struct {
	socket
	loginEnded *atomic.Bool
}

func (s loginSocket) Write(p []byte) (int, error) {
	n, err := s.socket.Write(p)
	if err == nil || s.loginEnded.Load() {
		return n, err
	}
	if errors.Is(err, syscall.EPIPE) || errors.Is(err, syscall.ECONNRESET) {
		return len(p), nil
	}
	return n, err
}

// alertRecorder is a [mysql.Logger] that keeps the TLS alert with which a server refuses a certificate.
type alertRecorder struct {
	next  mysql.Logger
	alert atomic.Pointer[net.OpError]
}

func (r *alertRecorder) Print(values ...any) {
	for _, value := range values {
		if err, ok := value.(error); ok {
			r.record(err)
		}
	}
	if r.next != nil {
		r.next.Print(values...)
	}
}

// record keeps err if it is an alert about a certificate. It matches on the text,
// because crypto/tls does not export the type of a peer's alert.
func (r *alertRecorder) record(err error) {
	alert, ok := errors.AsType[*net.OpError](err)
	if !ok || alert.Op != "remote error" {
		return
	}
	// A signer that has a trusted authority's name but another key causes "error decrypting message".
	if text := alert.Error(); strings.Contains(text, "certificate") || strings.Contains(text, "decrypting") {
		r.alert.Store(alert)
	}
}
