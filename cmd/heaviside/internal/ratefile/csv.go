package ratefile

import (
	"errors"
	"io"
	"maps"
	"slices"
	"strings"

	"heaviside/internal/rate"
)

const maxLineBytes = 64 << 10

var (
	// missingValues are the ways in which the ECB and spreadsheets write that there is no rate.
	missingValues = []string{"", "N/A", "#N/A", "NA", "NAN", "NULL", "-"}
	// summaryLabels would pass for symbols, but are the names of a spreadsheet's summary rows.
	summaryLabels = []rate.Symbol{"TOTAL", "SUBTOTAL", "SUM", "AVERAGE"}
)

// csvFile is a CSV file that has been split into cells.
type csvFile struct {
	layout
	rows    []row
	numbers numberFormat
	dates   dateFormat
}

// readCSV makes two passes over the rows. The first infers the format of numbers and dates, and
// the second parses them, because the cell that shows the format may be on the last line.
func readCSV(text string, options Options) (*File, error) {
	if err := checkLineLengths(text); err != nil {
		return nil, err
	}
	columns, rows, err := findLayout(text)
	if err != nil {
		return nil, err
	}
	source := &csvFile{
		layout:  columns,
		numbers: numberFormat{option: options.Decimal, commaSeparated: rows.separator() == ','},
		dates:   dateFormat{option: options.DateOrder},
	}
	if err := source.load(rows); err != nil {
		return nil, err
	}
	return source.parse()
}

func checkLineLengths(text string) error {
	number := 0
	for line := range strings.Lines(text) {
		number++
		if len(line) > maxLineBytes {
			return lineErrorf(number, "the line is over the limit of %d KiB", maxLineBytes>>10)
		}
	}
	return nil
}

// load is the first pass. It checks the length of each row, keeps it, and observes how it writes numbers and dates.
func (f *csvFile) load(rows rowReader) error {
	minCells := f.minCells()
	totalCells := 0
	for {
		current, err := rows.next()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		totalCells += len(current.cells)
		if totalCells > maxCells {
			return lineErrorf(current.line, "the file is over the limit of %d cells; split it by date", maxCells)
		}
		if strings.HasPrefix(current.cells[0], "# ") {
			continue // The row is a comment.
		}
		if len(current.cells) < minCells {
			return lineErrorf(current.line, "the row %.40q has %d of the %d cells that it needs; complete or remove it",
				strings.Join(current.cells, string(rows.separator())), len(current.cells), minCells)
		}
		if len(current.cells) > f.width && !allEmpty(current.cells[f.width:]) {
			return lineErrorf(current.line,
				"the row has more than %d cells; a number with a comma in it needs quotation marks, or semicolons between the cells", f.width)
		}
		f.rows = append(f.rows, current)
		f.observeFormats(current)
	}
}

func (f *csvFile) observeFormats(r row) {
	for i, cell := range r.cells {
		if _, isCurrency := f.currencyColumns[i]; isCurrency || i == f.rateColumn {
			f.numbers.observe(r.line, cell)
		} else if i == f.dateColumn {
			f.dates.observe(r.line, cell)
		}
	}
}

// parse is the second pass.
func (f *csvFile) parse() (*File, error) {
	base, err := f.findBase()
	if err != nil {
		return nil, err
	}
	builder := newFileBuilder(base)
	currencyColumns := slices.Sorted(maps.Keys(f.currencyColumns))
	for _, r := range f.rows {
		if f.isDaily() {
			err = f.parseDailyRow(builder, r, currencyColumns)
		} else {
			err = f.parseListRow(builder, r)
		}
		if err != nil {
			return nil, err
		}
	}
	file, err := builder.build()
	if err != nil {
		return nil, err
	}
	file.Notes = f.notes
	return file, nil
}

// findBase returns the file's base currency. For a daily file that is the euro. For a list it is what the
// base column says, or "" if there is no such column. Every row of a base column must agree with it.
func (f *csvFile) findBase() (rate.Symbol, error) {
	var base rate.Symbol
	if f.isDaily() {
		base = rate.Euro
	}
	if f.baseColumn == noColumn {
		return base, nil
	}
	for _, r := range f.rows {
		rowBase, err := rate.ParseSymbol(r.cells[f.baseColumn])
		if err != nil {
			return "", lineErrorf(r.line, "the base: %w", err)
		}
		if base == "" {
			base = rowBase
		}
		if rowBase != base {
			return "", lineErrorf(r.line, "the base is %s, but the rates of this file are for one %s", rowBase, base)
		}
	}
	return base, nil
}

func (f *csvFile) parseDailyRow(builder *fileBuilder, r row, currencyColumns []int) error {
	date, err := f.dates.parse(r.cells[f.dateColumn])
	if err != nil {
		return lineErrorf(r.line, "%w", err)
	}
	for _, i := range currencyColumns {
		if isMissing(r.cells[i]) {
			continue
		}
		if err := f.addRate(builder, r.line, date, f.currencyColumns[i], r.cells[i]); err != nil {
			return err
		}
	}
	return nil
}

func (f *csvFile) parseListRow(builder *fileBuilder, r row) error {
	symbol, err := rate.ParseSymbol(r.cells[f.symbolColumn])
	if err != nil {
		return lineErrorf(r.line, "%w", err)
	}
	if slices.Contains(summaryLabels, symbol) {
		return lineErrorf(r.line, "%s is a spreadsheet's summary and not a currency; remove the row", symbol)
	}
	if isMissing(r.cells[f.rateColumn]) {
		return lineErrorf(r.line, "%s has no rate; give it one, or remove the row", symbol)
	}
	return f.addRate(builder, r.line, "", symbol, r.cells[f.rateColumn])
}

func (f *csvFile) addRate(builder *fileBuilder, line int, date string, symbol rate.Symbol, cell string) error {
	value, err := f.numbers.parse(cell)
	if err != nil {
		return lineErrorf(line, "%s: %w", symbol, err)
	}
	return builder.add(line, date, symbol, value)
}

func isMissing(cell string) bool {
	// No missing value is longer than 4 bytes, so most rates are ruled out without a search.
	return len(cell) <= 4 && slices.Contains(missingValues, strings.ToUpper(cell))
}
