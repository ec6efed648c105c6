package direct_test

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"fmt"
	"log/slog"
	"maps"
	"strings"
	"testing"
	"time"

	"heaviside/cache/direct"
	"heaviside/cache/live"
	"heaviside/internal/sqlrows"
	"heaviside/test/testenv"
	"heaviside/test/testenv/tcpproxy"
)

const testTimeout = time.Minute

// item fits a table with the columns id and name, whatever others it has.
type item struct {
	ID   int64
	Name string
}

const itemColumns = "(id BIGINT PRIMARY KEY, name VARCHAR(40) NOT NULL)"

// eachFlavor runs test on a server of its own for each flavor.
func eachFlavor(t *testing.T, test func(*testing.T, *testenv.Server), flags ...string) {
	t.Parallel()
	for _, flavor := range testenv.Flavors() {
		t.Run(flavor.String(), func(t *testing.T) {
			t.Parallel()
			test(t, testenv.StartMySQL(t, flavor, flags...))
		})
	}
}

// startOneServer is for a test that does not depend on the flavor. It takes the last, since MariaDB starts quickest.
func startOneServer(t *testing.T, flags ...string) *testenv.Server {
	flavors := testenv.Flavors()
	return testenv.StartMySQL(t, flavors[len(flavors)-1], flags...)
}

// fixture is a database of its own, and maps that follow it through a proxy, with the least grants.
type fixture struct {
	t      *testing.T
	server *testenv.Server
	proxy  *tcpproxy.Proxy
	// name is that of both the database and the account.
	name string
	// conn has the database as its default.
	conn *sql.Conn
	db   *live.DB
	log  testenv.LogBuffer
}

func newFixture(t *testing.T, server *testenv.Server, setup string) *fixture {
	t.Helper()
	f := &fixture{t: t, server: server, proxy: tcpproxy.New(t, server.Addr()), name: strings.ReplaceAll(testenv.Name("d"), "-", "_")}
	server.Exec(t, strings.ReplaceAll(`CREATE DATABASE $ CHARACTER SET utf8mb4; CREATE USER $ IDENTIFIED BY 'secret';
		GRANT SELECT ON $.* TO $; GRANT REPLICATION SLAVE, REPLICATION CLIENT ON *.* TO $`, "$", f.name))
	f.use(server)
	f.exec(setup)
	f.db = f.newDB()
	t.Cleanup(func() {
		if log := f.log.String(); t.Failed() && log != "" {
			t.Log("the source's log:\n" + log)
		}
	})
	return f
}

// use makes the test's own statements go to a server.
func (f *fixture) use(server *testenv.Server) {
	f.server = server
	f.conn = f.connect()
}

func (f *fixture) connect() *sql.Conn {
	f.t.Helper()
	conn, err := f.server.DB.Conn(f.t.Context())
	f.must(err)
	f.t.Cleanup(func() { _ = conn.Raw(func(any) error { return driver.ErrBadConn }) })
	_, err = conn.ExecContext(f.t.Context(), "USE "+f.name)
	f.must(err)
	return conn
}

func (f *fixture) dsn() string { return fmt.Sprintf("%s:secret@tcp(%s)/", f.name, f.proxy.Addr) }

func (f *fixture) newDB() *live.DB {
	db := live.New(direct.Source{DSN: f.dsn(), Log: slog.New(slog.NewTextHandler(&f.log, nil))})
	db.OnFailure(func(error) {}) // catchUp reports it
	f.t.Cleanup(db.Close)
	return db
}

func (f *fixture) items(table string) *live.Map[int64, item] {
	return live.Table[int64, item](f.db, f.name+"."+table)
}

func (f *fixture) must(err error) {
	f.t.Helper()
	if err != nil {
		f.t.Fatal(err)
	}
}

func (f *fixture) context() context.Context {
	ctx, cancel := context.WithTimeout(f.t.Context(), testTimeout)
	f.t.Cleanup(cancel)
	return ctx
}

// exec runs statements in which $ stands for the name of the database or the account.
func (f *fixture) exec(statements string) {
	f.t.Helper()
	if _, err := f.conn.ExecContext(f.context(), strings.ReplaceAll(statements, "$", f.name)); err != nil {
		f.t.Fatalf("%s: %v", statements, err)
	}
}

func (f *fixture) start() {
	f.t.Helper()
	f.must(f.db.Start(f.context()))
}

