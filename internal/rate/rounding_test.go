package rate

import (
	"math/big"
	"strings"
	"testing"
)

func TestRoundingModes(t *testing.T) {
	values := strings.Fields("2.5 3.5 -2.5 2.51 2.49 1/1000 -1/1000 7")
	for name, want := range map[string]string{
		"half-even": "2 4 -2 3 2 0 0 7",
		"half-up":   "3 4 -3 3 2 0 0 7",
		"half-down": "2 3 -2 3 2 0 0 7",
		"up":        "3 4 -3 3 3 1 -1 7",
		"down":      "2 3 -2 2 2 0 0 7",
		"ceiling":   "3 4 -2 3 3 1 0 7",
		"floor":     "2 3 -3 2 2 0 -1 7",
	} {
		mode, err := ParseRounding(name)
		var got []string
		for _, text := range values {
			value, _ := new(big.Rat).SetString(text)
			got = append(got, mode.Round(value, 0).String())
		}
		if err != nil || strings.Join(got, " ") != want {
			t.Errorf("%s gives %s and %v; want %s", name, got, err, want)
		}
	}
}

func TestMinorUnits(t *testing.T) {
	for symbol, want := range map[Symbol]int{"USD": 2, "JPY": 0, "ISK": 0, "IQD": 3, "IDR": 2, "HUF": 2, "CLF": 4, "BGN": 2, "XAU": -1, "XDR": -1, "BTC": -1} {
		if got, ok := symbol.MinorUnits(); ok != (want >= 0) || got != max(want, 0) {
			t.Errorf("%s has %d, %v; want %d", symbol, got, ok, want)
		}
	}
}
