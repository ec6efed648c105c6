package converter

import (
	"slices"
	"strconv"

	"heaviside/binlog/format/debezium/connect"
	"heaviside/internal/digits"
)

// plainAppender writes a number, a boolean or a string as Java's toString does.
func plainAppender(node *connect.Node) appender {
	switch node.Type {
	case connect.Boolean:
		return func(dst []byte, value *connect.Value) ([]byte, error) {
			return strconv.AppendBool(dst, value.Int != 0), nil
		}
	case connect.Float32:
		return func(dst []byte, value *connect.Value) ([]byte, error) {
			return digits.AppendJava17Float(dst, value.Float, 32), nil
		}
	case connect.Float64:
		return func(dst []byte, value *connect.Value) ([]byte, error) {
			return digits.AppendJava17Float(dst, value.Float, 64), nil
		}
	case connect.String:
		return appendBytes
	default:
		return appendInteger
	}
}

func appendBytes(dst []byte, value *connect.Value) ([]byte, error) {
	return append(dst, value.Bytes...), nil
}

func appendInteger(dst []byte, value *connect.Value) ([]byte, error) {
	return digits.AppendInt(dst, value.Int), nil
}

func isDecimal(node *connect.Node) bool {
	return node.Type == connect.Bytes && node.Name == connect.DecimalName
}

// numberParameter returns one of a schema's parameters, or fallback if it is missing or not a number.
func numberParameter(node *connect.Node, name string, fallback int) int {
	for _, parameter := range node.Parameters {
		if parameter.Name != name {
			continue
		}
		if number, err := strconv.Atoi(parameter.Value); err == nil {
			return number
		}
	}
	return fallback
}

// decimalAppender writes a Decimal as Java's BigDecimal.toString does.
func decimalAppender(node *connect.Node) appender {
	scale := numberParameter(node, "scale", 0)
	return func(dst []byte, value *connect.Value) ([]byte, error) {
		dst, start := appendUnscaled(dst, value.Bytes)
		return placePoint(dst, start, scale), nil
	}
}

// appendUnscaled writes a big-endian two's complement number in decimal. Its digits begin at start, after any sign.
func appendUnscaled(dst, number []byte) (_ []byte, start int) {
	var room [32]byte // enough for MySQL's 65 digits
	magnitude := append(room[:0], number...)
	if len(number) > 0 && number[0] >= 0x80 {
		dst = append(dst, '-')
		carry := 1
		for i, part := range slices.Backward(magnitude) {
			carry += int(^part)
			magnitude[i], carry = byte(carry), carry>>8
		}
	}
	return appendMagnitude(dst, magnitude), len(dst)
}

// appendMagnitude writes an unsigned big-endian number in decimal, and overwrites it on the way.
func appendMagnitude(dst, magnitude []byte) []byte {
	const group, groupDigits = 1e16, 16
	for len(magnitude) > 0 && magnitude[0] == 0 {
		magnitude = magnitude[1:]
	}
	var rest uint64
	if len(magnitude) <= 8 {
		for _, part := range magnitude {
			rest = rest<<8 | uint64(part)
		}
		return digits.AppendUint(dst, rest)
	}
	for i, part := range magnitude {
		rest = rest<<8 | uint64(part)
		magnitude[i], rest = byte(rest/group), rest%group
	}
	dst = appendMagnitude(dst, magnitude)
	// A leading 1 keeps the group's leading zeros, and is then dropped.
	at := len(dst)
	dst = digits.AppendUint(dst, group+rest)
	return append(dst[:at], dst[at+1:at+1+groupDigits]...)
}

// placePoint divides the digits at dst[start:] by ten to the power of scale.
// BigDecimal uses an exponent for a negative scale, and if more than five zeros would follow the point.
func placePoint(dst []byte, start, scale int) []byte {
	count := len(dst) - start
	exponent := count - 1 - scale
	switch {
	case scale == 0:
		return dst
	case scale > 0 && count > scale:
		return slices.Insert(dst, len(dst)-scale, '.')
	case scale > 0 && exponent >= -6:
		return slices.Insert(dst, start, []byte("0.00000")[:2+scale-count]...)
	}
	if count > 1 {
		dst = slices.Insert(dst, start+1, '.')
	}
	dst = append(dst, 'E')
	if exponent > 0 {
		dst = append(dst, '+')
	}
	return digits.AppendInt(dst, int64(exponent))
}

// listMarks is the punctuation of an array or a map.
type listMarks struct{ open, between, end string }

// appender returns the appender of a collection. An entry has one slot in an array, and two in a map.
func (m listMarks) appender(entry ...*slot) appender {
	return func(dst []byte, value *connect.Value) (_ []byte, err error) {
		dst = append(dst, m.open...)
		for i := range value.Items {
			if i > 0 && i%len(entry) == 0 {
				dst = append(dst, m.between...)
			}
			dst, err = entry[i%len(entry)].append(dst, &value.Items[i])
			if err != nil {
				return nil, err
			}
		}
		return append(dst, m.end...), nil
	}
}

// around returns a slot that writes the same values between two pieces of text.
func (s *slot) around(before, after string) *slot {
	wrapped := *s
	wrapped.prepend([]byte(before))
	wrapped.null = append(wrapped.null, after...)
	wrapped.write = func(dst []byte, value *connect.Value) ([]byte, error) {
		dst, err := s.write(dst, value)
		return append(dst, after...), err
	}
	return &wrapped
}
