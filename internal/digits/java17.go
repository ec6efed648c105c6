package digits

import (
	"bytes"
	"math"
	"math/big"
	"math/bits"
	"strconv"
	"sync"
)

// AppendJava17Float appends value as Float.toString (for a bitSize of 32) or Double.toString (for 64) does up to Java 18.
// For some values, that gives more digits than are needed to read the value back, such as 1.23456792E8 for the float 1.2345679E8.
func AppendJava17Float(dst []byte, value float64, bitSize int) []byte {
	if bitSize == 32 {
		value = float64(float32(value))
	}
	if math.IsNaN(value) {
		return append(dst, "NaN"...)
	}
	if math.Signbit(value) {
		dst, value = append(dst, '-'), -value
	}
	switch {
	case value == 0:
		return append(dst, "0.0"...)
	case math.IsInf(value, 0):
		return append(dst, "Infinity"...)
	case value >= 1e-3 && value < 1e7 && value != math.Trunc(value):
		return strconv.AppendFloat(dst, value, 'f', -1, bitSize) // This is the usual case, and Go writes it as Java does.
	}
	var room [32]byte
	figures, exponent := java17Figures(room[:0], value, bitSize)
	return appendJavaLayout(dst, bytes.TrimRight(figures, "0"), exponent)
}

// appendJavaLayout places the point in figures, the first of which stands for ten to the power of exponent.
func appendJavaLayout(dst, figures []byte, exponent int) []byte {
	switch {
	case exponent < -3 || exponent >= 7:
		return AppendInt(append(appendJavaLayout(dst, figures, 0), 'E'), int64(exponent))
	case exponent < 0:
		return append(append(dst, "0.00"[:1-exponent]...), figures...)
	case len(figures) <= exponent+1:
		dst = append(append(dst, figures...), "000000"[:exponent+1-len(figures)]...)
		return append(dst, ".0"...)
	default:
		dst = append(append(dst, figures[:exponent+1]...), '.')
		return append(dst, figures[exponent+1:]...)
	}
}

// java17Figures returns the significant figures of a positive value, and the power of ten of the first.
func java17Figures(room []byte, value float64, bitSize int) (figures []byte, exponent int) {
	precision, lowestPower := 53, -1074
	if bitSize == 32 {
		precision, lowestPower = 24, -149
	}
	// The value is mantissa << power, and its neighbours are 1 << power away.
	_, length := math.Frexp(value)
	power := max(length-precision, lowestPower)
	mantissa := uint64(math.Ldexp(value, -power))
	switch {
	case value < 1<<63 && value == math.Trunc(value):
		return wholeFigures(room, uint64(value), power)
	case value >= 1<<63 || bits.OnesCount64(mantissa) == 1 || power == lowestPower:
		return exactFigures(room, value, mantissa, power)
	}
	// For all other values, Java gives the fewest figures, as Go does.
	text := strconv.AppendFloat(room, value, 'e', -1, bitSize)
	end := bytes.IndexByte(text, 'e')
	exponent, _ = strconv.Atoi(string(text[end+1:]))
	return append(text[:1], text[min(2, end):end]...), exponent
}

// wholeFigures keeps every figure of a whole number, but for those that are worth less than a quarter of the gap to its neighbour.
func wholeFigures(room []byte, number uint64, power int) (figures []byte, exponent int) {
	unit := uint64(1)
	for power > 2 && unit*10 <= 1<<(power-2) {
		unit *= 10
	}
	figures = AppendUint(room, (number+unit/2)/unit*unit)
	return figures, len(figures) - 1
}

// fractions has the numbers with which exactFigures works. They are pooled, so that their memory is reused.
type fractions struct {
	rest, margin, unit, figure, sum big.Int
	fitsLong                        bool
}

var (
	fractionsPool = sync.Pool{New: func() any { return new(fractions) }}
	bigTen        = big.NewInt(10)
)

