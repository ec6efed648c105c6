package verify

import (
	"context"
	"database/sql"
	"errors"
	"strings"
	"sync"
	"time"

	"heaviside/binlog"
	"heaviside/binlog/row"
)

// maxLockTime is the longest that one of our locks may block a writer.
const maxLockTime = time.Second

// lockSession limits how long we wait for a lock, and makes the server release our locks soon if this process freezes.
const lockSession = "SET SESSION wait_timeout = 3, innodb_lock_wait_timeout = 1, lock_wait_timeout = 1"

// The numbers of the MySQL errors that a locking read can give.
const (
	codeSyntax          = 1064 // ER_PARSE_ERROR
	codeLockWaitTimeout = 1205 // ER_LOCK_WAIT_TIMEOUT
	codeDeadlock        = 1213 // ER_LOCK_DEADLOCK
	codeLockNowait      = 3572 // ER_LOCK_NOWAIT
	codeCollationMix2   = 1267 // ER_CANT_AGGREGATE_2COLLATIONS
	codeCollationMix3   = 1270 // ER_CANT_AGGREGATE_3COLLATIONS
	codeCollationMixN   = 1271 // ER_CANT_AGGREGATE_NCOLLATIONS
	codeNoConversion    = 3988 // ER_IMPOSSIBLE_STRING_CONVERSION
)

// errCannotLock means that some keys cannot be locked now, or cannot be locked together.
var errCannotLock = errors.New("the keys are locked")

// keyLock is a shared lock on some keys of the table. A key that has no row is
// locked too, by a gap lock, so that no row can be inserted for it.
type keyLock struct {
	keys []string
	// rates has the table's rates for the keys.
	rates rates
	// tx holds the lock. ctx ends after [maxLockTime], which rolls tx back.
	tx  *sql.Tx
	ctx context.Context
	// release ends the lock, and reports whether it had lasted until then. It may be called again.
	release func() bool
}

// lock locks keys and reads their rates. It waits for another transaction's lock only if
// there is a single key. Waiting while holding other locks could make a writer the victim of a deadlock.
func (t *currencyTable) lock(ctx context.Context, keys []string) (*keyLock, error) {
	conn, err := t.connect(ctx, row.SelectSession, lockSession)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancel(ctx)
	// InnoDB takes gap locks at REPEATABLE READ, but not at READ COMMITTED.
	tx, err := conn.BeginTx(ctx, &sql.TxOptions{Isolation: sql.LevelRepeatableRead, ReadOnly: true})
	if err != nil {
		cancel()
		conn.Close()
		return nil, err
	}
	release := sync.OnceValue(func() bool {
		defer conn.Close()
		defer cancel()
		return tx.Commit() == nil
	})
	locked, err := t.readLocked(ctx, tx, keys)
	if err != nil {
		release()
		return nil, err
	}
	time.AfterFunc(maxLockTime, cancel)
	return &keyLock{keys: keys, rates: locked, tx: tx, ctx: ctx, release: release}, nil
}

func (t *currencyTable) readLocked(ctx context.Context, tx *sql.Tx, keys []string) (rates, error) {
	var args []any
	for _, key := range keys {
		args = append(args, key)
		if symbol, ok := t.storedSymbols[key]; ok {
			args = append(args, symbol) // the column's collation may be case-sensitive
		}
	}
	severalKeys := len(keys) > 1
	lockClause := "LOCK IN SHARE MODE"
	if severalKeys {
		// MySQL runs only the first of these comments, and MariaDB only the second.
		lockClause = "/*!50700 FOR SHARE NOWAIT */ /*M! LOCK IN SHARE MODE NOWAIT */"
	}
	found, err := t.read(ctx, tx, " WHERE symbol IN (?"+strings.Repeat(", ?", len(args)-1)+") "+lockClause, args...)
	switch binlog.Code(err) {
	case codeLockWaitTimeout, codeDeadlock, codeLockNowait:
		return nil, errCannotLock
	case codeSyntax:
		// MySQL 5.7 has no NOWAIT. The caller splits the batch until each key is locked alone.
		if severalKeys {
			return nil, errCannotLock
		}
		return nil, err
	case codeCollationMix2, codeCollationMix3, codeCollationMixN, codeNoConversion:
		// The column's character set cannot hold one of the keys, so the table has no row for that key.
		if severalKeys {
			return nil, errCannotLock
		}
		return rates{}, nil
	default:
		return found, err
	}
}
