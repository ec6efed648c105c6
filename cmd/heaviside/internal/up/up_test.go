package up

import (
	"database/sql"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"

	"heaviside/binlog"
	"heaviside/test/testenv"
)

// instance is the data folder and the ports of one `heaviside up`. They stay the same when it is restarted.
type instance struct {
	dir, addr, kafkaPort string
}

func newInstance(t *testing.T) instance {
	t.Helper()
	return instance{
		dir:       filepath.Join(t.TempDir(), "my data"),
		addr:      testenv.FreeAddr(t),
		kafkaPort: strconv.Itoa(testenv.FreePort(t)),
	}
}

func (inst instance) command(t *testing.T, args ...string) *exec.Cmd {
	t.Helper()
	upArgs := []string{"up", "--data-dir", inst.dir, "--listen", inst.addr, "--kafka-port", inst.kafkaPort}
	return testenv.Command(t, append(upArgs, args...)...)
}

// launch starts `heaviside up`, and does not wait for it to be ready.
func (inst instance) launch(t *testing.T, args ...string) *testenv.Process {
	t.Helper()
	cmd := inst.command(t, args...)
	cmd.Env = append(cmd.Env, "PATH="+filepath.Dir(testenv.MySQL84.Program(t).Path))
	return testenv.StartCommand(t, cmd)
}

func (inst instance) startReady(t *testing.T, args ...string) *testenv.Process {
	t.Helper()
	process := inst.launch(t, args...)
	process.WaitLog(t, "curl http://"+inst.addr+"/currencies")
	return process
}

func (inst instance) call(method, path string) (string, error) {
	return inst.callWith(method, path, "")
}

func (inst instance) callWith(method, path, message string) (string, error) {
	request, err := http.NewRequest(method, "http://"+inst.addr+path, strings.NewReader(message))
	if err != nil {
		return "", err
	}
	request.Close = true
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if response.StatusCode != http.StatusOK {
		err = fmt.Errorf("%s %s: %s %s", method, path, response.Status, body)
	}
	return strings.TrimSpace(string(body)), err
}

func (inst instance) post(t *testing.T, path string) {
	t.Helper()
	inst.send(t, path, "")
}

// send posts a message, and returns the reply.
func (inst instance) send(t *testing.T, path, message string) string {
	t.Helper()
	reply, err := inst.callWith(http.MethodPost, path, message)
	if err != nil {
		t.Fatal(err)
	}
	return reply
}

func (inst instance) waitRates(t *testing.T, want string) {
	t.Helper()
	testenv.Eventually(t, func() error {
		got, err := inst.call(http.MethodGet, "/currencies")
		if err == nil && got != want {
			err = fmt.Errorf("the rates are %s, want %s", got, want)
		}
		return err
	})
}

// mysqlLogin reads the option file that `up` tells its user about.
func (inst instance) mysqlLogin(t *testing.T) (addr, password string) {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(inst.dir, "mysql", "client.cnf"))
	found := regexp.MustCompile(`port=(\d+)\npassword=(\w+)`).FindStringSubmatch(string(text))
	if found == nil {
		t.Fatalf("client.cnf has no login (%v)", err)
	}
	return "127.0.0.1:" + found[1], found[2]
}

func (inst instance) openMySQL(t *testing.T, login string) *sql.DB {
	t.Helper()
	addr, _ := inst.mysqlLogin(t)
	db, err := sql.Open("mysql", login+"@tcp("+addr+")/")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = db.Close() })
	return db
}

func expectStartFailure(t *testing.T, process *testenv.Process, texts ...string) {
	t.Helper()
	err := process.Wait()
	for _, text := range texts {
		if err == nil || !strings.Contains(process.Stderr(), text) {
			t.Errorf("got %v and %q, want a failure with %q", err, process.Stderr(), text)
		}
	}
}

// TestUp uses one data folder for all its steps, since initializing MySQL in a new one is slow.
func TestUp(t *testing.T) {
	t.Parallel()
	inst := newInstance(t)
	process := inst.launch(t)
	testenv.Eventually(t, func() error {
		_, err := os.Stat(filepath.Join(inst.dir, "mysql", "draft", "ibdata1"))
		return err
	})
	process.Kill() // MySQL is still initializing its data folder.

	process = inst.startReady(t)
	inst.waitRates(t, `{}`)
	inst.post(t, "/update/EUR/803")
	inst.waitRates(t, `{"EUR":0.803}`)
	process.WaitLog(t, "Currencies now: {EUR=0.803}")
	inst.post(t, "/delete/EUR")
	inst.waitRates(t, `{}`)
	inst.post(t, "/update/GBP/782")
	inst.post(t, "/update/USD/1000")
	inst.waitRates(t, `{"GBP":0.782,"USD":1}`)

	// A second instance must not start with the same folder, or with either of the same ports.
	other := newInstance(t)
	expectStartFailure(t, instance{inst.dir, other.addr, other.kafkaPort}.launch(t), inst.dir, "in use", "--data-dir")
	expectStartFailure(t, instance{other.dir, inst.addr, other.kafkaPort}.launch(t), inst.addr, "in use", "--listen")
	expectStartFailure(t, instance{other.dir, other.addr, inst.kafkaPort}.launch(t), inst.kafkaPort, "in use", "--kafka-port")
	for _, user := range []string{"root", "heaviside", "anyone"} {
		if err := inst.openMySQL(t, user).Ping(); !binlog.Denied(err) {
			t.Errorf("%s with no password: got %v, want access denied", user, err)
		}
	}

	interruptUp(t, inst, process)
	process = inst.startReady(t)
	if got, err := inst.call(http.MethodGet, "/currencies"); got != `{"GBP":0.782,"USD":1}` {
		t.Errorf("after a restart the rates are %s (%v)", got, err)
	}

	killUpUnderLoad(t, inst, process)
	inst.startReady(t)
	expectUpMatchesTable(t, inst)
}

