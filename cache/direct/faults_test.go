package direct_test

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"heaviside/binlog"
	"heaviside/test/testenv"
)

const oneItem = "CREATE TABLE item " + itemColumns + "; INSERT INTO item VALUES (1, 'one')"

func testDroppedConnections(t *testing.T, server *testenv.Server) {
	f := newFixture(t, server, oneItem)
	items := f.items("item")
	f.start()
	f.exec("ALTER TABLE item ADD early INT FIRST")
	f.catchUp()
	f.whileDisconnected(func() {
		f.exec("UPDATE item SET name = 'uno'; ALTER TABLE item ADD late INT FIRST; INSERT INTO item (id, name) VALUES (2, 'two')")
		f.awaitWaiting(items, "connect to MySQL")
		if got, _ := items.Get(1); got.Name != "one" {
			t.Fatalf("during the outage, the row is %v", got)
		}
	})
	f.expect(items, "item")
	f.expectNoReload()
}

func testStatementFormat(t *testing.T, server *testenv.Server) {
	f := newFixture(t, server, oneItem)
	items := f.items("item")
	f.start()
	f.exec("SET binlog_format = STATEMENT; UPDATE item SET name = 'uno'; SET binlog_format = ROW")
	f.expect(items, "item")
	f.awaitLog("every table is being loaded again")
}

// The source starts while a transaction is prepared, so it never reads that transaction's rows.
func testXA(t *testing.T, server *testenv.Server) {
	f := newFixture(t, server, oneItem+"; XA START '$'; INSERT INTO item VALUES (2, 'two'); XA END '$'; XA PREPARE '$'")
	items := f.items("item")
	f.start()
	if items.Len() != 1 {
		t.Fatal("a prepared transaction is visible")
	}
	f.exec("XA COMMIT '$'")
	f.expect(items, "item")
	f.exec("XA START '$'; INSERT INTO item VALUES (3, 'three'); XA END '$'; XA PREPARE '$'; XA COMMIT '$'")
	f.expect(items, "item")
}

func testRevokedGrant(t *testing.T, server *testenv.Server) {
	f := newFixture(t, server, oneItem)
	items := f.items("item")
	f.start()
	f.whileDisconnected(func() { f.exec("REVOKE SELECT ON $.* FROM $; UPDATE item SET name = 'uno'") })
	f.awaitWaiting(items, "GRANT SELECT")
	f.exec("GRANT SELECT ON $.* TO $")
	f.expect(items, "item")
}

func testPurgedBinlog(t *testing.T, server *testenv.Server) {
	f := newFixture(t, server, oneItem)
	items := f.items("item")
	f.start()
	f.whileDisconnected(func() {
		f.awaitWaiting(items, "connect to MySQL")
		f.exec("UPDATE item SET name = 'uno'")
		f.purgeBinlog()
	})
	f.expect(items, "item")
	f.awaitLog("every table is being loaded again")
}

// The first load cannot finish, because writes that the binlog does not show never stop.
func TestEndlessGaps(t *testing.T) {
	t.Parallel()
	f := newFixture(t, startOneServer(t), oneItem+"; SET binlog_format = STATEMENT")
	f.items("item")
	started := make(chan error)
	ctx := f.context()
	f.proxy.Slow(time.Millisecond)
	go func() { started <- f.db.Start(ctx) }()
	for i := 0; ; i++ {
		select {
		case err := <-started:
			if err == nil || !strings.Contains(err.Error(), "interrupted 3 times") {
				t.Fatalf("Start gave %v", err)
			}
			return
		default:
			f.exec(fmt.Sprintf("UPDATE item SET name = '%d'; DO SLEEP(0.001)", i))
		}
	}
}

// The server comes back from a backup, and its binlog again has the position that the maps are at.
func TestRestoredServer(t *testing.T) {
	t.Parallel()
	server := startOneServer(t)
	f := newFixture(t, server, oneItem)
	items := f.items("item")
	backup := t.TempDir()
	restart := func(from, to string) {
		server.Shutdown(t)
		f.must(os.RemoveAll(to))
		f.must(os.CopyFS(to, os.DirFS(from)))
		server.Start(t)
		f.use(server)
	}
	restart(server.DataDir, backup)
	f.start()
	f.exec("UPDATE item SET name = 'old'; DO SLEEP(1)") // the server's start is known only to the second
	f.expect(items, "item")
	f.whileDisconnected(func() {
		restart(backup, server.DataDir)
		f.exec("UPDATE item SET name = 'new'")
	})
	f.awaitLog("the server has restarted")
	f.expect(items, "item")
}

func testResetBinlog(t *testing.T, server *testenv.Server) {
	reset := "RESET BINARY LOGS AND GTIDS"
	if !slices.Contains([]testenv.Flavor{testenv.MySQL84, testenv.MySQL9}, server.Flavor) {
		reset = "RESET MASTER"
	}
	f := newFixture(t, server, oneItem+"; "+reset)
	items := f.items("item")
	f.start()
	f.exec("UPDATE item SET name = 'old'")
	f.expect(items, "item")
	f.whileDisconnected(func() {
		f.awaitWaiting(items, "connect to MySQL")
		f.killReplicas()
		f.exec(reset + "; UPDATE item SET name = 'new'")
	})
	f.awaitLog("a RESET statement")
	f.expect(items, "item")
}

func TestFailover(t *testing.T) {
	t.Parallel()
	for _, flavor := range testenv.Flavors() {
		t.Run(flavor.String(), func(t *testing.T) {
			t.Parallel()
			testFailover(t, flavor)
		})
	}
}

