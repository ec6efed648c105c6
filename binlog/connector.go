package binlog

import (
	"context"
	"database/sql/driver"
	"errors"
	"fmt"
	"maps"
	"net"
	"strings"
	"sync/atomic"
	"syscall"

	"github.com/go-sql-driver/mysql"
)

// noSelectLimit is the value of sql_select_limit that cuts no result short.
const noSelectLimit = "18446744073709551615"

// sessionSettings are what every query relies on. A server's global defaults,
// or its init_connect, could otherwise drop a write or change a result with no error.
var sessionSettings = map[string]string{
	"autocommit":            "1",
	"completion_type":       "0", // COMMIT neither starts a transaction nor disconnects
	"sql_select_limit":      noSelectLimit,
	"sql_big_selects":       "1",
	"sql_safe_updates":      "0",
	"sql_auto_is_null":      "0",
	"sql_quote_show_create": "1",
	"character_set_client":  "utf8mb4",
	"character_set_results": "utf8mb4",
	"collation_connection":  "utf8mb4_general_ci",
}

// withSessionSettings returns a copy of cfg whose connections start with sessionSettings.
func withSessionSettings(cfg *mysql.Config) *mysql.Config {
	params := maps.Clone(sessionSettings)
	for name, value := range cfg.Params {
		if _, fixed := sessionSettings[strings.ToLower(name)]; !fixed {
			params[name] = value
		}
	}
	if strings.HasPrefix(cfg.Collation, "utf8mb4_") {
		params["collation_connection"] = cfg.Collation
	}
	cfg = cfg.Clone()
	cfg.Params = params
	return cfg
}

// NewConnector is [mysql.NewConnector], with two differences. Each session has
// autocommit, whole results and UTF-8, whatever the server's defaults are. And where
// the server refuses the client's certificate, connecting fails with an [*Error] that says so.
// With a client certificate it dials by itself, and does not use cfg.DialFunc.
func NewConnector(cfg *mysql.Config) (driver.Connector, error) {
	cfg = withSessionSettings(cfg)
	plain, err := mysql.NewConnector(cfg)
	if err != nil || cfg.TLS == nil || len(cfg.TLS.Certificates) == 0 {
		return plain, err
	}
	return certified{plain, cfg}, nil
}

// certified connects with a client certificate.
type certified struct {
	driver.Connector
	cfg *mysql.Config
}

// Connect looks for the server's alert. Under TLS 1.3 that comes after the handshake,
// and the driver only logs it, and returns [mysql.ErrInvalidConn] as for any broken connection.
func (c certified) Connect(ctx context.Context) (driver.Conn, error) {
	cfg, log := c.cfg.Clone(), &alertLog{next: c.cfg.Logger}
	var loggedIn atomic.Bool
	cfg.Logger = log
	cfg.DialFunc = func(ctx context.Context, network, addr string) (net.Conn, error) {
		conn, err := new(net.Dialer).DialContext(ctx, network, addr)
		if err != nil {
			return nil, err
		}
		return loginSocket{conn.(socket), &loggedIn}, nil
	}
	connector, err := mysql.NewConnector(cfg)
	if err != nil {
		return nil, err
	}
	conn, err := connector.Connect(ctx)
	loggedIn.Store(true)
	log.note(err)
	if alert := log.alert.Load(); err != nil && alert != nil {
		return nil, &Error{Kind: Setup, Cause: fmt.Errorf(
			"the server refused the client certificate (%w); ssl_cert must be in date, and signed by an authority in the server's own ssl_ca", alert)}
	}
	return conn, err
}

// socket lets the driver check an idle connection before it uses it again.
type socket interface {
	net.Conn
	syscall.Conn
}

// loginSocket hides from a login that the server has hung up. The driver then
// goes on to read the reason, where a failed write would have ended it first.
type loginSocket struct {
	socket
	loggedIn *atomic.Bool
}

func (s loginSocket) Write(p []byte) (int, error) {
	n, err := s.socket.Write(p)
	if !s.loggedIn.Load() && (errors.Is(err, syscall.EPIPE) || errors.Is(err, syscall.ECONNRESET)) {
		return len(p), nil
	}
	return n, err
}

// alertLog keeps the TLS alert with which a server turns a certificate down.
type alertLog struct {
	next  mysql.Logger
	alert atomic.Pointer[net.OpError]
}

func (l *alertLog) Print(values ...any) {
	for _, v := range values {
		if err, ok := v.(error); ok {
			l.note(err)
		}
	}
	if l.next != nil {
		l.next.Print(values...)
	}
}

// note goes by the text, since crypto/tls does not export the type of a peer's alert.
// A signer with a trusted name and another key gives "error decrypting message".
func (l *alertLog) note(err error) {
	e, ok := errors.AsType[*net.OpError](err)
	if ok && e.Op == "remote error" && (strings.Contains(e.Error(), "certificate") || strings.Contains(e.Error(), "decrypting")) {
		l.alert.Store(e)
	}
}
