package soak

import (
	"fmt"
	"sync/atomic"
	"testing"

	"heaviside/test/testenv"
)

const tailerUser, tailerPassword = "tailer", "tailerOfTheTests"

// TailerAccount holds the tailer's flags for an account that can read a [Pair] but cannot write.
var TailerAccount = []string{"--user=" + tailerUser, "--password=" + tailerPassword}

// Pair is a primary and its replica, with GTIDs. Both start read-only, as
// servers under a failover manager do. One logs full row metadata and one does not.
type Pair struct {
	Servers [2]*testenv.Server
	primary atomic.Int32 // the index in Servers
}

// StartPair starts both servers.
func StartPair(t testing.TB, flavor testenv.Flavor) *Pair {
	t.Helper()
	return startPair(t, flavor, [2][]string{})
}

// startPair is StartPair with extra mysqld flags for each server.
func startPair(t testing.TB, flavor testenv.Flavor, extraFlags [2][]string) *Pair {
	t.Helper()
	p := &Pair{}
	start := func(i int, metadata string) func() {
		flags := []string{fmt.Sprint("--server-id=", i+1), "--read-only", "--binlog-row-metadata=" + metadata, "--relay-log=relay"}
		if flavor == testenv.MariaDB {
			flags = append(flags, "--log-slave-updates", "--skip-slave-start")
		} else {
			flags = append(flags, "--gtid-mode=ON", "--enforce-gtid-consistency", "--skip-replica-start", "--performance-schema=OFF")
		}
		return func() { p.Servers[i] = testenv.StartMySQL(t, flavor, append(flags, extraFlags[i]...)...) }
	}
	runConcurrently(t, start(0, "MINIMAL"), start(1, "FULL"))
	p.Primary().Exec(t, fmt.Sprintf(`SET GLOBAL read_only = OFF; CREATE USER %s IDENTIFIED BY '%s';
		GRANT SELECT, REPLICATION SLAVE, REPLICATION CLIENT ON *.* TO %[1]s`, tailerUser, tailerPassword))
	p.startReplication(t)
	p.CatchUp(t)
	return p
}

// Primary returns the server that takes the writes.
func (p *Pair) Primary() *testenv.Server { return p.Servers[p.primary.Load()] }

// Replica returns the server that is not the primary.
func (p *Pair) Replica() *testenv.Server { return p.Servers[1-p.primary.Load()] }

func (p *Pair) mariaDB() bool { return p.Primary().Flavor == testenv.MariaDB }

func (p *Pair) startReplication(t testing.TB) {
	t.Helper()
	change := `RESET REPLICA ALL; CHANGE REPLICATION SOURCE TO SOURCE_HOST = '%s', SOURCE_PORT = %d, SOURCE_USER = '%s', SOURCE_PASSWORD = '%s',
		SOURCE_AUTO_POSITION = 1, SOURCE_CONNECT_RETRY = 1, SOURCE_RETRY_COUNT = 1000, GET_SOURCE_PUBLIC_KEY = 1; START REPLICA`
	if p.mariaDB() {
		change = `RESET REPLICA ALL; SET GLOBAL gtid_slave_pos = @@gtid_binlog_pos;
			CHANGE MASTER TO MASTER_HOST = '%s', MASTER_PORT = %d, MASTER_USER = '%s', MASTER_PASSWORD = '%s',
			MASTER_USE_GTID = slave_pos, MASTER_CONNECT_RETRY = 1; START REPLICA`
	}
	source := p.Primary()
	p.Replica().Exec(t, fmt.Sprintf(change, source.Host, source.Port, source.User, source.Password))
}

// CatchUp waits until the replica has all that the primary has committed.
func (p *Pair) CatchUp(t testing.TB) {
	t.Helper()
	positionQuery := "SELECT @@GLOBAL.gtid_executed"
	waitQuery := "SELECT WAIT_FOR_EXECUTED_GTID_SET(?, 90)"
	if p.mariaDB() {
		positionQuery = "SELECT @@gtid_binlog_pos"
		waitQuery = "SELECT MASTER_GTID_WAIT(?, 90)"
	}
	var gtids string
	var timedOut int
	must(t, p.Primary().DB.QueryRow(positionQuery).Scan(&gtids))
	must(t, p.Replica().DB.QueryRow(waitQuery, gtids).Scan(&timedOut))
	if timedOut != 0 {
		t.Fatalf("the replica did not reach %s", gtids)
	}
}

// Promote kills the primary and makes the replica the primary, even if the replica lacks some commits.
func (p *Pair) Promote(t testing.TB) {
	t.Helper()
	p.Primary().Kill()
	p.Replica().Exec(t, "STOP REPLICA; RESET REPLICA ALL; SET GLOBAL read_only = OFF")
	p.primary.Store(1 - p.primary.Load())
}

// Rejoin restarts the server that Promote killed, as the replica.
func (p *Pair) Rejoin(t testing.TB) {
	t.Helper()
	p.Replica().Start(t)
	p.startReplication(t)
}

// Crash kills the primary and starts it again.
func (p *Pair) Crash(t testing.TB) {
	t.Helper()
	p.Primary().Kill()
	p.restart(t)
}

// restart starts a killed primary, and makes it writable.
func (p *Pair) restart(t testing.TB) {
	t.Helper()
	p.Primary().Start(t)
	p.Primary().Exec(t, "SET GLOBAL read_only = OFF")
}
