package e2e

import (
	"fmt"
	"net/http"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"heaviside/internal/kafka"
	"heaviside/test/testenv"
)

func TestStory(t *testing.T) {
	t.Parallel()
	s := newStack(t, testenv.MySQL(t))
	s.db.Exec(t, "CREATE DATABASE cdc; CREATE TABLE cdc.currency (symbol VARCHAR(12) PRIMARY KEY, rate INT NOT NULL)")
	s.args["reader"] = append(s.args["reader"], "--fresh-timeout=1m") // for a busy machine
	s.start("reader", "listener", "updater")
	s.await("reader", "/currencies", http.StatusServiceUnavailable, "first snapshot")
	s.awaitReady("updater") // its DDL must not come after the tailer's start
	s.start("tail")
	s.awaitReady("updater", "tail", "listener", "reader")
	s.awaitRates("{}")

	for _, step := range [][2]string{
		{"/update/EUR/803", `{"EUR":0.803}`}, {"/update/EUR/8000", `{"EUR":8}`}, {"/update/eur/803", `{"EUR":0.803}`}, {"/delete/EUR", "{}"},
		{"/update/GBP/782", `{"GBP":0.782}`}, {"/update/USD/1000", `{"GBP":0.782,"USD":1}`},
		{"/update/USD/1000", `{"GBP":0.782,"USD":1}`}, // changes nothing, and leaves no event
	} {
		// No polling: the token alone makes the read fresh.
		if got := s.call("reader", http.MethodGet, "/currencies?after="+s.post(step[0])); got.body != step[1] {
			t.Fatalf("after %s the reader gives %d %s", step[0], got.status, got.body)
		}
	}
	s.await("reader", "/currencies/gbp", http.StatusOK, `{"symbol":"GBP","rate":0.782}`)
	s.await("reader", "/currencies/EUR", http.StatusNotFound, "message")
	s.processes["reader"].WaitLog(t, "Currencies now: {GBP=0.782, USD=1}")

	changes := testenv.ReadTopic(t, s.brokers, s.changes)[2:] // after the empty snapshot
	for i, want := range map[int]string{
		0: `^{"database":"cdc","table":"currency","type":"insert","ts":\d{10},"xid":\d+,"commit":true,"data":{"symbol":"EUR","rate":803}}$`,
		2: `^{"database":"cdc","table":"currency","type":"update","ts":\d{10},"xid":\d+,"commit":true,"data":{"symbol":"EUR","rate":803},"old":{"rate":8000}}$`,
	} {
		if key := string(changes[i].Key); !regexp.MustCompile(want).Match(changes[i].Value) || key != `{"database":"cdc","table":"currency","pk.symbol":"EUR"}` {
			t.Errorf("message %d is %s under %s", i, changes[i].Value, key)
		}
	}
	var rates []string
	for _, r := range testenv.ReadTopic(t, s.brokers, s.currency) {
		rates = append(rates, fmt.Sprintf("%s=%s/%t", r.Key, r.Value, r.Value == nil))
	}
	if want := []string{"EUR=0.803/false", "EUR=8/false", "EUR=0.803/false", "EUR=/true", "GBP=0.782/false", "USD=1/false"}; !slices.Equal(rates, want) {
		t.Errorf("the currency topic has %q", rates)
	}

	s.start("reader 2")
	s.awaitReady("reader 2")
	if got := s.call("reader 2", http.MethodGet, "/currencies"); got.body != `{"GBP":0.782,"USD":1}` || got.header.Get("Heaviside-Incomplete") != "" {
		t.Errorf("a late reader gives %s, %v", got.body, got.header)
	}
}

