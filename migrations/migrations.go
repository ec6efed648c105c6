// Package migrations creates and upgrades the currency database.
//
// Each SQL file must be safe to run twice. MySQL cannot roll DDL back, so a
// crash can come between a change and the record that it was made.
package migrations

import (
	"context"
	"database/sql"
	"embed"
	"errors"
	"fmt"

	"github.com/go-sql-driver/mysql"
	"github.com/pressly/goose/v3"

	"heaviside/internal/mysqlconn"
	"heaviside/internal/owntables"
	"heaviside/internal/sqltext"
)

//go:embed *.sql
var files embed.FS

// Apply brings the database that config names up to date, creating it if it is
// missing. A currency table of the user's own is kept as it is. Several
// processes may call Apply at once.
func Apply(ctx context.Context, config *mysql.Config) error {
	withoutDatabase := config.Clone()
	withoutDatabase.DBName = ""
	server, err := mysqlconn.Open(withoutDatabase)
	if err != nil {
		return err
	}
	defer server.Close()
	// The lock lasts as long as this connection, so a crash releases it.
	conn, err := server.Conn(ctx)
	if err != nil {
		return err
	}
	defer conn.Close()
	var locked sql.NullBool
	if err := conn.QueryRowContext(ctx, "SELECT GET_LOCK(?, 30)", owntables.Migrations).Scan(&locked); err != nil {
		return err
	}
	if !locked.Bool {
		return errors.New("another process is still migrating the database")
	}
	if err := createDatabase(ctx, conn, config.DBName); err != nil {
		return fmt.Errorf("create database %s: %w", config.DBName, err)
	}
	if err := migrate(ctx, config); err != nil {
		return fmt.Errorf("migrate database %s: %w", config.DBName, err)
	}
	return nil
}

// createDatabase checks first whether the database exists, because even
// CREATE DATABASE IF NOT EXISTS needs the CREATE privilege and writes to the binlog.
func createDatabase(ctx context.Context, conn *sql.Conn, name string) error {
	var exists bool
	err := conn.QueryRowContext(ctx, "SELECT COUNT(*) > 0 FROM information_schema.schemata WHERE schema_name = ?", name).Scan(&exists)
	if err != nil || exists {
		return err
	}
	_, err = conn.ExecContext(ctx, "CREATE DATABASE IF NOT EXISTS "+sqltext.QuoteName(name)+" CHARACTER SET utf8mb4")
	return err
}

func migrate(ctx context.Context, config *mysql.Config) error {
	config = config.Clone()
	config.ParseTime = true // goose scans its timestamps into time.Time
	db, err := mysqlconn.Open(config)
	if err != nil {
		return err
	}
	defer db.Close()
	if err := dropStaleRecord(ctx, db); err != nil {
		return err
	}
	if err := createTableWithDetail(ctx, db); err != nil {
		return err
	}
	provider, err := goose.NewProvider(goose.DialectMySQL, db, files, goose.WithTableName(owntables.Migrations))
	if err != nil {
		return err
	}
	if _, err := provider.Up(ctx); err != nil {
		return err
	}
	return addDetailColumn(ctx, db)
}

// dropStaleRecord drops the table that records which migrations have run, so that all of them run again.
// It does so when the currency table is gone, or when a crash left the record without its first row.
func dropStaleRecord(ctx context.Context, db *sql.DB) error {
	var hasRecord, hasCurrency bool
	err := db.QueryRowContext(ctx, `SELECT COUNT(IF(table_name = ?, 1, NULL)) > 0, COUNT(IF(table_name = 'currency', 1, NULL)) > 0
		FROM information_schema.tables WHERE table_schema = DATABASE()`, owntables.Migrations).Scan(&hasRecord, &hasCurrency)
	if err != nil || !hasRecord {
		return err
	}
	var recordHasRows bool
	if err := db.QueryRowContext(ctx, "SELECT COUNT(*) > 0 FROM "+owntables.Migrations).Scan(&recordHasRows); err != nil {
		return err
	}
	if recordHasRows && hasCurrency {
		return nil
	}
	_, err = db.ExecContext(ctx, "DROP TABLE "+owntables.Migrations)
	return err
}
