package e2e

import (
	"flag"
	"fmt"
	"net/http"
	"os"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"heaviside/test/soak"
	"heaviside/test/soak/check"
	"heaviside/test/testenv"
	"heaviside/test/testenv/kafkaproxy"
	"heaviside/test/testenv/tcpproxy"
)

var hugeRows = flag.Int("huge-rows", 0, "rows in the huge transaction, whose memory is then measured; without it a small one is used")

func TestFaultFailover(t *testing.T) {
	t.Parallel()
	for _, flavor := range testenv.Flavors() {
		t.Run(flavor.String(), func(t *testing.T) {
			t.Parallel()
			pair := soak.StartPair(t, flavor)
			s := newFaultStackOnPair(t, pair, pair.Servers[0].Addr(), pair.Servers[1].Addr())
			s.startAll()
			s.insertAndAwait()

			// The tailer misses the old primary's last write and the new one's first.
			s.processes["tail"].Kill()
			s.insertRow()
			pair.CatchUp(t)
			pair.Promote(t)
			s.db = pair.Primary()
			s.insertRow()
			s.start("tail")
			s.awaitTable()

			// Fail back to the first server, this time while the tailer runs.
			pair.Rejoin(t)
			s.insertAndAwait()
			pair.CatchUp(t)
			pair.Promote(t)
			s.db = pair.Primary()
			s.insertAndAwait()
			s.expectEachOnce()

			// A replica that lags is promoted: the cache has a row that the table will never have.
			pair.Rejoin(t)
			pair.CatchUp(t)
			pair.Replica().Exec(t, "STOP REPLICA")
			s.insertAndAwait()
			pair.Promote(t)
			s.db = pair.Primary()
			s.insertRow()
			s.insertRow()
			s.expectFailure("tail", "lacks transactions that were already sent", "--resync")
			s.startOnceWith("tail", "--resync")
			s.awaitTable()
			s.insertAndAwait()
		})
	}
}

func TestFaultHostNameMoves(t *testing.T) {
	t.Parallel()
	pair := soak.StartPair(t, testenv.MySQL84)
	hostName := tcpproxy.New(t, pair.Primary().Addr()) // stands in for a DNS name
	s := newFaultStackOnPair(t, pair, hostName.Addr)
	s.startAll()
	s.insertAndAwait()

	// As with DNS, the open connections stay with the old server, which keeps running.
	pair.CatchUp(t)
	pair.Primary().Exec(t, "SET GLOBAL read_only = ON")
	s.db = pair.Replica()
	s.db.Exec(t, "STOP REPLICA; RESET REPLICA ALL; SET GLOBAL read_only = OFF")
	hostName.Redirect(s.db.Addr())
	s.insertAndAwait()
	s.expectEachOnce()
}

func TestFaultStandby(t *testing.T) {
	t.Parallel()
	db := testenv.MySQL(t)
	s := newFaultStack(t, db, db.Addr())
	s.startAll()
	standBy := func(name string) {
		s.start(name)
		s.processes[name].WaitLog(t, "standing by")
	}
	standBy("tail 2")
	s.insertAndAwait()

	killed := time.Now()
	s.processes["tail"].Kill()
	s.insertAndAwait()
	t.Logf("figures: a write made as the leader was killed reached the reader after %.1fs (target: 10s)", time.Since(killed).Seconds())

	// The leader freezes. Rows pile up in its socket, and it will try to send them when it wakes.
	standBy("tail")
	frozen, successor := s.processes["tail 2"], s.processes["tail"]
	frozen.Signal(syscall.SIGSTOP)
	s.insertRow()
	successor.WaitLog(t, "streaming from")
	s.insertAndAwait()
	frozen.Signal(syscall.SIGCONT)
	s.awaitMetric("tail 2", "tailer_leader", below(1))
	for range 10 {
		s.insertAndAwait()
	}
	s.expectEachOnce()
	for _, p := range []*testenv.Process{frozen, successor} {
		if n := strings.Count(p.Stderr(), "streaming from"); n != 1 {
			t.Errorf("a tailer began to stream %d times, so the two fenced each other", n)
		}
	}
}

