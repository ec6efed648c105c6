package snapshot

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"sync"

	gomysql "github.com/go-mysql-org/go-mysql/mysql"

	"heaviside/binlog"
	"heaviside/binlog/row"
	"heaviside/internal/infoschema"
)

var (
	// ErrBusy means that the table is locked or being altered, or that a commit is slow to finish. Try again later.
	ErrBusy = errors.New("the table is locked, or a commit has not finished")
	// ErrRestart means that the read cannot continue, for example because the primary key has changed.
	// Start again from [Reader.Inspect] with the same [Reader], which remembers if the index turned out to be unusable.
	ErrRestart = errors.New("the snapshot cannot go on from its cursor")
	// ErrView means that the request names a view and not a table.
	ErrView = errors.New("it is a view, and the binlog has no changes for a view: name the tables that it selects from")
)

// Request says which rows to read. It is stored as JSON.
type Request struct {
	binlog.TableName
	// Where is an SQL condition, or empty for every row.
	Where string `json:"where,omitempty"`
}

// Reader reads one table. It is safe for concurrent use, and holds no connection between calls.
type Reader struct {
	source  *Source
	request Request
	// columns, unless it is nil, names the only columns to read.
	columns []string

	mu sync.Mutex
	// shape is nil until the table has first been looked at.
	shape *shape
}

// NewReader returns a reader of the rows that request names. It does not contact the server.
func (s *Source) NewReader(request Request) *Reader { return &Reader{source: s, request: request} }

// Info describes a table before it is read.
type Info struct {
	// Table has no columns if the table is missing.
	Table *row.Table
	// Walkable says to read the table with [Reader.Walk], and not with [Reader.Scan].
	Walkable bool
	// Identity names the columns that identify a row: the primary key, or else the UNIQUE NOT NULL index that the server
	// uses in its place. It leaves out MariaDB's row_end, and is nil for a table that has neither.
	Identity []string
	// Virtual names the columns that the server computes at each read, if the table has no primary key.
	Virtual []string
	// Rows is the server's estimate for the whole table, whatever the request's condition is.
	Rows int64
	// At is the end of the binlog after the table was looked at.
	At binlog.Point
}

// Inspect describes the table. It fails with [ErrView] for a view, and with the server's error for a bad condition or a missing grant.
func (r *Reader) Inspect(ctx context.Context) (info Info, err error) {
	err = r.inTransaction(ctx, func(tx *transaction) error {
		info = Info{Table: tx.shape.table, Walkable: tx.shape.index != nil, Identity: tx.shape.identity, Virtual: tx.shape.virtual}
		if !tx.shape.tableIsMissing() {
			plan, err := explain(ctx, tx.conn, "SELECT 1 FROM "+r.request.SQL())
			if err != nil {
				return err
			}
			info.Rows = plan.rows
			tx.shape.size.expect(plan.rows)
		}
		info.At, err = r.source.server.Place(ctx, tx.conn)
		return err
	})
	return info, r.wrapError(err)
}

// SortsLikeItsIndex reports whether the primary index is known to serve an ascending ORDER BY of its columns.
// It also returns true for a table that is missing or has no primary key.
func (r *Reader) SortsLikeItsIndex(ctx context.Context) (sorts bool, err error) {
	err = r.inTransaction(ctx, func(tx *transaction) error {
		sorts = len(tx.shape.table.PrimaryKey) == 0 || tx.shape.index != nil && tx.shape.index.servesOrder(nil)
		return nil
	})
	return sorts, r.wrapError(err)
}

// RefuseView returns [ErrView] if name is the name of a view.
func RefuseView(ctx context.Context, db binlog.Querier, name binlog.TableName) error {
	isView, err := infoschema.IsView(ctx, db, name.Database, name.Table)
	if err != nil {
		return err
	}
	if isView {
		return ErrView
	}
	return nil
}

// transaction is a read-only transaction that holds the table's metadata lock, so that its shape cannot change.
type transaction struct {
	conn    *sql.Conn
	shape   *shape
	queries queryBuilder
}

// inTransaction calls use in a new transaction. If use finds that the index cannot be walked, the reader remembers that.
func (r *Reader) inTransaction(ctx context.Context, use func(*transaction) error) error {
	conn, err := r.source.begin(ctx)
	if err != nil {
		return err
	}
	defer rollBack(ctx, conn)
	shape, err := r.currentShape(ctx, conn)
	if err != nil {
		return err
	}
	err = use(&transaction{conn: conn, shape: shape, queries: r.queries(shape)})
	if errors.Is(err, errNotWalkable) {
		r.forgetIndex(shape)
		return ErrRestart
	}
	return err
}

// wrapError adds the table's name to err, unless err is nil. It turns a conflict with DDL or LOCK TABLES into ErrBusy.
func (r *Reader) wrapError(err error) error {
	if err == nil {
		return nil
	}
	switch binlog.Code(err) {
	case gomysql.ER_LOCK_WAIT_TIMEOUT, gomysql.ER_LOCK_DEADLOCK, gomysql.ER_TABLE_DEF_CHANGED:
		err = ErrBusy
	}
	return fmt.Errorf("snapshot %s: %w", r.request.TableName, err)
}
