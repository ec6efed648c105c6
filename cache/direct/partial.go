package direct

import (
	"errors"
	"fmt"

	"heaviside/binlog"
	"heaviside/binlog/catalog/schema"
	"heaviside/binlog/row"
	"heaviside/internal/sqltext"
)

// completeImage takes a change whose new image lacks some columns, as under binlog_row_image=MINIMAL. It fills in
// those that have not simply kept their values. An error means that the row's values cannot be known.
func (s *session) completeImage(target *target, change *binlog.Change, isInsert bool) error {
	shape := change.Table.Table
	// MySQL logs a generated column whenever it may change, but MariaDB leaves out a VIRTUAL one that has no index.
	if isInsert || s.server.MariaDB {
		for _, i := range target.generated {
			if !change.After.Has(i) {
				return fmt.Errorf("its column %q is generated", shape.Columns[i].Name)
			}
		}
	}
	// MariaDB logs a REPLACE as an update of the columns that it names, although it resets the others.
	replaces := !isInsert && s.lastQuery.replacesRows(change)
	if replaces && len(change.QueryTables) > 1 {
		return errors.New("a REPLACE or one of its triggers has changed it")
	}
	if isInsert || replaces {
		return s.fillDefaults(target.table, shape, change.After)
	}
	return nil
}

// lastQuery remembers what kind of statement made the latest rows event, so that the text is not read for each row.
type lastQuery struct {
	// event is zero at the start of a transaction.
	event     binlog.RowID
	isReplace bool
}

// replacesRows reports whether the statement behind a change is known to replace whole rows.
func (q *lastQuery) replacesRows(change *binlog.Change) bool {
	if event := change.ID.LastOfEvent(); event != q.event {
		*q = lastQuery{event: event, isReplace: isReplace(change.Query)}
	}
	return q.isReplace
}

// isReplace reports whether a statement is REPLACE, or LOAD DATA or LOAD XML with that keyword.
func isReplace(statement []byte) bool {
	const maxPrefix = 16 << 10
	lexer := sqltext.NewLexer(string(statement[:min(len(statement), maxPrefix)]), sqltext.Dialect{MariaDB: true})
	token, ok := lexer.Next()
	if token.Is("LOAD") {
		for ok && !token.Is("REPLACE", "INTO") {
			token, ok = lexer.Next()
		}
	}
	return token.Is("REPLACE")
}

// generatedColumnsIn returns the generated columns of a shape that the table's map reads.
func (s *session) generatedColumnsIn(t *table, shape *row.Table) []int {
	definition := s.catalog.Definition(nameOf(shape))
	if definition == nil {
		return nil
	}
	var columns []int
	for _, column := range definition.Columns {
		if i := shape.ColumnIndex(column.Name); i >= 0 && column.Traits.Has(schema.Generated) && t.Reads(shape, i) {
			columns = append(columns, i)
		}
	}
	return columns
}

func hasEveryColumn(shape *row.Table, image *row.Image) bool {
	for i := range shape.Columns {
		if !image.Has(i) && !shape.Columns[i].Hidden {
			return false
		}
	}
	return true
}
