package catalog

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"heaviside/test/testenv"
)

// replicaPair is a primary and a replica that writes a binlog of its own.
type replicaPair struct {
	primary, replica *testenv.Server
	// keyword is SLAVE or REPLICA, whichever the servers' statements use.
	keyword string
}

func startPair(t *testing.T, flavor testenv.Flavor) replicaPair {
	flags := []string{"--relay-log=relay", "--log-slave-updates"}
	if flavor != testenv.MariaDB {
		flags = append(flags, "--gtid-mode=ON", "--enforce-gtid-consistency=ON", "--performance-schema=OFF")
	}
	p := replicaPair{keyword: "SLAVE"}
	change := "CHANGE MASTER TO MASTER_HOST = '%s', MASTER_PORT = %d, MASTER_USER = '%s', MASTER_PASSWORD = '%s', "
	switch flavor {
	case testenv.MariaDB:
		change += "MASTER_USE_GTID = slave_pos"
	case testenv.MySQL57:
		change += "MASTER_AUTO_POSITION = 1"
	default:
		change = strings.NewReplacer("MASTER TO", "REPLICATION SOURCE TO", "MASTER", "SOURCE").Replace(change)
		change += "SOURCE_AUTO_POSITION = 1, GET_SOURCE_PUBLIC_KEY = 1"
		p.keyword = "REPLICA"
		flags[1] = "--log-replica-updates"
	}
	p.primary = testenv.StartMySQL(t, flavor, flags...)
	p.replica = testenv.StartMySQL(t, flavor, append(flags, "--server-id=2")...)
	p.replica.Exec(t, fmt.Sprintf(change, p.primary.Host, p.primary.Port, p.primary.User, p.primary.Password)+"; START "+p.keyword)
	return p
}

// run runs statements on the primary, and waits until the replica has applied them.
func (p replicaPair) run(t *testing.T, statements ...string) {
	t.Helper()
	for _, statement := range statements {
		p.primary.Exec(t, statement)
	}
	positionQuery, waitQuery := "SELECT @@GLOBAL.gtid_executed", "SELECT WAIT_FOR_EXECUTED_GTID_SET(?, 90)"
	if p.primary.Flavor == testenv.MariaDB {
		positionQuery, waitQuery = "SELECT @@gtid_binlog_pos", "SELECT MASTER_GTID_WAIT(?, 90)"
	}
	var gtids string
	var timedOut int
	check(t, p.primary.DB.QueryRow(positionQuery).Scan(&gtids))
	check(t, p.replica.DB.QueryRow(waitQuery, gtids).Scan(&timedOut))
	equal(t, timedOut, 0)
}

// follower returns a follower of the replica, whose catalogue has the table t with the one column a.
func (p replicaPair) follower(t *testing.T) *follower {
	p.run(t, "DROP DATABASE IF EXISTS shop; CREATE DATABASE shop CHARACTER SET utf8mb4; CREATE TABLE shop.t (a INT)")
	f := newFollower(t, p.replica, func(database, _ string) bool { return database == "shop" })
	f.start(Load)
	return f
}

