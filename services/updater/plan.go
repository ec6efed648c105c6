package updater

// This file works out what an import does to the table. It does not talk to MySQL.
//
// A source is known by its base: the currency in which it publishes. The anchor is the
// source's figure for the table's base. Each of its rates is its figure divided by the anchor.

import (
	"cmp"
	"fmt"
	"maps"
	"math/big"
	"slices"
	"time"

	"heaviside/internal/rate"
)

const (
	// fullDayPercent is the share of its source's live currencies that a day needs in order to retire the others.
	fullDayPercent = 80
	// retiredDays is how long after its last figure a retired currency is removed.
	retiredDays = 7
)

// plan is the outcome of an import, before it is written.
type plan struct {
	result  rate.ImportResult
	changes changes
}

// planner holds the state of [planImport].
type planner struct {
	request rate.Import
	table   rate.Table
	live    rows
	// source and date are the request's base and date, with their defaults.
	source rate.Symbol
	date   string
	// quotes has the figures to apply.
	quotes rate.Quotes
	anchor *big.Rat
	// ownAnchor is the anchor as the source published it, with its day. It is zero if the anchor is the table's rate for the source's base.
	ownAnchor rate.Fixing
	// next is the table as the import leaves it.
	next  rows
	notes []string
}

// knownDates is what an import's date is judged by, apart from the dates of the rows.
type knownDates struct {
	today string
	// undatedRows is the day that the rows with no date are presumed to be of, or "".
	undatedRows string
	lastFigures map[rate.Symbol]lastFigure
}

// planImport decides an import's verdict and changes. The request must have been validated.
func planImport(request rate.Import, table rate.Table, live rows, dates knownDates) (plan, error) {
	p := &planner{
		request: request, table: table, live: live, next: maps.Clone(live), quotes: maps.Clone(request.Quotes),
		source: cmp.Or(request.Base, table.Base), date: cmp.Or(request.Date, dates.today),
	}
	if later := p.laterPublishedDate(dates.undatedRows); later != "" && !request.Force {
		p.note("The table has rates of %s, which is later than %s.", later, p.date)
		return p.finish(rate.Older, nil), nil
	}
	p.keepLaterEdits()
	if len(p.quotes) == 0 {
		return p.finish(rate.Older, nil), nil
	}
	if err := p.rebase(); err != nil {
		return plan{}, err
	}
	p.retire()
	p.retireUndated(dates.lastFigures)
	implausible := p.findImplausible()
	if len(implausible) > 0 && !request.Force {
		return p.finish(rate.Implausible, implausible), nil
	}
	return p.finish(rate.Applied, implausible), nil
}

func (p *planner) note(format string, args ...any) {
	p.notes = append(p.notes, fmt.Sprintf(format, args...))
}

// figureDate returns the day of a currency's figure. The source's base has the anchor's, since its rate is the anchor's inverse.
func (p *planner) figureDate(symbol rate.Symbol) string {
	if symbol == p.source {
		symbol = p.table.Base
	}
	return cmp.Or(p.request.Dates[symbol], p.date)
}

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

// isLaterEdit reports whether a rate was set after the day of the import's figure for it.
// The table's base is always 1, so its row counts only if it holds a figure that the same source published.
func (p *planner) isLaterEdit(symbol rate.Symbol) bool {
	r := p.live[symbol]
	counts := symbol != p.table.Base || (r.isPublished() && r.Base == p.source)
	return !p.request.Force && p.request.Date != "" && counts && r.Date > p.figureDate(symbol)
}

// keepLaterEdits drops the figures of the rates that were edited later. One edit does not hold up the rest of a file.
func (p *planner) keepLaterEdits() {
	var kept []string
	for _, symbol := range slices.Sorted(maps.Keys(p.live)) {
		_, isNamed := p.quotes[symbol]
		if (isNamed || symbol == p.source) && p.isLaterEdit(symbol) {
			delete(p.quotes, symbol)
			kept = append(kept, fmt.Sprintf("%s (%s)", symbol, p.live[symbol].Date))
		}
	}
	if kept != nil {
		p.note("Left as they are, because they were set after the day of their figure: %s. Forcing the import replaces them.", listSome(kept))
	}
}

