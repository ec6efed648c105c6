package binlog

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"fmt"
	"slices"
	"time"

	gomysql "github.com/go-mysql-org/go-mysql/mysql"
	"github.com/go-mysql-org/go-mysql/replication"
	"github.com/google/uuid"
)

// event is a binlog event, with the parts of its header that the stream needs.
type event struct {
	kind replication.EventType
	// time is in Unix seconds.
	time     uint32
	serverID uint32
	// offset is where the event starts in its file. Inside a compressed transaction it is the outer event's offset.
	offset uint64
	// body has neither the header nor the checksum.
	body  []byte
	flags uint16
}

// handleRawEvent keeps track of the file and the offset, and passes the events of transactions to handleEvent.
func (s *Stream) handleRawEvent(raw *rawEvent) error {
	var err error
	switch raw.EventType {
	case replication.ROTATE_EVENT:
		err = s.handleRotate(raw)
	case replication.FORMAT_DESCRIPTION_EVENT:
		err = s.handleFormatDescription(raw)
	case replication.HEARTBEAT_EVENT, replication.HEARTBEAT_LOG_EVENT_V2:
		s.offset = max(s.offset, heartbeatOffset(raw, s.file()))
	default:
		e := event{kind: raw.EventType, time: raw.Timestamp, serverID: raw.ServerID, body: raw.body, flags: raw.Flags}
		e.offset = s.advanceOffset(&raw.EventHeader)
		err = s.handleEvent(&e)
	}
	if err != nil {
		return err
	}
	// The point from which the stream can resume moves only between transactions.
	if !s.pending.open {
		s.read.coordinates.Offset = s.offset
		if s.emitted != nil && s.read.covers(s.emitted) {
			s.emitted = nil
		}
	}
	return nil
}

// handleRotate moves the stream to the file that a ROTATE event names.
func (s *Stream) handleRotate(raw *rawEvent) error {
	const offsetSize = 8
	var rotate replication.RotateEvent
	if len(raw.body) < offsetSize || rotate.Decode(raw.body) != nil {
		return s.malformed(&event{kind: raw.EventType, offset: s.offset})
	}
	s.pending.reset() // a transaction never spans files, so one that is still open was cut off by a crash
	at := &s.read.coordinates
	file := string(rotate.NextLogName)
	if file != at.File || at.Server != s.server.ID {
		at.FileTime = 0
	}
	at.Server = s.server.ID
	at.File = file
	s.offset = rotate.Position
	return nil
}

// handleFormatDescription takes a file's first event, whose timestamp is the time at which the file was created.
func (s *Stream) handleFormatDescription(raw *rawEvent) error {
	if known := s.read.coordinates.FileTime; known != 0 && known != raw.Timestamp {
		return &Error{Kind: Gap, At: s.start.String(), Cause: fmt.Errorf(
			"%s is not the file of that name which was read before; the binlog was reset", s.file())}
	}
	s.read.coordinates.FileTime = raw.Timestamp
	s.offset = max(s.offset, uint64(raw.LogPos))
	return nil
}

// advanceOffset moves s.offset past an event, and returns the offset at which the event starts.
//
// The header's LogPos should be the event's end, but cannot simply be copied. It wraps around at 4 GiB, and
// MariaDB 11.4 leaves it 0 inside a transaction. Nor can the sizes simply be added up,
// because the server leaves out the transactions that a request by GTID already has.
func (s *Stream) advanceOffset(header *replication.EventHeader) uint64 {
	size := uint64(header.EventSize)
	inFile := header.Flags&replication.LOG_EVENT_ARTIFICIAL_F == 0
	followsLastEvent := header.LogPos == 0 || header.LogPos == uint32(s.offset+size)
	if inFile && followsLastEvent {
		s.offset += size
	} else {
		s.offset = max(s.offset, uint64(header.LogPos))
	}
	return s.offset - min(size, s.offset)
}

// heartbeatOffset returns the offset in file that a heartbeat says the server has reached.
// It returns 0 if the heartbeat names another file, as one that is sent just after a ROTATE can.
func heartbeatOffset(heartbeat *rawEvent, file string) uint64 {
	path := heartbeat.body
	offset := uint64(heartbeat.LogPos)
	if heartbeat.EventType == replication.HEARTBEAT_LOG_EVENT_V2 {
		path = nil
		eachField(heartbeat.body, func(field uint64, value []byte) {
			switch field {
			case replication.OTW_HB_LOG_FILENAME_FIELD:
				path = value
			case replication.OTW_HB_LOG_POSITION_FIELD:
				offset, _, _ = readLengthEncodedInt(value)
			}
		})
	}
	if !bytes.HasSuffix(path, []byte(file)) { // the path may include a folder
		return 0
	}
	return offset
}

