// Package mysqlconn opens connections to MySQL and MariaDB, in the same way for every part of Heaviside.
//
// Start at [Open], which returns a pool whose sessions do not depend on the server's defaults. A long-running
// service calls [ConfigureForService] and [OpenServicePool] instead. [PEMFile] and [LoadKeyPair]
// are the parts from which a TLS configuration is built, whether its settings come from a DSN or from options.
package mysqlconn

import (
	"database/sql"
	"log/slog"
	"time"

	"github.com/go-sql-driver/mysql"
)

// serviceConnectionLifetime is how soon a service notices a failover behind an unchanged host name.
const serviceConnectionLifetime = 3 * time.Minute

// Open returns a pool of connections made by [NewConnector]. It does not connect yet.
func Open(config *mysql.Config) (*sql.DB, error) {
	connector, err := NewConnector(config)
	if err != nil {
		return nil, err
	}
	return sql.OpenDB(connector), nil
}

// ConfigureForService changes config for a service that writes to MySQL. Afterwards config.Params is not nil.
func ConfigureForService(config *mysql.Config, log *slog.Logger) {
	config.Logger = slog.NewLogLogger(log.Handler(), slog.LevelDebug)
	config.InterpolateParams = true // saves the round trip that prepares a statement
	if config.Params == nil {
		config.Params = map[string]string{}
	}
	// Whatever its defaults are, the server must refuse a value that does not fit, and not truncate it.
	config.Params["sql_mode"] = "'STRICT_ALL_TABLES,NO_ENGINE_SUBSTITUTION'"
}

// OpenServicePool is [Open] for a long-running service. The pool keeps up to maxConnections open,
// and replaces each after a few minutes.
func OpenServicePool(config *mysql.Config, maxConnections int) (*sql.DB, error) {
	db, err := Open(config)
	if err != nil {
		return nil, err
	}
	db.SetMaxOpenConns(maxConnections)
	db.SetMaxIdleConns(maxConnections)
	db.SetConnMaxLifetime(serviceConnectionLifetime)
	return db, nil
}
