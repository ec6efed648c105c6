// Package binlog reads committed row changes from a MySQL or MariaDB server.
//
// [Connect] finds the server, [Server.Check] says what is wrong with its
// set-up, and [Server.Open] starts a [Stream] at a [Position]. The stream hands
// over whole transactions in commit order. It never reconnects by itself: after
// a fault, connect again and open a new one at the last position you stored.
// An [*Error] is a fault that connecting again will not mend.
package binlog

import (
	"crypto/tls"
	"database/sql"
	"fmt"
	"net"
	"strings"
	"time"

	"github.com/go-sql-driver/mysql"
)

// DefaultReplicaID is Maxwell's default replica_server_id.
const DefaultReplicaID = 6379

// netTimeout is how long a server may stay silent before it counts as gone.
const netTimeout = 10 * time.Second

// Source says how to reach a server.
type Source struct {
	// Addrs are host:port pairs or socket paths. Several make a failover group.
	Addrs          []string
	User, Password string
	// TLS is nil for a plain connection. An empty ServerName means the host being dialled.
	TLS *tls.Config
	// TLSOptional allows a plain connection to a server that has no TLS.
	TLSOptional bool
	// ReplicaID is the server id under which the binlog is read.
	ReplicaID uint32
}

// SourceOf returns the server and account of a go-sql-driver configuration.
func SourceOf(cfg *mysql.Config) Source {
	return Source{
		Addrs: []string{cfg.Addr}, User: cfg.User, Password: cfg.Passwd,
		TLS: cfg.TLS, TLSOptional: cfg.AllowFallbackToPlaintext, ReplicaID: DefaultReplicaID,
	}
}

// OpenDB returns a pool of SQL connections to one of the source's addresses.
func (s Source) OpenDB(addr string) (*sql.DB, error) {
	db, err := s.openPool(addr)
	if err == nil {
		// Fresh connections notice a name that has moved to another server.
		db.SetConnMaxLifetime(addressCheckEvery)
	}
	return db, err
}

func (s Source) openPool(addr string) (*sql.DB, error) {
	cfg := mysql.NewConfig()
	cfg.Net, cfg.Addr, cfg.User, cfg.Passwd = network(addr), addr, s.User, s.Password
	cfg.TLS, cfg.AllowFallbackToPlaintext = s.tlsFor(addr), s.TLSOptional
	cfg.Timeout = netTimeout
	cfg.Logger = &mysql.NopLogger{} // what it logs also comes back as an error
	connector, err := NewConnector(cfg)
	if err != nil {
		return nil, err
	}
	return sql.OpenDB(connector), nil
}

func network(addr string) string {
	if strings.Contains(addr, "/") {
		return "unix"
	}
	return "tcp"
}

func (s Source) tlsFor(addr string) *tls.Config {
	cfg := s.TLS.Clone()
	if cfg != nil && cfg.ServerName == "" {
		cfg.ServerName, _, _ = net.SplitHostPort(addr)
	}
	return cfg
}

// TableName names a table.
type TableName struct {
	Database string `json:"database"`
	Table    string `json:"table"`
}

// ParseTableName reads "database.table".
func ParseTableName(text string) (TableName, error) {
	database, table, _ := strings.Cut(strings.TrimSpace(text), ".")
	if database == "" || table == "" {
		return TableName{}, fmt.Errorf("%q is not of the form database.table", text)
	}
	return TableName{database, table}, nil
}

func (n TableName) String() string { return n.Database + "." + n.Table }

// SQL returns the name quoted for a statement.
func (n TableName) SQL() string { return Quote(n.Database) + "." + Quote(n.Table) }

// Quote returns an identifier quoted for a statement.
func Quote(name string) string { return "`" + strings.ReplaceAll(name, "`", "``") + "`" }
