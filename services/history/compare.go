package history

import (
	"cmp"
	"context"
	"slices"

	"heaviside/internal/rate"
)

const (
	maxExamples = 20
	// neighbourDays is how far a stored figure can be from a new one, and still be used to judge it.
	neighbourDays = 7
)

// examplePrecision rounds a figure that is not for one unit of the base, for display.
var examplePrecision = rate.Table{Places: rate.MaxPublishedLength, Digits: 12}

// compare returns the edits that would store the given figures, which are in order of date, and a report on them.
//
// A figure is judged by the stored one that it replaces. If none of a currency's given days is stored, they are judged by
// the nearest that is. Given figures are never judged by each other, because real histories have devaluations in them.
func (q quoteStore) compare(ctx context.Context, base rate.Symbol, given []edit) ([]edit, rate.Stored, error) {
	report := rate.Stored{Count: len(given)}
	first, last := rate.AddDays(given[0].date, -neighbourDays), rate.AddDays(given[len(given)-1].date, neighbourDays)
	days, err := q.days(ctx, base, first, last, nil)
	if err != nil {
		return nil, report, err
	}
	byDate := map[string]publishedDay{}
	neighbours := map[rate.Symbol][]figure{} // in order of date
	for _, day := range days {
		byDate[day.date] = day
		for symbol, stored := range day.figures {
			neighbours[symbol] = append(neighbours[symbol], stored)
		}
	}
	var edits []edit
	overlaps := map[rate.Symbol]bool{}
	for _, e := range given {
		stored, isStored := byDate[e.date].figures[e.symbol]
		if isStored {
			overlaps[e.symbol] = true
		}
		if !isStored || (stored.Quote != e.after && stored.Rat().Cmp(e.after.Rat()) != 0) {
			e.before = stored.Quote
			edits = append(edits, e)
		}
	}
	var implausible, replaced []rate.Difference
	for _, e := range edits {
		reference := figure{Quote: e.before, date: e.date}
		if e.before.IsValid() {
			report.Replaced++
		} else {
			report.Added++
			if !overlaps[e.symbol] {
				reference = nearestFigure(neighbours[e.symbol], e.date)
			}
		}
		switch {
		case !reference.IsValid():
		case !rate.IsPlausibleMove(reference.Rat(), e.after.Rat(), rate.DaysApart(reference.date, e.date)):
			report.Implausible++
			implausible = appendExample(implausible, e, reference, true)
		case e.before.IsValid():
			replaced = appendExample(replaced, e, reference, false)
		}
	}
	examples := append(implausible, replaced...)
	report.Examples = examples[:min(len(examples), maxExamples)]
	return edits, report, nil
}

// nearestFigure returns the figure that is closest to a date, or a zero figure if none is within [neighbourDays].
func nearestFigure(figures []figure, date string) (nearest figure) {
	next, _ := slices.BinarySearchFunc(figures, date, func(f figure, date string) int { return cmp.Compare(f.date, date) })
	best := neighbourDays + 1
	for _, candidate := range figures[max(next-1, 0):min(next+1, len(figures))] {
		if distance := rate.DaysApart(candidate.date, date); distance < best {
			nearest, best = candidate, distance
		}
	}
	return nearest
}

func appendExample(examples []rate.Difference, e edit, old figure, implausible bool) []rate.Difference {
	if len(examples) == maxExamples {
		return examples
	}
	return append(examples, rate.Difference{
		Symbol: e.symbol, Old: unitsForOne(old.Quote), New: unitsForOne(e.after), Date: old.date, Implausible: implausible,
	})
}

func unitsForOne(quote rate.Quote) rate.Decimal {
	if quote.Per == rate.One {
		return quote.Units
	}
	return examplePrecision.Round(quote.Rat())
}