func TestPlainSQLReachesTheCache(t *testing.T) {
	t.Parallel()
	s := newStack(t, testenv.MySQL(t, "--gtid-mode=ON", "--enforce-gtid-consistency=ON"))
	s.start("updater")
	s.awaitReady("updater")
	s.post("/update/OLD/1.5")
	s.start("tail", "listener", "reader")
	s.awaitRates(`{"OLD":0.0015}`)
	for _, step := range [][2]string{
		{"INSERT INTO currency (symbol, rate) VALUES ('eur', 803), ('GBP', 0.000000001)", `{"EUR":0.803,"GBP":0.000000000001,"OLD":0.0015}`},
		{"UPDATE currency SET symbol = 'NEW' WHERE symbol = 'OLD'", `{"EUR":0.803,"GBP":0.000000000001,"NEW":0.0015}`},
		{"CREATE DATABASE other; CREATE TABLE other.currency SELECT 'XXX' symbol, 1 rate; DELETE FROM currency WHERE rate < 2", `{"EUR":0.803}`},
		{"CREATE TABLE next LIKE currency; INSERT INTO next (symbol, rate) VALUES ('CHF', 900); RENAME TABLE currency TO last, next TO currency", `{"CHF":0.9}`},
		{"TRUNCATE currency; INSERT INTO currency (symbol, rate) VALUES ('JPY', 150000)", `{"JPY":150}`},
		{"DROP TABLE currency", `{}`},
		{"RENAME TABLE last TO currency", `{"EUR":0.803}`},
	} {
		s.db.Exec(t, "USE cdc; "+step[0])
		s.awaitRates(step[1])
	}

	// A message that cannot be read is set aside, and the next goes through.
	client := testenv.KafkaClient(t, s.brokers)
	if err := client.Send(t.Context(), kafka.Record{Topic: s.changes, Value: []byte("{broken")}); err != nil {
		t.Fatal(err)
	}
	s.await("reader", "/currencies?after="+s.post("/update/USD/1000"), http.StatusOK, `{"EUR":0.803,"USD":1}`)
	s.await("listener", "/metrics", http.StatusOK, fmt.Sprintf(`heaviside_listener_dead_letters_total{group="heaviside-listener-%s"} 1`, s.currency))
	dead := testenv.ReadTopic(t, s.brokers, s.currency+".dead-letters")
	if len(dead) != 1 || string(dead[0].Value) != "{broken" || !strings.Contains(string(dead[0].Header("heaviside-reason")), "not a Maxwell message") {
		t.Errorf("the dead letters are %v", dead)
	}

	// A deleted currency topic is filled again.
	testenv.DeleteTopic(t, s.brokers, s.currency)
	s.post("/update/CAD/1400")
	s.awaitRates(`{"CAD":1.4,"EUR":0.803,"USD":1}`)
}

func TestFeedWithoutSnapshot(t *testing.T) {
	t.Parallel()
	db := testenv.MySQL(t)
	t.Run("our tailer", func(t *testing.T) {
		s := newStack(t, db)
		s.args["tail"] = s.args["tail"][:len(s.args["tail"])-2]
		s.start("updater", "tail", "listener", "reader")
		s.awaitReady("updater")
		s.processes["tail"].WaitLog(t, "streaming from") // it is also ready while it waits to be elected
		got := s.await("reader", "/currencies?after="+s.post("/update/EUR/803"), http.StatusOK, `{"EUR":0.803}`)
		if !strings.Contains(got.header.Get("Heaviside-Incomplete"), "--snapshot") {
			t.Errorf("the headers are %v", got.header)
		}
	})
	t.Run("Maxwell", func(t *testing.T) {
		s := newStack(t, db)
		s.start("listener", "reader")
		s.awaitReady("listener")
		message := `{"database":"cdc","table":"currency","type":"insert","ts":1,"xid":2,"commit":true,"data":{"symbol":"EUR","rate":803}}`
		if err := testenv.KafkaClient(t, s.brokers).Send(t.Context(), kafka.Record{Topic: s.changes, Value: []byte(message)}); err != nil {
			t.Fatal(err)
		}
		s.awaitRates(`{"EUR":0.803}`)
		s.await("reader", "/status", http.StatusOK, `"age_seconds":null,"complete":false`)
	})
	t.Run("currency topic not compacted", func(t *testing.T) {
		s := newStack(t, db)
		if _, err := testenv.KafkaClient(t, s.brokers).EnsureTopic(t.Context(), kafka.Topic{Name: s.currency, Partitions: 1}); err != nil {
			t.Fatal(err)
		}
		s.start("listener", "reader")
		for _, p := range s.processes {
			if p.Wait() == nil || !strings.Contains(p.Stderr(), "cleanup.policy=compact") {
				t.Errorf("the service said %s", p.Stderr())
			}
		}
	})
}

