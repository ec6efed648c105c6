package rate

import "math/big"

// Quote is a rate exactly as its source published it: Per units of the source's base currency buy Units of the quoted one.
//
// The ECB's 186.75 JPY for one euro is {186.75, 1}. The Czech National Bank's 13.05 CZK for 100 JPY is {100, 13.05}.
// Neither has to be divided, so neither is rounded.
type Quote struct {
	Units Decimal `json:"units"`
	Per   Decimal `json:"per"`
}

// Par is the quote of a source's own base currency.
var Par = Quote{Units: One, Per: One}

// Rat returns the units of the quoted currency that one unit of the source's base buys. The quote must be valid.
func (q Quote) Rat() *big.Rat { return q.Units.DividedBy(q.Per) }

// IsValid reports whether both figures are set. A figure that was read from JSON is never negative.
func (q Quote) IsValid() bool { return !q.Units.IsZero() && !q.Per.IsZero() }

// Quotes maps each symbol to its quote.
type Quotes map[Symbol]Quote
