package testenv

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"heaviside/internal/child"
)

// binaryPath returns $HEAVISIDE_TEST_BINARY, or else builds the binary once for this process.
var binaryPath = sync.OnceValues(func() (string, error) {
	if path := os.Getenv("HEAVISIDE_TEST_BINARY"); path != "" {
		return path, nil
	}
	dir, err := scratchDir("bin")
	if err != nil {
		return "", err
	}
	path := filepath.Join(dir, "heaviside")
	return path, buildBinary("", path)
})

// buildBinary compiles the module in the folder source, or the current module if source is empty.
// It uses the same -race setting as this test, so that the two share a build cache.
func buildBinary(source, output string) error {
	cmd := exec.Command("go", "build", fmt.Sprint("-race=", raceEnabled), "-buildvcs=false", "-ldflags=-w",
		"-o", output, "heaviside/cmd/heaviside")
	cmd.Dir = source
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("build heaviside: %w\n%s", err, out)
	}
	return nil
}

// Process is a run of the heaviside binary.
type Process struct {
	*child.Process
	t              testing.TB
	stdout, stderr LogBuffer
}

// Start runs the heaviside binary: $HEAVISIDE_TEST_BINARY, or else one built
// for this test process. When the test ends the process is killed, a race
// report in its log fails the test, and a failed test shows its log.
func Start(t testing.TB, args ...string) *Process {
	t.Helper()
	return StartCommand(t, Command(t, args...))
}

// Command returns the command that [Start] would run. A test can set its Stdin, Dir or Env, and pass it to [StartCommand].
func Command(t testing.TB, args ...string) *exec.Cmd {
	t.Helper()
	path, err := binaryPath()
	must(t, err)
	return newCommand(path, args)
}

func newCommand(path string, args []string) *exec.Cmd {
	cmd := exec.Command(path, args...)
	cmd.Env = append(os.Environ(), "GORACE=atexit_sleep_ms=0")
	return cmd
}

// StartCommand starts cmd and captures its output, with the same clean-up as [Start].
func StartCommand(t testing.TB, cmd *exec.Cmd) *Process {
	t.Helper()
	p := &Process{t: t}
	cmd.Stdout, cmd.Stderr = &p.stdout, &p.stderr
	var err error
	p.Process, err = child.Start(cmd)
	must(t, err)
	t.Cleanup(func() {
		p.Kill()
		if _, report, found := strings.Cut(p.Stderr(), "WARNING: DATA RACE"); found {
			t.Errorf("data race in heaviside %s:%.8000s", cmd.Args[1:], report)
		}
		if t.Failed() {
			t.Logf("log of heaviside %s:\n%s", cmd.Args[1:], p.stderr.tail())
		}
	})
	return p
}

// Stop sends SIGTERM and returns as Wait does.
func (p *Process) Stop() error { return p.Process.Stop(waitTimeout) }

// Wait returns nil when the process exits with status 0, and an *exec.ExitError
// when it ends in another way. If the process does not end within waitTimeout, the test fails.
func (p *Process) Wait() error {
	select {
	case <-p.Done():
	case <-time.After(waitTimeout):
		p.t.Errorf("heaviside is still running after %s", waitTimeout)
		p.Kill()
	}
	return p.Process.Wait()
}

// Stdout returns all that the process has written to standard output so far.
func (p *Process) Stdout() string { return p.stdout.String() }

// Stderr returns all that the process has logged so far.
func (p *Process) Stderr() string { return p.stderr.String() }

// WaitLog waits until the process has written text, to either stream.
// It fails the test at once if the process ends without doing so.
func (p *Process) WaitLog(t testing.TB, text string) {
	t.Helper()
	Eventually(t, func() error {
		t.Helper()
		exited := p.Exited() // before reading the output, so that the process's last lines are not missed
		if strings.Contains(p.Stderr(), text) || strings.Contains(p.Stdout(), text) {
			return nil
		}
		if exited {
			t.Fatalf("heaviside ended (%v) without writing %q", p.Wait(), text)
		}
		return fmt.Errorf("heaviside has not written %q", text)
	})
}