var replicaScenarios = map[string]func(*testing.T, replicaPair, *follower){
	"later DDL that it has applied is found in its binlog": func(t *testing.T, p replicaPair, f *follower) {
		p.run(t, "ALTER TABLE shop.t CHANGE a b INT", "INSERT INTO shop.t VALUES (1)", "ALTER TABLE shop.t CHANGE b c INT",
			"INSERT INTO shop.t VALUES (2)")
		f.expect("t b=1", "t c=2")
		equal(t, []int{len(f.corrected), f.lookAheads}, []int{0, 1})
	},

	"later DDL that is pending does not keep it from correcting the catalogue": func(t *testing.T, p replicaPair, f *follower) {
		f.run("SET sql_log_bin = 0", "ALTER TABLE t CHANGE a own INT")
		p.run(t, "ALTER TABLE shop.t ADD b INT", "INSERT INTO shop.t VALUES (1, 2)")
		f.run("STOP " + p.keyword + " SQL_THREAD")
		p.primary.Exec(t, "ALTER TABLE shop.t CHANGE b c INT; INSERT INTO shop.t VALUES (3, 4)")
		f.expect("t own=1 b=2")
		f.run("START " + p.keyword + " SQL_THREAD")
		p.run(t)
		f.expect("t own=3 c=4")
		equal(t, len(f.corrected), 1)
	},

	"later DDL that waits for a lock does not hold up the check": func(t *testing.T, p replicaPair, f *follower) {
		p.run(t, "ALTER TABLE shop.t CHANGE a b INT", "INSERT INTO shop.t VALUES (1)")
		reader, err := p.replica.DB.BeginTx(t.Context(), nil)
		check(t, err)
		check(t, reader.QueryRow("SELECT b FROM shop.t").Scan(new(int)))
		p.primary.Exec(t, "ALTER TABLE shop.t CHANGE b c INT; INSERT INTO shop.t VALUES (2)")
		testenv.Eventually(t, func() error { return hasSessionIn(p.replica, "Waiting for table metadata lock") })
		f.expect("t b=1")
		equal(t, f.tables[f.changes[0].Name].CheckPending, false)
		check(t, reader.Rollback())
		p.run(t)
		f.expect("t c=2")
		equal(t, f.corrected, nil)
	},

	"the check waits for DDL that it has logged and not yet committed": func(t *testing.T, p replicaPair, f *follower) {
		f.delayCommits()
		p.primary.Exec(t, "ALTER TABLE shop.t CHANGE a b INT")
		f.awaitLogged()
		f.expect()
		p.run(t, "INSERT INTO shop.t VALUES (1)")
		f.expect("t b=1")
		equal(t, f.corrected, nil)
	},
}

func TestOnAReplicaAndAfterACrash(t *testing.T) {
	for _, flavor := range testenv.Flavors() {
		t.Run(flavor.String(), func(t *testing.T) {
			t.Parallel()
			p := startPair(t, flavor)
			for name, scenario := range replicaScenarios {
				t.Run("replica/"+name, func(t *testing.T) { scenario(t, p, p.follower(t)) })
			}
			p.replica.Kill()
			if flavor == testenv.MariaDB { // MySQL trims such a file when it starts
				t.Run("the look-ahead passes files that are cut short", func(t *testing.T) { testTruncatedFiles(t, inEmptyShop(t, p.primary)) })
				t.Run("the look-ahead starts where a file is cut short", func(t *testing.T) {
					testTruncatedRightAfterStatement(t,
						inEmptyShop(t, p.primary))
				})
			}
		})
	}
}

// testTruncatedFiles has two tables that only the server can describe. DDL after two crashes changes one of them.
func testTruncatedFiles(t *testing.T, f *follower) {
	f.start(Load)
	f.run("CREATE TABLE t (a INT)", unreadable, "RENAME TABLE t TO kept", "INSERT INTO kept VALUES (1, 'A')")
	f.run("CREATE TABLE t (a INT)", unreadable, "INSERT INTO t VALUES (2, 'A')")
	for range 2 {
		f.run("INSERT INTO kept VALUES (3, 'A')")
		f.crashDuring("INSERT INTO kept VALUES (-1, 'A')")
	}
	f.run("ALTER TABLE t CHANGE a b INT")
	f.stopsWith(RemedyRecapture, "shop.t", "CHANGE a b")
	equal(t, f.rows, []string{`kept a=1 e="A"`})
}

// testTruncatedRightAfterStatement has no whole transaction between the statement and the crash.
func testTruncatedRightAfterStatement(t *testing.T, f *follower) {
	f.start(Load)
	f.run("CREATE TABLE t (a INT)")
	f.expect()
	f.run(unreadable)
	logged, err := f.server.End(t.Context())
	check(t, err)
	f.closeStream()
	f.crashDuring("INSERT INTO t VALUES (-1, 'A')")
	f.run("INSERT INTO t VALUES (1, 'A')")
	check(t, f.readTo(logged))
	f.closeStream()
	f.expect(`t a=1 e="A"`)
}

// crashDuring leaves the end of a statement out of the binlog, and starts the server and the catalogue again.
func (f *follower) crashDuring(statement string) {
	f.run(statement)
	end, err := f.server.End(f.t.Context())
	check(f.t, err)
	f.db.Kill()
	check(f.t, os.Truncate(filepath.Join(f.db.DataDir, end.File), int64(end.Offset)-5))
	f.db.Start(f.t)
	f.cfg.Server = connect(f.t, f.db)
	f.start(Load)
}