// handleEvent dispatches one event by its type. An event of an unknown type may hold changes,
// so it stops the stream unless the server has flagged it as ignorable.
func (s *Stream) handleEvent(e *event) error {
	if s.observe != nil {
		s.observe(*e)
	}
	switch e.kind {
	case replication.GTID_EVENT, replication.ANONYMOUS_GTID_EVENT, replication.GTID_TAGGED_LOG_EVENT, replication.MARIADB_GTID_EVENT:
		return s.handleGTID(e)
	case replication.QUERY_EVENT, replication.MARIADB_QUERY_COMPRESSED_EVENT, replication.EXECUTE_LOAD_QUERY_EVENT:
		return s.handleQuery(e)
	case replication.TABLE_MAP_EVENT:
		return s.handleTableMap(e)
	case replication.ROWS_QUERY_EVENT, replication.MARIADB_ANNOTATE_ROWS_EVENT:
		if !s.opts.Queries {
			return nil
		}
		return s.pending.events.add(e)
	case replication.XID_EVENT:
		if len(e.body) < xidSize {
			return s.malformed(e)
		}
		return s.commitPending(e)
	case replication.XA_PREPARE_LOG_EVENT:
		return s.prepareXA(e)
	case replication.TRANSACTION_PAYLOAD_EVENT:
		return s.handleCompressedTransaction(e)
	case replication.PREVIOUS_GTIDS_EVENT, replication.MARIADB_GTID_LIST_EVENT:
		return s.startTrackingGTIDs(e)
	case replication.INCIDENT_EVENT:
		if !s.needsRowsOf(e) {
			return nil
		}
		return s.gapError(e, "the server logged an incident: it made changes that are not in the binlog")
	case replication.STOP_EVENT, replication.IGNORABLE_EVENT,
		replication.TRANSACTION_CONTEXT_EVENT, replication.VIEW_CHANGE_EVENT,
		replication.MARIADB_BINLOG_CHECKPOINT_EVENT, replication.MARIADB_START_ENCRYPTION_EVENT:
		return nil // these hold no changes
	case replication.INTVAR_EVENT, replication.RAND_EVENT, replication.USER_VAR_EVENT,
		replication.BEGIN_LOAD_QUERY_EVENT, replication.APPEND_BLOCK_EVENT, replication.DELETE_FILE_EVENT:
		return nil // these precede a write that is logged as a statement, which handleQuery checks by its text
	}
	if isRowsEvent(e.kind) {
		return s.handleRows(e)
	}
	if s.alreadyEmitted(e) || e.flags&replication.LOG_EVENT_IGNORABLE_F != 0 {
		return nil
	}
	return s.gapError(e, "an event of type %d is not understood, and may hold changes", e.kind)
}

// handleGTID starts a transaction. The server writes such an event even for a transaction that has no GTID.
func (s *Stream) handleGTID(e *event) error {
	switch e.kind {
	case replication.GTID_TAGGED_LOG_EVENT:
		var tagged replication.GtidTaggedLogEvent
		if tagged.Decode(e.body) != nil || len(tagged.SID) != len(uuid.UUID{}) {
			return s.malformed(e)
		}
		s.begin(e, gtid{source: uuid.UUID(tagged.SID), tag: tagged.Tag, number: uint64(tagged.GNO)})
		s.pending.commitMicros = int64(cmp.Or(tagged.OriginalCommitTimestamp, tagged.ImmediateCommitTimestamp))
	case replication.MARIADB_GTID_EVENT:
		// The body starts with the sequence number (8 bytes), the domain (4) and the flags (1).
		if len(e.body) < mariadbGTIDSize {
			return s.malformed(e)
		}
		number := binary.LittleEndian.Uint64(e.body)
		domain := binary.LittleEndian.Uint32(e.body[8:])
		s.begin(e, gtid{mariadb: true, domain: domain, server: e.serverID, number: number})
		s.pending.endsWithCommit = e.body[mariadbGTIDFlagsAt]&replication.BINLOG_MARIADB_FL_STANDALONE == 0
		s.pending.uncommittedAlter = isUncommittedAlter(e.body)
	default:
		// The body starts with the flags (1 byte), the source's UUID (16) and the number (8).
		if len(e.body) < mysqlGTIDSize {
			return s.malformed(e)
		}
		s.begin(e, gtid{source: uuid.UUID(e.body[1:17]), number: binary.LittleEndian.Uint64(e.body[17:])})
		if s.pending.gtid.number != 0 {
			s.pending.commitMicros = originalCommitMicros(e)
		}
	}
	if s.pending.gtid.number == 0 {
		// The transaction is from before GTIDs were switched on, so a GTID set cannot describe the position.
		s.read.gtids = nil
	}
	return nil
}

