package rate

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"github.com/cockroachdb/apd/v3"
)

// These limits bound the work that one number can cause. Every MySQL number is within them: a DOUBLE ranges from 5e-324 to 2e308.
const (
	maxLength   = 400
	maxExponent = 400
)

// Parse reads a rate that a user typed. It must be positive, and consist of digits with at most one decimal point.
func Parse(text string) (Decimal, error) {
	unsigned, negative := strings.CutPrefix(text, "-")
	if !isUnsignedDecimal(unsigned) {
		return Decimal{}, fmt.Errorf("the rate %.40q is not a decimal number such as 803 or 870.58", text)
	}
	value, err := parseScaled(text, 0)
	if err != nil {
		return Decimal{}, err
	}
	if negative || value.IsZero() {
		return Decimal{}, fmt.Errorf("the rate must be positive, not %.40s", text)
	}
	return value, nil
}

// ParseStored reads a number as MySQL prints it. It may have a sign, an exponent, or leading and trailing zeros.
func ParseStored(text string) (Decimal, error) { return parseScaled(text, 0) }

// FromThousandths divides a JSON number by 1000, exactly, and formats the
// result as [Decimal.String] does: "803.000000000" gives "0.803".
func FromThousandths(number []byte) (string, error) {
	if shifted, isUsual := shiftPoint(number); isUsual {
		return shifted, nil
	}
	text := string(number)
	if !isJSONNumber(text) {
		return "", fmt.Errorf("the rate %.40q is not a number", text)
	}
	value, err := parseScaled(text, -3)
	if err != nil {
		return "", err
	}
	return value.String(), nil
}

// shiftPoint is [FromThousandths] for a short number with no sign and no exponent, as nearly every stored rate is.
// The decimal library would take a third of the listener's time for those.
func shiftPoint(number []byte) (shifted string, isUsual bool) {
	const zeros, maxUsual = "0000", 48
	if len(number) > maxUsual || !IsPlain(string(number)) || number[0] == '-' {
		return "", false
	}
	whole, fraction, _ := bytes.Cut(number, []byte("."))
	var buffer [len(zeros) + maxUsual + 1]byte
	digits := append(buffer[:0], zeros[min(len(whole), len(zeros)):]...)
	digits = append(digits, whole...)
	digits = append(slices.Insert(digits, len(digits)-3, '.'), fraction...)
	return string(bytes.TrimSuffix(bytes.TrimRight(digits, "0"), []byte("."))), true
}

// parseScaled reads a number and multiplies it by 10 to the power of exponent.
func parseScaled(text string, exponent int32) (Decimal, error) {
	if len(text) > maxLength {
		return Decimal{}, fmt.Errorf("the rate is %d characters long, over the limit of %d", len(text), maxLength)
	}
	var number apd.Decimal
	_, _, err := number.SetString(text)
	if err != nil || number.Form != apd.Finite || number.Exponent > maxExponent || number.Exponent < -maxExponent {
		return Decimal{}, fmt.Errorf("the rate %.40q is not a number with an exponent within ±%d", text, maxExponent)
	}
	number.Exponent += exponent
	return fromAPD(&number), nil
}

// IsPlain reports whether text is a JSON number with no exponent.
func IsPlain(text string) bool {
	unsigned := strings.TrimPrefix(text, "-")
	leadingZero := len(unsigned) > 1 && unsigned[0] == '0' && unsigned[1] != '.'
	return !leadingZero && isUnsignedDecimal(unsigned)
}

func isJSONNumber(text string) bool {
	e := strings.IndexAny(text, "eE")
	if e < 0 {
		return IsPlain(text)
	}
	exponent := text[e+1:]
	if strings.HasPrefix(exponent, "+") || strings.HasPrefix(exponent, "-") {
		exponent = exponent[1:]
	}
	return IsPlain(text[:e]) && isDigits(exponent)
}

// isUnsignedDecimal reports whether text is digits, optionally followed by a point and more digits.
func isUnsignedDecimal(text string) bool {
	whole, fraction, hasPoint := strings.Cut(text, ".")
	if hasPoint && !isDigits(fraction) {
		return false
	}
	return isDigits(whole)
}

// isDigits reports whether text is one or more ASCII digits.
func isDigits(text string) bool {
	for i := range len(text) {
		if text[i] < '0' || text[i] > '9' {
			return false
		}
	}
	return text != ""
}
