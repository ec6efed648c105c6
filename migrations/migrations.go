// Package migrations creates and upgrades the currency database.
//
// Each SQL file must be safe to run twice. MySQL cannot roll DDL back, so a
// crash can come between a change and the note that it was made.
package migrations

import (
	"context"
	"database/sql"
	"embed"
	"errors"
	"fmt"
	"strings"

	"github.com/go-sql-driver/mysql"
	"github.com/pressly/goose/v3"

	"heaviside/binlog"
	"heaviside/internal/owntables"
)

// Table records, beside the currency table, which migrations have run.
const Table = owntables.Migrations

//go:embed *.sql
var files embed.FS

// Apply brings the database that config names up to date, creating it if it is
// missing. An existing currency table is kept as it is. Several processes may
// call Apply at once.
func Apply(ctx context.Context, config *mysql.Config) error {
	serverOnly := config.Clone()
	serverOnly.DBName = ""
	server, err := open(serverOnly)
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
	if err := conn.QueryRowContext(ctx, "SELECT GET_LOCK(?, 30)", Table).Scan(&locked); err != nil {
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

func open(config *mysql.Config) (*sql.DB, error) {
	connector, err := binlog.NewConnector(config)
	if err != nil {
		return nil, err
	}
	return sql.OpenDB(connector), nil
}

// createDatabase looks first, because even IF NOT EXISTS needs the grant and writes to the binlog.
func createDatabase(ctx context.Context, conn *sql.Conn, name string) error {
	var exists bool
	err := conn.QueryRowContext(ctx, "SELECT COUNT(*) > 0 FROM information_schema.schemata WHERE schema_name = ?", name).Scan(&exists)
	if err == nil && !exists {
		_, err = conn.ExecContext(ctx, "CREATE DATABASE IF NOT EXISTS `"+strings.ReplaceAll(name, "`", "``")+"` CHARACTER SET utf8mb4")
	}
	return err
}

func migrate(ctx context.Context, config *mysql.Config) error {
	config = config.Clone()
	config.ParseTime = true // goose reads its timestamps
	db, err := open(config)
	if err != nil {
		return err
	}
	defer db.Close()
	if err := forgetIfDropped(ctx, db); err != nil {
		return err
	}
	provider, err := goose.NewProvider(goose.DialectMySQL, db, files, goose.WithTableName(Table))
	if err == nil {
		_, err = provider.Up(ctx)
	}
	return err
}

// forgetIfDropped makes every migration run again when the currency table is
// gone, or when a crash left the record of migrations without its first row.
func forgetIfDropped(ctx context.Context, db *sql.DB) error {
	var hasRecord, hasCurrency bool
	err := db.QueryRowContext(ctx, `SELECT COUNT(IF(table_name = ?, 1, NULL)) > 0, COUNT(IF(table_name = 'currency', 1, NULL)) > 0
		FROM information_schema.tables WHERE table_schema = DATABASE()`, Table).Scan(&hasRecord, &hasCurrency)
	if err != nil || !hasRecord {
		return err
	}
	var begun bool
	if err := db.QueryRowContext(ctx, "SELECT COUNT(*) > 0 FROM "+Table).Scan(&begun); err != nil || begun && hasCurrency {
		return err
	}
	_, err = db.ExecContext(ctx, "DROP TABLE "+Table)
	return err
}
