package binlog

import (
	"encoding/binary"
	"time"

	gomysql "github.com/go-mysql-org/go-mysql/mysql"
	"github.com/go-mysql-org/go-mysql/replication"

	"heaviside/binlog/row"
)

// Statement is something that the server logged as text, other than a write to
// rows: DDL, a grant and the like.
type Statement struct {
	// SQL is in UTF-8.
	SQL string
	// Database is the session's default one.
	Database string
	SQLMode  uint64
	// ServerCharset is the session's character_set_server.
	ServerCharset string
	// ClientCharset is the character set in which the statement was sent, and
	// ConnectionCharset the one to which the server converted its strings.
	ClientCharset, ConnectionCharset string
	// Author says who wrote the text. The fields above say how to read it, whoever did.
	Author Author
	// Alternative is the statement as read if the client wrote it, where the
	// binlog leaves open whether the client or the server did.
	Alternative *Statement
	// ThreadID is the session. ThreadSpecific is set for a statement that uses one
	// of the session's temporary tables, and for some that do not.
	ThreadID       uint32
	ThreadSpecific bool
	// ErrorCode is not 0 for a statement that failed part of the way.
	ErrorCode uint16
	Time      time.Time
	// Offset is where the event starts in End's file.
	Offset uint64
	// End is the point after the statement's transaction.
	End Point
}

// queryEvent is the parts of a QUERY event.
type queryEvent struct {
	threadID             uint32
	errorCode            uint16
	status, schema, text []byte
}

func splitQuery(e *event) (q queryEvent, ok bool) {
	head := 13
	if e.kind == replication.EXECUTE_LOAD_QUERY_EVENT {
		head = 26
	}
	if len(e.body) < head {
		return q, false
	}
	schemaAt := head + int(binary.LittleEndian.Uint16(e.body[11:]))
	textAt := schemaAt + int(e.body[8]) + 1
	if textAt > len(e.body) {
		return q, false
	}
	q = queryEvent{
		threadID: binary.LittleEndian.Uint32(e.body), errorCode: binary.LittleEndian.Uint16(e.body[9:]),
		status: e.body[head:schemaAt], schema: e.body[schemaAt : textAt-1], text: e.body[textAt:],
	}
	if e.kind == replication.MARIADB_QUERY_COMPRESSED_EVENT {
		text, err := gomysql.DecompressMariadbData(q.text)
		q.text = text
		return q, err == nil
	}
	return q, true
}

// statement reads the session's settings, which lead the status variables in a fixed order.
func (q queryEvent) statement(e *event) Statement {
	const flags, sqlMode, autoIncrement, charsets, catalog = 0, 1, 3, 4, 6
	st := Statement{
		SQL: string(q.text), Database: string(q.schema), Time: time.Unix(int64(e.time), 0), Offset: e.offset,
		ThreadID: q.threadID, ThreadSpecific: e.flags&replication.LOG_EVENT_THREAD_SPECIFIC_F != 0, ErrorCode: q.errorCode,
	}
	for v := q.status; len(v) >= 7; {
		size := len(v)
		switch v[0] {
		case flags, autoIncrement:
			size = 5
		case catalog:
			size = 2 + int(v[1])
		case sqlMode:
			if size = 9; len(v) >= size {
				st.SQLMode = binary.LittleEndian.Uint64(v[1:])
			}
		case charsets: // of the client, the connection and the server
			st.ClientCharset = row.CharsetOf(binary.LittleEndian.Uint16(v[1:]))
			st.ConnectionCharset = row.CharsetOf(binary.LittleEndian.Uint16(v[3:]))
			st.SQL = row.ToUTF8(st.ClientCharset, q.text)
			st.ServerCharset = row.CharsetOf(binary.LittleEndian.Uint16(v[5:]))
		}
		v = v[min(size, len(v)):]
	}
	return st
}

// statementOf reads a statement of the open group. The event has the session's
// settings even if the server wrote the text, to which they then do not apply.
func (s *Stream) statementOf(e *event, q queryEvent) Statement {
	byClient := q.statement(e)
	author, certain := s.server.authorOf(q.text, s.group.explicit, byClient.ThreadSpecific)
	if author == Client {
		return byClient
	}
	const noBackslashEscapes = 1 << 20
	st := byClient
	st.Author, st.SQL = author, string(q.text)
	st.ClientCharset, st.ConnectionCharset = "utf8mb4", "utf8mb4"
	st.SQLMode &^= noBackslashEscapes
	if !certain {
		alternative := byClient
		st.Alternative = &alternative
	}
	return st
}
