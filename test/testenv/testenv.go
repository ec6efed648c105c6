// Package testenv gives tests real servers and the heaviside binary as child processes.
//
// Servers are found under ${XDG_CACHE_HOME:-~/.cache}/heaviside, where
// scripts/test installs them, or on PATH. A test whose server is missing fails.
package testenv

import (
	"crypto/rand"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"
)

// patience bounds every wait. It is long because it only matters to a failing
// test, and the machine may be busy.
const patience = 90 * time.Second

// Name returns prefix with a random ending, for topics, groups and ids on a shared server.
func Name(prefix string) string {
	return prefix + "_" + strings.ToLower(rand.Text()[:10])
}

// Eventually calls check until it returns nil, and fails the test with its
// last error if that does not happen.
func Eventually(t testing.TB, check func() error) {
	t.Helper()
	if err := poll(check); err != nil {
		t.Fatalf("still failing after %s: %v", patience, err)
	}
}

func poll(check func() error) error { return pollFor(patience, check) }

func pollFor(limit time.Duration, check func() error) error {
	deadline := time.Now().Add(limit)
	for pause := 5 * time.Millisecond; ; pause = min(2*pause, 100*time.Millisecond) {
		if err := check(); err == nil || time.Now().After(deadline) {
			return err
		}
		time.Sleep(pause)
	}
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// cachePath names a file in the folder where scripts/test installs servers.
func cachePath(elem ...string) string {
	base := os.Getenv("XDG_CACHE_HOME")
	if base == "" {
		base = filepath.Join(os.Getenv("HOME"), ".cache")
	}
	return filepath.Join(base, "heaviside", filepath.Join(elem...))
}

// scratchLock stays open, and so locked, until the process ends.
var scratchLock *os.File //nolint:unused // the garbage collector would close a file that nothing holds

// scratch is this process's temporary folder. A test process has no hook at
// its exit, so each one removes the folders of those that have ended.
var scratch = sync.OnceValues(func() (string, error) {
	pattern := fmt.Sprintf("heaviside-test-%d-*", os.Getuid())
	others, _ := filepath.Glob(filepath.Join(os.TempDir(), pattern))
	for _, dir := range others {
		if info, err := os.Stat(dir); err != nil || time.Since(info.ModTime()) < time.Minute {
			continue // its owner may not have locked it yet
		}
		if f, err := lock(dir, syscall.LOCK_NB); err == nil {
			_ = os.RemoveAll(dir)
			_ = f.Close()
		}
	}
	dir, err := os.MkdirTemp("", pattern)
	if err == nil {
		scratchLock, err = lock(dir, 0)
	}
	return dir, err
})

func scratchDir(pattern string) (string, error) {
	base, err := scratch()
	if err != nil {
		return "", err
	}
	return os.MkdirTemp(base, pattern)
}

// lock holds an exclusive lock on dir until the returned file is closed.
func lock(dir string, flags int) (*os.File, error) {
	f, err := os.Open(dir)
	if err != nil {
		return nil, err
	}
	if err := syscall.Flock(int(f.Fd()), syscall.LOCK_EX|flags); err != nil {
		_ = f.Close()
		return nil, err
	}
	return f, nil
}
