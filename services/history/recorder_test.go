package history

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net/http"
	"strings"
	"testing"
	"time"

	"heaviside/test/testenv"
)

func testWhatIsAChange(t *testing.T, f *fixture) {
	stop := f.start()
	f.send("c 1 1 0 end", "insert", 100, data("eur", 900))
	f.send("c 1 2 0", "update", 101, data("EUR", 800))
	f.send("c 1 2 1 end", "update", 99, data("EUR", 900))
	f.send("c 1 2 0", "update", 101, data("EUR", 800))                                     // a repeat
	f.send("c 1 3 0 end", "update", 102, data("EUR", 900))                                 // only another column changed
	f.send("c 1 4 0 end", "update", 103, `"data":{"symbol":"ECU"},"old":{"symbol":"EUR"}`) // a partial row image
	f.send("", "insert", 104, data("GBP", 700))
	f.send("", "insert", 104, `"table":"other","note":"currency",`+data("XXX", 1))
	f.send("", "insert", 104, `not JSON`)
	f.send("s 1 1", "bootstrap-start", 105, `"data":{}`)
	f.send("s 1 1", "bootstrap-insert", 105, data("GBP", 700))
	f.send("c 1 5 0 end", "insert", 106, data("CHF", 950))
	const first = "EUR=0.9 EUR=0.8 EUR=0.9 EUR= ECU=0.9 GBP=0.7 CHF=0.95"
	f.waitForChanges(first)
	if err := stop(); err != nil {
		t.Fatal(err)
	}

	f.start()
	f.send("s 1 1", "bootstrap-insert", 107, data("JPY", 150000))
	f.send("s 1 1 end", "bootstrap-complete", 108, `"data":{}`)
	f.send("s 1 2", "bootstrap-start", 109, `"data":{}`)
	f.send("s 1 2", "bootstrap-complete", 109, `"data":{}`) // this snapshot did not cover the whole table
	f.send("c 1 6 0 end", "delete", 110, data("CHF", 950))
	f.send("c 1 7 1 end", "cascade-update", 111, `"data":{"symbol":"YEN"},"old":{"symbol":"JPY"}`)
	f.send("c 1 8 1 end", "cascade-delete", 112, `"data":{"symbol":"GBP"}`)
	f.waitForChanges(first + " JPY=150 ECU= CHF= JPY= YEN=150 GBP=")
	if got, want := f.list("CONCAT(unix_time, source)", "heaviside_changes WHERE symbol LIKE 'E%' ORDER BY id"),
		"100change 101change 101change 103change 103change 108snapshot"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func testSnapshotAfterTheCursorWasDeleted(t *testing.T, f *fixture) {
	if err := f.start()(); err != nil { // this creates the tables
		t.Fatal(err)
	}
	f.db.Exec(t, "INSERT INTO "+f.name+".heaviside_last_rates VALUES ('OLD', '1', 0, 5)")
	f.start()
	f.send("s 1 1", "bootstrap-start", 1, `"data":{}`)
	f.send("s 1 1 end", "bootstrap-complete", 1, `"data":{}`)
	f.waitForChanges("OLD=")
}

func testGapAndNewTopic(t *testing.T, f *fixture) {
	stop := f.start()
	f.send("", "insert", 1, data("EUR", 1000))
	f.waitForChanges("EUR=1")
	if err := stop(); err != nil {
		t.Fatal(err)
	}
	f.send("", "update", 2, data("EUR", 2000))
	testenv.ExpireRecords(t, f.cfg.Kafka.Brokers, f.name)
	f.send("", "update", 3, data("EUR", 3000))
	if err := f.newService().Run(t.Context()); err == nil || !strings.Contains(err.Error(), "--skip-gap") {
		t.Fatalf("got %v", err)
	}
	f.cfg.SkipGap = true
	f.start()
	f.waitForChanges("EUR=1 EUR=3")

	testenv.DeleteTopic(t, f.cfg.Kafka.Brokers, f.name)
	testenv.Eventually(t, func() error {
		info, err := f.client.Describe(t.Context(), f.name)
		if err == nil && !strings.Contains(f.list("state", "heaviside_cursor"), info.ID+`","offsets":{"0":0`) {
			err = fmt.Errorf("the cursor is not at the start of topic %s", info.ID)
		}
		return err
	})
	f.send("", "update", 4, data("EUR", 4000))
	f.waitForChanges("EUR=1 EUR=3 EUR=4")
}

// startTailer runs a real tailer that snapshots the currency table.
func (f *fixture) startTailer(flags ...string) {
	testenv.Start(f.t, append([]string{
		"tail", "--host", f.db.Host, "--port", fmt.Sprint(f.db.Port), "--user", f.db.User, "--password", f.db.Password,
		"--producer", "kafka", "--kafka.bootstrap.servers", f.cfg.Kafka.Brokers, "--kafka_topic", f.name, "--client_id", f.name,
		"--replica_server_id", fmt.Sprint(testenv.FreePort(f.t)), "--snapshot", f.name + ".currency",
	}, flags...)...)
}

// testFreshReads reads with ?after=. Its tailer has no filter, which also shows that the history's own writes are never sent.
func testFreshReads(t *testing.T, f *fixture) {
	// put sets a rate, and returns the path that reads the history after that write.
	put := func(value string) string {
		var reply struct{ Token string }
		_, body := f.call(http.MethodPut, "/currencies/EUR", `{"rate":`+value+`}`)
		if err := json.Unmarshal([]byte(body), &reply); err != nil || reply.Token == "" {
			t.Fatalf("got %s", body)
		}
		return "/currencies/EUR/history?after=" + reply.Token
	}
	f.cfg.FreshTimeout = 100 * time.Millisecond
	f.start()
	f.expect(put("1"), 504, "100ms")
	f.expect("/currencies/EUR/history?after=x", 400, "malformed")

	f.startTailer()
	f.cfg.FreshTimeout = mysqlTimeout
	f.start()
	f.waitForChanges("EUR=1")
	for _, step := range []struct{ rate, want string }{{"2", "1 2"}, {"2", "1 2"}, {"3", "1 2 3"}} {
		if got := f.readAllPages(put(step.rate)); got != step.want {
			t.Errorf("got %s, want %s", got, step.want)
		}
	}
	f.call(http.MethodDelete, "/currencies/EUR?reason=gone", "")
	f.db.Exec(t, fmt.Sprintf("INSERT INTO %[1]s.currency VALUES ('EUR', 3000); DELETE FROM %[1]s.currency", f.name))
	f.expectPost("/imports", `{"id":"i","file":"f.csv","quotes":{"EUR":{"units":4,"per":1}}}`, 200, `"applied"`)
	f.expectPost("/imports/i/undo", `{"reason":"oops"}`, 200, `"applied"`)
	f.waitForChanges("EUR=1 EUR=2 EUR=3 EUR= EUR=3 EUR= EUR=4 EUR=")
	const want = `{"via":"api"} {"via":"api"} {"via":"api"} {"via":"api","reason":"gone"} {"via":"sql"} {"via":"sql"} ` +
		`{"via":"import","import":"i","file":"f.csv"} {"via":"undo","import":"i","file":"f.csv","reason":"oops"}`
	if got := f.origins("EUR"); got != want {
		t.Errorf("got\n%s, want\n%s", got, want)
	}
	for _, record := range testenv.ReadTopic(t, f.cfg.Kafka.Brokers, f.name) {
		if strings.Contains(string(record.Value), "heaviside_") {
			t.Fatalf("the history's own write is on the topic: %s", record.Value)
		}
	}
}

// testKilled runs a real tailer and two history processes, which are killed in turn while the table changes.
// Rates come back to earlier values, so a change that was applied twice would show.
func testKilled(t *testing.T, f *fixture) {
	launch := func() *testenv.Process {
		return testenv.Start(t, "history", "--mysql", f.cfg.DSN, "--kafka", f.cfg.Kafka.Brokers,
			"--maxwell-topic", f.name, "--listen", testenv.FreeAddr(t))
	}
	instances := []*testenv.Process{launch(), launch()}
	instances[0].WaitLog(t, "recording changes")
	f.db.Exec(t, "INSERT INTO "+f.name+".currency VALUES ('C0', 1000), ('C1', 1000), ('C2', 1000)")
	f.startTailer("--filter", "exclude: *.*, include: "+f.name+".*")
	want := "C0=1 C1=1 C2=1"
	rates := [3]int{1, 1, 1}
	f.waitForChanges(want)

	random := rand.New(rand.NewPCG(1, 2))
	for round := range 6 {
		victim := round % 2
		instances[victim].WaitLog(t, "recording changes")
		for range 10 + random.IntN(30) {
			i := random.IntN(3)
			rates[i] = rates[i]%3 + 1
			f.db.Exec(t, fmt.Sprintf("UPDATE %s.currency SET rate = %d000 WHERE symbol = 'C%d'", f.name, rates[i], i))
			want += fmt.Sprintf(" C%d=%d", i, rates[i])
			time.Sleep(batchLinger / 20) // spreads a round over several batches
		}
		if round == 3 {
			f.killInTransaction(instances)
			want += " NEW=5"
			instances = []*testenv.Process{launch(), launch()}
			continue
		}
		instances[victim].Kill()
		instances[victim] = launch()
	}
	f.waitForChanges(want)
	f.db.Exec(t, "TRUNCATE "+f.name+".currency")
	f.waitForChanges(want + " C0= C1= C2= NEW=")

	for _, record := range testenv.ReadTopic(t, f.cfg.Kafka.Brokers, f.name) {
		if !strings.Contains(string(record.Value), `"table":"currency"`) {
			t.Fatalf("the history's own write is on the topic: %s", record.Value)
		}
	}
}

// killInTransaction inserts the currency NEW, and kills every instance while one has written that
// change but not yet its checkpoint. A row lock in heaviside_last_rates stops the instance there.
func (f *fixture) killInTransaction(instances []*testenv.Process) {
	blocker, err := f.db.DB.Begin()
	if err != nil {
		f.t.Fatal(err)
	}
	defer func() { _ = blocker.Rollback() }()
	if _, err := blocker.Exec("INSERT INTO " + f.name + ".heaviside_last_rates VALUES ('NEW', '', 0, 0)"); err != nil {
		f.t.Fatal(err)
	}
	f.db.Exec(f.t, "INSERT INTO "+f.name+".currency VALUES ('NEW', 5000)")
	testenv.Eventually(f.t, func() error {
		const blocked = "SELECT 1 FROM information_schema.processlist WHERE db = ? AND info LIKE 'INSERT INTO heaviside_last_rates%NEW%'"
		return f.db.DB.QueryRow(blocked, f.name).Scan(new(int))
	})
	for _, instance := range instances {
		instance.Kill()
	}
}
