package upgrade

import (
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"heaviside/test/testenv"
)

// saveInterval is the least time between two saves of a release's position file.
const saveInterval = time.Second

// TestPositionFile upgrades a tailer that writes lines, and keeps its position in the file with the default name.
func TestPositionFile(t *testing.T) {
	t.Parallel()
	for _, producer := range []string{"stdout", "file"} {
		t.Run(producer, func(t *testing.T) {
			t.Parallel()
			forEachRelease(t, func(t *testing.T, release testenv.Release) bool { return upgradeLineProducer(t, release, producer) })
		})
	}
}

// lineTailer is a series of tailer processes that share a state folder, and an output file if they have one.
type lineTailer struct {
	t    *testing.T
	dir  string
	runs []*testenv.Process
}

func (l *lineTailer) start(cmd *exec.Cmd) *testenv.Process {
	cmd.Env = append(cmd.Env, "XDG_STATE_HOME="+l.dir)
	l.runs = append(l.runs, testenv.StartCommand(l.t, cmd))
	return l.runs[len(l.runs)-1]
}

func (l *lineTailer) file() string { return filepath.Join(l.dir, "changes") }

// written returns all that the processes have written, to the file or to standard output.
func (l *lineTailer) written() string {
	data, err := os.ReadFile(l.file())
	if !errors.Is(err, fs.ErrNotExist) {
		must(l.t, err)
	}
	text := string(data)
	for _, run := range l.runs {
		text += run.Stdout()
	}
	return text
}

// savedRows returns how many rows of a partly sent transaction the position file counts as sent.
func (l *lineTailer) savedRows() (rows int) {
	paths, err := filepath.Glob(filepath.Join(l.dir, "heaviside", "*.position"))
	must(l.t, err)
	if len(paths) != 1 {
		l.t.Fatalf("the position files are %q", paths)
	}
	text, err := os.ReadFile(paths[0])
	must(l.t, err)
	var records map[string]json.RawMessage
	must(l.t, json.Unmarshal(text, &records))
	var checkpoint struct{ Partial map[string]map[string]int }
	must(l.t, json.Unmarshal(records[""], &checkpoint))
	for _, tables := range checkpoint.Partial {
		for _, n := range tables {
			rows += n
		}
	}
	return rows
}

// wholeLines returns the complete lines of text. It leaves out an unfinished last line, and
// the leading line break with which a new process ends the unfinished line of the one before.
func wholeLines(text string) []string {
	lines := strings.Split(strings.TrimPrefix(text, "\n"), "\n")
	return lines[:len(lines)-1]
}

func upgradeLineProducer(t *testing.T, release testenv.Release, producer string) bool {
	db := testenv.StartMySQL(t, testenv.MariaDB)
	tailer := &lineTailer{t: t, dir: t.TempDir()}
	args := tailArgs(db, "--producer="+producer)
	if producer == "file" {
		args = append(args, "--output_file", tailer.file())
	}

	w := newWorkload(t, db.DB)
	unlock := w.lockRow()
	old := tailer.start(release.Command(t, args...))
	old.WaitLog(t, snapshotIsStuck)
	w.insert("BEFORE")
	testenv.Eventually(t, func() error { return hasInsert(parseMessages(t, wholeLines(tailer.written())), "BEFORE") })
	old.Signal(syscall.SIGSTOP)
	before := tailer.written()
	w.writeLargeTransaction()
	// Each pause makes the release save its position at its next commit.
	time.Sleep(saveInterval)
	freezeWhen(t, old, func() bool { return len(tailer.written()) > len(before) })
	time.Sleep(saveInterval)
	freezeWhen(t, old, func() bool {
		return tailer.savedRows() > 0 || strings.Count(tailer.written()[len(before):], "\n") >= transactionRows
	})
	old.Kill()
	saved := tailer.savedRows()
	sentByRelease := tailer.written()
	if saved == 0 {
		return false
	}
	unlock()

	// After a crash these producers repeat the lines that follow the saved position, and no others.
	kept := wholeLines(sentByRelease)[:len(wholeLines(before))+saved]
	w.expectInterrupted(parseMessages(t, kept))
	// The second run shows that the current code also finds a position that it has stored itself.
	for _, symbol := range []string{"AFTER", "LAST"} {
		w.insert(symbol)
		upgraded := tailer.start(testenv.Command(t, args...))
		w.expectEachSentOnce(func() parsedMessages {
			return parseMessages(t, slices.Concat(kept, wholeLines(tailer.written()[len(sentByRelease):])))
		})
		must(t, upgraded.Stop())
	}
	return true
}
