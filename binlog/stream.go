package binlog

import (
	"bytes"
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
	"github.com/go-mysql-org/go-mysql/replication"
	"github.com/klauspost/compress/zstd"

	"heaviside/binlog/row"
)

// Options shape a [Stream].
type Options struct {
	// Captured says which tables' rows are wanted. Nil means all.
	Captured func(database, table string) bool
	// Required are tables that were asked for by name. In the server's own schemas, a
	// statement-format write stops the stream only for these, and for those that Captured singles out.
	Required []TableName
	// Untraced, if set, names the tables whose triggers, or definition as a view, a statement-format write
	// is not traced through. A write to such tables alone stops the stream only for a route that is proven.
	Untraced func(database, table string) bool
	// BeforeWait, if set, is called between two transactions, before the stream
	// asks the server where a statement-format write leads. That can take a while.
	BeforeWait func(context.Context) error
	// Complete fills in what a table's TABLE_MAP lacks. It is called when a
	// transaction's rows are read, once for each shape between two statements.
	// Without it the server needs binlog_row_metadata=FULL.
	Complete func(ctx context.Context, t *row.Table, at Point) error
	// Queries keeps the text of the statements that made the rows, where the server logs it.
	Queries bool
	// SpillDir takes transactions that are too large for memory. Empty means [os.TempDir].
	SpillDir string
	// Log takes warnings about a stream that goes on. Nil means [slog.Default].
	Log *slog.Logger
}

// Stream is a server's committed transactions, in order. One goroutine uses it.
type Stream struct {
	server *Server
	opts   Options
	dump   *dump

	// read is the end of the last whole transaction read, and offset the end of the last event.
	read   *cursor
	offset uint64
	// emitted is set while the stream rereads what an earlier one handed over.
	emitted *cursor
	// handedOver is the GTID set of a position that is being resumed by file and offset.
	handedOver gomysql.GTIDSet
	// began is where reading started.
	began Point
	// beganGTIDs is the GTID set of began, as a cursor spells it.
	beganGTIDs string

	group    group
	prepared []*prepared
	shapes   map[string]*Table
	// dictionary is nil until a write is logged as a statement.
	dictionary *dictionary
	inflater   *zstd.Decoder
	tx         Tx
	use        func(*Tx) error

	currentAt time.Time
	probe     atomic.Pointer[probe]
	prober    sync.WaitGroup
}

// Open starts a stream, and returns once the server has begun to send.
func (s *Server) Open(ctx context.Context, from Position, opts Options) (*Stream, error) {
	stream, err := s.resume(ctx, from, opts)
	if err != nil {
		return nil, err
	}
	stream.prober.Go(func() { stream.dump.fail(stream.watch()) })
	stream.prober.Go(func() { stream.dump.fail(stream.watchAddress()) })
	return stream, nil
}

func (s *Server) open(ctx context.Context, from Position, opts Options, replicaID uint32) (*Stream, error) {
	return s.openBy(ctx, from, opts, replicaID, from.Reread.ByGTID && (s.GTIDs || !s.hasFileOf(from.Reread)))
}

// openBy asks the server for its binlog by GTID, or else by file and offset.
func (s *Server) openBy(ctx context.Context, from Position, opts Options, replicaID uint32, byGTID bool) (stream *Stream, err error) {
	opts.Log = cmp.Or(opts.Log, slog.Default())
	if opts.Captured == nil {
		opts.Captured = func(string, string) bool { return true }
	}
	if !byGTID && from.Reread.Offset > math.MaxUint32 {
		from.Reread.Offset = firstOffset // the request has 32 bits for an offset
	}
	stream = &Stream{server: s, opts: opts, began: from.Reread, shapes: map[string]*Table{}}
	stream.group.events.dir = opts.SpillDir
	if stream.read, err = s.cursor(from.Reread); err != nil {
		return nil, err
	}
	if from.Emitted != from.Reread {
		if stream.emitted, err = s.cursor(from.Emitted); err != nil {
			return nil, err
		}
	}
	stream.beganGTIDs = stream.read.point().GTIDs
	request := *stream.read
	if !byGTID && request.set != nil {
		stream.handedOver, request.set = request.set.Clone(), nil
	}
	if stream.dump, err = s.dump(ctx, &request, replicaID); err != nil {
		return nil, s.dumpFailure(err, from.Reread)
	}
	// The server opens with the file's name and its format, or with a refusal.
	for range 2 {
		e, err := stream.dump.next(netTimeout)
		if e != nil {
			err = stream.step(e)
		} else if err == nil {
			err = fmt.Errorf("%s sends no binlog", s.Addr)
		} else {
			err = s.dumpFailure(err, from.Reread)
		}
		if err != nil {
			stream.Close()
			return nil, err
		}
	}
	return stream, nil
}

// Close ends the stream.
func (s *Stream) Close() {
	s.dump.close()
	s.prober.Wait()
	s.group.events.truncate(0)
	for _, p := range s.prepared {
		p.events.truncate(0)
	}
	if s.inflater != nil {
		s.inflater.Close()
	}
}

// Context ends when the stream's server stops answering, so that work which
// holds up the stream does not hang on it.
func (s *Stream) Context() context.Context { return s.dump.ctx }

