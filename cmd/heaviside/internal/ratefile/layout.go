package ratefile

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"heaviside/internal/rate"
)

const (
	// maxHeaderRow is how many rows are searched for the header. A spreadsheet may have titles above it.
	maxHeaderRow = 20
	// noColumn is the index of a column that the file does not have.
	noColumn = -1
)

var (
	separators = []rune{',', ';', '\t', '|'}
	isoCode    = regexp.MustCompile(`^[A-Za-z]{3}$`)
)

// layout says which column of a CSV file holds what. There are two kinds of file.
// A daily file has a date column and a column for each currency. A list has a symbol column and a rate column.
// Either may also have a column for the base currency.
type layout struct {
	dateColumn, symbolColumn, rateColumn, baseColumn int
	// currencyColumns maps a daily file's columns to their currencies.
	currencyColumns map[int]rate.Symbol
	// width is the number of columns, up to the last one that has a name.
	width int
	// notes become [File.Notes].
	notes []string
}

func (l *layout) isDaily() bool { return l.dateColumn != noColumn }

// minCells returns how many cells a row needs in order to reach every column that is read.
func (l *layout) minCells() int {
	columns := slices.Collect(maps.Keys(l.currencyColumns))
	columns = append(columns, l.dateColumn, l.symbolColumn, l.rateColumn, l.baseColumn)
	return slices.Max(columns) + 1
}

// findLayout detects a file's separator and columns. The reader that it returns is at the first row of rates.
func findLayout(text string) (layout, rowReader, error) {
	for _, separator := range separators {
		rows := newRowReader(text, separator)
		if found, ok := findHeader(rows); ok {
			return found, rows, nil
		}
	}
	// A file with no header must be a list, with the symbol first.
	for _, separator := range separators {
		first, err := newRowReader(text, separator).next()
		if err == nil && isSymbolAndRate(first.cells) {
			list := layout{dateColumn: noColumn, symbolColumn: 0, rateColumn: 1, baseColumn: noColumn, width: 2}
			return list, newRowReader(text, separator), nil
		}
	}
	content := strings.TrimLeftFunc(text, unicode.IsSpace)
	blankLines := strings.Count(text[:len(text)-len(content)], "\n")
	firstLine, _, _ := strings.Cut(content, "\n")
	return layout{}, rowReader{}, lineErrorf(blankLines+1,
		`%.60q is neither a header nor a rate; begin the file with "symbol,rate", or with "Date,USD,JPY,…" for rates by day`, firstLine)
}

// findHeader reads rows until one of them is a header.
func findHeader(rows rowReader) (layout, bool) {
	for rowsAbove := range maxHeaderRow {
		candidate, err := rows.next()
		if err != nil {
			break
		}
		found, ok := parseHeader(candidate.cells)
		if !ok {
			continue
		}
		if rowsAbove > 0 {
			found.notes = append(found.notes, fmt.Sprintf("Skipped what is above the header on line %d.", candidate.line))
		}
		return found, true
	}
	return layout{}, false
}

// parseHeader returns the layout that a header row describes, or false if the row is not a header.
func parseHeader(cells []string) (layout, bool) {
	found := layout{
		dateColumn:      noColumn,
		symbolColumn:    findColumn(cells, "symbol", "code", "currency code", "currency"),
		rateColumn:      findColumn(cells, "rate", "exchange rate"),
		baseColumn:      findColumn(cells, "base", "base currency"),
		currencyColumns: map[int]rate.Symbol{},
	}
	isList := found.symbolColumn != noColumn && found.rateColumn != noColumn
	if !isList {
		found.dateColumn = findColumn(cells, "date")
		found.symbolColumn = noColumn
		found.rateColumn = noColumn
	}
	knownColumns := []int{found.dateColumn, found.symbolColumn, found.rateColumn, found.baseColumn}
	for i, name := range cells {
		if name == "" {
			continue
		}
		found.width = i + 1
		if slices.Contains(knownColumns, i) {
			continue
		}
		if !isList && isoCode.MatchString(name) {
			found.currencyColumns[i] = rate.Symbol(strings.ToUpper(name))
		} else {
			found.notes = append(found.notes, fmt.Sprintf("Skipped the column %.40q.", name))
		}
	}
	hasDailyRates := found.isDaily() && len(found.currencyColumns) > 0
	return found, isList || hasDailyRates
}

// findColumn returns the index of the column with one of the names, preferring the earlier names, or noColumn.
// It ignores letter case, and treats an underscore as a space.
func findColumn(header []string, names ...string) int {
	for _, name := range names {
		for i, cell := range header {
			if strings.EqualFold(strings.ReplaceAll(cell, "_", " "), name) {
				return i
			}
		}
	}
	return noColumn
}

// isSymbolAndRate reports whether a row looks like EUR,0.9.
func isSymbolAndRate(cells []string) bool {
	_, err := rate.ParseSymbol(cells[0])
	return err == nil && len(cells) > 1 && readNumber(cells[1]).isNumber()
}
