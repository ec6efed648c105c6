package coltype

import (
	"strconv"
	"unicode/utf16"
	"unicode/utf8"

	"heaviside/binlog/format/debezium/connect"
	"heaviside/binlog/row"
)

// applyRule changes a node as the first of the rules for columns that matches says. A mask's values are already in the image.
func (c *column) applyRule(node *connect.Node) error {
	switch {
	case c.Replacement.Masked:
		node.Parameters = append(node.Parameters, connect.Parameter{Name: "masked", Value: "true"})
		if length, _ := c.dimensions(); c.Replacement.Hashed && length > 0 {
			c.cut(node, length)
		}
	case c.Replacement.Truncated:
		c.truncate(node, c.Replacement.TruncatedTo)
	default:
		typed, err := c.options.typedColumns.Match(c.qualified(c.Name))
		if err == nil && !typed {
			typed, err = c.options.typedTypes.Match(c.qualified(c.declared.TypeName))
		}
		if !typed {
			return err
		}
		node.Parameters = append(node.Parameters, c.sourceTypeParameters()...)
	}
	return nil
}

// truncate cuts a node's strings, whatever they were converted from, and the bytes of a binary column.
// Debezium leaves a column alone if its type has a length that is within the limit.
func (c *column) truncate(node *connect.Node, limit int) {
	if length, _ := c.dimensions(); length != unset && length <= limit {
		return
	}
	node.Parameters = append(node.Parameters, connect.Parameter{Name: "truncateLength", Value: strconv.Itoa(limit)})
	c.cut(node, limit)
}

// cut is truncate without a change to the schema.
func (c *column) cut(node *connect.Node, limit int) {
	isString := node.Type == connect.String
	if !isString && c.Kind() != row.KindBytes {
		return
	}
	read, shortened := node.Read, new(connect.Value)
	node.Read = func() (*connect.Value, error) {
		value, err := read()
		if err != nil || value.Null || len(value.Bytes) <= limit {
			return value, err
		}
		size := limit
		if isString {
			size = sizeOfCodeUnits(value.Bytes, limit)
		}
		shortened.Bytes = value.Bytes[:size:size]
		return shortened, nil
	}
}

// sizeOfCodeUnits returns the size of the whole characters at the start of text that fit in count of Java's UTF-16 code units.
func sizeOfCodeUnits(text []byte, count int) (size int) {
	for size < len(text) {
		char, charSize := utf8.DecodeRune(text[size:])
		if count -= utf16.RuneLen(char); count < 0 {
			break
		}
		size += charSize
	}
	return size
}

func (c *column) sourceTypeParameters() []connect.Parameter {
	var parameters []connect.Parameter
	add := func(name, value string, present bool) {
		if present {
			parameters = append(parameters, connect.Parameter{Name: "__debezium.source.column." + name, Value: value})
		}
	}
	length, scale := c.dimensions()
	add("type", c.declared.TypeName, true)
	add("length", strconv.Itoa(length), length != unset)
	add("scale", strconv.Itoa(scale), scale != unset)
	add("comment", c.comment(), c.comment() != "")
	add("name", c.Name, true)
	return parameters
}
