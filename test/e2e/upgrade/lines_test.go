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

// saveEvery is the least time between two saves of a release's position file.
const saveEvery = time.Second

// TestPositionFile has the position in the file with the default name.
func TestPositionFile(t *testing.T) {
	t.Parallel()
	for _, producer := range []string{"stdout", "file"} {
		t.Run(producer, func(t *testing.T) {
			t.Parallel()
			forEachRelease(t, func(t *testing.T, release testenv.Release) bool { return upgradeLines(t, release, producer) })
		})
	}
}

// lineTailer is the runs of a tailer that share a state folder, and an output file if they have one.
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

func (l *lineTailer) written() string {
	data, err := os.ReadFile(l.file())
	if !errors.Is(err, fs.ErrNotExist) {
		check(l.t, err)
	}
	text := string(data)
	for _, run := range l.runs {
		text += run.Stdout()
	}
	return text
}

// savedRows is how many rows of a partly sent transaction the position file counts as sent.
func (l *lineTailer) savedRows() (rows int) {
	paths, err := filepath.Glob(filepath.Join(l.dir, "heaviside", "*.position"))
	check(l.t, err)
	if len(paths) != 1 {
		l.t.Fatalf("the position files are %q", paths)
	}
	text, err := os.ReadFile(paths[0])
	check(l.t, err)
	var records map[string]json.RawMessage
	check(l.t, json.Unmarshal(text, &records))
	var checkpoint struct{ Partial map[string]map[string]int }
	check(l.t, json.Unmarshal(records[""], &checkpoint))
	for _, tables := range checkpoint.Partial {
		for _, n := range tables {
			rows += n
		}
	}
	return rows
}

// wholeLines leaves out a last line that has no end yet, and the line break with which a run ends such a line.
func wholeLines(text string) []string {
	lines := strings.Split(strings.TrimPrefix(text, "\n"), "\n")
	return lines[:len(lines)-1]
}

func upgradeLines(t *testing.T, release testenv.Release, producer string) bool {
	db, tailer := testenv.StartMySQL(t, testenv.MariaDB), &lineTailer{t: t, dir: t.TempDir()}
	args := tailArgs(db, "--producer="+producer)
	if producer == "file" {
		args = append(args, "--output_file", tailer.file())
	}

	w := newWorkload(t, db.DB)
	unlock := w.lockRow()
	old := tailer.start(release.Command(t, args...))
	old.WaitLog(t, snapshotIsStuck)
	w.insert("BEFORE")
	testenv.Eventually(t, func() error { return hasInsert(parseOutput(t, wholeLines(tailer.written())), "BEFORE") })
	old.Signal(syscall.SIGSTOP)
	before := tailer.written()
	w.writeLargeTransaction()
	// Each pause makes the release save its position at its next commit.
	time.Sleep(saveEvery)
	freezeWhen(t, old, func() bool { return len(tailer.written()) > len(before) })
	time.Sleep(saveEvery)
	freezeWhen(t, old, func() bool {
		return tailer.savedRows() > 0 || strings.Count(tailer.written()[len(before):], "\n") >= transactionRows
	})
	old.Kill()
	saved, released := tailer.savedRows(), tailer.written()
	if saved == 0 {
		return false
	}
	unlock()

	// After a crash these producers repeat the lines that follow the saved position, and no others.
	kept := wholeLines(released)[:len(wholeLines(before))+saved]
	w.expectInterrupted(parseOutput(t, kept))
	// The second run shows that the position is still found once this code has stored it.
	for _, symbol := range []string{"AFTER", "LAST"} {
		w.insert(symbol)
		upgraded := tailer.start(testenv.Command(t, args...))
		w.awaitEachOnce(func() output {
			return parseOutput(t, slices.Concat(kept, wholeLines(tailer.written()[len(released):])))
		})
		check(t, upgraded.Stop())
	}
	return true
}
