package binlog

import (
	"encoding/binary"
	"slices"
	"time"

	gomysql "github.com/go-mysql-org/go-mysql/mysql"
	"github.com/go-mysql-org/go-mysql/replication"
	"github.com/google/uuid"
)

// group is the run of events that makes one transaction or one statement.
type group struct {
	open bool
	// explicit says that the group ends with a commit event, not with its first statement.
	explicit bool
	// onlyStatements is for a reading that wants no rows and cannot be stopped by them.
	onlyStatements bool
	// tentative marks an ALTER that is logged without having taken effect.
	tentative bool

	gtid     gtid
	offset   uint64
	serverID uint32
	threadID uint32
	threaded bool
	xa       string

	events     buffer
	ignored    []uint64 // ids of the tables in this group that are not captured
	statements []Statement
	savepoints []savepoint
}

type savepoint struct {
	name string
	size int64
}

// prepared is an XA transaction that waits for its commit or rollback.
type prepared struct {
	xa     string
	from   Point
	file   string
	events buffer
}

func (g *group) reset() {
	g.events.truncate(0)
	*g = group{onlyStatements: g.onlyStatements, events: g.events, ignored: g.ignored[:0]}
}

func (s *Stream) begin(e *event, id gtid) {
	g := &s.group
	g.reset()
	g.open, g.gtid, g.offset, g.serverID = true, id, e.offset, e.serverID
	s.read.place.Offset = e.offset
}

// handle takes one event. The list of types is closed: an unknown one may hold
// changes, unless the server has flagged it as ignorable.
func (s *Stream) handle(e *event) error {
	switch e.kind {
	case replication.GTID_EVENT, replication.ANONYMOUS_GTID_EVENT, replication.GTID_TAGGED_LOG_EVENT, replication.MARIADB_GTID_EVENT:
		return s.handleGTID(e)
	case replication.QUERY_EVENT, replication.MARIADB_QUERY_COMPRESSED_EVENT, replication.EXECUTE_LOAD_QUERY_EVENT:
		return s.handleQuery(e)
	case replication.TABLE_MAP_EVENT:
		return s.handleTableMap(e)
	case replication.ROWS_QUERY_EVENT, replication.MARIADB_ANNOTATE_ROWS_EVENT:
		if s.opts.Queries {
			return s.group.events.add(e)
		}
	case replication.XID_EVENT:
		if len(e.body) < 8 {
			return s.malformed(e)
		}
		return s.commit(e, &s.group.events, s.read.place.File)
	case replication.XA_PREPARE_LOG_EVENT:
		return s.prepare(e)
	case replication.TRANSACTION_PAYLOAD_EVENT:
		return s.inflate(e)
	case replication.PREVIOUS_GTIDS_EVENT, replication.MARIADB_GTID_LIST_EVENT:
		return s.adoptGTIDs(e)
	case replication.INCIDENT_EVENT:
		if !s.seen(e) && !s.group.onlyStatements {
			return s.stop(e.offset, "the server logged an incident: it made changes that are not in the binlog")
		}
	case replication.STOP_EVENT, replication.IGNORABLE_EVENT,
		replication.TRANSACTION_CONTEXT_EVENT, replication.VIEW_CHANGE_EVENT,
		replication.MARIADB_BINLOG_CHECKPOINT_EVENT, replication.MARIADB_START_ENCRYPTION_EVENT,
		// These lead up to a statement-format write, which is judged by its text.
		replication.INTVAR_EVENT, replication.RAND_EVENT, replication.USER_VAR_EVENT,
		replication.BEGIN_LOAD_QUERY_EVENT, replication.APPEND_BLOCK_EVENT, replication.DELETE_FILE_EVENT:
	default:
		if layoutOf(e.kind).op != 0 {
			return s.handleRows(e)
		}
		if !s.seen(e) && e.flags&replication.LOG_EVENT_IGNORABLE_F == 0 {
			return s.stop(e.offset, "an event of type %d is not understood, and may hold changes", e.kind)
		}
	}
	return nil
}

func (s *Stream) malformed(e *event) error {
	return s.stop(e.offset, "a %s is malformed", e.kind)
}

// seen reports whether an earlier stream has already dealt with this event.
func (s *Stream) seen(e *event) bool {
	switch {
	case s.handedOver != nil && s.group.gtid.in(s.handedOver):
		return true
	case s.emitted == nil:
		return false
	case s.emitted.set != nil:
		return s.group.gtid.in(s.emitted.set)
	default:
		return Point{File: s.read.place.File, Offset: e.offset}.Compare(s.emitted.place) < 0
	}
}

func (s *Stream) handleGTID(e *event) error {
	const mysqlSize, mariadbSize = 25, 13
	switch {
	case e.kind == replication.GTID_TAGGED_LOG_EVENT:
		var tagged replication.GtidTaggedLogEvent
		if tagged.Decode(e.body) != nil || len(tagged.SID) != len(uuid.UUID{}) {
			return s.malformed(e)
		}
		s.begin(e, gtid{source: uuid.UUID(tagged.SID), tag: tagged.Tag, number: uint64(tagged.GNO)})
	case e.kind == replication.MARIADB_GTID_EVENT && len(e.body) >= mariadbSize:
		s.begin(e, gtid{mariadb: true, number: binary.LittleEndian.Uint64(e.body), domain: binary.LittleEndian.Uint32(e.body[8:]), server: e.serverID})
		s.group.explicit = e.body[12]&replication.BINLOG_MARIADB_FL_STANDALONE == 0
		s.group.tentative = tentativeAlter(e.body)
	case e.kind != replication.MARIADB_GTID_EVENT && len(e.body) >= mysqlSize:
		s.begin(e, gtid{source: uuid.UUID(e.body[1:17]), number: binary.LittleEndian.Uint64(e.body[17:])})
	default:
		return s.malformed(e)
	}
	if s.group.gtid.number == 0 {
		s.read.set = nil // from before GTIDs were switched on
	}
	return nil
}

