package converter

import (
	"encoding/base64"
	"math"
	"strconv"
	"unsafe"

	"heaviside/binlog/format/debezium/connect"
	"heaviside/binlog/format/debezium/settings"
	"heaviside/binlog/row"
	"heaviside/internal/digits"
)

// jsonConverter is Connect's JsonConverter.
type jsonConverter struct {
	planner     planner
	withSchemas bool
}

func readJSON(properties settings.Settings, withSchemas bool) connect.Converter {
	properties.Number("schemas.cache.size", 0, 0, math.MaxInt32) // A plan keeps its schema, so there is no cache to size.
	return &jsonConverter{
		withSchemas: withSchemas,
		planner: planner{
			encoding:    jsonEncoding{numericDecimals: properties.Choice("decimal.format", "BASE64", "NUMERIC") == "NUMERIC"},
			useDefaults: properties.Bool("replace.null.with.default", true),
		},
	}
}

func (c *jsonConverter) Compile(_ string, node *connect.Node) (connect.Writer, error) {
	if node == nil {
		return writeNull, nil
	}
	if !c.withSchemas {
		return c.planner.writer(nil, node, nil)
	}
	head, err := c.appendSchema([]byte(`{"schema":`), node)
	if err != nil {
		return nil, err
	}
	return c.planner.writer(append(head, `,"payload":`...), node, []byte("}"))
}

// jsonEncoding writes values as Jackson does.
type jsonEncoding struct{ numericDecimals bool }

func (jsonEncoding) nullMarks(*connect.Node) (null, present []byte) { return []byte("null"), nil }

func (jsonEncoding) structMarks(node *connect.Node) ([][]byte, []byte) {
	return objectMarks(node, row.AppendString)
}

// objectMarks returns the punctuation of a struct that is written as {"name":value,...}.
func objectMarks(node *connect.Node, appendName func([]byte, string) []byte) (before [][]byte, end []byte) {
	if len(node.Fields) == 0 {
		return nil, []byte("{}")
	}
	separator := byte('{')
	for _, field := range node.Fields {
		before = append(before, append(appendName([]byte{separator}, field.Name), ':'))
		separator = ','
	}
	return before, []byte("}")
}

func (e jsonEncoding) scalar(node *connect.Node) appender {
	switch {
	case node.Type == connect.String:
		return appendJSONString
	case isDecimal(node) && e.numericDecimals:
		return decimalAppender(node)
	case node.Type == connect.Bytes:
		return appendQuotedBase64
	case node.Type == connect.Float32 || node.Type == connect.Float64:
		return quoteUnlessFinite(plainAppender(node))
	default:
		return plainAppender(node)
	}
}

func (jsonEncoding) collection(node *connect.Node, keys, items *slot) appender {
	switch {
	case keys == nil:
		return listMarks{open: "[", between: ",", end: "]"}.appender(items)
	case node.Keys.Type == connect.String:
		return listMarks{open: "{", between: ",", end: "}"}.appender(keys, items.around(":", ""))
	default:
		return listMarks{open: "[", between: ",", end: "]"}.appender(keys.around("[", ""), items.around(",", "]"))
	}
}

func appendJSONString(dst []byte, value *connect.Value) ([]byte, error) {
	return row.AppendString(dst, unsafe.String(unsafe.SliceData(value.Bytes), len(value.Bytes))), nil
}

func appendQuotedBase64(dst []byte, value *connect.Value) ([]byte, error) {
	return append(base64.StdEncoding.AppendEncode(append(dst, '"'), value.Bytes), '"'), nil
}

// quoteUnlessFinite writes NaN and the infinities as strings, since JSON has no such numbers.
func quoteUnlessFinite(write appender) appender {
	return func(dst []byte, value *connect.Value) ([]byte, error) {
		if math.Abs(value.Float) <= math.MaxFloat64 {
			return write(dst, value)
		}
		dst, err := write(append(dst, '"'), value)
		return append(dst, '"'), err
	}
}

func (c *jsonConverter) appendSchema(dst []byte, node *connect.Node) ([]byte, error) {
	dst, err := c.appendSchemaMembers(dst, node)
	return append(dst, '}'), err
}

// appendSchemaMembers leaves the schema's object open, because a field's name goes at its end.
func (c *jsonConverter) appendSchemaMembers(dst []byte, node *connect.Node) ([]byte, error) {
	dst, err := c.appendInnerSchemas(row.AppendString(append(dst, `{"type":`...), node.Type.String()), node)
	if err != nil {
		return nil, err
	}
	dst = strconv.AppendBool(append(dst, `,"optional":`...), node.Optional)
	if node.Name != "" {
		dst = row.AppendString(append(dst, `,"name":`...), node.Name)
	}
	if node.Version != 0 {
		dst = digits.AppendInt(append(dst, `,"version":`...), int64(node.Version))
	}
	if node.Doc != "" {
		dst = row.AppendString(append(dst, `,"doc":`...), node.Doc)
	}
	if len(node.Parameters) > 0 {
		dst = appendParameters(append(dst, `,"parameters":`...), node.Parameters, row.AppendString)
	}
	if !hasDefault(node) {
		return dst, nil
	}
	slot, err := c.planner.slot(node, "")
	if err != nil {
		return nil, err
	}
	return slot.append(append(dst, `,"default":`...), node.Default)
}

func (c *jsonConverter) appendInnerSchemas(dst []byte, node *connect.Node) (_ []byte, err error) {
	switch node.Type {
	case connect.Array:
		return c.appendSchema(append(dst, `,"items":`...), node.Items)
	case connect.Map:
		dst, err = c.appendSchema(append(dst, `,"keys":`...), node.Keys)
		if err != nil {
			return nil, err
		}
		return c.appendSchema(append(dst, `,"values":`...), node.Items)
	case connect.Struct:
		dst = append(dst, `,"fields":[`...)
		for i, field := range node.Fields {
			if i > 0 {
				dst = append(dst, ',')
			}
			dst, err = c.appendSchemaMembers(dst, field.Node)
			if err != nil {
				return nil, err
			}
			dst = append(row.AppendString(append(dst, `,"field":`...), field.Name), '}')
		}
		return append(dst, ']'), nil
	default:
		return dst, nil
	}
}

// appendParameters writes at least one parameter as a JSON object.
func appendParameters(dst []byte, parameters []connect.Parameter, appendString func([]byte, string) []byte) []byte {
	separator := byte('{')
	for _, parameter := range parameters {
		dst = appendString(append(dst, separator), parameter.Name)
		dst = appendString(append(dst, ':'), parameter.Value)
		separator = ','
	}
	return append(dst, '}')
}
