package row

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/go-sql-driver/mysql"

	"heaviside/internal/sqlrows"
	"heaviside/internal/sqltext"
)

// Querier runs a query. *sql.DB, *sql.Conn and *sql.Tx are Queriers.
type Querier interface {
	QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error)
}

// Describe reads the current shape of a table from information_schema, or of every table in the database if table is empty.
// Views are left out, and a table that does not exist gives no result and no error.
//
// The tables are Named, and sorted by name. They have INVISIBLE columns but not Hidden ones.
// Type and Meta are as a TABLE_MAP has them, and Type is 0 for a type that this package does not know.
//
// MySQL 8 shows a character above U+FFFF in a label as "?". A generated invisible primary key is missing
// if the server is set to hide it, unless db has run [SelectSession].
func Describe(ctx context.Context, db Querier, database, table string) ([]*Table, error) {
	d := describer{db: db, database: database, table: table, tables: map[string]*Table{}}
	if err := d.describe(ctx); err != nil {
		return nil, fmt.Errorf("describe %q: %w", strings.TrimSuffix(database+"."+table, "."), err)
	}
	var tables []*Table
	for _, described := range d.tables {
		if len(described.Columns) > 0 { // a table with no columns was dropped between two of the queries
			tables = append(tables, described)
		}
	}
	slices.SortFunc(tables, func(a, b *Table) int { return strings.Compare(a.Name, b.Name) })
	return tables, nil
}

// describer holds the state of one call to Describe.
type describer struct {
	db              Querier
	database, table string
	// tables has the result so far, by name.
	tables  map[string]*Table
	mariadb bool
	// implicitPeriods has MariaDB's system-versioned tables that do not declare their period columns.
	implicitPeriods []*Table
}

func (d *describer) describe(ctx context.Context) error {
	if err := d.readTables(ctx); err != nil {
		return err
	}
	if err := d.readColumns(ctx); err != nil {
		return err
	}
	if err := d.readPrimaryKeys(ctx); err != nil {
		return err
	}
	d.addImplicitPeriodColumns()
	if d.mariadb {
		if err := d.markJSONColumns(ctx); err != nil {
			return err
		}
	}
	return d.repairLabels(ctx)
}

// querySchema runs a query on information_schema, limited to the tables that are being described.
// The query must end in "TABLE_SCHEMA = ?".
func (d *describer) querySchema(ctx context.Context, query, orderBy string, use func(*sqlrows.Result) error) error {
	args := []any{d.database}
	if d.table != "" {
		query += " AND TABLE_NAME = ?"
		args = append(args, d.table)
	}
	return sqlrows.Each(ctx, d.db, query+" "+orderBy, args, use)
}

func (d *describer) readTables(ctx context.Context) error {
	const query = `SELECT TABLE_SCHEMA, TABLE_NAME, TABLE_TYPE, VERSION() FROM information_schema.TABLES
		WHERE TABLE_TYPE NOT LIKE '%VIEW' AND TABLE_SCHEMA = ?`
	return d.querySchema(ctx, query, "", func(result *sqlrows.Result) error {
		table := &Table{Named: true}
		var tableType, version string
		if err := result.Scan(&table.Database, &table.Name, &tableType, &version); err != nil {
			return err
		}
		d.tables[table.Name] = table
		d.mariadb = strings.Contains(version, "MariaDB")
		if tableType == "SYSTEM VERSIONED" {
			d.implicitPeriods = append(d.implicitPeriods, table) // readColumns removes it if it declares the columns
		}
		return nil
	})
}

func (d *describer) readColumns(ctx context.Context) error {
	const query = `SELECT TABLE_NAME, COLUMN_NAME, DATA_TYPE, COLUMN_TYPE, CHARACTER_SET_NAME, CHARACTER_OCTET_LENGTH,
		NUMERIC_PRECISION, NUMERIC_SCALE, DATETIME_PRECISION, GENERATION_EXPRESSION, IS_NULLABLE = 'NO'
		FROM information_schema.COLUMNS WHERE TABLE_SCHEMA = ?`
	return d.querySchema(ctx, query, "ORDER BY ORDINAL_POSITION", func(result *sqlrows.Result) error {
		var tableName string
		var def columnDefinition
		err := result.Scan(&tableName, &def.name, &def.dataType, &def.columnType, &def.charset, &def.octetLength,
			&def.precision, &def.scale, &def.fractionDigits, &def.generationExpression, &def.notNull)
		if err != nil {
			return err
		}
		table := d.tables[tableName]
		if table == nil {
			return nil // it is a view, or was created after readTables ran
		}
		table.Columns = append(table.Columns, def.column())
		if def.generationExpression.String == "ROW START" {
			d.implicitPeriods = slices.DeleteFunc(d.implicitPeriods, func(other *Table) bool { return other == table })
		}
		return nil
	})
}

