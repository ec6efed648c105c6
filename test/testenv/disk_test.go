package testenv

import (
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
)

func TestDiskFillsAndFrees(t *testing.T) {
	if !OwnMounts(t) {
		return
	}
	const size, room = 4 << 20, 128 << 10
	disk := NewDisk(t, size)
	write := func() (string, error) {
		cmd := exec.Command("cp", "/etc/passwd", filepath.Join(disk.Dir, "copy"))
		cmd.Env = []string{"LC_ALL=C"}
		out, err := cmd.CombinedOutput()
		return string(out), err
	}
	disk.Fill(t)
	if out, err := write(); err == nil || !strings.Contains(out, "No space left") {
		t.Errorf("a child's write to the full disk: got %v and %q", err, out)
	}
	disk.LeaveFree(t, room)
	if got := disk.FreeBytes(t); got != room {
		t.Errorf("%d bytes are free, want %d", got, room)
	}
	disk.Free(t)
	if got := disk.FreeBytes(t); got != size {
		t.Errorf("%d bytes are free, want %d", got, size)
	}
	if out, err := write(); err != nil {
		t.Errorf("a child's write to the freed disk: got %v and %q", err, out)
	}
	outside, err := os.ReadFile("/proc/" + strconv.Itoa(os.Getppid()) + "/mounts")
	must(t, err)
	if strings.Contains(string(outside), disk.Dir) {
		t.Errorf("the mount shows outside the namespace:\n%s", outside)
	}
}
