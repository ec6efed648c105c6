package broker

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"
	"golang.org/x/sys/unix"
)

// TestEveryFailedWrite runs the same work many times, each in a fresh folder. The first run fails the broker's first write,
// the second run its second write, and so on. The broker must stop at once, and lose nothing that it has acknowledged.
func TestEveryFailedWrite(t *testing.T) {
	t.Parallel()
	for _, test := range []failureTest{
		{name: "a new folder, half a write", partialWrite: true},
		{name: "a folder to repair, unsynced data lost", usedFolder: true, losesUnsynced: true, protocol: withKIP890},
	} {
		t.Run(test.name, func(t *testing.T) {
			t.Parallel()
			test.run(t)
		})
	}
}

type failureTest struct {
	name string
	// usedFolder starts from the folder that useFolder leaves, instead of an empty one.
	usedFolder bool
	// partialWrite makes a failed write store half of its bytes.
	partialWrite bool
	// losesUnsynced discards all data that was not synced, as a power cut would.
	losesUnsynced bool
	protocol      protocol
}

var diskErrors = []unix.Errno{unix.ENOSPC, unix.EIO, unix.EDQUOT, unix.EROFS}

func (test failureTest) run(t *testing.T) {
	watched := newWatchedBroker(t)
	original := t.TempDir()
	var before int64
	if test.usedFolder {
		before = useFolder(t, watched, original)
	}
	root, err := filepath.EvalSymlinks(t.TempDir())
	must(t, err)
	kinds := map[string]int{}
	for failAt := 1; ; failAt++ {
		dir := filepath.Join(root, fmt.Sprint(failAt))
		if test.usedFolder {
			must(t, os.CopyFS(dir, os.DirFS(original)))
		}
		diskFault := fault{failAt: failAt, errno: diskErrors[failAt%len(diskErrors)], partialWrite: test.partialWrite}
		acknowledged := before
		outcome, record := watched.run(dir, diskFault, func(addr string) {
			client := dialWire(t, addr)
			defer client.conn.Close()
			client.acknowledged = func() {
				if watched.hasFailed() {
					t.Errorf("write %d: a request was answered after the failure", failAt)
				}
			}
			acknowledged = test.work(client, before)
		})
		if record.failed == "" {
			if outcome != "<nil>" || acknowledged != before+2 {
				t.Fatalf("with no failure the broker ended with %s after %d commits", outcome, acknowledged)
			}
			break
		}
		kind, _, _ := strings.Cut(record.failed, " ")
		kinds[kind]++
		if err := test.verify(t, watched, dir, diskFault, outcome, record, acknowledged); err != nil {
			t.Fatalf("write %d (%s): %v", failAt, record.failed, err)
		}
		must(t, os.RemoveAll(dir))
	}
	t.Log("calls made to fail:", kinds)
	for _, kind := range []string{"create", "write", "pwrite", "sync", "rename", "truncate"} {
		if kinds[kind] == 0 {
			t.Errorf("no %s was made to fail", kind)
		}
	}
}

// useFolder leaves records to compact, an open transaction and half-written files. It returns the count of commits.
func useFolder(t *testing.T, watched *watchedBroker, dir string) int64 {
	const commits = 3
	watched.run(dir, fault{}, func(addr string) {
		client := dialWire(t, addr)
		defer client.conn.Close()
		client.setUp()
		for n := range int64(commits) {
			client.commitNumber(withoutKIP890, n)
		}
		client.produce(withoutKIP890, "a", "", "left open")
		must(t, client.err)
	})
	latest := filepath.Join(dir, partitionDir("latest", 0))
	end, err := readPartitionEnd(latest)
	must(t, err)
	for _, path := range []string{
		filepath.Join(dir, groupsFile),
		segmentPath(latest, end.Base, dataExtension),
		filepath.Join(dir, topicsFile+tempSuffix),
	} {
		must(t, writeFile(path, os.O_CREATE|os.O_APPEND, []byte("half")))
	}
	return commits
}

// work commits twice with an abort between, and returns the count of acknowledged commits.
func (test failureTest) work(client *wireClient, n int64) int64 {
	client.setUp()
	for i := range 2 {
		client.commitNumber(test.protocol, n)
		if client.err == nil {
			n++
		}
		if i == 0 {
			client.produce(test.protocol, "a", "", "aborted")
			client.endTransaction(test.protocol, kgo.TryAbort)
		}
	}
	client.createTopic("last")
	return n
}

// verify checks that the broker made no write after the failed one, and that it recovers when it is started again.
func (test failureTest) verify(
	t *testing.T, watched *watchedBroker, dir string, diskFault fault, outcome string, record diskRecord, acknowledged int64,
) error {
	// Two later calls are allowed: os.Remove retries a failed unlink as rmdir, and a temporary file is removed to free its space.
	later := slices.DeleteFunc(record.later, func(call string) bool {
		isRetryOrCleanup := call == record.failed || strings.HasSuffix(call, tempSuffix)
		return strings.HasPrefix(call, "remove ") && isRetryOrCleanup
	})
	if len(later) > 0 {
		return fmt.Errorf("it was followed by %q", later)
	}
	if !strings.Contains(outcome, diskFault.errno.Error()) {
		return fmt.Errorf("the broker ended with %s, want %q", outcome, diskFault.errno.Error())
	}
	if test.losesUnsynced {
		for path, size := range record.unsynced {
			must(t, truncateFile(path, size))
		}
	}
	// The second start shows whether a half-written file hides what the first one added.
	atLeast, atMost := acknowledged, acknowledged+1
	for range 2 {
		var n int64
		var err error
		outcome, _ := watched.run(dir, fault{}, func(addr string) {
			client := dialWire(t, addr)
			defer client.conn.Close()
			client.setUp()
			n, err = client.committedCount()
			if err == nil {
				client.commitNumber(test.protocol, n)
				err = client.err
			}
		})
		if err != nil || outcome != "<nil>" {
			return fmt.Errorf("after a restart: %watched; the broker ended with %s", err, outcome)
		}
		if n < atLeast || n > atMost {
			return fmt.Errorf("%d commits are stored, and %d were acknowledged", n, atLeast)
		}
		atLeast, atMost = n+1, n+1
	}
	return nil
}
