package snapshot

import (
	"context"
	"database/sql"

	"heaviside/binlog"
)

// result is an open query whose rows are read as raw cells, with nil for NULL.
type result struct {
	*sql.Rows
	cells [][]byte
	into  []any
}

func open(ctx context.Context, q binlog.Querier, query string, args ...any) (*result, error) {
	rows, err := q.QueryContext(ctx, query, args...) //nolint:rowserrcheck // the caller reads the rows
	if err != nil {
		return nil, err
	}
	names, err := rows.Columns()
	if err != nil {
		_ = rows.Close() //nolint:sqlclosecheck // otherwise the caller closes them
		return nil, err
	}
	r := &result{Rows: rows, cells: make([][]byte, len(names)), into: make([]any, len(names))}
	for i := range r.cells {
		r.into[i] = (*sql.RawBytes)(&r.cells[i])
	}
	return r, nil
}

// row returns the current row, which is valid until the next call to Next.
func (r *result) row() ([][]byte, error) { return r.cells, r.Scan(r.into...) }

// eachRow calls use with every row of a query.
func eachRow(ctx context.Context, q binlog.Querier, query string, use func(cells [][]byte), args ...any) error {
	rows, err := open(ctx, q, query, args...)
	if err != nil {
		return err
	}
	defer rows.Close()
	for rows.Next() {
		cells, err := rows.row()
		if err != nil {
			return err
		}
		use(cells)
	}
	return rows.Err()
}
