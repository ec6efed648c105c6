package snapshot

import (
	"heaviside/binlog"
	"heaviside/binlog/row"
)

// NewNarrowReader returns a reader of only some of a table's columns, which can scan but not walk.
// Its chunks have the columns in the order given, without any that the table lacks.
func (s *Source) NewNarrowReader(table binlog.TableName, columns []string) *Reader {
	return &Reader{source: s, request: Request{TableName: table}, columns: columns}
}

// narrow returns the part of a table that the reader reads.
func (r *Reader) narrow(table *row.Table) *row.Table {
	if r.columns == nil {
		return table
	}
	part := r.missingTable()
	for _, name := range r.columns {
		if i := table.ColumnIndex(name); i >= 0 {
			part.Columns = append(part.Columns, table.Columns[i])
		}
	}
	return part
}
