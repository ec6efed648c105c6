package migrations

// This file gives the currency table its detail column. It is not a numbered migration,
// because it is optional: an account without the ALTER privilege goes on without the column, and a later start tries again.

import (
	"bytes"
	"context"
	"database/sql"
	"errors"
	"strings"

	"github.com/go-sql-driver/mysql"
)

const (
	// DetailComment is the comment on the detail column. It tells that column from a user's own of the same name.
	DetailComment = "written by Heaviside"
	// DetailColumn is the column's definition. It is invisible, so that SELECT * and an INSERT that names no columns keep working.
	// It has no versioned comments, which other readers of the binlog might take differently from the server.
	DetailColumn = "detail TEXT CHARACTER SET utf8mb4 NULL INVISIBLE COMMENT '" + DetailComment + "'"
	// hasInvisibleColumns is an SQL expression that is true on MySQL 8.0.23 and later, and on MariaDB.
	hasInvisibleColumns = "(0 /*!80023 + 1 */ /*M!100303 + 1 */) > 0"
)

// createTableWithDetail creates a missing currency table as the first migration would, but with the column. That needs no ALTER privilege.
func createTableWithDetail(ctx context.Context, db *sql.DB) error {
	const query = `SELECT ` + hasInvisibleColumns + ` AND COUNT(*) = 0
		FROM information_schema.tables WHERE table_schema = DATABASE() AND table_name = 'currency'`
	var shouldCreate bool
	if err := db.QueryRowContext(ctx, query).Scan(&shouldCreate); err != nil || !shouldCreate {
		return err
	}
	migration, err := files.ReadFile("00001_currency.sql")
	if err != nil {
		return err
	}
	statement := string(migration[bytes.Index(migration, []byte("CREATE TABLE")):])
	_, err = db.ExecContext(ctx, strings.Replace(statement, "PRIMARY KEY", DetailColumn+",\n    PRIMARY KEY", 1))
	return err
}

// addDetailColumn alters the table only if the first migration created it, and if the new column would be invisible.
// It is no error if the server refuses. The updater tells the user when the column is missing.
func addDetailColumn(ctx context.Context, db *sql.DB) error {
	const query = `SELECT ` + hasInvisibleColumns + ` AND COUNT(*) = 2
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
	_, err = conn.ExecContext(ctx, "ALTER TABLE currency ADD COLUMN "+DetailColumn)
	if _, isRefusal := errors.AsType[*mysql.MySQLError](err); isRefusal {
		return nil
	}
	return err
}
