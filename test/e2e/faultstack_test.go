package e2e

import (
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"testing"

	"heaviside/test/soak"
	"heaviside/test/soak/check"
	"heaviside/test/testenv"
)

// faultStack is a stack for the tests of single faults. It remembers the rows that it has inserted, to compare them with the topic.
type faultStack struct {
	*stack
	inserted []check.Change
}

// newFaultStack creates the soak's tables on db, and points the tailer at hosts.
func newFaultStack(t *testing.T, db *testenv.Server, hosts ...string) *faultStack {
	db.Exec(t, soak.Schema+"; INSERT INTO cdc.currency VALUES ('EUR', 803)")
	s := &faultStack{stack: newStack(t, db)}
	s.setFlag("tail", "--host", strings.Join(hosts, ","))
	return s
}

func newFaultStackOnPair(t *testing.T, pair *soak.Pair, hosts ...string) *faultStack {
	s := newFaultStack(t, pair.Primary(), hosts...)
	// The stack's usual account could write to a read-only replica, so replace its --user and --password.
	user := slices.Index(s.args["tail"], "--user")
	s.args["tail"] = slices.Replace(s.args["tail"], user, user+4, soak.TailerAccount...)
	return s
}

// useKafka points every service at other brokers.
func (s *faultStack) useKafka(brokers string) {
	for service, args := range s.args {
		s.args[service] = nil
		for _, arg := range args {
			s.args[service] = append(s.args[service], strings.ReplaceAll(arg, s.brokers, brokers))
		}
	}
	s.brokers = brokers
}

func (s *faultStack) startAll() {
	s.start("reader", "listener", "tail")
	s.awaitTable()
}

// startOnceWith starts a service with an extra flag that later starts do not get.
func (s *faultStack) startOnceWith(service, flag string) {
	args := s.args[service]
	s.args[service] = append(slices.Clip(args), flag)
	s.start(service)
	s.args[service] = args
}

func (s *faultStack) insertRow() {
	row := check.Row{Key: fmt.Sprint("N", len(s.inserted)), Value: int64(len(s.inserted))}
	s.db.Exec(s.t, "INSERT INTO cdc.currency VALUES (?, ?)", row.Key, row.Value)
	s.inserted = append(s.inserted, check.Change{Table: check.Table, Type: check.Insert, Row: row})
}

// awaitTable waits until the reader equals the table.
func (s *faultStack) awaitTable() {
	s.t.Helper()
	want, err := soak.ReadTable(s.db.DB)
	if err != nil {
		s.t.Fatal(err)
	}
	testenv.Eventually(s.t, func() error {
		result := s.call("reader", http.MethodGet, "/currencies")
		if got, err := check.ParseRates([]byte(result.body)); err != nil || !maps.Equal(got, want) {
			return fmt.Errorf("the reader has %s, and the table %v", result.body, want)
		}
		return nil
	})
}

// insertAndAwait inserts a row, and waits until the reader has it.
func (s *faultStack) insertAndAwait() {
	s.t.Helper()
	s.insertRow()
	s.awaitTable()
}

// expectEachOnce checks that the change topic has each inserted row once and in order, apart from snapshot rows.
func (s *faultStack) expectEachOnce() {
	s.t.Helper()
	var got []check.Change
	soak.EachChange(s.t, s.brokers, s.changeTopic, func(c check.Change) {
		if c.Type != check.SnapshotRow {
			got = append(got, c)
		}
	})
	if !slices.Equal(got, s.inserted) {
		s.t.Errorf("the topic has\n%v, want\n%v", got, s.inserted)
	}
}

// expectFailure waits for a service to exit with an error, and checks that its log has each of the words.
func (s *faultStack) expectFailure(service string, words ...string) {
	s.t.Helper()
	process := s.processes[service]
	if process.Wait() == nil {
		s.t.Fatalf("the %s ended with status 0", service)
	}
	for _, word := range words {
		if !strings.Contains(process.Stderr(), word) {
			s.t.Fatalf("the %s ended without saying %q", service, word)
		}
	}
}

// awaitMetric waits until accept returns true for a metric's value, and returns that value. name lacks the prefix heaviside_.
func (s *faultStack) awaitMetric(service, name string, accept func(float64) bool) (value float64) {
	s.t.Helper()
	testenv.Eventually(s.t, func() error {
		_, text, _ := strings.Cut(s.call(service, http.MethodGet, "/metrics").body, "\nheaviside_"+name+" ")
		if _, err := fmt.Sscan(text, &value); err != nil || !accept(value) {
			return fmt.Errorf("%s of the %s is %.20q", name, service, text)
		}
		return nil
	})
	return value
}

func above(limit float64) func(float64) bool { return func(v float64) bool { return v > limit } }
func below(limit float64) func(float64) bool { return func(v float64) bool { return v < limit } }