func testFailover(t *testing.T, flavor testenv.Flavor) {
	primary, replica := startReplicatingPair(t, flavor)
	f := newFixture(t, primary, oneItem)
	items := f.items("item")
	f.start()

	f.exec("INSERT INTO item VALUES (2, 'two')")

	// The primary is made read-only, as for a switchover, and the address moves to a replica that lags.
	replicate(t, primary, replica)
	replica.Exec(t, replicaSQL(flavor, "STOP REPLICA"))
	f.exec("INSERT INTO item VALUES (3, 'not on the replica yet')")
	primary.Exec(t, "SET GLOBAL read_only = ON")
	f.whileDisconnected(func() { f.awaitWaiting(items, "connect to MySQL") })
	f.exec("UPDATE item SET name = 'uno' WHERE id = 1") // read_only does not bind this account
	f.expect(items, "item")
	f.proxy.Redirect(replica.Addr())
	f.proxy.Cut()
	f.awaitWaiting(items, "lacks transactions")
	if items.Len() != 3 {
		t.Fatalf("the map has gone back to %d rows", items.Len())
	}

	// The replica is promoted while the source is connected to it.
	f.exec("INSERT INTO item VALUES (30, 'only through the replica')")
	replicate(t, primary, replica)
	f.expect(items, "item")
	replica.Exec(t, replicaSQL(flavor, "STOP REPLICA; SET GLOBAL read_only = OFF"))
	f.use(replica)
	f.exec("INSERT INTO item VALUES (4, 'on the new primary')")
	f.expect(items, "item")
	f.expectNoReload()

	// The address moves back to a server that will never have row 4. It is followed only once it accepts writes.
	f.proxy.Redirect(primary.Addr())
	f.proxy.Cut()
	f.awaitWaiting(items, "read-only")
	f.use(primary)
	f.exec("SET GLOBAL read_only = OFF; INSERT INTO item VALUES (5, 'on the old primary'); INSERT INTO item VALUES (6, 'and more')")
	f.expect(items, "item")
}

// Without GTIDs, nothing shows whether another server is behind.
func TestFailoverWithoutGTIDs(t *testing.T) {
	t.Parallel()
	first, second := testenv.MySQL(t), testenv.MySQL(t)
	f := newFixture(t, first, oneItem)
	items := f.items("item")
	f.start()
	second.Exec(t, strings.ReplaceAll(`CREATE DATABASE $; CREATE USER $ IDENTIFIED BY 'secret';
		GRANT SELECT, REPLICATION SLAVE, REPLICATION CLIENT ON *.* TO $; SET GLOBAL read_only = ON`, "$", f.name))
	f.use(second)
	f.exec("CREATE TABLE item " + itemColumns)
	f.proxy.Redirect(second.Addr())
	first.Kill()
	f.awaitWaiting(items, "may be behind the maps")
	if items.Len() != 1 {
		t.Fatal("the map was loaded from a replica that lags")
	}
	f.exec("INSERT INTO item VALUES (1, 'one'), (2, 'two'); SET GLOBAL read_only = OFF")
	f.expect(items, "item")
}

// startReplicatingPair returns two servers with GTIDs. The second is a read-only replica that has not been started.
func startReplicatingPair(t *testing.T, flavor testenv.Flavor) (primary, replica *testenv.Server) {
	flags := []string{"--log-slave-updates", "--gtid-mode=ON", "--enforce-gtid-consistency"}
	link := "CHANGE REPLICATION SOURCE TO SOURCE_HOST = '127.0.0.1', SOURCE_PORT = %d, SOURCE_USER = '%s', SOURCE_PASSWORD = '%s', " +
		"SOURCE_AUTO_POSITION = 1, GET_SOURCE_PUBLIC_KEY = 1"
	const oldLink = "CHANGE MASTER TO MASTER_HOST = '127.0.0.1', MASTER_PORT = %d, MASTER_USER = '%s', MASTER_PASSWORD = '%s', "
	switch flavor {
	case testenv.MariaDB:
		flags = flags[:1]
		link = oldLink + "MASTER_USE_GTID = slave_pos"
	case testenv.MySQL57:
		link = oldLink + "MASTER_AUTO_POSITION = 1"
	}
	primary = testenv.StartMySQL(t, flavor, append(flags, "--server-id=11")...)
	replica = testenv.StartMySQL(t, flavor, append(flags, "--server-id=12")...)
	replica.Exec(t, fmt.Sprintf("SET GLOBAL read_only = ON; "+link, primary.Port, primary.User, primary.Password))
	return primary, replica
}

// replicate starts the replica, and waits until it has caught up.
func replicate(t *testing.T, primary, replica *testenv.Server) {
	t.Helper()
	replica.Exec(t, replicaSQL(replica.Flavor, "START REPLICA"))
	want, err := binlog.Latest(t.Context(), primary.DB)
	if err != nil {
		t.Fatal(err)
	}
	testenv.Eventually(t, func() error {
		got, err := binlog.Latest(t.Context(), replica.DB)
		if covers, _ := got.Covers(want); !covers {
			return errors.Join(err, fmt.Errorf("the replica is at %s, and the primary at %s", got, want))
		}
		return nil
	})
}

func replicaSQL(flavor testenv.Flavor, statements string) string {
	if flavor == testenv.MySQL57 {
		return strings.ReplaceAll(statements, "REPLICA", "SLAVE")
	}
	return statements
}

// The account has too few connections for several loads at once.
func testConnectionLimit(t *testing.T, server *testenv.Server) {
	f := newFixture(t, server, oneItem+"; ALTER USER $ WITH MAX_USER_CONNECTIONS 6")
	for i := range 8 {
		name := fmt.Sprint("copy", i)
		f.exec("CREATE TABLE " + name + " LIKE item")
		f.items(name)
	}
	items := f.items("item")
	f.start()
	f.expect(items, "item")
}
