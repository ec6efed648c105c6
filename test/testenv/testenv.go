// Package testenv gives tests real servers and the heaviside binary, as child processes.
//
//   - [MySQL] and [StartMySQL] start a private database server. [Flavors] lists the versions to test on.
//   - [Kafka] returns a broker that tests share, so topics and groups need unique names from [Name].
//     [StartKafka] and [StartSecureKafka] start private ones.
//   - [Start] runs the heaviside binary, and [Release.Command] the binary of an earlier release.
//   - [Eventually] waits for a condition, and [NewDisk] mounts a file system that a test can fill.
//
// The sub-packages tcpproxy and kafkaproxy inject network faults, and randomddl, randomrows and sqlcase supply SQL.
//
// Run the tests with scripts/test, which installs the servers under ${XDG_CACHE_HOME:-~/.cache}/heaviside.
// Servers on PATH are found too. A test whose server is missing fails; it is never skipped.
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

// waitTimeout bounds every wait. It is long because it only matters to a failing
// test, and the machine may be busy.
const waitTimeout = 90 * time.Second

// Name returns prefix with a random ending, for topics, groups and ids on a shared server.
func Name(prefix string) string {
	return prefix + "_" + strings.ToLower(rand.Text()[:10])
}

// Eventually calls check until it returns nil, and fails the test with its
// last error if that does not happen.
func Eventually(t testing.TB, check func() error) {
	t.Helper()
	if err := poll(check); err != nil {
		t.Fatalf("still failing after %s: %v", waitTimeout, err)
	}
}

func poll(check func() error) error { return pollFor(waitTimeout, check) }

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

// scratchLock holds the lock on this process's temporary folder until the process ends.
var scratchLock *os.File //nolint:unused // the garbage collector would close a file that nothing holds

// scratchRoot returns this process's temporary folder. A test process has no hook at its exit,
// so each one removes the folders of the processes that have ended.
var scratchRoot = sync.OnceValues(func() (string, error) {
	pattern := fmt.Sprintf("heaviside-test-%d-*", os.Getuid())
	removeUnlockedDirs(filepath.Join(os.TempDir(), pattern))
	dir, err := os.MkdirTemp("", pattern)
	if err != nil {
		return "", err
	}
	scratchLock, err = lockDir(dir, 0)
	return dir, err
})

func removeUnlockedDirs(pattern string) {
	dirs, _ := filepath.Glob(pattern)
	for _, dir := range dirs {
		if info, err := os.Stat(dir); err != nil || time.Since(info.ModTime()) < time.Minute {
			continue // its owner may not have locked it yet
		}
		if lock, err := lockDir(dir, syscall.LOCK_NB); err == nil {
			_ = os.RemoveAll(dir)
			_ = lock.Close()
		}
	}
}

func scratchDir(pattern string) (string, error) {
	base, err := scratchRoot()
	if err != nil {
		return "", err
	}
	return os.MkdirTemp(base, pattern)
}

// lockDir takes an exclusive lock on dir, which lasts until the returned file is closed. flags are extra flags for flock.
func lockDir(dir string, flags int) (*os.File, error) {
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
