package importer

import (
	"fmt"
	"maps"
	"math/big"
	"slices"

	"heaviside/cmd/heaviside/internal/ratefile"
	"heaviside/internal/rate"
)

// rebase converts a day's rates from the file's base currency to the table's, and rounds them to the table's precision.
// It also returns how many of them the rounding changed. If fileBase is empty, the rates are taken to be in the table's base already.
func rebase(day ratefile.Day, fileBase rate.Symbol, table rate.Table) (rates rate.Set, roundedCount int, err error) {
	rates = rate.Set{}
	quotes := maps.Clone(day.Rates)
	if fileBase != "" {
		quotes[fileBase] = rate.Par
	}
	divisor, err := findDivisor(day, fileBase, table.Base)
	if err != nil {
		return nil, 0, err
	}
	for _, symbol := range slices.Sorted(maps.Keys(quotes)) {
		exact := new(big.Rat).Quo(quotes[symbol].Rat(), divisor.Rat())
		rounded := table.Round(exact)
		if rounded.IsZero() {
			line, ok := day.Lines[symbol]
			if !ok { // The file's base has no line of its own. Its rate is derived from that of the table's base.
				line = day.Lines[table.Base]
			}
			return nil, 0, fmt.Errorf("line %d: %s would be 0 at the %d decimal places that the table keeps; remove it, or widen the rate column",
				line, symbol, table.Places)
		}
		if rounded.Rat().Cmp(exact) != 0 {
			roundedCount++
		}
		rates[symbol] = rounded
	}
	return rates, roundedCount, nil
}

// findDivisor returns the rate of the table's base in the file's base. Dividing the day's rates by it rebases them.
func findDivisor(day ratefile.Day, fileBase, tableBase rate.Symbol) (rate.Quote, error) {
	tableBaseRate, listed := day.Rates[tableBase]
	switch {
	case fileBase == "" && listed && tableBaseRate != rate.Par:
		return rate.Quote{}, fmt.Errorf("line %d: %s is the table's base, so its rate must be 1, not %s; "+
			"if the rates are for one of another currency, name it in a base column, as with the header symbol,rate,base and the row GBP,0.87,EUR",
			day.Lines[tableBase], tableBase, tableBaseRate.Units)
	case fileBase == "" || fileBase == tableBase:
		return rate.Par, nil
	case !listed:
		firstLine := slices.Min(slices.Collect(maps.Values(day.Lines)))
		return rate.Quote{}, fmt.Errorf("line %d: the newest rates have none for %s, the table's base, so they cannot be rebased from %s; "+
			"add it, or start the services with another --base", firstLine, tableBase, fileBase)
	default:
		return tableBaseRate, nil
	}
}
