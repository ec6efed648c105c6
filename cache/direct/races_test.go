package direct_test

import (
	"bytes"
	"database/sql"
	"io"
	"strings"
	"sync"
	"testing"

	"heaviside/cache/live"
	"heaviside/test/testenv"
	"heaviside/test/testenv/tcpproxy"
)

// The source sends these when it opens a consistent read, when it locks a table's metadata, and when it reads the rows.
const (
	openingRead  = "WITH CONSISTENT SNAPSHOT"
	lockingTable = "LIMIT 0"
	readingRows  = "heaviside snapshot"
)

// tripwire calls a function once, just before the last of a sequence of queries reaches the server.
type tripwire struct {
	mu      sync.Mutex
	queries []string
	trip    func()
}

// newTripwire puts a tripwire between the maps and the server. Call it before adding tables.
func (f *fixture) newTripwire() *tripwire {
	wire := new(tripwire)
	f.proxy = tcpproxy.NewWithRelay(f.t, testenv.FreeAddr(f.t), f.server.Addr(), func(client, server io.ReadWriteCloser) {
		go func() {
			_, _ = io.Copy(io.MultiWriter(wire, server), client)
			_ = server.Close()
		}()
		_, _ = io.Copy(client, server)
	})
	f.db = f.newDB()
	return wire
}

func (w *tripwire) set(trip func(), queries ...string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.trip, w.queries = trip, queries
}

func (w *tripwire) Write(packet []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if len(w.queries) > 0 && bytes.Contains(packet, []byte(w.queries[0])) {
		w.queries = w.queries[1:]
		if len(w.queries) == 0 {
			w.trip()
		}
	}
	return len(packet), nil
}

// later returns a function that any goroutine may call to run statements.
func (f *fixture) later(statements string) func() { return f.laterOn(f.connect(), statements) }

func (f *fixture) laterOn(conn *sql.Conn, statements string) func() {
	ctx := f.context()
	return func() {
		if _, err := conn.ExecContext(ctx, statements); err != nil {
			f.t.Error(err)
		}
	}
}

// expectFirstState starts the maps, and fails unless the first state of items has exactly these names, by key from 1.
func (f *fixture) expectFirstState(items *live.Map[int64, item], want string) {
	f.t.Helper()
	var first sync.Once
	names := make([]string, 4)
	items.OnChange(func([]live.Change[int64, item]) {
		first.Do(func() {
			for id, row := range items.All() {
				names[id-1] = row.Name
			}
		})
	})
	f.start()
	if got := strings.Join(names, ","); got != want {
		f.t.Fatalf("the first state is %s, want %s", got, want)
	}
}

const threeItems = `CREATE TABLE item (id BIGINT PRIMARY KEY, name TEXT, uses INT);
	INSERT INTO item VALUES (1, 'one', 0), (2, 'two', 0), (3, 'three', 0)`

// On MySQL the load includes these changes, and the stream applies them again.
func testChangesAsLoadBegins(t *testing.T, server *testenv.Server) {
	f := newFixture(t, server, threeItems)
	f.newTripwire().set(f.later(`SET binlog_row_image = MINIMAL;
		UPDATE item SET uses = 1; DELETE FROM item WHERE id = 2; UPDATE item SET id = 4 WHERE id = 1`), openingRead)
	f.expectFirstState(f.items("item"), ",,three,one")
	f.expectNoReload()
}

// Applying this move again would copy the name of the new row 1 to row 4.
func testKeyReusedAsLoadBegins(t *testing.T, server *testenv.Server) {
	f := newFixture(t, server, threeItems)
	f.newTripwire().set(f.later(`SET binlog_row_image = MINIMAL;
		UPDATE item SET id = 4 WHERE id = 1; INSERT INTO item VALUES (1, 'new', 0)`), openingRead)
	f.expectFirstState(f.items("item"), "new,two,three,one")
}

// The load reads the table that was swapped in, as it was before it had that name.
func testSwapAsLoadBegins(t *testing.T, server *testenv.Server) {
	f := newFixture(t, server, threeItems+"; CREATE TABLE next LIKE item; INSERT INTO next VALUES (1, 'draft', 0)")
	f.newTripwire().set(f.later("UPDATE next SET name = 'final'; RENAME TABLE item TO old, next TO item"), openingRead, lockingTable)
	f.expectFirstState(f.items("item"), "final,,,")
}

// The connection breaks after the catalogue has taken a statement, and before the cascade engine has.
func testFaultWithinTransaction(t *testing.T, server *testenv.Server) {
	f := newFixture(t, server, threeItems)
	wire := f.newTripwire()
	items := f.items("item")
	f.start()
	nowhere := testenv.FreeAddr(t)
	wire.set(func() {
		f.proxy.Redirect(nowhere)
		f.proxy.Cut()
	}, "SHOW CREATE TABLE")
	f.exec("TRUNCATE item; INSERT INTO item VALUES (1, 'new', 0)")
	f.awaitWaiting(items, "connect to MySQL")
	f.proxy.Redirect(server.Addr())
	f.expect(items, "item")
	f.awaitLog("applied only in part")
}

// A write that calls for another load is committed while the first load reads its rows.
func testReloadDuringEachLoad(t *testing.T, server *testenv.Server) {
	for _, write := range []string{
		"SET binlog_format = STATEMENT; UPDATE item SET name = 'later'",
		"SET binlog_row_image = MINIMAL; SET sql_log_bin = 0; INSERT INTO item VALUES (4, 'four', 0); SET sql_log_bin = 1; UPDATE item SET uses = 1",
	} {
		f := newFixture(t, server, threeItems)
		f.newTripwire().set(f.later(write), openingRead, readingRows)
		items := f.items("item")
		f.expectFirstState(items, "one,two,three,")
		f.expect(items, "item")
	}
}
