package local

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"heaviside/internal/child"
	"heaviside/internal/mysqld"
	"heaviside/internal/retry"
)

const (
	// startTimeout leaves time for crash recovery on a slow disk.
	startTimeout = 5 * time.Minute
	stopTimeout  = 30 * time.Second
)

// MySQL is a private MySQL or MariaDB server on loopback. It is started again
// if it dies. No process id is ever stored, so no stranger can be signalled.
type MySQL struct {
	dir     string
	folder  *Folder
	log     *slog.Logger
	program mysqld.Program
	client  client
	// alive is a lock that every server process inherits, so it is free only when all have ended.
	alive *os.File
	stop  context.CancelFunc
	done  chan struct{}
	err   error
}

// StartMySQL starts the folder's server, after making its data if this is the first time.
// The server is killed when any write to the folder fails, since it would wait for room for ever.
func StartMySQL(ctx context.Context, folder *Folder, log *slog.Logger) (_ *MySQL, err error) {
	m := &MySQL{dir: folder.Path("mysql"), folder: folder, log: log, done: make(chan struct{})}
	defer func() { folder.FailIfDisk(err) }()
	if m.program, err = findProgram(m.path("data", "made-by")); err != nil {
		return nil, err
	}
	if err := os.MkdirAll(m.dir, 0o700); err != nil {
		return nil, err
	}
	m.client = readClient(m.ClientFile())
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	if err := m.takeOver(ctx); err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			_ = m.alive.Close()
		}
	}()
	if err := m.initialize(ctx); err != nil {
		return nil, err
	}
	if err := m.configure(); err != nil {
		return nil, err
	}
	server, err := m.start(ctx)
	if err != nil {
		return nil, err
	}
	var life context.Context
	life, m.stop = context.WithCancel(context.Background())
	go m.supervise(life, server)
	return m, nil
}

// DSN reaches the server's currency database. It holds the password.
func (m *MySQL) DSN() string { return m.client.dsn() }

// ClientFile is an option file with which a command-line client reaches the server.
func (m *MySQL) ClientFile() string { return m.path("client.cnf") }

// Done is closed when the server has died and could not be started again, was killed for a failed write, or was closed.
func (m *MySQL) Done() <-chan struct{} { return m.done }

// Close shuts the server down. If it had already died for good, the error says why.
func (m *MySQL) Close() error {
	m.stop()
	<-m.done
	return errors.Join(m.err, m.alive.Close())
}

func (m *MySQL) path(elem ...string) string { return filepath.Join(m.dir, filepath.Join(elem...)) }

// takeOver waits for what an earlier run left behind, and asks a server among it to stop.
func (m *MySQL) takeOver(ctx context.Context) (err error) {
	for attempt := 0; ; attempt++ {
		if m.alive, err = lock(m.path("lock")); !errors.Is(err, errLocked) {
			return err
		}
		if attempt == 0 {
			m.log.Info("waiting for the MySQL server of an earlier run to stop")
		}
		_ = m.client.shutDown(ctx) // fails while that server is starting or stopping
		if !retry.Sleep(ctx, 200*time.Millisecond) {
			return fmt.Errorf("a MySQL server from an earlier run still uses %s; stop it", m.dir)
		}
	}
}

// initialize works in a draft folder, so that a data folder is either whole or absent.
func (m *MySQL) initialize(ctx context.Context) error {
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
	defer os.RemoveAll(draft) // an unfinished one would keep the disk full
	cmd, err := m.program.Initialize(draft, m.storageFlags()...)
	if err != nil {
		return err
	}
	process, err := m.run(cmd)
	if err != nil {
		return err
	}
	defer context.AfterFunc(ctx, process.KillGroup)()
	if err := process.Wait(); err != nil {
		return m.failure("set up", err)
	}
	if err := m.folder.Err(); err != nil { // mariadb-install-db can succeed in spite of a failed write
		return err
	}
	if err := writePrivate(filepath.Join(draft, "made-by"), m.program.String()+"\n"); err != nil {
		return err
	}
	return os.Rename(draft, m.path("data"))
}

// configure keeps the last run's port if that is still free.
func (m *MySQL) configure() error {
	listener, err := net.Listen("tcp", "127.0.0.1:"+strconv.Itoa(m.client.port))
	if err != nil {
		if listener, err = net.Listen("tcp", "127.0.0.1:0"); err != nil {
			return err
		}
	}
	m.client.port = listener.Addr().(*net.TCPAddr).Port
	if err := errors.Join(listener.Close(), m.client.write(m.ClientFile())); err != nil {
		return err
	}
	return writePrivate(m.path("init.sql"), mysqld.AccountSQL(user, m.client.password))
}

// storageFlags make a smaller redo log than the 100 MB that servers come with.
func (m *MySQL) storageFlags() []string {
	if m.program.MariaDB {
		return []string{"--innodb-log-file-size=32M"}
	}
	return []string{"--loose-innodb-redo-log-capacity=32M"}
}

func (m *MySQL) start(ctx context.Context) (*child.Process, error) {
	flags := append(m.storageFlags(),
		"--init-file="+m.path("init.sql"),
		"--binlog-row-metadata=FULL",
		"--binlog-expire-logs-seconds=604800",
		"--max-binlog-size=64M",
		"--sync-binlog=1",
		"--innodb-flush-log-at-trx-commit=1",
	)
	if !m.program.MariaDB { // which always has GTIDs
		flags = append(flags, "--gtid-mode=ON", "--enforce-gtid-consistency=ON")
	} else if err := m.repairBinlog(); err != nil {
		return nil, fmt.Errorf("check the private server's binlog: %w", err)
	}
	db, err := m.client.open()
	if err != nil {
		return nil, err
	}
	defer db.Close()
	server, err := m.run(m.program.Serve(m.path("data"), m.client.port, flags...))
	if err != nil {
		return nil, err
	}
	if err := mysqld.WaitReady(ctx, server, db); err != nil {
		server.Kill()
		return nil, m.failure("start", err)
	}
	m.log.Info("the private server is up", "server", m.program.String(), "port", m.client.port, "pid", server.Pid())
	return server, nil
}

func (m *MySQL) supervise(ctx context.Context, server *child.Process) {
	defer close(m.done)
	for {
		select {
		case <-ctx.Done():
			if err := server.Stop(stopTimeout); err != nil && m.folder.Err() == nil {
				m.log.Warn("the private server did not stop cleanly, and will recover at its next start", "cause", err)
			}
			return
		case <-server.Done():
		}
		if m.folder.Err() != nil {
			return
		}
		m.log.Warn("the private server ended; starting it again", "cause", server.Wait())
		var err error
		if server, err = m.restart(ctx); err != nil {
			if ctx.Err() == nil {
				m.err = err
			}
			return
		}
	}
}

// restart tries a few times, since a server can also be killed while it starts.
func (m *MySQL) restart(ctx context.Context) (server *child.Process, err error) {
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	for range 3 {
		server, err = m.start(ctx)
		m.folder.FailIfDisk(err)
		if err == nil || m.folder.Err() != nil || !retry.Sleep(ctx, time.Second) {
			break
		}
	}
	return server, err
}

// ClientName names the client program that can log in. MariaDB's may lack MySQL's authentication plugin.
func (m *MySQL) ClientName() string {
	if m.program.MariaDB {
		return "mariadb"
	}
	return "mysql"
}
