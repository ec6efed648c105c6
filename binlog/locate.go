package binlog

import (
	"context"
	"fmt"
	"slices"
	"strconv"

	"heaviside/internal/sqlrows"
)

// Cursor is where another reader of the binlog has stopped, in the terms of a Debezium connector's offset.
type Cursor struct {
	// File and Offset are on the server that the reader followed, which may be another one. Inside a transaction, they are the start
	// of the event that begins it: BEGIN or XA START on MySQL, and the GTID event on MariaDB. They can be behind GTIDs.
	File   string
	Offset uint64
	// GTIDs, unless it is empty, has the transactions that are done. It may lack the last of them, if that stands alone as DDL does.
	GTIDs string
	// Events counts the events that are done, from the one that begins the transaction. Rows counts those of the next event.
	Events, Rows int
	// ServerID is the server_id in the last event that was read.
	ServerID uint32
	// Annotated says that Events includes MariaDB's ANNOTATE_ROWS events, which the server sends only on request.
	Annotated bool
}

func (c Cursor) point() Point { return Point{File: c.File, Offset: c.Offset} }

// Located is a [Cursor] in the terms of a [Stream].
type Located struct {
	// Position is before the first transaction that the reader has not finished.
	Position Position
	// Next is that transaction. It is nil if the binlog has none yet.
	Next *Progress
	// PreparedXA has the ids of the XA transactions that were prepared before Position, and end after it.
	PreparedXA []string
}

// Progress is how much of one transaction a reader has done, which may be nothing.
type Progress struct {
	// ID is the transaction's [Tx.ID]. XA is set if it is the first part of an XA transaction, and is that one's id.
	ID, XA string
	// Entered says that the reader has read the event that begins it, and its DDL statements if it has any.
	Entered bool
	// Statements are those statements. Only CREATE TABLE … SELECT has one.
	Statements []Statement
	// Rows counts the rows that are done, in each captured table. Last is the table of the last of them.
	Rows map[TableName]uint64
	Last TableName
	// Doubtful counts the later rows that may be done too. It is zero if the cursor's counts could be matched with this binlog.
	Doubtful uint64
}

// Locate finds a cursor in the binlog: by its GTIDs if it and the server have them, and otherwise by file and offset.
// It returns an [*Error] of the kind [Gap] if the binlog no longer has that place. It disturbs no other reader.
// opts says which tables are captured.
func (s *Server) Locate(ctx context.Context, cursor Cursor, opts Options) (Located, error) {
	byGTID := cursor.GTIDs != "" && s.GTIDs
	find := s.positionOfOffset
	if byGTID {
		find = s.positionOfGTIDs
	}
	position, err := find(ctx, cursor)
	if err != nil {
		return Located{}, err
	}
	next, err := s.examine(ctx, position, cursor, opts)
	if err != nil {
		return Located{}, err
	}
	if !byGTID && next.straddlesCursor() {
		return Located{}, startError("no event starts at %s, so that is no place in this server's binlog", cursor.point())
	}
	if !next.isDone() && !next.mayPrecedeCursor() {
		return next.located(), nil
	}

	following, err := s.examine(ctx, next.after, cursor, opts)
	if err != nil {
		return Located{}, err
	}
	if next.isDone() || cursor.point().Compare(following.start) <= 0 {
		return Located{Position: following.before, PreparedXA: following.preparedXA}, nil
	}
	return next.located(), nil
}

func (s *Server) positionOfGTIDs(ctx context.Context, cursor Cursor) (Position, error) {
	gtids := onOneLine(cursor.GTIDs)
	if err := s.CanResume(ctx, At(Point{Server: s.ID, ByGTID: true, GTIDs: gtids})); err != nil {
		return Position{}, err
	}
	return s.PositionAt(ctx, StartAt{gtids: gtids})
}

// positionOfOffset returns the position before the first transaction that ends after the cursor.
func (s *Server) positionOfOffset(ctx context.Context, cursor Cursor) (Position, error) {
	rows, err := sqlrows.AllText(ctx, s.DB, "SHOW BINARY LOGS")
	if err != nil {
		return Position{}, fmt.Errorf("list the binlog's files: %w", err)
	}
	var files []string
	for _, cells := range rows {
		files = append(files, cells[0])
	}
	i := slices.Index(files, cursor.File)
	if i < 0 {
		return Position{}, &Error{Kind: Gap, At: cursor.point().String(), Cause: fmt.Errorf("the server has no binlog file %s", cursor.File)}
	}
	if size, err := strconv.ParseUint(rows[i][1], 10, 64); err == nil && cursor.Offset > size {
		return Position{}, startError("%s has only %d bytes, so %s is no place in this server's binlog", cursor.File, size, cursor.point())
	}
	return s.seek(ctx, files[:i+1], func(tx seenTx) bool { return tx.end.Compare(cursor.point()) > 0 })
}
