package main

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"heaviside/test/testenv"
)

var diskRounds = flag.Int("disk-rounds", 0, "rounds to add to the tests of a full disk, each with a random amount of room; any also adds the rarer cases")

// smallMachine is a machine whose data folder is on a disk that can be filled.
type smallMachine struct {
	machine
	disk *testenv.Disk
	// server is the flavour of the private server, and args are more arguments for `up`.
	server testenv.Flavor
	args   []string
}

func newSmallMachine(t *testing.T, size int64, server testenv.Flavor, args ...string) smallMachine {
	t.Helper()
	m := smallMachine{newMachine(t), testenv.NewDisk(t, size), server, args}
	m.dir = filepath.Join(m.disk.Dir, "my data")
	return m
}

func (m smallMachine) launch(t *testing.T) *testenv.Process {
	t.Helper()
	cmd := testenv.Command(t, append([]string{"up", "--data-dir", m.dir, "--listen", m.addr, "--kafka-port", m.kafkaPort}, m.args...)...)
	bin := t.TempDir()
	program := m.server.Program(t)
	script := fmt.Sprintf("#!/bin/sh\nexec '%s' \"$@\"\n", program.Path)
	if err := os.WriteFile(filepath.Join(bin, "mysqld"), []byte(script), 0o700); err != nil {
		t.Fatal(err)
	}
	cmd.Env = append(cmd.Env, "PATH="+bin+":"+filepath.Dir(program.Path)+":"+os.Getenv("PATH"))
	return testenv.StartCommand(t, cmd)
}

func (m smallMachine) up(t *testing.T) *testenv.Process {
	t.Helper()
	p := m.launch(t)
	p.WaitLog(t, "Heaviside is ready")
	return p
}

// expectDiskFull waits for `up` to end by itself.
func (m smallMachine) expectDiskFull(t *testing.T, p *testenv.Process) {
	t.Helper()
	err := p.Wait()
	if exit, ok := errors.AsType[*exec.ExitError](err); !ok || exit.ExitCode() != 1 {
		t.Fatalf("up ended with %v, want exit status 1", err)
	}
	want := "heaviside: cannot write to the data folder " + m.dir + ": the disk is full;"
	if strings.Count(p.Stderr(), want) != 1 {
		t.Fatalf("the log must say once: %s", want)
	}
	t.Log(p.Stderr()[strings.Index(p.Stderr(), want)+len(want):])
}

// startAndStop runs `up` on a disk that may or may not have room enough.
func (m smallMachine) startAndStop(t *testing.T) {
	t.Helper()
	p := m.launch(t)
	testenv.Eventually(t, func() error {
		if !p.Exited() && !strings.Contains(p.Stdout(), "Heaviside is ready") {
			return errors.New("up has neither started nor ended")
		}
		return nil
	})
	if p.Stop() != nil {
		m.expectDiskFull(t, p)
	}
}

// expectAllAgree compares the table, which has only had inserts, with the maxwell topic and the cache.
func (m smallMachine) expectAllAgree(t *testing.T, db *sql.DB, acknowledged []string) {
	t.Helper()
	table := map[string]int{}
	rows, err := db.Query("SELECT symbol FROM cdc.currency")
	if err != nil {
		t.Fatal(err)
	}
	for rows.Next() {
		var symbol string
		err = errors.Join(err, rows.Scan(&symbol))
		table[symbol]++
	}
	if err := errors.Join(err, rows.Err()); err != nil {
		t.Fatal(err)
	}
	for _, symbol := range acknowledged {
		if table[symbol] == 0 {
			t.Errorf("%s was acknowledged, and is not in MySQL", symbol)
		}
	}
	testenv.Eventually(t, func() error {
		var cached map[string]float64
		body, err := m.call(http.MethodGet, "/currencies")
		if err == nil {
			err = json.Unmarshal([]byte(body), &cached)
		}
		if err == nil && !maps.EqualFunc(table, cached, func(_ int, rate float64) bool { return rate == 2 }) {
			err = fmt.Errorf("the cache has %d rates for %d rows", len(cached), len(table))
		}
		return err
	})
	topic := map[string]int{}
	for _, record := range testenv.ReadTopic(t, "127.0.0.1:"+m.kafkaPort, "maxwell") {
		var message struct {
			Table, Type string
			Data        struct{ Symbol string }
		}
		if err := json.Unmarshal(record.Value, &message); err != nil {
			t.Fatal(err)
		}
		if message.Table == "currency" && message.Type == "insert" {
			topic[message.Data.Symbol]++
		}
	}
	if !maps.Equal(topic, table) {
		t.Fatalf("the inserts on the topic are\n%v\nand the rows are\n%v", topic, table)
	}
}

// rooms gives the free space for each round: the fixed amounts, then random ones below most.
func rooms(most int64, fixed ...int64) []int64 {
	for range *diskRounds {
		fixed = append(fixed, rand.Int64N(most))
	}
	return fixed
}

