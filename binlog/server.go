package binlog

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"strconv"
	"strings"

	gomysql "github.com/go-mysql-org/go-mysql/mysql"
)

// Server is a connection to one server of a [Source].
type Server struct {
	DB *sql.DB
	// Side is a second pool, for work that changes its sessions' settings.
	Side *sql.DB
	Addr string
	// ID tells this server from any other: its server_uuid, or on MariaDB its server_id.
	ID       string
	ServerID uint32
	Version  string
	MariaDB  bool
	// GTIDs reports that every transaction gets a GTID.
	GTIDs bool
	// ReadOnly reports read_only, super_read_only or innodb_read_only, at the time of connecting.
	ReadOnly bool
	// Unreachable lists the group's other addresses at which [Connect] could not log in.
	Unreachable []string
	// LowerCaseNames reports lower_case_table_names=1.
	LowerCaseNames bool
	// Settings holds the global variables that bear on the binlog.
	Settings map[string]string

	source    Source
	monitor   *monitor
	encrypted bool
	// statusQuery is this version's spelling of SHOW BINARY LOG STATUS.
	statusQuery string
}

// MySQL 8.4 has only the new spelling, and 8.0 only the old.
const (
	newStatusQuery = "SHOW BINARY LOG STATUS"
	oldStatusQuery = "SHOW MASTER STATUS"
)

// Querier is a [sql.DB], [sql.Conn] or [sql.Tx].
type Querier interface {
	QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error)
}

func connect(ctx context.Context, source Source, addr string) (*Server, error) {
	// These pools keep their connections, so work goes on while the server refuses new logins.
	db, err := source.openPool(addr)
	side, sideErr := source.openPool(addr)
	if err = cmp.Or(err, sideErr); err != nil {
		return nil, &Error{Kind: Setup, Cause: err}
	}
	ctx, cancel := context.WithTimeout(ctx, netTimeout)
	defer cancel()
	s := &Server{DB: db, Side: side, Addr: addr, source: source, monitor: newMonitor(db)}
	if err := s.inspect(ctx); err != nil {
		s.Close()
		err = fmt.Errorf("connect to MySQL at %s as %q: %w", addr, source.User, err)
		if refusedLogin(err) {
			err = &Error{Kind: Setup, Cause: err}
		}
		return nil, err
	}
	return s, nil
}

func (s *Server) inspect(ctx context.Context) error {
	variables, err := query(ctx, s.DB, `SHOW GLOBAL VARIABLES WHERE Variable_name LIKE 'binlog%' OR Variable_name IN
		('version', 'server_id', 'server_uuid', 'log_bin', 'gtid_mode', 'lower_case_table_names',
		 'log_slave_updates', 'log_replica_updates', 'expire_logs_days', 'sync_binlog', `+readOnlyVariables+`)`)
	if err != nil {
		return err
	}
	v := map[string]string{}
	for _, row := range variables {
		v[row[0]] = row[1]
	}
	id, err := strconv.ParseUint(v["server_id"], 10, 32)
	if err != nil {
		return fmt.Errorf("read server_id: %w", err)
	}
	s.Settings, s.Version, s.ServerID = v, v["version"], uint32(id)
	s.MariaDB = strings.Contains(s.Version, "MariaDB")
	s.ID = v[s.idVariable()]
	s.GTIDs = s.MariaDB || v["gtid_mode"] == "ON"
	s.ReadOnly = isReadOnly(variables)
	s.LowerCaseNames = v["lower_case_table_names"] == "1"

	cipher, err := query(ctx, s.DB, "SHOW SESSION STATUS LIKE 'Ssl_cipher'")
	if err != nil {
		return err
	}
	s.encrypted = len(cipher) > 0 && cipher[0][1] != ""

	if v["innodb_read_only"] == "ON" && v["log_bin"] != "ON" {
		return ErrReader
	}
	_, err = s.findStatus(ctx, s.DB)
	if Code(err) != 0 || errors.Is(err, errBinlogOff) {
		return nil // Check reports these, with their fixes
	}
	return err
}

