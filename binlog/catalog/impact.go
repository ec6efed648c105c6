package catalog

import (
	"reflect"
	"strings"

	"heaviside/binlog"
	"heaviside/binlog/catalog/schema"
	"heaviside/internal/sqltext"
)

// Impact is what a statement means for a copy of a table that is built from row events. Its names are spelled as in
// the binlog. They include tables that are not captured, and no list has a name twice.
//
// In doubt a name is listed. So a listed table may be missing, and may even be a view that the account cannot see.
type Impact struct {
	// Rewritten has the names under which a copy may now hold something other than the table does.
	// A field that a copy's row lacks counts as NULL.
	Rewritten []binlog.TableName
	// Appeared has the names that tables got by CREATE or RENAME, and still have at the end of the statement.
	Appeared []binlog.TableName
	// Reshaped has the tables whose columns or key may differ in any way, even one that changes no value.
	Reshaped []binlog.TableName
	// DroppedDatabases has the databases that lost all of their tables. The lists above do not repeat those tables.
	DroppedDatabases []string
}

// Impact returns that of the statement which was last given to [Catalog.Apply].
func (c *Catalog) Impact() Impact { return c.impact }

// PrimaryKey returns the declared columns of a table's primary key at the current point, or nil if it has none.
// known is false for a table that is missing, unknown or not followed. The caller must not change the result.
func (c *Catalog) PrimaryKey(table binlog.TableName) (columns []string, known bool) {
	definition := c.Definition(table)
	if definition == nil {
		return nil, false
	}
	return declaredPrimaryKey(definition), true
}

// knownDefinition returns a table's definition, or nil if it is not known.
func (c *Catalog) knownDefinition(name schema.Name) *schema.Table {
	if entry := c.lookUp(name); entry != nil {
		return entry.Definition
	}
	return nil
}

// outcome is a step that has been applied.
type outcome struct {
	step
	// before and parsed are the table's definitions around the step, without the server's corrections. Either may be nil.
	before, parsed *schema.Table
}

func outcomeOf(step step, change *Change) outcome {
	if change == nil {
		return outcome{step: step}
	}
	return outcome{step: step, before: change.Old, parsed: change.New}
}

// tablesWithReplacedRows returns the tables on which the steps do a TRUNCATE or the like.
func (c *Catalog) tablesWithReplacedRows(steps []step, statement binlog.Statement) []binlog.TableName {
	var tables nameList
	for _, step := range steps {
		isTemporary := statement.ThreadSpecific && c.isTemporary(statement.ThreadID, step.name)
		if step.verb == sqltext.ReplaceRows && !isTemporary && !c.isView(step.name) {
			tables.add(c.spellings(step.name)...)
		}
	}
	return tables.tableNames()
}

// concernsTable is false for a step, not yet applied, that is about a view or a temporary table or that will do nothing.
//
// A step with IF EXISTS counts even if the catalogue lacks its table. That may have been made outside the binlog, or been
// hidden from the account at first, and a snapshot may have sent it all the same.
func (c *Catalog) concernsTable(step step, statement binlog.Statement) bool {
	if c.isAboutTemporary(step, statement) {
		return false
	}
	switch step.verb {
	case sqltext.CreateTable:
		// MariaDB does not log a CREATE TABLE IF NOT EXISTS that does nothing.
		nameIsTaken := c.isView(step.name) || c.lookUp(step.name) != nil && !c.server.MariaDB
		return !step.conditional || !nameIsTaken
	case sqltext.AlterTable:
		return len(step.body) > 0 || !c.isView(step.name) // RENAME TABLE also renames views
	case sqltext.DropTable:
		return !step.conditional || !c.isView(step.name)
	default:
		return step.verb == sqltext.DropDatabase || step.verb == sqltext.UnknownChange
	}
}

