package catalog

import (
	"bytes"
	"context"
	"errors"
	"io"
	"sync/atomic"
	"testing"

	"heaviside/test/testenv"
	"heaviside/test/testenv/tcpproxy"
)

// concurrentDDLScenarios check a table while DDL is under way, so that the binlog and information_schema disagree.
var concurrentDDLScenarios = map[string]func(*testing.T, *follower){
	"the check waits for DDL that is logged and not yet committed": func(t *testing.T, f *follower) {
		f.start(Load)
		f.run("CREATE TABLE t (a INT)")
		f.expect()
		f.delayCommits()
		altered := inBackground(f.db, "ALTER TABLE shop.t CHANGE a b INT")
		f.awaitLogged()
		f.expect()
		check(t, <-altered)
		f.run("INSERT INTO t VALUES (1)")
		f.expect("t b=1")
		equal(t, f.corrected, nil)
	},

	"the check waits for DDL that shows and is not yet logged": func(t *testing.T, f *follower) {
		if f.cfg.Server.GTIDs && !f.cfg.Server.MariaDB {
			return // GTIDs rule out the statement below
		}
		path := newPausingProxy(t, f.db)
		f.cfg.Server = connect(t, path.server)
		f.start(Load)
		f.run("CREATE TABLE t (a INT)", "INSERT INTO t VALUES (1)")
		end, err := f.server.End(t.Context())
		check(t, err)
		path.armed.Store(true)
		read := make(chan error, 1)
		go func() { read <- f.readTo(end) }()
		<-path.reached

		// A table that is not transactional exists while it is being filled, and is logged afterwards.
		gate, err := f.db.DB.Conn(t.Context())
		check(t, err)
		defer gate.Close()
		_, err = gate.ExecContext(t.Context(), "DO GET_LOCK('gate', 0)")
		check(t, err)
		f.run("SET sql_log_bin = 0", "DROP TABLE t")
		created := inBackground(f.db, "CREATE TABLE shop.t (b INT) ENGINE = MyISAM SELECT GET_LOCK('gate', 60) + RELEASE_LOCK('gate') AS b")
		testenv.Eventually(t, func() error { return hasSessionIn(f.db, "User lock") })
		path.resume()
		testenv.Eventually(t, func() error {
			if len(read) > 0 {
				return nil
			}
			return hasSessionIn(f.db, "Waiting for table metadata lock")
		})
		_, err = gate.ExecContext(t.Context(), "DO RELEASE_LOCK('gate')")
		check(t, errors.Join(err, <-created, <-read))
		f.expect("t a=1", "t b=2")
		equal(t, f.corrected, nil)
	},
}

// delayCommits makes each statement wait for a second between being logged and being committed.
func (f *follower) delayCommits() {
	on, off := "SET GLOBAL binlog_group_commit_sync_delay = 1000000", "SET GLOBAL binlog_group_commit_sync_delay = 0"
	if f.db.Flavor == testenv.MariaDB {
		on = "SET GLOBAL rpl_semi_sync_master_wait_point = AFTER_SYNC, GLOBAL rpl_semi_sync_master_timeout = 1000, " +
			"GLOBAL rpl_semi_sync_master_enabled = ON"
		off = "SET GLOBAL rpl_semi_sync_master_enabled = OFF"
	}
	f.db.Exec(f.t, on)
	f.t.Cleanup(func() { f.db.Exec(f.t, off) })
}

// awaitLogged waits until the binlog has grown past the follower's current point.
func (f *follower) awaitLogged() {
	testenv.Eventually(f.t, func() error {
		end, err := f.server.End(f.t.Context())
		if err == nil && end.Compare(f.at) <= 0 {
			return errors.New("the statement is not logged")
		}
		return err
	})
}

func inBackground(db *testenv.Server, statement string) <-chan error {
	done := make(chan error, 1)
	go func() {
		_, err := db.DB.Exec(statement)
		done <- err
	}()
	return done
}

func hasSessionIn(db *testenv.Server, state string) error {
	return db.DB.QueryRow("SELECT ID FROM information_schema.PROCESSLIST WHERE STATE = ?", state).Scan(new(int))
}

// pausingProxy is a proxy to a server. Once it is armed, it holds up the next query on information_schema.
type pausingProxy struct {
	server *testenv.Server
	armed  atomic.Bool
	// reached is closed when the query has come, which resume then passes on.
	reached chan struct{}
	resume  func()
}

func newPausingProxy(t *testing.T, db *testenv.Server) *pausingProxy {
	resumed, resume := context.WithCancel(t.Context())
	p := &pausingProxy{reached: make(chan struct{}), resume: resume}
	p.server = &testenv.Server{Host: db.Host, Port: testenv.FreePort(t), User: db.User, Password: db.Password}
	tcpproxy.NewWithRelay(t, p.server.Addr(), db.Addr(), func(client, server io.ReadWriteCloser) {
		go func() { _, _ = io.Copy(client, server) }()
		_, _ = io.Copy(writerFunc(func(request []byte) (int, error) {
			if bytes.Contains(request, []byte("FROM information_schema.")) && p.armed.Swap(false) {
				close(p.reached)
				<-resumed.Done()
			}
			return server.Write(request)
		}), client)
	})
	return p
}

type writerFunc func([]byte) (int, error)

func (f writerFunc) Write(p []byte) (int, error) { return f(p) }