// readPrimaryKeys looks for the index named PRIMARY. COLUMN_KEY would not do, since it also says PRI for a UNIQUE NOT NULL index.
func (d *describer) readPrimaryKeys(ctx context.Context) error {
	const query = `SELECT TABLE_NAME, COLUMN_NAME FROM information_schema.STATISTICS
		WHERE INDEX_NAME = 'PRIMARY' AND TABLE_SCHEMA = ?`
	return d.querySchema(ctx, query, "ORDER BY SEQ_IN_INDEX", func(result *sqlrows.Result) error {
		var tableName, columnName string
		if err := result.Scan(&tableName, &columnName); err != nil {
			return err
		}
		table := d.tables[tableName]
		if table == nil {
			return nil
		}
		index := slices.IndexFunc(table.Columns, func(column Column) bool { return strings.EqualFold(column.Name, columnName) })
		if index >= 0 {
			table.PrimaryKey = append(table.PrimaryKey, index)
		}
		return nil
	})
}

// addImplicitPeriodColumns adds row_start and row_end to the system-versioned tables that do not declare them.
// MariaDB logs these columns and allows selecting them, but does not list them in information_schema.
func (d *describer) addImplicitPeriodColumns() {
	for _, table := range d.implicitPeriods {
		table.Columns = append(table.Columns,
			Column{Name: "row_start", Type: typeTimestamp, Meta: maxFractionDigits, SQLType: "timestamp", NotNull: true},
			Column{Name: "row_end", Type: typeTimestamp, Meta: maxFractionDigits, SQLType: "timestamp", NotNull: true, RowEnd: true})
		if len(table.PrimaryKey) > 0 {
			table.PrimaryKey = append(table.PrimaryKey, len(table.Columns)-1) // the server adds row_end to the key
		}
	}
}

// markJSONColumns finds MariaDB's JSON columns, which are text columns with a json_valid check. It reads SHOW CREATE TABLE,
// because information_schema.CHECK_CONSTRAINTS is empty for an account whose grants are on single tables.
func (d *describer) markJSONColumns(ctx context.Context) error {
	for _, table := range d.tables {
		candidates := table.columnsOfType(typeVarchar, typeBlob, typeVarcharCompressed, typeBlobCompressed)
		if len(candidates) == 0 {
			continue
		}
		err := sqlrows.EachText(ctx, d.db, "SHOW CREATE TABLE "+table.quotedName(), nil, func(cells []string) {
			createTable := cells[1]
			for _, column := range candidates {
				if column.Charset != binaryCharset && hasJSONCheck(createTable, column.Name) {
					column.SQLType = "json"
				}
			}
		})
		if err != nil && !isMissingOrDenied(err) {
			return fmt.Errorf("checks of %q: %w", table.Name, err)
		}
	}
	return nil
}

func hasJSONCheck(createTable, columnName string) bool {
	// The session's settings decide whether the name is in backticks, in double quotes or bare.
	spellings := []string{sqltext.QuoteName(columnName), `"` + strings.ReplaceAll(columnName, `"`, `""`) + `"`, columnName}
	return slices.ContainsFunc(spellings, func(name string) bool {
		return strings.Contains(createTable, " CHECK (json_valid("+name+"))")
	})
}

// isMissingOrDenied reports whether err is about a table or column that no longer exists, or that the account may not read.
// Describe returns such a table as information_schema lists it.
func isMissingOrDenied(err error) bool {
	const noSuchColumn, tableDenied, columnDenied, noSuchTable = 1054, 1142, 1143, 1146
	return hasErrorCode(err, noSuchColumn, tableDenied, columnDenied, noSuchTable)
}

// hasErrorCode reports whether err is an error from the server with one of the codes.
func hasErrorCode(err error, codes ...uint16) bool {
	serverErr, ok := errors.AsType[*mysql.MySQLError](err)
	return ok && slices.Contains(codes, serverErr.Number)
}
