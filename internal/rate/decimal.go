package rate

import (
	"math/big"

	"github.com/cockroachdb/apd/v3"
)

// Decimal is an exact decimal number. It is stored as its shortest text with no exponent, so == compares values.
// The zero value is 0.
type Decimal struct{ text string }

// One is the rate of the base currency.
var One = Decimal{"1"}

// String returns the number with no exponent and no needless zeros, such as "0.803" or "1000".
func (d Decimal) String() string {
	if d.text == "" {
		return "0"
	}
	return d.text
}

// IsZero reports whether the number is 0.
func (d Decimal) IsZero() bool { return d.text == "" }

// Thousandths converts a rate in plain units to the scale of the currency table: 0.803 becomes 803.
func (d Decimal) Thousandths() Decimal {
	number, _, _ := apd.NewFromString(d.String()) // A Decimal's text always parses.
	number.Exponent += 3
	return fromAPD(number)
}

// Rat returns the number as a fraction, for exact arithmetic.
func (d Decimal) Rat() *big.Rat {
	fraction, _ := new(big.Rat).SetString(d.String())
	return fraction
}

// DividedBy returns d divided by divisor, exactly. The divisor must not be zero.
func (d Decimal) DividedBy(divisor Decimal) *big.Rat {
	return new(big.Rat).Quo(d.Rat(), divisor.Rat())
}

// fromAPD converts a number of the decimal library. It strips the number's trailing zeros in place.
func fromAPD(number *apd.Decimal) Decimal {
	if number.IsZero() {
		return Decimal{}
	}
	number.Reduce(number)
	return Decimal{number.Text('f')}
}
