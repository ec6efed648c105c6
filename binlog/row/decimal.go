package row

import (
	"bytes"
	"errors"
	"fmt"
	"strconv"

	"heaviside/internal/digits"
)

// A binary DECIMAL is a series of big-endian numbers, each of which holds a group of nine digits in four bytes.
// The groups are counted outwards from the point, so the first and the last group may be shorter.
const groupDigits = 9

// groupSizes gives the size in bytes of a group, indexed by its number of digits.
var groupSizes = [groupDigits + 1]int{0, 1, 1, 2, 2, 3, 3, 4, 4, 4}

var errBadDecimal = errors.New("malformed DECIMAL")

// decimalLayout describes the binary form of one DECIMAL type.
type decimalLayout struct {
	// whole and scale are the numbers of digits before and after the point.
	whole, scale int
}

func newDecimalLayout(precision, scale int) (decimalLayout, error) {
	// A column has at most 65 digits. But the server computes with nine groups, and a JSON document can hold such a result.
	if precision < 1 || precision > 9*groupDigits || scale > precision {
		return decimalLayout{}, fmt.Errorf("DECIMAL(%d,%d) is not a valid type", precision, scale)
	}
	return decimalLayout{whole: precision - scale, scale: scale}, nil
}

// size returns the size of a value in bytes.
func (l decimalLayout) size() int {
	fullGroups := l.whole/groupDigits + l.scale/groupDigits
	return fullGroups*groupSizes[groupDigits] + groupSizes[l.whole%groupDigits] + groupSizes[l.scale%groupDigits]
}

// maxPlainScale is the largest scale at which Java's BigDecimal never uses an exponent.
const maxPlainScale = 6

func decimalPlan(precision, scale int) (plan, error) {
	layout, err := newDecimalLayout(precision, scale)
	if err != nil {
		return plan{}, err
	}
	decimal := plan{size: layout.size(), writeJSON: layout.appendPlain, appendDecimal: layout.appendPlain}
	if scale > maxPlainScale {
		decimal.writeJSON = layout.appendAsJava
	}
	return decimal, nil
}

// appendPlain writes a cell of l.size() bytes with no exponent.
func (l decimalLayout) appendPlain(dst, cell []byte) ([]byte, error) {
	start := len(dst)

	// The first bit is flipped, so that it is set in a positive number. In a negative number, every bit is inverted as well.
	signBit := byte(0x80)
	negative := cell[0]&signBit == 0
	var invert byte
	if negative {
		dst = append(dst, '-')
		invert = 0xff
	}

	malformed := false
	nextGroup := func(count int) (group uint64) {
		size := groupSizes[count]
		for _, b := range cell[:size] {
			group = group<<8 | uint64(b^invert^signBit)
			signBit = 0 // only the first byte has it
		}
		cell = cell[size:]
		malformed = malformed || group >= powersOfTen[count]
		return group
	}

	nonzero := false
	for left := l.whole; left > 0; {
		count := (left-1)%groupDigits + 1
		left -= count
		group := nextGroup(count)
		if nonzero {
			dst = appendDigits(dst, uint32(group), count)
		} else if group != 0 {
			dst = digits.AppendUint(dst, group) // the first digits have no leading zeros
			nonzero = true
		}
	}
	if !nonzero {
		dst = append(dst, '0')
	}
	if l.scale > 0 {
		dst = append(dst, '.')
	}
	for left := l.scale; left > 0; left -= groupDigits {
		count := min(left, groupDigits)
		group := nextGroup(count)
		dst = appendDigits(dst, uint32(group), count)
		nonzero = nonzero || group != 0
	}

	if malformed {
		return nil, errBadDecimal
	}
	if negative && !nonzero {
		dst = append(dst[:start], dst[start+1:]...) // zero has no sign
	}
	return dst, nil
}

// appendAsJava writes a cell as Java's BigDecimal does, which is how Maxwell writes it.
func (l decimalLayout) appendAsJava(dst, cell []byte) ([]byte, error) {
	out, err := l.appendPlain(dst, cell)
	if err != nil {
		return nil, err
	}
	return useExponentIfTiny(out, len(dst)), nil
}

// useExponentIfTiny rewrites the plain decimal at dst[start:] with an exponent if BigDecimal would use one.
// BigDecimal does so for a number that is below 10^-6 and has a scale of 7 or more.
func useExponentIfTiny(dst []byte, start int) []byte {
	if dst[start] == '-' {
		start++
	}
	const tinyPrefix = "0.000000"
	number := dst[start:]
	if len(number) <= len(tinyPrefix) || string(number[:len(tinyPrefix)]) != tinyPrefix {
		return dst
	}
	fraction := number[len("0."):]
	significant := bytes.TrimLeft(fraction, "0")
	if len(significant) == 0 {
		significant = fraction[:1]
	}
	exponent := len(fraction) - len(significant) + 1
	dst = append(dst[:start], significant[0])
	if len(significant) > 1 {
		dst = append(dst, '.')
		dst = append(dst, significant[1:]...)
	}
	dst = append(dst, "E-"...)
	return strconv.AppendInt(dst, int64(exponent), 10)
}
