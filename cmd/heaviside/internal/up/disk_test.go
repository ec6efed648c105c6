package up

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

	"heaviside/internal/sqlrows"
	"heaviside/test/testenv"
)

var diskRounds = flag.Int("disk-rounds", 0,
	"extra rounds for the tests of a full disk, each with a random amount of free space; any value above 0 also enables the rarer cases")

// smallDiskInstance is an instance whose data folder is on a disk that can be filled.
type smallDiskInstance struct {
	instance
	disk *testenv.Disk
	// server is the flavour of the private MySQL server.
	server testenv.Flavor
	// args are extra arguments for `up`.
	args []string
}

func newSmallDiskInstance(t *testing.T, size int64, server testenv.Flavor, args ...string) smallDiskInstance {
	t.Helper()
	inst := smallDiskInstance{instance: newInstance(t), disk: testenv.NewDisk(t, size), server: server, args: args}
	inst.dir = filepath.Join(inst.disk.Dir, "my data")
	return inst
}

func (inst smallDiskInstance) launch(t *testing.T) *testenv.Process {
	t.Helper()
	cmd := inst.command(t, inst.args...)
	// `up` prefers mysqld to mariadbd, so a script of that name makes it run the chosen flavour.
	bin := t.TempDir()
	program := inst.server.Program(t)
	script := fmt.Sprintf("#!/bin/sh\nexec '%s' \"$@\"\n", program.Path)
	if err := os.WriteFile(filepath.Join(bin, "mysqld"), []byte(script), 0o700); err != nil {
		t.Fatal(err)
	}
	cmd.Env = append(cmd.Env, "PATH="+bin+":"+filepath.Dir(program.Path)+":"+os.Getenv("PATH"))
	return testenv.StartCommand(t, cmd)
}

func (inst smallDiskInstance) startReady(t *testing.T) *testenv.Process {
	t.Helper()
	process := inst.launch(t)
	process.WaitLog(t, "Heaviside is ready")
	return process
}

// expectDiskFull waits for `up` to exit by itself, and checks that it reports the full disk.
func (inst smallDiskInstance) expectDiskFull(t *testing.T, process *testenv.Process) {
	t.Helper()
	err := process.Wait()
	if exit, ok := errors.AsType[*exec.ExitError](err); !ok || exit.ExitCode() != 1 {
		t.Fatalf("up ended with %v, want exit status 1", err)
	}
	want := "heaviside: cannot write to the data folder " + inst.dir + ": the disk is full;"
	if strings.Count(process.Stderr(), want) != 1 {
		t.Fatalf("the log must say once: %s", want)
	}
	t.Log(process.Stderr()[strings.Index(process.Stderr(), want)+len(want):])
}

// startAndStop runs `up` on a disk that may or may not have enough free space.
func (inst smallDiskInstance) startAndStop(t *testing.T) {
	t.Helper()
	process := inst.launch(t)
	testenv.Eventually(t, func() error {
		if !process.Exited() && !strings.Contains(process.Stdout(), "Heaviside is ready") {
			return errors.New("up has neither started nor ended")
		}
		return nil
	})
	if process.Stop() != nil {
		inst.expectDiskFull(t, process)
	}
}