func TestFaultLeaderLosesMySQL(t *testing.T) {
	t.Parallel()
	const gaveUp, streaming = "giving up leadership", "streaming from"
	db := testenv.MySQL(t)
	toMySQL := tcpproxy.New(t, db.Addr())
	s := newFaultStack(t, db, toMySQL.Addr)
	s.startAll()
	s.setFlag("tail", "--host", db.Addr())
	s.start("tail 2")
	first, successor := s.processes["tail"], s.processes["tail 2"]
	successor.WaitLog(t, "standing by")

	toMySQL.Redirect(testenv.FreeAddr(t))
	toMySQL.Cut()
	s.insertAndAwait()
	s.await("tail", "/readyz", http.StatusServiceUnavailable, "connect to MySQL")

	// The successor is now the only candidate. An outage makes it give up leadership too, and it must recover afterwards.
	db.Kill()
	successor.WaitLog(t, gaveUp)
	s.awaitMetric("tail 2", "tailer_lag_seconds", above(3))
	db.Start(t)
	s.insertAndAwait()

	toMySQL.Redirect(db.Addr())
	s.awaitMetric("tail", "tailer_leader", below(1))
	s.awaitReady("tail", "tail 2")
	s.insertAndAwait()
	s.expectEachOnce()
	count := func(text string) [2]int {
		return [2]int{strings.Count(first.Stderr(), text), strings.Count(successor.Stderr(), text)}
	}
	if left, began := count(gaveUp), count(streaming); left != [2]int{1, 1} || began != [2]int{1, 2} {
		t.Errorf("the tailers gave up leadership %v times and began to stream %v times, want [1 1] and [1 2]", left, began)
	}
}

func TestFaultInputExpiresBeforeListenerReadsIt(t *testing.T) {
	t.Parallel()
	db := testenv.MySQL(t)
	s := newFaultStack(t, db, db.Addr())
	s.startAll()
	s.insertAndAwait()
	if err := s.processes["listener"].Stop(); err != nil {
		t.Fatal(err)
	}
	sent := s.awaitMetric("tail", "tailer_transactions_total", above(0))
	db.Exec(t, "UPDATE cdc.currency SET symbol = 'DEM' WHERE symbol = 'EUR'")
	s.awaitMetric("tail", "tailer_transactions_total", above(sent))
	testenv.ExpireRecords(t, s.brokers, s.changeTopic)

	s.start("listener")
	s.expectFailure("listener", "records were lost", "--skip-gap", "--resnapshot")
	s.startOnceWith("listener", "--skip-gap")
	s.await("reader", "/status", http.StatusOK, `"complete":false`)
	if err := s.processes["tail"].Stop(); err != nil {
		t.Fatal(err)
	}
	s.startOnceWith("tail", "--resnapshot")
	s.awaitTable()
	s.await("reader", "/status", http.StatusOK, `"complete":true`)
}

func TestFaultServersUnreachable(t *testing.T) {
	t.Parallel()
	db := testenv.MySQL(t)
	kafka := testenv.StartKafka(t, 1)
	toKafka := kafkaproxy.New(t, kafka.Brokers).Routes[0]
	toMySQL := tcpproxy.New(t, db.Addr())
	s := newFaultStack(t, db, toMySQL.Addr)
	s.useKafka(toKafka.Addr)

	// The services start while both servers are down, and in the reverse order of the data flow.
	db.Kill()
	kafka.Kill(0)
	for _, service := range []string{"reader", "listener", "tail", "updater"} {
		s.start(service)
		s.await(service, "/readyz", http.StatusServiceUnavailable, "")
	}
	db.Start(t)
	kafka.Start(t, 0)
	s.awaitReady("updater", "tail", "listener", "reader")
	s.insertAndAwait()

	// A stall shows in the lag of its own service and of each one downstream, even though nothing is being written.
	type gauge struct{ service, name string }
	readerAge := gauge{"reader", "reader_cache_age_seconds"}
	awaitAllLags := func(accept func(float64) bool) {
		t.Helper()
		for _, lag := range []gauge{{"tail", "tailer_lag_seconds"}, {"listener", "listener_lag_seconds"}, readerAge} {
			s.awaitMetric(lag.service, lag.name, accept)
		}
	}
	awaitAllLags(below(2))
	s.processes["listener"].Signal(syscall.SIGSTOP)
	s.awaitMetric(readerAge.service, readerAge.name, above(3))
	s.processes["listener"].Signal(syscall.SIGCONT)
	for _, proxy := range []*tcpproxy.Proxy{toMySQL, toKafka} {
		awaitAllLags(below(2))
		proxy.Stall()
		awaitAllLags(above(3))
		s.await("tail", "/readyz", http.StatusServiceUnavailable, "")
		s.awaitTable() // the reader goes on serving
		proxy.Release()
		s.insertAndAwait()
	}
	s.expectEachOnce()
}

