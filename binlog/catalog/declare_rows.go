package catalog

import (
	"slices"

	"heaviside/binlog/catalog/schema"
	"heaviside/binlog/row"
)

// Declare returns a copy of a Named table, such as a snapshot's, with the declarations at the current point.
// Columns are matched by name. One that the catalogue lacks, or has with another type, gets an estimate.
// It returns the table itself if that is declared already, or if the catalogue keeps no declarations.
func (c *Catalog) Declare(table *row.Table) *row.Table {
	if !c.declarations || table.Declared != nil {
		return table
	}
	declared := table.Clone()
	c.fillDeclarations(declared, c.knownDefinition(c.foldCase(schema.Name{Database: table.Database, Table: table.Name})))
	return declared
}

// fill completes a TABLE_MAP from a definition that fits it.
func (c *Catalog) fill(logged *row.Table, definition *schema.Table) {
	loggedKey := logged.PrimaryKey
	fillTableMap(logged, definition)
	if !c.declarations {
		return
	}
	c.fillDeclarations(logged, definition)
	if !logged.Declared.KeyInDoubt || len(logged.Declared.Key) > 0 {
		return
	}
	if len(loggedKey) > 0 { // full metadata has a UNIQUE NOT NULL index in place of a missing primary key
		logged.Declared = &schema.TableDeclaration{Key: namesOf(logged, loggedKey), Comment: logged.Declared.Comment}
	} else if name := (schema.Name{Database: logged.Database, Table: logged.Name}); !c.warnedOfKey[name] {
		c.warnedOfKey[name] = true
		c.log.Warn("a table's rows have no key; it has no primary key, and the server does not show whether it had a unique key at the time",
			"table", name.String())
	}
}

// fillDeclarations declares a Named table from a definition, which may be nil and need not fit it.
func (c *Catalog) fillDeclarations(table *row.Table, definition *schema.Table) {
	if definition == nil {
		definition = &schema.Table{}
	}
	byName := make(map[string]schema.Column, len(definition.Columns))
	for _, column := range loggedColumns(definition) {
		byName[column.Name] = column
	}
	for i := range table.Columns {
		if target := &table.Columns[i]; !target.Hidden {
			target.Declared = declarationOf(target, byName[target.Name])
		}
	}

	table.Declared = definition.Declared
	primaryKey := slices.DeleteFunc(slices.Clone(table.PrimaryKey), func(i int) bool { return table.Columns[i].RowEnd })
	key := namesOf(table, primaryKey)
	isMissing := func(name string) bool { return table.ColumnIndex(name) < 0 }
	if table.Declared == nil || !slices.Equal(key, declaredPrimaryKey(definition)) || slices.ContainsFunc(table.Declared.Key, isMissing) {
		table.Declared = &schema.TableDeclaration{Key: key, KeyInDoubt: len(key) == 0}
	}
}

// declarationOf returns the declaration of a row's column, given the definition's column of the same name, if there is one.
func declarationOf(target *row.Column, defined schema.Column) *schema.Declaration {
	shown := columnOf(target)
	declaration := defined.Declared
	sameType := defined.Type == shown.Type || target.SQLType == "" && typesAgree(target, defined) // a TABLE_MAP has one spatial type
	if declaration == nil || !sameType || defined.Unsigned != shown.Unsigned {
		declaration = estimateDeclaration(shown, &schema.Table{})
	}
	// Whatever the DDL said, a column that can hold NULL must be declared so.
	if nullable := !target.NotNull; nullable != declaration.Nullable && (nullable || declaration.Estimated) {
		corrected := *declaration
		corrected.Nullable = nullable
		return &corrected
	}
	return declaration
}

func namesOf(table *row.Table, columns []int) []string {
	var names []string
	for _, i := range columns {
		names = append(names, table.Columns[i].Name)
	}
	return names
}
