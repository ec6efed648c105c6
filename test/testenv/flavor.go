package testenv

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"heaviside/internal/child"
	"heaviside/internal/mysqld"
)

// Flavor is a release series of MySQL or MariaDB. Its text is also the name of its folder in the cache.
type Flavor string

// The servers that Heaviside supports.
const (
	MySQL57 Flavor = "mysql-5.7"
	MySQL80 Flavor = "mysql-8.0"
	MySQL84 Flavor = "mysql-8.4"
	MySQL9  Flavor = "mysql-9"
	MariaDB Flavor = "mariadb"
)

func (f Flavor) String() string { return string(f) }

// Flavors lists the servers to test on: MySQL 8.4 and MariaDB, or all five
// when HEAVISIDE_TEST_ALL is 1, or only the one that HEAVISIDE_TEST_FLAVOR names.
func Flavors() []Flavor {
	if only := os.Getenv("HEAVISIDE_TEST_FLAVOR"); only != "" {
		return []Flavor{Flavor(only)}
	}
	if os.Getenv("HEAVISIDE_TEST_ALL") == "1" {
		return []Flavor{MySQL57, MySQL80, MySQL84, MySQL9, MariaDB}
	}
	return []Flavor{MySQL84, MariaDB}
}

// Program finds the flavour's server program.
func (f Flavor) Program(t testing.TB) mysqld.Program {
	t.Helper()
	name := "mysqld"
	if f == MariaDB {
		name = "mariadbd"
	}
	for _, path := range []string{name, cachePath(string(f), "bin", name), "/usr/sbin/" + name} {
		if program, err := mysqld.Inspect(path); err == nil && f.matches(program) {
			return program
		}
	}
	t.Fatalf("no %s server on PATH or in %s; scripts/test --all-servers installs it", f, cachePath())
	return mysqld.Program{}
}

func (f Flavor) matches(program mysqld.Program) bool {
	if program.MariaDB {
		return f == MariaDB
	}
	return strings.HasPrefix("mysql-"+program.Version, string(f)+".")
}

// lowCostFlags keep a server's memory and files small, and turn off fsync. The data still survives
// SIGKILL, because every commit reaches the operating system.
func lowCostFlags(program mysqld.Program) []string {
	flags := []string{
		"--innodb-buffer-pool-size=64M",
		"--innodb-flush-log-at-trx-commit=2",
		"--innodb-flush-method=nosync",
		"--innodb-doublewrite=0",
		"--innodb-use-native-aio=0",
		"--sync-binlog=0",
	}
	if program.MariaDB || MySQL57.matches(program) {
		return append(flags, "--innodb-log-file-size=16M")
	}
	// Nothing reads these tables of performance_schema, and they take over half of an idle server's memory.
	for _, table := range []string{
		"digests", "error", "accounts", "hosts", "users", "events-statements-history",
		"events-statements-history-long", "events-transactions-history-long", "events-waits-history-long", "events-stages-history-long",
	} {
		flags = append(flags, "--performance-schema-"+table+"-size=0")
	}
	return append(flags, "--innodb-redo-log-capacity=32M")
}

// dataTemplate returns an initialised data folder to copy. Making one takes
// several seconds, so it is kept in the cache for every later test run.
func dataTemplate(program mysqld.Program, flags []string) (string, error) {
	initFlags := lowCostFlags(program)
	for _, flag := range flags {
		// MySQL does not allow this setting to change after the folder is initialised.
		if strings.HasPrefix(strings.ReplaceAll(flag, "_", "-"), "--lower-case-table-names") {
			initFlags = append(initFlags, flag)
		}
	}
	digest := sha256.Sum256(fmt.Append(nil, program.Path, program.Version, initFlags))
	dir := cachePath("templates", fmt.Sprintf("%s-%x", program.Version, digest[:4]))
	if _, err := os.Stat(dir); err == nil {
		return dir, nil
	}
	if err := os.MkdirAll(filepath.Dir(dir), 0o700); err != nil {
		return "", err
	}
	lock, err := lockDir(filepath.Dir(dir), 0)
	if err != nil {
		return "", err
	}
	defer lock.Close()
	if _, err := os.Stat(dir); err == nil {
		return dir, nil // another test made it meanwhile
	}
	return dir, initializeDataDir(program, dir, initFlags)
}

// initializeDataDir works in a temporary folder and renames it, so that dir is either complete or absent.
func initializeDataDir(program mysqld.Program, dir string, flags []string) error {
	draft, err := os.MkdirTemp(filepath.Dir(dir), "draft")
	if err != nil {
		return err
	}
	defer os.RemoveAll(draft)
	cmd, err := program.Initialize(draft, flags...)
	if err != nil {
		return err
	}
	var log LogBuffer
	cmd.Stdout, cmd.Stderr = &log, &log
	process, err := child.Start(cmd)
	if err != nil {
		return err
	}
	if err := process.Wait(); err != nil {
		return fmt.Errorf("initialise %s: %w\n%s", program, err, log.tail())
	}
	// Without auto.cnf, each copy of the folder generates its own server_uuid.
	if err := os.RemoveAll(filepath.Join(draft, "auto.cnf")); err != nil {
		return err
	}
	return os.Rename(draft, dir)
}
