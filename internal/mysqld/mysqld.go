// Package mysqld builds the command lines that initialize and run a MySQL or MariaDB server,
// and hides the differences between those products and their versions.
//
// `heaviside up` and the tests use it in the same way: [Inspect] identifies an installed server, [Program.Initialize]
// creates its data, [Program.Serve] runs it with the account from [AccountSQL], and [WaitReady] waits until it answers.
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

// Program is an installed server executable.
type Program struct {
	// Path is absolute.
	Path string
	// Version has three numbers, as in "8.4.2".
	Version string
	MariaDB bool
}

var versionPattern = regexp.MustCompile(`Ver (\d+\.\d+\.\d+)(\S*)`)

// Inspect runs a server program with --version, to find its product and version. name is a path, or a name on PATH.
// The name alone does not identify the product, because MariaDB is also installed as mysqld.
func Inspect(name string) (Program, error) {
	path, err := exec.LookPath(name)
	if err != nil {
		return Program{}, err
	}
	path, err = filepath.Abs(path)
	if err != nil {
		return Program{}, err
	}
	output, err := exec.Command(path, "--no-defaults", "--version").CombinedOutput()
	match := versionPattern.FindStringSubmatch(string(output))
	if err != nil || match == nil {
		return Program{}, fmt.Errorf("%s --version gave no version: %q", path, output)
	}
	return Program{Path: path, Version: match[1], MariaDB: strings.Contains(match[2], "MariaDB")}, nil
}

// String returns the product and version, such as "MySQL 8.4.2".
func (p Program) String() string {
	if p.MariaDB {
		return "MariaDB " + p.Version
	}
	return "MySQL " + p.Version
}

// Initialize returns the command that fills the empty folder dir with system
// tables. On MySQL it leaves a root account with no password, which [AccountSQL] removes.
func (p Program) Initialize(dir string, flags ...string) (*exec.Cmd, error) {
	if !p.MariaDB {
		args := append(p.commonFlags(dir), "--initialize-insecure", "--skip-log-bin")
		return exec.Command(p.Path, append(args, flags...)...), nil
	}
	// Prefer the script from the server's own package, which puts the server in bin or sbin and the script in bin.
	script, err := exec.LookPath(filepath.Join(p.Path, "../../bin/mariadb-install-db"))
	if err != nil {
		script, err = exec.LookPath("mariadb-install-db")
	}
	if err != nil {
		return nil, fmt.Errorf("%s needs mariadb-install-db, which comes in the server's package: %w", p, err)
	}
	// The script splits paths at spaces, so it is given a relative one.
	args := []string{"--no-defaults", "--datadir=./", "--force", "--skip-test-db"}
	cmd := exec.Command(script, append(args, flags...)...)
	cmd.Dir = dir
	return cmd, nil
}

// Serve returns the command that runs the server on the data in dir. The server listens only on a loopback port,
// writes a binlog in row format, and logs to standard error.
// The given flags override those defaults. Write them as for MySQL 8: they are translated for MySQL 5.7.
func (p Program) Serve(dir string, port int, flags ...string) *exec.Cmd {
	args := append(p.commonFlags(dir),
		"--bind-address=127.0.0.1",
		"--port="+strconv.Itoa(port),
		"--socket=", // There is no Unix socket, because its path would be limited to about 100 bytes.
		"--pid-file=mysqld.pid",
		"--skip-name-resolve",
		"--log-bin=binlog",
		"--server-id=1", // MySQL 5.7 has no default server id.
	)
	if p.MariaDB {
		args = append(args, "--binlog-format=ROW")
	} else {
		args = append(args, "--loose-mysqlx=OFF")
	}
	if p.isMySQL5() {
		flags = translateForMySQL5(flags)
	}
	return exec.Command(p.Path, append(args, flags...)...)
}

// translateForMySQL5 replaces or drops the binlog flags that were added in MySQL 8.
func translateForMySQL5(flags []string) []string {
	const secondsPerDay = 24 * 60 * 60
	var translated []string
	for _, flag := range flags {
		switch name, value, _ := strings.Cut(flag, "="); name {
		case "--binlog-row-metadata":
			continue // MySQL 5.7 has no equivalent.
		case "--binlog-expire-logs-seconds":
			seconds, _ := strconv.Atoi(value)
			daysRoundedUp := (seconds + secondsPerDay - 1) / secondsPerDay
			translated = append(translated, "--expire-logs-days="+strconv.Itoa(daysRoundedUp))
		default:
			translated = append(translated, flag)
		}
	}
	return translated
}

func (p Program) isMySQL5() bool { return !p.MariaDB && strings.HasPrefix(p.Version, "5.") }

// commonFlags returns the flags that the server needs both to initialize and to run.
func (p Program) commonFlags(dir string) []string {
	args := []string{"--no-defaults", "--datadir=" + dir, "--character-set-server=utf8mb4"}
	if os.Geteuid() == 0 {
		args = append(args, "--user=root") // Without this flag the server refuses to run as root.
	}
	// conda-forge's MySQL 5.7 does not find its own error messages.
	messages := filepath.Join(p.Path, "../../share/mysql")
	if _, err := os.Stat(filepath.Join(messages, "english/errmsg.sys")); err == nil && p.isMySQL5() {
		args = append(args, "--lc-messages-dir="+messages)
	}
	return args
}

// AccountSQL returns a script for --init-file that leaves the server with one usable account, which has
// every privilege. The script writes nothing to the binlog, and is safe to run at every start.
// user and password are not escaped, so they must consist of letters and digits.
func AccountSQL(user, password string) string {
	return fmt.Sprintf(`SET sql_log_bin = 0;
CREATE USER IF NOT EXISTS '%[1]s'@'%%' IDENTIFIED BY '%[2]s';
ALTER USER '%[1]s'@'%%' IDENTIFIED BY '%[2]s';
GRANT ALL ON *.* TO '%[1]s'@'%%' WITH GRANT OPTION;
DROP USER IF EXISTS 'root'@'localhost';
`, user, password)
}

// WaitReady waits until db answers a ping. It returns an error if the server exits first, or ctx ends.
func WaitReady(ctx context.Context, server *child.Process, db *sql.DB) error {
	for {
		pingCtx, cancel := context.WithTimeout(ctx, 5*time.Second)
		err := db.PingContext(pingCtx)
		cancel()
		if err == nil {
			return nil
		}
		select {
		case <-server.Done():
			return fmt.Errorf("the server ended while starting (%v)", server.Wait()) //nolint:errorlint // It is nil after a clean exit.
		case <-ctx.Done():
			return errors.Join(ctx.Err(), err)
		case <-time.After(50 * time.Millisecond):
		}
	}
}
