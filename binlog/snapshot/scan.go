package snapshot

import (
	"context"
	"database/sql"
	"fmt"
	"time"

	gomysql "github.com/go-mysql-org/go-mysql/mysql"

	"heaviside/binlog"
	"heaviside/binlog/row"
	"heaviside/internal/retry"
	"heaviside/internal/sqlrows"
)

// Scan is one consistent read of a whole table, whose rows are returned in pages.
//
// On an InnoDB table it holds a connection, and the table's metadata lock, until it is closed.
// It closes itself if DDL waits for that lock, and [Scan.Next] then gives [ErrBusy].
type Scan struct {
	// Table has no columns if the table is missing.
	Table *row.Table
	// The rows include every change before At, and none after Newest.
	At, Newest binlog.Point

	reader *Reader
	shape  *shape
	// ctx lasts as long as the scan. Its end releases the connection and the file.
	ctx    context.Context
	cancel context.CancelCauseFunc
	conn   *sql.Conn
	// rows is nil until the query has been sent.
	rows rowSource
	// hasRow means that rows has been advanced to a row that is not yet in any page.
	hasRow bool
	// stopsWriters is set if the view is opened under a read lock on the table.
	stopsWriters bool
}

// rowSource is an open query, or a copy of its rows on disk. Each call to Next that returns true must be followed by one call to Cells.
type rowSource interface {
	Next() bool
	Cells() ([][]byte, error)
	Err() error
}

// scanTimeouts let a scan wait eight hours for its caller. Under a low cap on the rate,
// it can take hours to drain the socket's buffers far enough for the server to write again.
const scanTimeouts = "SET SESSION net_write_timeout = 28800, wait_timeout = 28800"

// quietMomentTimeout is how long the scan of a table with no identity tries to start at a moment when no transaction commits.
const quietMomentTimeout = 250 * time.Millisecond

// probeInterval is how often a scan checks whether it holds up DDL.
const probeInterval = time.Second

var errDDLWaits = fmt.Errorf("its scan gave way to DDL that was waiting for the table: %w", ErrBusy)

// Scan opens a consistent view of the table, which lasts until ctx ends or [Scan.Close] is called.
// It reads no row yet, unless the table is not InnoDB: then it copies all the rows to a temporary file.
func (r *Reader) Scan(ctx context.Context) (*Scan, error) { return r.open(ctx, &Scan{}) }

// ScanAtRest is [Reader.Scan], but makes the table's writers wait for the few round trips that it takes to open the view.
// The table then has no change between At and Newest. That needs the LOCK TABLES privilege,
// and a moment within a second at which no writer has the table open. Without those, it is the same as Scan.
func (r *Reader) ScanAtRest(ctx context.Context) (*Scan, error) {
	return r.open(ctx, &Scan{stopsWriters: true})
}

func (r *Reader) open(ctx context.Context, scan *Scan) (*Scan, error) {
	scan.reader = r
	scan.ctx, scan.cancel = context.WithCancelCause(ctx)
	if err := scan.start(); err != nil {
		scan.Close()
		return nil, r.wrapError(err)
	}
	return scan, nil
}

// Close ends the scan. It may be called at any time, from any goroutine, and more than once.
func (s *Scan) Close() { s.cancel(nil) }

// Next returns the next page, which has at most maxRows rows. 0 leaves that to the reader.
// An error closes the scan, so after [ErrBusy] a new one is needed.
func (s *Scan) Next(maxRows int) (*Chunk, error) {
	page := newChunk(s.shape)
	page.At, page.Newest = s.At, s.Newest
	if err := s.fill(page, rowLimit(maxRows)); err != nil {
		s.cancel(err)
		return nil, s.reader.wrapError(context.Cause(s.ctx)) // whatever closed the scan first is the cause
	}
	page.Last = !s.hasRow
	page.Scanned = page.rowCount
	return page, nil
}

func (s *Scan) fill(page *Chunk, maxRows int) error {
	if err := s.ctx.Err(); err != nil || s.shape.tableIsMissing() {
		return err
	}
	if s.rows == nil {
		if err := s.openQuery(); err != nil {
			return err
		}
		s.hasRow = s.rows.Next()
	}
	for s.hasRow && page.bytes() < targetChunkBytes && page.rowCount < maxRows {
		cells, err := s.rows.Cells()
		if err != nil {
			return err
		}
		page.addRow(cells)
		s.hasRow = s.rows.Next()
	}
	return s.rows.Err()
}

