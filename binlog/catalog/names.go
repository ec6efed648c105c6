package catalog

import (
	"slices"

	"heaviside/binlog"
	"heaviside/binlog/catalog/schema"
)

// Views and temporary tables take their names from the same stock as tables,
// so a statement that names a table may do nothing, or nothing to that table.

// maxTemporary bounds the temporary tables that are remembered. A server that crashes logs no DROP for them.
const maxTemporary = 256

// temporary is a temporary table whose statements are logged, as they are
// outside binlog_format=ROW. In its session it hides a table of the same name.
type temporary struct {
	Thread   uint32 `json:"thread"`
	Database string `json:"database"`
	Table    string `json:"table"`
}

func (c *Catalog) isTemporary(thread uint32, n schema.Name) bool {
	return slices.Contains(c.Temporary, temporary{thread, n.Database, n.Table})
}

// applyToTemporary reports whether a step is about a temporary table, and follows it if so.
func (c *Catalog) applyToTemporary(st step, s binlog.Statement) bool {
	// MariaDB does not flag RENAME TABLE.
	altered := st.verb == alterTable && (s.ThreadSpecific || len(st.body) == 0) && c.isTemporary(s.ThreadID, st.name)
	if !altered && st.verb != createTemporary && st.verb != dropTemporary {
		return false
	}
	before := c.Temporary
	c.undo = append(c.undo, func() { c.Temporary = before })
	c.Temporary = slices.DeleteFunc(slices.Clone(before), func(t temporary) bool {
		return t == temporary{s.ThreadID, st.name.Database, st.name.Table}
	})
	if st.verb != dropTemporary {
		kept := c.Temporary[max(len(c.Temporary)+1-maxTemporary, 0):]
		c.Temporary = append(slices.Clip(kept), temporary{s.ThreadID, st.newName.Database, st.newName.Table})
	}
	if !slices.Equal(before, c.Temporary) {
		c.dirty[schema.Name{}] = true
	}
	return true
}

func (c *Catalog) isView(n schema.Name) bool {
	_, listed := slices.BinarySearch(c.database(n.Database).Views, n.Table)
	return listed
}

// listView adds a name to its database's views, or removes it.
func (c *Catalog) listView(n schema.Name, view bool) {
	if db := c.database(n.Database); !db.Unlisted && c.isView(n) != view {
		db.Views = toggled(db.Views, n.Table)
		c.putDatabase(n.Database, &db)
	}
}

// toggled returns a copy of a sorted list, without a name if it had it and otherwise with it.
func toggled(names []string, name string) []string {
	i, listed := slices.BinarySearch(names, name)
	if listed {
		return slices.Concat(names[:i], names[i+1:])
	}
	return slices.Concat(names[:i], []string{name}, names[i:])
}

// applyToView also removes a table that was wrongly taken to have the view's
// name, after a CREATE TABLE IF NOT EXISTS over a view that was not known.
func (c *Catalog) applyToView(st step, sql string) {
	// With IF [NOT] EXISTS, MariaDB and MySQL 5.7 log the statement even if the name is a table's.
	mayBeIdle := st.conditional && (c.server.MariaDB || c.isMySQL57()) && c.mayExist(st.name)
	switch {
	case !mayBeIdle:
		c.put(st.name, nil)
		c.listView(st.name, st.verb == createView)
	case c.server.MariaDB: // it does not log an idle CREATE TABLE, so the table is real
	case c.lookUp(st.name) != nil:
		c.put(st.name, unknown("it may have been a view", sql))
	}
}
