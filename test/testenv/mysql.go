package testenv

import (
	"context"
	"database/sql"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/go-sql-driver/mysql"

	"heaviside/internal/child"
	"heaviside/internal/mysqld"
)

// Server is a private MySQL or MariaDB server.
type Server struct {
	// DB has every privilege, no default database, and takes several statements at once.
	DB       *sql.DB
	Flavor   Flavor
	Host     string
	Port     int
	User     string
	Password string
	DataDir  string

	program mysqld.Program
	flags   []string
	process *child.Process
	log     LogBuffer
}

// MySQL starts a fresh MySQL 8.4 server, as StartMySQL does.
func MySQL(t testing.TB, flags ...string) *Server {
	t.Helper()
	return StartMySQL(t, MySQL84, flags...)
}

// StartMySQL starts a fresh server with a row binlog, otherwise stock
// behaviour, and the given mysqld flags. It is removed when the test ends.
func StartMySQL(t testing.TB, flavor Flavor, flags ...string) *Server {
	t.Helper()
	dir, err := scratchDir("mysql")
	must(t, err)
	s := &Server{
		Flavor: flavor, Host: "127.0.0.1", Port: FreePort(t), User: "tester", Password: "s3cretOfTheTests",
		DataDir: filepath.Join(dir, "data"), program: flavor.Program(t),
	}
	t.Cleanup(func() {
		s.Kill()
		_ = os.RemoveAll(dir)
	})
	source, err := dataTemplate(s.program, flags)
	must(t, err)
	must(t, os.CopyFS(s.DataDir, os.DirFS(source)))
	initFile := filepath.Join(dir, "init.sql")
	must(t, os.WriteFile(initFile, []byte(mysqld.AccountSQL(s.User, s.Password)), 0o600))
	s.flags = append(lowCostFlags(s.program), "--init-file="+initFile, "--tmpdir="+dir)

	config, err := mysql.ParseDSN(s.DSN("") + "?multiStatements=true")
	must(t, err)
	config.Logger = &mysql.NopLogger{} // connections are expected to break at Kill
	connector, err := mysql.NewConnector(config)
	must(t, err)
	s.DB = sql.OpenDB(connector)
	t.Cleanup(func() { _ = s.DB.Close() })
	s.Start(t, flags...)
	return s
}

// Start restarts a killed server with its data, port and flags, plus any flags given here.
func (s *Server) Start(t testing.TB, flags ...string) {
	t.Helper()
	s.flags = append(s.flags, flags...)
	cmd := s.program.Serve(s.DataDir, s.Port, s.flags...)
	cmd.Stdout, cmd.Stderr = &s.log, &s.log
	var err error
	s.process, err = child.Start(cmd)
	must(t, err)
	ctx, cancel := context.WithTimeout(context.Background(), waitTimeout)
	defer cancel()
	if err := mysqld.WaitReady(ctx, s.process, s.DB); err != nil {
		t.Fatalf("start %s: %v\n%s", s.program, err, s.log.tail())
	}
}

// Kill ends the server with SIGKILL.
func (s *Server) Kill() {
	if s.process != nil {
		s.process.Kill()
	}
}

// Shutdown ends the server cleanly, so that it can start again with no recovery.
func (s *Server) Shutdown(t testing.TB) {
	t.Helper()
	s.Exec(t, "SHUTDOWN")
	must(t, s.process.Wait())
}

// Addr returns the server's host and port.
func (s *Server) Addr() string { return loopback(s.Port) }

// DSN returns a go-sql-driver data source name for database, which may be empty. It has no parameters.
func (s *Server) DSN(database string) string {
	return fmt.Sprintf("%s:%s@tcp(%s)/%s", s.User, s.Password, s.Addr(), database)
}

// Exec runs SQL on any connection of the pool and fails the test on an error.
func (s *Server) Exec(t testing.TB, query string, args ...any) sql.Result {
	t.Helper()
	result, err := s.DB.Exec(query, args...)
	if err != nil {
		t.Fatalf("%.500s: %v", query, err)
	}
	return result
}

// Log returns all that the server has logged, across its restarts.
func (s *Server) Log() string { return s.log.String() }

// Exited reports whether the server's process has ended.
func (s *Server) Exited() bool { return s.process.Exited() }
