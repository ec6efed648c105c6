package catalog

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"

	"heaviside/binlog/catalog/schema"
)

// normalize returns the part of a definition that is compared with the server's. It gives character sets their
// canonical names, and leaves out the indexes, the traits and the declarations, which need not be as the server has them.
func normalize(table *schema.Table) schema.Table {
	if table == nil {
		return schema.Table{}
	}
	normalized := schema.Table{
		Charset:    canonicalCharset(table.Charset),
		Columns:    slices.Clone(table.Columns),
		PrimaryKey: table.PrimaryKey,
		Versioning: table.Versioning,
	}
	for i, column := range normalized.Columns {
		normalized.Columns[i].Charset = canonicalCharset(column.Charset)
		normalized.Columns[i].Traits = 0
		normalized.Columns[i].Declared = nil
	}
	return normalized
}

// difference describes the first way in which the catalogue's definition differs from the server's, or returns "".
func difference(catalogue, server *schema.Table) string {
	ours, theirs := normalize(catalogue), normalize(server)
	if len(ours.Columns) != len(theirs.Columns) {
		return describeDifference("the number of columns", len(ours.Columns), len(theirs.Columns))
	}
	for i, column := range ours.Columns {
		if !reflect.DeepEqual(column, theirs.Columns[i]) {
			return describeDifference(fmt.Sprint("column ", i+1), describeColumn(column), describeColumn(theirs.Columns[i]))
		}
	}
	switch {
	case !slices.Equal(ours.PrimaryKey, theirs.PrimaryKey):
		return describeDifference("the primary key", ours.PrimaryKey, theirs.PrimaryKey)
	case ours.Versioning != theirs.Versioning:
		return describeDifference("system versioning", cmp.Or(ours.Versioning, "off"), cmp.Or(theirs.Versioning, "off"))
	case ours.Charset != theirs.Charset:
		return describeDifference("the default character set", cmp.Or(ours.Charset, "not known"), theirs.Charset)
	}
	return ""
}

func describeDifference[T any](what string, ours, theirs T) string {
	const maxLength = 200
	return fmt.Sprintf("%s is %s in the catalogue and %s on the server",
		what, shorten(fmt.Sprint(ours), maxLength), shorten(fmt.Sprint(theirs), maxLength))
}

// describeColumn returns a column's name, type and labels, for a message.
func describeColumn(column schema.Column) string {
	text := fmt.Sprintf("%q %s", column.Name, describeType(column))
	if column.JSON {
		text += " json"
	}
	if column.Labels != nil {
		text += fmt.Sprintf(" %q", column.Labels)
	}
	return text
}

// describeType returns a column's type, for a message.
func describeType(column schema.Column) string {
	text := column.Type
	if column.Length > 0 {
		text += fmt.Sprintf("(%d)", column.Length)
	}
	if column.Unsigned {
		text += " unsigned"
	}
	if column.Charset != "" {
		text += " " + column.Charset
	}
	return text
}
