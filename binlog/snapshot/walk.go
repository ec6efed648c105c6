package snapshot

import (
	"bytes"
	"context"
	"database/sql"
	"errors"
	"slices"

	gomysql "github.com/go-mysql-org/go-mysql/mysql"

	"heaviside/binlog"
)

var (
	// errNoWalk means that the index turned out not to serve the walk.
	errNoWalk = errors.New("the primary index cannot be walked")
	// errRowGone means that the row at the end of a chunk was not found again, and may have been deleted.
	errRowGone = errors.New("a key did not lead back to its row")
)

// walk reads the chunk after the cursor in the order of the primary index, or else hands over to a full scan.
//
// It does not wait for a lock while it holds others, so it cannot make a writer
// the victim of a deadlock. It asks for fewer rows instead.
func (r *Reader) walk(ctx context.Context, from Cursor) error {
	r.Close()
	for {
		r.rows = min(r.rows, r.maxRows)
		switch err := r.tryWalk(ctx, from); {
		case errors.Is(err, errNoWalk):
			r.shape.index = nil
		case errors.Is(err, errRowGone):
		case lockedOut(err) && r.rows > 1:
			r.rows = max(r.rows/4, 1)
		default:
			return err
		}
	}
}

func (r *Reader) tryWalk(ctx context.Context, from Cursor) error {
	conn, err := r.connect(ctx)
	if err != nil {
		return err
	}
	defer conn.Close()
	tx, err := conn.BeginTx(ctx, &sql.TxOptions{Isolation: sql.LevelReadCommitted, ReadOnly: true})
	if err != nil {
		return err
	}
	defer tx.Rollback() //nolint:errcheck // it only releases the locks

	if err := r.inspect(ctx, tx); err != nil {
		return err
	}
	c := r.chunk
	c.reset(r.shape)
	switch missing := c.Table.Columns == nil; {
	case !missing && r.shape.index != nil:
		return r.readRange(ctx, tx, from)
	case !missing && from.After != nil:
		return ErrRestart
	default:
		// This empty chunk lets the stream catch up, so that the scan is not held open meanwhile.
		c.Next.page, c.Last = 1, missing
		c.At, err = r.server.Place(ctx, tx)
		return err
	}
}

// locksRows reports whether a chunk is read under shared row locks. That needs NOWAIT, which MySQL 5.7 and MariaDB 10.2 lack.
func (r *Reader) locksRows() bool {
	lacksNoWait := r.server.OlderThan(8, 0) || r.server.MariaDB && r.server.OlderThan(10, 3)
	return r.shape.engine == innoDB && !lacksNoWait
}

// readRange reads a chunk and finds its point in the binlog.
//
// A writer keeps its row locks until its change is in the binlog. So rows under
// shared locks are in the state of the binlog's end, which is looked up before
// the locks are released. Rows that are read with no locks may be newer than their
// point, and the stream then brings those changes again.
func (r *Reader) readRange(ctx context.Context, tx *sql.Tx, from Cursor) error {
	c := r.chunk
	from, ok := r.shape.index.resume(from)
	if !ok {
		return ErrRestart
	}
	if !r.shape.index.canStartAt(from.After) {
		return errNoWalk
	}
	var err error
	if !r.locksRows() {
		if c.At, err = r.committedEnd(ctx, tx); err != nil {
			return err
		}
	}
	more, err := r.fill(ctx, tx, from)
	if err != nil {
		return err
	}
	newest, err := r.server.Place(ctx, tx)
	if r.locksRows() {
		c.At = newest
	}
	if !more {
		c.end(newest)
	}
	return err
}