// The network can start to drop all traffic at any step of the tailer's start-up, before heartbeats could detect that.
func TestFaultBlackHoleWhileConnecting(t *testing.T) {
	t.Parallel()
	db := testenv.MySQL(t)
	toMySQL := tcpproxy.New(t, db.Addr())
	s := newFaultStack(t, db, toMySQL.Addr)
	// A lock on its schema database stops the tailer in the middle of its start.
	db.Exec(t, "CREATE DATABASE maxwell; CREATE TABLE maxwell.positions (id INT)")
	locker, err := db.DB.Conn(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	defer locker.Close()
	if _, err := locker.ExecContext(t.Context(), "LOCK TABLES maxwell.positions WRITE"); err != nil {
		t.Fatal(err)
	}
	s.start("reader", "listener", "tail")
	testenv.Eventually(t, func() error {
		return db.DB.QueryRow("SELECT id FROM information_schema.processlist WHERE state LIKE 'Waiting for %metadata lock'").Scan(new(int))
	})
	toMySQL.LeaveHalfOpen()
	if _, err := locker.ExecContext(t.Context(), "DROP TABLE maxwell.positions; UNLOCK TABLES"); err != nil {
		t.Fatal(err)
	}
	s.awaitTable()
}

// TestFaultHugeTransaction kills the tailer in the middle of a transaction that is too large for memory, behind a slow broker.
// With -huge-rows it also checks that the tailer's memory stays bounded.
func TestFaultHugeTransaction(t *testing.T) {
	t.Parallel()
	const digits = "(SELECT 0 n UNION SELECT 1 UNION SELECT 2 UNION SELECT 3 UNION SELECT 4 " +
		"UNION SELECT 5 UNION SELECT 6 UNION SELECT 7 UNION SELECT 8 UNION SELECT 9)"
	rows := max(*hugeRows, 150_000) / 1000 * 1000
	db := testenv.MySQL(t)
	proxy := kafkaproxy.New(t, testenv.Kafka(t)).Routes[0]
	s := newFaultStack(t, db, db.Addr())
	s.useKafka(proxy.Addr)
	db.Exec(t, "CREATE TABLE cdc.thousand SELECT 100*a.n + 10*b.n + c.n n FROM "+digits+" a, "+digits+" b, "+digits+" c;"+
		"CREATE TABLE cdc.huge (rate BIGINT PRIMARY KEY, filler CHAR(64))")
	s.start("tail")
	s.processes["tail"].WaitLog(t, "snapshot finished")

	// At 160 KB/s, a full producer queue could not be committed in time.
	proxy.Slow(200 * time.Millisecond)
	var transaction strings.Builder
	for first := 0; first < rows; first += 1000 {
		fmt.Fprintf(&transaction, "INSERT INTO cdc.huge SELECT %[1]d + n, SHA2(%[1]d + n, 256) FROM cdc.thousand ORDER BY n;", first)
	}
	db.Exec(t, "BEGIN;"+transaction.String()+"COMMIT")
	awaitRows := func(least int) (sent float64) {
		for sent < float64(least) { // each new row restarts the time-out
			sent = s.awaitMetric("tail", "tailer_rows_total", above(sent))
		}
		return sent
	}
	sent := awaitRows(10) // more than the snapshot
	if *hugeRows > 0 {
		early := peakMemory(t, s.processes["tail"])
		time.Sleep(20 * time.Second)
		late := peakMemory(t, s.processes["tail"])
		t.Logf("figures: behind a slow broker, peak RSS was %d MiB at the first commit and %d MiB 20s later", early, late)
		if late > early+48 {
			t.Error("a slow broker grew the tailer")
		}
		proxy.Slow(0)
		sent = awaitRows(rows / 2)
		t.Logf("figures: peak RSS of the first process %d MiB", peakMemory(t, s.processes["tail"]))
	}
	s.processes["tail"].Kill()
	proxy.Slow(0)
	s.start("tail")
	awaitRows(rows / 3)
	// The second process counts the transaction only if the first left some of it.
	s.awaitMetric("tail", "tailer_transactions_total", above(0))
	if *hugeRows > 0 {
		t.Logf("figures: %d rows in one transaction, killed after %.0f; peak RSS of the second process %d MiB",
			rows, sent, peakMemory(t, s.processes["tail"]))
	}

	next := int64(0)
	soak.EachChange(t, testenv.Kafka(t), s.changeTopic, func(c check.Change) {
		if c.Table != "huge" {
			return
		}
		if c.Row.Value != next {
			t.Fatalf("row %d came where row %d was due", c.Row.Value, next)
		}
		next++
	})
	if next != int64(rows) {
		t.Errorf("the topic has %d of %d rows", next, rows)
	}
}

// peakMemory returns a process's peak resident size in MiB. It fails the test at 256 MiB or more.
func peakMemory(t *testing.T, p *testenv.Process) int {
	t.Helper()
	status, err := os.ReadFile("/proc/" + strconv.Itoa(p.Pid()) + "/status")
	if err != nil {
		t.Fatal(err)
	}
	_, text, _ := strings.Cut(string(status), "VmHWM:")
	var kib int
	if _, err := fmt.Sscan(text, &kib); err != nil || kib >= 256<<10 {
		t.Fatalf("peak RSS is %d MiB (%v)", kib>>10, err)
	}
	return kib >> 10
}