// expectConsistent compares the table, which has only had inserts, with the maxwell topic and the cache.
// The table must have every symbol whose write was acknowledged.
func (inst smallDiskInstance) expectConsistent(t *testing.T, db *sql.DB, acknowledged []string) {
	t.Helper()
	table := map[string]int{}
	err := sqlrows.EachText(t.Context(), db, "SELECT symbol FROM cdc.currency", nil, func(row []string) { table[row[0]]++ })
	if err != nil {
		t.Fatal(err)
	}
	for _, symbol := range acknowledged {
		if table[symbol] == 0 {
			t.Errorf("%s was acknowledged, and is not in MySQL", symbol)
		}
	}
	testenv.Eventually(t, func() error {
		body, err := inst.call(http.MethodGet, "/currencies")
		if err != nil {
			return err
		}
		var cached map[string]float64
		if err := json.Unmarshal([]byte(body), &cached); err != nil {
			return err
		}
		// Every row was written with the rate 2000, in thousandths.
		if !maps.EqualFunc(table, cached, func(_ int, rate float64) bool { return rate == 2 }) {
			return fmt.Errorf("the cache has %d rates for %d rows", len(cached), len(table))
		}
		return nil
	})
	topic := map[string]int{}
	for _, record := range testenv.ReadTopic(t, "127.0.0.1:"+inst.kafkaPort, "maxwell") {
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

// freeSpacePerRound returns the free bytes for each round: the fixed amounts, and then random ones below limit.
func freeSpacePerRound(limit int64, fixed ...int64) []int64 {
	for range *diskRounds {
		fixed = append(fixed, rand.Int64N(limit))
	}
	return fixed
}

func TestUpStopsWhenTheBrokersDiskIsFull(t *testing.T) {
	t.Parallel()
	if !testenv.OwnMounts(t) {
		return
	}
	db := testenv.StartMySQL(t, testenv.MariaDB)
	inst := newSmallDiskInstance(t, 12<<20, testenv.MariaDB, "--mysql", db.DSN("cdc"))
	inst.disk.Fill(t)
	inst.expectDiskFull(t, inst.launch(t))
	inst.disk.Free(t)

	process := inst.startReady(t)
	for round, freeBytes := range freeSpacePerRound(64<<10, 0, 0, 8<<10) {
		inst.disk.LeaveFree(t, freeBytes)
		for i := range 1000 {
			if i >= 25 && process.Exited() {
				break
			}
			symbol := fmt.Sprintf("R%dN%d", round, i)
			db.Exec(t, "INSERT INTO cdc.currency (symbol, rate) VALUES (?, 2000)", symbol)
			_, _ = inst.call(http.MethodGet, "/currencies/"+symbol) // This request only slows the loop down.
		}
		inst.expectDiskFull(t, process)
		inst.disk.LeaveFree(t, freeBytes)
		inst.startAndStop(t)
		inst.disk.Free(t)
		process = inst.startReady(t)
		inst.expectConsistent(t, db.DB, nil)
	}

	inst.stopOnAFullDisk(t, process)
}

// stopOnAFullDisk accepts a clean exit too, since `up` may have had nothing to write.
func (inst smallDiskInstance) stopOnAFullDisk(t *testing.T, process *testenv.Process) {
	t.Helper()
	inst.disk.Fill(t)
	if process.Stop() != nil {
		inst.expectDiskFull(t, process)
	}
	inst.disk.Free(t)
}

func TestUpStopsWhenThePrivateServersDiskIsFull(t *testing.T) {
	t.Parallel()
	for _, flavor := range testenv.Flavors() {
		t.Run(flavor.String(), func(t *testing.T) {
			t.Parallel()
			if testenv.OwnMounts(t) {
				testPrivateServerOnFullDisk(t, newSmallDiskInstance(t, 300<<20, flavor))
			}
		})
	}
}

func testPrivateServerOnFullDisk(t *testing.T, inst smallDiskInstance) {
	inst.disk.LeaveFree(t, 20<<20) // This is enough to start initializing the server, but not to finish.
	inst.expectDiskFull(t, inst.launch(t))
	inst.disk.Free(t)

	var acknowledged []string
	process := inst.startReady(t)
	for round, freeBytes := range freeSpacePerRound(256<<10, 0) {
		inst.disk.LeaveFree(t, freeBytes)
		for i := 0; !process.Exited() && i < 5000; i++ {
			symbol := fmt.Sprintf("R%dN%d", round, i)
			if _, err := inst.call(http.MethodPost, "/update/"+symbol+"/2000"); err != nil {
				break
			}
			acknowledged = append(acknowledged, symbol)
		}
		inst.expectDiskFull(t, process)
		inst.disk.LeaveFree(t, freeBytes*64)
		inst.startAndStop(t)
		inst.disk.Free(t)
		process = inst.startReady(t)
		inst.expectConsistent(t, inst.privateDB(t), acknowledged)
	}

	// In these cases MySQL runs out of space before the broker does:
	// in the middle of a binlog event, in a table, and in a new binlog file.
	for _, statement := range []string{
		"CREATE TABLE cdc.large (n INT, v LONGBLOB)",
		"INSERT INTO cdc.large VALUES (1, REPEAT('x', 200000))",
	} {
		if _, err := inst.privateDB(t).Exec(statement); err != nil {
			t.Fatal(err)
		}
	}
	inst.post(t, "/update/LARGE/2000")
	inst.expectConsistent(t, inst.privateDB(t), acknowledged) // This waits until the broker has stored the large row.
	writes := []struct {
		freeBytes int64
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
		inst.disk.LeaveFree(t, write.freeBytes)
		if _, err := inst.privateDB(t).ExecContext(ctx, write.statement); err == nil {
			t.Fatalf("%s succeeded on a full disk", write.statement)
		}
		process.Signal(syscall.SIGTERM)
		inst.expectDiskFull(t, process)
		inst.disk.Free(t)
		process = inst.startReady(t)
		inst.expectReadableBinlog(t)
		acknowledged = append(acknowledged, fmt.Sprint("AFTER", i))
		inst.post(t, "/update/"+acknowledged[len(acknowledged)-1]+"/2000")
		inst.expectConsistent(t, inst.privateDB(t), acknowledged)
	}

	inst.stopOnAFullDisk(t, process)
	if *diskRounds > 0 {
		inst.startReady(t)
		inst.expectConsistent(t, inst.privateDB(t), acknowledged)
	}
}

// expectReadableBinlog reads every binlog file, as a tailer would that is further behind than the one in `up`.
func (inst smallDiskInstance) expectReadableBinlog(t *testing.T) {
	t.Helper()
	index, err := os.ReadFile(filepath.Join(inst.dir, "mysql", "data", "binlog.index"))
	if err != nil {
		t.Fatal(err)
	}
	for path := range strings.FieldsSeq(string(index)) {
		if _, err := inst.privateDB(t).Exec("SHOW BINLOG EVENTS IN '" + filepath.Base(path) + "'"); err != nil {
			t.Errorf("%s: %v", path, err)
		}
	}
}

func (inst smallDiskInstance) privateDB(t *testing.T) *sql.DB {
	t.Helper()
	_, password := inst.mysqlLogin(t)
	return inst.openMySQL(t, "heaviside:"+password)
}
