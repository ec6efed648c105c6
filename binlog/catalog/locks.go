package catalog

import (
	"context"
	"database/sql/driver"
	"maps"
	"slices"
	"time"

	gomysql "github.com/go-mysql-org/go-mysql/mysql"

	"heaviside/binlog"
	"heaviside/binlog/catalog/schema"
)

// lockedPause is how long the server is not asked about a table whose metadata lock it did not grant.
const lockedPause = 30 * time.Second

// patience says how long a question waits for a table's metadata lock. The whole stream waits with it.
type patience bool

const (
	briefly       patience = false
	untilUnlocked patience = true
)

// run calls use. A brief wait for a lock is a second, which is the least that MySQL allows.
func (d *describer) run(ctx context.Context, wait patience, use func(*describer) error) error {
	if wait == untilUnlocked {
		return use(d)
	}
	if _, err := d.conn.ExecContext(ctx, "SET lock_wait_timeout = 1"); err != nil {
		return err
	}
	defer func() {
		if _, err := d.conn.ExecContext(ctx, "SET lock_wait_timeout = DEFAULT"); err != nil {
			_ = d.conn.Raw(func(any) error { return driver.ErrBadConn }) // which keeps the setting out of the pool
		}
	}()
	return use(d)
}

func lockedOut(err error) bool { return binlog.Code(err) == gomysql.ER_LOCK_WAIT_TIMEOUT }

func (c *Catalog) noteLocked(name schema.Name) {
	maps.DeleteFunc(c.lockedAt, func(other schema.Name, _ time.Time) bool { return !c.wasLocked(other) })
	c.lockedAt[name] = time.Now()
}

func (c *Catalog) wasLocked(name schema.Name) bool { return time.Since(c.lockedAt[name]) < lockedPause }

// dropAgreeing removes the tables that information_schema, which takes no lock, shows as they are believed to be.
// It keeps those in altered, for which it may still show the definition from before the statement.
func (c *Catalog) dropAgreeing(ctx context.Context, believed map[schema.Name]*schema.Table, altered []schema.Name) error {
	names := slices.DeleteFunc(slices.Collect(maps.Keys(believed)), func(name schema.Name) bool { return slices.Contains(altered, name) })
	if len(names) == 0 {
		return nil
	}
	return c.withDescriber(ctx, briefly, func(d *describer) error {
		d.believed = believed
		if err := d.describeUnlocked(ctx, names); err != nil {
			return err
		}
		for _, name := range names {
			if table := d.found[name].table; table != nil && difference(believed[name], table) == "" {
				delete(believed, name)
			}
		}
		return nil
	})
}

// onlySwitchesKeys reports whether a step is the DISABLE KEYS or ENABLE KEYS that a dump has around each table's rows.
func (st step) onlySwitchesKeys() bool {
	body := st.body
	return st.verb == alterTable && st.name == st.newName && body.accept("DISABLE KEYS", "ENABLE KEYS") && (len(body) == 0 || body.at(0).is(";"))
}
