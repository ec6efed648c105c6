package upgrade

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os/exec"
	"slices"
	"testing"

	"heaviside/test/testenv"
)

// services are the currency services and their tailer, each a process of its own.
type services struct {
	t         *testing.T
	args      map[string][]string
	addrs     map[string]string
	processes map[string]*testenv.Process
}

// commandFunc is [testenv.Command] or [testenv.Release.Command].
type commandFunc func(testing.TB, ...string) *exec.Cmd

// TestServicesInTheDocumentedOrder follows the upgrade steps of CHANGELOG.md.
func TestServicesInTheDocumentedOrder(t *testing.T) {
	t.Parallel()
	forEachRelease(t, func(t *testing.T, release testenv.Release) bool {
		db := testenv.MySQL(t)
		db.Exec(t, `CREATE DATABASE cdc; CREATE TABLE cdc.currency (symbol VARCHAR(12) PRIMARY KEY, rate DECIMAL(30, 9) NOT NULL);
			INSERT INTO cdc.currency VALUES ('GBP', 500)`)
		s := newServices(t, db)
		s.restart(release.Command, "tail", "listener", "reader", "history", "updater")
		s.expectFresh(1)

		s.restart(testenv.Command, "reader")
		s.expectFresh(1, 2)
		s.restart(testenv.Command, "listener")
		s.expectFresh(1, 2, 3)
		s.verify()

		must(t, s.processes["history"].Stop())
		delete(s.processes, "history")
		s.restart(testenv.Command, "tail", "updater", "history")
		s.expectFresh(1, 2, 3, 4)
		s.verify()
		return true
	})
}

func newServices(t *testing.T, db *testenv.Server) *services {
	brokers := testenv.Kafka(t)
	changes, positions, currency := testenv.Name("maxwell"), testenv.Name("positions"), testenv.Name("currency")
	servers := []string{"--mysql", db.DSN("cdc"), "--kafka", brokers}
	tailerTopics := []string{"--maxwell-topic", changes, "--position-topic", positions}
	currencyTopic := []string{"--currency-topic", currency}
	s := &services{t: t, addrs: map[string]string{}, processes: map[string]*testenv.Process{}, args: map[string][]string{
		"tail": tailArgs(db, "--producer=kafka", "--kafka.bootstrap.servers="+brokers, "--kafka_topic="+changes,
			"--position_topic", positions, "--client_id", changes),
		"listener": slices.Concat([]string{"listener"}, servers, tailerTopics, currencyTopic),
		"history":  slices.Concat([]string{"history"}, servers, tailerTopics),
		"reader":   slices.Concat([]string{"reader"}, servers, currencyTopic),
		"updater":  slices.Concat([]string{"updater"}, servers),
	}}
	for name := range s.args {
		s.addrs[name] = testenv.FreeAddr(t)
		s.args[name] = append(s.args[name], "--listen", s.addrs[name])
	}
	s.args["verify"] = slices.Concat([]string{"verify", "--url", s.addrs["reader"], "--timeout=1m"}, servers, currencyTopic)
	return s
}

// restart stops each service if it runs, and starts it with that command.
func (s *services) restart(command commandFunc, names ...string) {
	for _, name := range names {
		if running := s.processes[name]; running != nil {
			must(s.t, running.Stop())
		}
		s.processes[name] = testenv.StartCommand(s.t, command(s.t, s.args[name]...))
	}
}

// await repeats a request until it succeeds, and decodes the answer.
func (s *services) await(service, method, path string, into any) {
	s.t.Helper()
	testenv.Eventually(s.t, func() error {
		answer, err := call(s.t, method, "http://"+s.addrs[service]+path, "")
		if err != nil {
			return err
		}
		return json.Unmarshal(answer, into)
	})
}

// expectFresh writes the last of the euro's rates. The first answers that wait for the write's token must have it.
func (s *services) expectFresh(rates ...float64) {
	s.t.Helper()
	rate := rates[len(rates)-1]
	var written struct{ Token string }
	s.await("updater", http.MethodPost, fmt.Sprint("/update/EUR/", rate*1000), &written)

	var cached map[string]float64
	s.await("reader", http.MethodGet, "/currencies?after="+written.Token, &cached)
	var status struct{ Complete bool }
	s.await("reader", http.MethodGet, "/status", &status)
	if cached["EUR"] != rate || cached["GBP"] != 0.5 || !status.Complete {
		s.t.Fatalf("after EUR was set to %v, the reader has %v, and complete is %v", rate, cached, status.Complete)
	}

	var history struct{ Points []struct{ Rate float64 } }
	s.await("history", http.MethodGet, "/currencies/EUR/history?after="+written.Token, &history)
	var recorded []float64
	for _, point := range history.Points {
		recorded = append(recorded, point.Rate)
	}
	if !slices.Equal(recorded, rates) {
		s.t.Fatalf("the history of EUR is %v, want %v", recorded, rates)
	}
}

func (s *services) verify() {
	s.t.Helper()
	process := testenv.Start(s.t, s.args["verify"]...)
	if err := process.Wait(); err != nil {
		s.t.Fatalf("verify: %v\n%s%s", err, process.Stdout(), process.Stderr())
	}
}
