package history

import (
	"context"
	"encoding/json"
	"time"

	"heaviside/internal/rate"
)

// rebasedPlaces is the number of decimal places in a published rate that has been
// converted to the table's base. It is the precision of the currency table that Heaviside creates.
const rebasedPlaces = 12

// publishedRates are the figures, as published, from which a point's rate was calculated.
type publishedRates struct {
	Base rate.Symbol `json:"base"`
	// Rates has the figures that are for one unit of Base, and Quotes has the others.
	Rates  rate.Set    `json:"rates"`
	Quotes rate.Quotes `json:"quotes,omitempty"`
}

func (p *publishedRates) add(symbol rate.Symbol, quote rate.Quote) {
	switch {
	case symbol == p.Base:
	case quote.Per == rate.One:
		p.Rates[symbol] = quote.Units
	case p.Quotes == nil:
		p.Quotes = rate.Quotes{symbol: quote}
	default:
		p.Quotes[symbol] = quote
	}
}

// publishedPoints returns a point for each day on which the symbol's published rate against the table's base has a new figure.
// earlier has the point that was in force before the range, if there is one. The points have only their times and pairs.
func (s *Service) publishedPoints(ctx context.Context, store quoteStore, request seriesRequest) (inRange, earlier []point, err error) {
	symbol := publishedSymbol(request.symbol)
	dateBefore := request.from.Time.Add(-time.Second)
	if dateBefore.Year() < 1 {
		dateBefore = time.Time{} // MySQL has no earlier date
	}
	published, err := store.timeline(ctx, nil, dateBefore.Format(time.DateOnly), request.to.Format(time.DateOnly), []rate.Symbol{symbol, s.base})
	if err != nil {
		return nil, nil, err
	}
	for i, days := range published.all() {
		best, found := bestPair(days, s.base, symbol)
		if !found || best.date() == "" || (i > 0 && best.date() != days[0].date) {
			continue
		}
		if p := (point{Time: rate.Midnight(best.date()), pair: &best}); comparePoints(p, request.from) < 0 {
			earlier = []point{p}
		} else {
			inRange = append(inRange, p)
		}
	}
	return inRange, earlier, nil
}

// completePublished fills in the published ones among a symbol's points, which are in order.
// That is left until the points have been chosen, because exact division is slow.
func (s *Service) completePublished(ctx context.Context, store quoteStore, name string, points []point) error {
	symbol := publishedSymbol(name)
	bySource := map[rate.Symbol][]*point{}
	for i := range points {
		if p := &points[i]; p.pair != nil {
			bySource[p.pair.source] = append(bySource[p.pair.source], p)
		}
	}
	for source, points := range bySource {
		origins, err := store.origins(ctx, source, points[0].pair.date(), points[len(points)-1].pair.date(), symbol, s.base)
		if err != nil {
			return err
		}
		for _, p := range points {
			p.Rate = new(json.Number(rate.Round(p.pair.rat(), rebasedPlaces).String()))
			p.Base, p.Source = string(s.base), sourcePublished
			p.Published = &publishedRates{Base: source, Rates: rate.Set{}}
			p.Published.add(s.base, p.pair.from.Quote)
			p.Published.add(symbol, p.pair.to.Quote)
			p.Origin = origins[p.pair.date()]
			if p.Origin == nil {
				p.Origin = &rate.Origin{Via: rate.ViaImport}
			}
		}
	}
	return nil
}
