package ratefile

import (
	"cmp"
	"errors"
	"io"
	"slices"
	"strings"
	"unicode"

	"heaviside/cmd/heaviside/internal/sheet"
)

const maxRowBytes = 64 << 10

// row is a row of rates, with the layout of the header above it.
type row struct {
	sheet.Row
	*layout
}

// csvFile is a CSV file that has been split into cells.
type csvFile struct {
	// layout is that of the first header.
	*layout
	given     flags
	separator rune
	// remarks are the rows above the header, and comments.
	remarks []sheet.Row
	rows    []row
	titles  titles
	// publisher is nil unless the file is certainly a publisher's.
	publisher *publisher
	numbers   numberFormat
	dates     dateFormat
}

// readCSV loads all the rows before it parses any, because the cell that shows a format may be on the last line.
func readCSV(text string, given flags) (*File, error) {
	f := &csvFile{given: given, dates: dateFormat{option: given.dateOrder}}
	rows, err := f.open(text)
	if err != nil {
		return nil, err
	}
	f.separator = rows.Separator()
	if err := f.load(rows); err != nil {
		return nil, err
	}
	if err := f.adoptDayColumn(); err != nil {
		return nil, err
	}
	if f.titles, err = readTitles(f.remarks, f.dates); err != nil {
		return nil, err
	}
	f.publisher = f.recognise()
	f.observeFormats()
	builder, err := f.settleTerms()
	if err != nil {
		return nil, err
	}
	return f.parse(builder)
}

// open finds the file's layout and titles. The reader that it returns is at the first row of rates.
func (f *csvFile) open(text string) (*sheet.Reader, error) {
	table, err := sheet.Open(strings.NewReader(text), maxRowBytes, func(cells []string) bool { return parseHeader(sheet.Row{Cells: cells}) != nil })
	if err == nil {
		f.layout, f.remarks = parseHeader(table.Header), table.Titles
		return table.Reader, nil
	}
	// A file with no header must be a list, with the symbol first.
	table, err = sheet.Open(strings.NewReader(text), maxRowBytes, isSymbolAndRate)
	if err == nil && len(table.Titles) == 0 {
		f.layout = parseHeader(sheet.Row{Line: table.Header.Line, Cells: []string{"symbol", "rate"}})
		return sheet.NewReader(strings.NewReader(text), table.Separator(), maxRowBytes), nil
	}
	content := strings.TrimLeftFunc(text, unicode.IsSpace)
	blankLines := strings.Count(text[:len(text)-len(content)], "\n")
	firstLine, _, _ := strings.Cut(content, "\n")
	return nil, lineErrorf(blankLines+1, "%w", unknownKind(sprintf("text in an unknown layout: %.60q is neither a header nor a rate", firstLine)))
}

// load keeps the rows, and checks the length of each.
func (f *csvFile) load(rows *sheet.Reader) error {
	current := f.layout
	totalCells := 0
	for {
		next, err := rows.Next()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		totalCells += len(next.Cells)
		if totalCells > maxCells {
			return lineErrorf(next.Line, "the file is over the limit of %d cells; split it by date", maxCells)
		}
		if strings.HasPrefix(next.Cells[0], "# ") {
			f.remarks = append(f.remarks, next)
			continue
		}
		if repeated := f.repeatedHeader(next); repeated != nil {
			current = repeated
			continue
		}
		r := row{next, current}
		if err := f.checkShape(r); err != nil {
			return err
		}
		f.rows = append(f.rows, r)
	}
}

// adoptDayColumn dates a list by its column "day", if that has dates. It may just as well have weekdays.
func (f *csvFile) adoptDayColumn() error {
	day := f.find("day")
	if f.date != noColumn || day == noColumn || !slices.ContainsFunc(f.rows, func(r row) bool { return isDate(r.cell(r.Cells, "day")) }) {
		return nil
	}
	f.date, f.minCells = day, max(f.minCells, day+1)
	f.others = slices.DeleteFunc(f.others, func(column int) bool { return column == day })
	for _, r := range f.rows {
		if err := f.checkShape(r); err != nil {
			return err
		}
	}
	return nil
}

// repeatedHeader returns the layout of a header within the file, or nil if the row is not one. The Czech National Bank repeats
// the header when its currencies change. Any other header must be the same as the first, so that the rates keep their meaning.
func (f *csvFile) repeatedHeader(r sheet.Row) *layout {
	if r.Cells[0] != f.header.Cells[0] {
		return nil
	}
	if slices.Equal(r.Cells, f.header.Cells) {
		return f.layout
	}
	if !f.isCzechYearly(f.separator) {
		return nil
	}
	if next := parseHeader(r); next != nil && next.isCzechYearly(f.separator) {
		return next
	}
	return nil
}

func (f *csvFile) checkShape(r row) error {
	width := len(r.names)
	switch {
	case len(r.Cells) < r.minCells:
		return lineErrorf(r.Line, "the row %.40q has %d of the %d cells that it needs; complete or remove it",
			strings.Join(r.Cells, string(f.separator)), len(r.Cells), r.minCells)
	case len(r.Cells) > width && !sheet.AllEmpty(r.Cells[width:]):
		return lineErrorf(r.Line,
			"the row has more than %d cells; a number with a comma in it needs quotation marks, or semicolons between the cells", width)
	case r.IsMultiline && slices.ContainsFunc(r.Cells, f.mayHoldRows):
		return lineErrorf(r.Line, "a quotation mark is not closed on this line")
	default:
		return nil
	}
}

// mayHoldRows reports whether a cell may be the rows between two stray quotation marks, whose rates would be lost.
func (f *csvFile) mayHoldRows(cell string) bool {
	return strings.ContainsRune(cell, f.separator) && strings.ContainsAny(cell, "0123456789")
}

// observeFormats infers how the file writes numbers and dates.
func (f *csvFile) observeFormats() {
	f.numbers = numberFormat{
		option:         f.given.decimal,
		commaSeparated: f.separator == ',',
		neverGrouped:   cmp.Or(f.publisher, &publisher{}).isBelow1000,
	}
	for _, r := range f.rows {
		if r.date != noColumn {
			f.dates.observe(r.Line, r.Cells[r.date])
		}
		if r.rate != noColumn {
			f.numbers.observe(r.Line, r.Cells[r.rate])
		}
		for _, s := range r.series {
			f.numbers.observe(r.Line, r.Cells[s.column])
		}
	}
}
