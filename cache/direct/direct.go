// Package direct fills the maps of package [heaviside/cache/live] straight from MySQL or MariaDB.
// It reads the binlog in this process, as a replica does, and needs neither Kafka nor cgo.
//
//	db := live.New(direct.Source{DSN: "app:secret@tcp(db.internal:3306)/"})
//	items := live.Table[int64, Item](db, "shop.item")
//	err := db.Start(ctx)
//
// The server needs a binlog in row format. The account needs REPLICATION SLAVE, REPLICATION CLIENT,
// and SELECT on the tables and on any table from which a foreign key cascades into them.
//
// # Consistency
//
// All the tables share one stream, and every state that readers see is one that the database really had.
// The stream rests while a table is read, which takes no lock but the metadata lock of any SELECT. It then applies
// the changes since that read, and nothing is published until it has passed the point at which every read was open.
//
// A table is loaded again whenever the binlog does not show what happened to its rows: after DDL that can change them,
// a purge of the binlog, a restart of the server, or a write that was logged as a statement.
// Meanwhile readers keep the last state of every table.
//
// # Failures
//
// Until the first load is complete, a wrong password, a missing grant, a missing table or an unsuitable server is
// a permanent error. Afterwards only a table that no longer fits its Go types is. The source retries everything else.
//
// # Reading the source
//
// Start at follower.go, which connects and reconnects. session.go has the loop of one connection,
// load.go reads tables, and apply.go applies transactions.
package direct

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"

	"heaviside/binlog"
	"heaviside/cache/internal/feed"
	"heaviside/internal/dsn"
	"heaviside/internal/retry"
	"heaviside/internal/tempfile"
)

// Source names the server from which live.New takes its rows.
type Source struct {
	// DSN is a go-sql-driver data source name, such as user:password@tcp(host:3306)/. Only its address, account and
	// TLS settings are used. It may also have the parameters ssl_ca, ssl_cert, ssl_key, tls=verify-ca and rds_iam.
	DSN string
	// SpillDir is the folder in which a transaction of over 8 MiB waits for its commit. Empty means [os.TempDir].
	SpillDir string
	// Log receives lost connections, and the reason for each reload. Nil means [slog.Default].
	Log *slog.Logger
}

// Run keeps the sink's tables current until ctx ends. Package live calls it.
func (s Source) Run(ctx context.Context, sink feed.Sink) error {
	config, err := dsn.Parse(s.DSN)
	if err != nil {
		return err
	}
	if err := s.checkSpillDir(); err != nil {
		return err
	}
	source := binlog.SourceOf(config)
	source.PasswordFunc = dsn.PasswordFunc(config)
	source.ReplicaID = 0 // each stream gets a random id, so that any number of processes can share a DSN

	f := &follower{source: source, spillDir: s.SpillDir, log: cmp.Or(s.Log, slog.Default()), sink: sink}
	for _, target := range sink.Tables() {
		f.tables = append(f.tables, &table{Table: target, stale: true})
	}
	f.noteWaiting("the server and the tables are being checked, which waits for any lock on a table or on its parents")
	return retry.Do(ctx, f.log, f.attempt)
}

// checkSpillDir finds a mistake that would otherwise wait for the first large transaction.
func (s Source) checkSpillDir() error {
	if s.SpillDir == "" {
		return nil // a program with small transactions needs no temporary folder
	}
	file, err := tempfile.Unnamed(s.SpillDir)
	if err != nil {
		return fmt.Errorf("direct: SpillDir cannot be written to: %w", err)
	}
	return file.Close()
}
