// Package requests owns Maxwell's bootstrap table, in which a row asks a tailer
// to publish a table's existing rows.
package requests

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"strings"

	"heaviside/binlog"
	"heaviside/binlog/snapshot"
)

// Table is the name of the table in [Store.Schema].
const Table = "bootstrap"

// definition has Maxwell's columns in Maxwell's order. Consumers see them, since
// the insert of a request is published like any other.
const definition = ` (
	id              BIGINT NOT NULL AUTO_INCREMENT PRIMARY KEY,
	database_name   VARCHAR(255) CHARACTER SET utf8mb4 NOT NULL,
	table_name      VARCHAR(255) CHARACTER SET utf8mb4 NOT NULL,
	where_clause    ` + whereType + `,
	is_complete     TINYINT(1) UNSIGNED NOT NULL DEFAULT 0,
	inserted_rows   BIGINT UNSIGNED NOT NULL DEFAULT 0,
	total_rows      BIGINT UNSIGNED NOT NULL DEFAULT 0,
	created_at      DATETIME DEFAULT NULL,
	started_at      DATETIME DEFAULT NULL,
	completed_at    DATETIME DEFAULT NULL,
	binlog_file     VARCHAR(255) DEFAULT NULL,
	binlog_position INT UNSIGNED DEFAULT 0,
	client_id       ` + clientType + `,
	comment         ` + commentType + `
)`

// MySQL's error numbers.
const (
	errDatabaseDenied = 1044
	errNoDatabase     = 1049
	errTableDenied    = 1142
	errColumnDenied   = 1143
	errNoTable        = 1146
)

// ErrGone means that a request is not in the table. Deleting a request is how a
// user aborts it.
var ErrGone = errors.New("no such bootstrap request")

// Store reads and writes the requests of one client.
type Store struct {
	DB       *sql.DB
	Schema   string // schema_database
	ClientID string
}

// Request asks for the rows of one table.
type Request struct {
	ID              int64
	Database, Table string
	Where           string // raw SQL; "" for all rows
	Comment         string
}

// Status is how far a request has come.
type Status struct {
	Request
	ClientID          string
	Started, Complete bool
	Rows              int64 // sent so far
	Total             int64 // counted when the request was made; 0 if it was not
}

// Ensure creates the database and the table if they are missing. If the table
// is there, it needs no grant but SELECT and writes nothing to the binlog.
func (s Store) Ensure(ctx context.Context) error {
	var found int
	err := s.DB.QueryRowContext(ctx, "SELECT COUNT(*) FROM "+s.table()+" WHERE FALSE").Scan(&found)
	if !unreadable(err) {
		return s.wrap("read", err)
	}
	// An account with a grant on the table alone may not run even a no-op CREATE DATABASE.
	_, databaseErr := s.DB.ExecContext(ctx, "CREATE DATABASE IF NOT EXISTS "+binlog.Quote(s.Schema))
	_, err = s.DB.ExecContext(ctx, "CREATE TABLE IF NOT EXISTS "+s.table()+definition)
	if err != nil && databaseErr != nil {
		err = databaseErr
	}
	return s.wrap("create", err)
}

// Due returns the requests that are incomplete and not scheduled for later:
// those with a start time first, oldest first, then the rest by id. A table that
// is missing, or that the account may not read, has none.
func (s Store) Due(ctx context.Context) ([]Request, error) {
	has, err := s.columns(ctx)
	if unreadable(err) {
		return nil, nil
	}
	if err != nil {
		return nil, s.wrap("read", err)
	}
	// Where the table has no client_id, every request is ours.
	rows, err := s.DB.QueryContext(ctx, `
		SELECT id, database_name, table_name, `+has.orNull("where_clause")+", "+has.orNull("comment")+`
		FROM `+s.table()+`
		WHERE is_complete = 0 AND COALESCE(`+has.orNull("client_id")+` = ?, TRUE) AND (started_at IS NULL OR started_at <= NOW())
		ORDER BY started_at IS NULL, started_at, id`, s.ClientID)
	if err != nil {
		return nil, s.wrap("read", err)
	}
	defer rows.Close()
	var due []Request
	for rows.Next() {
		var r Request
		var where, comment sql.NullString
		if err := rows.Scan(&r.ID, &r.Database, &r.Table, &where, &comment); err != nil {
			return nil, s.wrap("read", err)
		}
		r.Where, r.Comment = strings.TrimSpace(where.String), comment.String
		due = append(due, r)
	}
	return due, s.wrap("read", rows.Err())
}

// Started records that work on a request has begun. A resumed request keeps its
// first start time, and so its place in the queue.
func (s Store) Started(ctx context.Context, id int64) error {
	return s.update(ctx, "started_at = COALESCE(started_at, NOW()) WHERE id = ?", id)
}

// Progress records how many rows have been sent. It does not fail for a request
// that was deleted; [Store.Due] no longer lists that one.
func (s Store) Progress(ctx context.Context, id, rows int64) error {
	return s.update(ctx, "inserted_rows = ? WHERE id = ?", rows, id)
}

