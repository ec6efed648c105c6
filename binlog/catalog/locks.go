package catalog

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"maps"
	"time"

	gomysql "github.com/go-mysql-org/go-mysql/mysql"

	"heaviside/binlog"
	"heaviside/binlog/catalog/schema"
)

// lockRetryInterval is how long a table is left unchecked after the wait for its metadata lock has timed out.
const lockRetryInterval = 30 * time.Second

// lockWait says how long a query waits for a table's metadata lock. The whole stream waits with it.
type lockWait uint8

const (
	// waitBriefly is for a check that can be postponed. It waits for a second, the least that MySQL allows.
	waitBriefly lockWait = iota
	// waitUntilUnlocked is for a definition without which the stream cannot go on.
	waitUntilUnlocked
)

// withLockWait calls use with the connection's lock_wait_timeout set accordingly.
func withLockWait(ctx context.Context, conn *sql.Conn, wait lockWait, use func() error) error {
	if wait == waitUntilUnlocked {
		return use()
	}
	if _, err := conn.ExecContext(ctx, "SET lock_wait_timeout = 1"); err != nil {
		return err
	}
	defer func() {
		if _, err := conn.ExecContext(ctx, "SET lock_wait_timeout = DEFAULT"); err != nil {
			// Discard the connection, so that the short timeout does not go back into the pool with it.
			_ = conn.Raw(func(any) error { return driver.ErrBadConn })
		}
	}()
	return use()
}

func isLockTimeout(err error) bool { return binlog.Code(err) == gomysql.ER_LOCK_WAIT_TIMEOUT }

// recordLockTimeout notes that a table is locked, and forgets the timeouts that no longer matter.
func (c *Catalog) recordLockTimeout(name schema.Name) {
	maps.DeleteFunc(c.lockedAt, func(other schema.Name, _ time.Time) bool { return !c.wasRecentlyLocked(other) })
	c.lockedAt[name] = time.Now()
}

func (c *Catalog) wasRecentlyLocked(name schema.Name) bool {
	return time.Since(c.lockedAt[name]) < lockRetryInterval
}