// rebase puts the figures into p.next, and derives the rates of all the source's rows.
func (p *planner) rebase() error {
	if err := p.findAnchor(); err != nil {
		return err
	}
	isOwnAnchor := p.ownAnchor.Quote.IsValid()
	for symbol, quote := range p.quotes {
		p.setQuote(symbol, quote, p.figureDate(symbol))
	}
	if isOwnAnchor && !p.isLaterEdit(p.source) && p.request.Base != "" {
		p.setQuote(p.source, rate.Par, p.ownAnchor.Date)
	}
	p.protectOtherAnchor()

	roundedCount := 0
	for _, symbol := range slices.Sorted(maps.Keys(p.next)) {
		r := p.next[symbol]
		_, isNamed := p.quotes[symbol]
		if !r.isQuotedIn(p.source) || (!isNamed && !isOwnAnchor) {
			continue
		}
		exact := new(big.Rat).Quo(r.Quote.Rat(), p.anchor)
		rounded := p.table.Round(exact)
		if rounded.IsZero() {
			return fmt.Errorf("%w: the rate of %s for one %s would round to 0 at %d decimal places", errValueRejected, symbol, p.table.Base, p.table.Places)
		}
		if rounded.Rat().Cmp(exact) != 0 && rounded.String() != p.live[symbol].Rate {
			roundedCount++
		}
		r.Rate = rounded.String()
		if symbol == p.source && symbol != p.table.Base {
			r.Anchor = p.ownAnchor.Quote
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
	p.next[symbol] = row{Fixing: rate.Fixing{Date: date, Base: p.source, Quote: quote, Retired: staysRetired}, Undated: p.request.Date == ""}
}

// findAnchor sets anchor and ownAnchor.
func (p *planner) findAnchor() error {
	base := p.table.Base
	baseRow, sourceRow := p.live[base], p.live[p.source]
	quote, isNamed := p.quotes[base]
	switch {
	case p.source == base:
		p.anchor, p.ownAnchor = rate.Par.Rat(), rate.Fixing{Quote: rate.Par, Date: p.date}
		return nil
	case isNamed:
		p.anchor, p.ownAnchor = quote.Rat(), rate.Fixing{Quote: quote, Date: p.figureDate(base)}
	// If the source's base has since got its rate from elsewhere, the stored anchor is out of date.
	case baseRow.isQuotedIn(p.source) && (sourceRow.isQuotedIn(p.source) || sourceRow.usableValue().IsZero()):
		p.anchor, p.ownAnchor = baseRow.Quote.Rat(), baseRow.Fixing
	case sourceRow.isQuotedIn(p.source) && sourceRow.Anchor.IsValid():
		p.anchor, p.ownAnchor = sourceRow.Anchor.Rat(), rate.Fixing{Quote: sourceRow.Anchor, Date: sourceRow.Date}
	default:
		p.anchor, _ = rate.CrossRate(rate.Price{Rate: sourceRow.usableValue(), Fixing: sourceRow.Fixing}, rate.Price{Rate: rate.One, Fixing: baseRow.Fixing})
		if p.anchor == nil {
			return badRequestError{fmt.Errorf("the rates cannot be rebased from %[1]s to %[2]s, the table's base, "+
				"because they have none for %[2]s and the table has none for %[1]s; set the rate of %[1]s first", p.source, base)}
		}
		delete(p.quotes, p.source)
	}
	origin := ""
	if !isNamed {
		origin = ", which is the table's rate, since the import has none for " + string(base)
	}
	p.note("Rebased from %[1]s to %[2]s, at %[3]s %[2]s for one %[1]s%[4]s.", p.source, base, shortDecimal(p.anchor), origin)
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

// retire marks the source's currencies that a full day lacks, and removes those that have been missing for long.
func (p *planner) retire() {
	if p.request.Date == "" || !p.isFullDay() {
		return
	}
	for symbol, r := range p.next {
		_, isNamed := p.request.Quotes[symbol]
		switch {
		case isNamed || !r.isPublished() || r.Base != p.source || r.Date >= p.date || symbol == p.source || symbol == p.table.Base:
		case daysBetween(r.Date, p.date) > retiredDays:
			delete(p.next, symbol)
		default:
			r.Retired = true
			p.next[symbol] = r
		}
	}
}

// isFullDay reports whether the import has most of its source's live currencies. After a gap
// of years, new currencies may make up the number, if at least half of the old ones remain.
func (p *planner) isFullDay() bool {
	var liveCount, sharedCount int
	for symbol, r := range p.live {
		if r.isPublished() && r.Base == p.source && !r.Retired && symbol != p.source {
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
	return 100*quoteCount >= fullDayPercent*liveCount && 2*sharedCount >= liveCount
}

// finish compares the tables before and after, and builds the result.
func (p *planner) finish(verdict rate.Verdict, implausible map[rate.Symbol]bool) plan {
	made := changes{}
	for _, table := range []rows{p.live, p.next} {
		for symbol := range table {
			if c := (change{before: p.live.find(symbol), after: p.next.find(symbol)}); !sameRow(c.before, c.after) {
				made[symbol] = c
			}
		}
	}
	result := describeChanges(made, p.table, p.live)
	if verdict != rate.Applied {
		result.Verdict = verdict
		made = nil
	}
	result.Notes = p.notes
	for i, difference := range result.Differences {
		result.Differences[i].Implausible = implausible[difference.Symbol]
	}
	for _, symbol := range slices.Sorted(maps.Keys(p.next)) {
		_, isNamed := p.quotes[symbol]
		switch {
		case p.next[symbol].Retired:
			result.Retired = append(result.Retired, symbol)
		case verdict != rate.Older && !isNamed && symbol != p.source && symbol != p.table.Base && p.next[symbol].Rate == p.live[symbol].Rate:
			result.Kept = append(result.Kept, symbol)
		}
	}
	return plan{result: result, changes: made}
}

// daysBetween returns the distance between two dates, or [rate.UnknownGap] if one is unknown.
func daysBetween(a, b string) int {
	first, firstErr := time.Parse(time.DateOnly, a)
	second, secondErr := time.Parse(time.DateOnly, b)
	if firstErr != nil || secondErr != nil {
		return rate.UnknownGap
	}
	return int(second.Sub(first).Abs() / (24 * time.Hour))
}

// shortDecimal rounds a figure for a message.
func shortDecimal(value *big.Rat) rate.Decimal {
	return rate.Table{Places: 30, Digits: 10}.Round(value)
}
