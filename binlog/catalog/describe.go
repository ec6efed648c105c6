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
	"heaviside/internal/sqlrows"
	"heaviside/internal/sqltext"
)

// maxDescribedSingly is the number of tables up to which it is cheaper to describe each than their whole database.
const maxDescribedSingly = 3

// describer reads today's table definitions from information_schema, over one connection.
type describer struct {
	conn    *sql.Conn
	mariaDB bool
	// masksLabels says that the server shows "?" for each four-byte character in a label, as MySQL 5.7 and 8 do.
	// From the other servers, row.Describe gets every label as it is.
	masksLabels bool
	// trustLabels says that a label counts as certain even if it may be masked.
	trustLabels bool
	// declarations is [Config.Declarations].
	declarations bool
	// expected has the catalogue's definitions, if any. They can supply the labels that the server cannot show.
	expected map[schema.Name]*schema.Table
	// found collects the results. It may get other tables of the same databases too.
	found map[schema.Name]serverTable
}

func (c *Catalog) newDescriber(conn *sql.Conn) *describer {
	return &describer{
		conn:        conn,
		mariaDB:     c.server.MariaDB,
		masksLabels: !c.server.MariaDB && c.server.OlderThan(9, 0),
		trustLabels: c.trustServerLabels,
		found:       map[schema.Name]serverTable{},

		declarations: c.declarations,
	}
}

// foundAsExpected reports whether a table has both an expected and a found definition, and they are the same.
func (d *describer) foundAsExpected(name schema.Name) bool {
	expected, found := d.expected[name], d.found[name].definition
	return expected != nil && found != nil && difference(expected, found) == ""
}

// describe reads the tables' definitions, once any DDL on them that has been logged is also committed.
func (d *describer) describe(ctx context.Context, names []schema.Name) error {
	// MySQL logs DDL before it commits it. Until the commit, information_schema, which takes no lock,
	// shows the old definition.
	if !d.mariaDB {
		for _, name := range names {
			if _, _, err := d.showCreateTable(ctx, name); err != nil {
				return err
			}
		}
	}
	return d.describeWithoutLocks(ctx, names)
}

