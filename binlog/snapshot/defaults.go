package snapshot

import (
	"context"
	"fmt"
	"strings"

	"heaviside/binlog"
	"heaviside/binlog/row"
	"heaviside/internal/sqlrows"
)

// Defaults returns a chunk whose one row has the default values of the named columns. Under binlog_row_image=MINIMAL,
// the binlog leaves those out of an insert. They are the defaults at the chunk's Newest point.
//
// The server shows defaults only beside a row, so the chunk is empty if the table is.
// Defaults fails for a column that has no constant default.
func (r *Reader) Defaults(ctx context.Context, columns []string) (chunk *Chunk, err error) {
	err = r.inTransaction(ctx, func(tx *transaction) error {
		chosen, query, err := r.defaultsQuery(tx.shape.table, columns)
		if err != nil {
			return err
		}
		chunk = newChunk(chosen)
		err = sqlrows.Each(ctx, tx.conn, query, nil, func(result *sqlrows.Result) error {
			cells, err := result.Cells()
			chunk.addRow(cells)
			return err
		})
		if err != nil {
			return err
		}
		chunk.Newest, err = r.source.server.Place(ctx, tx.conn)
		return err
	})
	return chunk, r.wrapError(err)
}

// defaultsQuery returns the query for the defaults of some of a table's columns, and the shape of its result.
func (r *Reader) defaultsQuery(table *row.Table, columns []string) (result *shape, query string, err error) {
	chosen := r.missingTable()
	var defaults []string
	for _, name := range columns {
		i := table.ColumnIndex(name)
		if i < 0 {
			return nil, "", fmt.Errorf("the table has no column %q", name)
		}
		chosen.Columns = append(chosen.Columns, table.Columns[i])
		defaults = append(defaults, fmt.Sprintf("DEFAULT(%[1]s) AS %[1]s", binlog.Quote(name)))
	}
	decoder, err := row.NewSelectDecoder(chosen)
	if err != nil {
		return nil, "", err
	}
	query = fmt.Sprintf("%s%s FROM (SELECT %s FROM %s LIMIT 1) AS defaults",
		selectKeyword, decoder.Columns(), strings.Join(defaults, ", "), r.request.SQL())
	return &shape{table: chosen, decoder: decoder}, query, nil
}
