package catalog

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"

	"heaviside/binlog/catalog/schema"
)

// normal leaves out spelling, and the indexes, which only bound the hidden columns.
func normal(t *schema.Table) schema.Table {
	if t == nil {
		return schema.Table{}
	}
	n := schema.Table{Charset: canonical(t.Charset), Columns: slices.Clone(t.Columns), PrimaryKey: t.PrimaryKey, Versioning: t.Versioning}
	for i := range n.Columns {
		n.Columns[i].Charset = canonical(n.Columns[i].Charset)
	}
	return n
}

// difference describes the first way in which the catalogue's definition is not the server's, or is "".
func difference(catalogue, server *schema.Table) string {
	ours, theirs := normal(catalogue), normal(server)
	both := func(what string, ours, theirs any) string {
		return fmt.Sprintf("%s is %s in the catalogue and %s on the server", what, shorten(fmt.Sprint(ours), 200), shorten(fmt.Sprint(theirs), 200))
	}
	if len(ours.Columns) != len(theirs.Columns) {
		return both("the number of columns", len(ours.Columns), len(theirs.Columns))
	}
	for i, column := range ours.Columns {
		if !reflect.DeepEqual(column, theirs.Columns[i]) {
			return both(fmt.Sprint("column ", i+1), columnText(column), columnText(theirs.Columns[i]))
		}
	}
	switch {
	case !slices.Equal(ours.PrimaryKey, theirs.PrimaryKey):
		return both("the primary key", ours.PrimaryKey, theirs.PrimaryKey)
	case ours.Versioning != theirs.Versioning:
		return both("system versioning", cmp.Or(ours.Versioning, "off"), cmp.Or(theirs.Versioning, "off"))
	case ours.Charset != theirs.Charset:
		return both("the default character set", cmp.Or(ours.Charset, "not known"), theirs.Charset)
	}
	return ""
}

func columnText(c schema.Column) string {
	text := fmt.Sprintf("%q %s", c.Name, typeName(c))
	if c.JSON {
		text += " json"
	}
	if c.Labels != nil {
		text += fmt.Sprintf(" %q", c.Labels)
	}
	return text
}
