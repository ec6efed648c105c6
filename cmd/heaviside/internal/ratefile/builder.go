package ratefile

import (
	"errors"
	"maps"
	"slices"
	"strings"

	"heaviside/internal/rate"
)

// fileBuilder groups a file's rates by date, and makes the checks that all formats share.
type fileBuilder struct {
	base rate.Symbol
	days map[string]Day
}

func newFileBuilder(base rate.Symbol) *fileBuilder {
	return &fileBuilder{base: base, days: map[string]Day{}}
}

// add records one rate. date is empty for a plain list. The base currency's own rate is checked, but not recorded.
func (b *fileBuilder) add(line int, date string, symbol rate.Symbol, value rate.Decimal) error {
	if len(value.String()) > rate.MaxPublishedLength {
		return lineErrorf(line, "the rate of %s is over %d characters long", symbol, rate.MaxPublishedLength)
	}
	if symbol == b.base {
		if value != rate.One {
			return lineErrorf(line, "%[1]s is %[2]s, but the rates of this file are for one %[1]s, so it must be 1 or left out", symbol, value)
		}
		return nil
	}
	day, ok := b.days[date]
	if !ok {
		if date != "" && !rate.IsPlausibleDate(date) {
			return lineErrorf(line, "the date %s is not between 1900 and today", date)
		}
		day = Day{Date: date, Rates: rate.Quotes{}, Lines: map[rate.Symbol]int{}}
		b.days[date] = day
	}
	if earlier, ok := day.Rates[symbol]; ok && earlier.Units != value {
		return lineErrorf(line, "%s is %s here and %s on line %d; remove one", symbol, value, earlier.Units, day.Lines[symbol])
	}
	day.Rates[symbol] = rate.Quote{Units: value, Per: rate.One}
	day.Lines[symbol] = line
	if len(day.Rates) >= maxDayRates {
		return lineErrorf(line, "a list or a day must have fewer than %d currencies", maxDayRates)
	}
	return nil
}

func (b *fileBuilder) build() (*File, error) {
	if len(b.days) == 0 {
		return nil, errors.New("the file has no rates")
	}
	days := slices.SortedFunc(maps.Values(b.days), func(x, y Day) int { return strings.Compare(x.Date, y.Date) })
	return &File{Base: b.base, Days: days}, nil
}
