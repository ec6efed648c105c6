// Package connect is Kafka Connect's data model, in a form that is planned once and then written for each row.
//
// Connect builds a schema and a tree of values for each row, passes both through its transforms, and gives them to a converter.
// Here a [Node] is a schema together with the source of its value, and a [Record] holds the nodes of one kind of message.
// Transforms rewrite records, and converters compile them, before any row has come. For a row, only the nodes' readers run.
//
// Nodes and records are shared, so none is changed once it has been handed on. A transform copies what it alters.
package connect

import "slices"

// Type is one of Connect's types.
type Type uint8

// The comment on each type says which field of a [Value] holds it.
const (
	Int8    Type = iota + 1 // Int
	Int16                   // Int
	Int32                   // Int
	Int64                   // Int
	Float32                 // Float
	Float64                 // Float
	Boolean                 // Int, as 0 or 1
	String                  // Bytes, as well-formed UTF-8
	Bytes                   // Bytes
	Array                   // Items
	Map                     // Items, with keys and values in turns
	Struct                  // Items, with one for each field
)

var typeNames = [...]string{
	Int8: "int8", Int16: "int16", Int32: "int32", Int64: "int64", Float32: "float", Float64: "double",
	Boolean: "boolean", String: "string", Bytes: "bytes", Array: "array", Map: "map", Struct: "struct",
}

// String returns the type's name in a JSON schema.
func (t Type) String() string { return typeNames[t] }

// The names of Connect's own logical types. A Decimal is [Bytes], with the unscaled number in big-endian
// two's complement and the parameter "scale". The others count days or milliseconds.
const (
	DecimalName   = "org.apache.kafka.connect.data.Decimal"
	DateName      = "org.apache.kafka.connect.data.Date"
	TimeName      = "org.apache.kafka.connect.data.Time"
	TimestampName = "org.apache.kafka.connect.data.Timestamp"
)

// Node is a schema, and the source of its value.
//
// The source is Constant or Read, either of which gives the whole value, and overrides the sources of the nodes inside.
// A struct may have neither. It is then never null, and each field has its own source.
type Node struct {
	Type     Type
	Optional bool
	// Name is the logical type's or the struct's name. Version is 0 if the schema has none.
	Name       string
	Version    int
	Doc        string
	Parameters []Parameter
	// Default is nil if the schema has none.
	Default *Value

	// Fields are a struct's. Items describes the elements of an array or the values of a map, and Keys the keys of a map.
	Fields      []Field
	Items, Keys *Node

	Constant *Value
	Read     Reader
	// Revision, if it is not nil, promises that the value stays the same for as long as the number does.
	// A converter may then reuse the bytes that it wrote. Nodes that change together share the pointer.
	Revision *uint64
}

// Reader returns a node's value for the current row. The value belongs to the reader, and is valid until its next call.
// A null stays null here: it is for the converter to put a default in its place.
type Reader func() (*Value, error)

// Field is a member of a struct.
type Field struct {
	Name string
	*Node
}

// Parameter is one of a schema's parameters. Their order shows in a message.
type Parameter struct{ Name, Value string }

// Field returns the struct's field with this name, or nil.
func (n *Node) Field(name string) *Node {
	if i := slices.IndexFunc(n.Fields, func(field Field) bool { return field.Name == name }); i >= 0 {
		return n.Fields[i].Node
	}
	return nil
}

// WithConstant returns a copy of the schema that always has this value.
func (n *Node) WithConstant(value *Value) *Node {
	sourced := *n
	sourced.Constant, sourced.Read, sourced.Revision = value, nil, nil
	return &sourced
}

// WithReader returns a copy of the schema whose value comes from read.
func (n *Node) WithReader(read Reader) *Node {
	sourced := *n
	sourced.Constant, sourced.Read, sourced.Revision = nil, read, nil
	return &sourced
}

// Reader returns a reader of the node's whole value, whatever its source is.
func (n *Node) Reader() Reader {
	switch {
	case n.Constant != nil:
		return func() (*Value, error) { return n.Constant, nil }
	case n.Read != nil:
		return n.Read
	}
	readers := make([]Reader, len(n.Fields))
	for i, field := range n.Fields {
		readers[i] = field.Reader()
	}
	whole := &Value{Items: make([]Value, len(readers))}
	return func() (*Value, error) {
		for i, read := range readers {
			value, err := read()
			if err != nil {
				return nil, err
			}
			whole.Items[i] = *value
		}
		return whole, nil
	}
}
