package binlog

import (
	"context"
	"fmt"
	"slices"
	"strings"

	gomysql "github.com/go-mysql-org/go-mysql/mysql"

	"heaviside/internal/infoschema"
	"heaviside/internal/sqlrows"
	"heaviside/internal/sqltext"
)

// Problem is one thing that is wrong with a server's settings or an account's grants.
type Problem struct {
	// Found says what was found, and what is needed.
	Found string
	// Fix is the SQL, or the change of configuration, that solves the problem.
	Fix string
	// Kind and Subject are set for a problem that many tables can have, so that a report can sum such problems up.
	// Kind goes after a count, as in "tables cannot be read", and Subject names what has this one.
	Kind, Subject string
}

// String returns the problem and its fix on one line.
func (p Problem) String() string { return p.Found + "; to fix it: " + p.Fix }

// Needs is what a caller requires of a server, beyond a row-format binlog that the account may read.
type Needs struct {
	// GTIDs requires that new transactions get GTIDs.
	GTIDs bool
	// Tables must be readable with SELECT, and must not be left out of the binlog. They need not exist.
	Tables []TableName
}

// Check returns everything that is wrong with the server's settings and the account's grants.
// An error means that the check could not be finished; the problems found until then are returned too.
func (s *Server) Check(ctx context.Context, needs Needs) ([]Problem, error) {
	ctx, cancel := context.WithTimeout(ctx, 2*netTimeout)
	defer cancel()
	if problems := s.checkVersion(); len(problems) > 0 {
		return problems, nil
	}
	problems := s.checkSettings(ctx, needs)
	grantProblems, err := s.checkGrants(ctx, needs)
	return append(problems, distinctProblems(grantProblems)...), err
}

// distinctProblems drops repeats, since all the tables of a database can lack the same grant.
func distinctProblems(problems []Problem) []Problem {
	seen := map[Problem]bool{}
	return slices.DeleteFunc(problems, func(problem Problem) bool {
		isRepeat := seen[problem]
		seen[problem] = true
		return isRepeat
	})
}

// Encrypted reports whether the connections to the server use TLS.
func (s *Server) Encrypted() bool { return s.encrypted }

// Require is [Server.Check], but returns all the problems as one [*Error]. For a replica in
// a failover group it returns a transient error instead, because the primary may have no problems.
func (s *Server) Require(ctx context.Context, needs Needs) error {
	problems, err := s.Check(ctx, needs)
	if len(problems) == 0 {
		return err
	}
	var list strings.Builder
	for _, problem := range problems {
		list.WriteString("\n  - " + problem.String())
	}
	if s.ReadOnly && len(s.source.Addrs) > 1 {
		return fmt.Errorf("no server that takes writes can be reached, and the replica at %s cannot be followed:%s", s.Addr, &list)
	}
	return &Error{Kind: Setup, Cause: fmt.Errorf("MySQL at %s cannot be followed:%s", s.Addr, &list)}
}

func (s *Server) checkVersion() []Problem {
	type release struct {
		product      string
		major, minor int
	}
	oldest := release{"MySQL", 5, 7}
	if s.MariaDB {
		oldest = release{"MariaDB", 10, 2}
	}
	if !s.OlderThan(oldest.major, oldest.minor) {
		return nil
	}
	return []Problem{{
		Found: fmt.Sprintf("%s %s is too old", oldest.product, s.Version),
		Fix:   fmt.Sprintf("upgrade the server to %s %d.%d or later", oldest.product, oldest.major, oldest.minor),
	}}
}

func (s *Server) hasSetPersist() bool { return !s.MariaDB && !s.OlderThan(8, 0) }

// SetSQL returns instructions, for a person, that set a global variable so that it survives a restart.
func (s *Server) SetSQL(name, value string) string {
	if !s.hasSetPersist() {
		return fmt.Sprintf("SET GLOBAL %[1]s = %[2]s; and put %[1]s=%[2]s under [mysqld] in my.cnf", name, value)
	}
	return fmt.Sprintf("SET PERSIST %s = %s;", name, value)
}

func (s *Server) checkSettings(ctx context.Context, needs Needs) []Problem {
	var problems []Problem
	require := func(name, value, fix string) {
		if found := s.Settings[name]; found != value {
			problems = append(problems, Problem{Found: fmt.Sprintf("%s is %s and must be %s", name, found, value), Fix: fix})
		}
	}
	require("log_bin", "ON", "put log_bin and a server_id under [mysqld] in my.cnf, remove skip-log-bin, and restart the server")
	require("binlog_format", "ROW", s.SetSQL("binlog_format", "ROW")+" then reconnect the programs that write")
	if s.ServerID == 0 {
		problems = append(problems, Problem{Found: "server_id is 0, with which the server sends no binlog", Fix: s.SetSQL("server_id", "1")})
	}
	// Under ON_PERMISSIVE new transactions have GTIDs, and older ones that lack them can still be read.
	if needs.GTIDs && !s.MariaDB && s.Settings["gtid_mode"] != "ON_PERMISSIVE" {
		require("gtid_mode", "ON", s.EnableGTIDs())
	}
	if s.Settings["log_slave_updates"] == "OFF" && s.isReplica(ctx) {
		require("log_slave_updates", "ON", "this server is a replica; put log_slave_updates under [mysqld] in my.cnf, and restart it")
	}
	return problems
}

