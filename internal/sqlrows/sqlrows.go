// Package sqlrows runs a query and reads its rows, so that no caller repeats the loop of Next, Scan, Err and Close.
//
// [AllText] is the simplest, and suits small results. [EachText] and [Each] take one row at a time,
// and [Open] is for a caller that drives the loop itself.
package sqlrows

import (
	"context"
	"database/sql"
)

// Querier is a pool, a connection or a transaction of database/sql.
type Querier interface {
	QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error)
}

// Result is the open result of a query, for a caller that reads it a row at a time. The caller must close it.
type Result struct {
	*sql.Rows
	cells [][]byte
	// scanTargets holds a pointer to each of the cells.
	scanTargets []any
}

// Open runs a query.
func Open(ctx context.Context, q Querier, query string, args ...any) (*Result, error) {
	rows, err := q.QueryContext(ctx, query, args...) //nolint:rowserrcheck // the caller reads the rows
	if err != nil {
		return nil, err
	}
	names, err := rows.Columns()
	if err != nil {
		rows.Close()
		return nil, err
	}
	result := &Result{Rows: rows, cells: make([][]byte, len(names)), scanTargets: make([]any, len(names))}
	for i := range result.cells {
		result.scanTargets[i] = (*sql.RawBytes)(&result.cells[i])
	}
	return result, nil
}

// Cells returns the current row as the server sent it, with nil for NULL.
// The cells are not copied, so they are valid only until the next call to Next.
func (r *Result) Cells() ([][]byte, error) {
	err := r.Scan(r.scanTargets...)
	return r.cells, err
}

// Each runs a query and calls use for every row. use reads the row with Scan or [Result.Cells].
// An error from use ends the query, and is returned.
func Each(ctx context.Context, q Querier, query string, args []any, use func(*Result) error) error {
	result, err := Open(ctx, q, query, args...)
	if err != nil {
		return err
	}
	defer result.Close()
	for result.Next() {
		if err := use(result); err != nil {
			return err
		}
	}
	return result.Err()
}

// EachText runs a query and calls use with every row as text, with "" for NULL. use may keep the row.
func EachText(ctx context.Context, q Querier, query string, args []any, use func(row []string)) error {
	return Each(ctx, q, query, args, func(result *Result) error {
		cells, err := result.Cells()
		if err != nil {
			return err
		}
		row := make([]string, len(cells))
		for i, cell := range cells {
			row[i] = string(cell)
		}
		use(row)
		return nil
	})
}

// AllText runs a query with a small result, and returns all of it as text, with "" for NULL.
func AllText(ctx context.Context, q Querier, query string, args ...any) ([][]string, error) {
	var rows [][]string
	err := EachText(ctx, q, query, args, func(row []string) { rows = append(rows, row) })
	return rows, err
}
