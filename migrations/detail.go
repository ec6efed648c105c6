package migrations

// This file adds the detail column to a currency table that was created without it. It is not a numbered migration,
// because it is optional: an account without the ALTER privilege goes on without the column, and a later start tries again.

import (
	"context"
	"database/sql"
	"errors"

	"github.com/go-sql-driver/mysql"
)

const (
	// DetailComment is the comment on the detail column. It tells that column from a user's own of the same name.
	DetailComment = "written by Heaviside"
	// AddDetailColumn follows ALTER TABLE and the table's name. The column is invisible on MySQL 8.0.23 and later and on MariaDB,
	// so that SELECT * and an INSERT that names no columns keep working.
	AddDetailColumn = "ADD COLUMN detail TEXT CHARACTER SET utf8mb4 NULL /*!80023 INVISIBLE */ /*M!100303 INVISIBLE */ COMMENT '" + DetailComment + "'"
)

// addDetailColumn alters the table only if the first migration created it, and if the new column would be invisible.
// It is no error if the server refuses. The updater tells the user when the column is missing.
func addDetailColumn(ctx context.Context, db *sql.DB) error {
	const query = `SELECT (0 /*!80023 + 1 */ /*M!100303 + 1 */) AND COUNT(*) = 2
			AND COUNT(IF(column_name = 'symbol' AND column_type = 'varchar(12)', 1, NULL)) = 1
			AND COUNT(IF(column_name = 'rate' AND column_type = 'decimal(30,9)' AND column_comment = 'in thousandths', 1, NULL)) = 1
		FROM information_schema.columns WHERE table_schema = DATABASE() AND table_name = 'currency'`
	conn, err := db.Conn(ctx)
	if err != nil {
		return err
	}
	defer conn.Close()
	var shouldAlter bool
	if err := conn.QueryRowContext(ctx, query).Scan(&shouldAlter); err != nil || !shouldAlter {
		return err
	}
	// An ALTER that waits for someone's open transaction blocks everyone else who uses the table.
	if _, err := conn.ExecContext(ctx, "SET SESSION lock_wait_timeout = 2"); err != nil {
		return err
	}
	_, err = conn.ExecContext(ctx, "ALTER TABLE currency "+AddDetailColumn)
	if _, isRefusal := errors.AsType[*mysql.MySQLError](err); isRefusal {
		return nil
	}
	return err
}