// Next reads one event, and reports false if none came within wait. When the
// event commits a transaction, Next calls use with it, and the position moves
// past it once use has returned nil. After an error the stream is only good for
// [Stream.Position].
func (s *Stream) Next(wait time.Duration, use func(*Tx) error) (bool, error) {
	e, err := s.dump.next(wait)
	if err != nil {
		return false, s.failure(err)
	}
	if e == nil {
		return false, nil
	}
	s.use = use
	return true, s.step(e)
}

// failure explains the end of the dump. MariaDB leaves a half-written transaction in
// its file, and rolls it back. Asked by GTID for what follows the last whole one, it starts at the next file.
func (s *Stream) failure(err error) error {
	at := s.read.point()
	err = s.server.dumpFailure(err, at)
	if errors.Is(err, errTornFile) && !s.group.onlyStatements && at.ByGTID && at.GTIDs != s.beganGTIDs && len(s.prepared) == 0 {
		return fmt.Errorf("at %s: %w; connecting again to get past it", at, errTornFile)
	}
	return err
}

// Position returns where to resume so as to get every transaction not yet used.
func (s *Stream) Position() Position {
	pos := At(s.read.point())
	if s.emitted != nil {
		pos.Emitted = s.emitted.point()
	}
	if len(s.prepared) > 0 {
		pos.Reread = s.prepared[0].from
	}
	return pos
}

// Reached reports whether every transaction before a place on this server has been used.
func (s *Stream) Reached(place Point) bool {
	return s.emitted == nil && s.read.place.Compare(place) >= 0
}

// step keeps track of files and offsets, and passes the events of transactions on.
func (s *Stream) step(raw *rawEvent) error {
	switch h := &raw.EventHeader; h.EventType {
	case replication.ROTATE_EVENT:
		var decoded replication.RotateEvent
		if len(raw.body) < 8 || decoded.Decode(raw.body) != nil {
			return s.malformed(&event{kind: h.EventType, offset: s.offset})
		}
		s.group.reset() // a transaction never spans files; an open one was cut off by a crash
		if name := string(decoded.NextLogName); name != s.read.place.File || s.read.place.Server != s.server.ID {
			s.read.place.FileTime = 0
		}
		s.read.place.Server, s.read.place.File, s.offset = s.server.ID, string(decoded.NextLogName), decoded.Position
	case replication.FORMAT_DESCRIPTION_EVENT:
		if was := s.read.place.FileTime; was != 0 && was != h.Timestamp {
			return &Error{Kind: Gap, Cause: fmt.Errorf("%s is not the file of that name which was read before; the binlog was reset", s.read.place.File), At: s.began.String()}
		}
		s.read.place.FileTime = h.Timestamp
		s.offset = max(s.offset, uint64(h.LogPos))
	case replication.HEARTBEAT_EVENT, replication.HEARTBEAT_LOG_EVENT_V2:
		s.offset = max(s.offset, heartbeatOffset(raw, s.read.place.File))
	default:
		e := event{kind: h.EventType, time: h.Timestamp, serverID: h.ServerID, body: raw.body, flags: h.Flags}
		e.offset = s.advance(h)
		if err := s.handle(&e); err != nil {
			return err
		}
	}
	if !s.group.open {
		s.read.place.Offset = s.offset
		if s.emitted != nil && s.read.covers(s.emitted) {
			s.emitted = nil
		}
	}
	return nil
}

// advance moves offset past an event and returns where the event starts. The
// header's own offset wraps at 4 GiB, is 0 inside transactions on MariaDB 11.4,
// and jumps over transactions that a GTID request left out.
func (s *Stream) advance(h *replication.EventHeader) uint64 {
	size := uint64(h.EventSize)
	inFile := h.Flags&replication.LOG_EVENT_ARTIFICIAL_F == 0
	if inFile && (h.LogPos == 0 || h.LogPos == uint32(s.offset+size)) {
		s.offset += size
	} else {
		s.offset = max(s.offset, uint64(h.LogPos))
	}
	return s.offset - min(size, s.offset)
}

// heartbeatOffset returns how far a heartbeat says that the server has come in
// a file. That is 0 if it names another, as one sent just after a ROTATE can.
func heartbeatOffset(e *rawEvent, file string) uint64 {
	name, offset := e.body, uint64(e.LogPos)
	if e.EventType == replication.HEARTBEAT_LOG_EVENT_V2 {
		name = nil
		eachField(e.body, func(field uint64, value []byte) {
			switch field {
			case replication.OTW_HB_LOG_FILENAME_FIELD:
				name = value
			case replication.OTW_HB_LOG_POSITION_FIELD:
				offset, _, _ = packedInt(value)
			}
		})
	}
	if !bytes.HasSuffix(name, []byte(file)) { // a folder may come before the name
		return 0
	}
	return offset
}

// stop is the error for an event that cannot be turned into rows.
func (s *Stream) stop(offset uint64, format string, args ...any) error {
	return &Error{Kind: Gap, Cause: fmt.Errorf(format, args...), At: fmt.Sprintf("%s:%d", s.read.place.File, offset)}
}
