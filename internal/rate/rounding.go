package rate

import (
	"fmt"
	"math/big"
	"strings"

	"github.com/cockroachdb/apd/v3"
)

// Rounding is a rounding mode. Get one from [ParseRounding], or use [HalfEven].
type Rounding string

// HalfEven rounds to the nearest value, and a tie to the even digit. It is the default everywhere.
const HalfEven Rounding = "half-even"

// ParseRounding reads the name of a mode. In the names, "up" is away from zero and "down" is towards zero.
func ParseRounding(name string) (Rounding, error) {
	switch name {
	case "half-even", "half-up", "half-down", "up", "down", "ceiling", "floor":
		return Rounding(name), nil
	default:
		return "", fmt.Errorf("the rounding %.40q is not half-even, half-up, half-down, up, down, ceiling or floor", name)
	}
}

// Round rounds an exact value to a number of decimal places. If places is negative, it rounds to tens, hundreds and so on.
func (r Rounding) Round(value *big.Rat, places int) Decimal {
	scaled := new(big.Rat).Mul(value, powerOfTen(places))
	truncated, remainder := new(big.Int).QuoRem(new(big.Int).Abs(scaled.Num()), scaled.Denom(), new(big.Int))
	rounded := apd.Decimal{Negative: value.Sign() < 0, Exponent: int32(-places)}
	digits := rounded.Coeff.SetMathBigInt(truncated)
	comparedToHalf := new(big.Int).Lsh(remainder, 1).Cmp(scaled.Denom())
	rounder := apd.Rounder(strings.ReplaceAll(string(r), "-", "_")) // The library has the same names, with underscores.
	if remainder.Sign() != 0 && rounder.ShouldAddOne(digits, rounded.Negative, comparedToHalf) {
		digits.Add(digits, apd.NewBigInt(1))
	}
	return fromAPD(&rounded)
}
