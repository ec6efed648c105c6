package row

import (
	"bytes"
	"encoding/binary"
	"math"
	"strconv"

	"heaviside/internal/digits"
)

// integerPlan returns the plan for an integer that takes size bytes in the binlog.
func integerPlan(column *Column, size int) plan {
	if column.Unsigned {
		return plan{size: size, writeJSON: writeUnsigned, readUint: infallible(littleEndian)}
	}
	return plan{size: size, writeJSON: writeSigned, readInt: infallible(signedLittleEndian)}
}

func writeUnsigned(dst, cell []byte) ([]byte, error) {
	return digits.AppendUint(dst, littleEndian(cell)), nil
}

func writeSigned(dst, cell []byte) ([]byte, error) {
	return digits.AppendInt(dst, signedLittleEndian(cell)), nil
}

func writeBit(dst, cell []byte) ([]byte, error) {
	return digits.AppendUint(dst, bigEndian(cell)), nil
}

// decodeYear reads a YEAR, which is stored as the years since 1900. A stored 0 stands for the year 0000.
func decodeYear(cell []byte) int64 {
	if cell[0] == 0 {
		return 0
	}
	return 1900 + int64(cell[0])
}

func writeYear(dst, cell []byte) ([]byte, error) {
	return digits.AppendInt(dst, decodeYear(cell)), nil
}

func decodeFloat(cell []byte) float64 {
	return float64(math.Float32frombits(binary.LittleEndian.Uint32(cell)))
}

func decodeDouble(cell []byte) float64 {
	return math.Float64frombits(binary.LittleEndian.Uint64(cell))
}

func writeFloat(dst, cell []byte) ([]byte, error) {
	return appendJavaFloat(dst, decodeFloat(cell), 32), nil
}

func writeDouble(dst, cell []byte) ([]byte, error) {
	return appendJavaFloat(dst, decodeDouble(cell), 64), nil
}

// isPlainInJava reports whether Java writes value without an exponent.
func isPlainInJava(value float64) bool {
	abs := math.Abs(value)
	inRange := abs >= 1e-3 && abs < 1e7
	return inRange || value == 0
}

func isFinite(value float64) bool { return !math.IsNaN(value) && !math.IsInf(value, 0) }

// appendJavaFloat writes value as Java's Float.toString (for a bitSize of 32) or Double.toString (for 64) does,
// which is how Maxwell writes it. JSON has no NaN or infinity, so those become null.
func appendJavaFloat(dst []byte, value float64, bitSize int) []byte {
	start := len(dst)
	if isPlainInJava(value) {
		dst = strconv.AppendFloat(dst, value, 'f', -1, bitSize)
		if value == math.Trunc(value) {
			dst = append(dst, ".0"...)
		}
		return dst
	}
	if !isFinite(value) {
		return append(dst, "null"...)
	}
	dst = strconv.AppendFloat(dst, value, 'E', -1, bitSize)
	if bytes.IndexByte(dst[start:], '.') < 0 {
		// Java writes at least two digits, and takes the closest two. So 5E-324 becomes 4.9E-324.
		dst = strconv.AppendFloat(dst[:start], value, 'E', 1, bitSize)
	}
	// Go writes the exponent as E+07 or E-07, and Java as E7 or E-7.
	signAt := bytes.LastIndexByte(dst, 'E') + 1
	exponent := bytes.TrimLeft(dst[signAt+1:], "0")
	if dst[signAt] == '-' {
		return append(dst[:signAt+1], exponent...)
	}
	return append(dst[:signAt], exponent...)
}

// digitPairs has the two digits of n, for n from 0 to 99, at index 2*n.
const digitPairs = "00010203040506070809101112131415161718192021222324252627282930313233343536373839" +
	"404142434445464748495051525354555657585960616263646566676869707172737475767778798081828384858687888990919293949596979899"

var powersOfTen = [...]uint64{1, 10, 100, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9}

// appendDigits writes the last count decimal digits of value, with leading zeros. count is at most 9.
func appendDigits(dst []byte, value uint32, count int) []byte {
	dst = append(dst, "000000000"[:count]...)
	out := dst[len(dst)-count:]
	for ; count >= 2; count -= 2 {
		pair := value % 100 * 2
		out[count-2], out[count-1] = digitPairs[pair], digitPairs[pair+1]
		value /= 100
	}
	if count == 1 {
		out[0] = byte('0' + value%10)
	}
	return dst
}

// trimFraction drops the zeros at the end of a fraction, and then the point if no digit follows it.
func trimFraction(number []byte) []byte {
	return bytes.TrimSuffix(bytes.TrimRight(number, "0"), []byte("."))
}
