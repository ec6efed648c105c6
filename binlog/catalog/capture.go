package catalog

import (
	"context"
	"slices"

	"heaviside/binlog"
	"heaviside/binlog/catalog/schema"
	"heaviside/internal/sqltext"
)

// Capture reads the catalogue from the server, as of a point in the binlog that may be far back. If DDL has changed
// the format of a table's rows since that point, the table is unknown until the stream creates it or passes the last
// such statement.
func Capture(ctx context.Context, cfg Config, at binlog.Point) (*Catalog, error) {
	c := newCatalog(cfg)
	if err := c.captureAll(ctx, at); err != nil {
		return nil, err
	}
	return c, nil
}

// Recapture is like [Capture], for an operator who has decided that today's definitions also hold for the backlog.
// Until the stream reaches the present end of the binlog, they stand in for those of unknown tables. They are still
// checked against each TABLE_MAP.
//
// old is the stored records, which must be those of the same point, or nil. They supply the definitions of tables
// that have changed since. If they cannot be read, they are dropped.
func Recapture(ctx context.Context, cfg Config, at binlog.Point, old map[string][]byte) (*Catalog, error) {
	c := newCatalog(cfg)
	c.trustServerLabels = true
	if err := c.captureAll(ctx, at); err != nil {
		return nil, err
	}
	stored := newCatalog(cfg)
	if err := stored.decode(old); err != nil {
		c.log.Warn("dropping the stored schema", "err", err)
	} else if len(old) > 0 {
		stored.dropUnwantedDeclarations()
		c.inherit(stored)
	}
	if err := c.addMissingDeclarations(ctx, at); err != nil {
		return nil, err
	}
	c.header.RecaptureWindow = len(c.ahead.statements)
	for key := range old { // every old record is either rewritten or removed
		c.dirty[nameOfKey(key)] = true
	}
	return c, nil
}

// inherit takes what the server can no longer show from a stored catalogue of the same point.
func (c *Catalog) inherit(stored *Catalog) {
	c.header.SchemaID = stored.header.SchemaID + 1
	c.header.Temporary = stored.header.Temporary
	c.inheritCharsets(stored)
	for name, old := range stored.tables {
		if old.isKnown() && !c.tables[name].isKnown() && c.mayExist(name) {
			c.putTable(name, old)
		}
	}
	// The capture took every table that later DDL names to be unknown. Some of those did not exist yet.
	for name, entry := range c.tables {
		if !entry.isKnown() && entry.Statement != "" && !stored.mayExist(name) {
			c.removeTable(name)
		}
	}
}

// inheritCharsets takes the databases' default character sets that are not known from another catalogue of the same point.
func (c *Catalog) inheritCharsets(other *Catalog) {
	for name, db := range c.databases {
		if old := other.databases[name]; db.Charset == "" && old != nil {
			withCharset := *db
			withCharset.Charset = old.Charset
			c.putDatabase(name, &withCharset)
		}
	}
}

// captureAll records today's schema, and then withdraws whatever the DDL since the given point may have changed.
func (c *Catalog) captureAll(ctx context.Context, at binlog.Point) error {
	c.header.Checked = true
	c.header.HasTraits = true
	c.dirty[headerName] = true
	databases, err := c.listDatabases(ctx)
	if err != nil {
		return err
	}
	var followed []schema.Name
	for database, db := range databases {
		var others []string
		for _, table := range db.OtherTables {
			if name := (schema.Name{Database: database, Table: table}); c.isFollowed(name) {
				followed = append(followed, name)
			} else {
				others = append(others, table)
			}
		}
		db.OtherTables = others
		c.putDatabase(database, db)
	}
	if err := c.captureTables(ctx, followed); err != nil {
		return err
	}

	later, err := c.laterDDL(ctx, at)
	if err != nil {
		return err
	}
	for _, statement := range later {
		for _, effect := range statement.effects {
			c.invalidate(effect)
		}
	}
	return nil
}

// captureTables records today's definitions of some tables.
func (c *Catalog) captureTables(ctx context.Context, names []schema.Name) error {
	found, err := c.fetchDefinitions(ctx, names...)
	if err != nil {
		return err
	}
	for _, name := range names {
		switch today := found[name]; {
		case today.definition == nil:
			c.putTable(name, unknownTable("the server did not show it", ""))
		case today.uncertainLabels:
			c.putTable(name, unknownTable(maskedLabelCause, ""))
		default:
			c.putTable(name, &tableEntry{Definition: today.definition})
		}
	}
	return nil
}

// invalidate withdraws from a freshly captured catalogue all that one later step may have changed. That includes
// tables and databases which existed at the current point and do not exist today.
func (c *Catalog) invalidate(later effect) {
	if later.name.Table == "" {
		c.invalidateDatabase(later)
		return
	}
	if later.verb == sqltext.CreateView {
		c.removeView(later.name)
		return
	}
	mayNotBeTable := later.verb == sqltext.UnknownChange && later.conditional
	if mayNotBeTable && c.tables[later.name] == nil {
		return
	}
	for _, name := range later.names() {
		c.invalidateTable(name, later)
	}
}

func (c *Catalog) invalidateDatabase(later effect) {
	if !later.setsCharset {
		return
	}
	name := later.name.Database
	dropped := later.changesFormat
	db := c.database(name)
	db.Charset = ""
	db.Unlisted = db.Unlisted || dropped
	c.putDatabase(name, &db)
	if dropped {
		for _, table := range c.tablesIn(name) {
			c.invalidateTable(table, later)
		}
	}
}

// invalidateAddedTable withdraws from one freshly captured table all that any later step may have changed.
func (c *Catalog) invalidateAddedTable(name schema.Name) {
	for _, later := range slices.Concat(c.ahead.byName[name], c.ahead.byName[schema.Name{Database: name.Database}]) {
		if later.touches(name) {
			c.invalidateTable(name, later)
		}
	}
}

func (c *Catalog) invalidateTable(name schema.Name, later effect) {
	entry := c.tables[name]
	if entry != nil && entry.Statement != "" {
		return // it is unknown already, and an error should name the first statement that made it so
	}
	if later.changesFormat {
		c.putTable(name, unknownTable("it was changed between the starting position and the capture of the schema", later.sql))
	} else if entry.isKnown() {
		c.putTable(name, &tableEntry{Definition: later.definitionBefore(entry.Definition)})
	}
}
