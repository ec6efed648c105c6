package snapshot

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"time"

	"heaviside/binlog"
)

// fullScan is one consistent read of a table, handed over in pages that all have the same point in the binlog.
type fullScan struct {
	// conn is nil once it has been given back.
	conn   *sql.Conn
	rows   rowSource
	cancel context.CancelFunc
	// The read has every change before at, and none after newest.
	at, newest binlog.Point
	// page numbers the next page. more says that rows stands on that page's first row.
	page int
	more bool
}

// rowSource is an open query, or a copy of its rows.
type rowSource interface {
	Next() bool
	row() ([][]byte, error)
	Err() error
}

// exactViewTime is how long a scan looks for a moment at which nothing commits.
const exactViewTime = 20 * time.Millisecond

func (r *Reader) readPage(ctx context.Context, page int) (err error) {
	defer func() {
		if err != nil || !r.scan.more {
			r.Close()
		}
	}()
	if page == 1 {
		if err := r.openScan(ctx); err != nil {
			return err
		}
	}
	s, c := r.scan, r.chunk
	if s == nil || s.page != page {
		return ErrRestart
	}
	c.reset(r.shape)
	for s.more && !c.full() && c.count < r.maxRows {
		cells, err := s.rows.row()
		if err != nil {
			return err
		}
		c.add(cells)
		s.more = s.rows.Next()
	}
	s.page++
	c.At, c.Next.page = s.at, s.page
	if s.more {
		return nil
	}
	if s.rows != nil && s.rows.Err() != nil {
		return s.rows.Err()
	}
	if err := r.finishScan(ctx, s); err != nil {
		return err
	}
	c.end(s.newest)
	return nil
}

// finishScan gives back the connection of a scan that has reached its end.
func (r *Reader) finishScan(ctx context.Context, s *fullScan) (err error) {
	if s.conn == nil {
		return nil
	}
	if r.shape.engine != innoDB { // it may keep no view of the past
		if s.newest, err = r.server.Place(ctx, s.conn); err != nil {
			return err
		}
	}
	if _, err := s.conn.ExecContext(ctx, "ROLLBACK"); err != nil {
		return err
	}
	conn := s.conn
	s.conn = nil
	return conn.Close()
}

func (r *Reader) openScan(ctx context.Context) error {
	r.Close()
	s := &fullScan{page: 1}
	ctx, s.cancel = context.WithCancel(ctx)
	r.scan = s
	conn, err := r.connect(ctx)
	if err != nil {
		return err
	}
	s.conn = conn
	// ErrBadConn keeps the connection of an unfinished scan, with its open transaction, out of the pool.
	context.AfterFunc(ctx, func() { _ = conn.Raw(func(any) error { return driver.ErrBadConn }) })
	for _, statement := range []string{
		"SET SESSION net_write_timeout = 600, wait_timeout = 600", // this read locks no rows, so it can wait for a slow broker
		"SET SESSION TRANSACTION ISOLATION LEVEL REPEATABLE READ",
	} {
		if _, err := s.conn.ExecContext(ctx, statement); err != nil {
			return err
		}
	}
	if err := r.openView(ctx, s); err != nil {
		return err
	}
	if err := r.inspect(ctx, s.conn); err != nil || r.shape.table.Columns == nil {
		return err
	}
	rows, err := open(ctx, s.conn, r.wholeQuery())
	if err != nil {
		return err
	}
	s.rows = rows
	// Other engines lock the table against writers until the last row is read, which must not wait for a slow broker.
	if r.shape.engine != innoDB {
		if s.rows, err = spill(ctx, r.SpillDir, rows); err != nil {
			return err
		}
		if err := r.finishScan(ctx, s); err != nil {
			return err
		}
	}
	s.more = s.rows.Next()
	return nil
}

// openView starts a consistent read, and finds where it lies in the binlog. MariaDB says so
// exactly. On MySQL it is exact only if the binlog does not grow while the read is started.
func (r *Reader) openView(ctx context.Context, s *fullScan) (err error) {
	for began := time.Now(); ; {
		if s.at, err = r.committedEnd(ctx, s.conn); err != nil {
			return err
		}
		if _, err := s.conn.ExecContext(ctx, "START TRANSACTION READ ONLY, WITH CONSISTENT SNAPSHOT"); err != nil {
			return err
		}
		if r.server.MariaDB {
			s.at, err = r.visibleEnd(ctx, s.conn)
			s.newest = s.at
			return err
		}
		s.newest, err = r.server.Place(ctx, s.conn)
		if err != nil || s.newest == s.at || time.Since(began) > exactViewTime {
			return err
		}
	}
}
