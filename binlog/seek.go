package binlog

import (
	"bytes"
	"context"
	"encoding/binary"
	"slices"
	"time"

	gomysql "github.com/go-mysql-org/go-mysql/mysql"
	"github.com/go-mysql-org/go-mysql/replication"
)

// seenTx is what a seek knows of a transaction.
type seenTx struct {
	gtid gtid
	// end has the file and offset after the transaction.
	end Point
	// committedAt is exact. Only MySQL 8 and later log it, and otherwise it is zero.
	committedAt time.Time
	// lastSecond is the latest time that the transaction's events show, in Unix seconds.
	// An event has the time at which its statement began, and only a statement that is logged as text has a duration too.
	lastSecond int64
}

func (tx seenTx) mayCommitAtOrAfter(at time.Time) bool {
	if tx.committedAt.IsZero() {
		return tx.lastSecond >= at.Unix()
	}
	return !tx.committedAt.Before(at)
}

// openFile opens a stream at the start of a file. It drops all rows.
func (s *Server) openFile(ctx context.Context, file string) (*Stream, error) {
	stream, err := s.openStream(ctx, At(Point{Server: s.ID, File: file, Offset: firstOffset}), Options{}, temporaryReplicaID())
	if err != nil {
		return nil, err
	}
	stream.statementsOnly = true
	return stream, nil
}

// seek returns the position before the first transaction that isFirst accepts, or else the end of the binlog.
// It looks from the start of the last of the files on. It goes back to the earlier files only for the rows of
// an XA transaction that was prepared in one of them, and that commits between that position and the end of its file.
func (s *Server) seek(ctx context.Context, files []string, isFirst func(seenTx) bool) (Position, error) {
	end, err := s.End(ctx)
	if err != nil {
		return Position{}, err
	}
	for back := 1; ; back *= 2 {
		from := max(len(files)-back, 0)
		stream, err := s.openFile(ctx, files[from])
		if err != nil {
			return Position{}, err
		}
		seeker := seeker{stream: stream, isFirst: isFirst, firstFile: files[len(files)-1]}
		err = seeker.run(end)
		stream.Close()
		if err != nil || !seeker.lacksXA || from == 0 {
			return seeker.position, err
		}
	}
}

// seeker holds the state of one pass of [Server.seek].
type seeker struct {
	stream  *Stream
	isFirst func(seenTx) bool
	// firstFile is the earliest file that the position may be in.
	firstFile string
	// tx is the transaction that is being read.
	tx seenTx

	position Position
	found    bool
	// lacksXA says that an XA transaction commits after the position, and was prepared before this pass began.
	lacksXA bool
}

func (k *seeker) run(end Point) error {
	stream := k.stream
	stream.emit = k.commit
	for !stream.Reached(end) && (!k.found || stream.file() == k.position.Emitted.File) {
		raw, err := stream.replica.next(time.Second)
		if err != nil && k.found && stream.Context().Err() == nil {
			return nil // the server refuses something after the position, which a stream will report when it gets there
		}
		if err != nil {
			return stream.explainReadError(err)
		}
		if raw == nil {
			continue
		}
		if err := k.handle(raw); err != nil {
			return err
		}
	}
	if !k.found {
		k.position = stream.Position()
	}
	return nil
}

// commit is called at the end of each transaction, while the stream's position is still before it.
func (k *seeker) commit(*Tx) error {
	k.tx.gtid = k.stream.pending.gtid
	k.tx.end = Point{File: k.stream.file(), Offset: k.stream.offset}
	inReach := Point{File: k.stream.file()}.Compare(Point{File: k.firstFile}) >= 0
	if !k.found && inReach && k.isFirst(k.tx) {
		k.position, k.found = k.stream.Position(), true
	}
	return nil
}

// handle takes from an event what a stream does not keep, and then passes the event to the stream.
func (k *seeker) handle(raw *rawEvent) error {
	stream := k.stream
	if !stream.pending.open {
		k.tx = seenTx{}
	}
	k.tx.lastSecond = max(k.tx.lastSecond, int64(raw.Timestamp))
	commitsXA := false
	switch raw.EventType {
	case replication.GTID_EVENT, replication.ANONYMOUS_GTID_EVENT, replication.GTID_TAGGED_LOG_EVENT:
		k.tx.committedAt = commitTime(raw)
	case replication.QUERY_EVENT, replication.MARIADB_QUERY_COMPRESSED_EVENT:
		const durationAt = 4
		if query, ok := parseQueryEvent(&event{kind: raw.EventType, body: raw.body}); ok {
			duration := int32(binary.LittleEndian.Uint32(raw.body[durationAt:]))
			k.tx.lastSecond = max(k.tx.lastSecond, int64(raw.Timestamp)+int64(duration))
			commitsXA = bytes.HasPrefix(query.text, []byte("XA COMMIT "))
		}
	case replication.PREVIOUS_GTIDS_EVENT:
		// By itself, a stream would start to track GTIDs only in the server's latest file.
		if previous, err := gomysql.DecodeMysqlGTIDSet(raw.body); err == nil && stream.server.GTIDs {
			stream.read.gtids = previous
		}
	}

	prepared := len(stream.preparedXA)
	err := stream.handleRawEvent(raw)
	if commitsXA && k.found && len(stream.preparedXA) == prepared {
		k.lacksXA = true
	}
	return err
}

// commitTime returns when this server committed the transaction that one of MySQL's GTID events begins, or the zero Time.
func commitTime(raw *rawEvent) time.Time {
	var decoded replication.GtidTaggedLogEvent
	decode := decoded.GTIDEvent.Decode
	if raw.EventType == replication.GTID_TAGGED_LOG_EVENT {
		decode = decoded.Decode
	}
	if len(raw.body) < mysqlGTIDSize || decode(slices.Clip(raw.body)) != nil {
		return time.Time{}
	}
	return decoded.ImmediateCommitTime()
}
