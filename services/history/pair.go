package history

import (
	"math/big"
	"slices"

	"heaviside/internal/rate"
)

// pair is the rate between two currencies, as two figures of one source.
type pair struct {
	source   rate.Symbol
	from, to figure
}

// date is the day on which the rate came into force. It is empty for a source's base against itself.
func (p pair) date() string { return max(p.from.date, p.to.date) }

// rat returns the units of the second currency that one unit of the first buys.
func (p pair) rat() *big.Rat {
	if p.from.Quote == rate.Par {
		return p.to.rat()
	}
	return new(big.Rat).Quo(p.to.rat(), p.from.rat())
}

// published returns the rate if the source published it as one figure, which needs no division.
func (p pair) published() (rate.Decimal, bool) {
	return p.to.Units, p.from.date == "" && p.to.Per == rate.One
}

// bestSource chooses, among the days of several sources, one that has all the symbols. It takes the one whose oldest
// figure for them is the newest. Of equals, it takes the one that publishes in the earliest of the symbols, or else the first.
func bestSource(days []publishedDay, symbols []rate.Symbol) (best publishedDay, found bool) {
	var bestDate string
	var bestRank int
	for _, day := range days {
		date, rank, hasAll := day.date, len(symbols), true
		for i, symbol := range symbols {
			own, has := day.figure(symbol)
			date, hasAll = earlierDate(date, own.date), hasAll && has
			if symbol == day.base {
				rank = min(rank, i)
			}
		}
		if hasAll && (date > bestDate || (date == bestDate && rank < bestRank)) {
			best, bestDate, bestRank, found = day, date, rank, true
		}
	}
	return best, found
}

// bestPair returns the rate between two currencies in the [bestSource] for them.
func bestPair(days []publishedDay, from, to rate.Symbol) (pair, bool) {
	day, found := bestSource(days, []rate.Symbol{from, to})
	best := pair{source: day.base}
	best.from, _ = day.figure(from)
	best.to, _ = day.figure(to)
	return best, found
}

// eachPair calls use with the rate from base to each of the symbols that has one, or to every other currency if symbols is nil.
func eachPair(days []publishedDay, base rate.Symbol, symbols []rate.Symbol, use func(rate.Symbol, pair)) {
	if symbols == nil && len(days) == 1 { // With no source to choose, a long range is much faster this way.
		day := days[0]
		from, hasBase := day.figure(base)
		for symbol, to := range day.figures {
			if hasBase && symbol != base {
				use(symbol, pair{source: day.base, from: from, to: to})
			}
		}
		symbols = []rate.Symbol{day.base}
	}
	if symbols == nil {
		symbols = currenciesOf(days)
	}
	for _, symbol := range symbols {
		if best, found := bestPair(days, base, symbol); found && symbol != base {
			use(symbol, best)
		}
	}
}

// currenciesOf lists the currencies of some days, with their sources' bases, in alphabetical order.
func currenciesOf(days []publishedDay) []rate.Symbol {
	var symbols []rate.Symbol
	for _, day := range days {
		symbols = append(slices.Grow(symbols, len(day.figures)+1), day.base)
		for symbol := range day.figures {
			symbols = append(symbols, symbol)
		}
	}
	slices.Sort(symbols)
	return slices.Compact(symbols)
}

// hasCurrency reports whether any of the days has a figure for a symbol.
func hasCurrency(days []publishedDay, symbol rate.Symbol) bool {
	_, found := bestSource(days, []rate.Symbol{symbol})
	return found
}

// withBase returns the symbols that must be read for rates from base to symbols, or nil for all.
func withBase(symbols []rate.Symbol, base rate.Symbol) []rate.Symbol {
	if symbols == nil {
		return nil
	}
	return append(slices.Clone(symbols), base)
}
