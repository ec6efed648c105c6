package rate

// The limits in this file come from the ECB's history since 1999. They pass all but a few days of crisis,
// and catch a file that is inverted, in the wrong base or unit, or has a misplaced decimal point.

import (
	"math"
	"math/big"
	"slices"
)

// Move is a change of one rate within a number of days. Both rates are positive.
type Move struct {
	Before, After *big.Rat
	Days          int
}

// size returns the logarithm of the factor by which the rate rose or fell.
func (m Move) size() float64 {
	ratio, _ := new(big.Rat).Quo(m.After, m.Before).Float64()
	return math.Abs(math.Log(ratio))
}

// drift grows with the square root of the days after the first, as the spread of a random walk does.
func (m Move) drift() float64 { return math.Sqrt(float64(max(m.Days-1, 0))) }

// IsPlausibleMove reports whether a rate can have moved from before to after within the given number of days.
// It allows a factor of 1.25 in a day, 1.5 in a month and 2.2 in a year. It never allows more
// than 5, so that a misplaced decimal point is caught however old the earlier rate is.
func IsPlausibleMove(before, after *big.Rat, days int) bool {
	move := Move{Before: before, After: after, Days: days}
	return move.size() <= min(math.Log(1.25)+0.03*move.drift(), math.Log(5))
}

// IsPlausibleShift reports whether so many rates can have moved so far together. A file in the wrong base moves
// every rate by one factor, which may be plausible for any single currency. At least half of the moves
// must be within a factor of 1.06 in a day, 1.17 in a month and 1.5 in a year. A few moves always pass.
func IsPlausibleShift(moves []Move) bool {
	const fewest = 5
	if len(moves) < fewest {
		return true
	}
	shares := make([]float64, len(moves))
	for i, move := range moves {
		shares[i] = move.size() / (math.Log(1.06) + 0.018*move.drift())
	}
	slices.Sort(shares)
	return shares[(len(shares)-1)/2] <= 1
}