// catchUp waits until the maps have everything that is committed.
func (f *fixture) catchUp() {
	f.t.Helper()
	token, err := live.Token(f.context(), f.conn)
	f.must(err)
	f.must(f.db.Wait(f.context(), token))
}

// expect catches up, and compares a map with its table.
func (f *fixture) expect(items *live.Map[int64, item], table string) {
	f.t.Helper()
	f.catchUp()
	want := map[int64]item{}
	f.must(sqlrows.Each(f.context(), f.conn, "SELECT id, name FROM "+table, nil, func(result *sqlrows.Result) error {
		var row item
		err := result.Scan(&row.ID, &row.Name)
		want[row.ID] = row
		return err
	}))
	if got := maps.Collect(items.All()); !maps.Equal(got, want) {
		f.t.Fatalf("the map of %s has %v, and the table %v", table, got, want)
	}
}

// awaitLog waits until the source has logged a text.
func (f *fixture) awaitLog(text string) {
	f.t.Helper()
	testenv.Eventually(f.t, func() error {
		if !strings.Contains(f.log.String(), text) {
			return fmt.Errorf("the log lacks %q", text)
		}
		return nil
	})
}

// reloads counts the times that one table, or all of them, were loaded again.
func (f *fixture) reloads() int {
	return strings.Count(f.log.String(), "loading a table again") + strings.Count(f.log.String(), "loaded again")
}

func (f *fixture) expectNoReload() {
	f.t.Helper()
	if f.reloads() > 0 {
		f.t.Fatal("a table was loaded again")
	}
}

// awaitWaiting waits until a map's status gives a reason for not advancing.
func (f *fixture) awaitWaiting(items *live.Map[int64, item], reason string) {
	f.t.Helper()
	testenv.Eventually(f.t, func() error {
		if status := items.Status(); !strings.Contains(status.Waiting, reason) {
			return fmt.Errorf("the status is %+v, and should be waiting for %q", status, reason)
		}
		return nil
	})
}

// awaitFailure waits until the maps have stopped with an error that has a text.
func (f *fixture) awaitFailure(text string) {
	f.t.Helper()
	select {
	case <-f.db.Done():
	case <-f.context().Done():
	}
	if err := f.db.Err(); err == nil || !strings.Contains(err.Error(), text) {
		f.t.Fatalf("the maps' error is %v, and should have %q", err, text)
	}
}

// whileDisconnected calls work while the source cannot reach the server.
func (f *fixture) whileDisconnected(work func()) {
	f.proxy.Redirect(testenv.FreeAddr(f.t))
	f.proxy.Cut()
	work()
	f.proxy.Redirect(f.server.Addr())
}

// sessions returns the ids of the account's connections.
func (f *fixture) sessions() [][]string {
	f.t.Helper()
	ids, err := sqlrows.AllText(f.context(), f.conn, "SELECT ID FROM information_schema.PROCESSLIST WHERE USER = ?", f.name)
	f.must(err)
	return ids
}

// killReplicas ends the sessions that the server has not yet noticed to be gone. MariaDB resets no binlog while it has one.
func (f *fixture) killReplicas() {
	f.t.Helper()
	testenv.Eventually(f.t, func() error {
		ids := f.sessions()
		for _, id := range ids {
			_, _ = f.conn.ExecContext(f.context(), "KILL "+id[0]) // it may have ended by itself
		}
		if len(ids) > 0 {
			return fmt.Errorf("the sessions %v are left", ids)
		}
		return nil
	})
}

// purgeBinlog removes all the binlog that has been written so far.
func (f *fixture) purgeBinlog() {
	f.t.Helper()
	f.exec("FLUSH BINARY LOGS")
	testenv.Eventually(f.t, func() error {
		files, err := sqlrows.AllText(f.context(), f.conn, "SHOW BINARY LOGS")
		if err != nil || len(files) == 1 {
			return err
		}
		f.exec("FLUSH BINARY LOGS") // this makes the server notice that a replica has gone
		f.exec("PURGE BINARY LOGS BEFORE NOW() + INTERVAL 1 DAY")
		files, err = sqlrows.AllText(f.context(), f.conn, "SHOW BINARY LOGS")
		if len(files) > 2 {
			return fmt.Errorf("%d files are left", len(files))
		}
		return err
	})
}