// describeWithoutLocks is like describe, but does not wait for DDL that is under way.
func (d *describer) describeWithoutLocks(ctx context.Context, names []schema.Name) error {
	// MySQL 8.0.30 and later run the part in the comment, which makes them show a generated invisible primary key.
	const settings = "SET sql_quote_show_create = ON /*!80030 , show_gipk_in_create_table_and_information_schema = ON */"
	if _, err := d.conn.ExecContext(ctx, settings); err != nil {
		return err
	}
	byDatabase := map[string][]schema.Name{}
	for _, name := range names {
		byDatabase[name.Database] = append(byDatabase[name.Database], name)
	}
	for database, scopes := range byDatabase {
		if len(scopes) > maxDescribedSingly {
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

// showCreateTable returns a table's CREATE TABLE, or "" if the table is unavailable. The query takes the table's
// metadata lock, so it also waits for any DDL on the table that is under way.
func (d *describer) showCreateTable(ctx context.Context, name schema.Name) (create string, denied bool, err error) {
	err = sqlrows.EachText(ctx, d.conn, "SHOW CREATE TABLE "+binlog.TableName(name).SQL(), nil, func(row []string) { create = row[1] })
	if err != nil && !isUnavailable(err) {
		return "", false, fmt.Errorf("table %q: %w", name, err)
	}
	return create, binlog.Denied(err), nil
}

// countColumns counts the columns in the output of SHOW CREATE TABLE. Unlike information_schema, that includes the
// columns on which the account has no privilege.
func countColumns(create string) int {
	_, body := sqltext.Fragment(create).Cut("(")
	count := 0
	for _, element := range body.Take().Inside().Items() {
		if !isConstraint(element) {
			count++
		}
	}
	return count
}

// isUnavailable reports whether an error says that a table is gone, cannot be opened or may not be read.
func isUnavailable(err error) bool {
	switch binlog.Code(err) {
	case gomysql.ER_NO_SUCH_TABLE, gomysql.ER_BAD_DB_ERROR, gomysql.ER_BAD_FIELD_ERROR, gomysql.ER_VIEW_INVALID,
		gomysql.ER_WRONG_MRG_TABLE, gomysql.ER_UNKNOWN_STORAGE_ENGINE, gomysql.ER_TABLESPACE_MISSING, gomysql.ER_TABLESPACE_DISCARDED:
		return true
	}
	return binlog.Denied(err)
}

// describeScope reads the definitions in a scope, which is one table or, with an empty Table, a whole database.
func (d *describer) describeScope(ctx context.Context, scope schema.Name) error {
	tables, err := row.Describe(ctx, d.conn, scope.Database, scope.Table)
	if err != nil || len(tables) == 0 {
		return err
	}
	options, err := d.readOptions(ctx, scope)
	if err != nil {
		return err
	}
	definitions := map[string]*schema.Table{}
	for _, table := range tables {
		definition := definitionOf(table, options.versioning[table.Name])
		definition.Charset = options.charset[table.Name]
		definitions[table.Name] = definition

		name := schema.Name{Database: scope.Database, Table: table.Name}
		certain, err := d.unmaskLabels(ctx, name, definition)
		if err != nil {
			return err
		}
		d.found[name] = serverTable{definition: definition, uncertainLabels: !certain && !d.trustLabels}
	}
	if err := d.addTraits(ctx, scope, definitions); err != nil {
		return err
	}
	return d.addIndexes(ctx, scope, definitions)
}

// queryScope runs a query on information_schema for the tables in a scope. The query must end in WHERE or AND.
func (d *describer) queryScope(ctx context.Context, scope schema.Name, query string, use func(row []string)) error {
	query += " TABLE_SCHEMA = ?"
	args := []any{scope.Database}
	if scope.Table != "" {
		query += " AND TABLE_NAME = ?"
		args = append(args, scope.Table)
	}
	return sqlrows.EachText(ctx, d.conn, query, args, use)
}

// tableOptions has the options of the tables in a scope, by the tables' names.
type tableOptions struct {
	charset    map[string]string
	versioning map[string]schema.Versioning
}

func (d *describer) readOptions(ctx context.Context, scope schema.Name) (tableOptions, error) {
	options := tableOptions{charset: map[string]string{}, versioning: map[string]schema.Versioning{}}
	const tablesQuery = "SELECT TABLE_NAME, TABLE_COLLATION, TABLE_TYPE FROM information_schema.TABLES WHERE"
	err := d.queryScope(ctx, scope, tablesQuery, func(row []string) {
		table, collation, tableType := row[0], row[1], row[2]
		options.charset[table] = collationCharset(collation)
		if tableType == "SYSTEM VERSIONED" {
			options.versioning[table] = schema.Implicit
		}
	})
	if err != nil || len(options.versioning) == 0 {
		return options, err
	}
	const explicitQuery = "SELECT TABLE_NAME FROM information_schema.COLUMNS WHERE GENERATION_EXPRESSION = 'ROW START' AND"
	err = d.queryScope(ctx, scope, explicitQuery, func(row []string) { options.versioning[row[0]] = schema.Explicit })
	return options, err
}

// addIndexes adds to the definitions the indexes that may have hidden columns: MariaDB's UNIQUE indexes, and
// MySQL's indexes on expressions.
func (d *describer) addIndexes(ctx context.Context, scope schema.Name, definitions map[string]*schema.Table) error {
	query := "SELECT TABLE_NAME, INDEX_NAME, COLUMN_NAME, INDEX_TYPE FROM information_schema.STATISTICS WHERE "
	if d.mariaDB {
		query += "NON_UNIQUE = 0 AND INDEX_NAME <> 'PRIMARY' AND"
	} else {
		query += "COLUMN_NAME IS NULL AND"
	}
	err := d.queryScope(ctx, scope, query, func(row []string) {
		table, indexName, column, indexType := row[0], row[1], row[2], row[3]
		if definitions[table] == nil {
			return
		}
		switch index := findOrAddIndex(definitions[table], indexName); {
		case column == "": // an expression
			index.Hidden++
		case indexType == "HASH":
			index.Hidden = 1
		default:
			index.Columns = append(index.Columns, column)
		}
	})
	for _, definition := range definitions {
		allowForHashColumns(definition.Indexes, definition.Columns)
	}
	return err
}

func findOrAddIndex(table *schema.Table, name string) *schema.Index {
	i := slices.IndexFunc(table.Indexes, func(index schema.Index) bool { return index.Name == name })
	if i < 0 {
		i = len(table.Indexes)
		table.Indexes = append(table.Indexes, schema.Index{Name: name})
	}
	return &table.Indexes[i]
}