func (s *Scan) start() error {
	ctx, reader := s.ctx, s.reader
	conn, err := reader.source.begin(ctx)
	if err != nil {
		return err
	}
	s.conn = conn
	context.AfterFunc(ctx, func() { discard(conn) })
	if err := execAll(ctx, conn, scanTimeouts); err != nil {
		return err
	}

	// The view has to be opened before the metadata lock can be taken. So the shape is read on both sides of it.
	s.shape, err = reader.currentShape(ctx, conn)
	if err != nil {
		return err
	}
	s.Table = s.shape.table
	if s.stopsWriters && !s.shape.tableIsMissing() {
		unlock, err := s.lockOutWriters()
		if err != nil {
			return err
		}
		defer unlock()
	}
	if err := s.openView(); err != nil {
		return err
	}
	lockedShape, err := reader.currentShape(ctx, conn)
	if err != nil {
		return err
	}
	if lockedShape.definition != s.shape.definition {
		return ErrBusy
	}
	if s.shape.tableIsMissing() {
		return nil
	}
	if s.shape.engine != innoDB {
		return s.copyToDisk()
	}
	go s.yieldToDDL()
	return nil
}

// lockOutWriters takes a read lock on the table, on a connection of its own. If it cannot, it clears s.stopsWriters.
func (s *Scan) lockOutWriters() (unlock func(), err error) {
	lock := "LOCK TABLES " + s.reader.request.SQL() + " READ"
	conn, err := s.reader.source.connect(s.ctx, func(conn *sql.Conn) error { return execAll(s.ctx, conn, lock) })
	switch binlog.Code(err) {
	// MySQL lets new writers go ahead of a lock that waits. So while their transactions overlap, every attempt times out.
	case gomysql.ER_DBACCESS_DENIED_ERROR, gomysql.ER_TABLEACCESS_DENIED_ERROR, gomysql.ER_LOCK_WAIT_TIMEOUT:
		s.stopsWriters = false
		return func() {}, nil
	default:
		return func() { discard(conn) }, err
	}
}

// yieldToDDL closes the scan once DDL waits for its metadata lock, because every other query of the table then waits behind that DDL.
// It finds that out by being such a query.
func (s *Scan) yieldToDDL() {
	probe := Request{TableName: s.reader.request.TableName}.probeQuery()
	for retry.Sleep(s.ctx, probeInterval) {
		conn, err := s.reader.source.connect(s.ctx, func(conn *sql.Conn) error { return execAll(s.ctx, conn, probe) })
		if err == nil {
			_ = conn.Close() // it fails only if the connection is closed already
		}
		// Any other error, such as a refused login, says nothing about the lock.
		if binlog.Code(err) == gomysql.ER_LOCK_WAIT_TIMEOUT {
			s.cancel(errDDLWaits)
		}
	}
}

// openView starts the scan's transaction, and finds the points in the binlog between which its view of the data lies.
//
// MariaDB reports the exact point. On MySQL the point is exact only if the binlog does not grow while the transaction starts.
// The changes in between cannot be matched with rows that have no identity, so for those the start is repeated for a while.
func (s *Scan) openView() (err error) {
	began := time.Now()
	for {
		s.At, s.Newest, err = s.reader.source.startConsistentRead(s.ctx, s.conn)
		if err != nil {
			return err
		}
		if s.Newest == s.At || s.shape.identity != nil || s.stopsWriters || time.Since(began) > quietMomentTimeout {
			return nil
		}
	}
}

func (s *Scan) openQuery() error {
	result, err := sqlrows.Open(s.ctx, s.conn, s.reader.queries(s.shape).fullScanQuery())
	if err != nil {
		return err
	}
	s.rows = result
	return nil
}

// copyToDisk reads a table that is not InnoDB. Other engines lock the table against writers until the last row has been read,
// so writers would otherwise wait for a slow consumer. They may have no consistent reads, so the rows may include any change up to now.
func (s *Scan) copyToDisk() error {
	source := s.reader.source
	if err := s.openQuery(); err != nil {
		return err
	}
	file, err := spillToDisk(s.ctx, source.spillDir, s.rows)
	if err != nil {
		s.Close()
		s.rows.Next() // database/sql cannot close a result while the cells of its last row are in use
		return err
	}
	s.rows = file
	s.hasRow = file.Next()
	s.Newest, err = source.server.Place(s.ctx, s.conn)
	discard(s.conn)
	return err
}
