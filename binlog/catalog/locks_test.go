package catalog

import (
	"context"
	"database/sql/driver"
	"log/slog"
	"strings"
	"testing"
	"time"

	"heaviside/test/testenv"
)

// failedChecks counts the checks that the server did not answer.
type failedChecks struct {
	logRecorder
	count *int
}

func (l failedChecks) Handle(ctx context.Context, r slog.Record) error {
	if strings.HasPrefix(r.Message, "cannot check") {
		*l.count++
	}
	return l.logRecorder.Handle(ctx, r)
}

// testLockedTable follows the restore of a dump. After DISABLE KEYS, MySQL keeps the table's exclusive lock until UNLOCK TABLES.
func testLockedTable(t *testing.T, db *testenv.Server) {
	f := inEmptyShop(t, db)
	var failed int
	f.cfg.Log = slog.New(failedChecks{logRecorder{f}, &failed})
	f.start(Load)
	conn, err := db.DB.Conn(t.Context())
	check(t, err)
	defer func() { _ = conn.Raw(func(any) error { return driver.ErrBadConn }) }()
	restore := func(statements ...string) {
		t.Helper()
		for _, statement := range statements {
			_, err := conn.ExecContext(t.Context(), statement)
			check(t, err)
		}
	}
	const disableKeys = "/*!40000 ALTER TABLE `t` DISABLE KEYS */"

	restore("USE shop", "CREATE TABLE t (a INT)", "LOCK TABLES t WRITE", disableKeys, "INSERT INTO t VALUES (1)", "ALTER TABLE t ENABLE KEYS")
	f.expect("t a=1")
	equal(t, failed, 0)
	if db.Flavor == testenv.MariaDB { // it gives the lock back
		return
	}

	// A table that differs needs the lock. It is waited for once, and checked later.
	restore("UNLOCK TABLES", "DROP TABLE t")
	restore(misleading...)
	restore("LOCK TABLES t WRITE", "ALTER TABLE t COMMENT 'a'", "ALTER TABLE t COMMENT 'b'", disableKeys, "INSERT INTO t VALUES (NULL)")
	f.expect("t e=null")
	equal(t, failed, 1)
	restore("UNLOCK TABLES", "CREATE TABLE u (a INT)", "INSERT INTO t VALUES (1)")
	for name := range f.lockedAt {
		f.lockedAt[name] = time.Now().Add(-lockRetryInterval)
	}
	f.expect(misleadingRow)

	// An unknown table is left to its first row.
	f.run("DROP TABLE t", "CREATE TABLE t (a INT)", unreadable)
	restore("LOCK TABLES t WRITE", disableKeys)
	f.expect()
	restore("UNLOCK TABLES", "INSERT INTO t VALUES (1, NULL)")
	f.expect("t a=1 e=null")
}
