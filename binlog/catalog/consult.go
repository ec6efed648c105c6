package catalog

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"heaviside/binlog"
	"heaviside/binlog/catalog/schema"
)

// listDatabases returns every database with all of its tables as others.
func (c *Catalog) listDatabases(ctx context.Context) (map[string]*database, error) {
	databases := map[string]*database{}
	err := each(ctx, c.server.DB, "SELECT SCHEMA_NAME, DEFAULT_CHARACTER_SET_NAME FROM information_schema.SCHEMATA", nil, func(cells []string) {
		if !slices.Contains(systemDatabases, cells[0]) {
			databases[cells[0]] = &database{Charset: cells[1]}
		}
	})
	if err != nil {
		return nil, fmt.Errorf("list the databases: %w", err)
	}
	query := "SELECT TABLE_SCHEMA, TABLE_NAME, TABLE_TYPE FROM information_schema.TABLES WHERE TABLE_SCHEMA NOT IN ('" +
		strings.Join(systemDatabases, "', '") + "')"
	err = each(ctx, c.server.DB, query, nil, func(cells []string) {
		switch db := databases[cells[0]]; {
		case db == nil:
		case strings.HasSuffix(cells[2], "VIEW"):
			db.Views = append(db.Views, cells[1])
		default:
			db.Others = append(db.Others, cells[1])
		}
	})
	if err != nil {
		return nil, fmt.Errorf("list the tables: %w", err)
	}
	for _, db := range databases {
		slices.Sort(db.Others)
		slices.Sort(db.Views)
	}
	return databases, nil
}

// describe reads today's definitions. They reflect all DDL that was in the binlog before the call.
func (c *Catalog) describe(ctx context.Context, names ...schema.Name) (found map[schema.Name]answer, err error) {
	err = c.withDescriber(ctx, untilUnlocked, func(d *describer) error {
		found = d.found
		return d.describe(ctx, names)
	})
	return found, err
}

// consult is describe for the tables whose definition is not the believed one,
// which may be nil. All DDL that the answers reflect is in the binlog before end.
func (c *Catalog) consult(ctx context.Context, believed map[schema.Name]*schema.Table, wait patience) (differing map[schema.Name]answer, end binlog.Point, err error) {
	differing = map[schema.Name]answer{}
	err = c.withDescriber(ctx, wait, func(d *describer) (err error) {
		d.believed = believed
		if err := d.describe(ctx, slices.Collect(maps.Keys(believed))); err != nil {
			return err
		}
		for name, table := range believed {
			a := d.found[name]
			if table != nil && a.table != nil && difference(table, a.table) == "" {
				continue
			}
			// Some DDL shows before it is logged, but it holds its lock until then.
			create, denied, err := d.awaitDDL(ctx, name)
			if err != nil {
				return err
			}
			a.denied = denied || a.table != nil && countColumns(create) > len(a.table.Columns)
			differing[name] = a
		}
		if len(differing) > 0 {
			end, err = c.server.Place(ctx, d.conn) // which also tells that this is the stream's server
		}
		return err
	})
	return differing, end, err
}

func (c *Catalog) withDescriber(ctx context.Context, wait patience, use func(*describer) error) error {
	if err := c.announceWait(ctx); err != nil {
		return err
	}
	conn, err := c.server.DB.Conn(ctx)
	if err == nil {
		defer conn.Close()
		err = c.newDescriber(conn).run(ctx, wait, use)
	}
	if err != nil {
		return fmt.Errorf("read table definitions: %w", err)
	}
	return nil
}
