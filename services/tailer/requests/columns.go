package requests

import (
	"context"
	"fmt"
	"log/slog"
	"strings"
)

// The types of the columns that a table made by an older Maxwell may lack.
const (
	whereType   = "TEXT CHARACTER SET utf8mb4 DEFAULT NULL"
	clientType  = "VARCHAR(255) CHARACTER SET latin1 NOT NULL DEFAULT '" + defaultClientID + "'"
	commentType = "VARCHAR(255) CHARACTER SET utf8mb4 DEFAULT NULL"

	defaultClientID = "maxwell"
)

// columnSet holds the names of the table's columns.
type columnSet map[string]bool

// orNull returns the SQL that selects a column, or NULL if the table lacks it.
func (has columnSet) orNull(column string) string {
	if has[column] {
		return column
	}
	return "NULL"
}

func (s Store) columns(ctx context.Context) (columnSet, error) {
	rows, err := s.DB.QueryContext(ctx, "SELECT * FROM "+s.table()+" LIMIT 0")
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	names, err := rows.Columns()
	if err != nil {
		return nil, err
	}
	has := columnSet{}
	for _, name := range names {
		has[strings.ToLower(name)] = true
	}
	return has, rows.Err()
}

// columnsFor returns the table's columns, after adding those that the request
// needs, as a newer Maxwell would. Only a comment is not worth failing for.
func (s Store) columnsFor(ctx context.Context, r Request) (columnSet, error) {
	has, err := s.columns(ctx)
	if err != nil {
		return nil, s.wrap("insert into", err)
	}
	for _, column := range []struct {
		name, definition string
		needed           bool
	}{
		{"where_clause", whereType + " AFTER table_name", r.Where != ""},
		{"client_id", clientType, s.ClientID != defaultClientID},
		{"comment", commentType, r.Comment != ""},
	} {
		if has[column.name] || !column.needed {
			continue
		}
		alter := "ALTER TABLE " + s.table() + " ADD COLUMN " + column.name + " " + column.definition
		_, err := s.DB.ExecContext(ctx, alter)
		switch {
		case err == nil:
			has[column.name] = true
		case column.name == "comment":
			slog.Warn("the request is filed without its comment, since the table has no column for one", "fix", alter, "cause", err.Error())
		default:
			return nil, fmt.Errorf("the request needs the column %s, which %s lacks: %w; have an administrator run %s", column.name, s.table(), err, alter)
		}
	}
	return has, nil
}
