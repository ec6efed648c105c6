// Package coltype gives a MySQL column the schema and the values that Debezium gives it.
//
// [Options.Node] chooses a mapping by the column's kind. Each family of types has a file, which holds
// the schema, the reader of a cell, and the parser of a DEFAULT clause for each handling mode.
package coltype

import (
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"

	"heaviside/binlog/catalog/schema"
	"heaviside/binlog/format/debezium/connect"
	"heaviside/binlog/row"
)

// Row is the row that a column's node reads. Its owner sets it before each message.
type Row struct {
	Image *row.Image
	// FromSnapshot is set for a snapshot's row. Debezium writes some of its values differently.
	FromSnapshot bool
}

// Node returns the schema of a table's column, with a reader of that column in source.
// A value may point into the data of the row's image. Node returns nil for a column whose type is not known.
func (o *Options) Node(table *row.Table, index int, source *Row) (*connect.Node, error) {
	c := o.newColumn(table, index, source)
	node, err := c.plan()
	if node == nil {
		return nil, err
	}
	if err := c.applyRule(node); err != nil {
		return nil, c.wrap(err)
	}
	return node, nil
}

// KeyNode is [Options.Node] for a field of a message's key, which has none of the parameters that rules for columns add.
func (o *Options) KeyNode(table *row.Table, index int, source *Row) (*connect.Node, error) {
	return o.newColumn(table, index, source).plan()
}

// column is the state of one node.
type column struct {
	*row.Column
	options *Options
	table   *row.Table
	index   int
	source  *Row
	// declared stands in for Column.Declared, and is never nil.
	declared *schema.Declaration
	// baseType is the first word of the declared type.
	baseType string

	node *connect.Node
	// value is what the reader returns. Its bytes are in buffer, or in the image. scratch holds an intermediate form.
	value           connect.Value
	buffer, scratch []byte
	warned          bool
}

// mapping is what a column's type and the handling modes decide.
type mapping struct {
	node connect.Node
	// read is called only if the image has a value for the column.
	read cellReader
	// parseDefault converts the result of defaultText. It is nil, or returns nil, if the schema gets no default.
	parseDefault func(text string) *connect.Value
	// placeholder, if it is set, is the value of a column that the image lacks.
	placeholder *connect.Value
}

type cellReader func(*row.Image) (*connect.Value, error)

func (o *Options) newColumn(table *row.Table, index int, source *Row) *column {
	c := &column{Column: &table.Columns[index], options: o, table: table, index: index, source: source}
	c.declared = c.Declared
	if c.declared == nil {
		c.declared = &schema.Declaration{TypeName: strings.ToUpper(c.SQLType), Nullable: !slices.Contains(table.PrimaryKey, index)}
	}
	c.baseType, _, _ = strings.Cut(c.declared.TypeName, " ")
	return c
}

func (c *column) plan() (*connect.Node, error) {
	mapped, err := c.chooseMapping()
	if err != nil {
		return nil, c.wrap(err)
	}
	if mapped.read == nil {
		return nil, nil
	}
	c.node = &mapped.node
	c.node.Optional = c.node.Optional || c.declared.Nullable
	if comment := c.comment(); comment != "" {
		c.node.Doc = comment
	}
	if text, ok := defaultText(c.declared.Default); ok && mapped.parseDefault != nil {
		c.node.Default = mapped.parseDefault(text)
	}
	source, index, read, placeholder := c.source, c.index, mapped.read, mapped.placeholder
	return c.node.WithReader(func() (*connect.Value, error) {
		switch image := source.Image; {
		case image.HasValue(index):
			return read(image)
		case image.Has(index):
			return connect.Null, nil
		case placeholder != nil:
			return placeholder, nil
		default:
			return nil, c.wrap(errNotLogged)
		}
	}), nil
}

var errNotLogged = errors.New("the server did not log its value, and Debezium's messages have every column; set binlog_row_image=FULL")

func (c *column) chooseMapping() (mapping, error) {
	switch c.Kind() {
	case row.KindInt, row.KindUint:
		return c.asInteger()
	case row.KindFloat, row.KindDouble:
		return c.asFloat(), nil
	case row.KindDecimal:
		return c.asDecimal(), nil
	case row.KindBit:
		return c.asBits(), nil
	case row.KindYear:
		return c.asYear(), nil
	case row.KindDate:
		return c.asDate(), nil
	case row.KindTime:
		return c.asTime(), nil
	case row.KindDatetime:
		return c.asDatetime(), nil
	case row.KindTimestamp:
		return c.asTimestamp(), nil
	case row.KindText, row.KindInet:
		return c.asText(), nil
	case row.KindUUID:
		return mapping{node: logical(connect.String, "data.Uuid"), read: c.readText}, nil
	case row.KindBytes:
		return c.asBinary(), nil
	case row.KindEnum:
		return c.asLabels("data.Enum"), nil
	case row.KindSet:
		return c.asLabels("data.EnumSet"), nil
	case row.KindJSON:
		return c.asJSON(), nil
	case row.KindGeometry:
		return c.asGeometry(), nil
	case row.KindVector:
		return c.asVector(), nil
	default:
		return mapping{}, nil
	}
}

// logical returns the schema of one of Debezium's logical types.
func logical(base connect.Type, name string, parameters ...connect.Parameter) connect.Node {
	return connect.Node{Type: base, Name: "io.debezium." + name, Version: 1, Parameters: parameters}
}

// buffered returns the value whose bytes have been appended to c.buffer[:0], and keeps their space for the next row.
func (c *column) buffered(bytes []byte, err error) (*connect.Value, error) {
	if err != nil {
		return nil, err
	}
	c.buffer, c.value.Bytes = bytes, bytes
	return &c.value, nil
}

// outOfRange returns what takes the place of a value that the field's type cannot hold. As in Debezium,
// that is null or the default. If the field can have neither, or the user has asked for it, the result is an error.
func (c *column) outOfRange(cause error) (*connect.Value, error) {
	substitute := c.node.Default
	if c.node.Optional {
		substitute = connect.Null
	}
	if substitute == nil || c.options.onOutOfRange == failureFail {
		return nil, c.wrap(cause)
	}
	if c.options.onOutOfRange == failureWarn && !c.warned {
		c.warned = true
		slog.Warn("sending null or the default in place of values that are out of range", "cause", c.wrap(cause))
	}
	return substitute, nil
}

// qualified returns a name with those of the database and the table before it.
func (c *column) qualified(name string) string {
	return c.table.Database + "." + c.table.Name + "." + name
}

func (c *column) wrap(err error) error {
	return fmt.Errorf("column %q of table %q: %w", c.Name, c.table.Database+"."+c.table.Name, err)
}
