package binlog

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	gomysql "github.com/go-mysql-org/go-mysql/mysql"

	"heaviside/internal/sqlrows"
)

// End returns the current end of the binlog, as a point at which a stream can start. See [At].
func (s *Server) End(ctx context.Context) (Point, error) {
	status, err := s.readStatus(ctx, s.DB)
	if err != nil {
		return Point{}, err
	}
	end := status.end
	if !s.GTIDs {
		return end, nil
	}
	end.ByGTID = true
	if s.MariaDB {
		err = s.DB.QueryRowContext(ctx, "SELECT BINLOG_GTID_POS(?, ?)", end.File, end.Offset).Scan(&end.GTIDs)
		return end, err
	}
	end.GTIDs = status.executedGTIDs
	return end, nil
}

// Place returns the file and offset at which the binlog now ends, with no GTIDs. Unlike [Server.End] it asks
// on a connection of the caller's, such as one that holds locks, and fails if that leads to another server.
func (s *Server) Place(ctx context.Context, conn Querier) (Point, error) {
	id, err := sqlrows.AllText(ctx, conn, "SELECT @@"+s.idVariable())
	if err != nil {
		return Point{}, err
	}
	if err := s.checkSameServer(id[0][0]); err != nil {
		return Point{}, err
	}
	status, err := s.readStatus(ctx, conn)
	return status.end, err
}

// Latest returns a point after every transaction that has committed on q's server. The point is for
// [Point.Covers], and not for starting a stream. On a server with GTIDs, Latest takes one query
// and needs no privilege. On any other it needs REPLICATION CLIENT.
func Latest(ctx context.Context, q Querier) (Point, error) {
	// MySQL runs only the first versioned comment, and MariaDB only the second.
	rows, err := sqlrows.AllText(ctx, q,
		"SELECT /*!50700 @@server_uuid, @@gtid_mode = 'ON', @@GLOBAL.gtid_executed */ /*M! @@server_id, 1, @@gtid_binlog_pos */")
	if err != nil {
		return Point{}, fmt.Errorf("read the server's position: %w", err)
	}
	id, hasGTIDs, gtids := rows[0][0], rows[0][1], rows[0][2]
	if hasGTIDs == "1" {
		return Point{Server: id, ByGTID: true, GTIDs: onOneLine(gtids)}, nil
	}
	server := Server{ID: id}
	status, err := server.detectStatusQuery(ctx, q)
	return status.end, err
}

// MySQL 8.4 has only the new spelling, and 8.0 only the old.
const (
	newStatusQuery = "SHOW BINARY LOG STATUS"
	oldStatusQuery = "SHOW MASTER STATUS"
)

var errBinlogOff = errors.New("the server's binlog is off")

// binlogStatus is the result of SHOW BINARY LOG STATUS.
type binlogStatus struct {
	// end has the file and offset at which the binlog ends.
	end Point
	// doDB and ignoreDB are binlog_do_db and binlog_ignore_db: names of databases, with commas between them.
	doDB, ignoreDB string
	// executedGTIDs is used only on MySQL.
	executedGTIDs string
}

func (s *Server) readStatus(ctx context.Context, q Querier) (binlogStatus, error) {
	rows, err := sqlrows.AllText(ctx, q, s.statusQuery)
	if err != nil {
		return binlogStatus{}, fmt.Errorf("find the end of the binlog: %w", err)
	}
	if len(rows) == 0 {
		return binlogStatus{}, explainMissingBinlog(ctx, q)
	}
	cells := rows[0]
	offset, err := strconv.ParseUint(cells[1], 10, 64)
	if err != nil {
		return binlogStatus{}, err
	}
	status := binlogStatus{end: Point{Server: s.ID, File: cells[0], Offset: offset}, doDB: cells[2], ignoreDB: cells[3]}
	if len(cells) > 4 {
		status.executedGTIDs = onOneLine(cells[4])
	}
	return status, nil
}

// explainMissingBinlog returns the error for a server that reports no binlog.
func explainMissingBinlog(ctx context.Context, q Querier) error {
	readOnly, err := sqlrows.AllText(ctx, q, "SELECT @@GLOBAL.innodb_read_only")
	if err != nil {
		return fmt.Errorf("find the end of the binlog: %w", err)
	}
	if readOnly[0][0] == "1" {
		return ErrReader
	}
	return &Error{Kind: Setup, Cause: errBinlogOff}
}

// detectStatusQuery is readStatus for a server whose spelling of the query is not known yet. It sets s.statusQuery.
func (s *Server) detectStatusQuery(ctx context.Context, q Querier) (binlogStatus, error) {
	s.statusQuery = newStatusQuery
	status, err := s.readStatus(ctx, q)
	if Code(err) == gomysql.ER_PARSE_ERROR {
		s.statusQuery = oldStatusQuery
		return s.readStatus(ctx, q)
	}
	return status, err
}

// onOneLine removes the line breaks that MySQL puts in a GTID set with several sources.
func onOneLine(gtids string) string { return strings.ReplaceAll(gtids, "\n", "") }
