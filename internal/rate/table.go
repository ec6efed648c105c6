package rate

import "math/big"

// TableName is the name of the currency table in MySQL.
const TableName = "currency"

// DefaultBase is the currency in which the table's rates are quoted, unless --base names another.
const DefaultBase Symbol = "USD"

// Table describes the currency table's base currency and precision. It is the response to GET /table.
type Table struct {
	Base Symbol `json:"base"`
	// Places is how many decimal places a rate in plain units keeps.
	Places int `json:"places"`
	// Digits, for a floating-point column, is how many significant digits it keeps.
	Digits int `json:"digits,omitempty"`
}

// Round rounds a value, half to even, to the table's precision.
func (t Table) Round(value *big.Rat) Decimal {
	if t.Digits > 0 {
		return Round(value, min(t.Places, placesForDigits(value, t.Digits)))
	}
	return Round(value, t.Places)
}
