package catalog

import (
	"context"
	"fmt"

	"heaviside/binlog"
	"heaviside/binlog/catalog/schema"
	"heaviside/binlog/row"
)

// Complete fills in the names, labels and primary key of a table from a TABLE_MAP, and marks it as Named. It first
// checks that the TABLE_MAP fits the table's definition at this point in the binlog. It returns an [*Error] if no
// definition is certain. Any other error is transient.
//
// A table that is Named already, because the server logs full metadata, gains only RowEnd and the SQLType of MariaDB's
// JSON, UUID and INET columns, and loses a key that is not a PRIMARY KEY. For such a table Complete fails only if
// BeforeWait does, or if the table may be system-versioned and the server does not show whether it was.
//
// With [Config.Declarations], every table also gains its declarations. For those, even a Named one may need the server.
//
// A statement can change names and leave the TABLE_MAP as it was, so the result holds only until the next [Catalog.Apply].
func (c *Catalog) Complete(ctx context.Context, logged *row.Table, at binlog.Point) error {
	name := c.foldCase(schema.Name{Database: logged.Database, Table: logged.Name})
	if entry := c.tables[name]; entry != nil && entry.CheckPending && !logged.Named {
		if _, err := c.check(ctx, checkRequest{tables: []schema.Name{name}, at: at}); err != nil {
			return err
		}
	}

	entry := c.lookUp(name)
	if entry == nil {
		entry = unknownTable("it is not in the catalogue", "")
	}
	if entry.isKnown() {
		mismatch := c.findMismatch(logged, entry.Definition)
		if mismatch == nil {
			c.fill(logged, entry.Definition)
			return nil
		}
		if !logged.Named && c.fits(logged, entry.Superseded) {
			c.fill(logged, entry.Superseded)
			return nil
		}
		entry = unknownTable(mismatch.Error()+", as after DDL that was not logged", "")
	}

	if !logged.Named {
		return c.completeUnknown(ctx, name, entry, logged, at)
	}
	if err := c.learnFromFullMetadata(ctx, name, logged, at); err != nil || !c.declarations {
		return err
	}
	c.fillDeclarations(logged, c.knownDefinition(name))
	return nil
}

// completeUnknown completes a TABLE_MAP from the server, for a table whose entry says why it is unknown.
func (c *Catalog) completeUnknown(ctx context.Context, name schema.Name, entry *tableEntry, logged *row.Table, at binlog.Point) error {
	today, err := c.fetchTableAt(ctx, name, at, waitUntilUnlocked)
	if err != nil {
		return err
	}
	if today.isCertain() && c.fits(logged, today.definition) {
		c.putTable(name, &tableEntry{Definition: today.definition})
		c.fill(logged, today.definition)
		return nil
	}

	// Only an estimate is left. After a Recapture it is used. Otherwise it shows whether a Recapture would help.
	estimate, err := c.reconstruct(ctx, name, at)
	if err != nil {
		return fmt.Errorf("find the definition of %q: %w", name, err)
	}
	estimateFits := c.fits(logged, estimate)
	if estimateFits && c.header.RecaptureWindow > 0 {
		c.log.Warn("reading rows with today's definition of their table, since the schema was recaptured",
			"table", name.String(), "cause", entry.Cause)
		c.putTable(name, entry) // the table stays unknown, so that no later statement builds on the estimate
		c.fill(logged, estimate)
		return nil
	}

	failure := &Error{Table: name, Cause: entry.Cause, Statement: c.quotable(entry.Statement)}
	if later := c.quotable(today.changedBy); later != "" && later != failure.Statement {
		failure.Cause += fmt.Sprintf(", and the server's definition cannot be used because of the later statement %q", later)
	}
	switch {
	case estimateFits:
		failure.Remedy = RemedyRecapture
	case today.denied:
		failure.Remedy = RemedyGrant
	default:
		failure.Remedy = RemedyExclude
	}
	return failure
}

// learnFromFullMetadata records the definition that a Named TABLE_MAP shows, in case later rows lack full metadata.
func (c *Catalog) learnFromFullMetadata(ctx context.Context, name schema.Name, logged *row.Table, at binlog.Point) error {
	if !c.server.MariaDB {
		return c.putLearnt(ctx, name, definitionOf(logged, unversioned), at)
	}

	// MariaDB's full metadata does not say which columns are JSON, UUID or INET, or whether the table is system-versioned.
	estimate, err := c.reconstruct(ctx, name, at)
	if err != nil {
		if isFromBeforeWait(err) || c.declarations || mayBeVersioned(definitionOf(logged, unversioned)) {
			return err
		}
		c.log.Warn("cannot look up a table; its JSON, UUID and INET columns are sent as plain text and bytes",
			"table", name.String(), "err", err)
		c.putTable(name, unknownTable("the server could not be asked for it", ""))
		return nil
	}
	if !c.fits(logged, estimate) {
		return c.learnVersioning(ctx, name, logged, at)
	}
	fillTableMap(logged, estimate)
	return c.putLearnt(ctx, name, definitionOf(logged, estimate.Versioning), at)
}
