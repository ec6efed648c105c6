package reader

import (
	"encoding/json"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"heaviside/cache"
)

// rates is one view of the cache, with values that are derived from it. Each is
// computed on first use, because most views are replaced before any client asks.
type rates struct {
	*cache.View[string, entry]
	// symbols returns the symbols in sorted order.
	symbols func() []symbol
	// json returns the body of GET /currencies, and etag returns the value of its ETag header.
	json func() []byte
	etag func() []string
	// rebased is the latest response with another base.
	rebased atomic.Pointer[rebased]
}

type symbol struct {
	name string
	// quoted is the name as a JSON string.
	quoted []byte
}

func newRates(view *cache.View[string, entry], sorter *symbolSorter) *rates {
	r := &rates{View: view}
	r.symbols = sync.OnceValue(func() []symbol { return sorter.sorted(view) })
	r.json = sync.OnceValue(r.encode)
	r.etag = sync.OnceValue(func() []string { return etagOf(r.json()) })
	return r
}

// encode returns the rates as a JSON object. The values need no encoding, since
// the decoder admits only plain decimals.
func (r *rates) encode() []byte {
	const typicalLength = len(`"EUR":0.803456,`)
	body := make([]byte, 0, typicalLength*r.Len())
	body = append(body, '{')
	for i, symbol := range r.symbols() {
		if i > 0 {
			body = append(body, ',')
		}
		e, _ := r.Get(symbol.name)
		body = append(body, symbol.quoted...)
		body = append(body, ':')
		body = append(body, e.rate...)
	}
	return append(body, '}')
}

// symbolSorter sorts the symbols of a view. It remembers its last result, because
// rates change far more often than the set of symbols does.
type symbolSorter struct{ last atomic.Pointer[[]symbol] }

func (s *symbolSorter) sorted(view *cache.View[string, entry]) []symbol {
	missing := func(candidate symbol) bool {
		_, ok := view.Get(candidate.name)
		return !ok
	}
	if last := s.last.Load(); last != nil && len(*last) == view.Len() && !slices.ContainsFunc(*last, missing) {
		return *last
	}
	symbols := make([]symbol, 0, view.Len())
	for name := range view.All() {
		quoted, _ := json.Marshal(name) // marshalling a string cannot fail
		symbols = append(symbols, symbol{name: name, quoted: quoted})
	}
	slices.SortFunc(symbols, func(a, b symbol) int { return strings.Compare(a.name, b.name) })
	s.last.Store(&symbols)
	return symbols
}
