// Package mysqld knows the command lines of the MySQL and MariaDB server programs.
package mysqld

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"time"

	"heaviside/internal/child"
)

// Program is an installed server.
type Program struct {
	Path    string
	Version string // such as "8.4.2"
	MariaDB bool
}

var versionPattern = regexp.MustCompile(`Ver (\d+\.\d+\.\d+)(\S*)`)

// Inspect asks a server program, given by path or by its name on PATH, what it is.
// The name does not tell: MariaDB also installs itself as mysqld.
func Inspect(name string) (Program, error) {
	path, err := exec.LookPath(name)
	if err != nil {
		return Program{}, err
	}
	if path, err = filepath.Abs(path); err != nil {
		return Program{}, err
	}
	out, err := exec.Command(path, "--no-defaults", "--version").CombinedOutput()
	m := versionPattern.FindStringSubmatch(string(out))
	if err != nil || m == nil {
		return Program{}, fmt.Errorf("%s --version gave no version: %q", path, out)
	}
	return Program{Path: path, Version: m[1], MariaDB: strings.Contains(m[2], "MariaDB")}, nil
}

// String gives the product and version, such as "MySQL 8.4.2".
func (p Program) String() string {
	if p.MariaDB {
		return "MariaDB " + p.Version
	}
	return "MySQL " + p.Version
}

// Initialize returns the command that fills the empty folder dir with system
// tables. On MySQL it leaves a root account with no password, which AccountSQL removes.
func (p Program) Initialize(dir string, flags ...string) (*exec.Cmd, error) {
	if !p.MariaDB {
		args := append(p.common(dir), "--initialize-insecure", "--skip-log-bin")
		return exec.Command(p.Path, append(args, flags...)...), nil
	}
	// Packages put the server in bin or sbin, and the script in bin.
	script, err := exec.LookPath(filepath.Join(p.Path, "../../bin/mariadb-install-db"))
	if err != nil {
		if script, err = exec.LookPath("mariadb-install-db"); err != nil {
			return nil, fmt.Errorf("%s needs mariadb-install-db, which comes in the server's package: %w", p, err)
		}
	}
	// The script splits paths at spaces, so it is given a relative one.
	args := []string{"--no-defaults", "--datadir=./", "--force", "--skip-test-db"}
	cmd := exec.Command(script, append(args, flags...)...)
	cmd.Dir = dir
	return cmd, nil
}

// Serve returns the command that serves dir on a loopback port and nowhere
// else, with a row binlog. It logs to standard error. Later flags win.
// Flags are spelled as for MySQL 8.
func (p Program) Serve(dir string, port int, flags ...string) *exec.Cmd {
	args := append(p.common(dir),
		"--bind-address=127.0.0.1",
		"--port="+strconv.Itoa(port),
		"--socket=", // none: a socket's path is limited to about 100 bytes
		"--pid-file=mysqld.pid",
		"--skip-name-resolve",
		"--log-bin=binlog",
		"--server-id=1", // MySQL 5.7 has no default
	)
	if p.MariaDB {
		args = append(args, "--binlog-format=ROW")
	} else {
		args = append(args, "--loose-mysqlx=OFF")
	}
	if p.isMySQL5() {
		flags = forMySQL5(flags)
	}
	return exec.Command(p.Path, append(args, flags...)...)
}

// forMySQL5 respells or drops the binlog flags that came with MySQL 8.
func forMySQL5(flags []string) (older []string) {
	const day = 24 * 60 * 60
	for _, flag := range flags {
		switch name, value, _ := strings.Cut(flag, "="); name {
		case "--binlog-row-metadata":
		case "--binlog-expire-logs-seconds":
			seconds, _ := strconv.Atoi(value)
			older = append(older, "--expire-logs-days="+strconv.Itoa((seconds+day-1)/day))
		default:
			older = append(older, flag)
		}
	}
	return older
}

func (p Program) isMySQL5() bool { return !p.MariaDB && strings.HasPrefix(p.Version, "5.") }

func (p Program) common(dir string) []string {
	args := []string{"--no-defaults", "--datadir=" + dir, "--character-set-server=utf8mb4"}
	if os.Geteuid() == 0 {
		args = append(args, "--user=root") // the server refuses root unless told
	}
	// conda-forge's MySQL 5.7 does not find its own error messages.
	messages := filepath.Join(p.Path, "../../share/mysql")
	if _, err := os.Stat(filepath.Join(messages, "english/errmsg.sys")); err == nil && p.isMySQL5() {
		args = append(args, "--lc-messages-dir="+messages)
	}
	return args
}

// AccountSQL is a script for --init-file that leaves one usable account, with
// every privilege, and writes nothing to the binlog. It can run at every start.
// User and password must be letters and digits.
func AccountSQL(user, password string) string {
	return fmt.Sprintf(`SET sql_log_bin = 0;
CREATE USER IF NOT EXISTS '%[1]s'@'%%' IDENTIFIED BY '%[2]s';
ALTER USER '%[1]s'@'%%' IDENTIFIED BY '%[2]s';
GRANT ALL ON *.* TO '%[1]s'@'%%' WITH GRANT OPTION;
DROP USER IF EXISTS 'root'@'localhost';
`, user, password)
}

// WaitReady returns once db answers, or with an error when the server ends or ctx does.
func WaitReady(ctx context.Context, server *child.Process, db *sql.DB) error {
	for {
		attempt, cancel := context.WithTimeout(ctx, 5*time.Second)
		err := db.PingContext(attempt)
		cancel()
		if err == nil {
			return nil
		}
		select {
		case <-server.Done():
			return fmt.Errorf("the server ended while starting (%v)", server.Wait()) //nolint:errorlint // nil after a clean exit
		case <-ctx.Done():
			return errors.Join(ctx.Err(), err)
		case <-time.After(50 * time.Millisecond):
		}
	}
}
