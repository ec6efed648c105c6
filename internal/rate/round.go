package rate

import "math/big"

// Round rounds an exact value to a number of decimal places, half to even. If places is negative, it rounds to tens, hundreds and so on.
func Round(value *big.Rat, places int) Decimal { return HalfEven.Round(value, places) }

// placesForDigits returns the number of decimal places at which a value has the given number of significant digits.
func placesForDigits(value *big.Rat, digits int) int {
	abs := new(big.Rat).Abs(value)
	// The difference in length is the number of digits before the point, or one less than that.
	wholeDigits := len(abs.Num().String()) - len(abs.Denom().String())
	if abs.Cmp(powerOfTen(wholeDigits)) >= 0 {
		wholeDigits++
	}
	return digits - wholeDigits
}

func powerOfTen(exponent int) *big.Rat {
	absExponent := big.NewInt(int64(max(exponent, -exponent)))
	power := new(big.Rat).SetInt(new(big.Int).Exp(big.NewInt(10), absExponent, nil))
	if exponent < 0 {
		power.Inv(power)
	}
	return power
}
