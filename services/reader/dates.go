package reader

import (
	"maps"
	"slices"
	"strings"
	"time"

	"heaviside/cache"
	"heaviside/internal/rate"
)

// maxRetiredInHeader keeps [RetiredHeader] within what proxies accept.
const maxRetiredInHeader = 200

// dates says what days the rates of a view are of. It is never modified.
type dates struct {
	// oldest and newest are among the rates that are not retired. They are empty if none of those has a known date.
	oldest, newest string
	// retired is sorted, and not nil.
	retired []string
	// dateHeader and retiredHeader are the values of the headers of GET /currencies, or nil.
	dateHeader, retiredHeader []string
}

// ageOf returns the time since a day began in UTC. It returns false for an unknown day.
func ageOf(date string) (time.Duration, bool) {
	start, err := time.Parse(time.DateOnly, date)
	return max(time.Since(start), 0), err == nil
}

// dateCounter keeps the [dates] of the latest view. It looks only at the symbols that were
// written, so that a change costs the same in a table of any size, and a request costs nothing.
type dateCounter struct {
	base string
	view *cache.View[string, entry]
	// counts has the number of rates of each date.
	counts  map[string]int
	retired map[string]bool
	dates   *dates
}

// update takes the arguments of [cache.Config.OnChange].
func (c *dateCounter) update(view *cache.View[string, entry], written []string) *dates {
	previous := c.view
	c.view = view
	if written == nil {
		c.counts, c.retired = map[string]int{}, map[string]bool{}
		for symbol, e := range view.All() {
			c.add(symbol, e.fixing, 1)
		}
		c.dates = c.summarize()
		return c.dates
	}
	counted := map[string]bool{} // A symbol may have been written several times.
	for _, symbol := range written {
		before, _ := previous.Get(symbol)
		after, _ := view.Get(symbol)
		if before.fixing != after.fixing && !counted[symbol] {
			counted[symbol] = true
			c.add(symbol, before.fixing, -1)
			c.add(symbol, after.fixing, 1)
		}
	}
	if len(counted) > 0 {
		c.dates = c.summarize()
	}
	return c.dates
}

// add counts a symbol's fixing in or, if n is -1, out. The fixing of an absent symbol is nil.
func (c *dateCounter) add(symbol string, fixing *rate.Fixing, n int) {
	switch {
	case fixing == nil:
	case fixing.Retired && n > 0:
		c.retired[symbol] = true
	case fixing.Retired:
		delete(c.retired, symbol)
	case fixing.Date != "" && (symbol != c.base || isForeignQuote(symbol, *fixing)):
		c.counts[fixing.Date] += n
		if c.counts[fixing.Date] == 0 {
			delete(c.counts, fixing.Date)
		}
	}
}

// isForeignQuote reports whether a currency has a figure from a source that publishes in another currency.
// The table's base is 1 on every day, so its own row has a date that matters only in that case.
func isForeignQuote(symbol string, fixing rate.Fixing) bool {
	return fixing.Base != "" && string(fixing.Base) != symbol
}

func (c *dateCounter) summarize() *dates {
	d := &dates{retired: slices.AppendSeq([]string{}, maps.Keys(c.retired))}
	slices.Sort(d.retired)
	if len(d.retired) > 0 {
		d.retiredHeader = []string{strings.Join(d.retired[:min(len(d.retired), maxRetiredInHeader)], ", ")}
	}
	if days := slices.Collect(maps.Keys(c.counts)); len(days) > 0 {
		d.oldest, d.newest = slices.Min(days), slices.Max(days)
		d.dateHeader = []string{d.oldest}
	}
	return d
}
