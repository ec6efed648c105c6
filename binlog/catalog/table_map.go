package catalog

import (
	"cmp"
	"fmt"
	"slices"

	gomysql "github.com/go-mysql-org/go-mysql/mysql"

	"heaviside/binlog/catalog/schema"
	"heaviside/binlog/row"
)

// This file compares a TABLE_MAP, which is a row.Table, with a definition, and fills in each from the other.
// A logged row has the declared columns, then those of implicit system versioning, and then the hidden columns of indexes.

// loggedColumns returns the columns that a table's rows are logged with, except for the hidden columns of indexes.
func loggedColumns(definition *schema.Table) []schema.Column {
	if definition.Versioning == schema.Implicit {
		return slices.Concat(definition.Columns, implicitPeriodColumns)
	}
	return definition.Columns
}

// fits reports whether there is a definition, and the TABLE_MAP agrees with it.
func (c *Catalog) fits(logged *row.Table, definition *schema.Table) bool {
	return definition != nil && c.findMismatch(logged, definition) == nil
}

// findMismatch returns the first difference between a TABLE_MAP and a definition, or nil.
func (c *Catalog) findMismatch(logged *row.Table, definition *schema.Table) error {
	columns := loggedColumns(definition)
	if len(logged.Columns) < len(columns) || !c.canBeHidden(logged, logged.Columns[len(columns):], definition) {
		return fmt.Errorf("the row has %d columns and the definition %d", len(logged.Columns), len(columns))
	}
	hasSignedness := c.hasSignedness(logged)
	for i, want := range columns {
		got := &logged.Columns[i]
		wrongSign := hasSignedness && isNumeric(want.Type) && got.Unsigned != want.Unsigned
		wrongNames := logged.Named && (got.Name != want.Name || !slices.Equal(got.Labels, want.Labels))
		if got.Hidden || !typesAgree(got, want) || wrongSign || wrongNames {
			return fmt.Errorf("column %d is %s in the row, and %q %s in the definition",
				i+1, describeType(columnOf(got)), want.Name, describeType(want))
		}
	}
	return nil
}

// canBeHidden reports whether the extra columns at the end of a TABLE_MAP can be those of the definition's indexes.
func (c *Catalog) canBeHidden(logged *row.Table, extra []row.Column, definition *schema.Table) bool {
	allowed := 0
	for _, index := range definition.Indexes {
		allowed += index.Hidden
	}
	if len(extra) > allowed {
		return false
	}
	for _, column := range extra {
		if logged.Named && !column.Hidden {
			return false
		}
		if c.server.MariaDB && column.Type != gomysql.MYSQL_TYPE_LONGLONG { // MariaDB's hashes are BIGINT
			return false
		}
	}
	return true
}

// hasSignedness reports whether a TABLE_MAP says which numbers are unsigned, as it does under MINIMAL and FULL metadata.
// MySQL 8 and later always log that, and MySQL 5.7 never does. On MariaDB it depends on a setting, which shows only
// in that some column is unsigned or has a character set.
func (c *Catalog) hasSignedness(logged *row.Table) bool {
	if logged.Named || c.isMySQL8() {
		return true
	}
	return slices.ContainsFunc(logged.Columns, func(column row.Column) bool { return column.Unsigned || column.Charset != "" })
}

// typesAgree compares a column's code, metadata and character set, each as far as both sides have it.
func typesAgree(got *row.Column, want schema.Column) bool {
	code, meta := loggedType(got)
	wantMeta := expectedMeta(want)
	metaAgrees := meta == wantMeta || meta < 0 || wantMeta < 0
	charsetAgrees := got.Charset == "" || !hasCharset(want.Type) || sameCharset(got.Charset, want.Charset)
	return code == binlogTypes[want.Type] && metaAgrees && charsetAgrees
}

