package updater

import (
	"fmt"
	"maps"
	"slices"

	"heaviside/internal/rate"
)

// findImplausible returns the symbols whose rates would move implausibly, and adds a note that names the figures at fault.
func (p *planner) findImplausible() map[rate.Symbol]bool {
	implausible := map[rate.Symbol]bool{}
	moved := map[rate.Symbol]bool{}
	var moves []rate.Move
	var descriptions []string
	for _, symbol := range slices.Sorted(maps.Keys(p.quotes)) {
		move, per, ok := p.moveOf(symbol)
		if !ok {
			continue
		}
		moves = append(moves, move)
		// The rate of the table's base is always 1. Its figure shows in the rate of the source's base.
		shownIn := symbol
		if symbol == p.table.Base {
			shownIn = p.source
		}
		moved[shownIn] = true
		if !rate.IsPlausibleMove(move.Before, move.After, move.Days) {
			implausible[shownIn] = true
			descriptions = append(descriptions, fmt.Sprintf("%s from %s to %s for one %s", symbol, shortDecimal(move.Before), shortDecimal(move.After), per))
		}
	}
	if descriptions != nil {
		p.note("These moves are implausible: %s.", listSome(descriptions))
	}
	if rate.IsPlausibleShift(moves) {
		return implausible
	}
	p.note("Most of the rates would move further than currencies do together. Check the import's base currency, unit and direction.")
	return moved
}

// moveOf returns the move of one of the import's figures, as units for one of the currency per. It returns false if there is nothing to compare with.
// It compares two figures of one source as they were published, so that a wild anchor does not make every other currency look wild.
func (p *planner) moveOf(symbol rate.Symbol) (move rate.Move, per rate.Symbol, ok bool) {
	old := p.live[symbol]
	switch {
	case symbol == p.source:
		return move, "", false
	case old.isQuotedIn(p.source):
		return rate.Move{Before: old.Quote.Rat(), After: p.quotes[symbol].Rat(), Days: rate.DaysApart(old.Date, p.figureDate(symbol))}, p.source, true
	case symbol == p.table.Base:
		old = p.live[p.source]
		if old.usableValue().IsZero() {
			return move, "", false
		}
		return rate.Move{Before: rate.One.DividedBy(old.value()), After: p.anchor.Rat(), Days: rate.DaysApart(old.Date, p.figureDate(symbol))}, p.source, true
	case old.usableValue().IsZero():
		return move, "", false
	default:
		return rate.Move{Before: old.value().Rat(), After: p.next[symbol].value().Rat(), Days: rate.DaysApart(old.Date, p.figureDate(symbol))}, p.table.Base, true
	}
}