// isReplica reports whether the server replicates from another. It reports false if the account may not ask.
func (s *Server) isReplica(ctx context.Context) bool {
	sources, err := sqlrows.AllText(ctx, s.DB, "SHOW REPLICA STATUS")
	if Code(err) == gomysql.ER_PARSE_ERROR {
		sources, _ = sqlrows.AllText(ctx, s.DB, "SHOW SLAVE STATUS")
	}
	return len(sources) > 0
}

// checkGrants tries each operation that needs a privilege, so that privileges from roles count too.
func (s *Server) checkGrants(ctx context.Context, needs Needs) ([]Problem, error) {
	account, err := s.currentAccount(ctx)
	if err != nil {
		return nil, err
	}
	var problems []Problem
	for _, table := range needs.Tables {
		tableProblems, err := s.checkTable(ctx, account, table)
		if err != nil {
			return problems, err
		}
		problems = append(problems, tableProblems...)
	}
	if s.Settings["log_bin"] != "ON" {
		return problems, nil
	}

	switch status, err := s.readStatus(ctx, s.DB); {
	case Denied(err):
		problems = append(problems, missingGrant(account, "REPLICATION CLIENT", "*.*"))
	case err != nil:
		return problems, err
	default:
		problems = append(problems, status.checkLogged(needs.Tables)...)
	}

	// The request is for a file that does not exist, so any other error from the server is expected.
	switch err := s.tryBinlogRequest(ctx); {
	case Denied(err):
		problems = append(problems, missingGrant(account, "REPLICATION SLAVE", "*.*"))
	case err != nil && Code(err) == 0:
		return problems, err
	}
	return problems, nil
}

// CheckTable returns what keeps the account from reading a table, or from seeing its changes in the binlog.
// Unlike [Server.Check], it does not look at the server's other settings. The table need not exist.
func (s *Server) CheckTable(ctx context.Context, table TableName) ([]Problem, error) {
	account, err := s.currentAccount(ctx)
	if err != nil {
		return nil, err
	}
	problems, err := s.checkTable(ctx, account, table)
	if err != nil {
		return nil, err
	}
	status, err := s.readStatus(ctx, s.DB)
	return append(problems, status.checkLogged([]TableName{table})...), err
}

func missingGrant(account, privilege, on string) Problem {
	return Problem{
		Found: fmt.Sprintf("account %s lacks %s on %s", account, privilege, on),
		Fix:   fmt.Sprintf("GRANT %s ON %s TO %s;", privilege, on, account),

		Kind:    fmt.Sprintf("grants of %s are missing for account %s", privilege, account),
		Subject: on,
	}
}

// checkTable checks that a table, if it exists, can be read and is not a view.
func (s *Server) checkTable(ctx context.Context, account string, table TableName) ([]Problem, error) {
	_, readErr := sqlrows.AllText(ctx, s.DB, "SELECT * FROM "+table.SQL()+" LIMIT 0")
	switch {
	case Denied(readErr):
		return []Problem{missingGrant(account, "SELECT", sqltext.QuoteName(table.Database)+".*")}, nil
	case Missing(readErr):
		return nil, nil
	case readErr != nil && isTransient(readErr):
		return nil, readErr
	}
	// An error here can be ignored, because a snapshot also refuses a view.
	if isView, _ := infoschema.IsView(ctx, s.DB, table.Database, table.Table); isView {
		return []Problem{{
			Found: table.String() + " is a view, whose changes are not in the binlog",
			Fix:   "name the tables behind it as the snapshot tables",

			Kind:    "snapshot tables are views, whose changes are not in the binlog",
			Subject: table.String(),
		}}, nil
	}
	if readErr != nil {
		return []Problem{{
			Found: fmt.Sprintf("table %s cannot be read: %v", table, readErr),
			Fix:   "repair the table, or take it out of the snapshot tables",

			Kind:    "snapshot tables cannot be read",
			Subject: table.String(),
		}}, nil
	}
	// A grant on each column allows the SELECT, but hides the table's definition and so its foreign keys.
	switch _, err := sqlrows.AllText(ctx, s.DB, "SHOW CREATE TABLE "+table.SQL()); {
	case Denied(err):
		return []Problem{missingGrant(account, "SELECT", table.SQL())}, nil
	case err != nil && isTransient(err) && !Missing(err):
		return nil, err
	default:
		return nil, nil
	}
}

// checkLogged returns a problem for each table whose database the server leaves out of its binlog.
func (b binlogStatus) checkLogged(tables []TableName) []Problem {
	var problems []Problem
	for _, table := range tables {
		if !b.logs(table.Database) {
			problems = append(problems, Problem{
				Found: fmt.Sprintf("database %s is left out of the binlog (binlog_do_db is %q, binlog_ignore_db is %q)",
					table.Database, b.doDB, b.ignoreDB),
				Fix: "change those options in my.cnf, and restart the server",

				Kind:    "databases are left out of the binlog by binlog_do_db or binlog_ignore_db",
				Subject: table.Database,
			})
		}
	}
	return problems
}

// logs applies the server's rule, in which binlog_ignore_db counts only if binlog_do_db is empty.
func (b binlogStatus) logs(database string) bool {
	if b.doDB != "" {
		return slices.Contains(strings.Split(b.doDB, ","), database)
	}
	return !slices.Contains(strings.Split(b.ignoreDB, ","), database)
}
