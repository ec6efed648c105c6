package binlog

import (
	"slices"
	"testing"

	"heaviside/internal/retry"
	"heaviside/test/testenv"
)

func TestFailoverGroupWithoutItsPrimary(t *testing.T) {
	t.Parallel()
	primary := testenv.StartMySQL(t, testenv.MariaDB)
	replica := testenv.StartMySQL(t, testenv.MariaDB, "--skip-log-bin", "--read-only")
	connect := func(addrs ...string) *Server {
		t.Helper()
		server, err := Connect(t.Context(), Source{Addrs: addrs, User: primary.User, Password: primary.Password})
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(server.Close)
		return server
	}
	if err := connect(replica.Addr()).Require(t.Context(), Needs{}); !retry.Permanent(err) {
		t.Errorf("a lone server with no binlog: got %v, want a permanent error", err)
	}

	primary.Kill()
	server := connect(replica.Addr(), primary.Addr())
	if !server.ReadOnly || !slices.Equal(server.Unreachable, []string{primary.Addr()}) || !server.Stranded(t.Context()) {
		t.Errorf("the replica is not stranded: read-only %t, unreachable %v", server.ReadOnly, server.Unreachable)
	}
	if err := server.Require(t.Context(), Needs{}); err == nil || retry.Permanent(err) {
		t.Errorf("a group's replica with no binlog: got %v, want a transient error", err)
	}
	replica.Exec(t, "SET GLOBAL read_only = OFF")
	if server.Stranded(t.Context()) {
		t.Error("a promoted replica is stranded")
	}
	replica.Exec(t, "SET GLOBAL read_only = ON")
	primary.Start(t)
	if server.Stranded(t.Context()) {
		t.Error("a replica is stranded though its primary answers")
	}
}
