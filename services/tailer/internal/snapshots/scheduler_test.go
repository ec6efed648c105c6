package snapshots

import (
	"io"
	"maps"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/go-sql-driver/mysql"

	"heaviside/binlog"
	"heaviside/binlog/snapshot"
	"heaviside/internal/progress"
	"heaviside/internal/retry"
	"heaviside/services/tailer/requests"
)

var errAccessDenied = &mysql.MySQLError{Number: 1142, Message: "SELECT command denied"}

// each runs the cases on a fake clock, each with a new fixture.
func each(t *testing.T, cases map[string]func(*fixture)) {
	for name, run := range cases {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) { run(newFixture(t)) })
		})
	}
}

// sendFirstChunk leaves the snapshot of table a under way, with its second chunk read and not sent.
func (f *fixture) sendFirstChunk() {
	f.t.Helper()
	f.must(f.restart(ResumeOptions{}, "a"))
	f.must(f.step())
	f.want("start a#1, a1")
}

func (f *fixture) sendWhole() {
	f.t.Helper()
	f.sendFirstChunk()
	f.runToEnd()
	f.want("a2, a3, whole a#1")
}

// wantAfterRestart restarts with table a in --snapshot, and expects the events up to the end of all jobs.
func (f *fixture) wantAfterRestart(opts ResumeOptions, events string) {
	f.t.Helper()
	f.must(f.restart(opts, "a"))
	f.runToEnd()
	f.want(events)
}

const sentAgain = "start a#2, a1, a2, a3, whole a#2"

func TestRestart(t *testing.T) {
	each(t, map[string]func(*fixture){
		"a job resumes at its cursor": func(f *fixture) {
			f.sendFirstChunk()
			f.wantAfterRestart(ResumeOptions{}, "a2, a3, whole a#1")
		},
		"a job starts again in a new epoch": func(f *fixture) {
			f.sendFirstChunk()
			f.wantAfterRestart(ResumeOptions{NewEpoch: true}, sentAgain)
		},
		"a job starts again under other rules": func(f *fixture) {
			f.sendFirstChunk()
			f.fingerprint = "other"
			f.wantAfterRestart(ResumeOptions{}, sentAgain)
		},
		"a full scan starts again": func(f *fixture) {
			f.sendFirstChunk()
			f.state.Jobs[0].Cursor = snapshot.Cursor{}
			f.wantAfterRestart(ResumeOptions{}, sentAgain)
		},
		"a job whose table has left the list is closed as a part": func(f *fixture) {
			f.sendFirstChunk()
			f.must(f.restart(ResumeOptions{}))
			f.runToEnd()
			f.want("part a#1")
		},
		"a table is sent once": func(f *fixture) {
			f.sendWhole()
			f.wantAfterRestart(ResumeOptions{NewEpoch: true}, "")
		},
		"a table is sent again on demand": func(f *fixture) {
			f.sendWhole()
			f.wantAfterRestart(ResumeOptions{SendAllAgain: true}, sentAgain)
		},
		"a table is sent again under other rules": func(f *fixture) {
			f.sendWhole()
			f.fingerprint = "other"
			f.wantAfterRestart(ResumeOptions{}, sentAgain)
		},
		"a table is sent again when it returns to the list": func(f *fixture) {
			f.sendWhole()
			f.must(f.restart(ResumeOptions{}))
			f.wantAfterRestart(ResumeOptions{}, sentAgain)
		},
		"a table with an unsafe key is sent again once after an upgrade": func(f *fixture) {
			f.sendWhole()
			f.state.KeysChecked = false
			f.unsafeKey = "a"
			f.wantAfterRestart(ResumeOptions{}, sentAgain)
			f.wantAfterRestart(ResumeOptions{}, "")
		},
		"a view or a forbidden table stops the tailer": func(f *fixture) {
			f.view, f.forbidden = "v", "secret"
			for table, cause := range map[string]string{"v": "it is a view", "secret": "it is secret"} {
				err := f.restart(ResumeOptions{}, table)
				if !retry.Permanent(err) || !strings.Contains(err.Error(), cause) {
					f.t.Errorf("%s: got %v", table, err)
				}
				f.want("")
			}
		},
	})
}

