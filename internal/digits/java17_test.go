package digits

import (
	"strconv"
	"testing"
)

// Each text is what OpenJDK 17 prints for the number that it parses from the same text.
func TestJava17Float(t *testing.T) {
	for bitSize, texts := range map[int][]string{
		32: {
			"0.0", "-0.0", "1.0", "0.1", "0.5", "-3.14159", "0.001", "9.765625E-4", "9999999.0", "1.0E7", "1.23456792E8", "1.0E10",
			"3.4028235E38", "1.4E-45", "1.17549435E-38", "1.0E-43", "-5.4999935E25", "-9.7508945E25", "NaN", "Infinity", "-Infinity",
		},
		64: {
			"100.0", "1234567.125", "0.00123", "1.0E-5", "1.0E7", "1.2345678901E10", "0.30000000000000004", "0.002", "9.007199254740992E15",
			"2.82879384806159008E17", "9.223372036854776E18", "1.9999999999999998E23", "9.999999999999999E22", "3.9917241542493426E25",
			"1.0E100", "1.7976931348623157E308", "2.2250738585072014E-308", "4.9E-324", "1.0E-323",
		},
	} {
		for _, want := range texts {
			value, err := strconv.ParseFloat(want, bitSize)
			if err != nil {
				t.Fatal(err)
			}
			if got := string(AppendJava17Float([]byte("="), value, bitSize)); got != "="+want {
				t.Errorf("the float%d %s is written as %s", bitSize, want, got[1:])
			}
		}
	}
}
