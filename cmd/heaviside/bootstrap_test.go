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
	// The first host is away, as after a failover.
	login := []string{"--host", testenv.FreeAddr(t) + "," + db.Host, "--port", strconv.Itoa(db.Port), "--user", db.User, "--password=" + db.Password}
	start := func(t *testing.T, command string, args ...string) *testenv.Process {
		return testenv.Start(t, slices.Concat([]string{command}, login, args)...)
	}
	fails := func(t *testing.T, p *testenv.Process, want string) {
		t.Helper()
		if exit, ok := errors.AsType[*exec.ExitError](p.Wait()); !ok || exit.ExitCode() != 1 || !strings.Contains(p.Stderr(), want) {
			t.Errorf("want status 1 and %q, got %v and %s", want, exit, p.Stderr())
		}
	}

	t.Run("help", func(t *testing.T) {
		for _, args := range [][]string{{"tail", "--help"}, {"help", "tail"}, {"bootstrap", "-h"}} {
			if p := testenv.Start(t, args...); p.Wait() != nil || !strings.Contains(p.Stdout(), "--schema_database NAME") {
				t.Errorf("%v: %s%s", args, p.Stdout(), p.Stderr())
			}
		}
	})
	t.Run("bad input", func(t *testing.T) {
		fails(t, start(t, "tail", "--filter", "include: shop"), "filter: at the end")
		fails(t, start(t, "bootstrap", "--database", "shop", "--table", "gone"), "'shop.gone' doesn't exist")
		fails(t, start(t, "bootstrap", "--database", "shop", "--table", "item", "--where", "price > 1"), "Unknown column 'price'")
	})
	t.Run("no tailer", func(t *testing.T) {
		p := start(t, "bootstrap", "--database", "shop", "--table", "item", "--client_id", "nobody")
		p.WaitLog(t, "No tailer has picked up request 1")
		if err := start(t, "bootstrap", "--abort", "1").Wait(); err != nil {
			t.Error(err)
		}
		fails(t, p, "no such bootstrap request: 1")
	})
	t.Run("with a tailer", func(t *testing.T) {
		listen, maxwells := testenv.FreeAddr(t), testenv.FreeAddr(t)
		_, port, _ := net.SplitHostPort(maxwells)
		tail := start(t, "tail", "--position_file", filepath.Join(t.TempDir(), "position"), "--listen", listen, "--http_port", port, "--daemon")
		tail.WaitLog(t, "daemon is ignored")
		tail.WaitLog(t, "streaming from")

		p := start(t, "bootstrap", "--database", "shop", "--table", "item", "--where", "id > 1", "--comment", "why")
		if err := p.Wait(); err != nil || !strings.Contains(p.Stdout(), "complete: 2 rows were sent") {
			t.Fatalf("%v: %s%s", err, p.Stdout(), p.Stderr())
		}
		tail.WaitLog(t, `"comment":"why","data":{"id":3}}`)
		for url, want := range map[string]string{
			listen + "/readyz": `"ready"`, listen + "/metrics": "heaviside_tailer_rows_total",
			maxwells + "/healthcheck": `"healthy":true`, maxwells + "/metrics": "MaxwellMetrics.row.count",
		} {
			testenv.Eventually(t, func() error { return pageHolds("http://"+url, want) })
		}
		if err := tail.Stop(); err != nil {
			t.Error(err)
		}
	})
}

func pageHolds(url, want string) error {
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