// tentativeAlter reads a MariaDB GTID event. Under binlog_alter_two_phase an
// ALTER is logged when it starts, and again when it commits or rolls back.
func tentativeAlter(body []byte) bool {
	const startAlter, rollbackAlter = 2, 8
	flags, extraAt := body[12], 13
	if flags&replication.BINLOG_MARIADB_FL_GROUP_COMMIT_ID != 0 {
		extraAt += 8
	}
	const xaFlags = 64 | 128 // with these an XA id comes first
	return flags&xaFlags == 0 && extraAt < len(body) && body[extraAt]&(startAlter|rollbackAlter) != 0
}

// adoptGTIDs turns a position by file into one by GTID, at the head of a file,
// which lists all earlier transactions.
func (s *Stream) adoptGTIDs(e *event) error {
	if s.read.set != nil {
		return nil
	}
	if !s.server.MariaDB {
		if only, err := s.onlyGTIDsFollow(); !only {
			return err
		}
		set, err := gomysql.DecodeMysqlGTIDSet(e.body)
		if err != nil {
			return s.malformed(e)
		}
		s.read.set = set
		return nil
	}
	var list replication.MariadbGTIDListEvent
	if list.Decode(e.body) != nil {
		return s.malformed(e)
	}
	s.read.set = &gomysql.MariadbGTIDSet{Sets: map[uint32]*gomysql.MariadbGTID{}}
	for _, g := range list.GTIDs { // each domain's latest comes last
		gtid{domain: g.DomainID, server: g.ServerID, number: g.SequenceNumber}.addTo(s.read.set)
	}
	return nil
}

func (s *Stream) handleTableMap(e *event) error {
	table := s.shape(e.body)
	if table == nil {
		return s.malformed(e)
	}
	id := tableID(e.body)
	if table.captured && !s.group.onlyStatements {
		s.group.ignored = slices.DeleteFunc(s.group.ignored, func(other uint64) bool { return other == id })
		return s.group.events.add(e)
	}
	if !slices.Contains(s.group.ignored, id) {
		s.group.ignored = append(s.group.ignored, id)
	}
	return nil
}

func (s *Stream) handleRows(e *event) error {
	if len(e.body) < tableIDSize || !s.group.open {
		return s.malformed(e)
	}
	if slices.Contains(s.group.ignored, tableID(e.body)) {
		return nil
	}
	return s.group.events.add(e)
}

// prepare puts an XA transaction's rows aside: they are logged before anyone knows that they will commit.
func (s *Stream) prepare(e *event) error {
	g := &s.group
	if len(e.body) == 0 {
		return s.malformed(e)
	}
	if onePhase := e.body[0] != 0; onePhase {
		return s.commit(e, &g.events, s.read.place.File)
	}
	s.prepared = append(s.prepared, &prepared{g.xa, s.read.point(), s.read.place.File, g.events})
	g.events = buffer{dir: s.opts.SpillDir}
	return s.commit(e, &g.events, s.read.place.File)
}

// resolve ends a prepared XA transaction.
func (s *Stream) resolve(e *event, xa string, committed bool) error {
	i := slices.IndexFunc(s.prepared, func(p *prepared) bool { return p.xa == xa })
	if i < 0 {
		if committed && !s.seen(e) && !s.group.onlyStatements {
			return s.stop(e.offset, "XA transaction %s commits, but it was prepared before the stream began, so its rows were never read", xa)
		}
		return s.commit(e, &s.group.events, s.read.place.File)
	}
	p := s.prepared[i]
	if !committed {
		p.events.truncate(0)
	}
	if err := s.commit(e, &p.events, p.file); err != nil {
		return err
	}
	p.events.truncate(0)
	s.prepared = slices.Delete(s.prepared, i, i+1)
	return nil
}

// commit hands the group over with the given rows, and moves past it.
func (s *Stream) commit(e *event, events *buffer, file string) error {
	g := &s.group
	if len(g.statements) > 0 {
		s.placeStatements()
		if s.dictionary != nil {
			s.dictionary.pass(g.statements)
		}
	}
	if !s.seen(e) {
		if len(g.statements) > 0 {
			clear(s.shapes)
		}
		if err := s.use(s.newTx(e, events, file)); err != nil {
			return err
		}
		if s.emitted != nil && s.emitted.set != nil {
			g.gtid.addTo(s.emitted.set)
		}
		if at := time.Unix(int64(e.time), 0); at.After(s.currentAt) && at.Before(time.Now()) {
			s.noteCurrent(at)
		}
	}
	if s.read.set != nil {
		g.gtid.addTo(s.read.set)
	}
	g.reset()
	return nil
}

// placeStatements gives each of the group's statements the point after it.
func (s *Stream) placeStatements() {
	end := cursor{place: s.read.place}
	end.place.Offset = s.offset
	if s.read.set != nil {
		end.set = s.read.set.Clone()
		s.group.gtid.addTo(end.set)
	}
	for i := range s.group.statements {
		s.group.statements[i].End = end.point()
	}
}
