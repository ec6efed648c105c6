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

// Flavor is a line of servers. Its text is also its folder in the cache.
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
		if p, err := mysqld.Inspect(path); err == nil && f.matches(p) {
			return p
		}
	}
	t.Fatalf("no %s server on PATH or in %s; scripts/test --all-servers installs it", f, cachePath())
	return mysqld.Program{}
}

func (f Flavor) matches(p mysqld.Program) bool {
	if p.MariaDB {
		return f == MariaDB
	}
	return strings.HasPrefix("mysql-"+p.Version, string(f)+".")
}

// lightFlags keep a server small and spare it fsync. Its data still survives
// SIGKILL, since every commit reaches the operating system.
func lightFlags(p mysqld.Program) []string {
	flags := []string{
		"--innodb-buffer-pool-size=64M",
		"--innodb-flush-log-at-trx-commit=2",
		"--innodb-flush-method=nosync",
		"--innodb-doublewrite=0",
		"--innodb-use-native-aio=0",
		"--sync-binlog=0",
	}
	if p.MariaDB || MySQL57.matches(p) {
		return append(flags, "--innodb-log-file-size=16M")
	}
	return append(flags, "--innodb-redo-log-capacity=32M")
}

// template returns an initialised data folder to copy. Making one takes
// several seconds, so it is kept in the cache for every later test run.
func template(p mysqld.Program, flags []string) (string, error) {
	initFlags := lightFlags(p)
	for _, flag := range flags {
		// MySQL fixes this setting when it initialises a folder.
		if strings.HasPrefix(strings.ReplaceAll(flag, "_", "-"), "--lower-case-table-names") {
			initFlags = append(initFlags, flag)
		}
	}
	recipe := sha256.Sum256(fmt.Append(nil, p.Path, p.Version, initFlags))
	dir := cachePath("templates", fmt.Sprintf("%s-%x", p.Version, recipe[:4]))
	if _, err := os.Stat(dir); err == nil {
		return dir, nil
	}
	if err := os.MkdirAll(filepath.Dir(dir), 0o700); err != nil {
		return "", err
	}
	held, err := lock(filepath.Dir(dir), 0)
	if err != nil {
		return "", err
	}
	defer held.Close()
	if _, err := os.Stat(dir); err == nil {
		return dir, nil // another test made it meanwhile
	}
	return dir, initialize(p, dir, initFlags)
}

func initialize(p mysqld.Program, dir string, flags []string) error {
	draft, err := os.MkdirTemp(filepath.Dir(dir), "draft")
	if err != nil {
		return err
	}
	defer os.RemoveAll(draft)
	cmd, err := p.Initialize(draft, flags...)
	if err != nil {
		return err
	}
	var log output
	cmd.Stdout, cmd.Stderr = &log, &log
	process, err := child.Start(cmd)
	if err != nil {
		return err
	}
	if err := process.Wait(); err != nil {
		return fmt.Errorf("initialise %s: %w\n%s", p, err, log.tail())
	}
	// Without this file each copy makes up its own server_uuid.
	if err := os.RemoveAll(filepath.Join(draft, "auto.cnf")); err != nil {
		return err
	}
	return os.Rename(draft, dir)
}
