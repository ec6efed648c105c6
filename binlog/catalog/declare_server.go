package catalog

import (
	"cmp"
	"context"
	"reflect"
	"slices"
	"strings"

	"heaviside/binlog"
	"heaviside/binlog/catalog/schema"
	"heaviside/internal/sqltext"
)

// This file takes declarations from the server, for a table whose DDL the catalogue has not seen.
//
// Declarations are never compared with the server's, since the two rightly differ: the server shows BOOL as TINYINT(1).
// Nor do they make a table unknown. What today's declarations cannot tell of an earlier point is left out or estimated.

// declare gives a table that has been found the declarations in its SHOW CREATE TABLE, which is "" if that was denied.
func (d *describer) declare(name schema.Name, create string) {
	table := d.found[name].definition
	if !d.declarations || table == nil {
		return
	}
	if create == "" {
		*table = *withEstimatedDeclarations(table)
		return
	}
	// The server writes strings in single quotes and with escapes, whatever the sql_mode is.
	_, body := sqltext.Tokenize(create, sqltext.Dialect{Mode: sqltext.ModeANSIQuotes, MariaDB: d.mariaDB}).Cut("(")
	readDeclaring(sqltext.CreateTable, body, d.mariaDB).applyTo(table, &schema.Table{})
}

// declaredPrimaryKey returns the primary key without the AS ROW END column that the server adds to it.
func declaredPrimaryKey(table *schema.Table) []string {
	rowEnd := findRowEnd(table.Columns)
	if rowEnd < 0 || len(table.PrimaryKey) == 0 {
		return table.PrimaryKey
	}
	return slices.DeleteFunc(slices.Clone(table.PrimaryKey), func(name string) bool { return name == table.Columns[rowEnd].Name })
}

// estimateDeclaration returns what a column's definition shows of its declaration.
func estimateDeclaration(column schema.Column, table *schema.Table) *schema.Declaration {
	declaration := &schema.Declaration{
		TypeName:      strings.ToUpper(column.Type),
		Nullable:      !column.Traits.Has(schema.NotNull) && !slices.Contains(table.PrimaryKey, column.Name),
		AutoIncrement: column.Traits.Has(schema.AutoIncrement),
		Estimated:     true,
	}
	if column.Unsigned {
		declaration.TypeName += " UNSIGNED"
	}
	if column.Length > 0 {
		declaration.Length = new(column.Length)
	}
	if column.Type == "decimal" {
		declaration.Scale = new(column.Scale)
	}
	return declaration
}

// withEstimatedDeclarations returns a copy of a definition in which the missing declarations are estimated.
func withEstimatedDeclarations(definition *schema.Table) *schema.Table {
	table := *definition
	table.Columns = slices.Clone(table.Columns)
	if table.Declared == nil {
		table.Declared = &schema.TableDeclaration{Key: declaredPrimaryKey(&table), KeyInDoubt: len(table.PrimaryKey) == 0}
	}
	new(declaring).applyTo(&table, &schema.Table{})
	return &table
}

// withoutDeclarations returns a copy of a definition, which may be nil.
func withoutDeclarations(definition *schema.Table) *schema.Table {
	if definition == nil {
		return nil
	}
	table := *definition
	table.Declared = nil
	table.Columns = slices.Clone(table.Columns)
	for i := range table.Columns {
		table.Columns[i].Declared = nil
	}
	return &table
}

// withDeclarationsOf returns a copy of a definition that has the declarations of another, as far as the two agree.
func withDeclarationsOf(source, definition *schema.Table) *schema.Table {
	if source.Declared == nil {
		return definition
	}
	table := *definition
	table.Columns = slices.Clone(table.Columns)
	sourceColumns := normalize(source).Columns
	for i, column := range normalize(definition).Columns {
		if j := findColumn(sourceColumns, column.Name); j >= 0 && reflect.DeepEqual(sourceColumns[j], column) {
			table.Columns[i].Declared = source.Columns[j].Declared
		}
	}
	if slices.Equal(source.PrimaryKey, table.PrimaryKey) && hasColumns(&table, source.Declared.Key) {
		table.Declared = source.Declared
	}
	return withEstimatedDeclarations(&table)
}

// hasColumns reports whether a table has columns with exactly these names.
func hasColumns(table *schema.Table, names []string) bool {
	return !slices.ContainsFunc(names, func(name string) bool {
		return !slices.ContainsFunc(table.Columns, func(column schema.Column) bool { return column.Name == name })
	})
}

