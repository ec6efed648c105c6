package rate

import (
	"math/big"
	"testing"

	"pgregory.net/rapid"
)

func TestRoundIsHalfEven(t *testing.T) {
	for _, test := range []struct {
		value  string
		places int
		want   string
	}{
		{"0.125", 2, "0.12"}, {"0.135", 2, "0.14"}, {"0.12501", 2, "0.13"}, {"-0.125", 2, "-0.12"},
		{"1/2", 0, "0"}, {"2/3", 4, "0.6667"}, {"250", -2, "200"}, {"100", 3, "100"},
	} {
		value, _ := new(big.Rat).SetString(test.value)
		if got := Round(value, test.places).String(); got != test.want {
			t.Errorf("%s to %d places is %s, want %s", test.value, test.places, got, test.want)
		}
	}
}

func TestRoundIsNearest(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		value := big.NewRat(rapid.Int64().Draw(t, "numerator"), rapid.Int64Min(1).Draw(t, "denominator"))
		places := rapid.IntRange(-3, 15).Draw(t, "places")
		got := Round(value, places)
		// In units of the last decimal place, the result must be a whole number, and at most a half from the value.
		scaled := new(big.Rat).Mul(got.Rat(), powerOfTen(places))
		distance := new(big.Rat).Sub(scaled, new(big.Rat).Mul(value, powerOfTen(places)))
		distance.Abs(distance)
		if distance.Cmp(big.NewRat(1, 2)) > 0 || !scaled.IsInt() {
			t.Fatalf("got %s", got)
		}
	})
}

func TestTableRoundKeepsTheDigitsOfAFloat(t *testing.T) {
	for text, want := range map[string]string{
		"17187.649": "17187.6", "1234567.8": "1234570", "0.00099999951": "0.001", "10": "10", "1/3": "0.333333",
	} {
		value, _ := new(big.Rat).SetString(text)
		if got := (Table{Places: 12, Digits: 6}).Round(value).String(); got != want {
			t.Errorf("%s gives %s, want %s", text, got, want)
		}
	}
}
