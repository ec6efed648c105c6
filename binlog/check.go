package binlog

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	gomysql "github.com/go-mysql-org/go-mysql/mysql"
)

// Problem is one thing wrong with a server's set-up.
type Problem struct {
	// Found says what is so, and what is needed.
	Found string
	// Fix is the SQL, or the change of configuration, that mends it.
	Fix string
}

func (p Problem) String() string { return p.Found + "; to mend it: " + p.Fix }

// Needs is what a caller wants of a server, beyond a row binlog that it may read.
type Needs struct {
	GTIDs bool
	// Tables must be readable and logged. They need not exist.
	Tables []TableName
}

// Check returns all that is wrong with the server's settings and the account's grants.
func (s *Server) Check(ctx context.Context, needs Needs) ([]Problem, error) {
	ctx, cancel := context.WithTimeout(ctx, 2*netTimeout)
	defer cancel()
	if problem, old := s.checkVersion(); old {
		return []Problem{problem}, nil
	}
	problems := s.checkSettings(ctx, needs)
	more, err := s.checkGrants(ctx, needs)
	return append(problems, more...), err
}

// Require is [Server.Check] with the problems as one [*Error]. Those of a group's
// replica are a passing fault, since its primary may have none.
func (s *Server) Require(ctx context.Context, needs Needs) error {
	problems, err := s.Check(ctx, needs)
	if len(problems) == 0 {
		return err
	}
	var list strings.Builder
	for _, p := range problems {
		list.WriteString("\n  - " + p.String())
	}
	if s.ReadOnly && len(s.source.Addrs) > 1 {
		return fmt.Errorf("no server that takes writes can be reached, and the replica at %s cannot be followed:%s", s.Addr, &list)
	}
	return &Error{Kind: Setup, Cause: fmt.Errorf("MySQL at %s cannot be followed:%s", s.Addr, &list)}
}

// OlderThan compares the server's version with one of its own flavour. A version that cannot be read counts as new.
func (s *Server) OlderThan(major, minor int) bool {
	var found [2]int
	_, err := fmt.Sscanf(s.Version, "%d.%d", &found[0], &found[1])
	return err == nil && slices.Compare(found[:], []int{major, minor}) < 0
}

func (s *Server) checkVersion() (problem Problem, tooOld bool) {
	product, major, minor := "MySQL", 5, 7
	if s.MariaDB {
		product, major, minor = "MariaDB", 10, 2
	}
	return Problem{
		fmt.Sprintf("%s %s is too old", product, s.Version),
		fmt.Sprintf("upgrade the server to %s %d.%d or later", product, major, minor),
	}, s.OlderThan(major, minor)
}

// persists reports whether the server has SET PERSIST.
func (s *Server) persists() bool { return !s.MariaDB && !s.OlderThan(8, 0) }

// SetSQL returns the statement that sets a global variable for good.
func (s *Server) SetSQL(name, value string) string {
	if !s.persists() {
		return fmt.Sprintf("SET GLOBAL %[1]s = %[2]s; and put %[1]s=%[2]s under [mysqld] in my.cnf", name, value)
	}
	return fmt.Sprintf("SET PERSIST %s = %s;", name, value)
}

func (s *Server) checkSettings(ctx context.Context, needs Needs) (problems []Problem) {
	want := func(name, value, fix string) {
		if found := s.Settings[name]; found != value {
			problems = append(problems, Problem{fmt.Sprintf("%s is %s and must be %s", name, found, value), fix})
		}
	}
	want("log_bin", "ON", "put log_bin and a server_id under [mysqld] in my.cnf, remove skip-log-bin, and restart the server")
	want("binlog_format", "ROW", s.SetSQL("binlog_format", "ROW")+" then reconnect the programs that write")
	if s.ServerID == 0 {
		problems = append(problems, Problem{"server_id is 0, with which the server sends no binlog", s.SetSQL("server_id", "1")})
	}
	// Under ON_PERMISSIVE new transactions have GTIDs, and older ones that lack them can still be read.
	if needs.GTIDs && !s.MariaDB && s.Settings["gtid_mode"] != "ON_PERMISSIVE" {
		want("gtid_mode", "ON", s.EnableGTIDs())
	}
	if s.Settings["log_slave_updates"] == "OFF" {
		// An account that may not ask cannot be warned.
		sources, err := query(ctx, s.DB, "SHOW REPLICA STATUS")
		if Code(err) == gomysql.ER_PARSE_ERROR {
			sources, _ = query(ctx, s.DB, "SHOW SLAVE STATUS")
		}
		if len(sources) > 0 {
			want("log_slave_updates", "ON", "this server is a replica; put log_slave_updates under [mysqld] in my.cnf, and restart it")
		}
	}
	return problems
}

