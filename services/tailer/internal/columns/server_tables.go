package columns

import (
	"context"

	"heaviside/binlog"
	"heaviside/internal/infoschema"
	"heaviside/internal/sqlrows"
)

// ServerTables has the tables that an account can see. Views are not among them, since a rule for a view protects nothing.
type ServerTables map[binlog.TableName]ServerTable

// ServerTable is what [Check] needs to know of a table.
type ServerTable struct {
	Columns, Key []string
	// Types has the DATA_TYPE of each column.
	Types map[string]string
	// Expressions has the expression of each generated column.
	Expressions map[string]string
}

// ReadServerTables takes three queries, however many tables there are.
func ReadServerTables(ctx context.Context, db sqlrows.Querier) (ServerTables, error) {
	names, err := infoschema.BaseTables(ctx, db)
	if err != nil {
		return nil, err
	}
	tables := ServerTables{}
	for _, name := range names {
		if name.Database != "performance_schema" { // it has no rows in the binlog
			tables[binlog.TableName(name)] = ServerTable{Types: map[string]string{}, Expressions: map[string]string{}}
		}
	}
	// read passes the rest of each row of a query to use, with the table that the row's first two values name.
	read := func(query string, use func(table *ServerTable, rest []string)) error {
		return sqlrows.EachText(ctx, db, query, nil, func(row []string) {
			name := binlog.TableName{Database: row[0], Table: row[1]}
			if table, isTable := tables[name]; isTable {
				use(&table, row[2:])
				tables[name] = table
			}
		})
	}
	err = read("SELECT table_schema, table_name, column_name, COALESCE(generation_expression, ''), data_type FROM information_schema.columns",
		func(table *ServerTable, rest []string) {
			table.Columns = append(table.Columns, rest[0])
			table.Types[rest[0]] = rest[2]
			if rest[1] != "" {
				table.Expressions[rest[0]] = rest[1]
			}
		})
	if err != nil {
		return nil, err
	}
	err = read("SELECT table_schema, table_name, column_name FROM information_schema.statistics WHERE index_name = 'PRIMARY'",
		func(table *ServerTable, rest []string) {
			if table.Expressions[rest[0]] != "ROW END" { // the end of a row's period is no part of a message's key
				table.Key = append(table.Key, rest[0])
			}
		})
	return tables, err
}

func (tables ServerTables) columns() []columnName {
	var names []columnName
	for name, table := range tables {
		for _, column := range table.Columns {
			names = append(names, columnName{name, column})
		}
	}
	return names
}