// Refuse ends a request that failed. It is then complete with no start time.
func (s Store) Refuse(ctx context.Context, id int64) error {
	return s.update(ctx, "is_complete = 1, started_at = NULL, completed_at = NOW() WHERE id = ?", id)
}

// Complete records that a request is finished.
func (s Store) Complete(ctx context.Context, id, rows int64) error {
	return s.update(ctx, "is_complete = 1, inserted_rows = ?, completed_at = NOW() WHERE id = ?", rows, id)
}

// Add files a request for total rows and returns its id.
func (s Store) Add(ctx context.Context, r Request, total int64) (int64, error) {
	has, err := s.columnsFor(ctx, r)
	if err != nil {
		return 0, err
	}
	assignments, args := "database_name = ?, table_name = ?", []any{r.Database, r.Table}
	for column, value := range map[string]any{"where_clause": r.Where, "total_rows": total, "client_id": s.ClientID, "comment": r.Comment} {
		if has[column] && value != "" {
			assignments, args = assignments+", "+column+" = ?", append(args, value)
		}
	}
	result, err := s.DB.ExecContext(ctx, "INSERT INTO "+s.table()+" SET "+assignments, args...)
	if err != nil {
		return 0, s.wrap("insert into", err)
	}
	return result.LastInsertId()
}

// Status reads a request of any client, or returns [ErrGone].
func (s Store) Status(ctx context.Context, id int64) (Status, error) {
	st := Status{Request: Request{ID: id}}
	has, err := s.columns(ctx)
	if err != nil {
		return st, s.wrap("read", err)
	}
	var where, comment, clientID sql.NullString
	var total sql.NullInt64
	err = s.DB.QueryRowContext(ctx, `
		SELECT database_name, table_name, `+has.orNull("where_clause")+", "+has.orNull("comment")+", "+has.orNull("client_id")+`,
			COALESCE(started_at <= NOW(), FALSE), is_complete <> 0, inserted_rows, `+has.orNull("total_rows")+`
		FROM `+s.table()+" WHERE id = ?", id).
		Scan(&st.Database, &st.Table, &where, &comment, &clientID, &st.Started, &st.Complete, &st.Rows, &total)
	st.Where, st.Comment, st.ClientID, st.Total = where.String, comment.String, cmp.Or(clientID.String, s.ClientID), total.Int64
	if errors.Is(err, sql.ErrNoRows) {
		return st, fmt.Errorf("%w: %d", ErrGone, id)
	}
	return st, s.wrap("read", err)
}

// Abort deletes a request of any client, or returns [ErrGone].
func (s Store) Abort(ctx context.Context, id int64) error {
	result, err := s.DB.ExecContext(ctx, "DELETE FROM "+s.table()+" WHERE id = ?", id)
	if err != nil {
		return s.wrap("delete from", err)
	}
	n, err := result.RowsAffected()
	if err == nil && n == 0 {
		return fmt.Errorf("%w: %d", ErrGone, id)
	}
	return err
}

// Count counts the rows that r asks for, on the server that holds them. That
// also proves that the table exists, that it is no view, and that the WHERE clause is valid.
func Count(ctx context.Context, source *sql.DB, r Request) (int64, error) {
	n, err := count(ctx, source, r)
	if err != nil {
		return 0, fmt.Errorf("count the rows of %q.%q: %w", r.Database, r.Table, err)
	}
	return n, nil
}

func count(ctx context.Context, source *sql.DB, r Request) (n int64, err error) {
	conn, err := source.Conn(ctx)
	if err != nil {
		return 0, err
	}
	defer conn.Close()
	if _, err := conn.ExecContext(ctx, snapshot.NoTimeLimit); err != nil {
		return 0, err
	}
	table := binlog.TableName{Database: r.Database, Table: r.Table}
	if err := snapshot.RefuseView(ctx, conn, table); err != nil {
		return 0, err
	}
	query := "SELECT COUNT(*) FROM " + table.SQL()
	if r.Where != "" {
		query += " WHERE (" + r.Where + "\n)" // the line break ends a trailing comment
	}
	err = conn.QueryRowContext(ctx, query).Scan(&n)
	return n, err
}

func (s Store) update(ctx context.Context, assignments string, args ...any) error {
	_, err := s.DB.ExecContext(ctx, "UPDATE "+s.table()+" SET "+assignments, args...)
	return s.wrap("update", err)
}

func (s Store) table() string { return binlog.Quote(s.Schema) + "." + binlog.Quote(Table) }

func (s Store) wrap(step string, err error) error {
	switch binlog.Code(err) {
	case errDatabaseDenied, errTableDenied, errColumnDenied:
		return fmt.Errorf("%s %s: %w; bootstrap requests need GRANT ALL ON %s.*", step, s.table(), err, binlog.Quote(s.Schema))
	}
	if err != nil {
		return fmt.Errorf("%s %s: %w", step, s.table(), err)
	}
	return nil
}

func unreadable(err error) bool {
	switch binlog.Code(err) {
	case errDatabaseDenied, errNoDatabase, errTableDenied, errColumnDenied, errNoTable:
		return true
	}
	return false
}
