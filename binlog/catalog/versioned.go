package catalog

import (
	"context"
	"fmt"
	"slices"

	"heaviside/binlog"
	"heaviside/binlog/catalog/schema"
	"heaviside/binlog/row"
)

// MariaDB keeps the history of a system-versioned table in the table itself. Each row has a period, from a row start
// column to a row end column, and only rows whose period has not ended are current. History rows are logged like any
// others. So the catalogue must know the row end column, or they would pass for current rows, and not even full
// metadata shows which column that is.

// unversioned is the Versioning of an ordinary table.
const unversioned schema.Versioning = ""

// implicitPeriodColumns are the columns that implicit system versioning adds after the declared ones.
var implicitPeriodColumns = []schema.Column{
	{Name: "row_start", Type: "timestamp", Length: 6},
	{Name: "row_end", Type: "timestamp", Length: 6, RowEnd: true},
}

// learnVersioning records the definition that a Named TABLE_MAP shows, for a MariaDB table that today's definition does
// not fit. It works out from the later DDL whether the table was system-versioned, and returns an [*Error] if it cannot.
func (c *Catalog) learnVersioning(ctx context.Context, name schema.Name, logged *row.Table, at binlog.Point) error {
	definition := definitionOf(logged, unversioned)
	if !mayBeVersioned(definition) {
		return c.putLearnt(ctx, name, definition, at)
	}
	later, err := c.laterChangesTo(ctx, name, at, waitUntilUnlocked)
	if err != nil {
		return fmt.Errorf("find out whether %q is system-versioned: %w", name, err)
	}
	rowEnd, certain := later.rowEndOf(definition)
	if !certain {
		failure := &Error{Table: name, Named: true, Remedy: RemedyExclude}
		failure.Cause = "they have the columns of a system-versioned table, and the server no longer shows whether it was one"
		if later.today.denied {
			failure.Remedy = RemedyGrant
		}
		return failure
	}
	if rowEnd < 0 {
		return c.putLearnt(ctx, name, definition, at)
	}

	logged.Columns[rowEnd].RowEnd = true
	if endsInImplicitPeriod(definition) {
		// Columns with these names may also have been declared, and ALTER TABLE treats declared ones differently.
		c.putTable(name, unknownTable("full metadata does not show how it is versioned", ""))
		return nil
	}
	return c.putLearnt(ctx, name, definitionOf(logged, schema.Explicit), at)
}

// rowEndOf returns the index of the row end column in a definition of the current point, or -1 if it had none.
func (l laterChanges) rowEndOf(definition *schema.Table) (index int, certain bool) {
	// The first later statement about versioning shows what the table was before it.
	for _, alter := range l.alters {
		switch {
		case alter.body.Contains("ADD SYSTEM VERSIONING"):
			return -1, true
		case alter.body.Contains("DROP SYSTEM VERSIONING"):
			return inferRowEnd(definition)
		case alter.body.Contains("WITH SYSTEM VERSIONING") && alter.body.Contains("AS ROW END"):
			return -1, false
		}
	}
	// With no such statement, the table was versioned as it is today.
	switch today := l.today.definition; {
	case today == nil:
		return -1, false
	case today.Versioning == unversioned:
		return -1, true
	case today.Versioning == schema.Implicit && endsInImplicitPeriod(definition):
		return len(definition.Columns) - 1, true
	}
	index = slices.IndexFunc(definition.Columns, func(column schema.Column) bool {
		today, _ := l.columnToday(column.Name)
		return today != nil && today.RowEnd && hasPeriodType(column)
	})
	return index, index >= 0
}

// inferRowEnd returns the index of the row end column of a table that is known to be versioned, from its columns and key alone.
func inferRowEnd(definition *schema.Table) (index int, certain bool) {
	if endsInImplicitPeriod(definition) {
		return len(definition.Columns) - 1, true
	}
	if candidates := periodColumnsInKey(definition); len(candidates) == 1 {
		return candidates[0], true
	}
	return -1, false
}

// hasPeriodType reports whether a column's type can hold the start or the end of a row's period. A period can also be
// made of transaction ids, but the server logs the writes to such a table as statements.
func hasPeriodType(column schema.Column) bool {
	return column.Type == "timestamp" && column.Length == 6
}

// mayBeVersioned reports whether a table has two columns that could be a period, with one of them in its primary key
// if it has one. The server adds the row end column to every unique key.
func mayBeVersioned(definition *schema.Table) bool {
	first := slices.IndexFunc(definition.Columns, hasPeriodType)
	if first < 0 || !slices.ContainsFunc(definition.Columns[first+1:], hasPeriodType) {
		return false
	}
	return len(definition.PrimaryKey) == 0 || len(periodColumnsInKey(definition)) > 0
}

// periodColumnsInKey returns the indexes of the primary key's columns that could be part of a period.
func periodColumnsInKey(definition *schema.Table) []int {
	var indexes []int
	for i, column := range definition.Columns {
		if hasPeriodType(column) && slices.Contains(definition.PrimaryKey, column.Name) {
			indexes = append(indexes, i)
		}
	}
	return indexes
}

// endsInImplicitPeriod reports whether a table's last columns look like those that implicit versioning adds.
func endsInImplicitPeriod(definition *schema.Table) bool {
	last := definition.Columns[max(len(definition.Columns)-len(implicitPeriodColumns), 0):]
	return slices.EqualFunc(last, implicitPeriodColumns, func(got, want schema.Column) bool {
		return got.Name == want.Name && got.Type == want.Type && got.Length == want.Length
	})
}
