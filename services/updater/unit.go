package updater

import "heaviside/internal/rate"

// unit is the scale in which a client sent its rates. An error gives figures in that scale.
type unit int

const (
	plainUnits unit = iota
	thousandthUnits
)

// rateColumn names the rate column in the middle of a sentence.
func (u unit) rateColumn() string {
	if u == thousandthUnits {
		return "rate column, in thousandths,"
	}
	return "rate column"
}

// format writes a value of the rate column in this unit.
func (u unit) format(thousandths rate.Decimal) string {
	if u == thousandthUnits {
		return thousandths.String()
	}
	return toPlain(thousandths).String()
}

// describe writes a rate, given in plain units, in this unit, and names the unit if it is not plain.
func (u unit) describe(plain rate.Decimal) string {
	if u == thousandthUnits {
		return plain.Thousandths().String() + " thousandths"
	}
	return plain.String()
}

// exponent returns the power of ten that turns a value of the rate column into this unit.
func (u unit) exponent() int {
	if u == thousandthUnits {
		return 0
	}
	return -3
}
