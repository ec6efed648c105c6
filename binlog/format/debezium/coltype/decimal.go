package coltype

import (
	"encoding/binary"
	"math/big"
	"math/bits"
	"strconv"
	"strings"

	"heaviside/binlog/format/debezium/connect"
	"heaviside/binlog/row"
)

type decimalMode uint8

const (
	decimalPrecise decimalMode = iota
	decimalDouble
	decimalString
)

func (c *column) asDecimal() mapping {
	precision, scale := c.dimensions()
	return c.decimalMapping(c.options.decimalMode, precision, scale, func(image *row.Image) ([]byte, error) {
		return image.AppendDecimal(c.scratch[:0], c.index)
	})
}

// asUnsignedDecimal maps a BIGINT UNSIGNED, to which decimal.handling.mode does not apply.
func (c *column) asUnsignedDecimal() mapping {
	return c.decimalMapping(decimalPrecise, 20, 0, func(image *row.Image) ([]byte, error) {
		number, err := image.Uint(c.index)
		return strconv.AppendUint(c.scratch[:0], number, 10), err
	})
}

// decimalMapping maps the numbers that readDigits appends to c.scratch[:0], with as many decimals as the scale says.
func (c *column) decimalMapping(mode decimalMode, precision, scale int, readDigits func(*row.Image) ([]byte, error)) mapping {
	var node connect.Node
	var convert func(value *connect.Value, digits []byte)
	switch mode {
	case decimalDouble:
		node.Type = connect.Float64
		convert = func(value *connect.Value, digits []byte) { value.Float = floatOf(digits, 64) }
	case decimalString:
		node.Type = connect.String
		convert = func(value *connect.Value, digits []byte) { value.Bytes = digits }
	default:
		node = connect.Node{Type: connect.Bytes, Name: connect.DecimalName, Version: 1, Parameters: []connect.Parameter{
			{Name: "scale", Value: strconv.Itoa(scale)}, {Name: "connect.decimal.precision", Value: strconv.Itoa(precision)},
		}}
		convert = func(value *connect.Value, digits []byte) { value.Bytes = appendUnscaled(value.Bytes[:0], digits) }
	}
	return mapping{
		node: node,
		read: func(image *row.Image) (_ *connect.Value, err error) {
			c.scratch, err = readDigits(image)
			if err != nil {
				return nil, err
			}
			convert(&c.value, c.scratch)
			return &c.value, nil
		},
		parseDefault: func(text string) *connect.Value {
			number, ok := new(big.Rat).SetString(strings.TrimSpace(text))
			if !ok {
				return nil
			}
			number.SetString(number.FloatString(scale)) // a number that is rounded to zero loses its sign
			value := new(connect.Value)
			convert(value, []byte(number.FloatString(scale)))
			return value
		},
	}
}

// appendUnscaled appends a plain decimal number without its point, in the fewest bytes of big-endian two's complement.
func appendUnscaled(dst, digits []byte) []byte {
	const maxGroupScale = 1e19 // the largest power of ten in a uint64
	// The least significant word comes first. Four words hold 76 digits and a sign, and a DECIMAL has at most 65.
	var words [4]uint64
	used := 1
	group, groupScale := uint64(0), uint64(1)
	for i, char := range digits {
		if char >= '0' { // not the sign or the point
			group = group*10 + uint64(char-'0')
			groupScale *= 10
		}
		if groupScale < maxGroupScale && i < len(digits)-1 {
			continue
		}
		carry := group
		for w := range used {
			high, low := bits.Mul64(words[w], groupScale)
			words[w], carry = bits.Add64(low, carry, 0)
			carry += high
		}
		group, groupScale = 0, 1
		if used < len(words) {
			words[used] = carry
			used++
		}
	}

	var encoded [8 * len(words)]byte
	var borrow uint64
	for w, word := range words[:used] {
		if digits[0] == '-' {
			word, borrow = bits.Sub64(0, word, borrow)
		}
		binary.BigEndian.PutUint64(encoded[len(encoded)-8*(w+1):], word)
	}
	shortest := encoded[len(encoded)-8*used:]
	for len(shortest) > 1 && int8(shortest[0]) == int8(shortest[1])>>7 { // the first byte only repeats the sign of the second
		shortest = shortest[1:]
	}
	return append(dst, shortest...)
}
