package catalog

import (
	"context"
	"database/sql"
	"fmt"
	"slices"

	gomysql "github.com/go-mysql-org/go-mysql/mysql"

	"heaviside/binlog"
	"heaviside/binlog/catalog/schema"
	"heaviside/binlog/row"
)

// systemDatabases are not captured ahead. The rare row there is looked up when it comes.
var systemDatabases = []string{"information_schema", "mysql", "performance_schema", "sys"}

// fewTables is how many tables are cheaper to describe one by one than with their database.
const fewTables = 3

// each calls use with every row of a query, as text with "" for NULL.
func each(ctx context.Context, q row.Querier, query string, args []any, use func(cells []string)) error {
	rows, err := q.QueryContext(ctx, query, args...)
	if err != nil {
		return err
	}
	defer rows.Close()
	names, err := rows.Columns()
	if err != nil {
		return err
	}
	raw, into, cells := make([]sql.RawBytes, len(names)), make([]any, len(names)), make([]string, len(names))
	for i := range raw {
		into[i] = &raw[i]
	}
	for rows.Next() {
		if err := rows.Scan(into...); err != nil {
			return err
		}
		for i := range raw {
			cells[i] = string(raw[i])
		}
		use(cells)
	}
	return rows.Err()
}

type describer struct {
	conn             *sql.Conn
	mariaDB, vouched bool
	// hidesLabels is true of MySQL 5.7 and 8. From the others, row.Describe gets every label as it is.
	hidesLabels bool
	// believed may have definitions that explain the labels which the server cannot show.
	believed map[schema.Name]*schema.Table
	found    map[schema.Name]answer
}

func (c *Catalog) newDescriber(conn *sql.Conn) *describer {
	return &describer{
		conn: conn, mariaDB: c.server.MariaDB, vouched: c.recaptured,
		hidesLabels: !c.server.MariaDB && c.server.OlderThan(9, 0), found: map[schema.Name]answer{},
	}
}

func (d *describer) describe(ctx context.Context, names []schema.Name) error {
	// MySQL logs DDL before it commits it, and until then information_schema,
	// which takes no lock, has the old definition.
	if !d.mariaDB {
		for _, name := range names {
			if _, _, err := d.awaitDDL(ctx, name); err != nil {
				return err
			}
		}
	}
	return d.describeUnlocked(ctx, names)
}

// describeUnlocked does not wait for DDL that is under way.
func (d *describer) describeUnlocked(ctx context.Context, names []schema.Name) error {
	// Only MySQL 8.0.30 and later run the part in the comment.
	const showKeys = "SET sql_quote_show_create = ON /*!80030 , show_gipk_in_create_table_and_information_schema = ON */"
	if _, err := d.conn.ExecContext(ctx, showKeys); err != nil {
		return err
	}
	byDatabase := map[string][]schema.Name{}
	for _, name := range names {
		byDatabase[name.Database] = append(byDatabase[name.Database], name)
	}
	for database, scopes := range byDatabase {
		if len(scopes) > fewTables {
			scopes = []schema.Name{{Database: database}}
		}
		for _, scope := range scopes {
			if err := d.describeScope(ctx, scope); err != nil {
				return err
			}
		}
	}
	return nil
}

// awaitDDL waits for a table's metadata lock, and returns its CREATE TABLE if it has one.
func (d *describer) awaitDDL(ctx context.Context, name schema.Name) (create string, denied bool, err error) {
	err = each(ctx, d.conn, "SHOW CREATE TABLE "+binlog.TableName(name).SQL(), nil, func(cells []string) { create = cells[1] })
	if err != nil && !unavailable(err) {
		return "", false, fmt.Errorf("table %q: %w", name, err)
	}
	return create, binlog.Denied(err), nil
}

// countColumns counts those of a CREATE TABLE. Unlike information_schema, it has
// the columns on which the account has no privilege.
func countColumns(create string) (n int) {
	_, body := sqlOf(create).cut("(")
	for _, element := range body.take().inside().list() {
		if !isConstraint(element) {
			n++
		}
	}
	return n
}