// fill copies the next rows into the chunk, sets its cursor, and sizes the chunk after it.
//
// The server has shown that it reads the index in order, with no sort, from a cursor
// that leads back to its row. Only for that reason does a short result prove the end of the range.
func (r *Reader) fill(ctx context.Context, tx *sql.Tx, from Cursor) (more bool, err error) {
	c := r.chunk
	through, err := r.bound(ctx, tx, from)
	if err != nil {
		return false, err
	}
	query := r.chunkQuery(from, through)
	if err := refuseSort(ctx, tx, query); err != nil {
		return false, err
	}
	if r.locksRows() {
		query += r.lockClause()
	}
	if err := eachRow(ctx, tx, query, func(cells [][]byte) {
		if !c.full() {
			c.add(cells)
		}
	}); err != nil {
		return false, err
	}
	c.Next = from
	short := c.count < r.rows && !c.full()
	switch {
	case short && through != nil:
		c.Next.After = through
	case short && r.locksRows(): // this is the last chunk, and needs no cursor
	case c.count > 0:
		c.Next.After, err = r.checkedKey(ctx, tx, c.row(c.count-1, make([][]byte, len(c.Table.Columns))))
	}
	r.rows = max(min(2*r.rows, (c.count+1)*maxChunkBytes/(len(c.data)+len(c.data)/8+1)), 1)
	return !short || through != nil, err
}

// bound returns the key at which the next chunk ends, or nil for the end of the table.
// It is needed under a condition, where LIMIT bounds the rows that match and not those that are scanned.
func (r *Reader) bound(ctx context.Context, tx *sql.Tx, from Cursor) ([]string, error) {
	if r.request.Where == "" {
		return nil, nil
	}
	query := r.boundQuery(from)
	if err := refuseSort(ctx, tx, query); err != nil {
		return nil, err
	}
	var last [][]byte
	if err := eachRow(ctx, tx, query, func(cells [][]byte) {
		for _, cell := range cells {
			last = append(last, bytes.Clone(cell))
		}
	}); err != nil || last == nil {
		return nil, err
	}
	return r.checkedKey(ctx, tx, last)
}

// refuseSort returns errNoWalk if the server would sort the query's rows. A sort compares only
// the first max_sort_length bytes of a value, locks the whole range, and can run out of memory.
func refuseSort(ctx context.Context, tx *sql.Tx, query string) error {
	var sorts bool
	if err := eachRow(ctx, tx, "EXPLAIN FORMAT=TRADITIONAL "+query, func(cells [][]byte) {
		extra := cells[len(cells)-1]
		sorts = sorts || bytes.Contains(extra, []byte("filesort"))
	}); err != nil {
		return err
	}
	if sorts {
		return errNoWalk
	}
	return nil
}

// checkedKey returns a row's key as SQL, once that has led back to this row alone.
// A column can hold values that the server does not find by their literal, such as an invalid date.
func (r *Reader) checkedKey(ctx context.Context, tx *sql.Tx, cells [][]byte) ([]string, error) {
	values, err := r.shape.keyOf(cells)
	if err != nil {
		return nil, errors.Join(errNoWalk, err)
	}
	var same, others int
	err = eachRow(ctx, tx, r.lookUpQuery(values), func(found [][]byte) {
		if slices.ContainsFunc(r.shape.table.PrimaryKey, func(i int) bool { return !bytes.Equal(found[i], cells[i]) }) {
			others++
		} else {
			same++
		}
	})
	index := r.shape.index
	switch {
	case refusedLiteral(err):
		return nil, errNoWalk
	case err != nil || same == 1 && others == 0:
		return values, err
	case slices.Equal(values, index.doubted): // a row that was deleted would not have been read twice
		return nil, errNoWalk
	default:
		index.doubted = values
		return nil, errRowGone
	}
}

func refusedLiteral(err error) bool {
	switch binlog.Code(err) {
	case gomysql.ER_INVALID_CHARACTER_STRING, gomysql.ER_WRONG_VALUE, gomysql.ER_TRUNCATED_WRONG_VALUE, gomysql.ER_CANT_AGGREGATE_2COLLATIONS:
		return true
	default:
		return false
	}
}
