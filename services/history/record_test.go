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

func testWhatIsAChange(t *testing.T, r *rig) {
	stop := r.start()
	r.send("c 1 1 0 end", "insert", 100, data("eur", 900))
	r.send("c 1 2 0", "update", 101, data("EUR", 800))
	r.send("c 1 2 1 end", "update", 99, data("EUR", 900))
	r.send("c 1 2 0", "update", 101, data("EUR", 800))                                     // a replay
	r.send("c 1 3 0 end", "update", 102, data("EUR", 900))                                 // another column
	r.send("c 1 4 0 end", "update", 103, `"data":{"symbol":"ECU"},"old":{"symbol":"EUR"}`) // a partial image
	r.send("", "insert", 104, data("GBP", 700))
	r.send("", "insert", 104, `"table":"other","note":"currency",`+data("XXX", 1))
	r.send("", "insert", 104, `not JSON`)
	r.send("s 1 1", "bootstrap-start", 105, `"data":{}`)
	r.send("s 1 1", "bootstrap-insert", 105, data("GBP", 700))
	r.send("c 1 5 0 end", "insert", 106, data("CHF", 950))
	const first = "EUR=0.9 EUR=0.8 EUR=0.9 EUR= ECU=0.9 GBP=0.7 CHF=0.95"
	r.waitChanges(first)
	if err := stop(); err != nil {
		t.Fatal(err)
	}

	r.start()
	r.send("s 1 1", "bootstrap-insert", 107, data("JPY", 150000))
	r.send("s 1 1 end", "bootstrap-complete", 108, `"data":{}`)
	r.send("s 1 2", "bootstrap-start", 109, `"data":{}`)
	r.send("s 1 2", "bootstrap-complete", 109, `"data":{}`) // not of the whole table
	r.send("c 1 6 0 end", "delete", 110, data("CHF", 950))
	r.waitChanges(first + " JPY=150 ECU= CHF=")
	if got, want := r.list("CONCAT(unix_time, source)", "heaviside_changes WHERE symbol LIKE 'E%' ORDER BY id"),
		"100change 101change 101change 103change 103change 108snapshot"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func testGapAndNewTopic(t *testing.T, r *rig) {
	stop := r.start()
	r.send("", "insert", 1, data("EUR", 1000))
	r.waitChanges("EUR=1")
	if err := stop(); err != nil {
		t.Fatal(err)
	}
	r.send("", "update", 2, data("EUR", 2000))
	testenv.ExpireRecords(t, r.cfg.Kafka.Brokers, r.name)
	r.send("", "update", 3, data("EUR", 3000))
	if err := r.newService().Run(t.Context()); err == nil || !strings.Contains(err.Error(), "--skip-gap") {
		t.Fatalf("got %v", err)
	}
	r.cfg.SkipGap = true
	r.start()
	r.waitChanges("EUR=1 EUR=3")

	testenv.DeleteTopic(t, r.cfg.Kafka.Brokers, r.name)
	testenv.Eventually(t, func() error {
		info, err := r.client.Describe(t.Context(), r.name)
		if err == nil && !strings.Contains(r.list("state", "heaviside_cursor"), info.ID+`","offsets":{"0":0`) {
			err = fmt.Errorf("the cursor is not at the start of topic %s", info.ID)
		}
		return err
	})
	r.send("", "update", 4, data("EUR", 4000))
	r.waitChanges("EUR=1 EUR=3 EUR=4")
}

func (r *rig) tail(flags ...string) {
	testenv.Start(r.t, append([]string{
		"tail", "--host", r.db.Host, "--port", fmt.Sprint(r.db.Port), "--user", r.db.User, "--password", r.db.Password,
		"--producer", "kafka", "--kafka.bootstrap.servers", r.cfg.Kafka.Brokers, "--kafka_topic", r.name, "--client_id", r.name,
		"--replica_server_id", fmt.Sprint(testenv.FreePort(r.t)), "--snapshot", r.name + ".currency",
	}, flags...)...)
}

// testFreshReads has a tailer with no filter.
func testFreshReads(t *testing.T, r *rig) {
	put := func(value string) string {
		var reply struct{ Token string }
		if _, body := r.call(http.MethodPut, "/currencies/EUR", `{"rate":`+value+`}`); json.Unmarshal([]byte(body), &reply) != nil || reply.Token == "" {
			t.Fatalf("got %s", body)
		}
		return "/currencies/EUR/history?after=" + reply.Token
	}
	r.cfg.FreshTimeout = 100 * time.Millisecond
	r.start()
	r.expect(put("1"), 504, "100ms")
	r.expect("/currencies/EUR/history?after=x", 400, "malformed")

	r.tail()
	r.cfg.FreshTimeout = mysqlTimeout
	r.start()
	r.waitChanges("EUR=1")
	for _, c := range [][2]string{{"2", "1 2"}, {"2", "1 2"}, {"3", "1 2 3"}} {
		if got := r.walk(put(c[0])); got != c[1] {
			t.Errorf("got %s, want %s", got, c[1])
		}
	}
	for _, record := range testenv.ReadTopic(t, r.cfg.Kafka.Brokers, r.name) {
		if strings.Contains(string(record.Value), "heaviside_") {
			t.Fatalf("the history's own write is on the topic: %s", record.Value)
		}
	}
}

// testKilled has a real tailer and two history processes, which are killed in turn while the table changes.
// Rates come back to earlier values, so a change that was applied twice would show.
func testKilled(t *testing.T, r *rig) {
	launch := func() *testenv.Process {
		return testenv.Start(t, "history", "--mysql", r.cfg.DSN, "--kafka", r.cfg.Kafka.Brokers, "--maxwell-topic", r.name, "--listen", testenv.FreeAddr(t))
	}
	instances := []*testenv.Process{launch(), launch()}
	instances[0].WaitLog(t, "recording changes")
	r.db.Exec(t, "INSERT INTO "+r.name+".currency VALUES ('C0', 1000), ('C1', 1000), ('C2', 1000)")
	r.tail("--filter", "exclude: *.*, include: "+r.name+".*")
	want, rates := "C0=1 C1=1 C2=1", [3]int{1, 1, 1}
	r.waitChanges(want)

	random := rand.New(rand.NewPCG(1, 2))
	for round := range 6 {
		victim := round % 2
		instances[victim].WaitLog(t, "recording changes")
		for range 10 + random.IntN(30) {
			i := random.IntN(3)
			rates[i] = rates[i]%3 + 1
			r.db.Exec(t, fmt.Sprintf("UPDATE %s.currency SET rate = %d000 WHERE symbol = 'C%d'", r.name, rates[i], i))
			want += fmt.Sprintf(" C%d=%d", i, rates[i])
			time.Sleep(linger / 20) // spreads a round over several batches
		}
		if round == 3 {
			r.killInTransaction(instances, &want)
			instances = []*testenv.Process{launch(), launch()}
			continue
		}
		instances[victim].Kill()
		instances[victim] = launch()
	}
	r.waitChanges(want)
	r.db.Exec(t, "TRUNCATE "+r.name+".currency")
	r.waitChanges(want + " C0= C1= C2= NEW=")

	for _, record := range testenv.ReadTopic(t, r.cfg.Kafka.Brokers, r.name) {
		if !strings.Contains(string(record.Value), `"table":"currency"`) {
			t.Fatalf("the history's own write is on the topic: %s", record.Value)
		}
	}
}

// killInTransaction kills every instance while one has written a change and not yet its offsets.
func (r *rig) killInTransaction(instances []*testenv.Process, want *string) {
	blocker, err := r.db.DB.Begin()
	if err != nil {
		r.t.Fatal(err)
	}
	defer func() { _ = blocker.Rollback() }()
	if _, err := blocker.Exec("INSERT INTO " + r.name + ".heaviside_last_rates VALUES ('NEW', '', 0, 0)"); err != nil {
		r.t.Fatal(err)
	}
	r.db.Exec(r.t, "INSERT INTO "+r.name+".currency VALUES ('NEW', 5000)")
	*want += " NEW=5"
	testenv.Eventually(r.t, func() error {
		return r.db.DB.QueryRow("SELECT 1 FROM information_schema.processlist WHERE db = ? AND info LIKE 'INSERT INTO heaviside_last_rates%NEW%'", r.name).Scan(new(int))
	})
	for _, p := range instances {
		p.Kill()
	}
}
