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

// NoTimeLimit is the statement that lifts the server's limit on the time of a session's queries.
const NoTimeLimit = "SET SESSION sql_big_selects = 1 /*!50708 , max_execution_time = 0 */ /*M! , max_statement_time = 0 */"

// sessionSettings makes the server release our locks soon if this process freezes, send rows as it reads them,
// and return the current rows of a system-versioned table.
const sessionSettings = NoTimeLimit +
	", wait_timeout = 10, net_write_timeout = 10, innodb_lock_wait_timeout = 1, lock_wait_timeout = 1" +
	", sql_buffer_result = 0 /*M!100304 , system_versioning_asof = DEFAULT */"

var (
	// ErrBusy means that the next rows are locked, or that a commit is slow to finish. Read again later.
	ErrBusy = errors.New("its rows are locked, or a commit has not finished")
	// ErrRestart means that the read cannot continue from the cursor, for example because the primary key has changed.
	// Start again from the zero [Cursor] with the same [Reader], which remembers if the index turned out to be unusable.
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

// Reader reads one table. It is not safe for concurrent use.
type Reader struct {
	// SpillDir is the folder for the temporary file that a full scan needs if the table is not InnoDB.
	// Empty means the system's temporary folder.
	SpillDir string

	server  *binlog.Server
	request Request
	size    chunkSize
	// shape is nil until the table has first been inspected.
	shape *shape
	// scan is the full scan that is in progress, if any.
	scan *fullScan
	// Read fills chunk and previousChunk alternately, so that the caller can send one while the other is being read.
	chunk, previousChunk *Chunk
	// commitTimeout is how long one attempt waits for commits to become visible.
	commitTimeout time.Duration
	// timedOutCommits has the commits that the last attempt gave up waiting for, if any.
	timedOutCommits *pendingCommits
}

// NewReader returns a reader of the rows that request names. It does not contact the server.
func NewReader(server *binlog.Server, request Request) *Reader {
	return &Reader{
		server: server, request: request, size: newChunkSize(maxChunkRows),
		chunk: new(Chunk), previousChunk: new(Chunk), commitTimeout: minCommitTimeout,
	}
}

// Read returns the chunk that follows the cursor. The chunk stays valid during the next call to Read, but not the one after.
// A missing table gives one empty chunk.
//
// A full scan keeps its query or its file open from one call to the next, until ctx ends or [Reader.Close] is called.
// The stream must not move between the chunks of a full scan.
func (r *Reader) Read(ctx context.Context, from Cursor) (*Chunk, error) {
	r.chunk, r.previousChunk = r.previousChunk, r.chunk
	var err error
	switch {
	case from.finalPoint != nil:
		r.chunk.reset(r.shape)
		r.chunk.At = *from.finalPoint
		r.chunk.Last = true
	case from.scanPage > 0:
		err = r.readScanPage(ctx, from.scanPage)
	default:
		err = r.walk(ctx, from)
	}
	if isLockConflict(err) {
		err = ErrBusy
	}
	if err != nil {
		return nil, r.wrapError(err)
	}
	return r.chunk, nil
}

// Close ends a full scan that is in progress. The reader can still start again.
func (r *Reader) Close() {
	if r.scan != nil {
		r.scan.cancel()
		r.scan = nil
	}
}

// connect returns a connection whose session is set up for reading rows. The caller must close it.
func (r *Reader) connect(ctx context.Context) (*sql.Conn, error) {
	conn, err := r.server.Side.Conn(ctx)
	if err != nil {
		return nil, err
	}
	if err := execAll(ctx, conn, row.SelectSession, sessionSettings); err != nil {
		return nil, errors.Join(err, conn.Close())
	}
	return conn, nil
}

func execAll(ctx context.Context, conn *sql.Conn, statements ...string) error {
	for _, statement := range statements {
		if _, err := conn.ExecContext(ctx, statement); err != nil {
			return err
		}
	}
	return nil
}

// wrapError adds the table's name to err, unless err is nil.
func (r *Reader) wrapError(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("snapshot %s: %w", r.request.TableName, err)
}

// isLockConflict reports whether err says that another transaction holds a lock that the query needs.
func isLockConflict(err error) bool {
	const lockNowait = 3572 // ER_LOCK_NOWAIT, which go-mysql does not define
	code := binlog.Code(err)
	return code == lockNowait || code == gomysql.ER_LOCK_WAIT_TIMEOUT || code == gomysql.ER_LOCK_DEADLOCK
}
