package snapshot

import (
	"bytes"
	"context"
	"database/sql"
	"errors"
	"slices"
	"strings"

	gomysql "github.com/go-mysql-org/go-mysql/mysql"

	"heaviside/binlog"
	"heaviside/internal/sqlrows"
)

var (
	// errNotWalkable means that the index turned out not to serve the walk's queries.
	errNotWalkable = errors.New("the primary index cannot be walked")
	// errKeyNotFound means that a look-up did not find the row at the end of a chunk. The row may just have been deleted.
	errKeyNotFound = errors.New("a key did not lead back to its row")
)

// walk reads the chunk that follows the cursor in the order of the primary index.
// For a table that cannot be walked, it gives an empty chunk whose cursor starts a full scan.
//
// It never waits for a row lock while it holds others, so it cannot make a writer the victim of a deadlock.
// When it meets a locked row, it asks for fewer rows instead.
func (r *Reader) walk(ctx context.Context, from Cursor) error {
	r.Close()
	for {
		err := r.tryWalk(ctx, from)
		switch {
		case errors.Is(err, errNotWalkable):
			r.shape.index = nil
		case errors.Is(err, errKeyNotFound):
			continue // if the row was deleted, the next attempt ends at another row
		case isLockConflict(err) && r.size.rows > 1:
			r.size.shrink()
		default:
			return err
		}
	}
}

// tryWalk makes one attempt to read a chunk, in a transaction of its own.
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

	if err := r.refreshShape(ctx, tx); err != nil {
		return err
	}
	r.chunk.reset(r.shape)
	if r.shape.index != nil {
		return r.readRange(ctx, tx, from)
	}
	if from.After != nil && !r.shape.tableIsMissing() {
		return ErrRestart
	}
	// This empty chunk lets the stream catch up before the full scan starts, so that the scan is not held open meanwhile.
	r.chunk.Next.scanPage = 1
	r.chunk.Last = r.shape.tableIsMissing()
	r.chunk.At, err = r.server.Place(ctx, tx)
	return err
}

// locksRows reports whether a chunk is read under shared row locks. That needs NOWAIT, which MySQL 5.7 and MariaDB 10.2 lack.
func (r *Reader) locksRows() bool {
	hasNowait := !r.server.OlderThan(8, 0)
	if r.server.MariaDB {
		hasNowait = !r.server.OlderThan(10, 3)
	}
	return r.shape.engine == innoDB && hasNowait
}

// lockClause returns the end of a query that takes shared locks on the next chunk's rows.
func (r *Reader) lockClause() string {
	clause := " FOR SHARE"
	if r.server.MariaDB {
		clause = " LOCK IN SHARE MODE"
	}
	// A query for one row holds no other row lock, so it can safely wait. It has to, or it might never get a busy row.
	if r.size.rows > 1 {
		clause += " NOWAIT"
	}
	return clause
}

// readRange reads a chunk, and finds its point in the binlog.
//
// A writer keeps its row locks until its change is in the binlog. So rows that we hold shared locks on are in the state
// that they have at the end of the binlog, which is looked up before the locks are released.
//
// With no locks, the point is looked up before the rows are read. The rows may then be newer than their point,
// and the stream delivers those changes again.
func (r *Reader) readRange(ctx context.Context, tx *sql.Tx, from Cursor) error {
	from, ok := r.shape.index.resume(from)
	if !ok {
		return ErrRestart
	}
	if !r.shape.index.canStartAfter(from.After) {
		return errNotWalkable
	}
	if !r.locksRows() {
		before, err := r.committedEnd(ctx, tx)
		if err != nil {
			return err
		}
		r.chunk.At = before
	}
	more, err := r.fillChunk(ctx, tx, from)
	if err != nil {
		return err
	}
	after, err := r.server.Place(ctx, tx)
	if err != nil {
		return err
	}
	if r.locksRows() {
		r.chunk.At = after
	}
	if !more {
		r.chunk.markEnd(after)
	}
	return nil
}

