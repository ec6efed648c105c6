package binlog

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	gomysql "github.com/go-mysql-org/go-mysql/mysql"

	"heaviside/internal/sqlrows"
)

// Server holds the connections to one server of a [Source], and what was learned about that server on connecting.
// Get one from [Connect], and close it when you are done. Treat its fields as read-only.
type Server struct {
	// DB is a pool for ordinary queries. Do not change its sessions' settings.
	DB *sql.DB
	// Side is a second pool, for snapshots, which do change its sessions' settings and rely on keeping them.
	Side *sql.DB
	// Addr is the one of [Source.Addrs] that leads to this server.
	Addr string
	// ID tells this server from any other. It is the server_uuid, or on MariaDB the server_id.
	ID string
	// ServerID and Version are the server's variables server_id and version.
	ServerID uint32
	Version  string
	MariaDB  bool
	// GTIDs reports that every new transaction gets a GTID.
	GTIDs bool
	// ReadOnly reports that read_only, super_read_only or innodb_read_only was on at the time of connecting.
	ReadOnly bool
	// Unreachable lists the failover group's other addresses at which [Connect] could not log in.
	Unreachable []string
	// LowerCaseNames reports lower_case_table_names=1. See [Server.Name].
	LowerCaseNames bool
	// Settings holds the global variables that affect the binlog, by name.
	Settings map[string]string

	source  Source
	monitor *monitor
	// encrypted reports that the SQL connections use TLS.
	encrypted bool
	// statusQuery is this version's spelling of SHOW BINARY LOG STATUS.
	statusQuery string
}

// Querier is a [sql.DB], [sql.Conn] or [sql.Tx].
type Querier interface {
	QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error)
}

// connectTo logs in at one address of a source.
func connectTo(ctx context.Context, source Source, addr string) (*Server, error) {
	// These pools keep their connections, so work can continue while the server refuses new logins.
	db, err := source.openPool(addr)
	if err != nil {
		return nil, &Error{Kind: Setup, Cause: err}
	}
	side, err := source.openPool(addr)
	if err != nil {
		_ = db.Close()
		return nil, &Error{Kind: Setup, Cause: err}
	}
	ctx, cancel := context.WithTimeout(ctx, netTimeout)
	defer cancel()
	server := &Server{DB: db, Side: side, Addr: addr, source: source, monitor: newMonitor(db)}
	if err := server.inspect(ctx); err != nil {
		server.Close()
		err = fmt.Errorf("connect to MySQL at %s as %q: %w", addr, source.User, err)
		if isLoginRefusal(err) {
			return nil, &Error{Kind: Setup, Cause: err}
		}
		return nil, err
	}
	return server, nil
}

// inspect fills in what the server says about itself.
func (s *Server) inspect(ctx context.Context) error {
	if err := s.readSettings(ctx); err != nil {
		return err
	}
	cipher, err := sqlrows.AllText(ctx, s.DB, "SHOW SESSION STATUS LIKE 'Ssl_cipher'")
	if err != nil {
		return err
	}
	s.encrypted = len(cipher) > 0 && cipher[0][1] != ""

	if s.Settings["innodb_read_only"] == "ON" && s.Settings["log_bin"] != "ON" {
		return ErrReader
	}
	_, err = s.detectStatusQuery(ctx, s.DB)
	if Code(err) != 0 || errors.Is(err, errBinlogOff) {
		return nil // Check reports these errors, with their fixes
	}
	return err
}

func (s *Server) readSettings(ctx context.Context) error {
	variables, err := sqlrows.AllText(ctx, s.DB, `SHOW GLOBAL VARIABLES WHERE Variable_name LIKE 'binlog%' OR Variable_name IN
		('version', 'server_id', 'server_uuid', 'log_bin', 'gtid_mode', 'lower_case_table_names',
		 'log_slave_updates', 'log_replica_updates', 'expire_logs_days', 'sync_binlog', 'innodb_native_foreign_keys', `+readOnlyVariables+`)`)
	if err != nil {
		return err
	}
	settings := map[string]string{}
	for _, variable := range variables {
		settings[variable[0]] = variable[1]
	}
	serverID, err := strconv.ParseUint(settings["server_id"], 10, 32)
	if err != nil {
		return fmt.Errorf("read server_id: %w", err)
	}
	s.Settings = settings
	s.Version = settings["version"]
	s.ServerID = uint32(serverID)
	s.MariaDB = strings.Contains(s.Version, "MariaDB")
	s.ID = settings[s.idVariable()]
	s.GTIDs = s.MariaDB || settings["gtid_mode"] == "ON"
	s.ReadOnly = isReadOnly(variables)
	s.LowerCaseNames = settings["lower_case_table_names"] == "1"
	return nil
}

// Close releases the server's connections. Close its streams first.
func (s *Server) Close() {
	s.monitor.close()
	_ = s.DB.Close()
	_ = s.Side.Close()
}

// Name returns a table's name as the binlog spells it, which is in lower case under lower_case_table_names=1.
func (s *Server) Name(name TableName) TableName {
	if s.LowerCaseNames {
		return TableName{strings.ToLower(name.Database), strings.ToLower(name.Table)}
	}
	return name
}

// OlderThan reports whether the server's version is below major.minor. MySQL and MariaDB number their versions
// differently, so look at [Server.MariaDB] first. A version that cannot be parsed counts as new.
func (s *Server) OlderThan(major, minor int) bool {
	var found [2]int
	_, err := fmt.Sscanf(s.Version, "%d.%d", &found[0], &found[1])
	return err == nil && slices.Compare(found[:], []int{major, minor}) < 0
}

// flavor returns go-mysql's name for this kind of server.
func (s *Server) flavor() string {
	if s.MariaDB {
		return gomysql.MariaDBFlavor
	}
	return gomysql.MySQLFlavor
}

// idVariable returns the name of the variable that [Server.ID] comes from.
func (s *Server) idVariable() string {
	if s.MariaDB {
		return "server_id"
	}
	return "server_uuid"
}

// checkSameServer takes the ID that some connection to s.Addr has reported, and fails if it is another server's.
func (s *Server) checkSameServer(id string) error {
	if id != s.ID {
		return fmt.Errorf("%s now leads to server %s, not %s", s.Addr, id, s.ID)
	}
	return nil
}
