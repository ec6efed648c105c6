// Package e2e proves that the services work together as separate processes, on real servers. It covers a rate's path
// from the updater to the reader, mirrors, the doctor and verify commands, TLS, SASL and ACLs, and single faults:
// kills, failovers, outages, and Kafka requests that arrive late or twice.
//
// Run it with scripts/test ./test/e2e. `scripts/soak cases` runs the TestFault tests at full size.
// Start reading at the type stack, which most of the tests use.
package e2e

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"

	"heaviside/test/testenv"
)

// stack is an updater, a tailer, a listener and a reader, on topics of their own.
type stack struct {
	t                                         *testing.T
	db                                        *testenv.Server
	brokers                                   string
	changeTopic, currencyTopic, positionTopic string
	// args, addrs and processes are keyed by service. processes has the latest process of each.
	args      map[string][]string
	addrs     map[string]string
	processes map[string]*testenv.Process
}

func newStack(t *testing.T, db *testenv.Server) *stack {
	s := &stack{
		t: t, db: db, brokers: testenv.Kafka(t), addrs: map[string]string{}, processes: map[string]*testenv.Process{},
		changeTopic: testenv.Name("maxwell"), currencyTopic: testenv.Name("currency"), positionTopic: testenv.Name("positions"),
	}
	common := []string{"--mysql", db.DSN("cdc"), "--kafka", s.brokers}
	s.args = map[string][]string{
		"updater": common,
		"tail": {
			"--host", db.Host, "--port", fmt.Sprint(db.Port), "--user", db.User, "--password", db.Password, "--client_id", s.changeTopic,
			"--producer=kafka", "--kafka.bootstrap.servers=" + s.brokers, "--kafka_topic=" + s.changeTopic, "--position_topic", s.positionTopic,
			"--snapshot", "cdc.currency",
		},
		"listener": append([]string{
			"--maxwell-topic", s.changeTopic, "--currency-topic", s.currencyTopic, "--position-topic", s.positionTopic,
		}, common...),
		"reader": append([]string{"--currency-topic", s.currencyTopic}, common...),
	}
	return s
}

// setFlag replaces the value of a flag that newStack gave as two arguments.
func (s *stack) setFlag(service, flag, value string) {
	args := s.args[service]
	args[slices.Index(args, flag)+1] = value
}

// removeFlag removes a flag that newStack gave as two arguments.
func (s *stack) removeFlag(service, flag string) {
	i := slices.Index(s.args[service], flag)
	s.args[service] = slices.Delete(s.args[service], i, i+2)
}

// start runs services, each on the port that it had before. A name such as "reader 2" starts a second instance.
func (s *stack) start(services ...string) {
	for _, name := range services {
		if s.addrs[name] == "" {
			s.addrs[name] = testenv.FreeAddr(s.t)
		}
		command, _, _ := strings.Cut(name, " ")
		s.processes[name] = testenv.Start(s.t, append([]string{command, "--listen", s.addrs[name]}, s.args[command]...)...)
	}
}

type httpResult struct {
	status int
	body   string
	header http.Header
}

// call makes a request to a service. If the service does not respond, the status is 0 and the body is the error.
func (s *stack) call(service, method, path string) httpResult {
	request, err := http.NewRequestWithContext(s.t.Context(), method, "http://"+s.addrs[service]+path, nil)
	if err != nil {
		return httpResult{body: err.Error()}
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return httpResult{body: err.Error()}
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err != nil {
		return httpResult{body: err.Error()}
	}
	return httpResult{response.StatusCode, strings.TrimSpace(string(body)), response.Header}
}

// await waits until a GET returns the status, with the text in its body.
func (s *stack) await(service, path string, status int, text string) (result httpResult) {
	s.t.Helper()
	testenv.Eventually(s.t, func() error {
		result = s.call(service, http.MethodGet, path)
		if result.status != status || !strings.Contains(result.body, text) {
			return fmt.Errorf("%s%s gives %d %.500s; want %d with %.500s", service, path, result.status, result.body, status, text)
		}
		return nil
	})
	return result
}

func (s *stack) awaitReady(services ...string) {
	s.t.Helper()
	for _, service := range services {
		s.await(service, "/readyz", http.StatusOK, "")
	}
}

func (s *stack) awaitRates(want string) {
	s.t.Helper()
	s.await("reader", "/currencies", http.StatusOK, want)
}

// post writes through the updater and returns the reply's token.
func (s *stack) post(path string) string {
	s.t.Helper()
	result := s.call("updater", http.MethodPost, path)
	var reply struct{ Token string }
	if err := json.Unmarshal([]byte(result.body), &reply); err != nil || result.status != http.StatusOK {
		s.t.Fatalf("%s gives %d %s", path, result.status, result.body)
	}
	return reply.Token
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
