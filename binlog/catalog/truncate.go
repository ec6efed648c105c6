package catalog

import (
	"heaviside/binlog"
	"heaviside/binlog/row"
	"heaviside/internal/sqltext"
)

// Truncated returns the table that a TRUNCATE TABLE empties. It returns nothing for any other statement, or for a temporary table.
func (c *Catalog) Truncated(statement binlog.Statement) []binlog.TableName {
	if !statement.IsTruncate() {
		return nil
	}
	var tables []binlog.TableName
	for _, step := range c.allSteps(statement) {
		isTemporary := statement.ThreadSpecific && c.isTemporary(statement.ThreadID, step.name)
		if step.verb == sqltext.ReplaceRows && !isTemporary {
			tables = append(tables, binlog.TableName(step.name))
		}
	}
	return tables
}

// Shape returns a table as its rows would show it at the current point. It returns nil if the definition is unknown.
func (c *Catalog) Shape(name binlog.TableName) *row.Table {
	table := &row.Table{Database: name.Database, Name: name.Table}
	definition := c.Definition(name)
	if definition == nil {
		return nil
	}
	for _, column := range loggedColumns(definition) {
		table.Columns = append(table.Columns, row.Column{
			Type: binlogTypes[column.Type], Meta: uint16(max(expectedMeta(column), 0)),
			NotNull: column.Declared != nil && !column.Declared.Nullable,
		})
	}
	c.fill(table, definition)
	return table
}
