package snapshot

import (
	"context"
	"database/sql"

	"heaviside/binlog"
)

// View is one consistent read of a server, from which any number of tables can be scanned, one after the other.
// It locks only the metadata of the table that was scanned last. One goroutine uses it.
//
// DDL can therefore replace a table between the opening of the view and the table's scan. The caller must look for
// such DDL in the binlog, up to where that ends after the scan.
type View struct {
	// The rows include every change before At, and none after Newest. On MariaDB the two are the same.
	At, Newest binlog.Point

	conn *sql.Conn
}

// OpenView starts a consistent read, which holds a connection until it is closed. It can fail with [ErrBusy].
func (s *Source) OpenView(ctx context.Context) (*View, error) {
	view := new(View)
	conn, err := s.connect(ctx, func(conn *sql.Conn) (err error) {
		view.At, view.Newest, err = s.startConsistentRead(ctx, conn)
		if err != nil {
			return err
		}
		return execAll(ctx, conn, scanTimeouts, "SAVEPOINT unlocked")
	})
	if err != nil {
		return nil, err
	}
	view.conn = conn
	return view, nil
}

// Close ends the read. Close its scan first.
func (v *View) Close() { discard(v.conn) }

// Scan is [Reader.Scan] within the view. Read it to its last page before the next one, or else close the view.
//
// A table that is not [Scan.Transactional] cannot be read as of the view, so its scan has a later At and Newest.
func (v *View) Scan(ctx context.Context, reader *Reader) (*Scan, error) {
	shape, err := v.lockShape(ctx, reader)
	if err != nil {
		return nil, reader.wrapError(err)
	}
	scan := &Scan{Table: shape.table, At: v.At, Newest: v.Newest, reader: reader, shape: shape, conn: v.conn}
	if !scan.Transactional() {
		return reader.Scan(ctx)
	}
	scan.ctx, scan.cancel = context.WithCancelCause(ctx)
	go scan.yieldToDDL()
	return scan, nil
}

// lockShape releases the metadata lock of the previous table, takes that of the reader's, and returns its shape.
func (v *View) lockShape(ctx context.Context, reader *Reader) (*shape, error) {
	if err := execAll(ctx, v.conn, "ROLLBACK TO unlocked"); err != nil {
		return nil, err
	}
	// The table is described outside the view, in which information_schema may be out of date.
	var described *shape
	err := reader.inTransaction(ctx, func(tx *transaction) error {
		described = tx.shape
		return nil
	})
	if err != nil {
		return nil, err
	}
	locked, err := reader.currentShape(ctx, v.conn)
	if err == nil && locked.definition != described.definition {
		return nil, ErrBusy
	}
	return locked, err
}

// Transactional reports whether the scan shows its table as of one moment, as it does for InnoDB and for a missing table.
func (s *Scan) Transactional() bool { return s.shape.tableIsMissing() || s.shape.engine == innoDB }

// startConsistentRead starts a transaction on conn, and returns the points in the binlog between which its view of the data lies.
func (s *Source) startConsistentRead(ctx context.Context, conn *sql.Conn) (at, newest binlog.Point, err error) {
	if err := execAll(ctx, conn, "ROLLBACK"); err != nil {
		return at, newest, err
	}
	at, err = s.commits.committedEnd(ctx, conn)
	if err != nil {
		return at, newest, err
	}
	if err := execAll(ctx, conn, "START TRANSACTION READ ONLY, WITH CONSISTENT SNAPSHOT"); err != nil {
		return at, newest, err
	}
	if s.server.MariaDB {
		at, err = s.commits.mariaDBVisibleEnd(ctx, conn)
		return at, at, err
	}
	newest, err = s.server.Place(ctx, conn)
	return at, newest, err
}
