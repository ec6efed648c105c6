package soak

import (
	"fmt"
	"io"
	"net/http"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"heaviside/test/testenv"
)

// service is a heaviside command that keeps its address across restarts.
type service struct {
	addr    string
	args    []string
	process atomic.Pointer[testenv.Process]
}

// startService runs the command, adding --listen.
func startService(t testing.TB, args ...string) *service {
	t.Helper()
	s := &service{addr: testenv.FreeAddr(t)}
	s.args = slices.Concat(args, []string{"--listen=" + s.addr})
	s.Start(t)
	return s
}

// Start runs a new process. The previous process must have ended.
func (s *service) Start(t testing.TB) {
	t.Helper()
	s.process.Store(testenv.Start(t, s.args...))
}

// Process returns the latest process.
func (s *service) Process() *testenv.Process { return s.process.Load() }

var httpClient = &http.Client{Timeout: 2 * time.Second}

// Get returns the body of a response with status 200, and an error for anything else.
func (s *service) Get(path string) ([]byte, error) {
	response, err := httpClient.Get("http://" + s.addr + path)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode != http.StatusOK {
		err = fmt.Errorf("%s of the %s: %s: %s", path, s.args[0], response.Status, body)
	}
	return body, err
}

// Ready returns nil when /readyz answers 200.
func (s *service) Ready() error {
	_, err := s.Get("/readyz")
	return err
}