// exactFigures produces figures until they lie within a margin of the value, as in Steele and White's algorithm.
// The margin is half of the gap to a neighbour, or a quarter for a power of two. There are at least two figures.
func exactFigures(figures []byte, value float64, mantissa uint64, power int) (_ []byte, exponent int) {
	f := fractionsPool.Get().(*fractions)
	defer fractionsPool.Put(f)
	exponent = estimateExponent(value)
	f.reset(mantissa, power, exponent)
	for produced := 1; ; produced++ {
		f.figure.QuoRem(f.sum.Set(&f.rest), &f.unit, &f.rest)
		canRoundDown, canRoundUp := f.withinMargin()
		if produced == 1 && f.figure.Sign() == 0 && !canRoundUp {
			exponent-- // The estimate was too high.
		} else {
			figures = append(figures, '0'+byte(f.figure.Uint64()))
		}
		if produced > 1 && (canRoundDown || canRoundUp) {
			half := f.sum.Lsh(&f.rest, 1).Cmp(&f.unit)
			isOdd := f.figure.Bit(0) == 1
			if canRoundUp && (!canRoundDown || half > 0 || half == 0 && isOdd) {
				return roundUp(figures, exponent)
			}
			return figures, exponent
		}
		f.rest.Mul(&f.rest, bigTen)
		f.margin.Mul(&f.margin, bigTen)
	}
}

// estimateExponent returns the power of ten of a value's first figure, or one more. It takes the logarithm's tangent at 1.5.
func estimateExponent(value float64) int {
	fraction, length := math.Frexp(value)
	return int(math.Floor((2*fraction-1.5)/(1.5*math.Ln10) + math.Log10(1.5) + float64(length-1)*math.Log10(2)))
}

// reset makes rest/unit the value divided by ten to the power of exponent, with no factor of two that is not needed.
func (f *fractions) reset(mantissa uint64, power, exponent int) {
	f.rest.SetUint64(mantissa << 2)
	f.margin.SetUint64(uint64(min(bits.OnesCount64(mantissa), 2)))
	f.unit.SetUint64(4)
	f.rest.Lsh(&f.rest, uint(max(power, 0)))
	f.margin.Lsh(&f.margin, uint(max(power, 0)))
	f.unit.Lsh(&f.unit, uint(max(-power, 0)))
	for range exponent {
		f.unit.Mul(&f.unit, bigTen)
	}
	for range -exponent {
		f.rest.Mul(&f.rest, bigTen)
		f.margin.Mul(&f.margin, bigTen)
	}
	common := min(f.margin.TrailingZeroBits(), f.unit.TrailingZeroBits())
	f.rest.Rsh(&f.rest, common)
	f.margin.Rsh(&f.margin, common)
	f.unit.Rsh(&f.unit, common)
	f.fitsLong = f.rest.BitLen() < 64 && f.sum.Mul(&f.unit, bigTen).BitLen() < 64
}

// withinMargin reports whether the figures so far are close enough, and whether they would be with the last one raised.
// If Java works with longs, it leaves out the margin's very edge, and its products may overflow. That shows in the last figure.
func (f *fractions) withinMargin() (canRoundDown, canRoundUp bool) {
	if !f.fitsLong {
		return f.rest.Cmp(&f.margin) < 0, f.sum.Add(&f.rest, &f.margin).Cmp(&f.unit) >= 0
	}
	rest, margin, unit := 10*f.rest.Int64(), 10*f.margin.Int64(), 10*f.unit.Int64()
	return margin <= 0 || rest < margin, margin <= 0 || rest+margin > unit
}

// roundUp adds one to the last figure.
func roundUp(figures []byte, exponent int) ([]byte, int) {
	kept := bytes.TrimRight(figures, "9")
	if len(kept) == 0 {
		return append(figures[:0], '1'), exponent + 1
	}
	kept[len(kept)-1]++
	return kept, exponent
}
