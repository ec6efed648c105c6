package catalog

import (
	"context"
	"errors"
	"fmt"

	"heaviside/binlog"
	"heaviside/binlog/catalog/schema"
)

// ErrStoredSchema is wrapped in the error of a [Load] that cannot read its records. [Recapture] replaces them.
var ErrStoredSchema = errors.New("the catalogue cannot be loaded")

// Load restores a catalogue from the records that [Catalog.Dirty] returned up to the given point. With no records
// it is [Capture]. Tables that are captured now, and were not when the records were stored, are read from the server
// as Capture would read them.
func Load(ctx context.Context, cfg Config, at binlog.Point, records map[string][]byte) (*Catalog, error) {
	if len(records) == 0 {
		return Capture(ctx, cfg, at)
	}
	c := newCatalog(cfg)
	if err := c.decode(records); err != nil {
		return nil, &binlog.Error{Kind: binlog.Setup, Cause: fmt.Errorf("%w: %w", ErrStoredSchema, err)}
	}
	for name, entry := range c.tables {
		c.putTable(name, entry) // this stops storing the tables that are no longer followed
	}
	c.dropUnwantedDeclarations()
	if err := c.addMissingDeclarations(ctx, at); err != nil {
		return nil, err
	}
	if !c.header.Checked {
		if err := c.upgradeUnchecked(ctx, at); err != nil {
			return nil, err
		}
	}
	if !c.header.HasTraits {
		if err := c.upgradeTraits(ctx, at); err != nil {
			return nil, err
		}
	}
	if err := c.captureAddedTables(ctx, at); err != nil {
		return nil, err
	}
	return c, nil
}

// captureAddedTables captures the tables that the filter has gained since the catalogue was stored.
func (c *Catalog) captureAddedTables(ctx context.Context, at binlog.Point) error {
	var added []schema.Name
	for database, db := range c.databases {
		for _, table := range db.OtherTables {
			if c.captured(database, table) {
				added = append(added, schema.Name{Database: database, Table: table})
			}
		}
	}
	if len(added) == 0 {
		return nil
	}
	if err := c.captureTables(ctx, added); err != nil {
		return err
	}
	if _, err := c.laterDDL(ctx, at); err != nil {
		return err
	}
	for _, name := range added {
		c.invalidateAddedTable(name)
	}
	return nil
}

// upgradeUnchecked completes a catalogue that was stored by a release which trusted the parser and did not list views.
func (c *Catalog) upgradeUnchecked(ctx context.Context, at binlog.Point) error {
	databases, err := c.listDatabases(ctx)
	if err != nil {
		return err
	}
	for database, db := range databases {
		for _, view := range db.Views {
			// A stored table with the name of today's view may be real in a backlog. If it is not, DROP VIEW removes it.
			if name := (schema.Name{Database: database, Table: view}); !c.mayExist(name) {
				c.addView(name)
			}
		}
	}
	var known []schema.Name
	for name, entry := range c.tables {
		if entry.isKnown() {
			known = append(known, name)
		}
	}
	c.header.Checked = true
	c.dirty[headerName] = true
	_, err = c.check(ctx, checkRequest{tables: known, at: at})
	return err
}
