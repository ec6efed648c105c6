package upgrade

import (
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"testing"

	"heaviside/test/testenv"
)

const (
	// The snapshot's first chunk ends before the row that is locked.
	snapshotRows = 1500
	lockedSymbol = "S1400"
	// The large transaction has rates at each end, and between them far more than a Kafka transaction takes at first.
	ratesAtEachEnd  = 20
	fillerRows      = 2000
	transactionRows = 2*ratesAtEachEnd + fillerRows
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// workload writes to a server. A symbol's first letter tells how its row came to be: S rows
// are only in the snapshot, L rows are in the large transaction, and the others are single inserts.
type workload struct {
	t  *testing.T
	db *sql.DB
	// inserted has the key of each row whose insert is in the binlog.
	inserted []string
}

func newWorkload(t *testing.T, db *sql.DB) *workload {
	w := &workload{t: t, db: db}
	w.exec(`CREATE DATABASE IF NOT EXISTS cdc;
		CREATE TABLE IF NOT EXISTS cdc.currency (symbol VARCHAR(12) PRIMARY KEY, rate DECIMAL(30, 9) NOT NULL);
		CREATE TABLE cdc.filler (symbol VARCHAR(12) PRIMARY KEY, text TEXT)`)
	w.exec("SET sql_log_bin = 0; INSERT INTO cdc.currency VALUES " + rows(symbols("S", 0, snapshotRows), "2000") + "; SET sql_log_bin = 1")
	return w
}

func symbols(prefix string, from, to int) (all []string) {
	for i := from; i < to; i++ {
		all = append(all, fmt.Sprintf("%s%04d", prefix, i))
	}
	return all
}

func rows(symbols []string, value string) string {
	return "('" + strings.Join(symbols, "', "+value+"), ('") + "', " + value + ")"
}

func (w *workload) exec(statements string) {
	w.t.Helper()
	_, err := w.db.Exec(statements)
	check(w.t, err)
}

func (w *workload) insert(symbol string) {
	w.exec("INSERT INTO cdc.currency VALUES " + rows([]string{symbol}, "3000"))
	w.inserted = append(w.inserted, symbol)
}

// lockRow keeps a snapshot from its end, until unlock is called or the server ends.
func (w *workload) lockRow() (unlock func()) {
	tx, err := w.db.Begin()
	check(w.t, err)
	check(w.t, tx.QueryRow("SELECT symbol FROM cdc.currency WHERE symbol = ? FOR UPDATE", lockedSymbol).Scan(new(string)))
	unlock = func() { _ = tx.Rollback() }
	w.t.Cleanup(unlock)
	return unlock
}

func (w *workload) writeLargeTransaction() {
	first, filler, last := symbols("L", 0, ratesAtEachEnd), symbols("LF", 0, fillerRows), symbols("L", ratesAtEachEnd, 2*ratesAtEachEnd)
	w.exec("BEGIN; INSERT INTO cdc.currency VALUES " + rows(first, "4000") +
		"; INSERT INTO cdc.filler VALUES " + rows(filler, "REPEAT('x', 4000)") +
		"; INSERT INTO cdc.currency VALUES " + rows(last, "5000") + "; COMMIT")
	w.inserted = append(append(append(w.inserted, first...), filler...), last...)
}

// expectTable waits until read gives each row's symbol and rate, as the table has them.
func (w *workload) expectTable(name string, read func() (map[string]float64, error)) {
	w.t.Helper()
	table := map[string]float64{}
	result, err := w.db.Query("SELECT symbol, rate FROM cdc.currency")
	check(w.t, err)
	for result.Next() {
		var symbol, rate string
		check(w.t, result.Scan(&symbol, &rate))
		table[symbol], err = strconv.ParseFloat(rate, 64)
		check(w.t, err)
	}
	check(w.t, result.Err())
	testenv.Eventually(w.t, func() error {
		got, err := read()
		if err == nil && !maps.Equal(got, table) {
			err = fmt.Errorf("%s has %d rows that are not the table's %d", name, len(got), len(table))
		}
		return err
	})
}

// output is the messages about the workload's tables, by kind.
type output struct {
	// inserts is in order, and snapshot counts each S row.
	inserts           []string
	snapshot          map[string]int
	starts, completes int
	// commits counts the inserts that end a transaction.
	commits int
}

func parseOutput(t *testing.T, messages []string) output {
	t.Helper()
	o := output{snapshot: map[string]int{}}
	for _, text := range messages {
		var m struct {
			Database, Type string
			Commit         bool
			Data           struct{ Symbol string }
		}
		check(t, json.Unmarshal([]byte(text), &m))
		switch {
		case m.Database != "cdc":
		case m.Type == "bootstrap-start":
			o.starts++
		case m.Type == "bootstrap-complete":
			o.completes++
		case m.Type == "bootstrap-insert" && m.Data.Symbol[0] == 'S':
			o.snapshot[m.Data.Symbol]++
		case m.Type == "insert":
			o.inserts = append(o.inserts, m.Data.Symbol)
			if m.Commit {
				o.commits++
			}
		}
	}
	return o
}

// expectInterrupted checks what the release had sent for good when it was stopped.
func (w *workload) expectInterrupted(o output) {
	w.t.Helper()
	large := transactionRows - (len(w.inserted) - len(o.inserts))
	w.t.Logf("the release sent %d of the snapshot's %d rows, and %d of the transaction's %d", len(o.snapshot), snapshotRows, large, transactionRows)
	if len(o.snapshot) == 0 || len(o.snapshot) == snapshotRows || o.starts != 1 || o.completes != 0 {
		w.t.Fatal("the release was not in the middle of the snapshot")
	}
	if large <= 0 || large >= transactionRows {
		w.t.Fatal("the release was not in the middle of the transaction")
	}
}

// awaitEachOnce waits for the snapshot's end and the last insert, and checks all that both binaries have sent.
func (w *workload) awaitEachOnce(read func() output) {
	w.t.Helper()
	var o output
	testenv.Eventually(w.t, func() error {
		o = read()
		if o.completes == 0 {
			return errors.New("the snapshot has not ended")
		}
		return hasInsert(o, w.inserted[len(w.inserted)-1])
	})
	if !slices.Equal(o.inserts, w.inserted) {
		w.t.Errorf("the %d inserts that were sent are not the %d that were made, in their order", len(o.inserts), len(w.inserted))
	}
	if want := len(w.inserted) - transactionRows + 1; o.commits != want {
		w.t.Errorf("%d inserts end a transaction, want %d", o.commits, want)
	}
	if o.starts != 1 || o.completes != 1 {
		w.t.Errorf("the snapshot started %d times and ended %d times", o.starts, o.completes)
	}
	for _, symbol := range symbols("S", 0, snapshotRows) {
		if o.snapshot[symbol] != 1 {
			w.t.Fatalf("the snapshot sent %s %d times", symbol, o.snapshot[symbol])
		}
	}
}

func hasInsert(o output, symbol string) error {
	if !slices.Contains(o.inserts, symbol) {
		return fmt.Errorf("the insert of %s has not been sent", symbol)
	}
	return nil
}