// checkGrants tries each thing that needs a privilege, so that roles count too.
func (s *Server) checkGrants(ctx context.Context, needs Needs) (problems []Problem, err error) {
	account, err := s.account(ctx)
	if err != nil {
		return nil, err
	}
	lacks := func(privilege, on string) {
		problems = append(problems, Problem{
			fmt.Sprintf("account %s lacks %s on %s", account, privilege, on),
			fmt.Sprintf("GRANT %s ON %s TO %s;", privilege, on, account),
		})
	}

	for _, table := range needs.Tables {
		switch _, err := query(ctx, s.DB, "SELECT * FROM "+table.SQL()+" LIMIT 0"); {
		case Denied(err):
			lacks("SELECT", Quote(table.Database)+".*")
		case Missing(err):
		case err != nil && isPassing(err):
			return problems, err
		default:
			problems = append(problems, s.checkTable(ctx, table, err)...)
		}
	}
	if s.Settings["log_bin"] != "ON" {
		return problems, nil
	}
	switch status, err := s.status(ctx, s.DB); {
	case Denied(err):
		lacks("REPLICATION CLIENT", "*.*")
	case err != nil:
		return problems, err
	default:
		problems = append(problems, checkLogged(status[2], status[3], needs.Tables)...)
	}
	switch err := s.tryDump(ctx); {
	case Denied(err):
		lacks("REPLICATION SLAVE", "*.*")
	case err != nil && Code(err) == 0:
		return problems, err
	}
	return problems, nil
}

// checkTable takes the server's lasting refusal to read a table, if it gave one.
func (s *Server) checkTable(ctx context.Context, table TableName, refusal error) []Problem {
	// The snapshot itself refuses a view that this query fails to find.
	if kind, _ := s.tableType(ctx, table); strings.HasSuffix(kind, "VIEW") {
		return []Problem{{table.String() + " is a view, whose changes are not in the binlog", "name the tables behind it as the snapshot tables"}}
	}
	if refusal != nil {
		return []Problem{{fmt.Sprintf("table %s cannot be read: %v", table, refusal), "repair the table, or take it out of the snapshot tables"}}
	}
	return nil
}

func checkLogged(only, ignored string, tables []TableName) (problems []Problem) {
	for _, t := range tables {
		in := func(list string) bool { return slices.Contains(strings.Split(list, ","), t.Database) }
		if only != "" && !in(only) || only == "" && in(ignored) {
			problems = append(problems, Problem{
				fmt.Sprintf("database %s is left out of the binlog (binlog_do_db is %q, binlog_ignore_db is %q)", t.Database, only, ignored),
				"change those options in my.cnf, and restart the server",
			})
		}
	}
	return problems
}

// keyWithRules matches, in SHOW CREATE TABLE, a foreign key that has ON DELETE or ON UPDATE.
var keyWithRules = regexp.MustCompile(`(?m)^ +CONSTRAINT (.+?) FOREIGN KEY (\(.*\))((?: ON (?:DELETE|UPDATE) [A-Z ]+?)+),?$`)

// cascadingKey is a foreign key that changes its own table's rows.
type cascadingKey struct {
	// name is quoted, and rules start with a space.
	name, rules string
	parent      TableName
}

// cascadingKeys finds none in a table that is missing, or that the account may not read.
func (s *Server) cascadingKeys(ctx context.Context, table TableName) (keys []cascadingKey, err error) {
	// MariaDB hides information_schema's constraints from an account that has only SELECT.
	definition, err := query(ctx, s.DB, "SHOW CREATE TABLE "+table.SQL())
	if Missing(err) || Denied(err) {
		return nil, nil
	}
	if err != nil {
		return nil, fmt.Errorf("read the foreign keys of %s: %w", table, err)
	}
	for _, key := range keyWithRules.FindAllStringSubmatch(definition[0][1], -1) {
		if rules := key[3]; strings.Contains(rules, "CASCADE") || strings.Contains(rules, "SET NULL") {
			parent, _ := splitWords(key[2], modeANSIQuotes).from("REFERENCES").after(1).table(table.Database)
			keys = append(keys, cascadingKey{key[1], rules, parent})
		}
	}
	return keys, nil
}

// Cascades returns the foreign keys through which a change to another table
// changes one of these, and leaves no row in the binlog. Tables that are
// missing, or that the account may not read, have none.
func (s *Server) Cascades(ctx context.Context, tables []TableName) (problems []Problem, err error) {
	ctx, cancel := context.WithTimeout(ctx, netTimeout)
	defer cancel()
	// MySQL 9.6 logs cascades, unless this hands them back to InnoDB.
	native, err := query(ctx, s.DB, "SHOW GLOBAL VARIABLES LIKE 'innodb_native_foreign_keys'")
	if err != nil || len(native) > 0 && native[0][1] == "OFF" {
		return nil, err
	}
	for _, table := range tables {
		keys, err := s.cascadingKeys(ctx, table)
		if err != nil {
			return problems, err
		}
		for _, key := range keys {
			problems = append(problems, Problem{
				fmt.Sprintf("foreign key %s of %s has%s, and rows that change in that way are not in the binlog", key.name, table, key.rules),
				fmt.Sprintf("ALTER TABLE %s DROP FOREIGN KEY %s; add it again without that rule, and change the rows by statements of their own", table.SQL(), key.name),
			})
		}
	}
	return problems, nil
}

// CanResume returns nil if a stream could start at pos. It disturbs no other reader of the binlog.
func (s *Server) CanResume(ctx context.Context, pos Position) error {
	if err := s.Owns(ctx, pos); err != nil {
		return err
	}
	stream, err := s.open(ctx, pos, Options{}, spareID())
	if err == nil {
		stream.Close()
	}
	return err
}

// Missing reports whether err says that a table or its database does not exist.
func Missing(err error) bool {
	return Code(err) == gomysql.ER_NO_SUCH_TABLE || Code(err) == gomysql.ER_BAD_DB_ERROR
}
