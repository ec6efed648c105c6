package catalog

import (
	"database/sql/driver"
	"testing"

	"heaviside/binlog"
	"heaviside/test/testenv"
)

// testDescribedTables has a table that is locked at the start, and one that has changed since the starting point.
func testDescribedTables(t *testing.T, db *testenv.Server) {
	f := inEmptyShop(t, db)
	f.cfg.Captured = func(string, string) bool { return false }
	f.cfg.Described = func(database, _ string) bool { return database == "shop" }
	f.run("CREATE TABLE t (a INT); CREATE TABLE changed LIKE t; CREATE TABLE locked LIKE t")
	conn, err := db.DB.Conn(t.Context())
	check(t, err)
	defer func() { _ = conn.Raw(func(any) error { return driver.ErrBadConn }) }()
	_, err = conn.ExecContext(t.Context(), "LOCK TABLES shop.locked WRITE; ALTER TABLE shop.locked DISABLE KEYS")
	check(t, err)
	f.skipToEnd()
	f.run("ALTER TABLE changed ADD b INT", "ALTER TABLE t COMMENT 'the same columns'")
	startAndCount := func() (columns [3]int) {
		f.startDeclaring()
		check(t, f.LearnDescribed(t.Context(), f.at))
		f.store()
		for i, table := range []string{"t", "changed", "locked"} {
			if definition := f.Definition(binlog.TableName{Database: "shop", Table: table}); definition != nil {
				columns[i] = len(definition.Columns)
			}
		}
		return columns
	}
	equal(t, startAndCount(), [3]int{1, 0, 0})

	_, err = conn.ExecContext(t.Context(), "UNLOCK TABLES")
	check(t, err)
	f.run("ALTER TABLE t ADD b INT")
	f.expect()
	equal(t, len(f.changes), 0)
	equal(t, startAndCount(), [3]int{2, 2, 1})

	// A table that a wider filter captures is checked before its first row is read.
	f.run("SET sql_log_bin = 0", "ALTER TABLE t CHANGE b c INT", "SET sql_log_bin = 1", "INSERT INTO t VALUES (1, 2)")
	f.closeStream()
	f.cfg.Captured = f.cfg.Described
	f.startDeclaring()
	f.expect("t a=1 c=2")
}
