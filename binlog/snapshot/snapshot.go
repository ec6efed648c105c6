// Package snapshot reads a table in chunks that fit into a binlog stream.
//
// Each chunk names a point in the binlog. Pause the stream while you read a
// chunk, and send the chunk when the stream has reached its point: then it
// neither misses an older change nor overwrites a newer one. That needs no
// GTIDs, no table lock and no privilege but SELECT.
//
// A table is read in one of two ways. A walk follows the primary index, and can
// resume at a stored [Cursor]. It is used only where the index is known to serve
// the query. Any other table gets a full scan, which relies on no order.
package snapshot

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"time"

	gomysql "github.com/go-mysql-org/go-mysql/mysql"

	"heaviside/binlog"
	"heaviside/binlog/row"
)

// A chunk's size bounds how long writers to its rows, and the stream, wait.
const (
	firstChunkRows = 1024
	maxChunkRows   = 16384
	maxChunkBytes  = 2 << 20
)

// NoTimeLimit is the statement that lifts the server's limit on the time of a session's queries.
const NoTimeLimit = "SET SESSION sql_big_selects = 1 /*!50708 , max_execution_time = 0 */ /*M! , max_statement_time = 0 */"

// session makes the server drop our locks soon if this process freezes, send rows
// as it reads them, and give the current rows of a system-versioned table.
const session = NoTimeLimit + ", wait_timeout = 10, net_write_timeout = 10, innodb_lock_wait_timeout = 1, lock_wait_timeout = 1" +
	", sql_buffer_result = 0 /*M!100304 , system_versioning_asof = DEFAULT */"

var (
	// ErrBusy means that the next rows are locked, or that a commit is slow to finish. Read again later.
	ErrBusy = errors.New("its rows are locked, or a commit has not finished")
	// ErrRestart means that the read cannot go on from the cursor, as when the
	// primary key has changed. Start again with the same [Reader].
	ErrRestart = errors.New("the snapshot cannot go on from its cursor")
	// ErrView means that the name is a view's.
	ErrView = errors.New("it is a view, and the binlog has no changes for a view: name the tables that it selects from")
)

// Request says what to read.
type Request struct {
	binlog.TableName
	// Where is an SQL condition, or empty for every row.
	Where string `json:"where,omitempty"`
}

// Cursor is how far a table has been read. The zero value is its start.
// One that has been stored and has no After is also taken for the start.
type Cursor struct {
	// Key names the primary key's columns, and After holds the last row's values as SQL.
	Key   []string `json:"key,omitempty"`
	After []string `json:"after,omitempty"`
	// Descending has the direction in which each column is walked. Nil means that all ascend.
	Descending []bool `json:"descending,omitempty"`
	// Types is a checksum of the key's types and collations, which decide its order.
	Types uint32 `json:"types,omitempty"`

	// page numbers the next page of a full scan, from 1.
	page int
	// endsAt is set once every row has been read, if some may be newer than their chunk's point.
	endsAt *binlog.Point
}

// Reader reads one table.
type Reader struct {
	// SpillDir takes the rows of a full scan of a table that is not InnoDB. Empty means the temporary folder.
	SpillDir string

	server  *binlog.Server
	request Request
	// rows is the size of the next chunk of a walk, and maxRows bounds every chunk.
	rows, maxRows int
	shape         *shape
	scan          *fullScan
	// Two chunks take turns, so that one can be sent while the next is read.
	chunk, previous *Chunk
	// commitWait is how long a try waits for commits, and overdue has those that outlasted the last try.
	commitWait time.Duration
	overdue    *commits
}

// NewReader returns a reader.
func NewReader(server *binlog.Server, request Request) *Reader {
	return &Reader{
		server: server, request: request, rows: firstChunkRows, maxRows: maxChunkRows,
		chunk: new(Chunk), previous: new(Chunk), commitWait: minCommitWait,
	}
}

func (r *Reader) connect(ctx context.Context) (*sql.Conn, error) {
	conn, err := r.server.Side.Conn(ctx)
	if err != nil {
		return nil, err
	}
	for _, statement := range []string{row.SelectSession, session} {
		if _, err := conn.ExecContext(ctx, statement); err != nil {
			return nil, errors.Join(err, conn.Close())
		}
	}
	return conn, nil
}

// Read returns the chunk after the cursor. That stays valid during the next
// call, but not the one after. A missing table gives one empty chunk.
//
// A full scan keeps its query or its file open from one call to the next, until ctx ends or
// [Reader.Close] is called. The stream must not move between its chunks.
func (r *Reader) Read(ctx context.Context, from Cursor) (*Chunk, error) {
	r.chunk, r.previous = r.previous, r.chunk
	var err error
	switch {
	case from.endsAt != nil:
		r.chunk.reset(r.shape)
		r.chunk.At, r.chunk.Last = *from.endsAt, true
	case from.page > 0:
		err = r.readPage(ctx, from.page)
	default:
		err = r.walk(ctx, from)
	}
	if lockedOut(err) {
		err = ErrBusy
	}
	if err != nil {
		return nil, r.wrap(err)
	}
	return r.chunk, nil
}

// Close ends a full scan that is under way. The reader can still start again.
func (r *Reader) Close() {
	if r.scan != nil {
		r.scan.cancel()
		r.scan = nil
	}
}

func (r *Reader) wrap(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("snapshot %s: %w", r.request.TableName, err)
}

func lockedOut(err error) bool {
	const errNoWait = 3572
	code := binlog.Code(err)
	return code == errNoWait || code == gomysql.ER_LOCK_WAIT_TIMEOUT || code == gomysql.ER_LOCK_DEADLOCK
}
