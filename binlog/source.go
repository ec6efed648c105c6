package binlog

import (
	"crypto/tls"
	"database/sql"
	"net"
	"strings"
	"time"

	"github.com/go-sql-driver/mysql"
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
	// TLS is nil for an unencrypted connection. An empty ServerName means the host being dialled.
	TLS *tls.Config
	// TLSOptional allows an unencrypted connection to a server that has no TLS.
	TLSOptional bool
	// ReplicaID is the server id under which the binlog is read.
	// It should differ from the id of every other replica of the server.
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
	cfg := mysql.NewConfig()
	cfg.Net = networkOf(addr)
	cfg.Addr = addr
	cfg.User = s.User
	cfg.Passwd = s.Password
	cfg.TLS = s.tlsFor(addr)
	cfg.AllowFallbackToPlaintext = s.TLSOptional
	cfg.Timeout = netTimeout
	cfg.Logger = &mysql.NopLogger{} // whatever the driver logs is also returned as an error
	connector, err := NewConnector(cfg)
	if err != nil {
		return nil, err
	}
	return sql.OpenDB(connector), nil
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
