package catalog

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"heaviside/binlog"
	"heaviside/binlog/catalog/schema"
	"heaviside/internal/infoschema"
	"heaviside/internal/sqlrows"
)

// serverTable is what the server shows of a table today.
type serverTable struct {
	// definition is nil if the server shows no such table.
	definition *schema.Table
	// uncertainLabels says that a "?" in one of the definition's labels may stand for another character.
	uncertainLabels bool
	// denied says that the account may not see the table, or not all of its columns.
	denied bool
	// changedBy is a statement after the current point that changed the format of the table's rows, or "".
	// Only lookahead.backdate sets it.
	changedBy string
}

// isCertain reports whether the definition is known to hold at the current point.
func (t serverTable) isCertain() bool {
	return t.definition != nil && t.changedBy == "" && !t.uncertainLabels
}

// listDatabases returns an entry for every database, with all of its tables in OtherTables.
// It leaves out the system databases. Rows there are rare, and their tables are looked up when one comes.
func (c *Catalog) listDatabases(ctx context.Context) (map[string]*databaseEntry, error) {
	databases := map[string]*databaseEntry{}
	const databasesQuery = "SELECT SCHEMA_NAME, DEFAULT_CHARACTER_SET_NAME FROM information_schema.SCHEMATA"
	err := sqlrows.EachText(ctx, c.server.DB, databasesQuery, nil, func(row []string) {
		name, charset := row[0], row[1]
		if !infoschema.IsSystemSchema(name) {
			databases[name] = &databaseEntry{Charset: charset}
		}
	})
	if err != nil {
		return nil, fmt.Errorf("list the databases: %w", err)
	}

	tablesQuery := "SELECT TABLE_SCHEMA, TABLE_NAME, TABLE_TYPE FROM information_schema.TABLES WHERE TABLE_SCHEMA NOT IN ('" +
		strings.Join(infoschema.SystemSchemas, "', '") + "')"
	err = sqlrows.EachText(ctx, c.server.DB, tablesQuery, nil, func(row []string) {
		database, table, tableType := row[0], row[1], row[2]
		db := databases[database]
		if db == nil { // it was created between the two queries
			return
		}
		if strings.HasSuffix(tableType, "VIEW") {
			db.Views = append(db.Views, table)
		} else {
			db.OtherTables = append(db.OtherTables, table)
		}
	})
	if err != nil {
		return nil, fmt.Errorf("list the tables: %w", err)
	}
	for _, db := range databases {
		slices.Sort(db.OtherTables)
		slices.Sort(db.Views)
	}
	return databases, nil
}

// fetchDefinitions reads today's definitions. They reflect all DDL that was in the binlog before the call.
func (c *Catalog) fetchDefinitions(ctx context.Context, names ...schema.Name) (map[schema.Name]serverTable, error) {
	var found map[schema.Name]serverTable
	err := c.withDescriber(ctx, waitUntilUnlocked, func(d *describer) error {
		found = d.found
		if err := d.describe(ctx, names); err != nil || !c.declarations {
			return err
		}
		for _, name := range names {
			create, _, err := d.showCreateTable(ctx, name)
			if err != nil {
				return err
			}
			d.declare(name, create)
		}
		return nil
	})
	return found, err
}

// fetchDiffering reads today's definitions of some tables, and returns those that differ from the expected ones.
// A table whose expected definition is nil always differs. If any differs, end is a point in the binlog that comes
// after all DDL that the results reflect.
func (c *Catalog) fetchDiffering(
	ctx context.Context, expected map[schema.Name]*schema.Table, wait lockWait,
) (differing map[schema.Name]serverTable, end binlog.Point, err error) {
	differing = map[schema.Name]serverTable{}
	err = c.withDescriber(ctx, wait, func(d *describer) error {
		d.expected = expected
		if err := d.describe(ctx, slices.Collect(maps.Keys(expected))); err != nil {
			return err
		}
		for name := range expected {
			if d.foundAsExpected(name) {
				continue
			}
			// Some DDL shows in information_schema before it is logged, but it holds the table's lock until it is logged.
			create, denied, err := d.showCreateTable(ctx, name)
			if err != nil {
				return err
			}
			d.declare(name, create)
			today := d.found[name]
			hasDeniedColumns := today.definition != nil && countColumns(create) > len(today.definition.Columns)
			today.denied = denied || hasDeniedColumns
			differing[name] = today
		}
		if len(differing) == 0 {
			return nil
		}
		var err error
		end, err = c.server.Place(ctx, d.conn) // this also verifies that the connection is to the stream's server
		return err
	})
	return differing, end, err
}

// fetchTable reads today's definition of one table. All DDL that the result reflects is in the binlog before end.
func (c *Catalog) fetchTable(ctx context.Context, name schema.Name, wait lockWait) (today serverTable, end binlog.Point, err error) {
	found, end, err := c.fetchDiffering(ctx, map[schema.Name]*schema.Table{name: nil}, wait)
	return found[name], end, err
}

// fetchTableAt reads today's definition of a table, and looks ahead to find out whether it holds at the given point.
func (c *Catalog) fetchTableAt(ctx context.Context, name schema.Name, at binlog.Point, wait lockWait) (serverTable, error) {
	today, end, err := c.fetchTable(ctx, name, wait)
	if err == nil && !c.ahead.changes(name) {
		err = binlog.AwaitConnection(ctx, c.log, func() error { return c.readAheadFor(ctx, at, end, name) })
	}
	if err != nil {
		return serverTable{}, fmt.Errorf("find the definition of %q: %w", name, err)
	}
	return c.ahead.backdate(name, today), nil
}

// withDescriber calls use with a describer that has a connection to itself.
func (c *Catalog) withDescriber(ctx context.Context, wait lockWait, use func(*describer) error) error {
	if err := c.announceWait(ctx); err != nil {
		return err
	}
	conn, err := c.server.DB.Conn(ctx)
	if err == nil {
		defer conn.Close()
		err = withLockWait(ctx, conn, wait, func() error { return use(c.newDescriber(conn)) })
	}
	if err != nil {
		return fmt.Errorf("read table definitions: %w", err)
	}
	return nil
}
