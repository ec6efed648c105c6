package snapshots

import (
	"strings"
	"testing"
	"time"

	"heaviside/binlog"
	"heaviside/internal/progress"
)

func (f *fixture) sendWithCascades() {
	f.t.Helper()
	f.cascading = "a"
	f.must(f.restart(ResumeOptions{}, "a"))
	f.runToEnd()
	f.want("start a#1, a1, a2, a3, whole a#1")
}

func (f *fixture) interrupt() {
	f.t.Helper()
	f.must(f.scheduler.Interrupt(f.t.Context(), shop("a"), "a test"))
}

func TestCascadesThatAreNotSent(t *testing.T) {
	each(t, map[string]func(*fixture){
		"the start marker comes at once, and the rows when the keys are loaded": func(f *fixture) {
			f.sendWithCascades()
			f.keysAreLoading = true
			f.interrupt()
			f.runToEnd()
			f.want("start a#2")
			f.keysAreLoading = false
			f.runToEnd()
			f.want("a1, a2, a3, whole a#2")
		},
		"a running snapshot starts again, also after a crash": func(f *fixture) {
			f.must(f.restart(ResumeOptions{}, "a"))
			f.sendRow()
			f.interrupt()
			f.must(f.restart(ResumeOptions{}, "a"))
			f.runToEnd()
			f.want("start a#1, a1, start a#2, a1, a2, a3, whole a#2")
		},
		"the stream waits only so long for a snapshot, and not again at once": func(f *fixture) {
			f.must(f.restart(ResumeOptions{}, "a"))
			wantWait := func(want time.Duration) {
				began := time.Now()
				finished, err := f.scheduler.FinishIfStarved(f.t.Context(), shop("a"))
				if waited := time.Since(began); finished || err != nil || waited != want {
					f.t.Fatalf("got %t, %v after %v of the fake clock; want a wait of %v", finished, err, waited, want)
				}
				f.interrupt()
			}
			for range maxInterruptions {
				f.sendRow()
				wantWait(0)
			}
			f.runToEnd()
			wantWait(maxStreamWait)
			f.runToEnd()
			wantWait(0)
			if !strings.Contains(f.log.String(), "cascades keep interrupting it") {
				f.t.Errorf("the log is:\n%s", &f.log)
			}
		},
		"a cancelled table is left alone": func(f *fixture) {
			f.must(f.restart(ResumeOptions{}, "a"))
			_, err := f.scheduler.Cancel(f.t.Context(), shop("a"))
			f.must(err)
			f.interrupt()
			f.runToEnd()
			f.want("start a#1, part a#1")
		},
		"only a key's column loses rows, and only during a snapshot": func(f *fixture) {
			f.must(f.restart(ResumeOptions{}, "a"))
			f.sendRow()
			f.must(f.restart(ResumeOptions{}, "a"))
			wouldLose := func(column string) bool { return f.scheduler.WouldLoseRows(shop("a"), column) }
			if !wouldLose("ID") || wouldLose("other") {
				f.t.Error("wrong about a snapshot that is about to resume")
			}
			f.runToEnd()
			if wouldLose("id") {
				f.t.Error("wrong about a snapshot that has ended")
			}
		},
		"a table is not complete until they are followed, and is then sent again": func(f *fixture) {
			f.unfollowed = map[binlog.TableName]string{shop("a"): "a missing grant"}
			f.sendWithCascades()
			f.wantReported(progress.NoSnapshot)
			f.must(f.restart(ResumeOptions{}, "a"))
			f.wantReported(progress.NoSnapshot)
			f.unfollowed = nil
			f.must(f.restart(ResumeOptions{}, "a"))
			f.runToEnd()
			f.want(sentAgain)
			f.wantReported(progress.SnapshotComplete)
		},
		"a snapshot that an earlier release began starts again": func(f *fixture) {
			f.cascading = "a"
			f.must(f.restart(ResumeOptions{}, "a"))
			f.sendRow()
			f.state.CascadesChecked = false
			f.must(f.restart(ResumeOptions{}, "a"))
			f.runToEnd()
			f.want("start a#1, a1, " + sentAgain)
		},
	})
}
