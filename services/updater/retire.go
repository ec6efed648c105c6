package updater

// This file retires the currencies that an import's source no longer publishes.

import "heaviside/internal/rate"

// retiredDays is how long after its last figure a retired currency is removed.
const retiredDays = 7

// retire marks the source's currencies that a full day lacks, and removes those that have been missing for long.
func (p *planner) retire() {
	if p.request.Date == "" || !p.isFullDay() {
		return
	}
	for symbol, r := range p.next {
		_, isNamed := p.request.Quotes[symbol]
		switch {
		case isNamed || !p.isFromThisList(r) || r.Date >= p.date || symbol == p.source || symbol == p.table.Base:
		case rate.DaysApart(r.Date, p.date) > retiredDays:
			delete(p.next, symbol)
		default:
			r.Retired = true
			p.next[symbol] = r
		}
	}
}

// isFromThisList reports whether a row may have come from the import's publisher. A row that only much shorter
// lists have given is taken to be another publisher's, as when a shop adds a few currencies that its bank lacks.
func (p *planner) isFromThisList(r row) bool {
	return r.isPublished() && r.Base == p.source && !isMuchShorter(r.ListSize, len(p.request.Quotes))
}

func isMuchShorter(size, otherSize int) bool { return 2*size < otherSize }

// isFullDay reports whether the import has most of its source's live currencies. After a gap
// of years, new currencies may make up the number, if at least half of the old ones remain.
func (p *planner) isFullDay() bool {
	var liveCount, sharedCount int
	for symbol, r := range p.live {
		if p.isFromThisList(r) && !r.Retired && symbol != p.source {
			liveCount++
			if _, isNamed := p.request.Quotes[symbol]; isNamed {
				sharedCount++
			}
		}
	}
	quoteCount := len(p.request.Quotes)
	if _, namesItself := p.request.Quotes[p.source]; namesItself {
		quoteCount--
	}
	return rate.IsFullDay(quoteCount, liveCount) && 2*sharedCount >= liveCount
}

// retireUndated marks a row with no detail as retired if a full day lacks it, and its rate is exactly that of its last published day.
// Any other rate may be the user's own. The row gets no source, so no import removes it.
func (p *planner) retireUndated(lastFigures map[rate.Symbol]lastFigure) {
	for symbol, last := range lastFigures {
		r := p.next[symbol]
		isUntouched := r.Date == "" && r.Rate == last.rate.String() && symbol != p.table.Base
		if isUntouched && last.date < p.request.Date && rate.IsFullDay(len(p.request.Quotes), last.dayCount) {
			r.Date, r.Retired = last.date, true
			p.next[symbol] = r
		}
	}
}
