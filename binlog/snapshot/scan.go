package snapshot

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"time"

	"heaviside/binlog"
	"heaviside/internal/sqlrows"
)

// fullScan is one consistent read of a whole table. Its rows are returned in pages, which all have the same point in the binlog.
type fullScan struct {
	// conn is nil once it has been returned to the pool.
	conn *sql.Conn
	// rows is nil if the table is missing.
	rows rowSource
	// cancel releases the scan's connection and file.
	cancel context.CancelFunc
	// The rows include every change before at, and none after newest.
	at, newest binlog.Point
	nextPage   int
	// hasRow means that rows has been advanced to a row that is not yet in any page.
	hasRow bool
}

// rowSource is an open query, or a copy of its rows on disk. Each call to Next that returns true must be followed by one call to Cells.
type rowSource interface {
	Next() bool
	Cells() ([][]byte, error)
	Err() error
}

// quietMomentTimeout is how long a scan tries to start at a moment when no transaction commits.
const quietMomentTimeout = 20 * time.Millisecond

// readScanPage reads one page of a full scan into the chunk. Page 1 starts a new scan. An error, or the last page, ends the scan.
func (r *Reader) readScanPage(ctx context.Context, page int) (err error) {
	defer func() {
		if err != nil || !r.scan.hasRow {
			r.Close()
		}
	}()
	if page == 1 {
		if err := r.startScan(ctx); err != nil {
			return err
		}
	}
	scan, chunk := r.scan, r.chunk
	if scan == nil || scan.nextPage != page {
		return ErrRestart
	}
	chunk.reset(r.shape)
	for scan.hasRow && !chunk.isFull() && chunk.rowCount < r.size.maxRows {
		cells, err := scan.rows.Cells()
		if err != nil {
			return err
		}
		chunk.addRow(cells)
		scan.hasRow = scan.rows.Next()
	}
	scan.nextPage++
	chunk.At = scan.at
	chunk.Next.scanPage = scan.nextPage
	if scan.hasRow {
		return nil
	}
	if scan.rows != nil && scan.rows.Err() != nil {
		return scan.rows.Err()
	}
	if err := r.endScanTransaction(ctx, scan); err != nil {
		return err
	}
	chunk.markEnd(scan.newest)
	return nil
}

// startScan sets r.scan to a new scan that is ready to return its first row. After an error, the caller must call Close.
func (r *Reader) startScan(ctx context.Context) error {
	r.Close()
	ctx, cancel := context.WithCancel(ctx)
	scan := &fullScan{nextPage: 1, cancel: cancel}
	r.scan = scan
	conn, err := r.connect(ctx)
	if err != nil {
		return err
	}
	scan.conn = conn
	// An unfinished scan leaves a transaction open. Returning ErrBadConn makes the pool discard its connection.
	context.AfterFunc(ctx, func() { _ = conn.Raw(func(any) error { return driver.ErrBadConn }) })

	// A scan locks no rows, so it can afford long timeouts, which let it wait for a slow consumer.
	err = execAll(ctx, conn,
		"SET SESSION net_write_timeout = 600, wait_timeout = 600",
		"SET SESSION TRANSACTION ISOLATION LEVEL REPEATABLE READ")
	if err != nil {
		return err
	}
	if err := r.beginConsistentRead(ctx, scan); err != nil {
		return err
	}
	if err := r.refreshShape(ctx, conn); err != nil {
		return err
	}
	if r.shape.tableIsMissing() {
		return nil
	}
	result, err := sqlrows.Open(ctx, conn, r.queries().fullScanQuery())
	if err != nil {
		return err
	}
	scan.rows = result
	if r.shape.engine != innoDB {
		// Other engines lock the table against writers until the last row has been read.
		// The rows are copied to disk at once, so that writers do not wait for a slow consumer.
		scan.rows, err = spillToDisk(ctx, r.SpillDir, result)
		if err != nil {
			return err
		}
		if err := r.endScanTransaction(ctx, scan); err != nil {
			return err
		}
	}
	scan.hasRow = scan.rows.Next()
	return nil
}

// beginConsistentRead starts the scan's transaction, and finds the points in the binlog between which its view of the data lies.
//
// MariaDB reports the exact point. On MySQL the point is exact only if the binlog does not grow
// while the transaction starts, so the start is repeated for a short while until that happens.
func (r *Reader) beginConsistentRead(ctx context.Context, scan *fullScan) (err error) {
	began := time.Now()
	for {
		scan.at, err = r.committedEnd(ctx, scan.conn)
		if err != nil {
			return err
		}
		if _, err := scan.conn.ExecContext(ctx, "START TRANSACTION READ ONLY, WITH CONSISTENT SNAPSHOT"); err != nil {
			return err
		}
		if r.server.MariaDB {
			scan.at, err = r.mariaDBVisibleEnd(ctx, scan.conn)
			scan.newest = scan.at
			return err
		}
		scan.newest, err = r.server.Place(ctx, scan.conn)
		if err != nil {
			return err
		}
		if scan.newest == scan.at || time.Since(began) > quietMomentTimeout {
			return nil
		}
	}
}

// endScanTransaction returns the connection of a scan whose query has been read to its end. A second call does nothing.
func (r *Reader) endScanTransaction(ctx context.Context, scan *fullScan) error {
	conn := scan.conn
	if conn == nil {
		return nil
	}
	if r.shape.engine != innoDB {
		// Such an engine may have no consistent reads, so its rows may include any change up to now.
		newest, err := r.server.Place(ctx, conn)
		if err != nil {
			return err
		}
		scan.newest = newest
	}
	if _, err := conn.ExecContext(ctx, "ROLLBACK"); err != nil {
		return err
	}
	scan.conn = nil
	return conn.Close()
}
