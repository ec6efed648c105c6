package main

import (
	"database/sql"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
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

// machine is a data folder and the ports of the `up` that uses it.
type machine struct {
	dir, addr, kafkaPort string
}

func newMachine(t *testing.T) machine {
	t.Helper()
	return machine{filepath.Join(t.TempDir(), "my data"), testenv.FreeAddr(t), strconv.Itoa(testenv.FreePort(t))}
}

func (m machine) launch(t *testing.T, args ...string) *testenv.Process {
	t.Helper()
	cmd := testenv.Command(t, append([]string{"up", "--data-dir", m.dir, "--listen", m.addr, "--kafka-port", m.kafkaPort}, args...)...)
	cmd.Env = append(cmd.Env, "PATH="+filepath.Dir(testenv.MySQL84.Program(t).Path))
	return testenv.StartCommand(t, cmd)
}

func (m machine) up(t *testing.T, args ...string) *testenv.Process {
	t.Helper()
	p := m.launch(t, args...)
	p.WaitLog(t, "curl http://"+m.addr+"/currencies")
	return p
}

func (m machine) call(method, path string) (string, error) {
	request, err := http.NewRequest(method, "http://"+m.addr+path, nil)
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

func (m machine) post(t *testing.T, path string) {
	t.Helper()
	if _, err := m.call(http.MethodPost, path); err != nil {
		t.Fatal(err)
	}
}

func (m machine) waitRates(t *testing.T, want string) {
	t.Helper()
	testenv.Eventually(t, func() error {
		got, err := m.call(http.MethodGet, "/currencies")
		if err == nil && got != want {
			err = fmt.Errorf("the rates are %s, want %s", got, want)
		}
		return err
	})
}

// mysqlLogin reads the option file that `up` tells its user about.
func (m machine) mysqlLogin(t *testing.T) (addr, password string) {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(m.dir, "mysql", "client.cnf"))
	found := regexp.MustCompile(`port=(\d+)\npassword=(\w+)`).FindStringSubmatch(string(text))
	if found == nil {
		t.Fatalf("client.cnf has no login (%v)", err)
	}
	return "127.0.0.1:" + found[1], found[2]
}

func (m machine) openMySQL(t *testing.T, login string) *sql.DB {
	t.Helper()
	addr, _ := m.mysqlLogin(t)
	db, err := sql.Open("mysql", login+"@tcp("+addr+")/")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = db.Close() })
	return db
}

func expectUpRefusal(t *testing.T, p *testenv.Process, texts ...string) {
	t.Helper()
	err := p.Wait()
	for _, text := range texts {
		if err == nil || !strings.Contains(p.Stderr(), text) {
			t.Errorf("got %v and %q, want a failure with %q", err, p.Stderr(), text)
		}
	}
}

// TestUp follows one data folder through its life, since making one is slow.
func TestUp(t *testing.T) {
	t.Parallel()
	m := newMachine(t)
	p := m.launch(t)
	testenv.Eventually(t, func() error {
		_, err := os.Stat(filepath.Join(m.dir, "mysql", "draft", "ibdata1"))
		return err
	})
	p.Kill() // in the middle of MySQL's first start

	p = m.up(t)
	m.waitRates(t, `{}`)
	m.post(t, "/update/EUR/803")
	m.waitRates(t, `{"EUR":0.803}`)
	p.WaitLog(t, "Currencies now: {EUR=0.803}")
	m.post(t, "/delete/EUR")
	m.waitRates(t, `{}`)
	m.post(t, "/update/GBP/782")
	m.post(t, "/update/USD/1000")
	m.waitRates(t, `{"GBP":0.782,"USD":1}`)

	other := newMachine(t)
	expectUpRefusal(t, machine{m.dir, other.addr, other.kafkaPort}.launch(t), m.dir, "in use", "--data-dir")
	expectUpRefusal(t, machine{other.dir, m.addr, other.kafkaPort}.launch(t), m.addr, "in use", "--listen")
	expectUpRefusal(t, machine{other.dir, other.addr, m.kafkaPort}.launch(t), m.kafkaPort, "in use", "--kafka-port")
	for _, user := range []string{"root", "heaviside", "anyone"} {
		if err := m.openMySQL(t, user).Ping(); !binlog.Denied(err) {
			t.Errorf("%s with no password: got %v, want access denied", user, err)
		}
	}

	interruptUp(t, m, p)
	p = m.up(t)
	if got, err := m.call(http.MethodGet, "/currencies"); got != `{"GBP":0.782,"USD":1}` {
		t.Errorf("after a restart the rates are %s (%v)", got, err)
	}

	killUpUnderLoad(t, m, p)
	m.up(t)
	expectUpMatchesTable(t, m)
}

