package requests

import (
	"context"
	"fmt"
	"log/slog"
	"strings"

	"heaviside/internal/sqlrows"
)

// The types of the columns that a table made by an older Maxwell may lack.
const (
	whereType    = "TEXT CHARACTER SET utf8mb4 DEFAULT NULL"
	clientIDType = "VARCHAR(255) CHARACTER SET latin1 NOT NULL DEFAULT '" + defaultClientID + "'"
	commentType  = "VARCHAR(255) CHARACTER SET utf8mb4 DEFAULT NULL"
)

const defaultClientID = "maxwell"

// columnSet holds the names of the columns that the bootstrap table has, in lower case.
type columnSet map[string]bool

// orNull returns the SQL that selects a column, or NULL if the table lacks the column.
func (c columnSet) orNull(column string) string {
	if c[column] {
		return column
	}
	return "NULL"
}

func (s Store) readColumns(ctx context.Context) (columnSet, error) {
	result, err := sqlrows.Open(ctx, s.DB, "SELECT * FROM "+s.quotedTable()+" LIMIT 0")
	if err != nil {
		return nil, err
	}
	defer result.Close()
	names, err := result.Columns()
	if err != nil {
		return nil, err
	}
	columns := columnSet{}
	for _, name := range names {
		columns[strings.ToLower(name)] = true
	}
	return columns, result.Err()
}

// ensureColumnsFor adds the columns that a request needs and the table lacks, as a newer Maxwell would.
// It returns all the table's columns. If only the column for the comment cannot be added, it logs a warning and succeeds.
func (s Store) ensureColumnsFor(ctx context.Context, request Request) (columnSet, error) {
	columns, err := s.readColumns(ctx)
	if err != nil {
		return nil, s.wrapError("insert into", err)
	}
	for _, column := range []struct {
		name, definition string
		needed           bool
	}{
		{"where_clause", whereType + " AFTER table_name", request.Where != ""},
		{"client_id", clientIDType, s.ClientID != defaultClientID},
		{"comment", commentType, request.Comment != ""},
	} {
		if columns[column.name] || !column.needed {
			continue
		}
		alter := "ALTER TABLE " + s.quotedTable() + " ADD COLUMN " + column.name + " " + column.definition
		_, err := s.DB.ExecContext(ctx, alter)
		switch {
		case err == nil:
			columns[column.name] = true
		case column.name == "comment":
			slog.Warn("the request is added without its comment, since the table has no column for one", "fix", alter, "cause", err.Error())
		default:
			return nil, fmt.Errorf("the request needs the column %s, which %s lacks: %w; have an administrator run %s",
				column.name, s.quotedTable(), err, alter)
		}
	}
	return columns, nil
}
