package history

import (
	"context"
	"maps"
	"slices"

	"heaviside/internal/rate"
)

const (
	// carriedDays is for how many of its source's published days a figure can stay in force, its own included.
	// It lets a monthly figure last beside daily ones.
	carriedDays = 32
	// maxGapLookups is how many gaps in a few currencies are looked up singly. With more, reading all currencies is cheaper.
	maxGapLookups = 16
	// abandonedDays is how far a source can fall behind another that has its currencies, and still be used.
	abandonedDays = 14
)

// carryForward adds to each of a source's days the earlier figures that are still in force on it.
// So a partial day hides no currency. The days must be consecutive ones of that source, with all their figures.
func carryForward(days []publishedDay) {
	for i := 1; i < len(days); i++ {
		figures, oldestDate := days[i].figures, days[max(i+1-carriedDays, 0)].date
		var carried map[string][]rate.Symbol // by date
		for symbol, earlier := range days[i-1].figures {
			if _, isPublished := figures[symbol]; !isPublished && earlier.date >= oldestDate {
				if carried == nil {
					carried = map[string][]rate.Symbol{}
				}
				carried[earlier.date] = append(carried[earlier.date], symbol)
				figures[symbol] = earlier
			}
		}
		// A currency is retired once the source has published nearly all the others since its last figure.
		for _, date := range slices.Sorted(maps.Keys(carried)) {
			if !rate.IsNearlyAll(len(figures)-len(carried[date]), len(figures)) {
				break
			}
			for _, symbol := range carried[date] {
				delete(figures, symbol)
			}
		}
	}
}

// inForce returns a source's days from first to last, each with the figures in force on it. It begins with the latest
// day that is not after first, if there is one. If symbols are given, it may leave out others, and days that have only others.
func (q quoteStore) inForce(ctx context.Context, base rate.Symbol, first, last string, symbols []rate.Symbol) ([]publishedDay, error) {
	if len(symbols) > 0 && first < last {
		return q.fewInForce(ctx, base, first, last, symbols)
	}
	start, err := q.firstNeededDate(ctx, base, first)
	if err != nil {
		return nil, err
	}
	days, err := q.days(ctx, base, start, last, nil)
	if err != nil {
		return nil, err
	}
	carryForward(days)
	for len(days) > 1 && days[1].date <= first {
		days = days[1:]
	}
	return days, nil
}

// firstNeededDate returns the date from which a source's days must be read in order to know what is in force on a date.
// That is usually its latest day, because [carryForward] would retire all that the day lacks.
func (q quoteStore) firstNeededDate(ctx context.Context, base rate.Symbol, date string) (string, error) {
	counts, err := q.countByLastDate(ctx, base, date)
	if err != nil || len(counts) == 0 {
		return date, err
	}
	latest := slices.Max(slices.Collect(maps.Keys(counts)))
	for lastDate, count := range counts {
		if lastDate != latest && !rate.IsNearlyAll(counts[latest], counts[latest]+count) {
			earlier, err := q.lastDates(ctx, base, date, carriedDays)
			return slices.Min(append(earlier, date)), err
		}
	}
	return latest, nil
}

// fewInForce is [quoteStore.inForce] for a few currencies over many days. It reads the
// other currencies only where one of the few has a gap, to learn whether it was retired.
func (q quoteStore) fewInForce(ctx context.Context, base rate.Symbol, first, last string, symbols []rate.Symbol) ([]publishedDay, error) {
	days, err := q.inForce(ctx, base, first, first, nil)
	if err != nil {
		return nil, err
	}
	later, err := q.days(ctx, base, first, last, symbols)
	if err != nil {
		return nil, err
	}
	days = slices.Grow(days, len(later))
	lookups := 0
	for _, day := range later {
		if day.date == first {
			continue
		}
		if len(days) == 0 || !day.lacksAnyOf(days[len(days)-1], symbols) {
			days = append(days, day)
			continue
		}
		lookups++
		if lookups > maxGapLookups {
			return q.inForce(ctx, base, first, last, nil)
		}
		whole, err := q.inForce(ctx, base, day.date, day.date, nil)
		if err != nil {
			return nil, err
		}
		days = append(days, whole...)
	}
	return days, nil
}

// lacksAnyOf reports whether one of the symbols is in the other day, and not in this one.
func (d publishedDay) lacksAnyOf(other publishedDay, symbols []rate.Symbol) bool {
	return slices.ContainsFunc(symbols, func(symbol rate.Symbol) bool {
		return other.figures[symbol].IsValid() && !d.figures[symbol].IsValid()
	})
}

// timeline is what several sources had in force during a range of days.
type timeline struct {
	// opening has each source's latest day that is not after the range's first.
	opening []publishedDay
	// later has an entry for each later date, oldest first, with the days of the sources that published on it.
	later [][]publishedDay
}

// all returns the opening, followed by the later dates.
func (t timeline) all() [][]publishedDay { return append([][]publishedDay{t.opening}, t.later...) }

// timeline is [quoteStore.inForce] for several sources, or for all if none is given.
func (q quoteStore) timeline(ctx context.Context, sources []rate.Symbol, first, last string, symbols []rate.Symbol) (timeline, error) {
	var result timeline
	var err error
	if sources == nil {
		if sources, err = q.sources(ctx); err != nil {
			return result, err
		}
	}
	var later []publishedDay
	for _, base := range sources {
		days, err := q.inForce(ctx, base, first, last, symbols)
		if err != nil {
			return result, err
		}
		if len(days) > 0 && days[0].date <= first {
			result.opening, days = append(result.opening, days[0]), days[1:]
		}
		later = append(later, days...)
	}
	opening := slices.Clone(result.opening)
	result.opening = slices.DeleteFunc(result.opening, func(day publishedDay) bool { return slices.ContainsFunc(opening, day.isAbandonedFor) })
	slices.SortStableFunc(later, compareDays)
	for start, end := 0, 1; end <= len(later); end++ {
		if end == len(later) || later[end].date != later[start].date {
			result.later = append(result.later, later[start:end])
			start = end
		}
	}
	return result, nil
}

// isAbandonedFor reports whether another source has taken the place of this day's: it is much later, and has nearly all its currencies.
func (d publishedDay) isAbandonedFor(other publishedDay) bool {
	if other.date <= rate.AddDays(d.date, abandonedDays) {
		return false
	}
	shared := 0
	for symbol := range d.figures {
		if _, ok := other.figure(symbol); ok {
			shared++
		}
	}
	return rate.IsNearlyAll(shared, len(d.figures))
}
