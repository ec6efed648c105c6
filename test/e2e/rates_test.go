package e2e

import (
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"

	"heaviside/internal/kafka"
	"heaviside/test/testenv"
)

func TestRatesFlowFromUpdaterToReader(t *testing.T) {
	t.Parallel()
	s := newStack(t, testenv.MySQL(t))
	s.db.Exec(t, "CREATE DATABASE cdc; CREATE TABLE cdc.currency (symbol VARCHAR(12) PRIMARY KEY, rate INT NOT NULL)")
	s.args["reader"] = append(s.args["reader"], "--fresh-timeout=1m") // for a busy machine
	s.start("reader", "listener", "updater")
	s.await("reader", "/currencies", http.StatusServiceUnavailable, "first snapshot")
	s.awaitReady("updater") // the updater's DDL must run before the tailer starts
	s.start("tail")
	s.awaitReady("updater", "tail", "listener", "reader")
	s.awaitRates("{}")

	for _, step := range []struct{ path, wantRates string }{
		{"/update/EUR/803", `{"EUR":0.803}`}, {"/update/EUR/8000", `{"EUR":8}`}, {"/update/eur/803", `{"EUR":0.803}`}, {"/delete/EUR", "{}"},
		{"/update/GBP/782", `{"GBP":0.782}`}, {"/update/USD/1000", `{"GBP":0.782,"USD":1}`},
		{"/update/USD/1000", `{"GBP":0.782,"USD":1}`}, // changes nothing, and leaves no event
	} {
		// No polling: the token alone makes the read fresh.
		if got := s.call("reader", http.MethodGet, "/currencies?after="+s.post(step.path)); got.body != step.wantRates {
			t.Fatalf("after %s the reader gives %d %s", step.path, got.status, got.body)
		}
	}
	s.await("reader", "/currencies/gbp", http.StatusOK, `{"symbol":"GBP","rate":0.782}`)
	s.await("reader", "/currencies/EUR", http.StatusNotFound, "message")
	s.processes["reader"].WaitLog(t, "Currencies now: {GBP=0.782, USD=1}")

	changes := testenv.ReadTopic(t, s.brokers, s.changeTopic)[2:] // after the empty snapshot
	const wantKey = `{"database":"cdc","table":"currency","pk.symbol":"EUR"}`
	for i, want := range map[int]string{
		0: `^{"database":"cdc","table":"currency","type":"insert","ts":\d{10},"xid":\d+,"commit":true,"data":{"symbol":"EUR","rate":803}}$`,
		2: `^{"database":"cdc","table":"currency","type":"update","ts":\d{10},"xid":\d+,"commit":true,` +
			`"data":{"symbol":"EUR","rate":803},"old":{"rate":8000}}$`,
	} {
		if key := string(changes[i].Key); !regexp.MustCompile(want).Match(changes[i].Value) || key != wantKey {
			t.Errorf("message %d is %s under %s", i, changes[i].Value, key)
		}
	}
	var rates []string
	for _, r := range testenv.ReadTopic(t, s.brokers, s.currencyTopic) {
		rates = append(rates, fmt.Sprintf("%s=%s/%t", r.Key, r.Value, r.Value == nil))
	}
	want := []string{"EUR=0.803/false", "EUR=8/false", "EUR=0.803/false", "EUR=/true", "GBP=0.782/false", "USD=1/false"}
	if !slices.Equal(rates, want) {
		t.Errorf("the currency topic has %q", rates)
	}

	s.start("reader 2")
	s.awaitReady("reader 2")
	got := s.call("reader 2", http.MethodGet, "/currencies")
	if got.body != `{"GBP":0.782,"USD":1}` || got.header.Get("Heaviside-Incomplete") != "" {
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
	for _, step := range []struct{ sql, wantRates string }{
		{"INSERT INTO currency (symbol, rate) VALUES ('eur', 803), ('GBP', 0.000000001)", `{"EUR":0.803,"GBP":0.000000000001,"OLD":0.0015}`},
		{"UPDATE currency SET symbol = 'NEW' WHERE symbol = 'OLD'", `{"EUR":0.803,"GBP":0.000000000001,"NEW":0.0015}`},
		{
			"CREATE DATABASE other; CREATE TABLE other.currency SELECT 'XXX' symbol, 1 rate; DELETE FROM currency WHERE rate < 2",
			`{"EUR":0.803}`,
		},
		{
			"CREATE TABLE next LIKE currency; INSERT INTO next (symbol, rate) VALUES ('CHF', 900); RENAME TABLE currency TO last, next TO currency",
			`{"CHF":0.9}`,
		},
		{"TRUNCATE currency; INSERT INTO currency (symbol, rate) VALUES ('JPY', 150000)", `{"JPY":150}`},
		{"DROP TABLE currency", `{}`},
		{"RENAME TABLE last TO currency", `{"EUR":0.803}`},
	} {
		s.db.Exec(t, "USE cdc; "+step.sql)
		s.awaitRates(step.wantRates)
	}

	// A message that cannot be parsed goes to the dead-letter topic, and the next message goes through.
	client := testenv.KafkaClient(t, s.brokers)
	if err := client.Send(t.Context(), kafka.Record{Topic: s.changeTopic, Value: []byte("{broken")}); err != nil {
		t.Fatal(err)
	}
	s.await("reader", "/currencies?after="+s.post("/update/USD/1000"), http.StatusOK, `{"EUR":0.803,"USD":1}`)
	oneDeadLetter := fmt.Sprintf(`heaviside_listener_dead_letters_total{group="heaviside-listener-%s"} 1`, s.currencyTopic)
	s.await("listener", "/metrics", http.StatusOK, oneDeadLetter)
	dead := testenv.ReadTopic(t, s.brokers, s.currencyTopic+".dead-letters")
	if len(dead) != 1 || string(dead[0].Value) != "{broken" ||
		!strings.Contains(string(dead[0].Header("heaviside-reason")), "not a Maxwell message") {
		t.Errorf("the dead letters are %v", dead)
	}

	// A deleted currency topic is filled again.
	testenv.DeleteTopic(t, s.brokers, s.currencyTopic)
	s.post("/update/CAD/1400")
	s.awaitRates(`{"CAD":1.4,"EUR":0.803,"USD":1}`)
}

func TestFeedWithoutSnapshot(t *testing.T) {
	t.Parallel()
	db := testenv.MySQL(t)
	t.Run("our tailer", func(t *testing.T) {
		s := newStack(t, db)
		s.removeFlag("tail", "--snapshot")
		s.start("updater", "tail", "listener", "reader")
		s.awaitReady("updater")
		s.processes["tail"].WaitLog(t, "streaming from") // /readyz is not enough: a tailer is also ready while it waits to be elected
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
		if err := testenv.KafkaClient(t, s.brokers).Send(t.Context(), kafka.Record{Topic: s.changeTopic, Value: []byte(message)}); err != nil {
			t.Fatal(err)
		}
		s.awaitRates(`{"EUR":0.803}`)
		s.await("reader", "/status", http.StatusOK, `"age_seconds":null,"complete":false`)
	})
	t.Run("currency topic not compacted", func(t *testing.T) {
		s := newStack(t, db)
		if _, err := testenv.KafkaClient(t, s.brokers).EnsureTopic(t.Context(), kafka.Topic{Name: s.currencyTopic, Partitions: 1}); err != nil {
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