// revert withdraws from a table the defaults and the unique key that the statement may have given it.
// It replaces the table's declarations and its slice of columns, and changes neither.
func (d *declaring) revert(table *schema.Table, droppedIndexes int) {
	if d == nil || table.Declared == nil {
		return
	}
	declared := *table.Declared
	table.Columns = slices.Clone(table.Columns)
	for _, clause := range d.clauses {
		if i := findColumn(table.Columns, clause.name); clause.verb == setsDefault && i >= 0 {
			declaration := *table.Columns[i].Declared
			declaration.Default = nil
			table.Columns[i].Declared = &declaration
		}
		if len(table.PrimaryKey) == 0 && clause.verb == addsUniqueKey && slices.EqualFunc(clause.key, declared.Key, strings.EqualFold) {
			declared.Key = nil
		}
	}
	declared.KeyInDoubt = declared.KeyInDoubt || droppedIndexes > 0 && len(table.PrimaryKey) == 0
	if d.comment != nil {
		declared.Comment = ""
	}
	table.Declared = &declared
}

// declareFromLaterChanges returns a copy of a definition that holds at the given point, with declarations.
// A column that later DDL has not redefined gets today's.
func (c *Catalog) declareFromLaterChanges(
	ctx context.Context, name schema.Name, definition *schema.Table, at binlog.Point,
) (*schema.Table, error) {
	later, err := c.laterChangesTo(ctx, name, at, waitUntilUnlocked)
	if err != nil {
		return nil, err
	}
	if later.today.definition == nil {
		return withEstimatedDeclarations(definition), nil
	}
	today := *later.today.definition
	for i, alter := range later.alters {
		declaring := readDeclaring(sqltext.AlterTable, alter.body, c.server.MariaDB)
		declaring.useNamesToday(laterChanges{alters: later.alters[i+1:], today: later.today})
		declaring.revert(&today, 0)
	}
	later.today.definition = &today

	table := withoutDeclarations(definition)
	oldNames := map[string]string{} // of the columns that have not been redefined, by today's names
	for i, column := range table.Columns {
		if found, untouched := later.columnToday(column.Name); untouched && binlogTypes[found.Type] == binlogTypes[column.Type] {
			table.Columns[i].Declared = found.Declared
			oldNames[found.Name] = column.Name
		}
	}
	var uniqueKey []string
	for _, name := range today.Declared.Key {
		uniqueKey = append(uniqueKey, oldNames[name])
	}
	if len(table.PrimaryKey)+len(today.PrimaryKey) == 0 && !slices.Contains(uniqueKey, "") {
		table.Declared = &schema.TableDeclaration{Key: uniqueKey, KeyInDoubt: len(uniqueKey) == 0 && len(later.alters) > 0}
	}
	return withEstimatedDeclarations(table), nil
}

// useNamesToday gives the columns in a statement's clauses the names that they have after later changes, or "" if they are gone.
func (d *declaring) useNamesToday(later laterChanges) {
	rename := func(name *string) {
		today, _ := later.columnToday(*name)
		*name = cmp.Or(today, &schema.Column{}).Name
	}
	for i := range d.clauses {
		rename(&d.clauses[i].name)
		for j := range d.clauses[i].key {
			rename(&d.clauses[i].key[j])
		}
	}
}

// putLearnt records a definition that a TABLE_MAP with full metadata has shown.
func (c *Catalog) putLearnt(ctx context.Context, name schema.Name, definition *schema.Table, at binlog.Point) (err error) {
	if c.declarations {
		definition, err = c.declareFromLaterChanges(ctx, name, definition, at)
		if err != nil {
			return err
		}
	}
	c.putTable(name, &tableEntry{Definition: definition})
	return nil
}

// dropUnwantedDeclarations removes stored declarations that this catalogue would not keep up to date.
func (c *Catalog) dropUnwantedDeclarations() {
	for name, stored := range c.tables {
		if !c.declarations && stored.isKnown() && stored.Definition.Declared != nil {
			entry := *stored
			entry.Definition, entry.Superseded = withoutDeclarations(entry.Definition), withoutDeclarations(entry.Superseded)
			c.putTable(name, &entry)
		}
	}
}

// addMissingDeclarations declares the definitions that were stored by a catalogue which kept no declarations.
func (c *Catalog) addMissingDeclarations(ctx context.Context, at binlog.Point) error {
	var lacking []schema.Name
	for name, entry := range c.tables {
		if c.declarations && entry.isKnown() && entry.Definition.Declared == nil {
			lacking = append(lacking, name)
		}
	}
	if len(lacking) == 0 {
		return nil
	}
	found, err := c.fetchDefinitions(ctx, lacking...)
	if err != nil {
		return err
	}
	if _, err := c.laterDDL(ctx, at); err != nil {
		return err
	}
	for _, name := range lacking {
		entry := *c.tables[name]
		if today := c.ahead.backdate(name, found[name]); today.changedBy == "" && difference(entry.Definition, today.definition) == "" {
			entry.Definition = withDeclarationsOf(today.definition, entry.Definition)
		} else {
			entry.Definition, err = c.declareFromLaterChanges(ctx, name, entry.Definition, at)
			if err != nil {
				return err
			}
		}
		if entry.Superseded != nil {
			entry.Superseded = withDeclarationsOf(entry.Definition, entry.Superseded)
		}
		c.putTable(name, &entry)
	}
	return nil
}
