package requests

import (
	"context"
	"database/sql"
	"fmt"

	"heaviside/binlog"
	"heaviside/binlog/snapshot"
)

// Count counts the rows that a request asks for, on the server that holds them.
// Success also proves that the table exists, that it is not a view, and that the WHERE clause is valid.
func Count(ctx context.Context, source *sql.DB, request Request) (int64, error) {
	rows, err := countRows(ctx, source, request)
	if err != nil {
		return 0, fmt.Errorf("count the rows of %q.%q: %w", request.Database, request.Table, err)
	}
	return rows, nil
}

func countRows(ctx context.Context, source *sql.DB, request Request) (int64, error) {
	conn, err := source.Conn(ctx)
	if err != nil {
		return 0, err
	}
	defer conn.Close()
	if _, err := conn.ExecContext(ctx, snapshot.NoTimeLimit); err != nil {
		return 0, err
	}
	table := binlog.TableName{Database: request.Database, Table: request.Table}
	if err := snapshot.RefuseView(ctx, conn, table); err != nil {
		return 0, err
	}
	query := "SELECT COUNT(*) FROM " + table.SQL()
	if request.Where != "" {
		query += " WHERE (" + request.Where + "\n)" // The line break ends any comment at the end of the clause.
	}
	var rows int64
	err = conn.QueryRowContext(ctx, query).Scan(&rows)
	return rows, err
}
