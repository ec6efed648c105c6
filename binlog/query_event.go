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
	Time          time.Time
	// Offset is where the event starts in End's file.
	Offset uint64
	// End is the point after the statement's transaction.
	End Point
}

// queryEvent is the parts of a QUERY event.
type queryEvent struct {
	threadID             uint32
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
	q = queryEvent{binary.LittleEndian.Uint32(e.body), e.body[head:schemaAt], e.body[schemaAt : textAt-1], e.body[textAt:]}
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
	st := Statement{SQL: string(q.text), Database: string(q.schema), Time: time.Unix(int64(e.time), 0), Offset: e.offset}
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
			st.SQL = row.ToUTF8(row.CharsetOf(binary.LittleEndian.Uint16(v[1:])), q.text)
			st.ServerCharset = row.CharsetOf(binary.LittleEndian.Uint16(v[5:]))
		}
		v = v[min(size, len(v)):]
	}
	return st
}

// statementOf reads a statement of the open group.
func (s *Stream) statementOf(e *event, q queryEvent) Statement { return q.statement(e) }
