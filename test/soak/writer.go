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
	symbolsEach = 40
	// errUnknownXID is XAER_NOTA.
	errUnknownXID = 1397
)

// writer makes one transaction at a time, on symbols of its own.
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

func (s *script) say(format string, args ...any) {
	s.statements = append(s.statements, fmt.Sprintf(format, args...))
}

func (s *script) expect(table, kind string, row, old check.Row) {
	s.changes = append(s.changes, check.Change{Table: table, Type: kind, Row: row, Old: old})
}

// unique returns a number that no writer has used.
func (w *writer) unique() int64 {
	w.serial++
	return w.serial*writers + int64(w.id)
}

// step tries one transaction, and returns how many changes it committed.
func (w *writer) step() int {
	w.gate.RLock()
	defer w.gate.RUnlock()
	db := w.pair.Primary().DB
	if w.random.IntN(40) == 0 {
		w.prepareAndRollBack(db)
		return 0
	}
	large := w.id == 0 && w.wantLarge.Load()
	commit, err := w.transact(db, large)
	if err != nil {
		w.note(func(t *tally) { t.rolledBack++ })
		time.Sleep(50 * time.Millisecond) // the server may be away
		return 0
	}
	w.record(commit)
	if large {
		w.wantLarge.Store(false)
	}
	return len(commit.Changes)
}

var errRolledBack = errors.New("rolled back")

// transact returns an error if, and only if, the transaction did not commit.
func (w *writer) transact(db *sql.DB, large bool) (commit check.Commit, err error) {
	rates, err := ReadTable(db)
	if err != nil {
		return commit, err
	}
	s := &script{}
	s.say("SET TRANSACTION ISOLATION LEVEL READ COMMITTED; BEGIN")
	w.changeRates(s, rates)
	receipt := w.addEntries(s)
	if large {
		w.addLargeRows(s)
	}
	s.say("SAVEPOINT s; INSERT INTO cdc.draft VALUES ('%s', 0); ROLLBACK TO s", receipt)
	w.changeRates(s, rates)
	s.say("UPDATE cdc.currency SET rate = rate + 1 WHERE symbol = 'CLOCK'")

	ctx := context.Background()
	conn, err := db.Conn(ctx)
	if err != nil {
		return commit, err
	}
	defer conn.Close()
	if _, err = conn.ExecContext(ctx, strings.Join(s.statements, ";")); err == nil {
		err = conn.QueryRowContext(ctx, "SELECT CAST(rate AS SIGNED) FROM cdc.currency WHERE symbol = 'CLOCK'").Scan(&commit.Clock)
	}
	if err != nil || w.random.IntN(20) == 0 {
		hangUp(conn)
		return commit, errors.Join(err, errRolledBack)
	}
	s.expect(check.Table, check.Update, check.Row{Key: check.Clock, Value: commit.Clock}, check.Row{Key: check.Clock, Value: commit.Clock - 1})
	commit.Changes = s.changes

	patience := time.Minute
	if w.random.IntN(20) == 0 { // a kill seldom lands inside a commit, so hang up in some
		patience = time.Duration(w.random.IntN(300)) * time.Microsecond
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	if _, err := conn.ExecContext(ctx, "COMMIT"); err != nil {
		hangUp(conn)
		return commit, w.settle(db, receipt)
	}
	return commit, nil
}

// hangUp closes the connection itself, which rolls back what it has open.
func hangUp(conn *sql.Conn) { _ = conn.Raw(func(any) error { return driver.ErrBadConn }) }

// settle finds out whether a commit happened. The locking read waits for one that is still under way.
func (w *writer) settle(db *sql.DB, receipt string) error {
	w.note(func(t *tally) { t.unheard++ })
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
	symbol := func() string { return fmt.Sprintf("W%dS%d", w.id, w.random.IntN(symbolsEach)) }
	for range 1 + w.random.IntN(5) {
		key, other := symbol(), symbol()
		value, exists := rates[key]
		_, taken := rates[other]
		old, next := check.Row{Key: key, Value: value}, check.Row{Key: key, Value: w.unique()}
		delete(rates, key)
		switch choice := w.random.IntN(5); {
		case !exists:
			s.say("INSERT INTO cdc.currency (symbol, rate) VALUES ('%s', %d)", key, next.Value)
			s.expect(check.Table, check.Insert, next, check.Row{})
		case choice == 0:
			s.say("DELETE FROM cdc.currency WHERE symbol = '%s'", key)
			s.expect(check.Table, check.Delete, old, check.Row{})
			continue
		case choice <= 2 && !taken:
			next.Key = other
			fallthrough
		default:
			s.say("UPDATE cdc.currency SET symbol = '%s', rate = %d WHERE symbol = '%s'", next.Key, next.Value, key)
			s.expect(check.Table, check.Update, next, old)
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
	prefix := fmt.Sprintf("%d-", w.unique())
	keys, values := make([]string, n), make([]string, n)
	for i := range n {
		keys[i] = fmt.Sprintf("%s%04d", prefix, i)
		values[i] = fmt.Sprintf("('%s', 1)", keys[i])
		s.expect("entry", check.Insert, check.Row{Key: keys[i], Value: 1}, check.Row{})
	}
	for _, key := range keys {
		s.expect("entry", check.Update, check.Row{Key: key, Value: 2}, check.Row{Key: key, Value: 1})
	}
	for _, key := range keys[1:] {
		s.expect("entry", check.Delete, check.Row{Key: key, Value: 2}, check.Row{})
	}
	s.say("INSERT INTO cdc.entry (symbol, rate) VALUES %s", strings.Join(values, ","))
	s.say("UPDATE cdc.entry SET rate = 2 WHERE symbol BETWEEN '%s' AND '%s' ORDER BY symbol", keys[0], keys[n-1])
	s.say("DELETE FROM cdc.entry WHERE symbol > '%s' AND symbol <= '%s' ORDER BY symbol", keys[0], keys[n-1])
	return keys[0]
}

// addLargeRows inserts a little more than the 8 MiB that a tailer holds in memory.
func (w *writer) addLargeRows(s *script) {
	const rows, rowBytes = 90, 100_000
	for range rows {
		row := check.Row{Key: fmt.Sprint(w.unique()), Value: 1}
		s.say("INSERT INTO cdc.large VALUES ('%s', 1, REPEAT('x', %d))", row.Key, rowBytes)
		s.expect("large", check.Insert, row, check.Row{})
	}
}

// prepareAndRollBack puts rows in the binlog that are never committed, with other commits after them.
func (w *writer) prepareAndRollBack(db *sql.DB) {
	xid := w.unique()
	_, _ = db.Exec(fmt.Sprintf("XA START '%[1]d'; INSERT INTO cdc.draft VALUES ('%[1]d', 0); XA END '%[1]d'; XA PREPARE '%[1]d'", xid)) // undone either way
	time.Sleep(200 * time.Millisecond)
	testenv.Eventually(w.t, func() error {
		_, err := db.Exec(fmt.Sprintf("XA ROLLBACK '%d'", xid))
		if e, ok := errors.AsType[*mysql.MySQLError](err); ok && e.Number == errUnknownXID {
			return nil
		}
		return err
	})
	w.note(func(t *tally) { t.rolledBack++ })
}
