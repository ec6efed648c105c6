package coltype

import (
	"encoding/binary"
	"math"
	"strconv"
	"strings"
	"unsafe"

	"heaviside/binlog/format/debezium/connect"
	"heaviside/binlog/row"
)

// These give the type of an integer, by its size in bytes. A BIGINT UNSIGNED from 2^63 up comes out negative.
var (
	signedTypes   = [...]connect.Type{1: connect.Int8, 2: connect.Int16, 3: connect.Int32, 4: connect.Int32, 8: connect.Int64}
	unsignedTypes = [...]connect.Type{1: connect.Int16, 2: connect.Int32, 3: connect.Int32, 4: connect.Int64, 8: connect.Int64}
)

func (c *column) asInteger() (mapping, error) {
	isBoolean, err := c.selectedAsBoolean()
	size := c.IntegerSize()
	switch {
	case isBoolean || c.baseType == "BOOL" || c.baseType == "BOOLEAN":
		return c.asBoolean(), err
	case c.Unsigned && size == 8 && c.options.preciseUnsigned:
		return c.asUnsignedDecimal(), err
	}
	integer := mapping{node: connect.Node{Type: signedTypes[size]}, read: c.integerReader(), parseDefault: parseInteger}
	if c.Unsigned {
		integer.node.Type = unsignedTypes[size]
	}
	return integer, err
}

func (c *column) integerReader() cellReader {
	if c.Kind() == row.KindInt {
		return func(image *row.Image) (_ *connect.Value, err error) {
			c.value.Int, err = image.Int(c.index)
			return &c.value, err
		}
	}
	return func(image *row.Image) (*connect.Value, error) {
		number, err := image.Uint(c.index)
		c.value.Int = int64(number)
		return &c.value, err
	}
}

// parseInteger reads a default as Debezium does: by way of a double, which it rounds half up and limits to an int64.
func parseInteger(text string) *connect.Value {
	parsed := parseFloat(text)
	if parsed == nil {
		return nil
	}
	if parsed.Float >= math.MaxInt64 {
		return connect.Integer(math.MaxInt64)
	}
	whole := math.Floor(parsed.Float)
	if parsed.Float-whole >= 0.5 {
		whole++
	}
	return connect.Integer(int64(whole))
}

func parseFloat(text string) *connect.Value {
	switch text = strings.TrimSpace(text); strings.ToLower(text) {
	case "true":
		text = "1"
	case "false":
		text = "0"
	}
	number, err := strconv.ParseFloat(text, 64)
	if err != nil || math.IsNaN(number) || math.IsInf(number, 0) {
		return nil
	}
	return &connect.Value{Float: number}
}

// floatOf parses digits that have been written by this program, and so are valid.
func floatOf(digits []byte, bitSize int) float64 {
	number, _ := strconv.ParseFloat(unsafe.String(unsafe.SliceData(digits), len(digits)), bitSize) // a conversion would allocate
	return number
}

func (c *column) asFloat() mapping {
	// A FLOAT(M,D) is stored in four bytes, but Debezium makes it a double. For a REAL it is the other way round.
	isBareFloat := c.Kind() == row.KindFloat && c.declared.Scale == nil
	isSingle := isBareFloat || c.baseType == "REAL"
	if c.baseType == "FLOAT4" || c.declared.TypeName == "FLOAT SIGNED" {
		isSingle = false // Debezium does not recognise these spellings
	}
	node := connect.Node{Type: connect.Float64}
	if isSingle {
		node.Type = connect.Float32
	}
	narrow := func(value *connect.Value) *connect.Value {
		if isSingle && value != nil {
			value.Float = float64(float32(value.Float))
		}
		return value
	}
	return mapping{
		node: node,
		read: func(image *row.Image) (_ *connect.Value, err error) {
			c.value.Float, err = image.Float(c.index)
			if isBareFloat && c.source.FromSnapshot {
				// Debezium's snapshot reads the six digits that the server prints.
				c.scratch = strconv.AppendFloat(c.scratch[:0], c.value.Float, 'e', 5, 64)
				c.value.Float = floatOf(c.scratch, 32)
			}
			return narrow(&c.value), err
		},
		parseDefault: func(text string) *connect.Value { return narrow(parseFloat(text)) },
	}
}

func (c *column) asBits() mapping {
	if c.Meta == 1 {
		return c.asBoolean()
	}
	appendBits := func(dst []byte, bits uint64) []byte {
		return binary.LittleEndian.AppendUint64(dst, bits)[:(c.Meta+7)/8]
	}
	return mapping{
		node: logical(connect.Bytes, "data.Bits", connect.Parameter{Name: "length", Value: strconv.Itoa(int(c.Meta))}),
		read: func(image *row.Image) (*connect.Value, error) {
			bits, err := image.Uint(c.index)
			return c.buffered(appendBits(c.buffer[:0], bits), err)
		},
		parseDefault: func(text string) *connect.Value {
			bits, err := strconv.ParseUint("0"+strings.TrimSpace(text), 2, 64) // even a plain number is read as binary
			if err != nil {
				return nil
			}
			return &connect.Value{Bytes: appendBits(nil, bits)}
		},
	}
}

func (c *column) asVector() mapping {
	node := logical(connect.Array, "data.FloatVector")
	node.Items = &connect.Node{Type: connect.Float32}
	var elements []float32
	return mapping{node: node, read: func(image *row.Image) (_ *connect.Value, err error) {
		elements, err = image.AppendVector(elements[:0], c.index)
		c.value.Items = c.value.Items[:0]
		for _, element := range elements {
			c.value.Items = append(c.value.Items, connect.Value{Float: float64(element)})
		}
		return &c.value, err
	}}
}