func interruptUp(t *testing.T, inst instance, process *testenv.Process) {
	t.Helper()
	process.Signal(os.Interrupt)
	if err := process.Wait(); err != nil {
		t.Errorf("after Ctrl-C: %v", err)
	}
	addr, password := inst.mysqlLogin(t)
	if conn, err := net.Dial("tcp", addr); !errors.Is(err, syscall.ECONNREFUSED) {
		t.Errorf("MySQL outlived Ctrl-C: %v, %v", conn, err)
	}
	log, err := os.ReadFile(filepath.Join(inst.dir, "mysql", "server.log"))
	if !strings.Contains(string(log), "Shutdown complete") {
		t.Errorf("MySQL did not stop cleanly (%v):\n%s", err, log)
	}
	if output := process.Stdout() + process.Stderr(); strings.Contains(output, password) || !strings.Contains(output, "client.cnf") {
		t.Errorf("the output must name the option file and not the password:\n%s", output)
	}
}

func killUpUnderLoad(t *testing.T, inst instance, process *testenv.Process) {
	t.Helper()
	var writers sync.WaitGroup
	for writer := range 3 {
		writers.Go(func() {
			for i := 1; !process.Exited(); i++ {
				_, _ = inst.call(http.MethodPost, fmt.Sprintf("/update/W%dN%d/%d000", writer, i, i)) // This fails once `up` is killed.
			}
		})
	}
	defer writers.Wait()
	defer process.Kill()
	testenv.Eventually(t, func() error {
		_, err := inst.call(http.MethodGet, "/currencies/W0N20")
		return err
	})
}

// expectUpMatchesTable checks the cache against the table, and that each insert is on the topic once.
func expectUpMatchesTable(t *testing.T, inst instance) {
	t.Helper()
	_, password := inst.mysqlLogin(t)
	db := inst.openMySQL(t, "heaviside:"+password)
	if _, err := db.Exec("UPDATE cdc.currency SET rate = 5000 WHERE symbol = 'gbp'"); err != nil {
		t.Fatal(err)
	}
	var want string
	var rows int
	err := db.QueryRow(`SELECT /*+ SET_VAR(group_concat_max_len = 10000000) */
		CONCAT('{', GROUP_CONCAT('"', symbol, '":', rate DIV 1000 ORDER BY symbol), '}'), COUNT(*) FROM cdc.currency`).Scan(&want, &rows)
	if err != nil {
		t.Fatal(err)
	}
	inst.waitRates(t, want)

	printer := testenv.Start(t, "print", "maxwell", "--exit", "--kafka", "127.0.0.1:"+inst.kafkaPort)
	if err := printer.Wait(); err != nil {
		t.Fatal(err)
	}
	if inserts := strings.Count(printer.Stdout(), `"type":"insert"`); inserts != rows+1 { // EUR was inserted and then deleted.
		t.Errorf("the topic has %d inserts for %d rows:\n%s", inserts, rows, printer.Stdout())
	}
}

func TestUpOnAnExistingMariaDB(t *testing.T) {
	t.Parallel()
	db := testenv.StartMySQL(t, testenv.MariaDB)
	db.Exec(t, `CREATE DATABASE shop; CREATE TABLE shop.currency (symbol VARCHAR(3) PRIMARY KEY, rate INT);
		INSERT INTO shop.currency VALUES ('CHF', 950)`)
	inst := newInstance(t)
	blockList := filepath.Join(t.TempDir(), "blocked.txt")
	if err := os.WriteFile(blockList, []byte("brand x\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	process := inst.startReady(t, "--mysql", db.DSN("shop"),
		"--block-list", blockList, "--unwanted", "very", "--prefix", "shop-", "--rename", "outputtopic=filtered")
	db.Exec(t, "CREATE DATABASE other; CREATE TABLE other.large SELECT REPEAT('x', 2000000) AS v") // `up` must ignore other databases.
	inst.post(t, "/update/EUR/803")
	inst.waitRates(t, `{"CHF":0.95,"EUR":0.803}`)

	if reply := inst.send(t, "/api/reviews/send", `{"text":"I love Brand X"}`); !strings.Contains(reply, "inappropriate language: brand x") {
		t.Errorf("--block-list has no effect: the reply is %s", reply)
	}
	process.WaitLog(t, "topic=shop-rejected-reviews-topic key=")
	if strings.Contains(process.Stderr(), "I love") {
		t.Error("the log shows a rejected review's words")
	}
	inst.send(t, "/api/messages/send", "hello very wide world")
	process.WaitLog(t, `topic=filtered text="hello wide world"`)
}

func TestUpRefusesWrongTextSettingsBeforeItStartsAServer(t *testing.T) {
	t.Parallel()
	inst := newInstance(t)
	for flag, want := range map[string]string{
		"--block-list=missing.txt":      "--block-list missing.txt",
		"--expression=price >":          "unexpected token",
		"--rename=outputtopic=currency": "the rates use that topic",
	} {
		expectStartFailure(t, inst.launch(t, flag), want)
		if _, err := os.Stat(inst.dir); !errors.Is(err, os.ErrNotExist) {
			t.Fatalf("with %s the data folder was made (%v)", flag, err)
		}
	}
}
