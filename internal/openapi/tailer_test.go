package openapi_test

import (
	"bytes"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"heaviside/test/testenv"
)

// The test runs one `heaviside tail` with both of its ports, and gives it commands by HTTP and from the command line.
func TestTailersRepliesFitTheDocument(t *testing.T) {
	t.Parallel()
	db := testenv.StartMySQL(t, testenv.MariaDB, "--binlog-row-metadata=FULL")
	db.Exec(t, "CREATE DATABASE shop; CREATE TABLE shop.item (id INT PRIMARY KEY); CREATE TABLE shop.big LIKE shop.item")
	db.Exec(t, "USE shop; INSERT INTO big SELECT seq FROM seq_1_to_5000")
	folder, addr, maxwellsPort := t.TempDir(), testenv.FreeAddr(t), strconv.Itoa(testenv.FreePort(t))
	config := filepath.Join(folder, "config.properties")
	properties := []string{
		"host=" + db.Addr(), "user=" + db.User, "password=" + db.Password, "position_file=" + filepath.Join(folder, "position"),
		"listen=" + addr, "token=" + token, "http_config=true", "http_port=" + maxwellsPort, "http_path_prefix=/mx",
		"snapshot=shop.item", "snapshot_rate=10",
	}
	if err := os.WriteFile(config, []byte(strings.Join(properties, "\r\n")), 0o600); err != nil {
		t.Fatal(err)
	}
	testenv.Start(t, "tail", "--config", config).WaitLog(t, "streaming from")
	c := clientOf(t, addr)

	tryCommands(c)
	tryConfig(c)
	for _, line := range []string{"GET /status", "GET /healthz", "GET /readyz", "GET /metrics", "GET /openapi.json"} {
		c.expect(http.StatusOK, line)
	}
	c.wantEveryOperationTried()
	tryQueries(c)
	tryMaxwellsPort(c, "http://"+net.JoinHostPort("127.0.0.1", maxwellsPort)+"/mx/config")
	tryCommandLine(t, config)
}

func (c *client) expectBody(status int, line, text string) {
	c.t.Helper()
	if _, body := c.expect(status, line); !bytes.Contains(body, []byte(text)) {
		c.t.Errorf("%.100s answered %.300s, which lacks %s", line, body, text)
	}
}

func tryCommands(c *client) {
	for _, line := range []string{"POST /snapshots/shop.big", "DELETE /snapshots/shop.*", "POST /resync", "POST /pause"} {
		c.expectBody(http.StatusOK, line, `"result":"done"`)
	}
	c.await("GET /status", `"paused":true`)
	c.expect(http.StatusOK, "GET /readyz")
	c.expectBody(http.StatusAccepted, "POST /snapshots/shop.item", `"result":"stored"`)
	c.expectBody(http.StatusOK, "POST /withdraw", "withdrawn: snapshot shop.item")
	c.expect(http.StatusOK, "POST /resume")
	c.expectBody(http.StatusConflict, "POST /snapshots/typo.*", "typo.* matches no table")
	c.expectBody(http.StatusBadRequest, "POST /snapshots/shop", "database.table")
	for _, line := range []string{
		"POST /pause", "POST /resume", "POST /resync", "POST /snapshots/shop.big", "DELETE /snapshots/shop.big", `PUT /config {"filter":""}`,
		"POST /withdraw",
	} {
		c.expect(http.StatusUnauthorized, line, "Authorization", "Bearer wrong")
		c.expect(http.StatusForbidden, line, "Sec-Fetch-Site", "cross-site")
	}
}

func tryConfig(c *client) {
	const rules = `{"filter":"exclude: *.*, include: shop.item"}`
	c.expectBody(http.StatusOK, "GET /config", `{"filter":null}`)
	c.expectBody(http.StatusOK, `POST /config {"filter":"exclude: *.*\n  include: shop.item","other":1}`, rules)
	c.expectBody(http.StatusOK, `PATCH /config {"filter":null}`, rules)
	c.expectBody(http.StatusOK, `PUT /config {}`, rules)
	c.expectBody(http.StatusBadRequest, `PUT /config {"filter":`, `{"error":{"code":400,"message":"error processing body: `)
	c.expectBody(http.StatusBadRequest, `PUT /config {"filters":"exclude: *.*"}`, "it has no field")
	c.expectBody(http.StatusBadRequest, `PUT /config {"filter":"keep: it"}`, `{"error":{"code":400,"message":"invalid filter: `)
	c.expectBody(http.StatusBadRequest, `PUT /config {"filter":"exclude: shop.item"}`, "invalid filter: --snapshot names shop.item")
	c.expectBody(http.StatusBadRequest, `PUT /config {"filter":"`+strings.Repeat("exclude: a.b, ", 20_000)+`"}`, "over the limit")
	c.expect(http.StatusRequestEntityTooLarge, `PUT /config {"filter":"`+strings.Repeat(" ", 1<<20)+`"}`)
	c.expectBody(http.StatusOK, "GET /config", rules)
}

func tryMaxwellsPort(c *client, url string) {
	for authorization, want := range map[string]string{"": "needs the service's token", "Bearer " + token: `{"filter":null}`} {
		request, err := http.NewRequestWithContext(c.t.Context(), http.MethodPatch, url, strings.NewReader(`{"filter":""}`))
		c.must(err)
		request.Header.Set("Authorization", authorization)
		response, err := http.DefaultClient.Do(request)
		c.must(err)
		body, err := io.ReadAll(response.Body)
		c.must(err)
		c.must(response.Body.Close())
		if !bytes.Contains(body, []byte(want)) {
			c.t.Errorf("Maxwell's port answered %s, which lacks %s", body, want)
		}
	}
}

func tryCommandLine(t *testing.T, config string) {
	for _, step := range []struct {
		line, want string
		fails      bool
	}{
		{line: "snapshot shop.big shop.item", want: "done: a snapshot is queued for shop.big, shop.item"},
		{line: "cancel shop.big", want: "done: the snapshot is cancelled"},
		{line: "cancel shop.big", want: "refused: shop.big names no table", fails: true},
		{line: "pause", want: "done: the tailer is paused"},
		{line: "resync", want: "stored: the tailer is paused"},
		{line: "withdraw", want: "done: withdrawn: resync"},
		{line: "withdraw", want: "refused: no command is waiting", fails: true},
		{line: "resume", want: "done: "},
		{line: "snapshot", want: "name at least one table", fails: true},
		{line: "pause shop.big", want: "belongs to no flag", fails: true},
		{line: "pause --wait soon", want: "whole number of seconds", fails: true},
		{line: "pause --replay", want: "takes no commands", fails: true},
		{line: "pause --position_file " + config + ".typo", want: "has no position", fails: true},
	} {
		output, err := testenv.Command(t, slices.Concat(strings.Fields(step.line), []string{"--config", config})...).CombinedOutput()
		if (err != nil) != step.fails || !bytes.Contains(output, []byte(step.want)) {
			t.Errorf("heaviside %s: got %v, %s; want %q", step.line, err, output, step.want)
		}
	}
}