// unavailable reports whether an error says that a table is gone, cannot be opened or may not be read.
func unavailable(err error) bool {
	switch binlog.Code(err) {
	case gomysql.ER_NO_SUCH_TABLE, gomysql.ER_BAD_DB_ERROR, gomysql.ER_BAD_FIELD_ERROR, gomysql.ER_VIEW_INVALID,
		gomysql.ER_WRONG_MRG_TABLE, gomysql.ER_UNKNOWN_STORAGE_ENGINE, gomysql.ER_TABLESPACE_MISSING, gomysql.ER_TABLESPACE_DISCARDED:
		return true
	}
	return binlog.Denied(err)
}

// describeScope reads one table, or with no table's name a whole database.
func (d *describer) describeScope(ctx context.Context, scope schema.Name) error {
	tables, err := row.Describe(ctx, d.conn, scope.Database, scope.Table)
	if err != nil || len(tables) == 0 {
		return err
	}
	charsets, versioning, err := d.tableOptions(ctx, scope)
	if err != nil {
		return err
	}
	defs := map[string]*schema.Table{}
	for _, t := range tables {
		def := definitionOf(t, versioning[t.Name])
		def.Charset, defs[t.Name] = charsets[t.Name], def
		name := schema.Name{Database: scope.Database, Table: t.Name}
		sure, err := d.verifyLabels(ctx, name, def)
		if err != nil {
			return err
		}
		d.found[name] = answer{table: def, unsureLabels: !sure && !d.vouched}
	}
	return d.addIndexes(ctx, scope, defs)
}

// inScope runs a query on information_schema whose WHERE clause is left open.
func (d *describer) inScope(ctx context.Context, scope schema.Name, query string, use func(cells []string)) error {
	query, args := query+" TABLE_SCHEMA = ?", []any{scope.Database}
	if scope.Table != "" {
		query, args = query+" AND TABLE_NAME = ?", append(args, scope.Table)
	}
	return each(ctx, d.conn, query, args, use)
}

func (d *describer) tableOptions(ctx context.Context, scope schema.Name) (charsets map[string]string, versioning map[string]schema.Versioning, err error) {
	charsets, versioning = map[string]string{}, map[string]schema.Versioning{}
	err = d.inScope(ctx, scope, "SELECT TABLE_NAME, TABLE_COLLATION, TABLE_TYPE FROM information_schema.TABLES WHERE", func(cells []string) {
		charsets[cells[0]] = collationCharset(cells[1])
		if cells[2] == "SYSTEM VERSIONED" {
			versioning[cells[0]] = schema.Implicit
		}
	})
	if err == nil && len(versioning) > 0 {
		const query = "SELECT TABLE_NAME FROM information_schema.COLUMNS WHERE GENERATION_EXPRESSION = 'ROW START' AND"
		err = d.inScope(ctx, scope, query, func(cells []string) { versioning[cells[0]] = schema.Explicit })
	}
	return charsets, versioning, err
}

func (d *describer) addIndexes(ctx context.Context, scope schema.Name, defs map[string]*schema.Table) error {
	query := "SELECT TABLE_NAME, INDEX_NAME, COLUMN_NAME, INDEX_TYPE FROM information_schema.STATISTICS WHERE "
	if d.mariaDB {
		query += "NON_UNIQUE = 0 AND INDEX_NAME <> 'PRIMARY' AND"
	} else {
		query += "COLUMN_NAME IS NULL AND"
	}
	err := d.inScope(ctx, scope, query, func(cells []string) {
		def, name, column := defs[cells[0]], cells[1], cells[2]
		if def == nil {
			return
		}
		i := slices.IndexFunc(def.Indexes, func(index schema.Index) bool { return index.Name == name })
		if i < 0 {
			i, def.Indexes = len(def.Indexes), append(def.Indexes, schema.Index{Name: name})
		}
		switch index := &def.Indexes[i]; {
		case column == "":
			index.Hidden++
		case cells[3] == "HASH":
			index.Hidden = 1
		default:
			index.Columns = append(index.Columns, column)
		}
	})
	for _, def := range defs {
		for i := range def.Indexes {
			settleIndex(&def.Indexes[i], def.Columns)
		}
	}
	return err
}
