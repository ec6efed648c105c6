package verify

import (
	"bytes"
	"context"
	"database/sql"
	"errors"
	"strings"
	"sync"
	"time"

	"heaviside/binlog"
	"heaviside/binlog/row"
	"heaviside/internal/sqltext"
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
	codeBadString       = 1300 // ER_INVALID_CHARACTER_STRING
	codeWrongValue      = 1525 // ER_WRONG_VALUE
)

// errCannotLock means that some keys cannot be locked now, or cannot be locked together.
var errCannotLock = errors.New("the keys are locked")

// keyLock is a shared lock on some keys of the table. A key that has no row is
// locked too, by a gap lock, so that no row can be inserted for it.
type keyLock struct {
	keys []*suspect
	// values has the records that the table's rows make for the keys.
	values map[string][]byte
	// tx holds the lock. ctx ends after [maxLockTime], which rolls tx back.
	tx  *sql.Tx
	ctx context.Context
	// release ends the lock, and reports whether it had lasted until then. It may be called again.
	release func() bool
}

// lock locks keys and reads their rows. It waits for another transaction's lock only if
// there is a single key. Waiting while holding other locks could make a writer the victim of a deadlock.
func (v *Verifier) lock(ctx context.Context, keys []*suspect) (*keyLock, error) {
	conn, err := v.table.connect(ctx, row.SelectSession, lockSession)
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
	locked, err := v.readLocked(ctx, tx, keys)
	if err != nil {
		release()
		return nil, err
	}
	time.AfterFunc(maxLockTime, cancel)
	return &keyLock{keys: keys, values: locked, tx: tx, ctx: ctx, release: release}, nil
}

func (v *Verifier) readLocked(ctx context.Context, tx *sql.Tx, keys []*suspect) (map[string][]byte, error) {
	severalKeys := len(keys) > 1
	lockClause := "LOCK IN SHARE MODE"
	if severalKeys {
		// MySQL runs only the first of these comments, and MariaDB only the second.
		lockClause = "/*!50700 FOR SHARE NOWAIT */ /*M! LOCK IN SHARE MODE NOWAIT */"
	}
	found := map[string][]byte{}
	err := v.table.read(ctx, tx, whereKeys(v.table.shape, keys)+lockClause, func(shape *row.Table, image *row.Image) error {
		key, value, err := v.source.record(ctx, shape, image)
		if value != nil {
			found[string(key)] = bytes.Clone(value)
		}
		return err
	})
	switch binlog.Code(err) {
	case codeLockWaitTimeout, codeDeadlock, codeLockNowait:
		return nil, errCannotLock
	case codeSyntax:
		// MySQL 5.7 has no NOWAIT. The caller splits the batch until each key is locked alone.
		if severalKeys {
			return nil, errCannotLock
		}
		return nil, err
	case codeCollationMix2, codeCollationMix3, codeCollationMixN, codeNoConversion, codeBadString, codeWrongValue:
		// A column cannot hold a value of one of the keys, so the table has no row for that key.
		if severalKeys {
			return nil, errCannotLock
		}
		return found, nil
	default:
		return found, err
	}
}

// whereKeys returns the clause that selects the suspects' rows.
func whereKeys(shape *row.Table, suspects []*suspect) string {
	var columns, tuples []string
	for _, i := range keyColumns(nil, shape) {
		columns = append(columns, sqltext.QuoteName(shape.Columns[i].Name))
	}
	for _, s := range suspects {
		tuples = append(tuples, s.tuples(shape)...)
	}
	return " WHERE (" + strings.Join(columns, ", ") + ") IN (" + strings.Join(tuples, ", ") + ") "
}
