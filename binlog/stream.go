package binlog

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"sync"
	"sync/atomic"
	"time"

	gomysql "github.com/go-mysql-org/go-mysql/mysql"
	"github.com/klauspost/compress/zstd"

	"heaviside/binlog/row"
)

// Options configure a [Stream]. The zero value captures every table.
type Options struct {
	// Captured says which tables' rows are wanted. Nil means all tables. The rows of other tables
	// are not decoded, so nothing in them can stop the stream.
	Captured func(database, table string) bool
	// Auxiliary, if set, names more tables whose rows are wanted, by a caller that can do without some of them.
	// A write to one that was logged as a statement does not stop the stream, but is passed to MissedWrite.
	// In their after images, a JSON column is absent if it was logged as a diff that cannot be applied.
	Auxiliary func(database, table string) bool
	// MissedRows, if set, is told of each rows event of an auxiliary table that cannot be decoded.
	// [Tx.Each] skips what is left of such an event, whether or not this is set.
	MissedRows func(table TableName, cause error)
	// MissedWrite, if set, is told of each table that such a write may have changed, auxiliary or not.
	// A name with an empty Table stands for every table of its database.
	MissedWrite func(TableName)
	// Required are tables that the user asked for by name. It matters only in the system schemas, such as mysql,
	// to which servers regularly write in statement format. Such a write stops the stream only if its table
	// is listed here, or if Captured accepts that table but not every table of its schema.
	Required []TableName
	// Untraced, if set, names the tables through whose triggers, or definition as a view, the stream does not
	// trace a write that was logged as a statement. A write that names only such tables stops
	// the stream only if it is proven to reach a captured table. See [Error.Doubtful].
	Untraced func(database, table string) bool
	// BeforeWait, if set, is called between two transactions, before the stream queries the server in order to trace
	// a write that was logged as a statement. That can be slow, so this is the moment to flush pending work.
	BeforeWait func(context.Context) error
	// Complete fills in what a table's TABLE_MAP event lacks, such as the column names, as they were at the point at.
	// [Tx.Each] calls it at the first row of each [Table]. Without it, the server needs binlog_row_metadata=FULL.
	Complete func(ctx context.Context, t *row.Table, at Point) error
	// Queries fills in [Change.Query], if the server logs the text of the statements that change rows.
	Queries bool
	// WakeForCurrentAt calls [Stream.Wake] whenever [Stream.CurrentAt] may have advanced without an event, which is twice
	// a second. A caller that reports that time can then give [Stream.Next] a long wait.
	WakeForCurrentAt bool
	// SpillDir is the folder for transactions that are too large for memory. Empty means [os.TempDir].
	SpillDir string
	// Log receives warnings about problems that do not stop the stream. Nil means [slog.Default].
	Log *slog.Logger
}

// Stream emits a server's committed transactions, in commit order. Get one from [Server.Open],
// call [Stream.Next] in a loop, and close it when you are done. Use it from one goroutine only.
type Stream struct {
	server  *Server
	opts    Options
	replica *replicaConn

	// read is the end of the last whole transaction that has been read.
	read *pointTracker
	// offset is the end of the last event that has been read, which may be inside a transaction.
	offset uint64
	// emitted is how far an earlier stream got. It is set only while this stream rereads the binlog before that point.
	emitted *pointTracker
	// emittedGTIDs is set when a position by GTID is resumed by file and offset. The server then does
	// not leave out the transactions that were already emitted, so the stream has to.
	emittedGTIDs gomysql.GTIDSet
	// start is where reading started.
	start Point
	// startGTIDs is start's GTID set in normal form, so that it can be compared with read's as text.
	startGTIDs string
	// statementsOnly makes the stream drop all rows, and continue past events that may hide changes to rows.
	statementsOnly bool
	// observe, if set, sees each event before it is handled, also inside a compressed transaction.
	observe func(event)

	// pending is the transaction that is being read.
	pending pendingTx
	// preparedXA holds the XA transactions that wait for their commit or rollback, oldest first.
	preparedXA []*preparedXA
	// tables holds the tables that were mapped since the last DDL statement, by the content of their TABLE_MAP.
	tables map[string]*Table
	// definitions is nil until a write is logged as a statement.
	definitions *definitionCache
	// decompressor is nil until a transaction is compressed.
	decompressor *zstd.Decoder
	// tx is reused for every transaction, and emit is the function that the current call of Next was given.
	tx   Tx
	emit func(*Tx) error

	// currentAt and probe are for CurrentAt. One of the watchers stores the probe.
	currentAt time.Time
	probe     atomic.Pointer[endProbe]
	watchers  sync.WaitGroup
}

// Open starts a stream at a position, and returns once the server has begun to send. The stream lasts until
// ctx ends or it is closed. It also watches the server in the background: [Stream.Next] returns a transient error
// if the server stops answering, if its address moves to another server, or if another becomes the primary.
func (s *Server) Open(ctx context.Context, from Position, opts Options) (*Stream, error) {
	stream, err := s.resume(ctx, from, opts)
	if err != nil {
		return nil, err
	}
	stream.watchers.Go(func() { stream.replica.cancel(stream.watchServer()) })
	stream.watchers.Go(func() { stream.replica.cancel(stream.watchAddress()) })
	return stream, nil
}

// requestMode is how a stream tells the server where to start.
type requestMode int

const (
	requestByCoordinates requestMode = iota // by file and offset
	requestByGTID
)

// openStream starts a stream that has no watchers. It asks by GTID if the position has
// GTIDs, unless the server has since switched them off and the file and offset will do.
func (s *Server) openStream(ctx context.Context, from Position, opts Options, replicaID uint32) (*Stream, error) {
	fallsBack := !s.GTIDs && s.canUseCoordinates(from.Reread)
	if from.Reread.ByGTID && !fallsBack {
		return s.openStreamBy(ctx, requestByGTID, from, opts, replicaID)
	}
	return s.openStreamBy(ctx, requestByCoordinates, from, opts, replicaID)
}

