package rate

import (
	"math/big"
	"slices"
	"testing"
)

func TestIsPlausibleMove(t *testing.T) {
	for _, test := range []struct {
		percent int64
		days    int
		want    bool
	}{
		{100, 0, true}, {120, 0, true}, {120, 1, true}, {130, 1, false}, {140, 30, true}, {160, 30, false},
		{210, 365, true}, {240, 365, false}, {450, 10_000, true}, {1000, 10_000, false},
	} {
		before, after := big.NewRat(100, 1), big.NewRat(test.percent, 1)
		if IsPlausibleMove(before, after, test.days) != test.want || IsPlausibleMove(after, before, test.days) != test.want {
			t.Errorf("%+v does not hold in both directions", test)
		}
	}
}

func TestIsPlausibleShift(t *testing.T) {
	moves := func(count int, percent int64, days int) []Move {
		return slices.Repeat([]Move{{Before: big.NewRat(100, 1), After: big.NewRat(percent, 1), Days: days}}, count)
	}
	for name, test := range map[string]struct {
		moves []Move
		want  bool
	}{
		"all by 10% in a day":  {moves(5, 110, 1), false},
		"all by 10% in a year": {moves(5, 110, 365), true},
		"too few to tell":      {moves(4, 110, 1), true},
		"half of them":         {append(moves(3, 110, 1), moves(3, 101, 1)...), true},
		"most of them":         {append(moves(4, 90, 1), moves(3, 101, 1)...), false},
	} {
		if IsPlausibleShift(test.moves) != test.want {
			t.Errorf("%s: want %t", name, test.want)
		}
	}
}
