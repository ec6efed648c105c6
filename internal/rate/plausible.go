package rate

import (
	"math"
	"math/big"
)

// IsPlausibleMove reports whether a rate can have moved from before to after within the given number of days.
func IsPlausibleMove(before, after *big.Rat, days int) bool {
	ratio, _ := new(big.Rat).Quo(after, before).Float64()
	return math.Abs(math.Log(ratio)) <= math.Log(1.25)+0.03*math.Sqrt(float64(max(days-1, 0)))
}
