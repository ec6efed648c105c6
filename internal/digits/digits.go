// Package digits writes whole numbers in decimal, as strconv does, but computes eight digits at a time.
//
// It exists for speed. A row's message has about a dozen numbers, and with strconv they took longer than all of its text.
package digits

import (
	"encoding/binary"
	"math/bits"
)

// asciiZeros has '0' in each byte. Combining it with eight digits turns them into characters.
const asciiZeros = 0x3030303030303030

// AppendInt appends value in decimal. It may overwrite bytes beyond the result, within dst's capacity.
func AppendInt(dst []byte, value int64) []byte {
	if value < 0 {
		return AppendUint(append(dst, '-'), -uint64(value))
	}
	return AppendUint(dst, uint64(value))
}

// AppendUint appends value in decimal. It may overwrite bytes beyond the result, within dst's capacity.
func AppendUint(dst []byte, value uint64) []byte {
	if value >= 1e8 {
		dst = AppendUint(dst, value/1e8)
		return binary.LittleEndian.AppendUint64(dst, splitDigits(value%1e8)|asciiZeros)
	}
	digits := splitDigits(value)
	// The extra bit keeps the last digit from being counted, so that zero is written as "0".
	leadingZeros := bits.TrailingZeros64(digits|1<<56) / 8
	dst = binary.LittleEndian.AppendUint64(dst, (digits|asciiZeros)>>(8*leadingZeros&63))
	return dst[:len(dst)-leadingZeros]
}

// splitDigits returns the eight decimal digits of value, one in each byte, with the first digit in the lowest byte.
//
// It splits value into two numbers of four digits, then into four of two, and then into eight of one. The numbers sit side by
// side in one word, so that one multiplication and shift divides all of them: *10486>>20 divides by 100, and *103>>10 by 10.
func splitDigits(value uint64) uint64 {
	fours := value/1e4 | value%1e4<<32
	hundreds := fours * 10486 >> 20 & 0x0000007f0000007f
	pairs := hundreds | (fours-100*hundreds)<<16
	tens := pairs * 103 >> 10 & 0x000f000f000f000f
	return tens | (pairs-10*tens)<<8
}