func (s *Server) idVariable() string {
	if s.MariaDB {
		return "server_id"
	}
	return "server_uuid"
}

// Close releases the server's connections.
func (s *Server) Close() {
	s.monitor.close()
	_, _ = s.DB.Close(), s.Side.Close()
}

// Name returns a table's name as the binlog spells it.
func (s *Server) Name(n TableName) TableName {
	if s.LowerCaseNames {
		return TableName{strings.ToLower(n.Database), strings.ToLower(n.Table)}
	}
	return n
}

// End returns the end of the binlog, as a point that a stream can start at.
func (s *Server) End(ctx context.Context) (Point, error) {
	status, err := s.status(ctx, s.DB)
	if err != nil {
		return Point{}, err
	}
	end, err := s.place(status)
	if err != nil || !s.GTIDs {
		return end, err
	}
	end.ByGTID = true
	if s.MariaDB {
		err = s.DB.QueryRowContext(ctx, "SELECT BINLOG_GTID_POS(?, ?)", end.File, end.Offset).Scan(&end.GTIDs)
	} else {
		end.GTIDs = strings.ReplaceAll(status[4], "\n", "")
	}
	return end, err
}

// Place returns the file and offset at which the binlog ends, as one connection
// sees it. It fails if that connection leads to another server.
func (s *Server) Place(ctx context.Context, conn Querier) (Point, error) {
	id, err := query(ctx, conn, "SELECT @@"+s.idVariable())
	if err != nil {
		return Point{}, err
	}
	if err := s.same(id[0][0]); err != nil {
		return Point{}, err
	}
	status, err := s.status(ctx, conn)
	if err != nil {
		return Point{}, err
	}
	return s.place(status)
}

func (s *Server) same(id string) error {
	if id != s.ID {
		return fmt.Errorf("%s now leads to server %s, not %s", s.Addr, id, s.ID)
	}
	return nil
}

// status returns File, Position, Binlog_Do_DB, Binlog_Ignore_DB and, on MySQL, Executed_Gtid_Set.
func (s *Server) status(ctx context.Context, q Querier) ([]string, error) {
	rows, err := query(ctx, q, s.statusQuery)
	if err != nil {
		return nil, fmt.Errorf("find the end of the binlog: %w", err)
	}
	if len(rows) > 0 {
		return rows[0], nil
	}
	switch reader, err := query(ctx, q, "SELECT @@GLOBAL.innodb_read_only"); {
	case err != nil:
		return nil, fmt.Errorf("find the end of the binlog: %w", err)
	case reader[0][0] == "1":
		return nil, ErrReader
	default:
		return nil, &Error{Kind: Setup, Cause: errBinlogOff}
	}
}

var errBinlogOff = errors.New("the server's binlog is off")

// findStatus is status for a server whose spelling of the query is not known yet.
func (s *Server) findStatus(ctx context.Context, q Querier) ([]string, error) {
	s.statusQuery = newStatusQuery
	status, err := s.status(ctx, q)
	if Code(err) == gomysql.ER_PARSE_ERROR {
		s.statusQuery = oldStatusQuery
		return s.status(ctx, q)
	}
	return status, err
}

func (s *Server) place(status []string) (Point, error) {
	offset, err := strconv.ParseUint(status[1], 10, 64)
	return Point{Server: s.ID, File: status[0], Offset: offset}, err
}

// query returns a small result as text, with "" for NULL.
func query(ctx context.Context, q Querier, statement string, args ...any) ([][]string, error) {
	rows, err := q.QueryContext(ctx, statement, args...)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	names, err := rows.Columns()
	if err != nil {
		return nil, err
	}
	cells, into := make([]sql.RawBytes, len(names)), make([]any, len(names))
	for i := range cells {
		into[i] = &cells[i]
	}
	var result [][]string
	for rows.Next() {
		if err := rows.Scan(into...); err != nil {
			return nil, err
		}
		row := make([]string, len(cells))
		for i, cell := range cells {
			row[i] = string(cell)
		}
		result = append(result, row)
	}
	return result, rows.Err()
}