// fillChunk copies the next rows into the chunk, sets its Next cursor, and sizes the chunk after it.
// more is false if the table has no further rows.
//
// A result with fewer rows than were asked for is taken as the end of the range. That is safe only because of two checks:
// refuseSort shows that the server reads the index in order, and verifiedKey shows that the cursor leads back to its row.
func (r *Reader) fillChunk(ctx context.Context, tx *sql.Tx, from Cursor) (more bool, err error) {
	endKey, err := r.findRangeEnd(ctx, tx, from)
	if err != nil {
		return false, err
	}
	query := r.queries().chunkQuery(from, endKey, r.size.rows)
	if err := refuseSort(ctx, tx, query); err != nil {
		return false, err
	}
	if r.locksRows() {
		query += r.lockClause()
	}
	chunk := r.chunk
	err = sqlrows.Each(ctx, tx, query, nil, func(result *sqlrows.Result) error {
		cells, err := result.Cells()
		if err == nil && !chunk.isFull() {
			chunk.addRow(cells)
		}
		return err
	})
	if err != nil {
		return false, err
	}
	reachedRangeEnd := chunk.rowCount < r.size.rows && !chunk.isFull()
	reachedTableEnd := reachedRangeEnd && endKey == nil
	r.size.adapt(chunk.rowCount, len(chunk.data))

	chunk.Next = from
	if reachedRangeEnd && !reachedTableEnd {
		chunk.Next.After = endKey
		return true, nil
	}
	// Under locks, the chunk that reaches the end of the table is the last, and needs no cursor.
	// With no locks, an empty chunk may still follow it.
	isLast := reachedTableEnd && r.locksRows()
	if chunk.rowCount > 0 && !isLast {
		chunk.Next.After, err = r.verifiedKey(ctx, tx, chunk.lastRow())
	}
	return !reachedTableEnd, err
}

// findRangeEnd returns the key at which the next chunk's range ends, or nil if the range runs to the end of the table.
//
// Only a request with a condition needs such a key. There, LIMIT bounds the rows that match, and not the rows that are scanned.
func (r *Reader) findRangeEnd(ctx context.Context, tx *sql.Tx, from Cursor) ([]string, error) {
	if r.request.Where == "" {
		return nil, nil
	}
	query := r.queries().rangeEndQuery(from, r.size.rows)
	if err := refuseSort(ctx, tx, query); err != nil {
		return nil, err
	}
	var endRow [][]byte
	err := sqlrows.Each(ctx, tx, query, nil, func(result *sqlrows.Result) error {
		cells, err := result.Cells()
		for _, cell := range cells {
			endRow = append(endRow, bytes.Clone(cell))
		}
		return err
	})
	if err != nil || endRow == nil {
		return nil, err
	}
	return r.verifiedKey(ctx, tx, endRow)
}

// refuseSort returns errNotWalkable if the server would sort the query's rows. A sort compares only
// the first max_sort_length bytes of a value, locks the whole range, and can run out of memory.
func refuseSort(ctx context.Context, tx *sql.Tx, query string) error {
	steps, err := sqlrows.AllText(ctx, tx, "EXPLAIN FORMAT=TRADITIONAL "+query)
	if err != nil {
		return err
	}
	for _, step := range steps {
		extra := step[len(step)-1]
		if strings.Contains(extra, "filesort") {
			return errNotWalkable
		}
	}
	return nil
}

// verifiedKey returns a row's key, after checking that a look-up by that key finds this row and no other.
// A column can hold values that the server does not find by their literal, such as an invalid date.
func (r *Reader) verifiedKey(ctx context.Context, tx *sql.Tx, cells [][]byte) ([]string, error) {
	key, err := r.shape.keyOf(cells)
	if err != nil {
		return nil, errors.Join(errNotWalkable, err)
	}
	found, err := sqlrows.AllText(ctx, tx, r.queries().lookUpQuery(key))
	if isRefusedLiteral(err) {
		return nil, errNotWalkable
	}
	if err != nil {
		return nil, err
	}
	differs := func(column int) bool { return found[0][column] != string(cells[column]) }
	if len(found) == 1 && !slices.ContainsFunc(r.shape.table.PrimaryKey, differs) {
		return key, nil
	}
	// The row may have been deleted since it was read. But then the next attempt cannot end at the same key.
	if slices.Equal(key, r.shape.index.lastKeyNotFound) {
		return nil, errNotWalkable
	}
	r.shape.index.lastKeyNotFound = key
	return nil, errKeyNotFound
}

// isRefusedLiteral reports whether err says that a literal is not a valid value for its column.
func isRefusedLiteral(err error) bool {
	switch binlog.Code(err) {
	case gomysql.ER_INVALID_CHARACTER_STRING, gomysql.ER_WRONG_VALUE, gomysql.ER_TRUNCATED_WRONG_VALUE, gomysql.ER_CANT_AGGREGATE_2COLLATIONS:
		return true
	default:
		return false
	}
}
