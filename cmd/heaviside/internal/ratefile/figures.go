package ratefile

import (
	"cmp"
	"slices"
	"strings"
	"unicode"

	"heaviside/internal/rate"
)

var (
	// missingValues are the ways in which publishers and spreadsheets write that there is no rate.
	missingValues = []string{"", "N/A", "#N/A", "NA", "NAN", "NULL", "-", "ND", "."}
	// summaryLabels would pass for symbols, but are the names of a spreadsheet's summary rows.
	summaryLabels = []rate.Symbol{"TOTAL", "SUBTOTAL", "SUM", "AVERAGE"}
	// settingLabels would pass for symbols too, but say something about the other rows.
	settingLabels = []rate.Symbol{"BASE", "UNIT", "UNITS", "AMOUNT", "PER", "DATE", "MULTIPLIER"}
)

// parse gives the figures of every row to the builder.
func (f *csvFile) parse(builder *fileBuilder) (*File, error) {
	skipped := map[int]bool{}
	for position, r := range f.rows {
		if err := checkOtherColumns(builder, r, position, skipped); err != nil {
			return nil, err
		}
		figures, err := f.figures(builder, r)
		if err != nil {
			return nil, lineErrorf(r.Line, "%w", err)
		}
		for _, figure := range figures {
			if err := builder.add(figure); err != nil {
				return nil, err
			}
		}
	}
	if f.publisher == nil && f.from == noColumn {
		builder.noteReading()
	}
	file, err := builder.build()
	if err == nil && f.publisher == fred {
		err = checkNotAverages(file.Days)
	}
	if err != nil {
		return nil, err
	}
	return file, nil
}

func (f *csvFile) figures(builder *fileBuilder, r row) ([]figure, error) {
	if r.isSDMX {
		return f.sdmxFigures(r)
	}
	common := figure{line: r.Line, unit: cmp.Or(f.given.unit, rate.One)}
	direction := f.given.direction
	if f.publisher != nil {
		common.unit, direction = rate.One, f.publisher.direction
	}
	var err error
	if r.date != noColumn {
		if common.date, err = f.dates.parse(r.Cells[r.date]); err != nil {
			return nil, err
		}
	} else {
		if f.titles.dateErr != nil {
			return nil, errorf("the date in the title: %w", f.titles.dateErr)
		}
		common.date = f.titles.date
	}
	if r.rate != noColumn {
		return f.listFigures(builder, r, common, direction)
	}
	figures := make([]figure, 0, len(r.series))
	for _, s := range r.series {
		if s.skipReason != "" || isMissing(r.Cells[s.column]) {
			continue
		}
		next := common
		next.from, next.to, next.unit = s.from, s.to, cmp.Or(s.unit, common.unit)
		if s.symbol != "" {
			next.from, next.to = builder.against(s.symbol, direction)
		}
		if next.value, err = f.parseRate(r.Cells[s.column]); err != nil {
			return nil, errorf("%.60s: %w", s.name, err)
		}
		figures = append(figures, next)
	}
	return figures, nil
}

// listFigures completes the figure of a list's row. It returns none if a dated row has no rate.
func (f *csvFile) listFigures(builder *fileBuilder, r row, next figure, direction string) ([]figure, error) {
	var name rate.Symbol
	var err error
	if r.symbol != noColumn {
		name, err = parseListSymbol(r.Cells[r.symbol])
		next.from, next.to = builder.against(name, direction)
	} else if next.from, err = parseCurrency(r.Cells[r.from]); err == nil {
		next.to, err = parseCurrency(r.Cells[r.to])
		name = next.from + " to " + next.to
	}
	switch {
	case err != nil:
		return nil, err
	case isMissing(r.Cells[r.rate]) && r.date != noColumn:
		return nil, nil
	case isMissing(r.Cells[r.rate]):
		return nil, errorf("%s has no rate; give it one, or remove the row", name)
	}
	if r.unit != noColumn {
		unit, ok := parseCount(r.Cells[r.unit])
		if !ok || !isPositive(unit) {
			return nil, errorf("%s: the unit %.40q is not a plain number such as 1 or 1000", name, r.Cells[r.unit])
		}
		next.unit = unit
	}
	if next.value, err = f.parseRate(r.Cells[r.rate]); err != nil {
		return nil, errorf("%s: %w", name, err)
	}
	return []figure{next}, nil
}

func (f *csvFile) parseRate(cell string) (rate.Decimal, error) {
	value, err := f.numbers.parse(cell)
	if whole, _, _ := strings.Cut(value.String(), "."); f.numbers.neverGrouped && len(whole) > 3 {
		return rate.Decimal{}, errorf("%.40q reads as %s, but no figure in %s reaches 1000; its decimal mark was lost or misread",
			cell, value, f.publisher.name)
	}
	return value, err
}

func parseListSymbol(cell string) (rate.Symbol, error) {
	symbol, err := parseSymbol(cell)
	switch {
	case slices.Contains(summaryLabels, symbol):
		return "", errorf("%s is a spreadsheet's summary and not a currency; remove the row", symbol)
	case slices.Contains(settingLabels, symbol):
		return "", errorf("%s is not a currency; remove the row, and say it with --file-base, --file-unit or --file-date", symbol)
	default:
		return symbol, err
	}
}

// parseCurrency reads a cell of a column such as "from", which other files use for dates or amounts.
func parseCurrency(cell string) (rate.Symbol, error) {
	if !strings.ContainsFunc(cell, unicode.IsLetter) {
		return "", errorf("%.40q is not a currency", cell)
	}
	return parseSymbol(cell)
}

func isMissing(cell string) bool {
	// No missing value is longer than 4 bytes, so most rates are ruled out without a search.
	return len(cell) <= 4 && slices.Contains(missingValues, strings.ToUpper(cell))
}
