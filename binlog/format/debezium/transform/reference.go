package transform

import (
	"slices"
	"strings"

	"heaviside/binlog/format/debezium/connect"
	"heaviside/binlog/format/debezium/settings"
)

// reference is an item of add.fields or add.headers, such as op, table or source.ts_ms:when.
type reference struct {
	// parent is the envelope's struct that has the field. It is empty for the envelope's own fields.
	parent, field string
	newName       string
}

var envelopeStructs = []string{"source", "transaction", "before", "after"}

func readReferences(own settings.Settings, property string) []reference {
	prefix, given := own.Verbatim(property + ".prefix")
	if !given {
		prefix = "__"
	}
	var references []reference
	for _, item := range own.List(property) {
		path, newName, _ := strings.Cut(item, ":")
		parent, field, qualified := strings.Cut(path, ".")
		if !qualified {
			parent, field = usualParent(path), path
		}
		if field == "" || strings.Contains(field, ".") || strings.Contains(newName, ":") || qualified && !slices.Contains(envelopeStructs, parent) {
			own.Failf(property, "%.100q is not of the form field, struct.field or field:name, where struct is one of %s", item, strings.Join(envelopeStructs, ", "))
		}
		if newName == "" {
			newName = strings.ReplaceAll(path, ".", "_")
		}
		references = append(references, reference{parent, field, prefix + newName})
	}
	return references
}

func usualParent(field string) string {
	switch field {
	case "op", "ts_ms", "ts_us", "ts_ns":
		return ""
	case "id", "total_order", "data_collection_order":
		return "transaction"
	}
	return "source"
}

// resolve returns the fields that the references name, as optional fields without defaults.
// It leaves out those that the envelope lacks, because one list serves all tables, and often other kinds of database too.
func resolve(references []reference, envelope *connect.Node) []connect.Field {
	var fields []connect.Field
	for _, r := range references {
		if found := r.find(envelope); found != nil {
			added := *found
			added.Optional, added.Default = true, nil
			fields = append(fields, connect.Field{Name: r.newName, Node: &added})
		}
	}
	return fields
}

// find looks in the parent, and then in the envelope itself.
func (r reference) find(envelope *connect.Node) *connect.Node {
	if parent := envelope.Field(r.parent); parent != nil {
		if field := opened(parent).Field(r.field); field != nil {
			return field
		}
	}
	return envelope.Field(r.field)
}
