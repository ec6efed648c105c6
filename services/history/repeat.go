package history

import (
	"context"
	"math/big"
	"slices"

	"heaviside/internal/rate"
	"heaviside/internal/sqlrows"
)

const (
	// lateImportDays is for how long after a later day was published an import of a day is still recognised by its rates.
	lateImportDays = 7
	// fewestPlaces is the scale of a currency table that has whole thousandths.
	fewestPlaces = 3
)

// repeatFinder finds the changes that an import made from published figures. The figures
// take their place, because they are not rounded, have the right date, and show when a currency was retired.
type repeatFinder struct {
	store quoteStore
	base  rate.Symbol
	// sources has each source's figures that are in force on date.
	date    string
	sources []publishedDay
	covered coverage
	// published is [coverage.currencies].
	published map[rate.Symbol]span
	// places and recent are read when they are first needed. recent has, by date, the sources' days shortly before it.
	places int
	recent map[string][]publishedDay
}

func newRepeatFinder(ctx context.Context, store quoteStore, base rate.Symbol, date string, sources []publishedDay) (*repeatFinder, error) {
	covered, err := store.coverage(ctx)
	return &repeatFinder{
		store: store, base: base, date: date, sources: sources,
		covered: covered, published: covered.currencies(), recent: map[string][]publishedDay{},
	}, err
}

func (f *repeatFinder) isRepeat(ctx context.Context, change rateChange) (bool, error) {
	symbol, detail := publishedSymbol(change.symbol), change.detail
	if detail.Via == "" {
		return f.hasPublishedRate(ctx, symbol, change)
	}
	// A row that is marked as retired has its currency's last figure, even if its detail names no source.
	if detail.Retired || detail.Undated || detail.Date == "" {
		return detail.Retired, nil
	}
	for _, source := range f.sources {
		// A figure from before the change's day is still in force, so the source has none for that day.
		if own, has := source.figures[symbol]; has && source.base == detail.Base && own.date < detail.Date && detail.Date <= f.date {
			return false, nil
		}
	}
	published := f.covered[detail.Base][symbol]
	return published.first <= detail.Date && detail.Date <= published.last, nil
}

// hasPublishedRate is for a change of unknown origin. It reports whether its rate is what an import of a recent day would have stored.
func (f *repeatFinder) hasPublishedRate(ctx context.Context, symbol rate.Symbol, change rateChange) (bool, error) {
	value, _ := rate.Parse(change.rate) // It is zero for a delete.
	if _, wasPublished := f.published[symbol]; !wasPublished || value.IsZero() {
		return false, nil
	}
	if err := f.readPlaces(ctx); err != nil {
		return false, err
	}
	date := change.date()
	if _, isRead := f.recent[date]; !isRead {
		published, err := f.store.timeline(ctx, nil, rate.AddDays(date, -lateImportDays), date, nil)
		if err != nil {
			return false, err
		}
		f.recent[date] = slices.Concat(published.all()...)
	}
	return slices.ContainsFunc(f.recent[date], func(day publishedDay) bool {
		rebased, found := bestPair([]publishedDay{day}, f.base, symbol)
		return found && (roundAlike(rebased.rat(), value.Rat(), f.places) || roundAlike(rebased.rat(), value.Rat(), rebasedPlaces))
	}), nil
}

// readPlaces infers the currency table's scale from its longest rate, because the history's account need not see that table.
func (f *repeatFinder) readPlaces(ctx context.Context) error {
	if f.places > 0 {
		return nil
	}
	const query = "SELECT GREATEST(?, COALESCE(MAX(LENGTH(rate) - LOCATE('.', rate)), 0)) FROM heaviside_last_rates WHERE rate LIKE '%.%'"
	return sqlrows.Each(ctx, f.store.db, query, []any{fewestPlaces}, func(row *sqlrows.Result) error { return row.Scan(&f.places) })
}

func roundAlike(a, b *big.Rat, places int) bool {
	return rate.Round(a, places) == rate.Round(b, places)
}
