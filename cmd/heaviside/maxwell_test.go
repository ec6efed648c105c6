package main

import (
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"heaviside/test/testenv"
)

// TestMaxwellCommands runs tail and bootstrap as a Maxwell user would.
func TestMaxwellCommands(t *testing.T) {
	db := testenv.MySQL(t, "--binlog-row-metadata=FULL")
	db.Exec(t, "CREATE DATABASE shop; CREATE TABLE shop.item (id INT PRIMARY KEY); INSERT INTO shop.item VALUES (1), (2), (3)")
	// The first host is unreachable, as after a failover.
	login := []string{
		"--host", testenv.FreeAddr(t) + "," + db.Host, "--port", strconv.Itoa(db.Port),
		"--user", db.User, "--password=" + db.Password,
	}
	start := func(t *testing.T, command string, args ...string) *testenv.Process {
		return testenv.Start(t, slices.Concat([]string{command}, login, args)...)
	}
	expectFailure := func(t *testing.T, process *testenv.Process, want string) {
		t.Helper()
		exit, ok := errors.AsType[*exec.ExitError](process.Wait())
		if !ok || exit.ExitCode() != 1 || !strings.Contains(process.Stderr(), want) {
			t.Errorf("want status 1 and %q, got %v and %s", want, exit, process.Stderr())
		}
	}

	t.Run("help", func(t *testing.T) {
		for _, args := range [][]string{{"tail", "--help"}, {"help", "tail"}, {"bootstrap", "-h"}} {
			process := testenv.Start(t, args...)
			if process.Wait() != nil || !strings.Contains(process.Stdout(), "--schema_database NAME") {
				t.Errorf("%v: %s%s", args, process.Stdout(), process.Stderr())
			}
		}
	})
	t.Run("bad input", func(t *testing.T) {
		expectFailure(t, start(t, "tail", "--filter", "include: shop"), "filter: at the end")
		expectFailure(t, start(t, "bootstrap", "--database", "shop", "--table", "gone"), "'shop.gone' doesn't exist")
		expectFailure(t, start(t, "bootstrap", "--database", "shop", "--table", "item", "--where", "price > 1"), "Unknown column 'price'")
	})
	t.Run("no tailer", func(t *testing.T) {
		process := start(t, "bootstrap", "--database", "shop", "--table", "item", "--client_id", "nobody")
		process.WaitLog(t, "No tailer has picked up request 1")
		if err := start(t, "bootstrap", "--abort", "1").Wait(); err != nil {
			t.Error(err)
		}
		expectFailure(t, process, "no such bootstrap request: 1")
	})
	t.Run("with a tailer", func(t *testing.T) {
		listenAddr := testenv.FreeAddr(t)
		monitorAddr := testenv.FreeAddr(t)
		_, port, _ := net.SplitHostPort(monitorAddr)
		tail := start(t, "tail", "--position_file", filepath.Join(t.TempDir(), "position"),
			"--listen", listenAddr, "--http_port", port, "--daemon")
		tail.WaitLog(t, "daemon is ignored")
		tail.WaitLog(t, "streaming from")

		process := start(t, "bootstrap", "--database", "shop", "--table", "item", "--where", "id > 1", "--comment", "why")
		if err := process.Wait(); err != nil || !strings.Contains(process.Stdout(), "complete: 2 rows were sent") {
			t.Fatalf("%v: %s%s", err, process.Stdout(), process.Stderr())
		}
		tail.WaitLog(t, `"comment":"why","data":{"id":3}}`)
		for url, want := range map[string]string{
			listenAddr + "/readyz": `"ready"`, listenAddr + "/metrics": "heaviside_tailer_rows_total",
			monitorAddr + "/healthcheck": `"healthy":true`, monitorAddr + "/metrics": "MaxwellMetrics.row.count",
		} {
			testenv.Eventually(t, func() error { return responseContains("http://"+url, want) })
		}
		if err := tail.Stop(); err != nil {
			t.Error(err)
		}
	})
}

func responseContains(url, want string) error {
	response, err := http.Get(url)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err == nil && !strings.Contains(string(body), want) {
		return fmt.Errorf("%s lacks %q: %s", url, want, body)
	}
	return err
}
