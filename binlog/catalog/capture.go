package catalog

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"heaviside/binlog"
	"heaviside/binlog/catalog/schema"
)

// Capture reads the catalogue from the server, as of a place in the binlog that
// may be far back. A table whose rows DDL has changed since then is unknown
// until the stream creates it or passes the last such statement.
func Capture(ctx context.Context, cfg Config, at binlog.Point) (*Catalog, error) {
	c := newCatalog(cfg)
	if err := c.captureAll(ctx, at); err != nil {
		return nil, err
	}
	return c, nil
}

// Recapture is [Capture] for an operator who vouches for today's definitions.
// Until the stream reaches the present end of the binlog, they stand in for
// unknown tables, and are still checked against each TABLE_MAP.
//
// old is the stored records, which must be those of the same place, or nil. They
// serve for tables that have changed since, and what cannot be read is dropped.
func Recapture(ctx context.Context, cfg Config, at binlog.Point, old map[string][]byte) (*Catalog, error) {
	c, before := newCatalog(cfg), newCatalog(cfg)
	c.recaptured = true
	if err := c.captureAll(ctx, at); err != nil {
		return nil, err
	}
	if err := before.decode(old); err != nil {
		c.log.Warn("dropping the stored schema", "err", err)
	} else if len(old) > 0 {
		c.inherit(before)
	}
	c.Vouched = len(c.ahead.statements)
	for key := range old {
		c.dirty[nameOfKey(key)] = true
	}
	return c, nil
}

// inherit takes from an older catalogue of the same place what the server can no longer tell.
func (c *Catalog) inherit(before *Catalog) {
	c.header.SchemaID, c.Temporary = before.header.SchemaID+1, before.Temporary
	for name, db := range c.databases {
		if old := before.databases[name]; db.Charset == "" && old != nil {
			c.putDatabase(name, &database{Charset: old.Charset, Others: db.Others, Views: db.Views, Unlisted: db.Unlisted})
		}
	}
	for name, e := range before.tables {
		if e.Table != nil && c.tables[name].definition() == nil && c.mayExist(name) {
			c.put(name, e)
		}
	}
	for name, e := range c.tables {
		if e.Table == nil && e.Statement != "" && !before.mayExist(name) {
			c.put(name, nil)
		}
	}
}

// ErrStoredSchema is in the error of a [Load] that cannot read its records. [Recapture] replaces them.
var ErrStoredSchema = errors.New("the catalogue cannot be loaded")

// Load returns the catalogue that was stored, record by record, from
// [Catalog.Dirty] with the position at. Tables that the filter now captures, and
// did not then, are read from the server as [Capture] would.
func Load(ctx context.Context, cfg Config, at binlog.Point, records map[string][]byte) (*Catalog, error) {
	if len(records) == 0 {
		return Capture(ctx, cfg, at)
	}
	c := newCatalog(cfg)
	if err := c.decode(records); err != nil {
		return nil, &binlog.Error{Kind: binlog.Setup, Cause: fmt.Errorf("%w: %w", ErrStoredSchema, err)}
	}
	for name, e := range c.tables {
		c.put(name, e) // drops those that the filter no longer captures
	}
	if !c.Checked {
		if err := c.checkAll(ctx, at); err != nil {
			return nil, err
		}
	}
	var added []schema.Name
	for database, db := range c.databases {
		for _, table := range db.Others {
			if c.captured(database, table) {
				added = append(added, schema.Name{Database: database, Table: table})
			}
		}
	}
	if len(added) == 0 {
		return c, nil
	}
	if err := c.captureTables(ctx, added); err != nil {
		return nil, err
	}
	if _, err := c.lookAhead(ctx, at); err != nil {
		return nil, err
	}
	for _, name := range added {
		c.discount(name)
	}
	return c, nil
}

// checkAll checks a catalogue whose writer trusted the parser and knew of no views.
func (c *Catalog) checkAll(ctx context.Context, at binlog.Point) error {
	databases, err := c.listDatabases(ctx)
	if err != nil {
		return err
	}
	for database, db := range databases {
		for _, view := range db.Views {
			// A table of that name may be real in a backlog. If it is not, DROP VIEW removes it.
			if name := (schema.Name{Database: database, Table: view}); !c.mayExist(name) {
				c.listView(name, true)
			}
		}
	}
	var known []schema.Name
	for name, e := range c.tables {
		if e.Table != nil {
			known = append(known, name)
		}
	}
	c.Checked, c.dirty[schema.Name{}] = true, true
	_, err = c.check(ctx, known, at, false)
	return err
}

func (c *Catalog) captureAll(ctx context.Context, at binlog.Point) error {
	c.Checked, c.dirty[schema.Name{}] = true, true
	databases, err := c.listDatabases(ctx)
	if err != nil {
		return err
	}
	var followed []schema.Name
	for name, db := range databases {
		db.Others = slices.DeleteFunc(db.Others, func(table string) bool {
			n := schema.Name{Database: name, Table: table}
			if !c.isFollowed(n) {
				return false
			}
			followed = append(followed, n)
			return true
		})
		c.putDatabase(name, db)
	}
	if err := c.captureTables(ctx, followed); err != nil {
		return err
	}
	later, err := c.lookAhead(ctx, at)
	if err != nil {
		return err
	}
	for _, s := range later {
		for _, e := range s.effects {
			c.discountEffect(e)
		}
	}
	return nil
}

// captureTables records today's definitions.
func (c *Catalog) captureTables(ctx context.Context, names []schema.Name) error {
	found, err := c.describe(ctx, names...)
	if err != nil {
		return err
	}
	for _, name := range names {
		switch a := found[name]; {
		case a.table == nil:
			c.put(name, unknown("the server did not show it", ""))
		case a.unsureLabels:
			c.put(name, unknown("the server shows ? in an ENUM or SET label, as it does for any character of four bytes", ""))
		default:
			c.put(name, &entry{Table: a.table})
		}
	}
	return nil
}

// discount takes out of one table's entry what later statements may have put there.
func (c *Catalog) discount(name schema.Name) {
	for _, e := range slices.Concat(c.ahead.byName[name], c.ahead.byName[schema.Name{Database: name.Database}]) {
		if e.touches(name) {
			c.discountTable(name, e)
		}
	}
}

// discountEffect does the same for all that one step touches, which includes
// what existed at the stream's place and does not today.
func (c *Catalog) discountEffect(e effect) {
	switch {
	case e.name.Table == "" && e.charset:
		db := c.database(e.name.Database)
		db.Charset, db.Unlisted = "", db.Unlisted || e.rows
		c.putDatabase(e.name.Database, &db)
		if e.rows {
			for _, name := range c.tablesIn(e.name.Database) {
				c.discountTable(name, e)
			}
		}
	case e.verb == createView:
		c.listView(e.name, false)
	case e.name.Table == "", e.verb == obscureTable && e.conditional && c.tables[e.name] == nil:
	default:
		c.discountTable(e.name, e)
		if e.newName != e.name {
			c.discountTable(e.newName, e)
		}
	}
}

func (c *Catalog) discountTable(name schema.Name, e effect) {
	switch current := c.tables[name]; {
	case current != nil && current.Statement != "": // the first statement is the one to name
	case e.rows:
		c.put(name, unknown("it was changed between the starting position and the capture of the schema", e.sql))
	case current.definition() != nil:
		c.put(name, &entry{Table: beforeEffect(current.Table, e)})
	}
}