func TestUpStopsWhenTheBrokersDiskIsFull(t *testing.T) {
	t.Parallel()
	if !testenv.OwnMounts(t) {
		return
	}
	db := testenv.StartMySQL(t, testenv.MariaDB)
	m := newSmallMachine(t, 12<<20, testenv.MariaDB, "--mysql", db.DSN("cdc"))
	m.disk.Fill(t)
	m.expectDiskFull(t, m.launch(t))
	m.disk.Free(t)

	p := m.up(t)
	for round, room := range rooms(64<<10, 0, 0, 8<<10) {
		m.disk.Leave(t, room)
		for i := 0; i < 25 || !p.Exited() && i < 1000; i++ {
			symbol := fmt.Sprintf("R%dN%d", round, i)
			db.Exec(t, "INSERT INTO cdc.currency (symbol, rate) VALUES (?, 2000)", symbol)
			_, _ = m.call(http.MethodGet, "/currencies/"+symbol) // only for the pace
		}
		m.expectDiskFull(t, p)
		m.disk.Leave(t, room)
		m.startAndStop(t)
		m.disk.Free(t)
		p = m.up(t)
		m.expectAllAgree(t, db.DB, nil)
	}

	m.stopOnAFullDisk(t, p)
}

// stopOnAFullDisk accepts a clean end too, since `up` may have had nothing to write.
func (m smallMachine) stopOnAFullDisk(t *testing.T, p *testenv.Process) {
	t.Helper()
	m.disk.Fill(t)
	if p.Stop() != nil {
		m.expectDiskFull(t, p)
	}
	m.disk.Free(t)
}

func TestUpStopsWhenThePrivateServersDiskIsFull(t *testing.T) {
	t.Parallel()
	for _, flavor := range testenv.Flavors() {
		t.Run(flavor.String(), func(t *testing.T) {
			t.Parallel()
			if testenv.OwnMounts(t) {
				fillUnderPrivateServer(t, newSmallMachine(t, 300<<20, flavor))
			}
		})
	}
}

func fillUnderPrivateServer(t *testing.T, m smallMachine) {
	m.disk.Leave(t, 20<<20) // enough to begin to set the server up
	m.expectDiskFull(t, m.launch(t))
	m.disk.Free(t)

	var acknowledged []string
	p := m.up(t)
	for round, room := range rooms(256<<10, 0) {
		m.disk.Leave(t, room)
		for i := 0; !p.Exited() && i < 5000; i++ {
			symbol := fmt.Sprintf("R%dN%d", round, i)
			if _, err := m.call(http.MethodPost, "/update/"+symbol+"/2000"); err != nil {
				break
			}
			acknowledged = append(acknowledged, symbol)
		}
		m.expectDiskFull(t, p)
		m.disk.Leave(t, room*64)
		m.startAndStop(t)
		m.disk.Free(t)
		p = m.up(t)
		m.expectAllAgree(t, m.privateDB(t), acknowledged)
	}

	// Here the server is the one to run out: in the middle of a binlog event, in a table, and in a new binlog file.
	for _, statement := range []string{"CREATE TABLE cdc.large (n INT, v LONGBLOB)", "INSERT INTO cdc.large VALUES (1, REPEAT('x', 200000))"} {
		if _, err := m.privateDB(t).Exec(statement); err != nil {
			t.Fatal(err)
		}
	}
	m.post(t, "/update/LARGE/2000")
	m.expectAllAgree(t, m.privateDB(t), acknowledged) // so the broker has stored the large row
	writes := []struct {
		room      int64
		statement string
	}{
		{128 << 10, "UPDATE cdc.large SET n = 2"},
		{1 << 20, "INSERT INTO cdc.large VALUES (3, REPEAT('x', 3000000))"},
		{0, "FLUSH BINARY LOGS"},
	}
	if *diskRounds == 0 {
		writes = writes[:1]
	}
	for i, write := range writes {
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		m.disk.Leave(t, write.room)
		if _, err := m.privateDB(t).ExecContext(ctx, write.statement); err == nil {
			t.Fatalf("%s found room", write.statement)
		}
		p.Signal(syscall.SIGTERM)
		m.expectDiskFull(t, p)
		m.disk.Free(t)
		p = m.up(t)
		m.expectReadableBinlog(t)
		acknowledged = append(acknowledged, fmt.Sprint("AFTER", i))
		m.post(t, "/update/"+acknowledged[len(acknowledged)-1]+"/2000")
		m.expectAllAgree(t, m.privateDB(t), acknowledged)
	}

	m.stopOnAFullDisk(t, p)
	if *diskRounds > 0 {
		m.up(t)
		m.expectAllAgree(t, m.privateDB(t), acknowledged)
	}
}

// expectReadableBinlog reads every file, as a tailer that is further behind than `up`'s own would.
func (m smallMachine) expectReadableBinlog(t *testing.T) {
	t.Helper()
	index, err := os.ReadFile(filepath.Join(m.dir, "mysql", "data", "binlog.index"))
	if err != nil {
		t.Fatal(err)
	}
	for path := range strings.FieldsSeq(string(index)) {
		if _, err := m.privateDB(t).Exec("SHOW BINLOG EVENTS IN '" + filepath.Base(path) + "'"); err != nil {
			t.Errorf("%s: %v", path, err)
		}
	}
}

func (m smallMachine) privateDB(t *testing.T) *sql.DB {
	t.Helper()
	_, password := m.mysqlLogin(t)
	return m.openMySQL(t, "heaviside:"+password)
}