func interruptUp(t *testing.T, m machine, p *testenv.Process) {
	t.Helper()
	p.Signal(os.Interrupt)
	if err := p.Wait(); err != nil {
		t.Errorf("after Ctrl-C: %v", err)
	}
	addr, password := m.mysqlLogin(t)
	if conn, err := net.Dial("tcp", addr); !errors.Is(err, syscall.ECONNREFUSED) {
		t.Errorf("MySQL outlived Ctrl-C: %v, %v", conn, err)
	}
	if log, err := os.ReadFile(filepath.Join(m.dir, "mysql", "server.log")); !strings.Contains(string(log), "Shutdown complete") {
		t.Errorf("MySQL did not stop cleanly (%v):\n%s", err, log)
	}
	if output := p.Stdout() + p.Stderr(); strings.Contains(output, password) || !strings.Contains(output, "client.cnf") {
		t.Errorf("the output must name the option file and not the password:\n%s", output)
	}
}

func killUpUnderLoad(t *testing.T, m machine, p *testenv.Process) {
	t.Helper()
	var writers sync.WaitGroup
	for writer := range 3 {
		writers.Go(func() {
			for i := 1; !p.Exited(); i++ {
				_, _ = m.call(http.MethodPost, fmt.Sprintf("/update/W%dN%d/%d000", writer, i, i)) // fails once `up` is killed
			}
		})
	}
	defer writers.Wait()
	defer p.Kill()
	testenv.Eventually(t, func() error {
		_, err := m.call(http.MethodGet, "/currencies/W0N20")
		return err
	})
}

// expectUpMatchesTable checks the cache against the table, and that each insert is on the topic once.
func expectUpMatchesTable(t *testing.T, m machine) {
	t.Helper()
	_, password := m.mysqlLogin(t)
	db := m.openMySQL(t, "heaviside:"+password)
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
	m.waitRates(t, want)

	printer := testenv.Start(t, "print", "maxwell", "--exit", "--kafka", "127.0.0.1:"+m.kafkaPort)
	if err := printer.Wait(); err != nil {
		t.Fatal(err)
	}
	if inserts := strings.Count(printer.Stdout(), `"type":"insert"`); inserts != rows+1 { // EUR came and went
		t.Errorf("the topic has %d inserts for %d rows:\n%s", inserts, rows, printer.Stdout())
	}
}

func TestUpOnAnExistingMariaDB(t *testing.T) {
	t.Parallel()
	db := testenv.StartMySQL(t, testenv.MariaDB)
	db.Exec(t, `CREATE DATABASE shop; CREATE TABLE shop.currency (symbol VARCHAR(3) PRIMARY KEY, rate INT);
		INSERT INTO shop.currency VALUES ('CHF', 950)`)
	m := newMachine(t)
	m.up(t, "--mysql", db.DSN("shop"))
	db.Exec(t, "CREATE DATABASE other; CREATE TABLE other.large SELECT REPEAT('x', 2000000) AS v") // none of its business
	m.post(t, "/update/EUR/803")
	m.waitRates(t, `{"CHF":0.95,"EUR":0.803}`)
}
