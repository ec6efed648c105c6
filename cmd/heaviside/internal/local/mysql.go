package local

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"heaviside/internal/child"
	"heaviside/internal/mysqld"
	"heaviside/internal/retry"
)

const (
	// startTimeout leaves time for crash recovery on a slow disk.
	startTimeout = 5 * time.Minute
	// stopTimeout is how long the server gets to shut down before it is killed.
	stopTimeout = 30 * time.Second
	// minFreeBytes is the free space that the server needs before it is started.
	// If it runs out of space while it sets up its files, it may not be able to open them again.
	minFreeBytes = 8 << 20
)

// MySQL is a private MySQL or MariaDB server that listens on loopback. It is restarted if it dies.
//
// A server left over from an earlier run is detected with a file lock, and stopped with the SQL statement SHUTDOWN.
// No stored process id is used, so a signal can never reach an unrelated process that has since got that id.
type MySQL struct {
	// dir holds the server's data folder, its log and its option files.
	dir     string
	folder  *Folder
	log     *slog.Logger
	program mysqld.Program
	login   login
	// processLock is a file lock that every server process inherits. It is free only when all of them have ended.
	processLock *os.File

	stopSupervising context.CancelFunc
	// done is closed when supervise has returned. After that, err may be read.
	done chan struct{}
	err  error
}

// StartMySQL starts the folder's server, and returns once it accepts connections. The first time, it creates the server's data.
// The server is killed if any write to the folder fails, because on a full disk it would wait for space for ever.
func StartMySQL(ctx context.Context, folder *Folder, log *slog.Logger) (*MySQL, error) {
	m := &MySQL{dir: folder.Path("mysql"), folder: folder, log: log, done: make(chan struct{})}
	server, err := m.setUpAndStart(ctx)
	if err != nil {
		if m.processLock != nil {
			_ = m.processLock.Close()
		}
		folder.FailIfDisk(err)
		return nil, err
	}
	// The server outlives ctx, and runs until Close.
	superviseCtx, stop := context.WithCancel(context.Background())
	m.stopSupervising = stop
	go m.supervise(superviseCtx, server)
	return m, nil
}

func (m *MySQL) setUpAndStart(ctx context.Context) (*child.Process, error) {
	program, err := findProgram(m.path("data", madeByFile))
	if err != nil {
		return nil, err
	}
	m.program = program
	if err := os.MkdirAll(m.dir, 0o700); err != nil {
		return nil, err
	}
	m.login = readLogin(m.ClientFile())

	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	m.processLock, err = m.acquireProcessLock(ctx)
	if err != nil {
		return nil, err
	}
	if err := m.initializeData(ctx); err != nil {
		return nil, err
	}
	if err := m.writeConfigFiles(); err != nil {
		return nil, err
	}
	return m.start(ctx)
}

// DSN returns the data source name of the server's currency database. It includes the password.
func (m *MySQL) DSN() string { return m.login.dsn() }

// ClientFile returns the path of an option file with which a command-line client can connect to the server.
func (m *MySQL) ClientFile() string { return m.path("client.cnf") }

// ClientName returns the name of the command-line client for this server. MariaDB's client may lack MySQL's authentication plugin.
func (m *MySQL) ClientName() string {
	if m.program.MariaDB {
		return "mariadb"
	}
	return "mysql"
}

// Done returns a channel that is closed when the server has stopped for good: it could not be
// restarted, it was killed because a write failed, or Close was called.
func (m *MySQL) Done() <-chan struct{} { return m.done }

// Close shuts the server down. If the server had died and could not be restarted, Close returns the reason.
func (m *MySQL) Close() error {
	m.stopSupervising()
	<-m.done
	return errors.Join(m.err, m.processLock.Close())
}

func (m *MySQL) path(elem ...string) string { return filepath.Join(m.dir, filepath.Join(elem...)) }

// start starts the server, and waits until it accepts connections.
func (m *MySQL) start(ctx context.Context) (*child.Process, error) {
	if m.program.MariaDB {
		if err := m.repairBinlog(); err != nil {
			return nil, fmt.Errorf("check the private server's binlog: %w", err)
		}
	}
	db, err := m.login.open()
	if err != nil {
		return nil, err
	}
	defer db.Close()
	server, err := m.startProcess(m.program.Serve(m.path("data"), m.login.port, m.serverFlags()...))
	if err != nil {
		return nil, err
	}
	if err := mysqld.WaitReady(ctx, server, db); err != nil {
		server.Kill()
		return nil, m.explainFailure("start", err)
	}
	m.log.Info("the private server is up", "server", m.program.String(), "port", m.login.port, "pid", server.Pid())
	return server, nil
}

// startProcess starts the server, or the program that initializes it, with a new log file.
// The process is killed at the first failed write to the folder.
func (m *MySQL) startProcess(cmd *exec.Cmd) (*child.Process, error) {
	if err := m.folder.Err(); err != nil {
		return nil, err
	}
	if err := m.folder.checkFreeSpace(minFreeBytes); err != nil {
		m.folder.Fail(fmt.Errorf("the private %s server needs %d MiB free to start: %w", m.program, minFreeBytes>>20, err))
		return nil, m.folder.Err()
	}
	watcher, err := newLogWatcher(m)
	if err != nil {
		return nil, err
	}
	cmd.Stdout = watcher
	cmd.Stderr = watcher
	cmd.ExtraFiles = []*os.File{m.processLock}
	process, err := child.Start(cmd)
	if err != nil {
		return nil, errors.Join(err, watcher.file.Close())
	}
	cancelKill := context.AfterFunc(m.folder.failed, process.KillGroup)
	go func() {
		<-process.Done()
		cancelKill()
		_ = watcher.file.Close()
	}()
	return process, nil
}

// supervise restarts the server each time it dies, and stops it when ctx ends.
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
		restarted, err := m.restart(ctx)
		if err != nil {
			if ctx.Err() == nil {
				m.err = err
			}
			return
		}
		server = restarted
	}
}

// restart tries more than once, because the server can also be killed while it starts.
func (m *MySQL) restart(ctx context.Context) (server *child.Process, err error) {
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	const attempts = 3
	for range attempts {
		server, err = m.start(ctx)
		if err == nil {
			return server, nil
		}
		m.folder.FailIfDisk(err)
		if m.folder.Err() != nil || !retry.Sleep(ctx, time.Second) {
			break
		}
	}
	return nil, err
}