// TestLiveMapExample runs the cache package's example as its comment says.
func TestLiveMapExample(t *testing.T) {
	t.Parallel()
	s := newStack(t, testenv.MySQL(t))
	s.db.Exec(t, "CREATE DATABASE shop; CREATE TABLE shop.item (id INT PRIMARY KEY, name TEXT, qty INT); INSERT INTO shop.item VALUES (7, 'nut', 1)")
	s.args["tail"][len(s.args["tail"])-1] = "shop.item"
	s.args["mirror"] = []string{"shop.item", "--kafka", s.brokers, "--maxwell-topic", s.changes, "--position-topic", s.position, "--topic", s.currency}
	s.start("tail", "mirror")
	program := filepath.Join(t.TempDir(), "livemap")
	if out, err := exec.CommandContext(t.Context(), "go", "build", "-o", program, "../../examples/livemap").CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	example := testenv.StartCommand(t, exec.Command(program, s.brokers, s.currency))
	example.WaitLog(t, "map[7:{nut 1}]")
	s.db.Exec(t, "UPDATE shop.item SET id = 8, qty = 2; INSERT INTO shop.item VALUES (9, 'bolt', 5)")
	example.WaitLog(t, "map[8:{nut 2} 9:{bolt 5}]")
	s.db.Exec(t, "TRUNCATE shop.item; INSERT INTO shop.item VALUES (1, 'new', 0)")
	example.WaitLog(t, "map[1:{new 0}]")
}

// TestMirrorStopsAtARowThatIsTooLarge follows the remedy, and finds the rest of the transaction there.
func TestMirrorStopsAtARowThatIsTooLarge(t *testing.T) {
	t.Parallel()
	s := newStack(t, testenv.MySQL(t))
	s.db.Exec(t, "CREATE DATABASE shop; CREATE TABLE shop.item (id INT PRIMARY KEY, name TEXT)")
	s.args["tail"][len(s.args["tail"])-1] = "shop.item"
	mirror := []string{"shop.item", "--kafka", s.brokers, "--maxwell-topic", s.changes, "--position-topic", s.position, "--topic", s.currency}
	s.args["mirror"] = append(slices.Clone(mirror), "-X", "message.max.bytes=20000")
	s.start("tail")
	// During a snapshot the row would be held back, and stored under another key.
	s.processes["tail"].WaitLog(t, "snapshot finished")
	s.db.Exec(t, "INSERT INTO shop.item VALUES (1, 'a'), (2, REPEAT('x', 30000)), (3, 'c')")
	s.start("mirror")
	if p := s.processes["mirror"]; p.Wait() == nil || !strings.Contains(p.Stderr(), `key "2"`) {
		t.Fatalf("the mirror said %s", p.Stderr())
	}
	s.db.Exec(t, "UPDATE shop.item SET name = 'b' WHERE id = 2")
	s.args["mirror"] = mirror
	s.start("mirror")
	testenv.Eventually(t, func() error {
		rows := map[string]string{}
		for _, r := range testenv.ReadTopic(t, s.brokers, s.currency) {
			rows[string(r.Key)] = string(r.Value)
		}
		if got := fmt.Sprint(rows); got != `map[1:{"id":1,"name":"a"} 2:{"id":2,"name":"b"} 3:{"id":3,"name":"c"}]` {
			return fmt.Errorf("the topic has %.200s", got)
		}
		return nil
	})
}
