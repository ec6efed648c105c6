package row

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/go-sql-driver/mysql"
)

// Querier runs a query. *sql.DB, *sql.Conn and *sql.Tx are Queriers.
type Querier interface {
	QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error)
}

// Describe reads today's shape of a table from information_schema, or of every
// table in the database if table is empty. Views are left out, and a table that
// does not exist gives no result and no error.
//
// The tables are Named and sorted by name. They have INVISIBLE columns but not
// Hidden ones. Type and Meta are as a TABLE_MAP has them; Type is 0 for a type
// that this package does not know. MySQL 8 shows a character beyond the BMP in
// a label as "?". A generated invisible key is missing if the server is set to
// hide it, unless q has run [SelectSession].
func Describe(ctx context.Context, q Querier, database, table string) ([]*Table, error) {
	d := describer{q: q, database: database, table: table, tables: map[string]*Table{}}
	steps := []func(context.Context) error{d.readTables, d.readColumns, d.readKeys, d.addPeriods, d.findJSON, d.repairLabels}
	for _, step := range steps {
		if err := step(ctx); err != nil {
			return nil, fmt.Errorf("describe %q: %w", strings.TrimSuffix(database+"."+table, "."), err)
		}
	}
	var tables []*Table
	for _, t := range d.tables {
		if len(t.Columns) > 0 { // else it was dropped between two queries
			tables = append(tables, t)
		}
	}
	slices.SortFunc(tables, func(a, b *Table) int { return strings.Compare(a.Name, b.Name) })
	return tables, nil
}

type describer struct {
	q               Querier
	database, table string
	tables          map[string]*Table
	mariadb         bool
	// implicitPeriod has MariaDB's system-versioned tables that do not declare
	// their period columns.
	implicitPeriod []*Table
}

// each scans every row of a query into dest, and calls visit.
func (d *describer) each(ctx context.Context, query string, args, dest []any, visit func()) error {
	rows, err := d.q.QueryContext(ctx, query, args...)
	if err != nil {
		return err
	}
	defer rows.Close()
	for rows.Next() {
		if err := rows.Scan(dest...); err != nil {
			return err
		}
		visit()
	}
	return rows.Err()
}

// eachInScope is each for a query whose WHERE clause ends in "schema = ?".
func (d *describer) eachInScope(ctx context.Context, query, order string, dest []any, visit func()) error {
	args := []any{d.database}
	if d.table != "" {
		query, args = query+" AND TABLE_NAME = ?", append(args, d.table)
	}
	return d.each(ctx, query+" "+order, args, dest, visit)
}

func (d *describer) readTables(ctx context.Context) error {
	const query = `SELECT TABLE_SCHEMA, TABLE_NAME, TABLE_TYPE, VERSION() FROM information_schema.TABLES
		WHERE TABLE_TYPE NOT LIKE '%VIEW' AND TABLE_SCHEMA = ?`
	var database, name, kind, version string
	return d.eachInScope(ctx, query, "", []any{&database, &name, &kind, &version}, func() {
		t := &Table{Database: database, Name: name, Named: true}
		d.tables[name], d.mariadb = t, strings.Contains(version, "MariaDB")
		if kind == "SYSTEM VERSIONED" {
			d.implicitPeriod = append(d.implicitPeriod, t)
		}
	})
}

func (d *describer) readColumns(ctx context.Context) error {
	const query = `SELECT TABLE_NAME, COLUMN_NAME, DATA_TYPE, COLUMN_TYPE, CHARACTER_SET_NAME, CHARACTER_OCTET_LENGTH,
		NUMERIC_PRECISION, NUMERIC_SCALE, DATETIME_PRECISION, GENERATION_EXPRESSION
		FROM information_schema.COLUMNS WHERE TABLE_SCHEMA = ?`
	var table string
	var generated sql.NullString
	var def definition
	dest := []any{
		&table, &def.name, &def.dataType, &def.columnType, &def.charset, &def.octets,
		&def.precision, &def.scale, &def.fraction, &generated,
	}
	return d.eachInScope(ctx, query, "ORDER BY ORDINAL_POSITION", dest, func() {
		if t := d.tables[table]; t != nil {
			column := def.column()
			column.RowEnd = generated.String == "ROW END"
			t.Columns = append(t.Columns, column)
			if generated.String == "ROW START" {
				d.implicitPeriod = slices.DeleteFunc(d.implicitPeriod, func(other *Table) bool { return other == t })
			}
		}
	})
}

// readKeys goes by the index's name, because COLUMN_KEY also says PRI for a
// UNIQUE NOT NULL index.
func (d *describer) readKeys(ctx context.Context) error {
	const query = `SELECT TABLE_NAME, COLUMN_NAME FROM information_schema.STATISTICS
		WHERE INDEX_NAME = 'PRIMARY' AND TABLE_SCHEMA = ?`
	var table, column string
	return d.eachInScope(ctx, query, "ORDER BY SEQ_IN_INDEX", []any{&table, &column}, func() {
		if t := d.tables[table]; t != nil {
			if i := slices.IndexFunc(t.Columns, func(c Column) bool { return strings.EqualFold(c.Name, column) }); i >= 0 {
				t.PrimaryKey = append(t.PrimaryKey, i)
			}
		}
	})
}

// addPeriods adds the columns that MariaDB logs, and lets one select, but does not list.
func (d *describer) addPeriods(context.Context) error {
	for _, t := range d.implicitPeriod {
		for _, name := range []string{"row_start", "row_end"} {
			t.Columns = append(t.Columns, Column{Name: name, Type: typeTimestamp, Meta: maxFraction, SQLType: "timestamp", RowEnd: name == "row_end"})
		}
		if len(t.PrimaryKey) > 0 {
			t.PrimaryKey = append(t.PrimaryKey, len(t.Columns)-1)
		}
	}
	return nil
}

// findJSON finds MariaDB's JSON columns, which are text with a json_valid check.
// CHECK_CONSTRAINTS would be empty for an account with grants on single tables.
func (d *describer) findJSON(ctx context.Context) error {
	if !d.mariadb {
		return nil
	}
	for _, t := range d.tables {
		texts := t.ofType(typeVarchar, typeBlob, typeVarcharCompressed, typeBlobCompressed)
		if len(texts) == 0 {
			continue
		}
		var name, create string
		err := d.each(ctx, "SHOW CREATE TABLE "+t.quotedName(), nil, []any{&name, &create}, func() {
			for _, c := range texts {
				if c.Charset != binaryCharset && hasJSONCheck(create, c.Name) {
					c.SQLType = "json"
				}
			}
		})
		if err != nil && !outOfReach(err) {
			return fmt.Errorf("checks of %q: %w", t.Name, err)
		}
	}
	return nil
}

func hasJSONCheck(create, column string) bool {
	// The session decides how the name is quoted.
	spellings := []string{quoteName(column), `"` + strings.ReplaceAll(column, `"`, `""`) + `"`, column}
	return slices.ContainsFunc(spellings, func(name string) bool {
		return strings.Contains(create, " CHECK (json_valid("+name+"))")
	})
}

func (t *Table) quotedName() string { return quoteName(t.Database) + "." + quoteName(t.Name) }

// outOfReach reports whether err is about a table that is gone or may not be read.
// Such a table stays as information_schema lists it.
func outOfReach(err error) bool {
	const noSuchColumn, tableDenied, columnDenied, noSuchTable = 1054, 1142, 1143, 1146
	e, ok := errors.AsType[*mysql.MySQLError](err)
	return ok && slices.Contains([]uint16{noSuchColumn, tableDenied, columnDenied, noSuchTable}, e.Number)
}
