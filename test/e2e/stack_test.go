// Package e2e tests the services as separate processes, on real servers.
package e2e

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"heaviside/test/testenv"
)

// stack is an updater, a tailer, a listener and a reader, on topics of their own.
type stack struct {
	t                           *testing.T
	db                          *testenv.Server
	brokers                     string
	changes, currency, position string
	// args and addrs are by service; processes holds the ones that run.
	args      map[string][]string
	addrs     map[string]string
	processes map[string]*testenv.Process
}

func newStack(t *testing.T, db *testenv.Server) *stack {
	s := &stack{
		t: t, db: db, brokers: testenv.Kafka(t), addrs: map[string]string{}, processes: map[string]*testenv.Process{},
		changes: testenv.Name("maxwell"), currency: testenv.Name("currency"), position: testenv.Name("positions"),
	}
	common := []string{"--mysql", db.DSN("cdc"), "--kafka", s.brokers}
	s.args = map[string][]string{
		"updater": common,
		"tail": {
			"--host", db.Host, "--port", fmt.Sprint(db.Port), "--user", db.User, "--password", db.Password, "--client_id", s.changes,
			"--producer=kafka", "--kafka.bootstrap.servers=" + s.brokers, "--kafka_topic=" + s.changes, "--position_topic", s.position,
			"--snapshot", "cdc.currency",
		},
		"listener": append([]string{"--maxwell-topic", s.changes, "--currency-topic", s.currency, "--position-topic", s.position}, common...),
		"reader":   append([]string{"--currency-topic", s.currency}, common...),
	}
	return s
}

// start runs services, each on the port that it had before. "reader 2" is a second reader.
func (s *stack) start(services ...string) {
	for _, name := range services {
		if s.addrs[name] == "" {
			s.addrs[name] = testenv.FreeAddr(s.t)
		}
		command, _, _ := strings.Cut(name, " ")
		s.processes[name] = testenv.Start(s.t, append([]string{command, "--listen", s.addrs[name]}, s.args[command]...)...)
	}
}

type answer struct {
	status int
	body   string
	header http.Header
}

// call gives status 0 when the service does not answer. header is pairs of name and value.
func (s *stack) call(service, method, path string, header ...string) answer {
	request, err := http.NewRequestWithContext(s.t.Context(), method, "http://"+s.addrs[service]+path, nil)
	if err != nil {
		return answer{body: err.Error()}
	}
	for i := 0; i < len(header); i += 2 {
		request.Header.Set(header[i], header[i+1])
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return answer{body: err.Error()}
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err != nil {
		return answer{body: err.Error()}
	}
	return answer{response.StatusCode, strings.TrimSpace(string(body)), response.Header}
}

// await waits until a GET gives the status, with the text in its body.
func (s *stack) await(service, path string, status int, text string) (a answer) {
	s.t.Helper()
	testenv.Eventually(s.t, func() error {
		if a = s.call(service, http.MethodGet, path); a.status != status || !strings.Contains(a.body, text) {
			return fmt.Errorf("%s%s gives %d %.500s; want %d with %.500s", service, path, a.status, a.body, status, text)
		}
		return nil
	})
	return a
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
	a := s.call("updater", http.MethodPost, path)
	var reply struct{ Token string }
	if err := json.Unmarshal([]byte(a.body), &reply); err != nil || a.status != http.StatusOK {
		s.t.Fatalf("%s gives %d %s", path, a.status, a.body)
	}
	return reply.Token
}
