package soak

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"time"

	"github.com/go-sql-driver/mysql"

	"heaviside/test/soak/check"
	"heaviside/test/testenv"
)

const (
	symbolsPerWriter = 40
	// errUnknownXID is MySQL's error XAER_NOTA: there is no XA transaction with that id.
	errUnknownXID = 1397
)

// writer runs one transaction at a time. No other writer uses its currency symbols, so it can predict its changes.
type writer struct {
	*workload
	id     int
	random *rand.Rand
	serial int64
}

// script is a transaction's statements, and the changes that they make.
type script struct {
	statements []string
	changes    []check.Change
}

func (s *script) addStatement(format string, args ...any) {
	s.statements = append(s.statements, fmt.Sprintf(format, args...))
}

func (s *script) expectChange(table, kind string, row, old check.Row) {
	s.changes = append(s.changes, check.Change{Table: table, Type: kind, Row: row, Old: old})
}

// uniqueNumber returns a number that no writer has used.
func (w *writer) uniqueNumber() int64 {
	w.serial++
	return w.serial*writerCount + int64(w.id)
}

// run writes this writer's share of pace changes a second until ctx ends. While farAhead is true, it writes one transaction a second.
func (w *writer) run(ctx context.Context, pace int, farAhead func() bool) {
	due := time.Now()
	for ctx.Err() == nil {
		committed := w.step()
		due = due.Add(time.Duration(committed*writerCount) * time.Second / time.Duration(pace))
		pause := max(time.Until(due), 5*time.Millisecond)
		if farAhead() {
			pause = time.Second
		}
		sleep(ctx, pause)
	}
}

// step tries one transaction, and returns how many changes it committed.
func (w *writer) step() int {
	w.writeLock.RLock()
	defer w.writeLock.RUnlock()
	db := w.pair.Primary().DB
	if w.random.IntN(40) == 0 {
		w.prepareAndRollBack(db)
		return 0
	}
	large := w.id == 0 && w.wantLarge.Load()
	commit, err := w.transact(db, large)
	if err != nil {
		w.updateStats(func(stats *workloadStats) { stats.rolledBack++ })
		time.Sleep(50 * time.Millisecond) // the server may be down
		return 0
	}
	w.record(commit)
	if large {
		w.wantLarge.Store(false)
	}
	return len(commit.Changes)
}

var errRolledBack = errors.New("rolled back")

// buildScript returns a random transaction that starts from rates. If the transaction commits, the entry
// table has a row with the key receipt. The last statement increments the clock.
func (w *writer) buildScript(rates check.State, large bool) (s *script, receipt string) {
	s = &script{}
	s.addStatement("SET TRANSACTION ISOLATION LEVEL READ COMMITTED; BEGIN")
	w.changeRates(s, rates)
	receipt = w.addEntries(s)
	if large {
		w.addLargeRows(s)
	}
	s.addStatement("SAVEPOINT s; INSERT INTO cdc.draft VALUES ('%s', 0); ROLLBACK TO s", receipt)
	w.changeRates(s, rates)
	s.addStatement("UPDATE cdc.currency SET rate = rate + 1 WHERE symbol = 'CLOCK'")
	return s, receipt
}

