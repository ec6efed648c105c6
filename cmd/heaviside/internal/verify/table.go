package verify

import (
	"context"
	"database/sql"
	"errors"
	"fmt"

	"heaviside/binlog"
	"heaviside/binlog/row"
	"heaviside/internal/sqlrows"
)

// table runs plain queries on the table that is verified.
type table struct {
	db   *sql.DB
	addr string
	name binlog.TableName
	// shape is the one that the rows had when they were last read.
	shape *row.Table
}

func newTable(db *sql.DB, addr string, name binlog.TableName) *table {
	db.SetMaxIdleConns(0) // each use sets its own session variables, so no connection is used again
	return &table{db: db, addr: addr, name: name}
}

func (t *table) missingError() error {
	return fmt.Errorf("MySQL at %s has no table %s that this account may read", t.addr, t.name)
}

// connect opens a connection, and runs the given statements on it.
func (t *table) connect(ctx context.Context, statements ...string) (*sql.Conn, error) {
	conn, err := t.db.Conn(ctx)
	if err != nil {
		return nil, fmt.Errorf("MySQL at %s: %w", t.addr, err)
	}
	for _, statement := range statements {
		if _, err := conn.ExecContext(ctx, statement); err != nil {
			return nil, errors.Join(err, conn.Close())
		}
	}
	return conn, nil
}

// read selects rows, in a session that has run [row.SelectSession]. clauses is the SQL that follows the table's name.
func (t *table) read(ctx context.Context, db sqlrows.Querier, clauses string, use func(*row.Table, *row.Image) error) error {
	shape := t.shape
	decoder, err := row.NewSelectDecoder(shape)
	if err != nil {
		return err
	}
	var image row.Image
	query := "SELECT " + decoder.Columns() + " FROM " + t.name.SQL() + clauses
	err = sqlrows.Each(ctx, db, query, nil, func(result *sqlrows.Result) error {
		cells, err := result.Cells()
		if err != nil {
			return err
		}
		decoder.Read(&image, cells)
		return use(shape, &image)
	})
	if err != nil {
		return fmt.Errorf("read %s: %w", t.name, err)
	}
	return nil
}
