package tailer_test

import (
	"fmt"
	"path/filepath"
	"testing"

	"heaviside/test/testenv"
	"heaviside/test/testenv/tcpproxy"
)

func TestDefaultPositionFile(t *testing.T) {
	for _, flavor := range testenv.Flavors() {
		t.Run(flavor.String(), func(t *testing.T) {
			state := t.TempDir()
			t.Setenv("XDG_STATE_HOME", state)
			first, second := newRig(t, startServer(t, flavor)), newRig(t, startServer(t, flavor, "--server-id=77"))
			second.cfg.ClientID, second.cfg.PositionFile = first.cfg.ClientID, ""
			resumes := func(r *rig) {
				t.Helper()
				r.sentinels++
				missed := fmt.Sprintf(`insert fence {"n":%d} commit`, r.sentinels)
				r.exec(fmt.Sprintf("INSERT INTO fence VALUES (%d)", r.sentinels))
				r.start()
				r.want(missed)
				r.must(r.stop())
			}

			// Format version 1 has one file for each client id.
			first.cfg.PositionFile = filepath.Join(state, "heaviside", first.cfg.ClientID+".position")
			first.start()
			first.must(first.stop())
			first.cfg.PositionFile = ""

			second.start()
			second.want()
			resumes(first)
			second.must(second.stop())
			resumes(second)

			// Another spelling of the address finds the same position.
			first.cfg.Source.Addrs = []string{fmt.Sprint("localhost:", first.db.Port)}
			resumes(first)

			// A server that was replaced at its address is no second server.
			path := tcpproxy.New(t, first.db.Addr())
			first.cfg.Source.Addrs = []string{path.Addr}
			resumes(first)
			path.Redirect(second.db.Addr())
			first.launch()
			first.wantStop("is not this server's")
		})
	}
}

func TestPositionFileOfAnotherMariaDBWithTheSameServerID(t *testing.T) {
	t.Setenv("XDG_STATE_HOME", t.TempDir())
	first, second := newRig(t, startServer(t, testenv.MariaDB)), newRig(t, startServer(t, testenv.MariaDB))
	second.cfg.ClientID, first.cfg.PositionFile, second.cfg.PositionFile = first.cfg.ClientID, "", ""
	first.exec("FLUSH BINARY LOGS")
	first.start()
	first.must(first.stop())
	first.exec("INSERT INTO fence VALUES (-1)")

	for n := range 10 { // the second server gives out the GTID of the first one's position
		second.exec(fmt.Sprintf("INSERT INTO fence VALUES (%d)", -n))
	}
	second.start()
	second.want()
	first.start()
	first.want(`insert fence {"n":-1} commit`)
}