func (s *Server) openStreamBy(ctx context.Context, mode requestMode, from Position, opts Options, replicaID uint32) (*Stream, error) {
	if mode == requestByCoordinates && from.Reread.Offset > math.MaxUint32 {
		from.Reread.Offset = firstOffset // the request has only 32 bits for an offset, so the file is read from its start
	}
	stream, err := s.newStream(from, opts)
	if err != nil {
		return nil, err
	}
	request := *stream.read
	if mode == requestByCoordinates && request.gtids != nil {
		stream.emittedGTIDs = request.gtids.Clone()
		request.gtids = nil
	}
	stream.replica, err = s.connectAsReplica(ctx, &request, replicaID)
	if err != nil {
		return nil, s.explainReadError(err, from.Reread)
	}
	if err := stream.readOpeningEvents(); err != nil {
		stream.Close()
		return nil, err
	}
	return stream, nil
}

// newStream returns a stream that is not connected yet.
func (s *Server) newStream(from Position, opts Options) (*Stream, error) {
	opts.Log = cmp.Or(opts.Log, slog.Default())
	if opts.Captured == nil {
		opts.Captured = func(string, string) bool { return true }
	}
	read, err := s.newTracker(from.Reread)
	if err != nil {
		return nil, err
	}
	stream := &Stream{server: s, opts: opts, read: read, start: from.Reread, startGTIDs: read.point().GTIDs, tables: map[string]*Table{}}
	stream.pending.events.spillDir = opts.SpillDir
	if from.Emitted != from.Reread {
		stream.emitted, err = s.newTracker(from.Emitted)
		if err != nil {
			return nil, err
		}
	}
	return stream, nil
}

// readOpeningEvents waits for the ROTATE and FORMAT_DESCRIPTION events with which
// the server starts. If the server refuses the request, its error comes in their place.
func (s *Stream) readOpeningEvents() error {
	for range 2 {
		raw, err := s.replica.next(netTimeout)
		if err != nil {
			return s.server.explainReadError(err, s.start)
		}
		if raw == nil {
			return fmt.Errorf("%s sends no binlog", s.server.Addr)
		}
		if err := s.handleRawEvent(raw); err != nil {
			return err
		}
	}
	return nil
}

// Close ends the stream, and releases its connection and temporary files.
func (s *Stream) Close() {
	s.replica.close()
	s.watchers.Wait()
	s.pending.events.clear()
	for _, prepared := range s.preparedXA {
		prepared.events.clear()
	}
	if s.decompressor != nil {
		s.decompressor.Close()
	}
}

// Context returns a context that ends when the stream is closed or its server stops answering.
// Use it for work that holds up the stream, so that the work does not hang on a dead server.
func (s *Stream) Context() context.Context { return s.replica.ctx }

// Next reads one binlog event, and reports false if none came within wait. A transaction has several events, so most
// calls only collect one. When the event commits a transaction, Next calls use with that transaction, even if it has
// no captured rows. The stream's position moves past the transaction once use has returned nil.
//
// An error from use is returned as it is. After any error, call only [Stream.Position] and [Stream.Close].
func (s *Stream) Next(wait time.Duration, use func(*Tx) error) (bool, error) {
	raw, err := s.replica.next(wait)
	if err != nil {
		return false, s.explainReadError(err)
	}
	if raw == nil {
		return false, nil
	}
	s.emit = use
	return true, s.handleRawEvent(raw)
}

// Wake makes the call of [Stream.Next] that is waiting for an event, or else the next one that has to wait, return at once.
// Unlike the other methods, it may be called from any goroutine.
func (s *Stream) Wake() {
	select {
	case s.replica.wake <- struct{}{}:
	default:
	}
}

// explainReadError says why the server has stopped sending.
//
// After a crash, MariaDB leaves a half-written transaction in its file, and rolls it back. A new request by GTID for
// what follows the last whole transaction starts at the next file. So a truncated file is only a transient
// error if the stream has made progress since it started, and nothing before that point has to be read again.
func (s *Stream) explainReadError(err error) error {
	at := s.read.point()
	err = s.server.explainReadError(err, at)
	newRequestSkipsIt := at.ByGTID && at.GTIDs != s.startGTIDs && len(s.preparedXA) == 0
	if errors.Is(err, errTruncatedFile) && newRequestSkipsIt && !s.statementsOnly {
		return fmt.Errorf("at %s: %w; connecting again to get past it", at, errTruncatedFile)
	}
	return err
}

// Position returns where a new stream must start in order to get every transaction that this one has not emitted.
// It formats the GTID set, so call it when you store a position, and not for every event.
func (s *Stream) Position() Position {
	position := At(s.read.point())
	if s.emitted != nil {
		position.Emitted = s.emitted.point()
	}
	if len(s.preparedXA) > 0 {
		position.Reread = s.preparedXA[0].start
	}
	return position
}

// Reached reports whether every transaction before a point on this server has been emitted.
// It compares by file and offset.
func (s *Stream) Reached(point Point) bool {
	return s.emitted == nil && s.read.coordinates.Compare(point) >= 0
}

// Coordinates returns the file and offset up to which transactions have been read, with no GTIDs. While a
// transaction is being emitted, that is where the transaction starts. Unlike [Stream.Position], it is cheap.
func (s *Stream) Coordinates() Point {
	at := &s.read.coordinates
	return Point{Server: at.Server, File: at.File, Offset: at.Offset}
}

// file returns the name of the binlog file that is being read.
func (s *Stream) file() string { return s.read.coordinates.File }
