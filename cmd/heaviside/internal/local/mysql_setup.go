package local

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"heaviside/internal/mysqld"
	"heaviside/internal/retry"
)

const (
	// madeByFile, in the server's data folder, names the product and version that initialized it.
	madeByFile = "made-by"
	// initSQLFile has the statements that the server runs at each start.
	initSQLFile = "init.sql"
)

// acquireProcessLock waits until every process from an earlier run has ended. If one of them is a server, it asks that server to stop.
func (m *MySQL) acquireProcessLock(ctx context.Context) (*os.File, error) {
	for attempt := 0; ; attempt++ {
		lock, err := lockFile(m.path("lock"))
		if !errors.Is(err, errLocked) {
			return lock, err
		}
		if attempt == 0 {
			m.log.Info("waiting for the MySQL server of an earlier run to stop")
		}
		_ = m.login.shutDownServer(ctx) // This fails while that server is starting or stopping.
		if !retry.Sleep(ctx, 200*time.Millisecond) {
			return nil, fmt.Errorf("a MySQL server from an earlier run still uses %s; stop it", m.dir)
		}
	}
}

// initializeData creates the server's data folder if there is none. It builds the
// folder under another name and then renames it, so the folder is either complete or absent.
func (m *MySQL) initializeData(ctx context.Context) error {
	if _, err := os.Stat(m.path("data")); err == nil {
		return nil
	}
	m.log.Info("setting up a private server, which takes a few seconds", "server", m.program.String(), "folder", m.dir)
	draft := m.path("draft")
	if err := os.RemoveAll(draft); err != nil {
		return err
	}
	if err := os.Mkdir(draft, 0o700); err != nil {
		return err
	}
	defer os.RemoveAll(draft) // An unfinished draft would keep a full disk full.

	cmd, err := m.program.Initialize(draft, m.redoLogFlag())
	if err != nil {
		return err
	}
	process, err := m.startProcess(cmd)
	if err != nil {
		return err
	}
	cancelKill := context.AfterFunc(ctx, process.KillGroup)
	defer cancelKill()
	if err := process.Wait(); err != nil {
		return m.explainFailure("set up", err)
	}
	// mariadb-install-db can exit with success even though a write has failed.
	if err := m.folder.Err(); err != nil {
		return err
	}
	if err := writePrivateFile(filepath.Join(draft, madeByFile), m.program.String()+"\n"); err != nil {
		return err
	}
	return os.Rename(draft, m.path("data"))
}

// writeConfigFiles chooses the server's port, and writes the client's option file and the script that sets up the account.
func (m *MySQL) writeConfigFiles() error {
	port, err := freePort(m.login.port)
	if err != nil {
		return err
	}
	m.login.port = port
	if err := m.login.write(m.ClientFile()); err != nil {
		return err
	}
	return writePrivateFile(m.path(initSQLFile), mysqld.AccountSQL(mysqlUser, m.login.password))
}

// freePort returns preferred if that loopback port is free, and otherwise any free one.
func freePort(preferred int) (int, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:"+strconv.Itoa(preferred))
	if err != nil {
		listener, err = net.Listen("tcp", "127.0.0.1:0")
	}
	if err != nil {
		return 0, err
	}
	return listener.Addr().(*net.TCPAddr).Port, listener.Close()
}

// redoLogFlag returns the flag that makes the redo log smaller than the default of 100 MB.
func (m *MySQL) redoLogFlag() string {
	if m.program.MariaDB {
		return "--innodb-log-file-size=32M"
	}
	return "--loose-innodb-redo-log-capacity=32M"
}

// serverFlags returns the flags for durable commits, and for a binlog that has column names and GTIDs and is kept for a week.
func (m *MySQL) serverFlags() []string {
	flags := []string{
		m.redoLogFlag(),
		"--init-file=" + m.path(initSQLFile),
		"--binlog-row-metadata=FULL",
		"--binlog-expire-logs-seconds=604800",
		"--max-binlog-size=64M",
		"--sync-binlog=1",
		"--innodb-flush-log-at-trx-commit=1",
	}
	if m.program.MariaDB {
		return flags // MariaDB always has GTIDs.
	}
	return append(flags, "--gtid-mode=ON", "--enforce-gtid-consistency=ON")
}
