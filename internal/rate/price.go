package rate

import "math/big"

// Price is one currency's rate in the table's base, with what is known about it.
type Price struct {
	// Rate is zero for a published figure on a day that has none for the table's base.
	Rate Decimal `json:"rate,omitzero"`
	Fixing
}

// dividesWith reports whether the quotient of two published figures agrees with that of their rates.
// It does if they have the same source and anchor, since each rate is its figure divided by its anchor.
func (f Fixing) dividesWith(other Fixing) bool {
	anchorsDiffer := f.Anchor.IsValid() && other.Anchor.IsValid() && f.Anchor != other.Anchor
	return f.Base != "" && f.Base == other.Base && f.Quote.IsValid() && other.Quote.IsValid() && !anchorsDiffer
}

// Against returns the price of symbol for a conversion with another currency. The table's base, and the base
// of the other's source, have a figure in that source even if their own rows are absent or from elsewhere.
// find returns a currency's price, or zero if it has none.
func (p Price) Against(other Price, symbol, tableBase Symbol, find func(Symbol) Price) Price {
	isBase := symbol == tableBase && p.Rate == One
	if isBase {
		p.Anchor = p.Quote
	}
	switch {
	case other.Base == "" || p.dividesWith(other.Fixing):
	case symbol == other.Base && (isBase || other.Anchor == Quote{Units: One, Per: p.Rate}):
		p.Fixing = Fixing{Base: other.Base, Quote: Par, Anchor: other.Anchor, Retired: p.Retired}
	case isBase:
		if source := find(other.Base); source.Anchor.IsValid() && source.dividesWith(other.Fixing) {
			p.Fixing = Fixing{Date: source.Date, Base: source.Base, Quote: source.Anchor, Anchor: source.Anchor}
		}
	}
	return p
}

// CrossRate returns the units of one currency that one unit of another buys. If it can, it divides the
// published figures, which no rounding has touched, and published is true. It returns nil if neither way is possible.
func CrossRate(from, to Price) (cross *big.Rat, published bool) {
	switch {
	case from.dividesWith(to.Fixing):
		return new(big.Rat).Quo(to.Quote.Rat(), from.Quote.Rat()), true
	case from.Rate.IsZero() || to.Rate.IsZero():
		return nil, false
	default:
		return to.Rate.DividedBy(from.Rate), false
	}
}
