package updater

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"

	"heaviside/binlog"
	"heaviside/internal/writetoken"
)

// receipt is the part of a response that lets the client read its own write.
type receipt struct {
	// Token encodes a point in the binlog at or after the commit. A read with ?after=TOKEN waits for that point.
	Token string `json:"token,omitempty"`
	// NoToken says why there is no token. The write has committed even so.
	NoToken string `json:"no_token,omitempty"`
}

// newReceipt makes a receipt from the results of [binlog.Latest].
func newReceipt(point binlog.Point, err error) receipt {
	switch {
	case err == nil:
		return receipt{Token: writetoken.Encode(point)}
	case binlog.Denied(err):
		return receipt{NoToken: "the updater's MySQL account may not read the binlog position: grant it REPLICATION CLIENT ON *.*"}
	default:
		return receipt{NoToken: err.Error()}
	}
}

// errDiscard is returned by a transaction's body that has succeeded, but whose changes must not be committed.
var errDiscard = errors.New("discard the transaction")

// transaction saves round trips. It holds back statements that return no rows, and sends them in front of the next query.
type transaction struct {
	conn   *sql.Conn
	schema schema
	// queued and queuedArgs are the statements that MySQL has not yet confirmed.
	queued     string
	queuedArgs []any
}

// write runs body in a transaction, and commits it unless body fails. It runs body again after a deadlock with another
// program, and after a failure that a change of the schema or the grants explains.
// The transaction gets a single connection, so that it reads the binlog position from the server on which it committed.
func (s *Service) write(ctx context.Context, body func(context.Context, *transaction) error) (receipt, error) {
	if err := s.prepareErr.Load(); err != nil {
		return receipt{}, *err
	}
	ctx, cancel := context.WithTimeout(ctx, writeTimeout)
	defer cancel()
	conn, err := s.db.Conn(ctx)
	if err != nil {
		return receipt{}, err
	}
	defer conn.Close()
	for {
		tx := &transaction{conn: conn, schema: *s.schema.Load()}
		written, err := tx.run(ctx, body)
		switch {
		case hasCode(err, codeDeadlock):
		case isSchemaError(err) && s.inspect(ctx, conn) == nil && *s.schema.Load() != tx.schema:
		case errors.Is(err, errDiscard):
			return receipt{}, nil
		case isValueError(err) || isConstraintError(err):
			return receipt{}, fmt.Errorf("%w: %w", errValueRejected, err)
		default:
			return written, err
		}
	}
}

func (tx *transaction) run(ctx context.Context, body func(context.Context, *transaction) error) (receipt, error) {
	// At a lower isolation level, locking a row that is absent would not stop another writer from inserting it.
	tx.queue("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ; START TRANSACTION")
	if err := body(ctx, tx); err != nil {
		tx.rollBack(ctx)
		return receipt{}, err
	}
	tx.queue("COMMIT")
	point, err := binlog.Latest(ctx, tx)
	if tx.queued != "" {
		tx.rollBack(ctx)
		if cause := errors.Unwrap(err); cause != nil {
			err = cause // It was not reading the position that failed, but a statement before it.
		}
		return receipt{}, err
	}
	return newReceipt(point, err), nil
}

// queue adds a statement that returns no rows. Its error is that of the next query.
func (tx *transaction) queue(statement string, args ...any) {
	tx.queued += statement + "; "
	tx.queuedArgs = append(tx.queuedArgs, args...)
}

// QueryContext sends the queued statements and the query in one round trip.
func (tx *transaction) QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error) {
	rows, err := tx.conn.QueryContext(ctx, tx.queued+query, append(tx.queuedArgs, args...)...)
	if err == nil {
		tx.queued, tx.queuedArgs = "", nil
	}
	return rows, err
}

// flush sends the queued statements.
func (tx *transaction) flush(ctx context.Context) error {
	_, err := tx.conn.ExecContext(ctx, strings.TrimSuffix(tx.queued, "; "), tx.queuedArgs...)
	if err == nil {
		tx.queued, tx.queuedArgs = "", nil
	}
	return err
}

// queueInsert queues an INSERT of rows, each of which fills the placeholders in tuple. If they need several statements, it sends all but the last.
func (tx *transaction) queueInsert(ctx context.Context, insert, tuple string, rows [][]any) error {
	queuedRows := 0
	for batch := range batches(rows) {
		tx.queue(insert+" VALUES "+repeatList(tuple, len(batch)), slices.Concat(batch...)...)
		queuedRows += len(batch)
		if queuedRows < len(rows) {
			if err := tx.flush(ctx); err != nil {
				return err
			}
		}
	}
	return nil
}

// rollBack ends the transaction. If that fails it closes the connection, so that no open transaction returns to the pool.
func (tx *transaction) rollBack(ctx context.Context) {
	if _, err := tx.conn.ExecContext(ctx, "ROLLBACK"); err != nil {
		_ = tx.conn.Raw(func(any) error { return driver.ErrBadConn }) // This error makes database/sql close the connection.
	}
}

// batches cuts rows into groups whose text fits, even when escaped, in MySQL 5.7's default max_allowed_packet of 4 MiB.
func batches(rows [][]any) iter.Seq[[][]any] {
	const maxBytes = 3 << 19
	return func(yield func([][]any) bool) {
		start, size := 0, 0
		for i, row := range rows {
			for _, value := range row {
				text, _ := value.(string)
				size += len(text)
			}
			if size < maxBytes && i < len(rows)-1 {
				continue
			}
			if !yield(rows[start : i+1]) {
				return
			}
			start, size = i+1, 0
		}
	}
}

// repeatList returns count copies of item, with commas between them. count must be at least 1.
func repeatList(item string, count int) string { return item + strings.Repeat(", "+item, count-1) }
