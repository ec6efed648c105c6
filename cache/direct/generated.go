package direct

import (
	"slices"

	"heaviside/binlog/catalog/schema"
	"heaviside/binlog/row"
)

// generatedColumnsIn returns the generated columns of a shape that the table's map reads.
func (s *session) generatedColumnsIn(t *table, shape *row.Table) []int {
	definition := s.catalog.Definition(nameOf(shape))
	if definition == nil {
		return nil
	}
	var columns []int
	for _, column := range definition.Columns {
		if i := shape.ColumnIndex(column.Name); i >= 0 && column.Traits.Has(schema.Generated) && t.reads(shape, i) {
			columns = append(columns, i)
		}
	}
	return columns
}

// reads reports whether the map has a field for column i. If so, it refuses a shape in which that column is of no known type.
func (t *table) reads(shape *row.Table, i int) bool {
	unreadable := *shape
	unreadable.Columns = slices.Clone(shape.Columns)
	unreadable.Columns[i] = row.Column{Name: shape.Columns[i].Name}
	return t.Check(&unreadable) != nil
}

// lostColumn returns the name of a generated column whose new value the map needs and a change lacks, or "".
//
// A generated column has no default. MySQL logs it whenever its value may change, but under
// binlog_row_image=MINIMAL, MariaDB leaves out a VIRTUAL column that has no index.
func (s *session) lostColumn(target *target, shape *row.Table, before, after *row.Image) string {
	if after == nil || before != nil && !s.server.MariaDB {
		return ""
	}
	for _, i := range target.generated {
		if !after.Has(i) {
			return shape.Columns[i].Name
		}
	}
	return ""
}
