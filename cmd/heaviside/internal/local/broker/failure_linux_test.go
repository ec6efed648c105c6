package broker

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sys/unix"
)

// TestEveryFailedWrite fails the first write of a broker's life, then in a new folder the second, and so on to the last.
func TestEveryFailedWrite(t *testing.T) {
	t.Parallel()
	for _, test := range []failureTest{
		{name: "a new folder, half a write", partial: true},
		{name: "a folder to repair, unsynced data lost", used: true, losesUnsynced: true, kip890: true},
	} {
		t.Run(test.name, func(t *testing.T) {
			t.Parallel()
			test.run(t)
		})
	}
}

type failureTest struct {
	name                                 string
	used, partial, losesUnsynced, kip890 bool
}

var diskErrors = []unix.Errno{unix.ENOSPC, unix.EIO, unix.EDQUOT, unix.EROFS}

func (test failureTest) run(t *testing.T) {
	w, original := newWatchedBroker(t), t.TempDir()
	var before int64
	if test.used {
		before = useFolder(t, w, original)
	}
	root, err := filepath.EvalSymlinks(t.TempDir())
	check(t, err)
	kinds := map[string]int{}
	for at := 1; ; at++ {
		dir := filepath.Join(root, fmt.Sprint(at))
		if test.used {
			check(t, os.CopyFS(dir, os.DirFS(original)))
		}
		f := fault{at, diskErrors[at%len(diskErrors)], test.partial}
		acknowledged := before
		outcome, record := w.run(dir, f, func(addr string) {
			c := dialWire(t, addr)
			defer c.conn.Close()
			c.acknowledged = func() {
				if w.hasFailed() {
					t.Errorf("write %d: a request was answered after the failure", at)
				}
			}
			acknowledged = test.work(c, before)
		})
		if record.failed == "" {
			if outcome != "<nil>" || acknowledged != before+2 {
				t.Fatalf("with no failure the broker ended with %s after %d commits", outcome, acknowledged)
			}
			break
		}
		kind, _, _ := strings.Cut(record.failed, " ")
		kinds[kind]++
		if err := test.verify(t, w, dir, f, outcome, record, acknowledged); err != nil {
			t.Fatalf("write %d (%s): %v", at, record.failed, err)
		}
		check(t, os.RemoveAll(dir))
	}
	t.Log("calls made to fail:", kinds)
	for _, kind := range []string{"create", "write", "pwrite", "sync", "rename", "truncate"} {
		if kinds[kind] == 0 {
			t.Errorf("no %s was made to fail", kind)
		}
	}
}

// useFolder leaves records to compact, an open transaction and half-written files. It returns the count of commits.
func useFolder(t *testing.T, w *watchedBroker, dir string) int64 {
	const commits = 3
	w.run(dir, fault{}, func(addr string) {
		c := dialWire(t, addr)
		defer c.conn.Close()
		c.prepare()
		for n := range int64(commits) {
			c.countOnce(false, n)
		}
		c.produce(false, "a", "", "left open")
		check(t, c.err)
	})
	latest := filepath.Join(dir, partitionDir("latest", 0))
	end, err := endOf(latest)
	check(t, err)
	for _, path := range []string{filepath.Join(dir, groupsFile), segmentPath(latest, end.Base, ".dat"), filepath.Join(dir, topicsFile+tempSuffix)} {
		check(t, writeFile(path, os.O_CREATE|os.O_APPEND, []byte("half")))
	}
	return commits
}

// work commits twice with an abort between, and returns the count of acknowledged commits.
func (test failureTest) work(c *wireClient, n int64) int64 {
	c.prepare()
	for i := range 2 {
		c.countOnce(test.kip890, n)
		if c.err == nil {
			n++
		}
		if i == 0 {
			c.produce(test.kip890, "a", "", "aborted")
			c.end(test.kip890, false)
		}
	}
	c.createTopic("last")
	return n
}

func (test failureTest) verify(t *testing.T, w *watchedBroker, dir string, f fault, outcome string, record diskRecord, acknowledged int64) error {
	// Go's Remove tries again as for a folder, and a temporary file is removed to give its room back.
	later := slices.DeleteFunc(record.later, func(call string) bool {
		return strings.HasPrefix(call, "remove ") && (call == record.failed || strings.HasSuffix(call, tempSuffix))
	})
	if len(later) > 0 {
		return fmt.Errorf("it was followed by %q", later)
	}
	if !strings.Contains(outcome, f.errno.Error()) {
		return fmt.Errorf("the broker ended with %s, want %q", outcome, f.errno.Error())
	}
	if test.losesUnsynced {
		for path, size := range record.unsynced {
			check(t, shorten(path, size))
		}
	}
	// The second start shows whether a half-written file hides what the first one added.
	least, most := acknowledged, acknowledged+1
	for range 2 {
		var n int64
		var err error
		outcome, _ := w.run(dir, fault{}, func(addr string) {
			c := dialWire(t, addr)
			defer c.conn.Close()
			c.prepare()
			if n, err = c.counted(); err == nil {
				c.countOnce(test.kip890, n)
				err = c.err
			}
		})
		if err != nil || outcome != "<nil>" {
			return fmt.Errorf("after a restart: %w; the broker ended with %s", err, outcome)
		}
		if n < least || n > most {
			return fmt.Errorf("%d commits are stored, and %d were acknowledged", n, least)
		}
		least, most = n+1, n+1
	}
	return nil
}
