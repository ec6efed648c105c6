package binlog

import (
	"context"
	"crypto/tls"
	"database/sql"
	"errors"
	"net"
	"strings"
	"time"

	"github.com/go-sql-driver/mysql"

	"heaviside/internal/mysqlconn"
	"heaviside/internal/retry"
)

// DefaultReplicaID is a value for [Source.ReplicaID]. It is the one that Maxwell uses by default.
const DefaultReplicaID = 6379

// netTimeout is how long a server may take to answer before it counts as unreachable.
const netTimeout = 10 * time.Second

// Source says how to reach a server and log in to it.
type Source struct {
	// Addrs are host:port pairs or socket paths. Several addresses make a failover group:
	// a primary and its replicas, of which [Connect] picks the one that accepts writes.
	Addrs          []string
	User, Password string
	// PasswordFunc, if set, takes the place of Password. It is called with one of Addrs before each login, from any
	// goroutine, so it suits a password that changes, such as a token for Amazon RDS.
	PasswordFunc func(ctx context.Context, addr string) (string, error)
	// ClearTextPassword is for an account that takes its password unhashed (mysql_clear_password), as RDS's IAM accounts do.
	// It needs TLS, without TLSOptional.
	ClearTextPassword bool
	// TLS is nil for an unencrypted connection. An empty ServerName means the host being dialled.
	TLS *tls.Config
	// TLSOptional allows an unencrypted connection to a server that has no TLS.
	TLSOptional bool
	// ReplicaID is the server id under which the binlog is read.
	// It should differ from the id of every other replica of the server. 0 gives each stream a random id of 2³¹ or more.
	ReplicaID uint32
}

// SourceOf returns the server and account of a go-sql-driver configuration.
func SourceOf(cfg *mysql.Config) Source {
	return Source{
		Addrs:       []string{cfg.Addr},
		User:        cfg.User,
		Password:    cfg.Passwd,
		TLS:         cfg.TLS,
		TLSOptional: cfg.AllowFallbackToPlaintext,
		ReplicaID:   DefaultReplicaID,

		ClearTextPassword: cfg.AllowCleartextPasswords && cfg.TLS != nil && !cfg.AllowFallbackToPlaintext,
	}
}

// OpenDB returns a pool of SQL connections to one of the source's addresses. The pool replaces its
// connections every few seconds, so that it follows a host name that has moved to another server.
func (s Source) OpenDB(addr string) (*sql.DB, error) {
	db, err := s.openPool(addr)
	if err != nil {
		return nil, err
	}
	db.SetConnMaxLifetime(addressCheckInterval)
	return db, nil
}

// openPool returns a pool that keeps its connections for as long as they work.
func (s Source) openPool(addr string) (*sql.DB, error) {
	if s.ClearTextPassword && (s.TLS == nil || s.TLSOptional) {
		return nil, errors.New("a clear-text password is sent only over TLS; set Source.TLS, and not TLSOptional")
	}
	cfg := mysql.NewConfig()
	cfg.Net = networkOf(addr)
	cfg.Addr = addr
	cfg.User = s.User
	cfg.AllowCleartextPasswords = s.ClearTextPassword
	cfg.TLS = s.tlsFor(addr)
	cfg.AllowFallbackToPlaintext = s.TLSOptional
	cfg.Timeout = netTimeout
	cfg.Logger = &mysql.NopLogger{} // whatever the driver logs is also returned as an error
	if err := cfg.Apply(mysqlconn.PasswordFrom(s.passwordFor)); err != nil {
		return nil, err
	}
	connector, err := NewConnector(cfg)
	if err != nil {
		return nil, err
	}
	return sql.OpenDB(connector), nil
}

// passwordFor returns the password for one login at an address.
func (s Source) passwordFor(ctx context.Context, addr string) (string, error) {
	if s.PasswordFunc == nil {
		return s.Password, nil
	}
	password, err := s.PasswordFunc(ctx, addr)
	if retry.Permanent(err) {
		return "", &Error{Kind: Setup, Cause: err}
	}
	return password, err
}

func networkOf(addr string) string {
	if strings.Contains(addr, "/") {
		return "unix"
	}
	return "tcp"
}

// tlsFor returns the TLS configuration for one address, or nil for an unencrypted connection.
func (s Source) tlsFor(addr string) *tls.Config {
	cfg := s.TLS.Clone()
	if cfg != nil && cfg.ServerName == "" {
		cfg.ServerName, _, _ = net.SplitHostPort(addr)
	}
	return cfg
}
