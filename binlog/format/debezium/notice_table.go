package debezium

import (
	"strings"

	"heaviside/binlog/catalog/schema"
	"heaviside/binlog/format"
	"heaviside/binlog/format/debezium/connect"
)

// This file has a notice's field tableChanges.

func tableChangeSchema() *connect.Node {
	const schemas = "io.debezium.connector.schema."
	texts := &connect.Node{Type: connect.Array, Optional: true, Items: required(connect.String)}
	column := structOf(schemas+"Column", 1,
		field("name", required(connect.String)),
		field("jdbcType", required(connect.Int32)),
		field("nativeType", optional(connect.Int32)),
		field("typeName", required(connect.String)),
		field("typeExpression", optional(connect.String)),
		field("charsetName", optional(connect.String)),
		field("length", optional(connect.Int32)),
		field("scale", optional(connect.Int32)),
		field("position", required(connect.Int32)),
		field("optional", optional(connect.Boolean)),
		field("autoIncremented", optional(connect.Boolean)),
		field("generated", optional(connect.Boolean)),
		field("comment", optional(connect.String)),
		field("defaultValueExpression", optional(connect.String)),
		field("enumValues", texts),
	)
	table := structOf(schemas+"Table", 1,
		field("defaultCharsetName", optional(connect.String)),
		field("primaryKeyColumnNames", texts),
		field("columns", &connect.Node{Type: connect.Array, Items: column}),
		field("comment", optional(connect.String)),
	)
	table.Optional = true
	return structOf(schemas+"Change", 1, field("type", required(connect.String)), field("id", required(connect.String)), field("table", table))
}

// tableChanges is empty unless a table is dropped or its new definition is known.
func (f *Format) tableChanges(change *format.SchemaChange) *connect.Value {
	verb, table := "ALTER", connect.Null
	switch {
	case change.Kind == schema.TableDrop:
		verb = "DROP"
	case change.New == nil:
		return connect.Composite()
	case change.Kind == schema.TableCreate:
		verb = "CREATE"
		fallthrough
	default:
		table = f.tableValue(change.New)
	}
	quote := func(name string) string { return `"` + strings.ReplaceAll(name, `"`, `""`) + `"` }
	id := quote(change.NewName.Database) + "." + quote(change.NewName.Table)
	return connect.Composite(connect.Composite(connect.Text(verb), wellFormed(id), table))
}

func (f *Format) tableValue(table *schema.Table) *connect.Value {
	columns := &connect.Value{Items: make([]connect.Value, len(table.Columns))}
	for i := range table.Columns {
		columns.Items[i] = *f.columnValue(&table.Columns[i], i+1)
	}
	charset := connect.Null
	if table.Charset != "" {
		charset = wellFormed(table.Charset)
	}
	return connect.Composite(charset, textList(table.Declared.Key), columns, textOrNull(f.opts.types.Comment(table.Declared.Comment)))
}

func (f *Format) columnValue(column *schema.Column, position int) *connect.Value {
	d := f.opts.types.Describe(column)
	typeName, enumValues := wellFormed(d.TypeName), connect.Null
	if len(d.EnumValues) > 0 {
		enumValues = textList(d.EnumValues)
	}
	return connect.Composite(
		wellFormed(column.Name), connect.Integer(int64(d.JDBCType)), connect.Null, typeName, typeName,
		textOrNull(d.Charset), numberOrNull(d.Length), numberOrNull(d.Scale), connect.Integer(int64(position)),
		connect.Bool(d.Optional), connect.Bool(d.AutoIncremented), connect.Bool(d.AutoIncremented),
		textOrNull(d.Comment), textOrNull(d.Default), enumValues,
	)
}

func textList(texts []string) *connect.Value {
	list := &connect.Value{Items: make([]connect.Value, len(texts))}
	for i, text := range texts {
		list.Items[i] = *wellFormed(text)
	}
	return list
}

func textOrNull(text *string) *connect.Value {
	if text == nil {
		return connect.Null
	}
	return wellFormed(*text)
}

func numberOrNull(number *int) *connect.Value {
	if number == nil {
		return connect.Null
	}
	return connect.Integer(int64(*number))
}