// fillTableMap completes a TABLE_MAP from a definition that fits it.
func fillTableMap(logged *row.Table, definition *schema.Table) {
	columns := loggedColumns(definition)
	for i, column := range columns {
		fillBeyondFullMetadata(&logged.Columns[i], column)
	}
	if logged.Named {
		// Full metadata gives a UNIQUE NOT NULL index in place of a missing primary key. Maxwell and snapshots do not.
		if len(definition.PrimaryKey) == 0 {
			logged.PrimaryKey = nil
		}
		return
	}

	logged.Named = true
	for i, column := range columns {
		target := &logged.Columns[i]
		target.Name = column.Name
		target.Labels = slices.Clone(column.Labels)
		target.Unsigned = target.Unsigned || column.Unsigned
		target.Charset = cmp.Or(target.Charset, canonicalCharset(column.Charset))
	}
	for i := len(columns); i < len(logged.Columns); i++ {
		logged.Columns[i].Hidden = true
	}
	logged.PrimaryKey = nil
	for _, name := range definition.PrimaryKey {
		logged.PrimaryKey = append(logged.PrimaryKey, findColumn(columns, name))
	}
	if definition.Versioning == schema.Implicit && logged.PrimaryKey != nil {
		logged.PrimaryKey = append(logged.PrimaryKey, len(columns)-1) // the server adds row_end to the key
	}
}

// fillBeyondFullMetadata gives a logged column what not even full metadata has.
func fillBeyondFullMetadata(target *row.Column, column schema.Column) {
	target.RowEnd = column.RowEnd
	if column.JSON {
		target.SQLType = "json"
	} else if loggedAsBinary[column.Type] > 0 {
		target.SQLType = column.Type
		target.Charset = binaryCharset
	}
	if _, meta := loggedType(target); meta < 0 { // an old temporal format, whose precision is not logged
		target.Meta = uint16(column.Length)
	}
}

// definitionOf returns the definition that a Named table shows. It lacks the table's default character set.
func definitionOf(table *row.Table, versioning schema.Versioning) *schema.Table {
	definition := &schema.Table{Versioning: versioning}
	hidden := 0
	for i := range table.Columns {
		if table.Columns[i].Hidden {
			hidden++
		} else {
			definition.Columns = append(definition.Columns, columnOf(&table.Columns[i]))
		}
	}
	if hidden > 0 {
		definition.Indexes = []schema.Index{{Hidden: hidden}}
	}
	if versioning == schema.Implicit {
		declared := max(len(definition.Columns)-len(implicitPeriodColumns), 0)
		definition.Columns = definition.Columns[:declared]
	}
	for _, i := range table.PrimaryKey {
		if name := table.Columns[i].Name; findColumn(definition.Columns, name) >= 0 {
			definition.PrimaryKey = append(definition.PrimaryKey, name)
		}
	}
	return definition
}

// columnOf returns the definition that a logged column shows.
func columnOf(logged *row.Column) schema.Column {
	code, meta := loggedType(logged)
	column := schema.Column{Name: logged.Name, Type: canonicalType(logged.SQLType), Labels: slices.Clone(logged.Labels), RowEnd: logged.RowEnd}
	column.JSON = column.Type == "json" && code != gomysql.MYSQL_TYPE_JSON // MariaDB's JSON is stored as text
	if column.JSON || column.Type == "" {
		column.Type = sqlTypeOf(code, meta, logged.Charset)
	}
	column.Unsigned = logged.Unsigned && isNumeric(column.Type)
	if hasCharset(column.Type) {
		column.Charset = canonicalCharset(logged.Charset)
	}
	switch column.Type {
	case "char", "varchar", "binary", "varbinary":
		column.Length = meta / max(maxBytesPerChar(column.Charset), 1)
	case "bit", "time", "datetime", "timestamp":
		column.Length = int(logged.Meta)
	case "decimal":
		column.Length = meta >> 8
		column.Scale = meta & 0xff
	}
	return column
}
