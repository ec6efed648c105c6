package testenv

import (
	"errors"
	"flag"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
)

// mountsVariable is set in a test process that has a mount namespace of its own.
const mountsVariable = "HEAVISIDE_TEST_OWN_MOUNTS"

// OwnMounts lets a test call NewDisk. The test must begin with:
//
//	if !testenv.OwnMounts(t) {
//		return
//	}
//
// OwnMounts runs the test again in a child process with a private mount namespace. In the child it
// returns true. In the parent it reports the child's result and returns false. Every program that the
// test starts sees the mounts, and the kernel removes them when the last of those processes ends.
func OwnMounts(t *testing.T) bool {
	t.Helper()
	if os.Getenv(mountsVariable) != "" {
		return true
	}
	self, err := os.Executable()
	must(t, err)
	// Later flags override earlier ones. Only the parent may write the log and profile files that `go test` asked for.
	args := slices.Concat(os.Args[1:], []string{
		"-test.run=" + runPattern(t), "-test.count=1", "-test.v=true",
		"-test.testlogfile=", "-test.coverprofile=", "-test.cpuprofile=", "-test.memprofile=",
	})
	var log LogBuffer
	cmd := exec.Command(self, args...)
	cmd.Env = append(os.Environ(), mountsVariable+"=1", "GORACE=atexit_sleep_ms=0")
	cmd.Stdout = io.MultiWriter(&log, t.Output())
	cmd.Stderr = cmd.Stdout
	process, err := startWithOwnMounts(cmd)
	if err != nil {
		t.Fatalf("this test needs a mount namespace for its disk: %v; %s", err, mountsRemedy)
	}
	if err := process.Wait(); err != nil {
		t.Fatalf("the test failed in its mount namespace: %v", err)
	}
	if !strings.Contains(log.String(), "--- PASS: "+t.Name()+" ") {
		t.Fatal("the test did not run in its mount namespace")
	}
	return false
}

const mountsRemedy = "run it on Linux, as root or with user namespaces allowed " +
	"(sysctl user.max_user_namespaces above 0, and on Ubuntu kernel.apparmor_restrict_unprivileged_userns=0)"

// runPattern selects t alone, and those of its subtests that the user's -run selects.
func runPattern(t *testing.T) string {
	levels := strings.Split(t.Name(), "/")
	for i, name := range levels {
		levels[i] = "^" + regexp.QuoteMeta(name) + "$"
	}
	if given := strings.Split(flag.Lookup("test.run").Value.String(), "/"); len(given) > len(levels) {
		levels = append(levels, given[len(levels):]...)
	}
	return strings.Join(levels, "/")
}

// Disk is a small file system that a test can fill. It is a tmpfs, so its files use memory.
type Disk struct {
	// Dir is the mount point.
	Dir string
}

// NewDisk mounts an empty file system of size bytes, until the test ends. See OwnMounts.
func NewDisk(t testing.TB, size int64) *Disk {
	t.Helper()
	if os.Getenv(mountsVariable) == "" {
		t.Fatal("a test must call OwnMounts before NewDisk")
	}
	dir, err := scratchDir("disk")
	must(t, err)
	if err := mountTmpfs(dir, size); err != nil {
		t.Fatalf("this test needs to mount a tmpfs: %v; %s", err, mountsRemedy)
	}
	t.Cleanup(func() { must(t, errors.Join(unmount(dir), os.Remove(dir))) })
	return &Disk{Dir: dir}
}

// Fill uses up all free space with a filler file. Another file can still grow to the end of its last
// page, and removing a file frees its space again.
func (d *Disk) Fill(t testing.TB) {
	t.Helper()
	d.LeaveFree(t, 0)
}

// LeaveFree grows or shrinks the filler file until free bytes are left, to the nearest page.
func (d *Disk) LeaveFree(t testing.TB, free int64) {
	t.Helper()
	filler, err := os.OpenFile(d.fillerPath(), os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	must(t, err)
	defer filler.Close()
	block := make([]byte, 1<<20)
	for excess := d.FreeBytes(t) - free; excess > 0; excess = d.FreeBytes(t) - free {
		if _, err := filler.Write(block[:min(excess, int64(len(block)))]); !errors.Is(err, syscall.ENOSPC) {
			must(t, err)
		}
	}
	if lacking := free - d.FreeBytes(t); lacking > 0 {
		info, err := filler.Stat()
		must(t, err)
		must(t, filler.Truncate(max(info.Size()-lacking, 0)))
	}
}

// Free removes the filler file that [Disk.Fill] and [Disk.LeaveFree] wrote.
func (d *Disk) Free(t testing.TB) {
	t.Helper()
	must(t, os.RemoveAll(d.fillerPath()))
}

// FreeBytes returns the free space in bytes.
func (d *Disk) FreeBytes(t testing.TB) int64 {
	t.Helper()
	var stat syscall.Statfs_t
	must(t, syscall.Statfs(d.Dir, &stat))
	return int64(stat.Bavail) * int64(stat.Bsize) //nolint:unconvert // the field's type differs between systems
}

func (d *Disk) fillerPath() string { return filepath.Join(d.Dir, ".filler") }
