package updater

// This file turns an import's figures into rates. The anchor is the source's
// figure for the table's base. Each rate is its figure divided by the anchor.

import (
	"fmt"
	"maps"
	"math/big"
	"slices"

	"heaviside/internal/rate"
)

// rebase puts the figures into p.next, and derives the rates of all the source's rows.
func (p *planner) rebase() error {
	if err := p.findAnchor(); err != nil {
		return err
	}
	for symbol, quote := range p.quotes {
		p.setQuote(symbol, quote, p.figureDate(symbol))
	}
	// Unless the import sets the rate of the source's own currency, the rates that it does not name stay as they are.
	setsSource := p.anchorDate != "" && !p.kept[p.source]
	if setsSource && p.request.Base != "" {
		p.setQuote(p.source, rate.Par, p.anchorDate)
	}
	p.protectOtherAnchor()

	roundedCount := 0
	for _, symbol := range slices.Sorted(maps.Keys(p.next)) {
		r := p.next[symbol]
		_, isNamed := p.quotes[symbol]
		if !r.isQuotedIn(p.source) || (!isNamed && !setsSource) {
			continue
		}
		exact := new(big.Rat).Quo(r.Quote.Rat(), p.anchor.Rat())
		rounded := p.table.Round(exact)
		if rounded.IsZero() {
			return fmt.Errorf("%w: the rate of %s for one %s would round to 0 at %d decimal places", errValueRejected, symbol, p.table.Base, p.table.Places)
		}
		if rounded.Rat().Cmp(exact) != 0 && rounded.String() != p.live[symbol].Rate {
			roundedCount++
		}
		r.Rate = rounded.String()
		if p.source != p.table.Base {
			r.Anchor = p.anchor
		}
		p.next[symbol] = r
	}
	if roundedCount > 0 {
		p.note("Rounded %d of the stored rates half-even to %s, the scale of the table's column.", roundedCount, describeScale(p.table))
	}
	return nil
}

func describeScale(table rate.Table) string {
	if table.Digits > 0 {
		return fmt.Sprint(table.Digits, " significant digits")
	}
	return fmt.Sprint(table.Places, " decimal places")
}

func (p *planner) setQuote(symbol rate.Symbol, quote rate.Quote, date string) {
	old := p.live[symbol]
	staysRetired := old.Retired && old.Date == date && date < p.date // A file's earlier day does not bring a currency back.
	listSize := len(p.request.Quotes)
	if old.Base == p.source && isMuchShorter(listSize, old.ListSize) {
		listSize = old.ListSize
	}
	fixing := rate.Fixing{Date: date, Base: p.source, Quote: quote, Retired: staysRetired}
	p.next[symbol] = row{Fixing: fixing, Undated: p.request.Date == "", ListSize: listSize}
}

// findAnchor sets anchor and anchorDate.
func (p *planner) findAnchor() error {
	base := p.table.Base
	baseRow, sourceRow := p.live[base], p.live[p.source]
	quote, isNamed := p.quotes[base]
	switch {
	case p.source == base:
		p.anchor, p.anchorDate = rate.Par, p.date
		return nil
	case isNamed:
		p.anchor, p.anchorDate = quote, p.figureDate(base)
	case sourceRow.isQuotedIn(p.source) && sourceRow.Anchor.IsValid():
		p.anchor, p.anchorDate = sourceRow.Anchor, sourceRow.Date
	case !sourceRow.usableValue().IsZero(): // The source's base got its rate from elsewhere, so any stored anchor is out of date.
		p.anchor = rate.Quote{Units: rate.One, Per: sourceRow.usableValue()}
		delete(p.quotes, p.source)
	case baseRow.isQuotedIn(p.source):
		p.anchor, p.anchorDate = baseRow.Quote, baseRow.Date
	default:
		return badRequestError{fmt.Errorf("the rates cannot be rebased from %[1]s to %[2]s, the table's base, "+
			"because they have none for %[2]s and the table has none for %[1]s; set the rate of %[1]s first", p.source, base)}
	}
	origin := ""
	if !isNamed {
		origin = ", which is the table's rate"
	}
	p.note("Rebased from %[1]s to %[2]s, at %[3]s %[2]s for one %[1]s%[4]s.", p.source, base, shortDecimal(p.anchor.Rat()), origin)
	return nil
}

// protectOtherAnchor leaves the row of the table's base alone if it holds the anchor of another source that
// still has rates in the table, and the import needs no anchor. That source's conversions then stay exact.
func (p *planner) protectOtherAnchor() {
	baseRow := p.live[p.table.Base]
	if p.source != p.table.Base || baseRow.Base == p.source || baseRow.Base == "" {
		return
	}
	for symbol, r := range p.next {
		if symbol != p.table.Base && r.isQuotedIn(baseRow.Base) {
			p.next[p.table.Base] = baseRow
			return
		}
	}
}