func TestDDL(t *testing.T) {
	apply := func(f *fixture, sql string) {
		f.scheduler.QueueRewritten(binlog.Statement{SQL: sql, Database: "shop"})
		f.must(f.scheduler.StartQueued(f.t.Context()))
	}
	each(t, map[string]func(*fixture){
		"a chunk that was read before a TRUNCATE is not sent after it": func(f *fixture) {
			f.sendFirstChunk()
			apply(f, "TRUNCATE a")
			f.runToEnd()
			f.want(sentAgain)
		},
		"a new index sends nothing": func(f *fixture) {
			f.sendWhole()
			apply(f, "CREATE INDEX i ON a (id)")
			f.runToEnd()
			f.want("")
		},
		"a rewritten table goes first, and the job that it interrupts resumes": func(f *fixture) {
			f.sendWhole()
			f.must(f.restart(ResumeOptions{}, "a", "b"))
			f.must(f.step())
			want := map[string]progress.SnapshotState{"shop.a": progress.SnapshotComplete, "shop.b": progress.SnapshotRunning}
			if got := f.scheduler.States(); !maps.Equal(got, want) {
				f.t.Errorf("the states are %v, want %v", got, want)
			}
			apply(f, "TRUNCATE a")
			f.runToEnd()
			f.want("start b#2, b1, start a#3, a1, a2, a3, whole a#3, b2, b3, whole b#2")
		},
	})
}

func TestReadFaults(t *testing.T) {
	each(t, map[string]func(*fixture){
		"locked rows pause the job": func(f *fixture) {
			f.sendFirstChunk()
			f.readErrors = []error{snapshot.ErrBusy}
			f.runToEnd()
			f.want("a2")
			time.Sleep(busyPause)
			f.runToEnd()
			f.want("a3, whole a#1")
		},
		"a cursor that cannot be used starts the job again": func(f *fixture) {
			f.sendFirstChunk()
			f.readErrors = []error{snapshot.ErrRestart}
			f.runToEnd()
			f.want("a2, commit, " + sentAgain)
		},
		"the batch is committed during a slow read": func(f *fixture) {
			f.sendFirstChunk()
			f.readTakes = time.Minute
			f.runToEnd()
			f.want("a2, commit, a3, whole a#1")
		},
		"only a refusal is permanent": func(f *fixture) {
			for fault, permanent := range map[error]bool{
				errAccessDenied: true, io.ErrUnexpectedEOF: false,
				&mysql.MySQLError{Number: 1213}: false, &mysql.MySQLError{Number: 2013}: false, &mysql.MySQLError{Number: 9001}: false,
			} {
				f.must(f.restart(ResumeOptions{}, "a"))
				f.readErrors = []error{fault}
				if err := f.step(); err == nil || retry.Permanent(err) != permanent {
					f.t.Errorf("%v gives %v, and permanent should be %t", fault, err, permanent)
				}
			}
		},
	})
}

func TestRequests(t *testing.T) {
	request := func(f *fixture, id int64, table, where string) {
		f.pending = append(f.pending, requests.Request{ID: id, Database: "shop", Table: table, Where: where})
	}
	each(t, map[string]func(*fixture){
		"requests are served one at a time, and one with a WHERE is a part": func(f *fixture) {
			f.must(f.restart(ResumeOptions{}))
			request(f, 7, "a", "")
			request(f, 8, "b", "id > 0")
			for range 3 {
				f.poll()
				f.poll()
				f.runToEnd()
			}
			f.want("start a#1, a1, a2, a3, whole a#1, request 7 had 3 rows, start b#2, b1, b2, b3, part b#2, request 8 had 3 rows")
		},
		"a request is served once even if the table cannot be written": func(f *fixture) {
			f.tableIsStuck = true
			request(f, 7, "a", "")
			for range 2 {
				f.must(f.restart(ResumeOptions{}))
				f.poll()
				f.runToEnd()
			}
			f.want("start a#1, a1, a2, a3, whole a#1")
		},
		"a request waits for its table's other job": func(f *fixture) {
			f.sendFirstChunk()
			request(f, 7, "a", "")
			f.poll()
			f.runToEnd()
			f.poll()
			f.want("a2, a3, whole a#1, start a#2")
		},
		"a request that is withdrawn ends as a part": func(f *fixture) {
			f.must(f.restart(ResumeOptions{}))
			request(f, 7, "a", "")
			f.poll()
			f.must(f.step())
			f.pending = nil
			f.poll()
			f.runToEnd()
			f.want("start a#1, a1, part a#1")
		},
		"a bad request fails without stopping the stream": func(f *fixture) {
			f.must(f.restart(ResumeOptions{}))
			f.forbidden = "secret"
			f.readErrors = []error{errAccessDenied}
			request(f, 7, "secret", "")
			request(f, 8, "a", "")
			for range 3 {
				f.poll()
				f.runToEnd()
			}
			f.want("request 7 failed, start a#1, part a#1, request 8 failed")
			if !strings.Contains(f.log.String(), "some advice") {
				f.t.Errorf("the refusal was logged without its remedy:\n%s", &f.log)
			}
		},
	})
}
