package ratefile

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"strings"

	"heaviside/internal/rate"
)

// figure is one rate of a file: unit of the currency from are worth value of the currency to.
type figure struct {
	line int
	// date is empty if the file has none.
	date        string
	from, to    rate.Symbol
	unit, value rate.Decimal
}

// fileBuilder groups a file's figures by date, and makes the checks that all formats share.
type fileBuilder struct {
	file  File
	given flags
	days  map[string]Day
	// first is the first figure that was recorded.
	first figure
}

// newFileBuilder starts a file. base is what the file itself says, if anything.
func newFileBuilder(layout string, base rate.Symbol, given flags) (*fileBuilder, error) {
	if base != "" && given.base != "" && base != given.base {
		return nil, errorf("--file-base %s contradicts the file, which is %s with the base %s", given.base, layout, base)
	}
	return &fileBuilder{file: File{Layout: layout, Base: cmp.Or(base, given.base)}, given: given, days: map[string]Day{}}, nil
}

// requireBase refuses a file whose base neither it nor a flag has named.
func (b *fileBuilder) requireBase(line int) error {
	if b.file.Base == "" {
		return lineErrorf(line, "the file does not say which currency its rates are against; %s", baseHelp)
	}
	return nil
}

// against returns the two currencies of a figure that names only one. The other is the file's base.
func (b *fileBuilder) against(symbol rate.Symbol, direction string) (from, to rate.Symbol) {
	if direction == inBase {
		return symbol, b.file.Base
	}
	return b.file.Base, symbol
}

func (b *fileBuilder) notef(format string, args ...any) {
	if note := sprintf(format, args...); !slices.Contains(b.file.Notes, note) {
		b.file.Notes = append(b.file.Notes, note)
	}
}

// noteReading spells out the first figure, so that the user sees at once if a flag turned the rates upside down.
func (b *fileBuilder) noteReading() {
	if f := b.first; f.line != 0 && b.file.Base != "" {
		b.notef("Read line %d as %s %s = %s %s. If it is the other way round, see --file-direction.", f.line, f.unit, f.from, f.value, f.to)
	}
}

// add records one figure. The base currency's own rate is checked, but not recorded.
func (b *fileBuilder) add(f figure) error {
	base := b.file.Base
	symbol, direction, quote := f.to, perBase, rate.Quote{Units: f.value, Per: f.unit}
	if f.from != base {
		symbol, direction, quote = f.from, inBase, rate.Quote{Units: f.unit, Per: f.value}
	}
	switch {
	case f.from != base && f.to != base:
		return lineErrorf(f.line, "this rate is from %s to %s, but the base of the file is %s; import each base as a file of its own", f.from, f.to, base)
	case max(len(f.value.String()), len(f.unit.String())) > rate.MaxPublishedLength:
		return lineErrorf(f.line, "the rate of %s is over %d characters long", symbol, rate.MaxPublishedLength)
	case symbol == base && f.value != f.unit:
		return lineErrorf(f.line, "%[1]s is %[2]s, but it is the base of this file, so it must be %[3]s or left out", symbol, f.value, f.unit)
	case symbol == base:
		return nil
	}
	if flag := b.contradictedFlag(f, direction); flag != "" {
		return lineErrorf(f.line, "%s contradicts the file, which says that %s %s = %s %s%s", flag, f.unit, f.from, f.value, f.to, onDate(f.date))
	}
	b.first = cmp.Or(b.first, f)
	return b.record(f.line, cmp.Or(f.date, b.given.date), symbol, quote)
}

// contradictedFlag returns a flag that disagrees with a figure, or "".
func (b *fileBuilder) contradictedFlag(f figure, direction string) string {
	switch given := b.given; {
	case given.direction != "" && given.direction != direction:
		return "--file-direction " + given.direction
	case !given.unit.IsZero() && given.unit != f.unit:
		return "--file-unit " + given.unit.String()
	case given.date != "" && f.date != "" && given.date != f.date:
		return "--file-date " + given.date
	default:
		return ""
	}
}

func (b *fileBuilder) record(line int, date string, symbol rate.Symbol, quote rate.Quote) error {
	day, ok := b.days[date]
	if !ok {
		if date != "" && !rate.IsPlausibleDate(date) {
			return lineErrorf(line, "the date %s is not between 1900 and today", date)
		}
		day = Day{Date: date, Rates: rate.Quotes{}, Lines: map[rate.Symbol]int{}}
		b.days[date] = day
	}
	if earlier, ok := day.Rates[symbol]; ok && earlier != quote {
		return lineErrorf(line, "%s is %s here and %s on line %d; remove one", symbol, formatQuote(quote), formatQuote(earlier), day.Lines[symbol])
	}
	day.Rates[symbol] = quote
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
	b.file.Days = slices.SortedFunc(maps.Values(b.days), func(x, y Day) int { return strings.Compare(x.Date, y.Date) })
	b.noteLateCurrencies()
	return &b.file, nil
}

// noteLateCurrencies names the currencies that the newest day lacks, but the week before it has.
// Frankfurter's v2 gives each currency its own date, so its latest rates can be of several days.
func (b *fileBuilder) noteLateCurrencies() {
	newest := b.file.Newest()
	if newest.Date == "" {
		return // The file has no dates.
	}
	weekBefore := rate.AddDays(newest.Date, -7)
	late := map[string]bool{}
	for _, day := range slices.Backward(b.file.Days) {
		if day.Date < weekBefore {
			break
		}
		for symbol := range day.Rates {
			if _, ok := newest.Rates[symbol]; !ok {
				late[string(symbol)] = true
			}
		}
	}
	if len(late) > 0 {
		b.notef("The newest day, %s, lacks %d of the currencies of the week before it: %.200s.",
			newest.Date, len(late), strings.Join(slices.Sorted(maps.Keys(late)), ", "))
	}
}

// formatQuote returns a quote as "1.25", or as a fraction such as "100/13.05".
func formatQuote(quote rate.Quote) string {
	return strings.TrimSuffix(quote.Units.String()+"/"+quote.Per.String(), "/1")
}

func onDate(date string) string {
	if date == "" {
		return ""
	}
	return " on " + date
}
