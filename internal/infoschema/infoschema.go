// Package infoschema holds the queries of MySQL's information_schema that several packages need.
package infoschema

import (
	"context"
	"strings"

	"heaviside/internal/sqlrows"
)

// TableType returns a table's TABLE_TYPE, such as "BASE TABLE", "VIEW" or "SYSTEM VIEW".
// It returns "" if the table does not exist, or if the account may not see it.
func TableType(ctx context.Context, q sqlrows.Querier, database, table string) (string, error) {
	const query = "SELECT TABLE_TYPE FROM information_schema.TABLES WHERE TABLE_SCHEMA = ? AND TABLE_NAME = ?"
	rows, err := sqlrows.AllText(ctx, q, query, database, table)
	if err != nil || len(rows) == 0 {
		return "", err
	}
	return rows[0][0], nil
}

// IsView reports whether a name belongs to a view that the account can see. The server's system views count too.
func IsView(ctx context.Context, q sqlrows.Querier, database, table string) (bool, error) {
	tableType, err := TableType(ctx, q, database, table)
	return strings.HasSuffix(tableType, "VIEW"), err
}
