package soak

import (
	"fmt"
	"io"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"heaviside/test/testenv"
)

// Service is a heaviside command that keeps its address from one process to the next.
type Service struct {
	Addr    string
	args    []string
	process atomic.Pointer[testenv.Process]
}

// StartService runs the command, adding --listen.
func StartService(t testing.TB, args ...string) *Service {
	t.Helper()
	s := &Service{Addr: testenv.FreeAddr(t)}
	s.args = slices.Concat(args, []string{"--listen=" + s.Addr})
	s.Start(t)
	return s
}

// Start runs a new process, with more flags for this time only. The last one must have ended.
func (s *Service) Start(t testing.TB, flags ...string) {
	t.Helper()
	s.process.Store(testenv.Start(t, slices.Concat(s.args, flags)...))
}

// Process is the latest process.
func (s *Service) Process() *testenv.Process { return s.process.Load() }

var client = &http.Client{Timeout: 2 * time.Second}

// Get returns the body of a 200, and an error for anything else.
func (s *Service) Get(path string) ([]byte, error) {
	response, err := client.Get("http://" + s.Addr + path)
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
func (s *Service) Ready() error {
	_, err := s.Get("/readyz")
	return err
}

// Metric reads a metric that has no labels.
func (s *Service) Metric(name string) (float64, error) {
	body, err := s.Get("/metrics")
	if err != nil {
		return 0, err
	}
	for line := range strings.Lines(string(body)) {
		if value, ok := strings.CutPrefix(line, name+" "); ok {
			return strconv.ParseFloat(strings.TrimSpace(value), 64)
		}
	}
	return 0, fmt.Errorf("the %s has no metric %s", s.args[0], name)
}
