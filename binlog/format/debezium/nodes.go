package debezium

import "heaviside/binlog/format/debezium/connect"

// These functions keep the plans of Debezium's fixed schemas short.

func required(kind connect.Type) *connect.Node { return &connect.Node{Type: kind} }

func optional(kind connect.Type) *connect.Node { return &connect.Node{Type: kind, Optional: true} }

func field(name string, node *connect.Node) connect.Field {
	return connect.Field{Name: name, Node: node}
}

func constantText(text string) *connect.Node {
	return required(connect.String).WithConstant(connect.Text(text))
}

// structOf returns a required struct whose fields have their own sources.
func structOf(name string, version int, fields ...connect.Field) *connect.Node {
	return &connect.Node{Type: connect.Struct, Name: name, Version: version, Fields: fields}
}

// variable returns a copy of the schema whose value is whatever is in the variable at the time.
func variable(schema *connect.Node, value *connect.Value) *connect.Node {
	return schema.WithReader(func() (*connect.Value, error) { return value, nil })
}

// setText stores a string in a variable. The empty string is stored as a null.
func setText(value *connect.Value, text string) {
	value.Null = text == ""
	value.Bytes = append(value.Bytes[:0], text...)
}
