package ratefile

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"heaviside/cmd/heaviside/internal/sheet"
	"heaviside/internal/rate"
)

// noColumn is the index of a column that the file does not have.
const noColumn = -1

// layout says which column of a CSV file holds what. There are two kinds of file.
// A list has a rate column, and one figure in each row. A daily file has a date column, and a series in each other column.
type layout struct {
	header sheet.Row
	// names are the header's cells in the form that [columnName] gives.
	names []string
	// These are indexes of columns, or noColumn. A list has either symbol, or both from and to, unless it is SDMX.
	date, base, unit, rate, symbol, from, to int
	series                                   []series
	isSDMX                                   bool
	// others are the columns that are not read. columns.go decides whether they may be skipped.
	others []int
	// minCells is how many cells a row needs in order to reach every column that is read.
	minCells int
}

// series is a column of a daily file.
type series struct {
	column int
	// name is the part of the header that identifies the series.
	name string
	// symbol is set if the header names one currency, as in "USD" or "100 JPY". unit is the number before it, if any.
	symbol rate.Symbol
	unit   rate.Decimal
	// from, to and publisher are set if the header is a publisher's name for a pair of currencies, such as FXUSDCAD.
	from, to  rate.Symbol
	publisher *publisher
	// skipReason is set for a publisher's series that is left out, and refusal for one that makes the file unfit.
	skipReason, refusal string
}

var (
	currencyHeader = regexp.MustCompile(`^(?:(10*) )?([A-Z]{3})$`)
	// threeLetterWords head columns, and would pass for currencies.
	threeLetterWords = strings.Fields("ASK AVG BID BUY CCY DAY END FEE INV KEY LOW MAX MID MIN NUM PER QTY REF ROW SUM VOL")
	nameSeparators   = regexp.MustCompile(`[\s\p{Z}_-]+`)
)

// parseHeader returns the layout that a row describes, or nil if the row is not a header.
func parseHeader(header sheet.Row) *layout {
	l := &layout{header: header, rate: noColumn, symbol: noColumn, from: noColumn, to: noColumn, unit: noColumn}
	for _, cell := range header.Cells {
		l.names = append(l.names, columnName(cell))
	}
	l.date = l.find("date", "datum", "time period", "observation date", "effective date", "rate date", "as of")
	l.base = l.find("base", "base currency", "base code")
	if !l.findSDMXColumns() && !l.findListColumns() && !l.findSeries() {
		return nil
	}
	isRead := map[int]bool{l.date: true, l.base: true, l.unit: true, l.rate: true, l.symbol: true, l.from: true, l.to: true}
	for _, s := range l.series {
		isRead[s.column] = true
	}
	for i, name := range l.names {
		if isRead[i] || l.isSDMX && slices.Contains(sdmxColumnsRead, name) {
			l.minCells = i + 1
		} else if !l.isSDMX || !slices.Contains(sdmxAttributes, name) {
			l.others = append(l.others, i)
		}
	}
	return l
}

// findListColumns fills in the columns of a list, and reports whether the header is a list's.
func (l *layout) findListColumns() bool {
	value := l.find("rate", "exchange rate")
	symbol := l.find("symbol", "code", "currency code", "iso code", "currency")
	from := l.find("from", "from currency", "source currency")
	to := l.find("to", "to currency", "quote", "quote currency", "target", "target currency")
	switch {
	case value == noColumn:
		return false
	case from != noColumn && to != noColumn:
		l.from, l.to = from, to
	case from != noColumn && symbol != noColumn:
		l.from, l.to = from, symbol
	case to != noColumn && symbol != noColumn:
		l.from, l.to = symbol, to
	case to != noColumn && l.base != noColumn:
		l.from, l.to = l.base, to
	case symbol != noColumn:
		l.symbol = symbol
	default:
		return false
	}
	l.rate = value
	l.unit = l.find("unit", "units", "amount", "quantity", "nominal", "per")
	return true
}

// findSeries fills in the columns of a daily file, and reports whether the header is a daily file's.
func (l *layout) findSeries() bool {
	if l.date == noColumn {
		return false
	}
	for i, cell := range l.header.Cells {
		name := strings.ToUpper(strings.Join(strings.Fields(cell), " "))
		for _, parse := range []func(string) (series, bool){currencySeries, ecbSeries, canadaSeries, fedSeries} {
			if found, ok := parse(name); ok {
				found.column, found.name = i, cmp.Or(found.name, name)
				l.series = append(l.series, found)
				break
			}
		}
	}
	return len(l.series) > 0
}

func currencySeries(name string) (series, bool) {
	match := currencyHeader.FindStringSubmatch(name)
	if match == nil || slices.Contains(threeLetterWords, match[2]) {
		return series{}, false
	}
	unit, _ := rate.Parse(match[1]) // It is zero if the header has no number.
	return series{symbol: rate.Symbol(match[2]), unit: unit}, true
}

// find returns the index of the column with one of the names, preferring the earlier names, or noColumn.
func (l *layout) find(names ...string) int {
	for _, name := range names {
		if i := slices.Index(l.names, name); i >= 0 {
			return i
		}
	}
	return noColumn
}

// cell returns a row's cell in the named column, or "" if there is no such column.
func (l *layout) cell(cells []string, name string) string {
	if i := l.find(name); i != noColumn && i < len(cells) {
		return cells[i]
	}
	return ""
}

// hasUnits reports whether the file gives the number of units that a rate is for.
func (l *layout) hasUnits() bool {
	return l.unit != noColumn || slices.ContainsFunc(l.series, func(s series) bool { return !s.unit.IsZero() })
}

// columnName returns a header's cell in English and in lower case, with one space between words.
func columnName(cell string) string {
	return translateCzech(nameSeparators.ReplaceAllString(strings.ToLower(cell), " "))
}

// isSymbolAndRate reports whether a row looks like EUR,0.9.
func isSymbolAndRate(cells []string) bool {
	_, err := parseSymbol(cells[0])
	return err == nil && len(cells) > 1 && readNumber(cells[1]).isNumber()
}
