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

	"heaviside/internal/sqlrows"
	"heaviside/test/testenv"
)

const (
	// The snapshot's first chunk ends before the row that is locked.
	snapshotRows = 1500
	lockedSymbol = "S1400"
	// The large transaction has currency rows at each end. Between them are far more filler rows than fit in the first Kafka transaction.
	ratesAtEachEnd  = 20
	fillerRows      = 2000
	transactionRows = 2*ratesAtEachEnd + fillerRows
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// workload writes to a server. A symbol's first letter tells how its row was written: S rows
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
	snapshotOnly := valuesList(symbols("S", 0, snapshotRows), "2000")
	w.exec("SET sql_log_bin = 0; INSERT INTO cdc.currency VALUES " + snapshotOnly + "; SET sql_log_bin = 1")
	return w
}

func symbols(prefix string, from, to int) (all []string) {
	for i := from; i < to; i++ {
		all = append(all, fmt.Sprintf("%s%04d", prefix, i))
	}
	return all
}

// valuesList returns "('A', value), ('B', value)" for an INSERT.
func valuesList(symbols []string, value string) string {
	return "('" + strings.Join(symbols, "', "+value+"), ('") + "', " + value + ")"
}

func (w *workload) exec(statements string) {
	w.t.Helper()
	_, err := w.db.Exec(statements)
	must(w.t, err)
}

func (w *workload) insert(symbol string) {
	w.exec("INSERT INTO cdc.currency VALUES " + valuesList([]string{symbol}, "3000"))
	w.inserted = append(w.inserted, symbol)
}

// lockRow keeps a snapshot from finishing, until unlock is called or the server ends.
func (w *workload) lockRow() (unlock func()) {
	tx, err := w.db.Begin()
	must(w.t, err)
	must(w.t, tx.QueryRow("SELECT symbol FROM cdc.currency WHERE symbol = ? FOR UPDATE", lockedSymbol).Scan(new(string)))
	unlock = func() { _ = tx.Rollback() }
	w.t.Cleanup(unlock)
	return unlock
}

func (w *workload) writeLargeTransaction() {
	first := symbols("L", 0, ratesAtEachEnd)
	filler := symbols("LF", 0, fillerRows)
	last := symbols("L", ratesAtEachEnd, 2*ratesAtEachEnd)
	w.exec("BEGIN; INSERT INTO cdc.currency VALUES " + valuesList(first, "4000") +
		"; INSERT INTO cdc.filler VALUES " + valuesList(filler, "REPEAT('x', 4000)") +
		"; INSERT INTO cdc.currency VALUES " + valuesList(last, "5000") + "; COMMIT")
	w.inserted = slices.Concat(w.inserted, first, filler, last)
}

// expectTable waits until read returns the same symbols and rates as the table has.
func (w *workload) expectTable(name string, read func() (map[string]float64, error)) {
	w.t.Helper()
	table := map[string]float64{}
	rows, err := sqlrows.AllText(w.t.Context(), w.db, "SELECT symbol, rate FROM cdc.currency")
	must(w.t, err)
	for _, row := range rows {
		symbol, rate := row[0], row[1]
		table[symbol], err = strconv.ParseFloat(rate, 64)
		must(w.t, err)
	}
	testenv.Eventually(w.t, func() error {
		got, err := read()
		if err == nil && !maps.Equal(got, table) {
			err = fmt.Errorf("%s has %d rows that are not the table's %d", name, len(got), len(table))
		}
		return err
	})
}

// parsedMessages summarises the messages about the workload's tables.
type parsedMessages struct {
	inserts   []string       // the symbols of the inserts, in order
	commits   int            // the number of inserts that end a transaction
	snapshot  map[string]int // how often the snapshot sent each S row
	starts    int            // the number of bootstrap-start messages
	completes int            // the number of bootstrap-complete messages
}

func parseMessages(t *testing.T, messages []string) parsedMessages {
	t.Helper()
	sent := parsedMessages{snapshot: map[string]int{}}
	for _, text := range messages {
		var message struct {
			Database, Type string
			Commit         bool
			Data           struct{ Symbol string }
		}
		must(t, json.Unmarshal([]byte(text), &message))
		if message.Database != "cdc" {
			continue
		}
		switch message.Type {
		case "bootstrap-start":
			sent.starts++
		case "bootstrap-complete":
			sent.completes++
		case "bootstrap-insert":
			if message.Data.Symbol[0] == 'S' {
				sent.snapshot[message.Data.Symbol]++
			}
		case "insert":
			sent.inserts = append(sent.inserts, message.Data.Symbol)
			if message.Commit {
				sent.commits++
			}
		}
	}
	return sent
}

// expectInterrupted checks that the release had committed only a part of the snapshot, and a part of the large transaction.
func (w *workload) expectInterrupted(sent parsedMessages) {
	w.t.Helper()
	unsent := len(w.inserted) - len(sent.inserts)
	sentOfLarge := transactionRows - unsent
	w.t.Logf("the release sent %d of the snapshot's %d rows, and %d of the transaction's %d",
		len(sent.snapshot), snapshotRows, sentOfLarge, transactionRows)
	if len(sent.snapshot) == 0 || len(sent.snapshot) == snapshotRows || sent.starts != 1 || sent.completes != 0 {
		w.t.Fatal("the release was not in the middle of the snapshot")
	}
	if sentOfLarge <= 0 || sentOfLarge >= transactionRows {
		w.t.Fatal("the release was not in the middle of the transaction")
	}
}

// expectEachSentOnce waits for the snapshot's end and the last insert. It then checks that the two binaries together sent each row once.
func (w *workload) expectEachSentOnce(read func() parsedMessages) {
	w.t.Helper()
	var sent parsedMessages
	testenv.Eventually(w.t, func() error {
		sent = read()
		if sent.completes == 0 {
			return errors.New("the snapshot has not ended")
		}
		return hasInsert(sent, w.inserted[len(w.inserted)-1])
	})
	if !slices.Equal(sent.inserts, w.inserted) {
		w.t.Errorf("the %d inserts that were sent are not the %d that were made, in their order", len(sent.inserts), len(w.inserted))
	}
	if want := len(w.inserted) - transactionRows + 1; sent.commits != want {
		w.t.Errorf("%d inserts end a transaction, want %d", sent.commits, want)
	}
	if sent.starts != 1 || sent.completes != 1 {
		w.t.Errorf("the snapshot started %d times and ended %d times", sent.starts, sent.completes)
	}
	for _, symbol := range symbols("S", 0, snapshotRows) {
		if sent.snapshot[symbol] != 1 {
			w.t.Fatalf("the snapshot sent %s %d times", symbol, sent.snapshot[symbol])
		}
	}
}

func hasInsert(sent parsedMessages, symbol string) error {
	if !slices.Contains(sent.inserts, symbol) {
		return fmt.Errorf("the insert of %s has not been sent", symbol)
	}
	return nil
}