// recordImpact adds what a statement's steps did to c.impact. It runs after the check against the server.
func (c *Catalog) recordImpact(outcomes []outcome) {
	var rewritten, appeared, reshaped nameList
	for _, table := range c.impact.Rewritten {
		rewritten.add(schema.Name(table))
	}
	holdsTable := map[schema.Name]bool{} // at the end of the statement, since a swap also goes through a spare name
	for _, o := range outcomes {
		holdsTable[o.name] = false
		holdsTable[o.newName] = o.verb != sqltext.DropTable
	}
	for _, o := range outcomes {
		if o.verb == sqltext.DropDatabase {
			for _, name := range c.spellings(o.name) {
				c.impact.DroppedDatabases = append(c.impact.DroppedDatabases, name.Database)
			}
			continue
		}
		after := c.knownDefinition(o.newName)
		if (o.verb == sqltext.CreateTable || o.renames()) && holdsTable[o.newName] && !isSequence(after) {
			appeared.add(o.newName)
		}
		level := c.severityOf(o, after)
		if level >= changesShape {
			reshaped.add(c.spellings(o.name, o.newName)...)
		}
		if level == changesRows {
			rewritten.add(c.spellings(o.name, o.newName)...)
		}
	}
	c.impact.Rewritten, c.impact.Appeared, c.impact.Reshaped = rewritten.tableNames(), appeared.tableNames(), reshaped.tableNames()
}

// spellings returns the names of tables or databases, and their other spellings. There are others only under
// lower_case_table_names=2, where the server keeps the letter case of a name, and ignores that of a statement.
func (c *Catalog) spellings(names ...schema.Name) []schema.Name {
	if c.server.Settings["lower_case_table_names"] != "2" {
		return names
	}
	var all nameList
	for _, name := range names {
		all.add(name, schema.Name{Database: strings.ToLower(name.Database), Table: strings.ToLower(name.Table)})
		for known := range c.tables {
			if name.Table == "" {
				known.Table = ""
			}
			if strings.EqualFold(known.Database, name.Database) && strings.EqualFold(known.Table, name.Table) {
				all.add(known)
			}
		}
	}
	return all.names
}

// severity is how far a step goes. Each level includes those before it.
type severity uint8

const (
	changesNothing severity = iota
	changesShape
	changesRows
)

// severityOf judges a step on a table. after is the table's definition once the server has checked it, or nil.
func (c *Catalog) severityOf(o outcome, after *schema.Table) severity {
	switch {
	case o.verb == sqltext.CreateTable && o.conditional:
		return changesShape // at most it makes an empty table, where a missing one already counted as empty
	case o.verb != sqltext.AlterTable, o.renames(), o.movesRows:
		return changesRows
	}
	clauses := readAlterClauses(o.step, o.before)
	if clauses.changesRows {
		return changesRows
	}
	if o.before == nil || o.parsed == nil || after == nil {
		// A clause that the parser refuses may have an attribute which gives a column values.
		if _, err := c.parse(o.step); err != nil || clauses.needsDefinitions {
			return changesRows
		}
		return changesShape
	}
	if !keepsValues(o.before, after, o.dialect) || clauses.mayCopy && copyMayChangeValues(o.before, o.dialect) {
		return changesRows
	}
	// Without a primary key, any unique index may be what identifies a row.
	if clauses.needsDefinitions || len(after.PrimaryKey) == 0 || !reflect.DeepEqual(o.before.Columns, after.Columns) {
		return changesShape
	}
	return changesNothing
}

// isSequence reports whether a definition, which may be nil, is that of a MariaDB sequence.
func isSequence(definition *schema.Table) bool {
	return definition != nil && len(definition.Columns) > 0 && definition.Columns[0].Name == "next_not_cached_value"
}

// nameList is a list of tables without repeats.
type nameList struct {
	names []schema.Name
	seen  map[schema.Name]bool
}

func (l *nameList) add(names ...schema.Name) {
	if l.seen == nil {
		l.seen = map[schema.Name]bool{}
	}
	for _, name := range names {
		if !l.seen[name] {
			l.seen[name] = true
			l.names = append(l.names, name)
		}
	}
}

func (l *nameList) tableNames() []binlog.TableName {
	var names []binlog.TableName
	for _, name := range l.names {
		names = append(names, binlog.TableName(name))
	}
	return names
}
