package transform

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strings"

	"heaviside/binlog/format/debezium/connect"
)

// isNull reports whether a node is null for every row. A record's value is either that or never null.
func isNull(node *connect.Node) bool {
	return node == nil || node.Constant != nil && node.Constant.Null
}

// isEnvelope reports whether a record's value describes a change, and is not a heartbeat or the like.
func isEnvelope(value *connect.Node) bool {
	return !isNull(value) && strings.HasSuffix(value.Name, ".Envelope") && value.Field("op") != nil
}

// isBlank reports whether a text has nothing but spaces and control characters, as Java's trim sees it.
func isBlank(text []byte) bool {
	return !bytes.ContainsFunc(text, func(r rune) bool { return r > ' ' })
}

// withTopic returns a copy of the record with another topic. An empty name leaves the topic as it is.
func withTopic(record *connect.Record, topic string) *connect.Record {
	moved := *record
	moved.Topic = cmp.Or(topic, record.Topic)
	return &moved
}

// opened returns a copy of a struct in which each field has its own source, so that fields can be added, replaced or used alone.
// If the struct is null, its fields are.
func opened(node *connect.Node) *connect.Node {
	open := *node
	open.Fields = slices.Clone(node.Fields)
	open.Constant, open.Read, open.Revision = nil, nil, nil
	for i, field := range node.Fields {
		switch {
		case isNull(node):
			open.Fields[i].Node = field.WithConstant(connect.Null)
		case node.Constant != nil:
			open.Fields[i].Node = field.WithConstant(&node.Constant.Items[i])
		case node.Read != nil:
			open.Fields[i].Node = mapped(field.Node, node, func(whole *connect.Value) *connect.Value {
				if whole.Null {
					return connect.Null
				}
				return &whole.Items[i]
			})
		}
	}
	return &open
}

// mapped returns a copy of a schema whose value is worked out from that of source.
func mapped(schema, source *connect.Node, convert func(*connect.Value) *connect.Value) *connect.Node {
	read := source.Reader()
	return schema.WithReader(func() (*connect.Value, error) {
		value, err := read()
		if err != nil {
			return nil, err
		}
		return convert(value), nil
	})
}

// withDefaultForNull returns a node that has its schema's default in place of a null, whatever the converter would do.
func withDefaultForNull(node *connect.Node) *connect.Node {
	if node.Default == nil {
		return node
	}
	return mapped(node, node, func(value *connect.Value) *connect.Value {
		if value.Null {
			return node.Default
		}
		return value
	})
}

// addField adds a field to a struct that the caller has made.
func addField(node *connect.Node, name string, field *connect.Node) error {
	if node.Field(name) != nil {
		return fmt.Errorf("%s already has a field named %q", node.Name, name)
	}
	node.Fields = append(node.Fields, connect.Field{Name: name, Node: field})
	return nil
}

// column returns the field of a row that a property names. If any types are given, it must have one of them.
func column(row *connect.Node, property, name string, types ...connect.Type) (*connect.Node, error) {
	field := row.Field(name)
	if field == nil {
		return nil, fmt.Errorf("%s: %s has no column %q; correct the name, or give the transform a predicate that leaves this table out",
			property, strings.TrimSuffix(row.Name, ".Value"), name)
	}
	if len(types) > 0 && !slices.Contains(types, field.Type) {
		return nil, fmt.Errorf("%s: the column %q of %s has the type %s, and must have the type %s",
			property, name, strings.TrimSuffix(row.Name, ".Value"), field.Type, types[0])
	}
	return field, nil
}

// textOf returns the value of a string, and nothing for a null.
func textOf(read connect.Reader) ([]byte, error) {
	value, err := read()
	if err != nil || value.Null {
		return nil, err
	}
	return value.Bytes, nil
}
