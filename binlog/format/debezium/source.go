package debezium

import (
	"bytes"
	"time"
	"unicode/utf8"

	"heaviside/binlog/format"
	"heaviside/binlog/format/debezium/connect"
)

// Version is the release of Debezium whose messages these are. Consumers may choose how to read a message by it.
const Version = "3.7.1.Final"

const (
	microsPerMilli  = 1000
	microsPerSecond = 1_000_000
	nanosPerMicro   = 1000
)

// snapshotWords has the value of source.snapshot for each place in a snapshot.
var snapshotWords = [...]string{
	format.OnRequest: "incremental", format.First: "first", format.Last: "last", format.Between: "true",
	format.FirstOfTable: "first_in_data_collection", format.LastOfTable: "last_in_data_collection",
}

// notSnapshot is the default of source.snapshot. The field itself is null for a change from the binlog, as a transform can show.
const notSnapshot = "false"

// origin is the part of the source block that all rows of one binlog event share.
type origin struct {
	micros             int64
	offset             uint64
	serverID, threadID uint32
	hasThreadID        bool
	snapshot           string
	file, gtid         string
}

// sourceBlock has the values of the envelope's field source.
type sourceBlock struct {
	origin origin
	// revision changes with origin, and so with all the values but row and query.
	revision uint64

	time                                        instant
	snapshot, serverID, gtid, file, pos, thread connect.Value
	row, query                                  connect.Value
}

// instant is one time in Debezium's three units.
type instant struct{ millis, micros, nanos connect.Value }

func (t *instant) set(nanos int64) {
	t.nanos.Int = nanos
	t.micros.Int = nanos / nanosPerMicro
	t.millis.Int = t.micros.Int / microsPerMilli
}

// clock is the time at which the current message is made.
type clock struct{ instant }

func (c *clock) tick() { c.set(time.Now().UnixNano()) }

// microsOf returns the time that Debezium gives a change, in Unix microseconds.
func microsOf(change *format.Change) int64 {
	switch {
	case change.CommitMicros == 0:
		return change.Time * microsPerSecond
	case change.Op == format.Truncate:
		return statementMicros(change.CommitMicros)
	default:
		return change.CommitMicros
	}
}

// statementMicros returns the time that Debezium gives a statement, of which it keeps only the milliseconds.
func statementMicros(commitMicros int64) int64 { return commitMicros / microsPerMilli * microsPerMilli }

// describe makes the block say where a change comes from.
func (s *sourceBlock) describe(change *format.Change) {
	from := origin{
		micros: microsOf(change), offset: change.Offset, serverID: change.ServerID, threadID: change.ThreadID,
		hasThreadID: change.HasThreadID, file: change.File, gtid: change.GTID,
	}
	if change.Op == format.SnapshotRow {
		from.snapshot = snapshotWords[change.Place]
	}
	s.setOrigin(&from)
	s.row.Int = int64(change.RowInEvent)
	s.query.Null, s.query.Bytes = len(change.Query) == 0, change.Query
}

func (s *sourceBlock) setOrigin(from *origin) {
	if *from == s.origin {
		return
	}
	s.origin = *from
	s.revision++
	s.time.set(from.micros * nanosPerMicro)
	setText(&s.snapshot, from.snapshot)
	setText(&s.gtid, from.gtid)
	s.file.Bytes = append(s.file.Bytes[:0], from.file...)
	s.serverID.Int = int64(from.serverID)
	s.pos.Int = int64(from.offset)
	s.thread.Null, s.thread.Int = !from.hasThreadID, int64(from.threadID)
}

// sourceNode returns the plan of the source block. database is a required string, and table an optional one.
func (f *Format) sourceNode(database, table *connect.Node) *connect.Node {
	s := &f.source
	ofEvent := func(schema *connect.Node, value *connect.Value) *connect.Node {
		node := variable(schema, value)
		node.Revision = &s.revision
		return node
	}
	snapshot := &connect.Node{
		Type: connect.String, Optional: true, Name: "io.debezium.data.Enum", Version: 1, Default: connect.Text(notSnapshot),
		Parameters: []connect.Parameter{
			{Name: "allowed", Value: "true,first,first_in_data_collection,last_in_data_collection,last,false,incremental"},
		},
	}
	query := optional(connect.String).WithConstant(connect.Null)
	if f.opts.queries {
		query = query.WithReader(s.readQuery)
	}
	return structOf("io.debezium.connector."+f.opts.connector()+".Source", 1,
		field("version", constantText(Version)),
		field("connector", constantText(f.opts.connector())),
		field("name", constantText(f.opts.TopicPrefix)),
		field("ts_ms", ofEvent(required(connect.Int64), &s.time.millis)),
		field("snapshot", ofEvent(snapshot, &s.snapshot)),
		field("db", database),
		field("sequence", optional(connect.String).WithConstant(connect.Null)),
		field("ts_us", ofEvent(optional(connect.Int64), &s.time.micros)),
		field("ts_ns", ofEvent(optional(connect.Int64), &s.time.nanos)),
		field("table", table),
		field("server_id", ofEvent(required(connect.Int64), &s.serverID)),
		field("gtid", ofEvent(optional(connect.String), &s.gtid)),
		field("file", ofEvent(required(connect.String), &s.file)),
		field("pos", ofEvent(required(connect.Int64), &s.pos)),
		field("row", variable(required(connect.Int32), &s.row)),
		field("thread", ofEvent(optional(connect.Int64), &s.thread)),
		field("query", query),
	)
}

// readQuery makes the statement well-formed UTF-8, which it is not if it has binary literals.
func (s *sourceBlock) readQuery() (*connect.Value, error) {
	if !utf8.Valid(s.query.Bytes) {
		s.query.Bytes = []byte(string(bytes.Runes(s.query.Bytes)))
	}
	return &s.query, nil
}
