package catalog

import (
	"context"
	"fmt"

	"heaviside/binlog"
	"heaviside/binlog/catalog/schema"
)

// Apply moves the catalogue past a statement. It must be given every statement
// that is not a row write, in binlog order. It returns the changes to databases,
// and to tables that are captured under their old or new name.
//
// An error is a passing fault, such as a lost connection, and leaves the
// catalogue as it was. What a statement says is never an error.
func (c *Catalog) Apply(ctx context.Context, s binlog.Statement) ([]Change, error) {
	steps := c.steps(s)
	if len(steps) == 0 {
		return nil, nil
	}
	c.ahead.pass(s)
	var changes []Change
	err := c.atomically(ctx, func() (err error) {
		changes, err = c.applySteps(ctx, s, steps)
		return err
	})
	if err != nil {
		c.ahead = lookahead{}
		return nil, err
	}
	if len(changes) > 0 {
		c.header.SchemaID++
	}
	if len(changes) > 0 || c.Vouched > 0 {
		c.Vouched = max(c.Vouched-1, 0)
		c.dirty[schema.Name{}] = true
	}
	return changes, nil
}

func (c *Catalog) applySteps(ctx context.Context, s binlog.Statement, steps []step) (changes []Change, err error) {
	for _, st := range steps {
		if c.applyToTemporary(st, s) {
			continue
		}
		var change *Change
		switch st.verb {
		case createDatabase, alterDatabase, dropDatabase:
			change = c.applyToDatabase(st)
		case createTable:
			change, err = c.create(ctx, st, s)
		case alterTable:
			change, err = c.alter(ctx, st, s)
		case dropTable:
			change = c.drop(st)
		case createView, dropView:
			c.applyToView(st, s.SQL)
		case obscureTable:
			if !st.conditional || c.lookUp(st.name) != nil {
				c.put(st.name, unknown("it is named in a statement that cannot be followed", s.SQL))
			}
		}
		if err != nil {
			return nil, err
		}
		if change != nil && !st.quiet && (st.name.Table == "" || c.isCaptured(st.name) || c.isCaptured(st.newName)) {
			change.Name, change.NewName = st.name, st.newName
			changes = append(changes, *change)
		}
	}
	// The server can only show the outcome of the whole statement.
	return changes, c.checkAfter(ctx, s, steps, changes)
}

func (c *Catalog) applyToDatabase(st step) *Change {
	name := st.name.Database
	exists := c.databases[name] != nil
	switch {
	case st.verb == createDatabase && (!st.conditional || !exists):
		c.resetDatabase(name, &database{Charset: st.charset})
		return &Change{Kind: schema.DatabaseCreate, Charset: st.charset}
	case st.verb == alterDatabase:
		if db := c.database(name); st.charset != "" {
			db.Charset = st.charset
			c.putDatabase(name, &db)
		}
		return &Change{Kind: schema.DatabaseAlter, Charset: st.charset}
	case st.verb == dropDatabase && (exists || !st.conditional):
		c.resetDatabase(name, nil)
		return &Change{Kind: schema.DatabaseDrop}
	}
	return nil
}

// resetDatabase replaces a database with an empty one, or with none.
func (c *Catalog) resetDatabase(name string, db *database) {
	c.putDatabase(name, db)
	for _, table := range c.tablesIn(name) {
		c.put(table, nil)
	}
}

func (c *Catalog) create(ctx context.Context, st step, s binlog.Statement) (*Change, error) {
	sql := s.SQL
	if st.conditional && c.isView(st.name) {
		return nil, nil
	}
	if st.conditional && c.mayExist(st.name) {
		// MariaDB leaves an idle one out of the binlog, so there the catalogue may be
		// mistaken: a CREATE OR REPLACE that fails drops the table and is logged.
		if c.lookUp(st.name) == nil || c.server.MariaDB {
			c.put(st.name, unknown("it may or may not have existed before a CREATE TABLE IF NOT EXISTS", sql))
		}
		return nil, nil
	}
	e, err := c.created(ctx, st, s)
	if err != nil {
		return nil, err
	}
	c.put(st.name, e)
	return &Change{Kind: schema.TableCreate, New: e.Table}, nil
}

// copyOf returns the entry for a table that is made like another, or renamed from it.
func (c *Catalog) copyOf(source schema.Name, sql string) *entry {
	e := c.lookUp(source)
	if e == nil {
		return unknown(fmt.Sprintf("it was made from %q, whose definition was not followed", source), sql)
	}
	clone := *e
	clone.Superseded = nil
	clone.Shadow = c.tables[source] != nil
	return &clone
}

func (c *Catalog) alter(ctx context.Context, st step, s binlog.Statement) (_ *Change, err error) {
	sql := s.SQL
	if c.isView(st.name) && len(st.body) == 0 {
		c.listView(st.name, false)
		c.listView(st.newName, true)
		return nil, nil
	}
	if st.conditional && !c.mayExist(st.name) {
		return nil, nil
	}
	e := c.lookUp(st.name)
	if e == nil && !c.mayExist(st.name) && len(st.body) == 0 && st.name != st.newName {
		return nil, nil // a temporary table is renamed, or a view that the account cannot see
	}
	if st.name != st.newName {
		e = c.copyOf(st.name, sql)
		c.put(st.name, nil)
	} else if e == nil {
		e = unknown("it was not followed before this statement", sql)
	}
	old := e.Table
	if old != nil && len(st.body) > 0 && !st.onlySwitchesKeys() {
		if e, err = c.edited(ctx, e, st, s); err != nil {
			return nil, err
		}
	}
	c.put(st.newName, e)
	return &Change{Kind: schema.TableAlter, Old: old, New: e.Table}, nil
}

func (c *Catalog) drop(st step) *Change {
	if st.conditional && !c.mayExist(st.name) {
		return nil
	}
	old := c.lookUp(st.name).definition()
	c.put(st.name, nil)
	return &Change{Kind: schema.TableDrop, Old: old}
}
