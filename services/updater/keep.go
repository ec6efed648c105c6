package updater

// This file decides which of the table's rates an import that is not forced must leave alone.

import (
	"fmt"
	"maps"
	"slices"

	"heaviside/internal/rate"
)

// laterPublishedDate returns the latest day after the import's of which the table has published
// rates, from the same source or for one of the same currencies. It returns "" if there is none.
func (p *planner) laterPublishedDate(undatedRows string) (later string) {
	if p.request.Date == "" {
		return "" // A source may already have published tomorrow's rates, but a list with no date is never out of date.
	}
	for symbol, r := range p.live {
		_, isNamed := p.quotes[symbol]
		overlaps := r.Base == p.source || (symbol != p.table.Base && (isNamed || symbol == p.source))
		switch {
		case !overlaps:
		case r.isPublished():
			later = max(later, r.Date)
		case r.Date == "":
			later = max(later, undatedRows)
		}
	}
	if later <= p.date {
		return ""
	}
	return later
}

// keep drops the figures of the currencies that pass a test, and returns those currencies. One of them does not hold up the rest of a file.
func (p *planner) keep(test func(rate.Symbol) bool) (kept []rate.Symbol) {
	if p.request.Force || p.request.Date == "" {
		return nil
	}
	for _, symbol := range append(slices.Collect(maps.Keys(p.quotes)), p.source) {
		if !p.kept[symbol] && test(symbol) {
			p.kept[symbol] = true
			delete(p.quotes, symbol)
			kept = append(kept, symbol)
		}
	}
	slices.Sort(kept)
	return kept
}

// lastSet returns the day on which a currency's figure was last set. The table's base
// is always 1, so what counts for it is the source's anchor, which either of two rows can hold.
func (p *planner) lastSet(symbol rate.Symbol) (date string) {
	if symbol != p.table.Base {
		return p.live[symbol].Date
	}
	for _, r := range []row{p.live[symbol], p.live[p.source]} {
		if r.isQuotedIn(p.source) && (p.source != symbol || r.isPublished()) {
			date = max(date, r.Date)
		}
	}
	return date
}

// keepLaterEdits keeps the rates that were set after the day of the import's figure for them.
func (p *planner) keepLaterEdits() {
	var names []string
	for _, symbol := range p.keep(func(symbol rate.Symbol) bool { return p.lastSet(symbol) > p.figureDate(symbol) }) {
		names = append(names, fmt.Sprintf("%s (%s)", symbol, p.lastSet(symbol)))
	}
	if names != nil {
		p.note("Left as they are, because they were set after the day of their figure: %s. Forcing the import replaces them.", listSome(names))
	}
}

// keepCorrections keeps the rates that were changed or deleted after their figure was imported, so that a repeated import does not revert them.
// With no journal, it takes a table that has the source's day to have had all of that day's figures.
func (p *planner) keepCorrections(imported map[rate.Symbol][]string) {
	isFromSource := func(r row) bool { return r.isPublished() && r.Base == p.source }
	var tableDate string
	for _, r := range p.live {
		if isFromSource(r) {
			tableDate = max(tableDate, r.Date)
		}
	}
	isCorrected := func(symbol rate.Symbol) bool {
		date := p.figureDate(symbol)
		wasImported := date <= tableDate && (imported == nil || slices.Contains(imported[symbol], date))
		r := p.live[symbol]
		if symbol == p.table.Base { // Its rate is always 1, but a list with no date can correct the source's figure for it.
			return wasImported && symbol != p.source && r.Undated && r.isQuotedIn(p.source)
		}
		return wasImported && !isFromSource(r)
	}
	var names []string
	for _, symbol := range p.keep(isCorrected) {
		names = append(names, string(symbol))
	}
	if names != nil {
		p.note("Left as they are, because they were changed or deleted after this day was imported: %s. Forcing the import replaces them.", listSome(names))
	}
}
