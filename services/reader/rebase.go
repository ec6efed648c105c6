package reader

import (
	"encoding/json"
	"sync"

	"heaviside/internal/rate"
)

// rebased is the response to GET /currencies?base=SYMBOL for one view.
type rebased struct {
	base string
	json func() []byte
	etag func() []string
}

// inBase returns the rates as units for one of the given currency. It keeps the latest result, which takes exact arithmetic for each rate.
func (s *Service) inBase(r *rates, symbol string) (*rebased, error) {
	if latest := r.rebased.Load(); latest != nil && latest.base == symbol {
		return latest, nil
	}
	base, ok, err := s.sideOf(symbol, r.price)
	if err != nil {
		return nil, err
	}
	if !ok {
		return nil, noRateError(symbol, "")
	}
	if _, hasRow := r.Get(symbol); hasRow && base.isBase && base.Rate == rate.One {
		return &rebased{base: symbol, json: r.json, etag: r.etag}, nil
	}
	result := &rebased{base: symbol, json: sync.OnceValue(func() []byte { return s.encodeInBase(r, base) })}
	result.etag = sync.OnceValue(func() []string { return etagOf(result.json()) })
	r.rebased.Store(result)
	return result, nil
}

// encodeInBase gives each currency the rate that GET /convert would. The table's base is listed even if it has no row.
func (s *Service) encodeInBase(r *rates, base side) []byte {
	list := make(map[string]rate.Decimal, r.Len()+1)
	list[s.cfg.Base] = s.newPair(base, side{symbol: s.cfg.Base, Price: rate.Price{Rate: rate.One}, isBase: true}, r.price).rate()
	for symbol, e := range r.All() {
		price, err := e.price()
		switch {
		case err != nil: // It is longer than any number of MySQL's, so it is not from the table.
		case price.Rate.IsZero():
			list[symbol] = price.Rate
		default:
			list[symbol] = s.newPair(base, side{symbol: symbol, Price: price, isBase: symbol == s.cfg.Base}, r.price).rate()
		}
	}
	body, _ := json.Marshal(list) // It has only strings and valid numbers.
	return body
}