// transact runs a random transaction. It returns an error if, and only if, the transaction did not commit.
func (w *writer) transact(db *sql.DB, large bool) (commit check.Commit, err error) {
	rates, err := ReadTable(db)
	if err != nil {
		return commit, err
	}
	script, receipt := w.buildScript(rates, large)

	ctx := context.Background()
	conn, err := db.Conn(ctx)
	if err != nil {
		return commit, err
	}
	defer conn.Close()
	_, err = conn.ExecContext(ctx, strings.Join(script.statements, ";"))
	if err == nil {
		err = conn.QueryRowContext(ctx, "SELECT CAST(rate AS SIGNED) FROM cdc.currency WHERE symbol = 'CLOCK'").Scan(&commit.Clock)
	}
	if err != nil || w.random.IntN(20) == 0 { // one transaction in 20 is rolled back on purpose
		closeConnection(conn)
		return commit, errors.Join(err, errRolledBack)
	}
	newClock := check.Row{Key: check.ClockKey, Value: commit.Clock}
	oldClock := check.Row{Key: check.ClockKey, Value: commit.Clock - 1}
	script.expectChange(check.Table, check.Update, newClock, oldClock)
	commit.Changes = script.changes

	timeout := time.Minute
	if w.random.IntN(20) == 0 { // a kill seldom lands inside a commit, so disconnect during some commits
		timeout = time.Duration(w.random.IntN(300)) * time.Microsecond
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	if _, err := conn.ExecContext(ctx, "COMMIT"); err != nil {
		closeConnection(conn)
		return commit, w.resolveCommit(db, receipt)
	}
	return commit, nil
}

// closeConnection closes the network connection instead of returning it to the pool. MySQL then rolls back its open transaction.
func closeConnection(conn *sql.Conn) { _ = conn.Raw(func(any) error { return driver.ErrBadConn }) }

// resolveCommit finds out whether a commit with no response took effect, and returns errRolledBack if it did not.
// The locking read waits for a commit that is still in progress.
func (w *writer) resolveCommit(db *sql.DB, receipt string) error {
	w.updateStats(func(stats *workloadStats) { stats.unacknowledged++ })
	var found int
	testenv.Eventually(w.t, func() error {
		return db.QueryRow("SELECT COUNT(*) FROM cdc.entry WHERE symbol = ? FOR SHARE", receipt).Scan(&found)
	})
	if found == 0 {
		return errRolledBack
	}
	return nil
}

// changeRates inserts, updates, renames and deletes a few currencies, in the script and in rates.
func (w *writer) changeRates(s *script, rates check.State) {
	symbol := func() string { return fmt.Sprintf("W%dS%d", w.id, w.random.IntN(symbolsPerWriter)) }
	for range 1 + w.random.IntN(5) {
		key, other := symbol(), symbol()
		value, exists := rates[key]
		_, otherExists := rates[other]
		old := check.Row{Key: key, Value: value}
		next := check.Row{Key: key, Value: w.uniqueNumber()}
		delete(rates, key)
		switch choice := w.random.IntN(5); {
		case !exists:
			s.addStatement("INSERT INTO cdc.currency (symbol, rate) VALUES ('%s', %d)", key, next.Value)
			s.expectChange(check.Table, check.Insert, next, check.Row{})
		case choice == 0:
			s.addStatement("DELETE FROM cdc.currency WHERE symbol = '%s'", key)
			s.expectChange(check.Table, check.Delete, old, check.Row{})
			continue
		default:
			if choice <= 2 && !otherExists {
				next.Key = other
			}
			s.addStatement("UPDATE cdc.currency SET symbol = '%s', rate = %d WHERE symbol = '%s'", next.Key, next.Value, key)
			s.expectChange(check.Table, check.Update, next, old)
		}
		rates[next.Key] = next.Value
	}
}

// addEntries inserts rows, updates them and deletes all but the first, whose key it returns.
func (w *writer) addEntries(s *script) (receipt string) {
	n := 1 + w.random.IntN(12)
	if w.random.IntN(300) == 0 {
		n = 1000
	}
	prefix := fmt.Sprintf("%d-", w.uniqueNumber())
	keys, values := make([]string, n), make([]string, n)
	for i := range n {
		keys[i] = fmt.Sprintf("%s%04d", prefix, i)
		values[i] = fmt.Sprintf("('%s', 1)", keys[i])
		s.expectChange("entry", check.Insert, check.Row{Key: keys[i], Value: 1}, check.Row{})
	}
	for _, key := range keys {
		s.expectChange("entry", check.Update, check.Row{Key: key, Value: 2}, check.Row{Key: key, Value: 1})
	}
	for _, key := range keys[1:] {
		s.expectChange("entry", check.Delete, check.Row{Key: key, Value: 2}, check.Row{})
	}
	s.addStatement("INSERT INTO cdc.entry (symbol, rate) VALUES %s", strings.Join(values, ","))
	s.addStatement("UPDATE cdc.entry SET rate = 2 WHERE symbol BETWEEN '%s' AND '%s' ORDER BY symbol", keys[0], keys[n-1])
	s.addStatement("DELETE FROM cdc.entry WHERE symbol > '%s' AND symbol <= '%s' ORDER BY symbol", keys[0], keys[n-1])
	return keys[0]
}

// addLargeRows inserts a little more than the 8 MiB that a tailer holds in memory.
func (w *writer) addLargeRows(s *script) {
	const rows, rowBytes = 90, 100_000
	for range rows {
		row := check.Row{Key: fmt.Sprint(w.uniqueNumber()), Value: 1}
		s.addStatement("INSERT INTO cdc.large VALUES ('%s', 1, REPEAT('x', %d))", row.Key, rowBytes)
		s.expectChange("large", check.Insert, row, check.Row{})
	}
}

// prepareAndRollBack prepares an XA transaction, which writes its rows to the binlog. It lets
// other writers commit, and then rolls the transaction back. Those rows must never reach Kafka.
func (w *writer) prepareAndRollBack(db *sql.DB) {
	xid := w.uniqueNumber()
	// The rollback below is right whether or not this fails.
	_, _ = db.Exec(fmt.Sprintf("XA START '%[1]d'; INSERT INTO cdc.draft VALUES ('%[1]d', 0); XA END '%[1]d'; XA PREPARE '%[1]d'", xid))
	time.Sleep(200 * time.Millisecond)
	testenv.Eventually(w.t, func() error {
		_, err := db.Exec(fmt.Sprintf("XA ROLLBACK '%d'", xid))
		if mysqlErr, ok := errors.AsType[*mysql.MySQLError](err); ok && mysqlErr.Number == errUnknownXID {
			return nil
		}
		return err
	})
	w.updateStats(func(stats *workloadStats) { stats.rolledBack++ })
}