const (
	mysqlGTIDSize      = 25
	mariadbGTIDSize    = 13
	mariadbGTIDFlagsAt = 12
	xidSize            = 8
)

// originalCommitMicros returns the time in a MySQL GTID event at which the transaction committed on its first server.
// MySQL 5.7 does not log that, so the event's own time stands in.
func originalCommitMicros(e *event) int64 {
	const (
		timesAt  = 42 // after the GTID and the two logical timestamps
		timeSize = 7
		// hasOriginal is a bit of the first time, which is this server's. It says that another server's follows.
		hasOriginal = 1 << 55
	)
	var micros uint64
	if len(e.body) >= timesAt+timeSize {
		micros = gomysql.FixedLengthInt(e.body[timesAt : timesAt+timeSize])
	}
	if micros&hasOriginal != 0 && len(e.body) >= timesAt+2*timeSize {
		micros = gomysql.FixedLengthInt(e.body[timesAt+timeSize : timesAt+2*timeSize])
	}
	return cmp.Or(int64(micros), time.Unix(int64(e.time), 0).UnixMicro())
}

// isUncommittedAlter reports whether a MariaDB GTID event begins an ALTER that has not taken effect.
// Under binlog_alter_two_phase, an ALTER is logged when it starts, and again when it commits or rolls back.
func isUncommittedAlter(body []byte) bool {
	const (
		xaFlags           = 64 | 128 // with either of these, an XA id comes where the extra flags would be
		groupCommitIDSize = 8
		// These two are among the extra flags.
		startAlter    = 2
		rollbackAlter = 8
	)
	flags := body[mariadbGTIDFlagsAt]
	extraFlagsAt := mariadbGTIDSize
	if flags&replication.BINLOG_MARIADB_FL_GROUP_COMMIT_ID != 0 {
		extraFlagsAt += groupCommitIDSize
	}
	return flags&xaFlags == 0 && extraFlagsAt < len(body) && body[extraFlagsAt]&(startAlter|rollbackAlter) != 0
}

// handleTableMap takes the event that gives a table an id, by which the following rows events refer to it.
func (s *Stream) handleTableMap(e *event) error {
	table := s.tableOf(e.body)
	if table == nil {
		return s.malformed(e)
	}
	id := tableID(e.body)
	pending := &s.pending
	if table.captured && !s.statementsOnly {
		pending.ignoredTables = slices.DeleteFunc(pending.ignoredTables, func(other uint64) bool { return other == id })
		return pending.events.add(e)
	}
	if !slices.Contains(pending.ignoredTables, id) {
		pending.ignoredTables = append(pending.ignoredTables, id)
	}
	if s.opts.Queries && !s.statementsOnly {
		return pending.events.add(e) // for Change.QueryTables
	}
	return nil
}

// handleRows buffers a rows event of a captured table. The rows are decoded only after the commit, by [Tx.Each].
func (s *Stream) handleRows(e *event) error {
	if len(e.body) < tableIDSize || !s.pending.open {
		return s.malformed(e)
	}
	if slices.Contains(s.pending.ignoredTables, tableID(e.body)) {
		return nil
	}
	return s.pending.events.add(e)
}

// gapError returns the error for an event whose changes cannot be turned into rows.
func (s *Stream) gapError(e *event, format string, args ...any) error {
	return &Error{Kind: Gap, At: fileOffset(s.file(), e.offset), Cause: fmt.Errorf(format, args...)}
}

func (s *Stream) malformed(e *event) error {
	return s.gapError(e, "a %s is malformed", e.kind)
}
