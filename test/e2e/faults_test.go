package e2e

import (
	"flag"
	"fmt"
	"maps"
	"net/http"
	"os"
	"slices"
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

// trial is a stack under faults. It remembers the rows that it has added, to compare with the topic.
type trial struct {
	*stack
	added []check.Change
}

// newTrial makes the tables on db, and points the tailer at hosts.
func newTrial(t *testing.T, db *testenv.Server, hosts ...string) *trial {
	db.Exec(t, soak.Schema+"; INSERT INTO cdc.currency VALUES ('EUR', 803)")
	s := &trial{stack: newStack(t, db)}
	s.args["tail"][1] = strings.Join(hosts, ",")
	return s
}

func newPairTrial(t *testing.T, pair *soak.Pair, hosts ...string) *trial {
	s := newTrial(t, pair.Primary(), hosts...)
	// The stack's own account could write to a replica.
	s.args["tail"] = slices.Concat(s.args["tail"][:4], soak.TailerAccount, s.args["tail"][8:])
	return s
}

// useKafka points every service at other brokers.
func (s *trial) useKafka(brokers string) {
	for service, args := range s.args {
		s.args[service] = nil
		for _, arg := range args {
			s.args[service] = append(s.args[service], strings.ReplaceAll(arg, s.brokers, brokers))
		}
	}
	s.brokers = brokers
}

func (s *trial) startAll() {
	s.start("reader", "listener", "tail")
	s.awaitTable()
}

// startOnceWith adds a flag for one start.
func (s *trial) startOnceWith(service, flag string) {
	args := s.args[service]
	s.args[service] = append(slices.Clip(args), flag)
	s.start(service)
	s.args[service] = args
}

func (s *trial) add() {
	row := check.Row{Key: fmt.Sprint("N", len(s.added)), Value: int64(len(s.added))}
	s.db.Exec(s.t, "INSERT INTO cdc.currency VALUES (?, ?)", row.Key, row.Value)
	s.added = append(s.added, check.Change{Table: check.Table, Type: check.Insert, Row: row})
}

// awaitTable waits until the reader equals the table.
func (s *trial) awaitTable() {
	s.t.Helper()
	want, err := soak.ReadTable(s.db.DB)
	if err != nil {
		s.t.Fatal(err)
	}
	testenv.Eventually(s.t, func() error {
		a := s.call("reader", http.MethodGet, "/currencies")
		if got, err := check.ReadAnswer([]byte(a.body)); err != nil || !maps.Equal(got, want) {
			return fmt.Errorf("the reader has %s, and the table %v", a.body, want)
		}
		return nil
	})
}

// flow adds a row and waits for it.
func (s *trial) flow() {
	s.t.Helper()
	s.add()
	s.awaitTable()
}

func (s *trial) expectEachOnce() {
	s.t.Helper()
	var got []check.Change
	soak.EachChange(s.t, s.brokers, s.changes, func(c check.Change) {
		if c.Type != check.Copy {
			got = append(got, c)
		}
	})
	if !slices.Equal(got, s.added) {
		s.t.Errorf("the topic has\n%v, want\n%v", got, s.added)
	}
}

// expectStop waits for a service to fail with all the given words.
func (s *trial) expectStop(service string, words ...string) {
	s.t.Helper()
	p := s.processes[service]
	if p.Wait() == nil {
		s.t.Fatalf("the %s ended with status 0", service)
	}
	for _, word := range words {
		if !strings.Contains(p.Stderr(), word) {
			s.t.Fatalf("the %s ended without saying %q", service, word)
		}
	}
}

// awaitMetric waits for a value that is good, and returns it.
func (s *trial) awaitMetric(service, name string, good func(float64) bool) (value float64) {
	s.t.Helper()
	testenv.Eventually(s.t, func() error {
		_, text, _ := strings.Cut(s.call(service, http.MethodGet, "/metrics").body, "\nheaviside_"+name+" ")
		if _, err := fmt.Sscan(text, &value); err != nil || !good(value) {
			return fmt.Errorf("%s of the %s is %.20q", name, service, text)
		}
		return nil
	})
	return value
}

func above(limit float64) func(float64) bool { return func(v float64) bool { return v > limit } }
func below(limit float64) func(float64) bool { return func(v float64) bool { return v < limit } }

func TestFaultFailover(t *testing.T) {
	t.Parallel()
	for _, flavor := range testenv.Flavors() {
		t.Run(flavor.String(), func(t *testing.T) {
			t.Parallel()
			pair := soak.StartPair(t, flavor)
			s := newPairTrial(t, pair, pair.Servers[0].Addr(), pair.Servers[1].Addr())
			s.startAll()
			s.flow()

			// The tailer misses the old primary's last write and the new one's first.
			s.processes["tail"].Kill()
			s.add()
			pair.CatchUp(t)
			pair.Promote(t)
			s.db = pair.Primary()
			s.add()
			s.start("tail")
			s.awaitTable()

			// And back again, under a running tailer.
			pair.Rejoin(t)
			s.flow()
			pair.CatchUp(t)
			pair.Promote(t)
			s.db = pair.Primary()
			s.flow()
			s.expectEachOnce()

			// A replica that lags is promoted: the cache has a row that the table will never have.
			pair.Rejoin(t)
			pair.CatchUp(t)
			pair.Replica().Exec(t, "STOP REPLICA")
			s.flow()
			pair.Promote(t)
			s.db = pair.Primary()
			s.add()
			s.add()
			s.expectStop("tail", "lacks transactions that were already sent", "--resync")
			s.startOnceWith("tail", "--resync")
			s.awaitTable()
			s.flow()
		})
	}
}

func TestFaultNameMoves(t *testing.T) {
	t.Parallel()
	pair := soak.StartPair(t, testenv.MySQL84)
	name := tcpproxy.New(t, pair.Primary().Addr())
	s := newPairTrial(t, pair, name.Addr)
	s.startAll()
	s.flow()

	// As with DNS, the open connections stay with the old server, which lives on.
	pair.CatchUp(t)
	pair.Primary().Exec(t, "SET GLOBAL read_only = ON")
	s.db = pair.Replica()
	s.db.Exec(t, "STOP REPLICA; RESET REPLICA ALL; SET GLOBAL read_only = OFF")
	name.Move(s.db.Addr())
	s.flow()
	s.expectEachOnce()
}

func TestFaultStandby(t *testing.T) {
	t.Parallel()
	db := testenv.MySQL(t)
	s := newTrial(t, db, db.Addr())
	s.startAll()
	standBy := func(name string) {
		s.start(name)
		s.processes[name].WaitLog(t, "standing by")
	}
	standBy("tail 2")
	s.flow()

	killed := time.Now()
	s.processes["tail"].Kill()
	s.flow()
	t.Logf("figures: a write made as the leader was killed reached the reader after %.1fs (target: 10s)", time.Since(killed).Seconds())

	// The leader freezes. Rows pile up in its socket, and it will try to send them when it wakes.
	standBy("tail")
	frozen, heir := s.processes["tail 2"], s.processes["tail"]
	frozen.Signal(syscall.SIGSTOP)
	s.add()
	heir.WaitLog(t, "streaming from")
	s.flow()
	frozen.Signal(syscall.SIGCONT)
	s.awaitMetric("tail 2", "tailer_leader", below(1))
	for range 10 {
		s.flow()
	}
	s.expectEachOnce()
	for _, p := range []*testenv.Process{frozen, heir} {
		if n := strings.Count(p.Stderr(), "streaming from"); n != 1 {
			t.Errorf("a tailer began to stream %d times, so the two fenced each other", n)
		}
	}
}

func TestFaultLeaderLosesMySQL(t *testing.T) {
	t.Parallel()
	const gaveUp, streaming = "giving up the lead", "streaming from"
	db := testenv.MySQL(t)
	toMySQL := tcpproxy.New(t, db.Addr())
	s := newTrial(t, db, toMySQL.Addr)
	s.startAll()
	s.args["tail"][1] = db.Addr()
	s.start("tail 2")
	first, heir := s.processes["tail"], s.processes["tail 2"]
	heir.WaitLog(t, "standing by")

	toMySQL.Move(testenv.FreeAddr(t))
	toMySQL.Cut()
	s.flow()
	s.await("tail", "/readyz", http.StatusServiceUnavailable, "connect to MySQL")

	// The heir is alone in the election now, and outlasts an outage that makes it leave too.
	db.Kill()
	heir.WaitLog(t, gaveUp)
	s.awaitMetric("tail 2", "tailer_lag_seconds", above(3))
	db.Start(t)
	s.flow()

	toMySQL.Move(db.Addr())
	s.awaitMetric("tail", "tailer_leader", below(1))
	s.awaitReady("tail", "tail 2")
	s.flow()
	s.expectEachOnce()
	count := func(text string) [2]int {
		return [2]int{strings.Count(first.Stderr(), text), strings.Count(heir.Stderr(), text)}
	}
	if left, began := count(gaveUp), count(streaming); left != [2]int{1, 1} || began != [2]int{1, 2} {
		t.Errorf("the tailers gave up the lead %v times and began to stream %v times, want [1 1] and [1 2]", left, began)
	}
}

func TestFaultListenerFallsOffTheTopic(t *testing.T) {
	t.Parallel()
	db := testenv.MySQL(t)
	s := newTrial(t, db, db.Addr())
	s.startAll()
	s.flow()
	if err := s.processes["listener"].Stop(); err != nil {
		t.Fatal(err)
	}
	sent := s.awaitMetric("tail", "tailer_transactions_total", above(0))
	db.Exec(t, "UPDATE cdc.currency SET symbol = 'DEM' WHERE symbol = 'EUR'")
	s.awaitMetric("tail", "tailer_transactions_total", above(sent))
	testenv.ExpireRecords(t, s.brokers, s.changes)

	s.start("listener")
	s.expectStop("listener", "records were lost", "--skip-gap", "--resnapshot")
	s.startOnceWith("listener", "--skip-gap")
	s.await("reader", "/status", http.StatusOK, `"complete":false`)
	if err := s.processes["tail"].Stop(); err != nil {
		t.Fatal(err)
	}
	s.startOnceWith("tail", "--resnapshot")
	s.awaitTable()
	s.await("reader", "/status", http.StatusOK, `"complete":true`)
}

func TestFaultServersAway(t *testing.T) {
	t.Parallel()
	db := testenv.MySQL(t)
	kafka := testenv.StartKafka(t, 1)
	toKafka := kafkaproxy.New(t, kafka.Brokers).Routes[0]
	toMySQL := tcpproxy.New(t, db.Addr())
	s := newTrial(t, db, toMySQL.Addr)
	s.useKafka(toKafka.Addr)

	// The services start before both servers, and last stage first.
	db.Kill()
	kafka.Kill(0)
	for _, service := range []string{"reader", "listener", "tail", "updater"} {
		s.start(service)
		s.await(service, "/readyz", http.StatusServiceUnavailable, "")
	}
	db.Start(t)
	kafka.Start(t, 0)
	s.awaitReady("updater", "tail", "listener", "reader")
	s.flow()

	// A stall shows at its own stage and at each later one, though nothing is being written.
	gauges := [][2]string{{"tail", "tailer_lag_seconds"}, {"listener", "listener_lag_seconds"}, {"reader", "reader_cache_age_seconds"}}
	expect := func(from int, good func(float64) bool) {
		t.Helper()
		for _, g := range gauges[from:] {
			s.awaitMetric(g[0], g[1], good)
		}
	}
	expect(0, below(2))
	s.processes["listener"].Signal(syscall.SIGSTOP)
	expect(2, above(3))
	s.processes["listener"].Signal(syscall.SIGCONT)
	for _, proxy := range []*tcpproxy.Proxy{toMySQL, toKafka} {
		expect(0, below(2))
		proxy.Hold()
		expect(0, above(3))
		s.await("tail", "/readyz", http.StatusServiceUnavailable, "")
		s.awaitTable() // the reader goes on serving
		proxy.Release()
		s.flow()
	}
	s.expectEachOnce()
}

// A black hole can open at any step of setting up a stream, before anything watches the server.
func TestFaultBlackHoleWhileConnecting(t *testing.T) {
	t.Parallel()
	db := testenv.MySQL(t)
	toMySQL := tcpproxy.New(t, db.Addr())
	s := newTrial(t, db, toMySQL.Addr)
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
	toMySQL.Abandon()
	if _, err := locker.ExecContext(t.Context(), "DROP TABLE maxwell.positions; UNLOCK TABLES"); err != nil {
		t.Fatal(err)
	}
	s.awaitTable()
}

func TestFaultHugeTransaction(t *testing.T) {
	t.Parallel()
	const digits = "(SELECT 0 n UNION SELECT 1 UNION SELECT 2 UNION SELECT 3 UNION SELECT 4 UNION SELECT 5 UNION SELECT 6 UNION SELECT 7 UNION SELECT 8 UNION SELECT 9)"
	rows := max(*hugeRows, 150_000) / 1000 * 1000
	db := testenv.MySQL(t)
	proxy := kafkaproxy.New(t, testenv.Kafka(t)).Routes[0]
	s := newTrial(t, db, db.Addr())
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
		for sent < float64(least) { // patient for as long as rows keep coming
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
		t.Logf("figures: %d rows in one transaction, killed after %.0f; peak RSS of the second process %d MiB", rows, sent, peakMemory(t, s.processes["tail"]))
	}

	next := int64(0)
	soak.EachChange(t, testenv.Kafka(t), s.changes, func(c check.Change) {
		if c.Table != "huge" {
			return
		}
		if c.Row.Value != next {
			t.Fatalf("row %d came in the place of row %d", c.Row.Value, next)
		}
		next++
	})
	if next != int64(rows) {
		t.Errorf("the topic has %d of %d rows", next, rows)
	}
}

// peakMemory returns a process's peak resident size in MiB, and fails the test at 256.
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
