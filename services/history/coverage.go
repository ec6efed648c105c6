package history

import (
	"cmp"
	"context"

	"heaviside/internal/rate"
	"heaviside/internal/sqlrows"
)

// span has the first and the last date on which something was published. Both are empty if it never was.
type span struct{ first, last string }

func (s span) union(other span) span {
	return span{first: earlierDate(s.first, other.first), last: max(s.last, other.last)}
}

// earlierDate returns the earlier of two dates, of which either may be empty.
func earlierDate(a, b string) string { return min(cmp.Or(a, b), cmp.Or(b, a)) }

// coverage has, for each source that has any figure, the span of each of its currencies. That includes its own base.
type coverage map[rate.Symbol]map[rate.Symbol]span

func (q quoteStore) coverage(ctx context.Context) (coverage, error) {
	query := "SELECT 'EUR', symbol, MIN(day), MAX(day) FROM heaviside_published GROUP BY symbol"
	if q.granted {
		query += " UNION ALL SELECT base, symbol, MIN(day), MAX(day) FROM heaviside_quotes GROUP BY base, symbol"
	}
	covered := coverage{}
	err := sqlrows.EachText(ctx, q.db, query, nil, func(row []string) {
		base := rate.Symbol(row[0])
		if covered[base] == nil {
			covered[base] = map[rate.Symbol]span{}
		}
		for _, symbol := range []rate.Symbol{base, rate.Symbol(row[1])} {
			covered[base][symbol] = covered[base][symbol].union(span{first: row[2], last: row[3]})
		}
	})
	return covered, err
}

// publishedCoverage returns the store together with its coverage.
func (s *Service) publishedCoverage(ctx context.Context) (quoteStore, coverage, error) {
	store, err := s.quoteStore(ctx)
	if err != nil {
		return store, nil, err
	}
	covered, err := store.coverage(ctx)
	return store, covered, err
}

// currencies returns the span of each currency, over all sources.
func (c coverage) currencies() map[rate.Symbol]span {
	spans := map[rate.Symbol]span{}
	for _, source := range c {
		for symbol, dates := range source {
			spans[symbol] = spans[symbol].union(dates)
		}
	}
	return spans
}

// total returns the span of everything that was published.
func (c coverage) total() (total span) {
	for base, source := range c {
		total = total.union(source[base])
	}
	return total
}
