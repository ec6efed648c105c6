package updater

// This file works out what an import does to the table. It does not talk to MySQL.
// Its steps are in keep.go, rebase.go, retire.go and plausibility.go. A source is known by its base: the currency in which it publishes.

import (
	"cmp"
	"fmt"
	"maps"
	"math/big"
	"slices"

	"heaviside/internal/rate"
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
	// kept has the currencies whose rows take precedence over the import's figures.
	kept map[rate.Symbol]bool
	// anchor is the figure for the table's base. anchorDate is its day, or "" if the source did not publish it.
	anchor     rate.Quote
	anchorDate string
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
	// imported has the days of the import's source that earlier imports gave each currency. It is nil if there is no journal.
	imported map[rate.Symbol][]string
}

// planImport decides an import's verdict and changes. The request must have been validated.
func planImport(request rate.Import, table rate.Table, live rows, dates knownDates) (plan, error) {
	p := &planner{
		request: request, table: table, live: live, next: maps.Clone(live), quotes: maps.Clone(request.Quotes),
		source: cmp.Or(request.Base, table.Base), date: cmp.Or(request.Date, dates.today), kept: map[rate.Symbol]bool{},
	}
	if later := p.laterPublishedDate(dates.undatedRows); later != "" && !request.Force {
		p.note("The table has rates of %s, which is later than %s.", later, p.date)
		return p.finish(rate.Older, nil), nil
	}
	p.keepLaterEdits()
	if len(p.quotes) == 0 {
		return p.finish(rate.Older, nil), nil
	}
	p.keepCorrections(dates.imported)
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

// shortDecimal rounds a figure for a message.
func shortDecimal(value *big.Rat) rate.Decimal {
	return rate.Table{Places: 30, Digits: 10}.Round(value)
}
